//! How much time and memory the jobs of one compilation may take, and what they have taken.

use std::{
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crate::{Exceeded, Fault, Interrupt};

/// The time and memory that some jobs share, whether they run in turn or at once. Time passes on
/// the wall clock, from the start of the first job. Memory is the resident size of their processes.
///
/// Other threads can follow the jobs through it, and cancel them.
#[derive(Debug)]
pub struct Budget {
    timeout: Duration,
    max_memory: u64,
    /// If not, its jobs are not measured and cannot be cancelled.
    is_watched: bool,
    /// The budget of which this is a [`part`](Self::part).
    whole: Option<Arc<Budget>>,
    started: OnceLock<Instant>,
    phase: Mutex<&'static str>,
    memory: AtomicU64,
    peak_memory: AtomicU64,
    is_cancelled: AtomicBool,
    interrupt: Interrupt,
}

impl Budget {
    /// The slowest real kernels that are known take a third of this.
    const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
    /// In bytes.
    pub const DEFAULT_MAX_MEMORY: u64 = 16 << 30;

    /// `None` stands for the default. With both at their maximum, jobs are not watched at all.
    pub fn new(timeout: Option<Duration>, max_memory: Option<u64>) -> Self {
        Self {
            timeout: timeout.unwrap_or(Self::DEFAULT_TIMEOUT),
            max_memory: max_memory.unwrap_or(Self::DEFAULT_MAX_MEMORY),
            is_watched: (timeout, max_memory) != (Some(Duration::MAX), Some(u64::MAX)),
            whole: None,
            started: OnceLock::new(),
            phase: Mutex::new("waiting"),
            memory: 0.into(),
            peak_memory: 0.into(),
            is_cancelled: false.into(),
            interrupt: Interrupt::current(),
        }
    }

    /// This budget, with jobs that are measured and can be cancelled even if it has no bounds.
    #[must_use]
    pub fn watched(self) -> Self {
        Self { is_watched: true, ..self }
    }

    /// This budget, with a clock that has run since `start`, if that is given.
    #[must_use]
    pub fn started_at(self, start: Option<Instant>) -> Self {
        Self { started: start.map(OnceLock::from).unwrap_or_default(), ..self }
    }

    /// A budget for jobs that count against this one, but are measured and cancelled on their own.
    pub fn part(self: &Arc<Self>) -> Self {
        Self { whole: Some(Arc::clone(self)), ..Self::default() }
    }

    /// Makes its jobs, running and to come, fail with `Fault::Cancelled`.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Whether it, or the budget of which it is a part, has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed) || self.whole().is_cancelled.load(Relaxed)
    }

    /// What its jobs fail with, if they are not to go on.
    pub(crate) fn stop(&self) -> Option<Fault> {
        if self.interrupt.is_set() {
            return Some(Fault::Environment { message: Interrupt::CAUSE.into() });
        }
        self.is_cancelled().then_some(Fault::Cancelled)
    }

    /// The time since the first job started.
    pub fn elapsed(&self) -> Duration {
        self.whole().started.get().map_or(Duration::ZERO, Instant::elapsed)
    }

    /// The time until it runs out.
    pub fn time_left(&self) -> Duration {
        self.whole().timeout.saturating_sub(self.elapsed())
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

    /// Starts the clock, unless it runs already, and notes what is being done or waited for.
    pub fn begin(&self, phase: &'static str) {
        self.whole().started.get_or_init(Instant::now);
        *self.phase.lock().unwrap_or_else(PoisonError::into_inner) = phase;
    }

    /// The budget whose bounds apply.
    pub(crate) fn whole(&self) -> &Self {
        self.whole.as_deref().unwrap_or(self)
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// Whether even a job that is too short to be measured could be over the memory budget.
    pub(crate) fn is_tight(&self) -> bool {
        self.whole().max_memory < 1 << 30
    }

    /// Notes that one job's memory has gone from `before` to `now`.
    pub(crate) fn account(&self, before: u64, now: u64) {
        let change = now.wrapping_sub(before);
        let total = self.memory.fetch_add(change, Relaxed).wrapping_add(change);
        self.peak_memory.fetch_max(total, Relaxed);
        self.whole.iter().for_each(|whole| whole.account(before, now));
    }

    /// Which of its bounds has been passed, if one has.
    pub fn exceeded(&self) -> Option<Exceeded> {
        let whole = self.whole();
        if whole.peak_memory() > whole.max_memory {
            return Some(Exceeded::Memory { bytes: whole.max_memory });
        }
        self.time_left().is_zero().then_some(Exceeded::Time { limit: whole.timeout })
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(None, None)
    }
}
