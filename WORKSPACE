workspace(name = "ukforge")

load("//bazel:defs.bzl", "ukforge_repositories")

ukforge_repositories()
