"""Gives Bzlmod the same repositories as a WORKSPACE file gets."""

load("//bazel:defs.bzl", "ukforge_repositories")

def _repositories_impl(module_ctx):
    ukforge_repositories()
    return module_ctx.extension_metadata(reproducible = True)

repositories = module_extension(implementation = _repositories_impl)
