"""The flag that picks archs, and the `select` that follows it."""

_ArchsInfo = provider("The archs that were asked for or picked.", fields = ["archs"])

def _archs_flag_impl(ctx):
    return [_ArchsInfo(archs = [arch.strip().lower() for arch in ctx.build_setting_value if arch.strip()])]

archs_flag = rule(
    implementation = _archs_flag_impl,
    build_setting = config.string_list(flag = True),
)

def _picked_impl(ctx):
    available = ctx.attr.available
    wanted = ctx.attr._flag[_ArchsInfo].archs or available
    missing = [arch for arch in wanted if arch not in available]
    if missing:
        message = "--@ukforge//:archs names {}, but {} has only {}".format(
            ", ".join(missing),
            ctx.label.same_package_label(ctx.attr.library),
            ", ".join(available),
        )
        if len(missing) == len(wanted):
            fail(message + "; pick one of those, or add the arch to its manifest")

        # One flag serves every library, and their manifests may differ.
        print("warning: " + message)  # buildifier: disable=print
    return [_ArchsInfo(archs = wanted)]

_picked = rule(
    implementation = _picked_impl,
    attrs = {
        "available": attr.string_list(),
        "library": attr.string(),
        "_flag": attr.label(default = "//:archs"),
    },
)

def _is_picked_impl(ctx):
    return [config_common.FeatureFlagInfo(value = str(ctx.attr.arch in ctx.attr.picked[_ArchsInfo].archs))]

_is_picked = rule(
    implementation = _is_picked_impl,
    attrs = {"arch": attr.string(), "picked": attr.label()},
)

def arch_settings(name, archs):
    """Declares what `if_picked` needs.

    Args:
      name: The library that has the archs.
      archs: Their names.
    """
    private = ["//visibility:private"]
    _picked(name = name + ".picked", available = archs, library = name, visibility = private)
    for arch in archs:
        stem = "{}.{}".format(name, arch)
        _is_picked(name = stem + ".is_picked", arch = arch, picked = name + ".picked", visibility = private)
        native.config_setting(name = stem, flag_values = {stem + ".is_picked": "True"}, visibility = private)

def if_picked(name, archs, pattern):
    """Selects a target for each arch that the flag picks.

    Args:
      name: As given to `arch_settings`.
      archs: As given to `arch_settings`.
      pattern: A label with `{}` for the arch.

    Returns:
      A configurable list of labels.
    """
    labels = []
    for arch in archs:
        labels += select({":{}.{}".format(name, arch): [pattern.format(arch)], "//conditions:default": []})
    return labels
