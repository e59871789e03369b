"""A repository that holds the CLI."""

_CARGO_TIMEOUT_SECONDS = 3600

def _copy(ctx, program):
    """Not a link: the original may be rebuilt at any time, or lie where a sandbox cannot see."""
    copied = ctx.execute(["cp", program, "ukforge"])
    if copied.return_code != 0:
        fail("cannot copy {}: {}".format(program, copied.stderr))

def _use_existing(ctx, name):
    program = ctx.workspace_root.get_child(name)
    ctx.watch(program)
    if not program.exists or program.is_dir:
        fail("UKFORGE_CLI: {} is not a file; name the ukforge program, or unset it".format(program))
    _copy(ctx, program)

def _build_with_cargo(ctx):
    root = ctx.path(Label("//:Cargo.toml")).dirname.realpath
    ctx.watch(root.get_child("Cargo.toml"))
    ctx.watch(root.get_child("Cargo.lock"))
    ctx.watch_tree(root.get_child("crates"))

    cargo = ctx.which("cargo")
    if not cargo:
        fail("found no cargo on PATH to build ukforge with; install Rust, name a built ukforge " +
             "in UKFORGE_CLI, or depend on @ukforge//:prebuilt, which needs neither")

    # Not `getenv`: where Cargo works does not change what it makes.
    shared = ctx.os.environ.get("CARGO_TARGET_DIR")
    target = ctx.workspace_root.get_child(shared) if shared else ctx.path("target")
    ctx.report_progress("Building ukforge with cargo")
    built = ctx.execute(
        [cargo, "build", "--release", "--locked", "--package", "ukforge", "--bin", "ukforge"] +
        ["--target-dir", target, "--message-format", "json-render-diagnostics"],
        working_directory = str(root),
        timeout = _CARGO_TIMEOUT_SECONDS,
    )
    if built.return_code != 0:
        fail("cargo could not build ukforge:\n" + built.stderr)

    messages = [json.decode(line) for line in built.stdout.splitlines() if line.startswith("{")]
    program = [message["executable"] for message in messages if message.get("executable")][-1]
    _copy(ctx, program)
    ctx.delete("target")

def _cli_repository_impl(ctx):
    existing = ctx.getenv("UKFORGE_CLI")
    if existing:
        _use_existing(ctx, existing)
    else:
        _build_with_cargo(ctx)
    ctx.file("BUILD.bazel", 'exports_files(["ukforge"])\n', executable = False)

cli_repository = repository_rule(
    implementation = _cli_repository_impl,
    doc = "Takes the program that UKFORGE_CLI names, or builds it with the host's cargo.",
)
