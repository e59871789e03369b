"""The rules that run the CLI."""

load(":families.bzl", "WithoutInfo")

_PartsInfo = provider("An arch, and the folder that each of its sources gave.", fields = ["arch", "folders"])

_COMMON_ATTRS = {
    "manifest": attr.label(allow_single_file = True, mandatory = True),
    "_cli": attr.label(default = "@ukforge_cli//:ukforge", allow_single_file = True, cfg = "exec"),
}

def _run(ctx, command, out, arguments, inputs, **kwargs):
    common = [command, "--quiet", "--stateless", "--manifest", ctx.file.manifest.path, "--out", out]
    ctx.actions.run(
        executable = ctx.file._cli,
        arguments = common + arguments,
        inputs = [ctx.file.manifest] + inputs,
        **kwargs
    )

def _compile_impl(ctx):
    arch, folders = ctx.attr.arch, []

    # A user's own source may well have the name of the family that it replaces.
    is_built_in = ctx.label.repo_name == Label("@ukforge_ukernels//:embedded").repo_name
    for target, source in ctx.attr.sources.items():
        if is_built_in and source.rpartition("/")[2].partition(".")[0] in ctx.attr._without[WithoutInfo].families:
            continue

        # A folder, because the functions in a source are not known before it is compiled.
        folder = ctx.actions.declare_directory("{}/{}".format(ctx.label.name, target.label.name))
        _run(
            ctx,
            "build",
            out = folder.path,
            arguments = ["--jobs=1", "--arch=" + arch, "--source=" + source],
            inputs = target.files.to_list() + ctx.files.includes + [ctx.file.toolchain_identity],
            outputs = [folder],
            env = ctx.attr.env,
            mnemonic = "UkforgeCompile",
            progress_message = "Compiling {} for {}".format(source, arch),
        )
        folders.append(folder)
    return [DefaultInfo(files = depset(folders)), _PartsInfo(arch = arch, folders = folders)]

compile_arch = rule(
    implementation = _compile_impl,
    doc = "Compiles for one arch, with an action for each source.",
    attrs = _COMMON_ATTRS | {
        "arch": attr.string(mandatory = True),
        "env": attr.string_dict(),
        "includes": attr.label_list(allow_files = True),
        "sources": attr.label_keyed_string_dict(doc = "Files, with the manifest's names for them.", allow_files = True),
        "toolchain_identity": attr.label(allow_single_file = True, mandatory = True),
        "_without": attr.label(default = "//:without"),
    },
)

def _merge(ctx, parts, out, arguments, outputs):
    parts = [part[_PartsInfo] for part in parts]
    folders = [folder for part in parts for folder in part.folders]
    _run(
        ctx,
        "merge",
        out = out,
        arguments = arguments + ["--arch=" + part.arch for part in parts] + [folder.path for folder in folders],
        inputs = folders,
        outputs = outputs,
        mnemonic = "UkforgeMerge",
        progress_message = "Merging ukernels into %{label}",
    )

def _emit_c(ctx, parts, arguments, names):
    files = [ctx.actions.declare_file("{}/{}".format(ctx.label.name, name)) for name in names]
    _merge(ctx, parts, files[0].path.removesuffix("/" + names[0]), arguments, files)
    return files

def _bitcode_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    _merge(ctx, ctx.attr.parts, folder.path, [], [folder])
    return [DefaultInfo(files = depset([folder]), runfiles = ctx.runfiles([folder]))]

bitcode = rule(
    implementation = _bitcode_impl,
    doc = "The folder that `ukforge build` would write.",
    attrs = _COMMON_ATTRS | {"parts": attr.label_list(providers = [_PartsInfo])},
)

def _archive_impl(ctx):
    if ctx.attr.c_target:
        arguments, name = ["--emit=c", "--c-target=" + ctx.attr.c_target], ctx.attr.library
    else:
        arguments, name = ["--emit=c-source"], ctx.attr.source
    code, header = _emit_c(ctx, [ctx.attr.parts], arguments, [name, ctx.attr.header])

    # A cc_library of only a static library has no outputs. Without the validation, building one
    # would pass and compile nothing.
    groups = OutputGroupInfo(header = depset([header]), _validation = depset([code]))
    return [DefaultInfo(files = depset([code])), groups]

archive = rule(
    implementation = _archive_impl,
    doc = "One arch's static library or C source, with its header in the output group `header`.",
    attrs = _COMMON_ATTRS | {
        "c_target": attr.string(),
        "header": attr.string(mandatory = True),
        "library": attr.string(mandatory = True),
        "parts": attr.label(providers = [_PartsInfo], mandatory = True),
        "source": attr.string(mandatory = True),
    },
)

def _umbrella_header_impl(ctx):
    return [DefaultInfo(files = depset(_emit_c(ctx, [], ["--emit=c-source"], [ctx.attr.header])))]

umbrella_header = rule(
    implementation = _umbrella_header_impl,
    doc = "The header that covers all archs. It depends on no source.",
    attrs = _COMMON_ATTRS | {"header": attr.string(mandatory = True)},
)
