//! Where a compilation's time and memory go, why it is slow, and which flags cure that.
//!
//! Start at [`Compiler::profile`](crate::Compiler::profile). The types serialise as
//! `ukforge profile --json` prints them, and `docs/slow-compilation.md` describes their fields.

#![allow(missing_docs, reason = "the fields are the keys of the JSON, which the manual describes")]

mod report;
mod timeline;
mod timings;
mod trials;
mod tune;
mod watch;

use std::{collections::HashMap, ops::ControlFlow, time::Duration};

pub use report::{Cost, Function, Pass, Phase, Profile, Status};
pub use timeline::Span;
pub(crate) use trials::Trials;
pub use tune::{Trial, Tuning};
pub use ukforge_engine::diagnosis::{Cause, Code, Finding};
use ukforge_engine::diagnosis::{before_optimiser, code_of};
pub(crate) use watch::ProfiledCompilation;
use watch::Watched;

use crate::{Error, input};

/// With the cause known, the optimiser gets this much CPU time to add its exact counts.
const GRACE_SECONDS: f64 = 3.0;

/// How far a profile goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Depth {
    /// Until the IR shows a cause or is optimised, and with no passes, whose logging takes time.
    Cause,
    /// Until the IR shows a cause or is optimised.
    Diagnosis,
    /// To the end.
    Whole,
}

/// What a profile or a race of remedies says while it runs.
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// All that the IR has shown so far. Later findings only add to these.
    Diagnosed(&'a [Finding]),
    /// Comes after two seconds, and then at longer intervals. A trial has `flags` of its own.
    #[non_exhaustive]
    Running { flags: &'a [String], activity: &'a str, time: Duration, memory: u64 },
}

impl ProfiledCompilation<'_> {
    pub(crate) fn profile(self, depth: Depth) -> Result<Profile, Error> {
        let budget = self.options.budget().watched().into();
        let (mut is_examined, mut is_optimised, mut deadline) = (false, false, f64::INFINITY);
        let mut watched = self.watch(&[], depth != Depth::Cause, &budget, |timeline| {
            if !is_examined && !timeline.expansions.is_empty() {
                is_examined = true;
                let findings = before_optimiser(&timeline.expansions, &timeline.names);
                if !findings.is_empty() {
                    (self.observe)(Progress::Diagnosed(&findings));
                    deadline = timeline.total.cpu_seconds + GRACE_SECONDS;
                }
            }
            if !is_optimised && timeline.shapes.is_some() {
                is_optimised = true;
                (self.observe)(Progress::Diagnosed(&timeline.findings(self.options.target)));
            }
            let is_known = is_optimised || timeline.total.cpu_seconds > deadline;
            if is_known && depth != Depth::Whole {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        if depth != Depth::Whole
            && let Some(end) =
                watched.timeline.spans.iter().position(|span| span.phase == "diagnosis")
            && watched.timeline.shapes.is_some()
        {
            // How much further it got is a matter of chance.
            watched.timeline.spans.truncate(end + 1);
            watched.result = None;
        }
        match watched.result {
            Some(Err(error)) if !error.is_in_input() => Err(error),
            _ => Ok(sum_up(self, watched)),
        }
    }
}

fn sum_up(compilation: ProfiledCompilation<'_>, watched: Watched) -> Profile {
    let ProfiledCompilation { toolchain, inputs, options, .. } = compilation;
    let ((status, error), timeline) =
        (compilation.status(&watched, Status::Diagnosed), &watched.timeline);
    let phases = timeline.costs(|span| &span.phase).into_iter();
    let passes = timeline.costs(|span| (&span.phase, &span.pass, &span.function)).into_iter();
    let passes = passes.filter(|((_, name, _), _)| !name.is_empty());
    let mut passes: Vec<Pass> = passes
        .map(|((phase, name, function), cost)| Pass {
            phase: phase.clone(),
            name: name.clone(),
            function: (!function.is_empty()).then(|| function.clone()),
            cost,
        })
        .collect();
    passes.sort_by(|a, b| b.cost.cpu_seconds.total_cmp(&a.cost.cpu_seconds));

    let costs: HashMap<_, _> = timeline.costs(|span| &span.function).into_iter().collect();
    let kernels = watched.kernels();
    let functions = timeline.shapes.iter().flatten().map(|shape| Function {
        name: shape.name.clone(),
        short_name: timeline.names.of(&shape.name),
        cost: costs.get(&shape.name).copied().unwrap_or_default(),
        instructions: shape.instructions,
        blocks: shape.blocks,
        allocas: shape.allocas,
        loops: shape.loops,
        live_registers: shape.live_words,
        code: code_of(kernels.iter().filter(|kernel| kernel.name == shape.name)),
    });
    let mut functions: Vec<Function> = functions.collect();
    functions.sort_by(|a, b| b.cost.cpu_seconds.total_cmp(&a.cost.cpu_seconds));

    let mut profile = Profile {
        source: input::names(inputs),
        target: options.target.to_string(),
        clang: toolchain.clang().display().to_string(),
        llvm_major: toolchain.llvm_major(),
        flags: options.flags.clone(),
        status,
        error,
        cost: timeline.spans.iter().map(|span| span.cost).sum(),
        phases: phases.map(|(name, cost)| Phase { name: name.clone(), cost }).collect(),
        functions,
        passes,
        findings: timeline.findings(options.target),
        kernels: timeline
            .expansions
            .iter()
            .filter(|f| f.is_kernel)
            .map(|f| f.name.clone())
            .collect(),
        spans: watched.timeline.spans,
        names: watched.timeline.names,
        files_read: watched.files_read,
        modules: watched.modules,
    };
    let late = timings::findings(&profile);
    profile.findings.extend(late);
    profile
}
