"""A repository whose targets follow from `ukforge plan`."""

_BUILD_FILE = """\
load({macros}, "library_targets")

library_targets(
    name = {name},
    archs = {archs},
    header = {header},
    includes = {includes},
    manifest = {manifest},
)
"""

def _plan(ctx, cli, manifest):
    # These choose the clang and the device libraries.
    for variable in ["CONDA_PREFIX", "HIP_DEVICE_LIB_PATH", "PATH", "ROCM_PATH", "UKFORGE_CLANG"]:
        ctx.getenv(variable)

    # Through a file, because Bazel 7 decodes a program's output, and then finds no non-ASCII name.
    result = ctx.execute(
        ["/bin/sh", "-c", '"$1" plan --manifest "$2" >"$3"', "sh", cli, manifest, ctx.path("plan.json")],
        working_directory = str(ctx.workspace_root),
    )
    if result.return_code != 0:
        fail("ukforge cannot plan the build of {}:\n{}".format(ctx.attr.manifest, result.stderr))
    return json.decode(ctx.read("plan.json", watch = "no"))

def _contains(outer, inner):
    return (str(inner) + "/").startswith(str(outer) + "/")

def _watch_folders(ctx, root, names):
    """Plans again when a file comes or goes."""
    folders = {root.get_child(name): None for name in names + [""]}
    trees = []
    for folder in sorted(folders, key = str):
        if _contains(folder, root) or _contains(folder, ctx.workspace_root):
            # Watching this tree would follow Bazel's links into its outputs.
            folder.readdir(watch = "yes")
        elif not any([_contains(tree, folder) for tree in trees]):
            # Names would do, but Bazel fails the next build if a folder that it listed is deleted.
            ctx.watch_tree(folder)
            trees.append(folder)

def _can_be_input(path):
    """A build file would start a package, and a label cannot hold these characters."""
    return path.split("/")[-1] not in ["BUILD", "BUILD.bazel"] and ":" not in path and "\\" not in path

def _place(base, path):
    """Where a path of the plan goes in this repository, if the manifest is in `base`."""
    if path.startswith("/"):
        # Clang reads the original. The link only makes an edit rerun the action.
        return _place(["absolute"], path[1:])
    parts = list(base)
    for part in path.split("/"):
        if part == "..":
            parts.pop()
        else:
            parts.append(part)
    return "/".join(parts)

def _link(ctx, root, paths):
    """Links the files into this repository, so that the user's packages need not export them."""
    base = ["files"] + ["_"] * max([path.count("../") for path in paths])
    places = {path: _place(base, path) for path in paths}
    for place, path in {place: path for path, place in places.items()}.items():
        ctx.symlink(root.get_child(path), place)
    return places

def _search_path(ctx, clang):
    """A PATH that finds an arch's own `toolchain`, without the folders that vary between users."""
    folders = [ctx.path(folder) for folder in ctx.getenv("PATH", "").split(":") if folder.startswith("/")]
    leading = [
        str(folder)
        for folder in folders
        if folder.is_dir and clang.realpath in [
            entry.realpath
            for entry in folder.readdir(watch = "no")
            if "clang" in entry.basename and entry.exists
        ]
    ]
    return ":".join({folder: None for folder in leading + [str(clang.dirname), "/usr/bin", "/bin"]})

def _describe_toolchain(ctx, toolchain):
    for file in toolchain["files"]:
        ctx.watch(file)
    identity = "toolchains/" + toolchain["blake3"]
    ctx.file(identity, toolchain["blake3"] + "\n", executable = False)
    search_path = _search_path(ctx, ctx.path(toolchain["clang"]))
    return {"env": {"PATH": search_path, "UKFORGE_CLANG": toolchain["clang"]}, "identity": identity}

def _with_device_libraries(ctx, toolchain, libraries):
    """An action's environment would not lead to the libraries that the plan found."""
    if not libraries:
        return toolchain
    for file in libraries["files"]:
        ctx.watch(file)
    identity = "{}-{}".format(toolchain["identity"], libraries["blake3"])
    ctx.file(identity, identity + "\n", executable = False)
    return {"env": toolchain["env"] | {"HIP_DEVICE_LIB_PATH": libraries["folder"]}, "identity": identity}

def _library_repository_impl(ctx):
    cli, manifest = ctx.path(ctx.attr._cli), ctx.path(ctx.attr.manifest)
    root = manifest.dirname.realpath
    ctx.watch(cli)
    ctx.watch(manifest)
    plan = _plan(ctx, cli, root.get_child(manifest.basename))
    _watch_folders(ctx, root, plan["folders"])

    includes = [path for path in plan["headers"] if _can_be_input(path)]
    sources = [source for arch in plan["archs"] for source in arch["sources"]]
    places = _link(ctx, root, [manifest.basename] + includes + sources)

    toolchains = {arch["toolchain"]["clang"]: arch["toolchain"] for arch in plan["archs"]}
    toolchains = {clang: _describe_toolchain(ctx, toolchain) for clang, toolchain in toolchains.items()}
    archs = {
        arch["arch"]: {key: arch[key] for key in ["c_define", "c_header", "c_library", "c_source"]} | {
            "sources": {places[source]: source for source in arch["sources"]},
            "toolchain": _with_device_libraries(ctx, toolchains[arch["toolchain"]["clang"]], arch["device_libraries"]),
        }
        for arch in plan["archs"]
    }
    values = {
        "archs": archs,
        "header": plan["c_header"],
        "includes": {places[path]: None for path in includes}.keys(),
        "macros": str(Label(":library.bzl")),
        "manifest": places[manifest.basename],
        "name": "embedded",
    }
    text = _BUILD_FILE.format(**{key: repr(value) for key, value in values.items()})
    ctx.file("BUILD.bazel", text, executable = False, legacy_utf8 = False)

library_repository = repository_rule(
    implementation = _library_repository_impl,
    doc = """Builds the ukernels of a manifest.

The repository has a `cc_library` for each arch, such as `:gfx942`; `:embedded`, for the archs that
`--@ukforge//:archs` picks; and `:bitcode`, a folder with their bitcode and `toc.json`.
""",
    attrs = {
        "manifest": attr.label(doc = "The `arch.toml`.", mandatory = True),
        "_cli": attr.label(default = "@ukforge_cli//:ukforge"),
    },
)
