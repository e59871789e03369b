//! What a run of the tests found.

use std::{io, path::PathBuf};

use ukforge_build::ManifestError;
use ukforge_sim::Fault;
use ukforge_toc::Arch;

/// Why the tests could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The ukernels could not be built.
    #[error(transparent)]
    Build(#[from] ukforge_build::Error),
    /// A declaration is wrong.
    #[error(transparent)]
    Declaration(#[from] ManifestError),
    /// The filters leave nothing to test.
    #[error("{0}")]
    NothingSelected(String),
    /// There is nowhere to build.
    #[error("cannot write to a temporary folder: {0}; check TMPDIR")]
    Temporary(#[from] io::Error),
}

/// The result of a run.
#[derive(Debug)]
pub struct Report {
    /// One for each ukernel and arch that was selected, sorted by them in that order.
    pub verdicts: Vec<Verdict>,
    /// What looks wrong in the declarations.
    pub warnings: Vec<String>,
}

/// How one ukernel did on one arch.
#[derive(Debug)]
pub struct Verdict {
    /// Its name.
    pub ukernel: String,
    /// The arch.
    pub arch: Arch,
    /// The cases that passed. With none, and no failure, it is untested.
    pub passed: usize,
    /// The first case that did not.
    pub failure: Option<Failure>,
}

/// A case that did not pass.
#[derive(Debug)]
pub struct Failure {
    /// What kind of thing went wrong.
    pub kind: FailureKind,
    /// What went wrong, for people.
    pub message: String,
    /// The file that declares the case.
    pub declaration: PathBuf,
    /// The parameters that tell it from the declaration's other cases.
    pub case: Vec<(String, i64)>,
}

/// The kinds of [`Failure`].
#[derive(Debug)]
pub enum FailureKind {
    /// The ukernel and the reference disagree.
    Mismatch,
    /// The simulator stopped the ukernel.
    Fault(Box<Fault>),
    /// Nothing is known of the ukernel: the reference, the kernel or the simulator is at fault.
    Error,
}
