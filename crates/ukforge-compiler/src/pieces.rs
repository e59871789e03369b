//! A link whose kernels are generated in parallel, and cached one by one.

use std::{sync::Arc, time::Duration};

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

    fn in_pieces(&self, mut link: job::Link) -> Result<Linked, JobError> {
        let workers = self.engine.workers();
        let Done { output: job::Partitioned { pieces, lowered_names, notes }, mut log, .. } =
            workers.run_within(job::Partition { link: link.clone() }, self.budget)?;
        let notes: String = notes.iter().map(|note| format!("note: {note}\n")).collect();
        if pieces.is_empty() {
            let mut whole = self.whole(link)?;
            whole.done.log.insert_str(0, &notes);
            return Ok(whole);
        }
        log += &notes;

        let ukernels = link.ukernels.drain(..).map(|ukernel| ukernel.name).collect();
        link.inputs.clear();
        link.libraries.clear();
        let (mut objects, mut files, mut counts) = (Vec::new(), Vec::new(), Pieces::default());
        for piece in self.generate_all(&link, &pieces)? {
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
        pieces: &[job::KernelPiece],
    ) -> Result<Vec<CachedJob<job::Linked>>, JobError> {
        // Only the order of the times matters, and more IR takes longer.
        let time = |piece: &job::KernelPiece| Duration::from_micros(piece.text.len() as u64);
        let tasks = Tasks {
            estimates: pieces.iter().map(|own| Estimate { time: time(own), memory: 0 }).collect(),
            budget: &|_| self.budget.part(),
            run: &|index, budget| match self.generate(link, &pieces[index], budget) {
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
            ("whether the piece is optimised".into(), piece.is_optimised.to_string()),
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
