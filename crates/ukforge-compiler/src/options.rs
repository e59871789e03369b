//! How to compile.

use std::{
    num::NonZeroUsize,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use ukforge_engine::Limits;
use ukforge_llvm::{Budget, Emit, HipHeaders, Resource, job};
use ukforge_toc::Target;

use crate::Input;

/// The target, the form of output and clang's flags.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) target: Target,
    pub(crate) emit: Emit,
    pub(crate) hip: HipHeaders,
    pub(crate) allow_undefined: bool,
    pub(crate) explain_miss: bool,
    pub(crate) split_kernels: bool,
    pub(crate) jobs: Option<NonZeroUsize>,
    pub(crate) timeout: Option<Duration>,
    started_at: Option<Instant>,
    pub(crate) max_memory: Option<u64>,
    pub(crate) limits: Limits,
    pub(crate) fallback: bool,
    pub(crate) trace: Option<job::Trace>,
    /// Gets the IR of the inputs, once the front end is done.
    pub(crate) keep_modules: Option<Arc<Mutex<Vec<Input>>>>,
    pub(crate) code_object_version: Option<u32>,
    pub(crate) directory: Option<PathBuf>,
    pub(crate) flags: Vec<String>,
}

impl Options {
    /// A code object for `target`, at `-O3`.
    pub fn new(target: Target) -> Self {
        let emit = Emit::default();
        Self {
            target,
            emit,
            hip: HipHeaders::default(),
            allow_undefined: false,
            explain_miss: false,
            split_kernels: false,
            jobs: None,
            timeout: None,
            started_at: None,
            max_memory: None,
            limits: Limits::default(),
            fallback: false,
            trace: None,
            keep_modules: None,
            code_object_version: None,
            directory: None,
            flags: Vec::new(),
        }
    }

    /// Gives this form of output.
    pub fn emit(self, emit: Emit) -> Self {
        Self { emit, ..self }
    }

    /// Compiles HIP sources with these headers. ROCm's are looked for under `--rocm-path=`, or else
    /// `ROCM_PATH`, or else in the usual places.
    pub fn hip(self, headers: HipHeaders) -> Self {
        Self { hip: headers, ..self }
    }

    /// Adds flags in clang's syntax. `-O`, `-mllvm`, `-mwavefrontsize64`, `-mcode-object-version=`,
    /// `-funroll-loops`, `-finline-limit=` and the `-fno-[slp-]vectorize` flags also apply to IR
    /// input; the rest only to sources.
    /// `--rocm-path=` and `--rocm-device-lib-path=` say where the device libraries are.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Starts the relative paths of clang's flags and of includes here, not in the working folder.
    pub fn directory(self, directory: impl Into<PathBuf>) -> Self {
        Self { directory: Some(directory.into()), ..self }
    }

    /// Makes a code object of this version. The default is the input's, or else the one in the
    /// first TOC that states one, or else the oldest that the arch has.
    pub fn code_object_version(self, version: u32) -> Self {
        Self { code_object_version: Some(version), ..self }
    }

    /// Leaves symbols that no TOC knows for a later link, in bitcode or assembly; those of device
    /// libraries too. A ukernel that is known but refused is still an error.
    pub fn allow_undefined(self) -> Self {
        Self { allow_undefined: true, ..self }
    }

    /// Says in [`Output::miss_reason`](crate::Output::miss_reason) why the cache did not have the
    /// result. Finding that out reads the whole cache.
    pub fn explain_miss(self) -> Self {
        Self { explain_miss: true, ..self }
    }

    /// Stops a compilation that takes longer than this, from source to output, with
    /// [`Fault::OverBudget`](crate::Fault::OverBudget). The default is 30 minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Counts the timeout from `start`, so that it covers what the caller did first. This has no
    /// effect with [`fallback`](Self::fallback), or the cache would keep a choice that a wait made.
    pub fn started_at(self, start: Instant) -> Self {
        Self { started_at: Some(start), ..self }
    }

    /// Likewise stops a compilation whose processes hold more than this. The default is 16 GiB.
    pub fn max_memory(self, bytes: u64) -> Self {
        Self { max_memory: Some(bytes), ..self }
    }

    /// Optimises and generates each kernel alone, in parallel, and caches it alone, so that an edit
    /// to one kernel regenerates one. The log says what had to stay together. Only for code objects.
    pub fn split_kernels(self) -> Self {
        Self { split_kernels: true, ..self }
    }

    /// Runs at most this many [split](Self::split_kernels) kernels, or remedies that are tuned, at
    /// once. The default is the number of cores. The output does not depend on it.
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Fails with [`Fault::OverLimit`](crate::Fault::OverLimit) if a kernel takes more than `most`,
    /// on a cache hit too. For bitcode or assembly, a code object is made as well, to be measured.
    pub fn limit(mut self, resource: Resource, most: u64) -> Self {
        self.limits.set(resource, most);
        self
    }

    /// When a compilation is over its budget, finds out why, and tries again with flags that may
    /// cure that, each time with a whole budget. [`Output::fallback`](crate::Output::fallback) and
    /// the log say which it took. The cache keeps that choice for as long as the budget is the same.
    pub fn fallback(self) -> Self {
        Self { fallback: true, ..self }
    }

    pub(crate) fn budget(&self) -> Budget {
        let start = self.started_at.filter(|_| !self.fallback);
        Budget::new(self.timeout, self.max_memory).started_at(start)
    }
}
