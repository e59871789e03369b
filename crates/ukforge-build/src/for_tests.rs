//! What `ukforge-test` needs of a build. None of it is stable.

use std::path::{Path, PathBuf};

use ukforge_engine::Cache;
use ukforge_llvm::Toolchain;
use ukforge_toc::Arch;

pub use crate::manifest::reader::{Item, Problem, Table, read_text};
use crate::{
    Build,
    error::Result,
    plan::Plan,
    sources::{self, Sources},
};

pub struct Setup {
    /// The `.test.toml` files beside the sources, sorted.
    pub declarations: Vec<PathBuf>,
    pub toolchains: Vec<Toolchain>,
    /// The archs that are built, and an index into `toolchains` for each.
    pub toolchain_of_arch: Vec<(Arch, usize)>,
}

pub fn setup(build: &Build) -> Result<Setup> {
    let (manifest, selected) = build.load_manifest()?;
    let found = Sources::find(&manifest, &[])?;
    let plan = Plan::new(build, &manifest, &found, selected, &Cache::off())?;
    let declarations = sources::declarations(&manifest, &found)?.into_iter();
    Ok(Setup {
        declarations: declarations.map(|file| build.manifest.with_file_name(file)).collect(),
        toolchains: plan.pools.iter().map(|pool| pool.toolchain().clone()).collect(),
        toolchain_of_arch: plan.pool_of_arch,
    })
}

/// Whether `path` ends in `.test.` and `extension`.
pub fn is_test_file(path: &Path, extension: &str) -> bool {
    sources::has_extension(path, extension) && sources::is_of_a_test(path)
}

/// `build`, with bitcode that knows its source lines.
pub fn with_line_tables(build: Build) -> Build {
    Build { line_tables: true, ..build }
}
