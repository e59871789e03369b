"""Makes the CLI a target for `bazel run`."""

# `bazel run` starts a program among its runfiles, but the user's paths start where the user is.
_SCRIPT = """\
#!/bin/sh
runfiles=$0.runfiles
[ -d "$runfiles" ] || runfiles=$RUNFILES_DIR
case $runfiles in /*) ;; *) runfiles=$PWD/$runfiles ;; esac
cd "${{BUILD_WORKING_DIRECTORY:-.}}" || exit 2
exec "$runfiles"/'{program}' "$@"
"""

def _launcher_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name)
    program = ctx.file.program.short_path.removeprefix("../")
    ctx.actions.write(script, _SCRIPT.format(program = program), is_executable = True)
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles([ctx.file.program]))]

launcher = rule(
    implementation = _launcher_impl,
    attrs = {"program": attr.label(doc = "A file in another repository.", allow_single_file = True)},
    executable = True,
)
