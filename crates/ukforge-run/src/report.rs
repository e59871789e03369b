//! What a run executed, or why it was stopped. These types serialise to the JSON of `ukforge run`,
//! which `docs/cli.md` describes.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Serialize, Serializer};
use ukforge_sim::{self as sim, Class, Executed, Fault, FaultKind, Launch, Location, Statistics};

use crate::{Error, timing::Estimate};

/// It has a fault or a summary, or only an estimate if the launch was too large to run.
#[derive(Debug, Serialize)]
pub struct Report {
    pub kernel: String,
    pub fault: Option<FaultReport>,
    #[serde(flatten)]
    pub summary: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Estimate>,
}

impl Report {
    /// Runs `launch`, which is of `kernel`, with or without the optional checks.
    pub fn run(launch: Launch<'_>, kernel: &str, has_checks: bool) -> Result<Self, Error> {
        let (summary, fault) = match launch.checks(has_checks).run() {
            Ok(statistics) => (Some(Summary::new(statistics, has_checks)), None),
            // An instruction that is not simulated is no fault of the kernel.
            Err(sim::Error::Fault(fault)) if fault.kind != FaultKind::Unsupported => {
                (None, Some((*fault).into()))
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Self { kernel: kernel.into(), fault, summary, timing: None })
    }
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub instructions: u64,
    #[serde(serialize_with = "by_name")]
    pub classes: BTreeMap<Class, u64>,
    /// They are counted only with checks on.
    pub bank_conflicts: Option<u64>,
    /// The worst comes first.
    pub conflicting: Vec<BankConflict>,
}

#[derive(Debug, Serialize)]
pub struct BankConflict {
    pub address: u64,
    pub instruction: String,
    pub count: u64,
    pub bank_conflicts: u64,
}

impl Summary {
    fn new(statistics: Statistics, has_checks: bool) -> Self {
        let instructions = statistics.instructions();
        let bank_conflicts = has_checks.then(|| statistics.bank_conflicts());
        let (mut classes, mut conflicting) = (BTreeMap::new(), Vec::new());
        for Executed { address, instruction, class, count, bank_conflicts, .. } in
            statistics.executed
        {
            *classes.entry(class).or_default() += count;
            if bank_conflicts > 0 {
                conflicting.push(BankConflict { address, instruction, count, bank_conflicts });
            }
        }
        conflicting.sort_by_key(|conflict| Reverse(conflict.bank_conflicts));
        Self { instructions, classes, bank_conflicts, conflicting }
    }
}

fn by_name<S: Serializer>(counts: &BTreeMap<Class, u64>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(counts.iter().map(|(class, count)| (class.name(), count)))
}

#[derive(Debug, Serialize)]
pub struct FaultReport {
    pub kind: &'static str,
    pub message: String,
    pub target: String,
    pub group: [u32; 3],
    pub wave: u32,
    pub lane: Option<u32>,
    pub at: LocationReport,
    pub earlier: Option<LocationReport>,
    /// With `--keep-going`, the other distinct faults.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<Self>,
    /// All of it, as a few lines for people.
    #[serde(skip)]
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct LocationReport {
    pub address: u64,
    pub instruction: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl From<Location> for LocationReport {
    fn from(Location { address, instruction, source, .. }: Location) -> Self {
        let (file, line) = source.unzip();
        Self { address, instruction, file, line }
    }
}

impl From<Fault> for FaultReport {
    fn from(fault: Fault) -> Self {
        let text = fault.to_string();
        let Fault { kind, message, target, group, wave, lane, at, earlier, later, .. } = fault;
        let (kind, at, earlier) = (kind.name(), at.into(), earlier.map(Into::into));
        let later = later.into_iter().map(Into::into).collect();
        Self { kind, message, target, group, wave, lane, at, earlier, later, text }
    }
}
