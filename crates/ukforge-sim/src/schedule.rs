//! Spreads the workgroups of a launch over threads, and gathers what they found.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use rustc_hash::FxHashSet;

use crate::{
    Fault,
    checks::Checks,
    memory::Memory,
    observer::Observer,
    statistics::Counts,
    trace::{Trace, Tracer},
    workgroup::{Dispatch, Runner},
};

/// Who watches a launch, and on how many threads it runs.
pub(crate) struct Schedule<'a, 'tracer> {
    pub(crate) jobs: usize,
    pub(crate) has_checks: bool,
    pub(crate) tracer: Option<&'a mut Tracer<'tracer>>,
}

/// What one thread's workgroups gave.
struct Share {
    counts: Counts,
    faults: Vec<(u64, Fault)>,
}

impl Schedule<'_, '_> {
    /// Workgroups start in order, and those before one that is stopped finish, so the same faults
    /// are always reported.
    pub(crate) fn run(self, dispatch: &Dispatch<'_>, memory: &Memory<'_>) -> Result<Counts, Fault> {
        let Self { jobs, has_checks, tracer } = self;
        let (next, end) = (AtomicU64::new(0), AtomicU64::new(dispatch.grid.group_count()));
        let work = |tracer: Option<&mut Tracer<'_>>| {
            let mut observers: Vec<Box<dyn Observer<'_>>> = Vec::new();
            if has_checks {
                observers.push(Box::new(Checks::new(dispatch, memory)));
            }
            if let Some(tracer) = tracer {
                observers.push(Box::new(Trace::new(dispatch, memory, tracer)));
            }
            let mut runner = Runner::new(dispatch, memory, observers);
            loop {
                let index = next.fetch_add(1, Relaxed);
                if index >= end.load(Relaxed) {
                    return Share { counts: runner.findings.counts, faults: runner.faults };
                }
                if runner.run_group(index).is_err() {
                    end.fetch_min(index, Relaxed);
                }
            }
        };
        let jobs = if tracer.is_some() { 1 } else { end.load(Relaxed).min(jobs as u64) };
        let shares: Vec<Share> = thread::scope(|scope| {
            // If the system has no more threads, this one does the work.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, || work(None)).ok();
            let others: Vec<_> = (1..jobs).filter_map(spawn).collect();
            let own = work(tracer);
            let joined = others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.chain([own]).collect()
        });
        let (mut total, mut faults) = (Counts::new(dispatch.code), Vec::new());
        for share in shares {
            total.add(&share.counts);
            faults.extend(share.faults);
        }
        merge(faults, end.into_inner()).map_or(Ok(total), Err)
    }
}

/// The first fault in the grid, with the distinct ones that follow it up to the workgroup `last`.
fn merge(mut faults: Vec<(u64, Fault)>, last: u64) -> Option<Fault> {
    faults.retain(|(group, _)| *group <= last);
    faults.sort_by_key(|(group, _)| *group);
    let mut seen = FxHashSet::default();
    let mut distinct = faults.into_iter().map(|(_, fault)| fault).filter(|fault| {
        let earlier = fault.earlier.as_ref().map(|earlier| earlier.address);
        seen.insert((fault.kind, fault.at.address, earlier))
    });
    let first = distinct.next()?;
    Some(Fault { later: distinct.collect(), ..first })
}
