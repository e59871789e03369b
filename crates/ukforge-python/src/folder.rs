//! Building and testing a folder of ukernels.

use std::path::PathBuf;

use pyo3::prelude::*;
use ukforge_build::{Build, Event};
use ukforge_test::Suite;

use crate::{call::interruptibly, error::json, toc::archs};

/// The manifest's archs, and its tests' declarations.
#[pyfunction]
pub(crate) fn plan(python: Python<'_>, manifest: PathBuf) -> PyResult<(Vec<String>, Vec<PathBuf>)> {
    interruptibly(python, move || {
        let plan = Build::new(manifest).plan()?;
        Ok((plan.archs.iter().map(|own| own.arch.to_string()).collect(), plan.test_declarations))
    })
}

/// The folder that was built, and the warnings.
#[pyfunction]
pub(crate) fn build(
    python: Python<'_>,
    manifest: PathBuf,
    out: Option<PathBuf>,
    only: Vec<String>,
    has_lines: bool,
) -> PyResult<(PathBuf, Vec<String>)> {
    interruptibly(python, move || {
        let build = out.into_iter().fold(Build::new(manifest).archs(archs(&only)?), Build::out);
        let (build, mut warnings) =
            (if has_lines { build.line_tables() } else { build }, Vec::new());
        let report = build.run_with(|event| warnings.extend(warning(event)))?;
        Ok((report.out, warnings))
    })
}

/// The verdicts as JSON, and the warnings.
#[pyfunction]
pub(crate) fn test(
    python: Python<'_>,
    manifest: PathBuf,
    only: Vec<String>,
    names: Vec<String>,
    declaration: Option<PathBuf>,
    seed: u64,
) -> PyResult<(String, Vec<String>)> {
    interruptibly(python, move || {
        let suite =
            Suite { archs: archs(&only)?, names, declaration, seed, ..Suite::new(manifest) };
        let (mut of_build, mut of_tests) = (Vec::new(), Vec::new());
        let report =
            suite.run(|event| of_build.extend(warning(event)), |it| of_tests.push(it.into()))?;
        Ok((json(&report)?, [of_build, of_tests].concat()))
    })
}

fn warning(event: Event<'_>) -> Option<String> {
    match event {
        Event::Warning { message, .. } => Some(message.into()),
        Event::Finished { log, .. } if !log.is_empty() => Some(log.into()),
        _ => None,
    }
}
