//! What `ukforge profile` needs of a build. None of it is stable.

use std::{path::PathBuf, time::Duration};

use ukforge_engine::Cache;
use ukforge_llvm::Toolchain;
use ukforge_toc::Target;

use crate::{Build, error::Result, plan::Plan, sources::Sources};

/// One source for one arch.
pub struct Compilation {
    pub file: String,
    /// The file, and its group if it has one.
    pub label: String,
    pub target: Target,
    pub flags: Vec<String>,
    pub toolchain: Toolchain,
    pub timeout: Option<Duration>,
    pub max_memory: Option<u64>,
}

/// The folder that files and flags are relative to, and what `build` would compile.
pub fn compilations(build: &Build) -> Result<(PathBuf, Vec<Compilation>)> {
    let (manifest, selected) = build.load_manifest()?;
    let found = Sources::find(&manifest, &[])?;
    let plan = Plan::new(&manifest, &found, selected, build.toolchain.as_ref(), &Cache::off())?;
    let compilations = plan.units.into_iter().map(|unit| Compilation {
        file: unit.file,
        label: unit.label,
        target: unit.target,
        flags: unit.arguments,
        toolchain: plan.pools[unit.pool].toolchain().clone(),
        timeout: unit.bounds.timeout,
        max_memory: unit.bounds.max_memory,
    });
    Ok((plan.root, compilations.collect()))
}
