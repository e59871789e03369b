//! A link whose kernels are generated in parallel, and cached one by one.

use std::{
    cmp::Reverse,
    num::NonZeroUsize,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use ukforge_engine::{CacheStatus, Cached, Engine, Fresh, Hash, key_for};
use ukforge_llvm::{Budget, Done, JobError, in_parallel, job};
use ukforge_toc::Target;

/// Where the pieces of a [split](crate::Options::split_kernels) module came from. A module that
/// has to stay whole is one piece.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pieces {
    /// How many were optimised and generated in this call.
    pub generated: usize,
    /// How many the cache had.
    pub cached: usize,
}

pub(crate) struct SplitLink<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) budget: &'a Budget,
    pub(crate) target: Target,
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Why a result may not be stored.
    pub(crate) untracked: &'a (dyn Fn(&job::Linked) -> Option<String> + Sync),
}

type Generated = Result<Cached<Done<job::Linked>>, JobError>;

impl SplitLink<'_> {
    pub(crate) fn run(&self, mut link: job::Link) -> Result<(Done<job::Linked>, Pieces), JobError> {
        let workers = self.engine.workers();
        let Done { output: job::Partitioned { pieces, lowered_names, notes }, mut log } =
            workers.run_within(job::Partition { link: link.clone() }, self.budget)?;
        let notes: String = notes.iter().map(|note| format!("note: {note}\n")).collect();
        if pieces.is_empty() {
            let mut whole = workers.run_within(link, self.budget)?;
            whole.log.insert_str(0, &notes);
            return Ok((whole, Pieces { generated: 1, cached: 0 }));
        }
        log += &notes;

        let ukernels = link.ukernels.drain(..).map(|ukernel| ukernel.name).collect();
        link.inputs.clear();
        link.libraries.clear();
        let (mut objects, mut counts, mut assembly_reads_files) =
            (Vec::new(), Pieces::default(), false);
        for Cached { value: object, status, .. } in self.generate_all(&link, &pieces)? {
            match status {
                CacheStatus::Hit => counts.cached += 1,
                _ => counts.generated += 1,
            }
            log += &object.log;
            assembly_reads_files |= object.output.assembly_reads_files;
            objects.push(object.output.bytes);
        }
        let joined = workers.run_within(job::JoinPieces { objects }, self.budget)?;
        let output =
            job::Linked { bytes: joined.output, ukernels, lowered_names, assembly_reads_files };
        Ok((Done { output, log: log + &joined.log }, counts))
    }

    /// After a failure the other pieces go on, if there is a cache to keep them for the next try.
    fn generate_all(
        &self,
        link: &job::Link,
        pieces: &[job::KernelPiece],
    ) -> Result<Vec<Cached<Done<job::Linked>>>, JobError> {
        let mut longest_first: Vec<usize> = (0..pieces.len()).collect();
        longest_first.sort_by_key(|&index| Reverse(pieces[index].text.len()));
        let is_final = |error: &JobError| {
            self.engine.cache().is_off() || matches!(error.fault, job::Fault::OverBudget { .. })
        };
        let is_in_vain = AtomicBool::new(false);
        let jobs = self.jobs.or_else(|| thread::available_parallelism().ok());
        let mut results = in_parallel(pieces.len(), jobs.unwrap_or(NonZeroUsize::MIN), |turn| {
            let index = longest_first[turn];
            let result = (!is_in_vain.load(Relaxed)).then(|| self.generate(link, &pieces[index]));
            is_in_vain.fetch_or(matches!(&result, Some(Err(error)) if is_final(error)), Relaxed);
            (index, result)
        });
        results.sort_by_key(|(index, _)| *index);
        // Pieces are only left out after an error.
        results.into_iter().filter_map(|(_, result)| result).collect()
    }

    fn generate(&self, link: &job::Link, piece: &job::KernelPiece) -> Generated {
        let name = match piece.kernels.as_slice() {
            [] => "what the kernels share".into(),
            kernels => format!("`{}`", kernels.join("`, `")),
        };
        let mut options = vec![format!("-O{}", link.opt_level)];
        options.extend(link.llvm_options.iter().map(|option| format!("-mllvm={option}")));
        let mut key = key_for(self.target, &format!("the piece for {name}"), options, &[]);
        key.inputs.extend([
            ("the piece's IR".into(), Hash::of(piece.text.as_bytes()).to_string()),
            ("the piece's ukernels".into(), piece.called.join(", ")),
        ]);
        let compute = || {
            let link = job::Link { may_stay_undefined: piece.shared.clone(), ..link.clone() };
            let job = job::GeneratePiece { link, piece: piece.clone() };
            let value =
                self.engine.workers().run_within(job, self.budget).map_err(|mut error| {
                    error.log += &format!("note: in the piece for {name}\n");
                    error
                })?;
            let dependencies = (self.untracked)(&value.output).map_or(Ok(()), Err);
            Ok(Fresh { value, dependencies })
        };
        self.engine.cached(key, false, |(): &()| None, compute)
    }
}
