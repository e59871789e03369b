"""A test that a built folder holds the same files as a committed one."""

_SCRIPT = """\
#!/bin/sh
diff -r --exclude=.ukforge-ledger '{actual}' '{expected}' && exit
echo 'After an edit of the ukernels, run `cargo xtask build-ukernels`. This test needs every arch.'
exit 1
"""

def _same_files_test_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name)
    text = _SCRIPT.format(actual = ctx.file.actual.short_path, expected = ctx.attr.expected_folder)
    ctx.actions.write(script, text, is_executable = True)
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles([ctx.file.actual] + ctx.files.expected))]

same_files_test = rule(
    implementation = _same_files_test_impl,
    attrs = {
        "actual": attr.label(allow_single_file = True),
        "expected": attr.label(allow_files = True),
        "expected_folder": attr.string(doc = "The folder that holds the `expected` files."),
    },
    test = True,
)
