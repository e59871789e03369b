"""The platforms that get a static library. Any other compiles C source."""

_CONSTRAINTS = {
    cpu + "-" + os: ["@platforms//cpu:" + cpu, "@platforms//os:" + os]
    for cpu in ["aarch64", "x86_64"]
    for os in ["linux", "macos"]
}

# buildifier: disable=unnamed-macro
def platform_settings():
    for triple, constraints in _CONSTRAINTS.items():
        native.config_setting(
            name = triple,
            constraint_values = constraints,
            visibility = ["//visibility:public"],
        )

def c_target():
    """Selects the value of `--c-target`, which is empty if there is none."""
    return select({Label(":" + triple): triple for triple in _CONSTRAINTS} | {"//conditions:default": ""})
