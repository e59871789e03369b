"""Libraries of the committed bitcode. They need a C compiler, od and sed."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load(":archs.bzl", "arch_settings", "if_picked")
load(":families.bzl", "left_out_defines")

def _byte_lists_impl(ctx):
    lists = []
    for target, name in ctx.attr.files.items():
        file = target.files.to_list()[0]
        out = ctx.actions.declare_file("{}/{}.inc".format(ctx.label.name, name))
        ctx.actions.run_shell(
            command = """set -o pipefail; od -An -v -tu1 "$1" | sed 's/[0-9][0-9]*/&,/g' >"$2" """,
            arguments = [file.path, out.path],
            inputs = [file],
            outputs = [out],
            use_default_shell_env = True,
            mnemonic = "UkforgeBytes",
            progress_message = "Listing the bytes of %{input}",
        )
        lists.append(out)
    return [DefaultInfo(files = depset(lists))]

_byte_lists = rule(
    implementation = _byte_lists_impl,
    doc = "Writes each file's bytes as a C initialiser, under the given name with `.inc` added.",
    attrs = {"files": attr.label_keyed_string_dict(allow_files = True)},
)

def prebuilt_targets(name, folder, header, libraries, families):
    """Declares `NAME_ARCH` for each arch, and `NAME` for the picked ones.

    Args:
      name: The library for the picked archs.
      folder: The folder that holds `targets.bzl`.
      header: Its `HEADER`.
      libraries: Its `LIBRARIES`.
      families: Its `FAMILIES`.
    """
    left_out = left_out_defines(name, families)
    for arch, library in libraries.items():
        target = "{}_{}".format(name, arch)
        _byte_lists(
            name = target + ".bytes",
            files = {"{}/{}".format(folder, file): file for file in library.bitcode},
            visibility = ["//visibility:private"],
        )
        cc_library(
            name = target,
            srcs = ["{}/{}".format(folder, file) for file in library.sources],
            hdrs = ["{}/{}".format(folder, file) for file in library.headers + [header]],
            defines = library.defines,
            includes = ["{}/{}".format(folder, header.rpartition("/")[0]), target + ".bytes"],
            linkstatic = True,
            local_defines = left_out,
            textual_hdrs = [target + ".bytes"],
        )
    arch_settings(name, libraries.keys())
    cc_library(name = name, deps = if_picked(name, libraries.keys(), ":" + name + "_{}"))
