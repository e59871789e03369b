//! A pool of workers that stay alive between jobs.

use std::{
    fmt, iter,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use ukforge_toc::LlvmVersion;
use ukforge_worker::protocol::{Inputs, Job, Request, Version, Wire};

use crate::{
    Budget, Fault, Installation, JobError, Toolchain, images::Images, process::Worker, request,
};

/// Runs jobs on one toolchain. A worker starts whenever a job finds none idle, so there are as
/// many as there have been jobs at once. They end with the pool, or with this process.
///
/// After a `fork`, the child leaves its parent's workers alone, and starts its own.
pub struct Workers {
    toolchain: Toolchain,
    images: OnceLock<Images>,
    version: OnceLock<Version>,
    idle: Mutex<Vec<Worker>>,
}

/// A job's result.
#[derive(Clone, Debug)]
pub struct Done<T> {
    /// What the job gave.
    pub output: T,
    /// The warnings that LLVM and its tools printed.
    pub log: String,
    /// The paths that it used. They are left out when the result is encoded.
    pub inputs: Inputs,
}

impl Workers {
    /// A pool with no workers yet.
    pub fn new(toolchain: Toolchain) -> Self {
        Self {
            toolchain,
            images: OnceLock::new(),
            version: OnceLock::new(),
            idle: Mutex::default(),
        }
    }

    /// The toolchain that the workers load.
    pub fn toolchain(&self) -> &Toolchain {
        &self.toolchain
    }

    /// That toolchain's files.
    pub fn installation(&self) -> &Installation {
        &self.toolchain.installation
    }

    /// The version of LLVM, once a worker has loaded it.
    pub fn llvm_version(&self) -> Option<LlvmVersion> {
        self.version.get().copied().map(llvm_version)
    }

    /// Runs `job` within the default budget, and waits for it. If its worker dies, only this job fails.
    pub fn run<J: Job>(&self, job: J) -> Result<Done<J::Output>, JobError> {
        self.run_within(job, &Budget::default())
    }

    /// Like [`run`](Self::run), and stops the job with `Fault::OverBudget` if `budget` runs out.
    pub fn run_within<J: Job>(&self, job: J, budget: &Budget) -> Result<Done<J::Output>, JobError> {
        if let Some(fault) = budget.stop() {
            return Err(fault.into());
        }
        let (request, installation): (Request, _) = (job.into(), self.installation());
        if let Some(work) =
            request::use_of_library(&request).filter(|_| !installation.has_library())
        {
            return Err(Fault::Environment { message: installation.needs_library(work) }.into());
        }
        let images = self.images(budget)?;
        budget.begin(request::phase(&request));
        let mut worker = match self.take_idle() {
            Some(worker) => worker,
            None => self.start(images, budget)?,
        };
        let result = worker.run(&request, budget);
        if worker.can_run_again() {
            self.idle().push(worker);
        }
        result
    }

    /// The bytes that the idle workers hold.
    pub fn idle_memory(&self) -> u64 {
        self.idle().iter().map(Worker::memory).sum()
    }

    /// Ends the idle workers, to free their memory.
    pub fn end_idle(&self) {
        let idle = std::mem::take(&mut *self.idle());
        drop(idle);
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes over workers that were killed while they waited, and those of a parent process.
    fn take_idle(&self) -> Option<Worker> {
        iter::from_fn(|| self.idle().pop()).find(Worker::can_run_again)
    }

    /// No lock is held while they are made, since a fork in that time would never see it freed.
    pub(crate) fn images(&self, budget: &Budget) -> Result<&Images, JobError> {
        if let Some(images) = self.images.get() {
            return Ok(images);
        }
        let images = Images::new(&self.toolchain, budget)?;
        Ok(self.images.get_or_init(|| images))
    }

    fn start(&self, images: &Images, budget: &Budget) -> Result<Worker, JobError> {
        let (worker, version) = Worker::start(self.installation(), images, budget)?;
        self.version.get_or_init(|| version);
        Ok(worker)
    }
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workers").field("toolchain", &self.toolchain).finish_non_exhaustive()
    }
}

/// A worker's version number, as TOCs record it.
pub fn llvm_version(Version { major, minor, patch }: Version) -> LlvmVersion {
    LlvmVersion { major, minor, patch }
}

impl<T: Wire> Wire for Done<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.output.encode(out);
        self.log.encode(out);
    }

    fn decode(input: &mut &[u8]) -> Option<Self> {
        let (output, log) = Wire::decode(input)?;
        Some(Self { output, log, inputs: Inputs::default() })
    }
}
