//! What a profile holds. This is also its JSON, and so what is saved for a later comparison.

use std::{iter::Sum, ops::Add, path::PathBuf};

use serde::{Deserialize, Serialize};
use ukforge_llvm::ShortNames;

use super::{Cause, Code, Finding, Span, timeline::FRONT_END, timings};
use crate::Input;

/// The profile of one source for one target.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    pub source: String,
    pub target: String,
    pub clang: String,
    pub llvm_major: u32,
    pub flags: Vec<String>,
    pub status: Status,
    pub error: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
    pub phases: Vec<Phase>,
    /// The slowest first.
    pub functions: Vec<Function>,
    /// The slowest first.
    pub passes: Vec<Pass>,
    #[serde(skip_deserializing)]
    pub findings: Vec<Finding>,
    /// What ran when, in order.
    #[serde(skip)]
    pub spans: Vec<Span>,
    /// What the front end read from disk, for each source that it finished.
    #[serde(skip)]
    pub files_read: Vec<PathBuf>,
    /// The IR of each input, if the front end finished, so that trials need not run it again.
    #[serde(skip)]
    pub(super) modules: Vec<Input>,
    #[serde(skip)]
    pub(super) kernels: Vec<String>,
    #[serde(skip)]
    pub(super) names: ShortNames,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    Finished,
    /// It was ended once the cause was known, as asked.
    Diagnosed,
    /// It was ended, since it had lost a race.
    CutOff,
    OverBudget,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cost {
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub peak_bytes: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Phase {
    pub name: String,
    #[serde(flatten)]
    pub cost: Cost,
}

/// All runs of one pass on one function, or on the module.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pass {
    pub phase: String,
    pub name: String,
    pub function: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
}

/// A function as the back end got it, and the passes that ran on it alone.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Function {
    pub name: String,
    /// Demangled, and cut down to what tells it from the others.
    #[serde(default)]
    pub short_name: String,
    #[serde(flatten)]
    pub cost: Cost,
    pub instructions: u64,
    pub blocks: u64,
    pub allocas: u64,
    pub loops: u64,
    pub live_registers: u64,
    /// For a kernel in a finished code object.
    pub code: Option<Code>,
}

impl Profile {
    /// A symbol, demangled and cut down to what tells it from the module's other functions.
    pub fn short_name(&self, symbol: &str) -> String {
        self.names.of(symbol)
    }

    /// Counts a front end that ran elsewhere, and made the IR that was profiled.
    pub fn add_front_end(&mut self, cost: Cost) {
        self.phases.insert(0, Phase { name: FRONT_END.into(), cost });
        self.cost = self.cost + cost;
        self.findings.retain(|finding| finding.cause != Cause::Unknown);
        let late = timings::findings(self);
        self.findings.extend(late);
    }
}

/// One after the other.
impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            cpu_seconds: self.cpu_seconds + other.cpu_seconds,
            wall_seconds: self.wall_seconds + other.wall_seconds,
            peak_bytes: self.peak_bytes.max(other.peak_bytes),
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}
