"""The targets of a `ukforge_library` repository."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load(":actions.bzl", "archive", "bitcode", "compile_arch", "umbrella_header")
load(":archs.bzl", "arch_settings", "if_picked")
load(":platforms.bzl", "c_target")

_PUBLIC = ["//visibility:public"]

def _folder_of(target, file):
    return "{}/{}".format(target, file.rpartition("/")[0])

def _arch_targets(name, arch, manifest, includes, umbrella):
    compile_arch(
        name = name + ".parts",
        arch = name,
        env = arch["toolchain"]["env"],
        includes = includes,
        manifest = manifest,
        sources = arch["sources"],
        toolchain_identity = arch["toolchain"]["identity"],
    )
    archive(
        name = name + ".archive",
        c_target = c_target(),
        header = arch["c_header"],
        library = arch["c_library"],
        manifest = manifest,
        parts = name + ".parts",
        source = arch["c_source"],
    )
    native.filegroup(name = name + ".header", srcs = [name + ".archive"], output_group = "header")
    cc_library(
        name = name,
        srcs = [name + ".archive"],
        hdrs = [name + ".header"],
        defines = [arch["c_define"]],
        includes = [_folder_of(name + ".archive", arch["c_header"])],
        linkstatic = True,
        visibility = _PUBLIC,
        deps = [umbrella],
    )

def library_targets(name, manifest, header, includes, archs):
    """Declares a library for each arch, one for the picked archs, and `bitcode`.

    Args:
      name: The library for the picked archs.
      manifest: The manifest's file.
      header: The umbrella header's path in an output folder.
      includes: The files that a source may include.
      archs: What the plan says of each arch, by name.
    """
    umbrella_header(name = "umbrella.header", header = header, manifest = manifest)
    cc_library(name = "umbrella", hdrs = ["umbrella.header"], includes = [_folder_of("umbrella.header", header)])
    for arch, description in archs.items():
        _arch_targets(arch, description, manifest, includes, ":umbrella")

    names = archs.keys()
    arch_settings(name, names)
    cc_library(name = name, visibility = _PUBLIC, deps = if_picked(name, names, ":{}"))
    bitcode(name = "bitcode", manifest = manifest, parts = if_picked(name, names, ":{}.parts"), visibility = _PUBLIC)
