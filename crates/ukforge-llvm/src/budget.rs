//! How much time and memory the jobs of one compilation may take, and what they have taken.

use std::{
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use ukforge_worker::protocol::Exceeded;

/// The limits that some jobs share, whether they run in turn or at once. Time passes on the wall
/// clock, from the start of the first job. Memory is the resident size of their processes.
///
/// Other threads can follow the jobs through it, and cancel them.
#[derive(Debug)]
pub struct Budget {
    timeout: Duration,
    max_memory: u64,
    started: OnceLock<Instant>,
    phase: Mutex<&'static str>,
    memory: AtomicU64,
    peak_memory: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Budget {
    /// The slowest real kernels that are known take a third of this.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
    /// In bytes.
    pub const DEFAULT_MAX_MEMORY: u64 = 16 << 30;

    /// `None` stands for the default.
    pub fn new(timeout: Option<Duration>, max_memory: Option<u64>) -> Self {
        Self {
            timeout: timeout.unwrap_or(Self::DEFAULT_TIMEOUT),
            max_memory: max_memory.unwrap_or(Self::DEFAULT_MAX_MEMORY),
            started: OnceLock::new(),
            phase: Mutex::new("waiting"),
            memory: 0.into(),
            peak_memory: 0.into(),
            is_cancelled: false.into(),
        }
    }

    /// No limits. Its jobs are not watched at all, so they are not measured and cannot be cancelled.
    pub fn unlimited() -> Self {
        Self::new(Some(Duration::MAX), Some(u64::MAX))
    }

    /// Makes its jobs, running and to come, fail with `Fault::Cancelled`.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    /// The time since the first job started.
    pub fn elapsed(&self) -> Duration {
        self.started.get().map_or(Duration::ZERO, Instant::elapsed)
    }

    /// What the latest job does.
    pub fn phase(&self) -> &'static str {
        *self.phase.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes that its running jobs held when they were last measured.
    pub fn memory(&self) -> u64 {
        self.memory.load(Relaxed)
    }

    /// The most that [`memory`](Self::memory) has been: 0 if no job ran long enough to be measured.
    pub fn peak_memory(&self) -> u64 {
        self.peak_memory.load(Relaxed)
    }

    pub(crate) fn begin(&self, phase: &'static str) {
        self.started.get_or_init(Instant::now);
        *self.phase.lock().unwrap_or_else(PoisonError::into_inner) = phase;
    }

    pub(crate) fn is_unlimited(&self) -> bool {
        self.timeout == Duration::MAX && self.max_memory == u64::MAX
    }

    /// Whether even a job that is too short to be watched could be over the memory limit.
    pub(crate) fn is_tight(&self) -> bool {
        self.max_memory < 1 << 30
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.timeout.saturating_sub(self.elapsed())
    }

    /// Notes that one job's memory has gone from `before` to `now`.
    pub(crate) fn account(&self, before: u64, now: u64) {
        let change = now.wrapping_sub(before);
        let total = self.memory.fetch_add(change, Relaxed).wrapping_add(change);
        self.peak_memory.fetch_max(total, Relaxed);
    }

    pub(crate) fn exceeded(&self) -> Option<Exceeded> {
        if self.peak_memory() > self.max_memory {
            return Some(Exceeded::Memory { bytes: self.max_memory });
        }
        self.time_left().is_zero().then_some(Exceeded::Time { limit: self.timeout })
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(None, None)
    }
}
