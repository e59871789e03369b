//! Compiles the units that are out of date, and stages their bitcode.

use std::{
    collections::BTreeMap,
    ops::ControlFlow,
    path::PathBuf,
    time::{Duration, Instant},
};

use ukforge_llvm::{Done, job, llvm_version, machine};

use crate::{
    Event,
    catalog::{Entry, Query, Variable},
    error::{Error, Result},
    hashes::{FileHashes, Hash},
    output::Transaction,
    plan::{Plan, Unit},
    schedule::{self, Parallelism, Step},
    state::Record,
    symbols,
};

/// Returns a record and a duration for each of `units`, or the error of the first that failed.
pub(crate) fn compile(
    plan: &Plan,
    units: &[&Unit],
    parallelism: Parallelism<'_>,
    inputs: &mut FileHashes,
    transaction: &mut Transaction,
    observe: &mut dyn FnMut(Event<'_>),
) -> Result<Vec<(Record, Duration)>> {
    let mut results = BTreeMap::new();
    let task = |index: usize| {
        let start = Instant::now();
        (split(plan, units[index]), start.elapsed())
    };
    schedule::run(units.len(), parallelism, task, |index, step| {
        let unit = units[index];
        let (source, arch) = (unit.label.as_str(), unit.target.arch());
        let Step::Finished((result, time)) = step else {
            observe(Event::Started { source, arch });
            return ControlFlow::Continue(());
        };
        let result = result.and_then(|done| {
            observe(Event::Finished { source, arch, time, log: &done.log });
            Ok((record(unit, done.output, inputs, transaction)?, time))
        });
        let flow = if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        results.insert(index, result);
        flow
    });
    results.into_values().collect()
}

fn split(plan: &Plan, unit: &Unit) -> Result<Done<job::Unit>> {
    let source = job::Source {
        directory: plan.root.clone(),
        path: PathBuf::from(&unit.file),
        text: None,
        arguments: unit.arguments.clone(),
    };
    let done = plan.pools[unit.pool].run(job::Split { source, machine: machine(unit.target) });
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
    let job::Inputs { read, absent, started } = compiled.inputs;
    let name = |path: &PathBuf| path.to_string_lossy().into_owned();
    // The source is added in case a flag has sent clang's list elsewhere.
    let unlisted = read.is_empty().then(|| (unit.file.clone(), None));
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
