//! Spreads the workgroups of a launch over threads, and gathers what they found.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use rustc_hash::FxHashSet;

use crate::{
    Fault,
    checks::Checks,
    host::{Host, HostBuffers},
    memory::Memory,
    observer::Observer,
    statistics::Counts,
    trace::{Trace, Tracer},
    workgroup::{Dispatch, Runner},
};

/// Who watches a launch, and on how many threads it runs.
pub(crate) struct Schedule<'a> {
    pub(crate) jobs: usize,
    pub(crate) has_checks: bool,
    pub(crate) tracer: Option<Box<Tracer<'a>>>,
    pub(crate) printer: Option<Box<Printer<'a>>>,
}

pub(crate) type Printer<'a> = dyn FnMut(&str) + 'a;

/// Once a thread holds this much text, it keeps no more.
const MAX_PRINTED_BYTES: usize = 256 << 20;

/// What one thread's workgroups gave.
struct Share {
    counts: Counts,
    /// Each with the index of its workgroup.
    faults: Vec<(u64, Fault)>,
    texts: Vec<(u64, String)>,
}

impl Schedule<'_> {
    /// Workgroups start in order, and those before one that is stopped finish, so the same faults
    /// are always reported.
    pub(crate) fn run(
        self,
        dispatch: &Dispatch<'_>,
        memory: &Memory<'_>,
    ) -> Result<Counts, Box<Fault>> {
        let Self { jobs, has_checks, mut tracer, printer } = self;
        let formats = &dispatch.program.printf_formats;
        let (next, end) = (AtomicU64::new(0), AtomicU64::new(dispatch.grid.group_count()));
        let work = |tracer: Option<&mut Tracer<'_>>| {
            let (buffers, mut memory) =
                (HostBuffers::new(dispatch.kernel, formats), memory.clone());
            let (host, memory) = (Host::new(&buffers, formats, &mut memory), &memory);
            let mut observers: Vec<Box<dyn Observer<'_>>> = Vec::new();
            if has_checks {
                observers.push(Box::new(Checks::new(dispatch, memory)));
            }
            if let Some(tracer) = tracer {
                observers.push(Box::new(Trace::new(dispatch, memory, tracer)));
            }
            let mut runner = Runner::new(dispatch, memory, host, observers);
            let (mut texts, mut printed) = (Vec::new(), 0);
            loop {
                let index = next.fetch_add(1, Relaxed);
                if index >= end.load(Relaxed) {
                    return Share { counts: runner.findings.counts, faults: runner.faults, texts };
                }
                if runner.run_group(index, dispatch.instruction_limit).is_err() {
                    end.fetch_min(index, Relaxed);
                }
                let text = runner.host.finish_group();
                printed += text.len();
                if !text.is_empty() && printed <= MAX_PRINTED_BYTES {
                    texts.push((index, text));
                }
            }
        };
        let jobs = if tracer.is_some() { 1 } else { end.load(Relaxed).min(jobs as u64) };
        let shares: Vec<Share> = thread::scope(|scope| {
            // If the system has no more threads, this one does the work.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, || work(None)).ok();
            let others: Vec<_> = (1..jobs).filter_map(spawn).collect();
            let own = work(tracer.as_deref_mut());
            let joined = others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.chain([own]).collect()
        });
        let (mut total, mut faults, mut texts) =
            (Counts::new(dispatch.code), Vec::new(), Vec::new());
        for share in shares {
            total.add(&share.counts);
            faults.extend(share.faults);
            texts.extend(share.texts);
        }
        let last = end.into_inner();
        // A tracer that buffers its lines is to be done with them first.
        drop(tracer);
        if let Some(mut printer) = printer {
            in_order(texts, last).for_each(|text| printer(&text));
        }
        merge(in_order(faults, last)).map_or(Ok(total), |fault| Err(fault.into()))
    }
}

/// What the workgroups up to `last` gave, in the order of the grid.
fn in_order<T>(mut all: Vec<(u64, T)>, last: u64) -> impl Iterator<Item = T> {
    all.sort_by_key(|(group, _)| *group);
    all.into_iter().filter(move |(group, _)| *group <= last).map(|(_, item)| item)
}

/// The first fault, with the distinct ones that follow it.
fn merge(faults: impl Iterator<Item = Fault>) -> Option<Fault> {
    let mut seen = FxHashSet::default();
    let mut distinct = faults.filter(|fault| {
        let earlier = fault.earlier.as_ref().map(|earlier| earlier.address);
        seen.insert((fault.kind, fault.at.address, earlier))
    });
    let first = distinct.next()?;
    Some(Fault { later: distinct.collect(), ..first })
}
