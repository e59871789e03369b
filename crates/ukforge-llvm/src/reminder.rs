//! When to say that something slow is still running.

use std::time::{Duration, Instant};

const MAX_INTERVAL: Duration = Duration::from_secs(60);

/// Falls due at intervals that double, up to a minute.
#[derive(Debug)]
pub struct Reminder {
    start: Instant,
    next: Duration,
}

impl Reminder {
    /// It is first due after `delay`.
    pub fn after(delay: Duration) -> Self {
        Self { start: Instant::now(), next: delay }
    }

    /// The time since its start, if it has fallen due since the last call.
    pub fn due(&mut self) -> Option<Duration> {
        let elapsed = Some(self.start.elapsed()).filter(|&elapsed| elapsed >= self.next)?;
        self.next = elapsed + elapsed.min(MAX_INTERVAL);
        Some(elapsed)
    }
}
