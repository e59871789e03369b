//! Holds the running tasks against the memory that there is, many times a second.

use std::time::{Duration, Instant};

use ukforge_llvm::Workers;

use super::{REPORT_INTERVAL, memory::SystemMemory, queue::Queue};

const CHECK_INTERVAL: Duration = Duration::from_millis(20);
/// With this much to spare for each runner, a check now and then is enough.
const PLENTY_BYTES: u64 = 1 << 30;

pub(super) struct Supervisor {
    cap: u64,
    /// `None` if memory plays no part.
    system: Option<SystemMemory>,
    runners: u64,
    next_check: Instant,
}

impl Supervisor {
    pub(super) fn new(cap: Option<u64>, runners: usize) -> Self {
        let memory_is_limited = cap.map_or(runners > 1, |cap| cap != u64::MAX);
        Self {
            cap: cap.unwrap_or(u64::MAX),
            system: memory_is_limited.then(|| SystemMemory::find("/".as_ref())),
            runners: runners as u64,
            next_check: Instant::now() + CHECK_INTERVAL,
        }
    }

    /// What the workers may hold together, given that they hold `held` now.
    pub(super) fn room(&self, held: u64) -> u64 {
        self.system.as_ref().map_or(self.cap, |system| self.cap.min(system.room_for(held)))
    }

    pub(super) fn time_to_next_check(&self) -> Duration {
        self.next_check.saturating_duration_since(Instant::now())
    }

    pub(super) fn check_if_due(&mut self, queue: &Queue, pools: &[&Workers]) {
        if !self.time_to_next_check().is_zero() {
            return;
        }
        let idle: u64 = pools.iter().map(|pool| pool.idle_memory()).sum();
        let busy: u64 = queue.running().iter().map(|(_, budget)| budget.memory()).sum();
        let spare = queue.fit(self.room(idle + busy));
        if idle > spare {
            pools.iter().for_each(|pool| pool.end_idle());
        }
        let has_plenty = spare / self.runners.max(1) > PLENTY_BYTES;
        self.next_check =
            Instant::now() + if has_plenty { REPORT_INTERVAL } else { CHECK_INTERVAL };
    }
}
