//! The loop with which callers keep several workers busy.

use std::{
    num::NonZeroUsize,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

/// What `work` gives for each index below `count`, in order. They also start in order, on up to
/// `jobs` threads, of which the caller's is one.
pub fn in_parallel<T: Send + Sync>(
    count: usize,
    jobs: NonZeroUsize,
    work: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let results: Vec<OnceLock<T>> = (0..count).map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let take_turns = || {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(result) = results.get(index) else { return };
            result.get_or_init(|| work(index));
        }
    };
    thread::scope(|scope| {
        for _ in 1..jobs.get().min(count) {
            // If the system has no more threads, this one does the work.
            let _ = thread::Builder::new().spawn_scoped(scope, take_turns);
        }
        take_turns();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
