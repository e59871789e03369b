//! Compiles the units that are out of date, and stages their bitcode.

use std::{
    collections::BTreeMap,
    ops::ControlFlow,
    path::PathBuf,
    time::{Duration, Instant},
};

use ukforge_engine::{Cached, FileHashes, Hash};
use ukforge_llvm::{Done, job, llvm_version};

use crate::{
    Build, Event,
    catalog::{Entry, Query, Variable},
    error::{Error, Result},
    output::Transaction,
    plan::{Plan, Unit},
    report::Cost,
    schedule::{self, Step},
    state::Record,
    symbols,
};

/// Returns a record and a cost for each of `units`, or the error of the first that failed.
pub(crate) fn compile(
    build: &Build,
    plan: &Plan,
    units: &[&Unit],
    inputs: &mut FileHashes,
    transaction: &mut Transaction,
    observe: &mut dyn FnMut(Event<'_>),
) -> Result<Vec<(Record, Cost)>> {
    let mut results = BTreeMap::new();
    let task = |index: usize| {
        let start = Instant::now();
        (split(plan, units[index], build.explain_misses), start.elapsed())
    };
    schedule::run(units.len(), build.parallelism(units.len()), task, |index, step| {
        let unit = units[index];
        let (source, arch) = (unit.label.as_str(), unit.target.arch());
        let Step::Finished((result, time)) = step else {
            observe(Event::Started { source, arch });
            return ControlFlow::Continue(());
        };
        let result = result.and_then(|Cached { value: done, status: cache, reason }| {
            observe(Event::Finished {
                source,
                arch,
                time,
                log: &done.log,
                cache,
                miss_reason: reason.as_deref(),
            });
            Ok((record(unit, done.output, inputs, transaction)?, Cost { time, cache }))
        });
        let flow = if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        results.insert(index, result);
        flow
    });
    results.into_values().collect()
}

fn split(plan: &Plan, unit: &Unit, explain: bool) -> Result<Cached<Done<job::Unit>>> {
    let source = job::Source {
        directory: plan.root.clone(),
        path: PathBuf::from(&unit.file),
        text: None,
        headers: Vec::new(),
        arguments: unit.arguments.clone(),
    };
    let done =
        plan.pools[unit.pool].split(source, unit.target, explain, &ukforge_llvm::Budget::default());
    done.map_err(|cause| Error::Compile {
        file: unit.label.clone(),
        arch: unit.target.arch(),
        cause: cause.into(),
    })
}

/// Stages the bitcode at once, so that a build's memory does not grow with its output.
fn record(
    unit: &Unit,
    compiled: job::Unit,
    inputs: &mut FileHashes,
    transaction: &mut Transaction,
) -> Result<Record> {
    let arch = unit.target.arch();
    let mut entries = Vec::new();
    for job::Piece { function, queries, bitcode } in compiled.pieces {
        let queries = queries.into_iter().map(|q| Query { name: q.name, signature: q.signature });
        let file = Entry::file_for(arch, &function.name);
        let entry = Entry {
            name: function.name,
            signature: function.signature,
            queries: queries.collect(),
            bytes: bitcode.len() as u64,
            source: unit.label.clone(),
            blake3: Hash::of(&bitcode),
            llvm_version: llvm_version(compiled.producer),
            file,
        };
        symbols::check_names(&entry, arch)?;
        transaction.stage(&entry.file, &bitcode)?;
        entries.push(entry);
    }
    let job::Inputs { read, absent, started, gap, .. } = compiled.inputs;
    let name = |path: &PathBuf| path.to_string_lossy().into_owned();
    // With inputs that are not all known, the result is never taken for fresh.
    let unlisted = gap.map(|_| (unit.file.clone(), None));
    let read = read.iter().map(name).map(|file| {
        let hash = inputs.get_as_of(&file, Duration::from_nanos(started));
        (file, hash)
    });
    Ok(Record {
        arch: arch.to_string(),
        entries,
        variables: compiled
            .variables
            .into_iter()
            .map(|name| Variable { name, source: unit.label.clone() })
            .collect(),
        read: read.chain(unlisted).collect(),
        absent: absent.iter().map(name).collect(),
    })
}
