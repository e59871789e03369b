//! Embedded tables for C and C++: static libraries or portable source, and their headers.

mod archive;
mod header;
mod platform;
mod source;

pub use platform::{Platform, PlatformError};
use ukforge_toc::Arch;

use crate::{
    Emit,
    catalog::{Catalog, Entry, Table},
    error::Result,
    output::Transaction,
};

/// The version of the structs in `archive.h`, which every table states.
const FORMAT_VERSION: u32 = 1;
/// Marks a table with external symbols. The flag is part of the version, so that a reader that
/// would miss those symbols refuses the table.
const HAS_EXTERNAL: u32 = 256;

/// Stages a library or a source for each arch, as `form` says, and the headers.
pub(super) fn libraries(
    form: Emit,
    names: Names<'_>,
    catalog: &Catalog,
    out: &mut Transaction,
) -> Result<()> {
    for table in &catalog.archs {
        let (arch, symbol) = (table.arch(), names.symbol(table.arch()));
        if let Emit::C(platform) = form {
            let library = archive::library(&symbol, table, platform, out)?;
            out.stage(&names.library(arch, platform), library)?;
        } else {
            out.stage(&names.source_file(arch), source::text(form, names, table, out)?)?;
        }
        out.stage(&names.arch_header(arch), header::arch_header(&symbol, table))?;
    }
    out.stage(&names.umbrella_header(), header::umbrella_header(names, catalog))
}

/// The generated `include` folder comes before the system's on the include path, so `PREFIX.h`
/// would hide a header of that name. Letter case is ignored, as some file systems ignore it.
pub(crate) fn check_c_prefix(prefix: &str) -> Result<(), String> {
    let name = prefix.to_lowercase();
    let lines = include_str!("system_headers.txt").lines().filter(|line| !line.starts_with('#'));
    if name == "ukforge" || name == "ukforge_archive" {
        Err("ukforge's own C names start with this; choose another".into())
    } else if name.ends_with("intrin")
        || lines.flat_map(str::split_whitespace).any(|own| own == name)
    {
        Err(format!(
            "the generated header would hide the system's <{name}.h>; choose another prefix, such \
             as `{prefix}_ukernels`"
        ))
    } else {
        Ok(())
    }
}

/// What one set of ukernels calls its symbols and files. Files are relative to the output folder.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub(crate) prefix: &'a str,
}

impl Names<'_> {
    fn symbol(self, arch: Arch) -> String {
        format!("{}_{}", self.prefix, arch.name().replace('-', "_"))
    }

    /// The macro that picks `arch` for the umbrella header.
    pub(crate) fn selector(self, arch: Arch) -> String {
        format!("{}_with_{}", self.prefix, arch.name().replace('-', "_")).to_uppercase()
    }

    /// The macro that leaves `family` out of the sources that it is defined for.
    pub(crate) fn excluder(self, family: &str) -> String {
        format!("{}_without_{family}", self.prefix).to_uppercase()
    }

    pub(crate) fn umbrella_header(self) -> String {
        format!("include/{}.h", self.prefix)
    }

    pub(crate) fn arch_header(self, arch: Arch) -> String {
        format!("include/{}.h", self.symbol(arch))
    }

    pub(crate) fn source_file(self, arch: Arch) -> String {
        format!("{arch}/{}.c", self.symbol(arch))
    }

    pub(crate) fn library(self, arch: Arch, platform: Platform) -> String {
        format!("{arch}/{}", platform.library_file(&self.symbol(arch)))
    }
}

/// The `format_version` of a `ukforge_archive`.
fn format_version(table: &Table) -> u32 {
    let has_external = table.ukernels.iter().any(|entry| !entry.external.is_empty());
    FORMAT_VERSION | if has_external { HAS_EXTERNAL } else { 0 }
}

/// The name and the signature in each row of an entry's `queries`, which may be NULL.
fn query_rows(entry: &Entry, format_version: u32) -> Vec<[Option<&str>; 2]> {
    let queries = entry.queries.iter().map(|query| [Some(&*query.name), Some(&*query.signature)]);
    let external = entry.external.iter().map(|name| [Some(name.as_str()), None]);
    queries
        .chain(external)
        .chain((format_version & HAS_EXTERNAL != 0).then_some([None, None]))
        .collect()
}

/// The `arch`, `target` and `members` of a `ukforge_archive`.
fn table_strings(table: &Table) -> [String; 3] {
    let members = Arch::all().filter(|arch| arch.generic() == Some(table.arch())).map(Arch::name);
    [table.arch().to_string(), table.target.to_string(), members.collect::<Vec<_>>().join(" ")]
}
