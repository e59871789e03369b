//! A pool of workers that stay alive between jobs.

use std::{
    fmt,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
};

use ukforge_toc::LlvmVersion;
use ukforge_worker::protocol::{Fault, Job, Request, Version, Wire};

use crate::{Budget, Toolchain, images::Images, process::Worker};

/// Runs jobs on one toolchain. A worker starts whenever a job finds none idle, so there are as
/// many as there have been jobs at once. They end with the pool, or with this process.
pub struct Workers {
    toolchain: Toolchain,
    images: OnceLock<Images>,
    /// Held while `images` is made, which can take seconds and is done once.
    preparing: Mutex<()>,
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
}

/// Why LLVM gave no result. It displays as the fault, followed by the log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobError {
    /// What went wrong.
    pub fault: Fault,
    /// What LLVM and its tools printed.
    pub log: String,
}

impl Workers {
    /// A pool with no workers yet.
    pub fn new(toolchain: Toolchain) -> Self {
        Self {
            toolchain,
            images: OnceLock::new(),
            preparing: Mutex::default(),
            version: OnceLock::new(),
            idle: Mutex::default(),
        }
    }

    /// The toolchain that the workers load.
    pub fn toolchain(&self) -> &Toolchain {
        &self.toolchain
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
        if budget.is_cancelled() {
            return Err(Fault::Cancelled.into());
        }
        let request: Request = job.into();
        if let Some(work) = request.use_of_library().filter(|_| !self.toolchain.has_library()) {
            return Err(self.toolchain.needs_library(work).into());
        }
        // Building a shim is no part of the job, so the budget's clock starts after it.
        let images = self.images()?;
        budget.begin(request.phase());
        let mut worker = match self.take_idle() {
            Some(worker) => worker,
            None => self.start(images)?,
        };
        let result = worker.run(&request, budget);
        if !worker.is_worn_out() && worker.is_alive() {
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

    /// Passes over workers that were killed while they waited.
    fn take_idle(&self) -> Option<Worker> {
        std::iter::from_fn(|| self.idle().pop()).find_map(|w| w.is_alive().then_some(w))
    }

    pub(crate) fn images(&self) -> Result<&Images, JobError> {
        let _turn = self.preparing.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(images) = self.images.get() {
            return Ok(images);
        }
        let images = Images::new(&self.toolchain)?;
        Ok(self.images.get_or_init(|| images))
    }

    fn start(&self, images: &Images) -> Result<Worker, JobError> {
        let (worker, version) = Worker::start(&self.toolchain, images)?;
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
        Some(Self { output: T::decode(input)?, log: String::decode(input)? })
    }
}

impl JobError {
    /// Whether the toolchain or the system is to blame, and not the input.
    pub fn is_environment(&self) -> bool {
        matches!(self.fault, Fault::Environment { .. } | Fault::UnknownProcessor { .. })
    }
}

impl From<Fault> for JobError {
    fn from(fault: Fault) -> Self {
        Self { fault, log: String::new() }
    }
}

impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.log.trim_end() {
            "" => write!(f, "{}", self.fault),
            log => write!(f, "{}\n{log}", self.fault),
        }
    }
}

impl std::error::Error for JobError {}
