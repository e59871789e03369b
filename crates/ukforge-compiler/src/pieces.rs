//! A link whose kernels are generated in parallel, and cached one by one.

use std::{collections::HashMap, sync::Arc, time::Duration};

use serde::Serialize;
use ukforge_engine::{
    CacheStatus, CachedJob, Engine, Hash, InputFiles, Lookup, key_for,
    schedule::{Estimate, Scheduler, Tasks},
};
use ukforge_llvm::{Budget, Done, Fault, JobError, job};

use crate::Options;

/// Where the pieces of a [split](crate::Options::split_kernels) module came from. A module that
/// has to stay whole is one piece.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pieces {
    /// How many were optimised and generated in this call.
    pub generated: usize,
    /// How many the cache had.
    pub cached: usize,
}

/// What a link gave, whole or in pieces.
pub(crate) struct Linked {
    pub(crate) done: Done<job::Linked>,
    pub(crate) pieces: Pieces,
    /// What each of its jobs read, such as a file that inline assembly includes.
    pub(crate) files: Vec<InputFiles>,
}

pub(crate) struct Linker<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) budget: &'a Arc<Budget>,
    pub(crate) options: &'a Options,
    pub(crate) target: ukforge_toc::Target,
}

impl Linker<'_> {
    pub(crate) fn run(&self, link: job::Link) -> Result<Linked, JobError> {
        if self.options.split_kernels { self.in_pieces(link) } else { self.whole(link) }
    }

    fn whole(&self, link: job::Link) -> Result<Linked, JobError> {
        let directory = link.directory.clone();
        let (done, files) = self.engine.run_recorded(link, &directory, self.budget)?;
        Ok(Linked { done, pieces: Pieces { generated: 1, cached: 0 }, files: vec![files] })
    }

    /// The module is cut again without the kernels whose tentative pieces fail.
    fn in_pieces(&self, link: job::Link) -> Result<Linked, JobError> {
        let workers = self.engine.workers();
        let ukernels = link.ukernels.iter().map(|ukernel| ukernel.name.clone()).collect();
        let (inputs, libraries) = Default::default();
        let settings = job::Link { inputs, ukernels: Vec::new(), libraries, ..link.clone() };
        let (mut unresolved, mut done) = (Vec::new(), HashMap::new());
        let (pieces, lowered_names, mut log) = loop {
            let partition = job::Partition { link: link.clone(), unresolved: unresolved.clone() };
            let Done { output: job::Partitioned { pieces, lowered_names, notes }, log, .. } =
                workers.run_within(partition, self.budget)?;
            let notes: String = notes.iter().map(|note| format!("note: {note}\n")).collect();
            if pieces.is_empty() {
                let mut whole = self.whole(link)?;
                whole.done.log.insert_str(0, &notes);
                return Ok(whole);
            }
            let hashes: Vec<_> = pieces.iter().map(|piece| Hash::of(&piece.text)).collect();
            let (new_hashes, new): (Vec<Hash>, Vec<_>) =
                hashes.iter().zip(&pieces).filter(|(hash, _)| !done.contains_key(*hash)).unzip();
            let known = unresolved.len();
            for ((hash, piece), result) in
                new_hashes.into_iter().zip(&new).zip(self.generate_all(&settings, &new)?)
            {
                match result.value.output.bytes.is_empty() {
                    true => unresolved.extend(piece.kernels.clone()),
                    false => drop(done.insert(hash, result)),
                }
            }
            if unresolved.len() == known {
                break (hashes, lowered_names, log + &notes);
            }
        };

        let (mut objects, mut files, mut counts) = (Vec::new(), Vec::new(), Pieces::default());
        for piece in pieces.iter().filter_map(|hash| done.remove(hash)) {
            match piece.status {
                CacheStatus::Hit => counts.cached += 1,
                _ => counts.generated += 1,
            }
            log += &piece.value.log;
            objects.push(piece.value.output.bytes);
            files.push(piece.dependencies);
        }
        let joined = workers.run_within(job::JoinPieces { objects }, self.budget)?;
        let output = job::Linked { bytes: joined.output, ukernels, lowered_names };
        let done = Done { output, log: log + &joined.log, inputs: joined.inputs };
        Ok(Linked { done, pieces: counts, files })
    }

    /// After a failure the other pieces go on, if there is a cache to keep them for the next try.
    fn generate_all(
        &self,
        link: &job::Link,
        pieces: &[&job::KernelPiece],
    ) -> Result<Vec<CachedJob<job::Linked>>, JobError> {
        // Only the order of the times matters, and more IR takes longer.
        let time = |piece: &job::KernelPiece| Duration::from_micros(piece.text.len() as u64);
        let tasks = Tasks {
            estimates: pieces.iter().map(|own| Estimate { time: time(own), memory: 0 }).collect(),
            budget: &|_| self.budget.part(),
            run: &|index, budget| match self.generate(link, pieces[index], budget) {
                Err(error) if error.fault == Fault::Cancelled && !self.budget.is_cancelled() => {
                    None
                }
                result => Some(result),
            },
        };
        let is_final = |error: &JobError| {
            self.engine.cache().is_off() || matches!(error.fault, Fault::OverBudget { .. })
        };
        let &Options { jobs, max_memory, .. } = self.options;
        let scheduler =
            Scheduler { jobs, max_memory, jobserver: None, pools: vec![self.engine.workers()] };
        let results = scheduler.collect(&tasks, |result| result.as_ref().is_err_and(is_final));
        results.into_iter().collect()
    }

    fn generate(
        &self,
        link: &job::Link,
        piece: &job::KernelPiece,
        budget: &Budget,
    ) -> Result<CachedJob<job::Linked>, JobError> {
        let name = match piece.kernels.as_slice() {
            [] => "the piece for what the kernels share".into(),
            kernels => format!("the piece for `{}`", kernels.join("`, `")),
        };
        let mut options = vec![format!("-O{}", link.opt_level)];
        options.extend(link.llvm_options.iter().map(|option| format!("-mllvm={option}")));
        let mut key = key_for(self.target, &name, options, "a piece");
        key.inputs.extend([
            ("the piece's IR".into(), Hash::of(piece.text.as_bytes()).to_string()),
            ("the piece's ukernels".into(), piece.called.join(", ")),
            ("whether the piece is tentative".into(), piece.is_tentative.to_string()),
        ]);
        let own_link = job::Link { may_stay_undefined: piece.shared.clone(), ..link.clone() };
        let job = job::GeneratePiece { link: own_link, piece: piece.clone() };
        let lookup = Lookup { key, explain: false, budget };
        self.engine.run_cached(lookup, job, &link.directory, None).map_err(|mut error| {
            error.log += &format!("note: in {name}\n");
            error
        })
    }
}
