//! One description of the C libraries, in the languages of Bazel and of CMake. Their rules in
//! `bazel/` and `cmake/` turn it into targets of the same names.

use super::{Names, STAMP, Sink};
use crate::{catalog::Catalog, error::Result};

/// Paths are relative to the output folder.
struct Library {
    /// The target's name.
    arch: &'static str,
    /// Each value is a list, since CMake knows no difference.
    fields: [(&'static str, Vec<String>); 4],
}

pub(super) fn write(names: Names<'_>, catalog: &Catalog, sink: &mut Sink<'_>) -> Result<()> {
    let describe = catalog.archs.iter().map(|table| Library {
        arch: table.arch().name(),
        fields: [
            ("sources", vec![names.source_file(table.arch())]),
            ("headers", vec![names.arch_header(table.arch())]),
            ("defines", vec![names.selector(table.arch())]),
            ("bitcode", table.ukernels.iter().map(|entry| entry.file.clone()).collect()),
        ],
    });
    let libraries: Vec<Library> = describe.collect();
    sink.write("targets.bzl", starlark(&names.umbrella_header(), &libraries))?;
    sink.write("targets.cmake", cmake(&names.umbrella_header(), &libraries))
}

/// Names hold no quote or backslash, so they need no escapes.
fn starlark(header: &str, libraries: &[Library]) -> String {
    let mut text = format!(
        "# {STAMP}\n\n\"\"\"The prebuilt libraries, by target name.\"\"\"\n\n\
         HEADER = \"{header}\"\n\nLIBRARIES = {{\n"
    );
    for Library { arch, fields } in libraries {
        text += &format!("    \"{arch}\": struct(\n");
        for (field, values) in fields {
            let values: String =
                values.iter().map(|value| format!("            \"{value}\",\n")).collect();
            text += &format!("        {field} = [\n{values}        ],\n");
        }
        text += "    ),\n";
    }
    text + "}\n"
}

/// Bracket arguments, because a name may hold a `$`.
fn cmake(header: &str, libraries: &[Library]) -> String {
    let archs: Vec<&str> = libraries.iter().map(|library| library.arch).collect();
    let mut text = format!(
        "# {STAMP}\n\nset(UKFORGE_PREBUILT_HEADER [[{header}]])\nset(UKFORGE_PREBUILT_ARCHS {})\n",
        archs.join(" ")
    );
    for Library { arch, fields } in libraries {
        text += "\n";
        for (field, values) in fields {
            let values: String = values.iter().map(|value| format!("\n  [[{value}]]")).collect();
            text += &format!("set(UKFORGE_PREBUILT_{arch}_{}{values})\n", field.to_uppercase());
        }
    }
    text
}
