//! What `ukforge profile` needs of a build. None of it is stable.

use std::{path::PathBuf, time::Duration};

use ukforge_engine::Cache;
use ukforge_llvm::{CPP_ARGUMENTS, Toolchain, job::Language};
use ukforge_toc::Target;

use crate::{
    Build,
    error::Result,
    plan::{Plan, Unit},
    sources::Sources,
};

/// One source for one arch.
pub struct Compilation {
    pub file: String,
    /// The file, and its group if it has one.
    pub label: String,
    pub target: Target,
    /// Whether `file` is C++, which `flags` then say. A kernel with that extension would be HIP.
    pub is_cpp: bool,
    pub flags: Vec<String>,
    pub toolchain: Toolchain,
    pub timeout: Option<Duration>,
    pub max_memory: Option<u64>,
}

/// The folder that files and flags are relative to, and what `build` would compile. Assembly is
/// left out, since no optimiser works on it.
pub fn compilations(build: &Build) -> Result<(PathBuf, Vec<Compilation>)> {
    let (manifest, selected) = build.load_manifest()?;
    let found = Sources::find(&manifest, &[])?;
    let plan = Plan::new(build, &manifest, &found, selected, &Cache::off())?;
    let units = plan.units.into_iter().filter(|u| u.setup.recipe.language != Language::Assembly);
    let compilations = units.map(|Unit { file, label, setup, .. }| {
        let is_cpp = setup.recipe.language == Language::Cpp;
        let own = is_cpp.then(|| CPP_ARGUMENTS.map(String::from));
        Compilation {
            file,
            label,
            target: setup.target,
            is_cpp,
            flags: own.into_iter().flatten().chain(setup.arguments.clone()).collect(),
            toolchain: plan.pools[setup.pool].toolchain().clone(),
            timeout: setup.bounds.timeout,
            max_memory: setup.bounds.max_memory,
        }
    });
    Ok((plan.root, compilations.collect()))
}
