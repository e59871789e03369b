"""The flag that leaves out families of the built-in ukernels."""

WithoutInfo = provider("The families that are left out.", fields = ["families"])

def _without_flag_impl(ctx):
    families = [family.strip().lower() for family in ctx.build_setting_value if family.strip()]
    for family in families:
        if family not in ctx.attr.families:
            fail("--@ukforge//:without names {}, but the families are {}".format(family, ", ".join(ctx.attr.families)))
    return [WithoutInfo(families = families)]

without_flag = rule(
    implementation = _without_flag_impl,
    attrs = {"families": attr.string_list()},
    build_setting = config.string_list(flag = True),
)

def _is_left_out_impl(ctx):
    return [config_common.FeatureFlagInfo(value = str(ctx.attr.family in ctx.attr._flag[WithoutInfo].families))]

_is_left_out = rule(
    implementation = _is_left_out_impl,
    attrs = {"family": attr.string(), "_flag": attr.label(default = "//:without")},
)

def left_out_defines(name, families):
    """Declares a setting for each family.

    Args:
      name: The library that has the families.
      families: The macro that leaves out each, by its name.

    Returns:
      A configurable list of the macros that the flag asks for.
    """
    defines, private = [], ["//visibility:private"]
    for family, define in families.items():
        stem = "{}.without_{}".format(name, family)
        _is_left_out(name = stem + ".value", family = family, visibility = private)
        native.config_setting(name = stem, flag_values = {stem + ".value": "True"}, visibility = private)
        defines += select({":" + stem: [define], "//conditions:default": []})
    return defines
