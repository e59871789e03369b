//! One description of the C libraries, in the languages of Bazel and of CMake. Their rules in
//! `bazel/` and `cmake/` turn it into targets of the same names.

use super::{Names, STAMP};
use crate::{catalog::Catalog, error::Result, family, output::Transaction};

pub(super) fn write(names: Names<'_>, catalog: &Catalog, out: &mut Transaction) -> Result<()> {
    let header = names.umbrella_header();
    let archs: Vec<&str> = catalog.archs.iter().map(|table| table.arch().name()).collect();
    // Names hold no quote or backslash, so Starlark needs no escapes. They may hold a `$`, so CMake
    // gets bracket arguments.
    let mut starlark = format!(
        "# {STAMP}\n\n\"\"\"The prebuilt libraries, by target name.\"\"\"\n\n\
         HEADER = \"{header}\"\n\nLIBRARIES = {{\n"
    );
    let mut cmake = format!(
        "# {STAMP}\n\nset(UKFORGE_PREBUILT_HEADER [[{header}]])\nset(UKFORGE_PREBUILT_ARCHS {})\n",
        archs.join(" ")
    );
    for table in &catalog.archs {
        let arch = table.arch();
        starlark += &format!("    \"{arch}\": struct(\n");
        cmake += "\n";
        // Each value is a list, as all values are in CMake. Paths start at the output folder.
        for (field, values) in [
            ("sources", vec![names.source_file(arch)]),
            ("headers", vec![names.arch_header(arch)]),
            ("defines", vec![names.selector(arch)]),
            ("bitcode", table.ukernels.iter().map(|entry| entry.file.clone()).collect()),
        ] {
            let list: String = values.iter().map(|v| format!("            \"{v}\",\n")).collect();
            starlark += &format!("        {field} = [\n{list}        ],\n");
            let list: String = values.iter().map(|value| format!("\n  [[{value}]]")).collect();
            cmake += &format!("set(UKFORGE_PREBUILT_{arch}_{}{list})\n", field.to_uppercase());
        }
        starlark += "    ),\n";
    }
    starlark += "}\n\nFAMILIES = {\n";
    cmake += "\n";
    let families = Vec::from_iter(family::all(catalog));
    for family in &families {
        let excluder = names.excluder(family);
        starlark += &format!("    \"{family}\": \"{excluder}\",\n");
        cmake += &format!("set(UKFORGE_PREBUILT_WITHOUT_{family} {excluder})\n");
    }
    cmake += &format!("set(UKFORGE_PREBUILT_FAMILIES {})\n", families.join(" "));
    out.stage("targets.bzl", starlark + "}\n")?;
    out.stage("targets.cmake", cmake)
}
