//! Runs a compilation, and sums up its events.

use std::{collections::HashMap, ops::ControlFlow};

use crate::{
    Code, Error, Finding, Function, Pass, Phase, Run, Status, Stop, Subject, diagnosis,
    subject::Watched,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// As far as the optimised IR, and with no passes, whose logging takes time.
    Cause,
    /// As far as the optimised IR.
    Diagnosis,
    Whole,
}

/// Profiles `subject`. As soon as the optimised IR is known, `early` hears what is wrong with it.
pub fn profile(
    subject: &Subject<'_>,
    depth: Depth,
    early: impl FnOnce(&[Finding]),
) -> Result<Run, Error> {
    let mut early = Some(early);
    let mut watched = subject.watch(&[], depth != Depth::Cause, |timeline| {
        if timeline.shapes.is_some()
            && let Some(early) = early.take()
        {
            early(&diagnosis::of_ir(timeline, subject.target));
        }
        match depth {
            Depth::Cause | Depth::Diagnosis if timeline.shapes.is_some() => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    })?;
    if depth != Depth::Whole
        && let Some(end) = watched.timeline.spans.iter().position(|span| span.phase == "diagnosis")
        && watched.timeline.shapes.is_some()
    {
        // How much further it got is a matter of chance.
        watched.timeline.spans.truncate(end + 1);
        watched.result = None;
    }
    if let Some(Err(Stop::Broken(message))) = watched.result {
        return Err(Error::Broken(message));
    }
    Ok(sum_up(subject, watched))
}

fn sum_up(subject: &Subject<'_>, watched: Watched) -> Run {
    let ((status, error), timeline) =
        (watched.status(subject, Status::Diagnosed), &watched.timeline);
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
        cost: costs.get(&shape.name).copied().unwrap_or_default(),
        instructions: shape.instructions,
        blocks: shape.blocks,
        allocas: shape.allocas,
        loops: shape.loops,
        live_registers: shape.live_words,
        code: kernels.iter().find(|kernel| kernel.name == shape.name).map(Code::of),
    });
    let mut functions: Vec<Function> = functions.collect();
    functions.sort_by(|a, b| b.cost.cpu_seconds.total_cmp(&a.cost.cpu_seconds));

    let mut run = Run {
        source: subject.name.clone(),
        target: subject.target.to_string(),
        clang: subject.toolchain.clang().display().to_string(),
        llvm_major: subject.toolchain.llvm_major(),
        flags: subject.flags.clone(),
        status,
        error,
        cost: timeline.spans.iter().map(|span| span.cost).sum(),
        phases: phases.map(|(name, cost)| Phase { name: name.clone(), cost }).collect(),
        functions,
        passes,
        findings: diagnosis::of_ir(timeline, subject.target),
        tuning: None,
        comparison: None,
        spans: watched.timeline.spans,
    };
    let late = diagnosis::of_timings(&run);
    run.findings.extend(late);
    run
}
