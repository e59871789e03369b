//! What a run of the tests found. A [`Report`] serialises to the JSON of `ukforge test`.

use std::{io, path::PathBuf};

use serde::{Serialize, Serializer};
use ukforge_build::ToolchainError;
use ukforge_run::{FaultReport, LocationReport};
use ukforge_toc::Arch;
use ukforge_toml::FileError;

/// Why the tests could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Build(#[from] ukforge_build::Error),
    #[error(transparent)]
    Declaration(#[from] FileError),
    #[error(transparent)]
    Reader(#[from] ToolchainError),
    /// The filters leave nothing to test.
    #[error("{0}")]
    NothingSelected(String),
    /// A case has a fault, or cannot be run.
    #[error("{0}")]
    NoEstimate(String),
    #[error("cannot use the baseline {}: {problem}; write one with `--save`", path.display())]
    Baseline { path: std::path::PathBuf, problem: String },
    /// There is nowhere to build.
    #[error(transparent)]
    Temporary(#[from] io::Error),
}

impl Error {
    /// Whether the ukernels' sources are at fault, and not the tests or the set-up.
    pub fn is_in_sources(&self) -> bool {
        matches!(self, Self::Build(error) if error.is_in_sources())
    }
}

/// A verdict for each ukernel and arch that was selected, sorted by them in that order.
#[derive(Debug, Serialize)]
pub struct Report(pub Vec<Verdict>);

impl Report {
    pub fn count(&self, status: TestStatus) -> usize {
        self.0.iter().filter(|verdict| verdict.status == status).count()
    }

    /// The status of the run as a whole, which is `Untested` only if nothing was tested.
    pub fn status(&self, deny_untested: bool) -> TestStatus {
        use TestStatus::{Error, Failed, Passed, Untested};
        match [Error, Failed, Passed].into_iter().find(|&status| self.count(status) > 0) {
            Some(Error) => Error,
            _ if deny_untested && self.count(Untested) > 0 => Failed,
            worst => worst.unwrap_or(Untested),
        }
    }
}

/// How one ukernel did on one arch.
#[derive(Debug, Serialize)]
pub struct Verdict {
    /// The ukernel.
    pub name: String,
    #[serde(serialize_with = "as_text")]
    pub arch: Arch,
    pub status: TestStatus,
    pub cases_passed: usize,
    /// The first case that did not pass.
    pub failure: Option<Failure>,
    /// What its cases gave `printf`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub printed: String,
}

/// The outcome of a ukernel's tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    Passed,
    /// The ukernel disagrees with the reference, or the simulator stopped it.
    Failed,
    /// Nothing is known of the ukernel: the reference, the kernel or the simulator is at fault.
    Error,
    /// It has no case.
    Untested,
}

/// A case that did not pass.
#[derive(Debug, Serialize)]
pub struct Failure {
    /// What went wrong, for people.
    pub message: String,
    /// The file that declares the case.
    pub declaration: String,
    /// The parameters that tell it from the declaration's other cases.
    #[serde(serialize_with = "as_map")]
    pub case: Vec<(String, i64)>,
    /// A shell command that runs only this case.
    pub repeat: String,
    /// Why the simulator stopped the ukernel, if it did.
    pub fault: Option<FaultReport>,
    /// Who stored the first wrong element, if anyone did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stored_by: Option<Store>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
}

/// One lane's store.
#[derive(Debug, Serialize)]
pub struct Store {
    pub group: [u32; 3],
    pub wave: u32,
    pub lane: u32,
    pub at: LocationReport,
}

/// A case's kernel and buffers, for the caller to write.
#[derive(Debug, Serialize)]
pub struct Saved {
    #[serde(serialize_with = "as_path")]
    pub folder: PathBuf,
    /// A shell command that runs them with `ukforge run`.
    pub command: String,
    /// Each file's name and content.
    #[serde(skip)]
    pub files: Vec<(String, Vec<u8>)>,
}

impl Failure {
    /// The case as `--case` takes it, such as `n=65,TILE=4`.
    pub fn case_name(&self) -> String {
        let parameters = self.case.iter().map(|(name, value)| format!("{name}={value}"));
        parameters.collect::<Vec<_>>().join(",")
    }
}

fn as_text<S: Serializer>(arch: &Arch, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(arch)
}

fn as_path<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

fn as_map<S: Serializer>(case: &[(String, i64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(case.iter().cloned())
}
