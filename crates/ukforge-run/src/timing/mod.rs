//! An estimate of a launch's time, as `ukforge run --timing` gives it. `docs/timing.md` describes the
//! JSON.

mod compare;
mod page;
mod perfetto;

use std::{cmp::Reverse, collections::BTreeMap};

pub use compare::{Comparison, Variant};
use serde::Serialize;
use ukforge_sim::{
    Launch, Program,
    timing::{Activity, Product, Stall, Timing, WaveTimeline},
};

use crate::{Error, LocationReport};

type Stalls = BTreeMap<&'static str, u64>;

#[derive(Debug, Serialize)]
pub struct Estimate {
    /// Always true, so that no reader takes it for a measurement.
    pub estimate: bool,
    pub product: &'static str,
    /// There is none for an arch that has not been held against hardware.
    pub measured_error: Option<f64>,
    pub cycles: u64,
    pub seconds: f64,
    pub launch_seconds: f64,
    pub bound: String,
    pub sampled_groups: u64,
    pub resident_groups: u64,
    /// Of the whole launch.
    pub instructions: u64,
    pub pipes: BTreeMap<&'static str, f64>,
    pub stalls: Stalls,
    /// Those that stall longest first.
    pub lines: Vec<Line>,
    pub code: Vec<Instruction>,
    #[serde(skip)]
    timelines: Vec<WaveTimeline>,
}

#[derive(Debug, Serialize)]
pub struct Instruction {
    #[serde(flatten)]
    pub at: LocationReport,
    pub count: u64,
    pub issue_cycles: u64,
    pub stalls: Stalls,
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
    pub stalls: Stalls,
}

/// The one that is `named`, or else the best known for the program's arch.
pub fn product_for(program: &Program, named: Option<&Product>) -> Result<Product, Error> {
    let found = named.cloned().or_else(|| Product::for_arch(program.arch()));
    found.ok_or(Error::NoModel { target: program.arch().name() })
}

/// The names of all products, for a message.
pub fn products() -> String {
    Product::all().map(|product| product.name()).collect::<Vec<_>>().join(", ")
}

/// The sum over all causes.
pub fn total(stalls: &Stalls) -> u64 {
    stalls.values().sum()
}

impl Estimate {
    /// It may leave the launch's buffers partly written.
    pub fn of(launch: Launch<'_>, product: &Product) -> Result<Self, ukforge_sim::Error> {
        let sample = launch.sample(product)?;
        let Timing {
            cycles,
            seconds,
            launch_seconds,
            bound,
            pipes,
            stalls,
            code,
            timelines,
            sampled_groups,
            resident_groups,
            ..
        } = sample.estimate(product);
        let by_name = |stalls: &[(Stall, u64)]| {
            stalls.iter().map(|&(cause, cycles)| (cause.name(), cycles)).collect()
        };
        let mut lines = BTreeMap::<_, Stalls>::new();
        for (source, stalls) in
            code.iter().filter_map(|own| Some((own.location.source.clone()?, &own.stalls)))
        {
            let line = lines.entry(source).or_default();
            stalls
                .iter()
                .for_each(|&(cause, cycles)| *line.entry(cause.name()).or_default() += cycles);
        }
        let mut lines: Vec<_> =
            lines.into_iter().map(|((file, line), stalls)| Line { file, line, stalls }).collect();
        lines.sort_by_key(|line| Reverse(total(&line.stalls)));
        let code = code.into_iter().map(|own| Instruction {
            count: own.count,
            issue_cycles: own.issue_cycles,
            stalls: by_name(&own.stalls),
            at: own.location.into(),
        });
        Ok(Self {
            estimate: true,
            product: product.name(),
            measured_error: product.has_evidence().then(|| product.error()),
            cycles,
            seconds,
            launch_seconds,
            bound: bound.to_string(),
            sampled_groups,
            resident_groups,
            instructions: sample.instructions(),
            pipes: pipes.into_iter().map(|(pipe, share)| (pipe.name(), share)).collect(),
            stalls: by_name(&stalls),
            lines,
            code: code.collect(),
            timelines,
        })
    }

    /// How far it can be trusted.
    pub fn caveat(&self) -> String {
        match self.measured_error {
            Some(error) => format!(
                "An estimate. On AMD's own GEMMs, the model's median error is {:.0}%.",
                error * 100.0
            ),
            None => {
                "An estimate. For this arch, the model has not been held against hardware.".into()
            }
        }
    }
}

fn name_of(activity: Activity) -> String {
    match activity {
        Activity::Issue(Some(pipe)) => pipe.name().into(),
        Activity::Stall(cause) => format!("stall: {}", cause.name()),
        _ => "other".into(),
    }
}
