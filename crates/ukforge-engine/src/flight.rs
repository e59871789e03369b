//! Makes the threads that want one result take turns, so that only the first computes it. The
//! result is handed on here, which works even if the cache cannot be written.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};

use ukforge_cache::{Entry, Key};
use ukforge_llvm::{Budget, PerProcess};

/// A result that at least one thread is waiting for.
#[derive(Default)]
pub(crate) struct Flight {
    key: Key,
    is_taken: Mutex<bool>,
    freed: Condvar,
    result: Mutex<Option<Entry>>,
}

/// One thread's turn, which ends when this is dropped.
pub(crate) struct Turn<'a>(&'a Flight);

/// It is no longer than the number of threads, so a list will do. A forked child does not have the
/// threads that its parent's flights wait for.
static FLIGHTS: PerProcess<Mutex<Vec<Weak<Flight>>>> = PerProcess::new();

pub(crate) fn join(key: &Key) -> Arc<Flight> {
    let mut flights = lock(FLIGHTS.get());
    flights.retain(|flight| flight.strong_count() > 0);
    let is_same = |flight: &Arc<Flight>| flight.key == *key;
    flights.iter().filter_map(Weak::upgrade).find(is_same).unwrap_or_else(|| {
        let flight = Arc::new(Flight { key: key.clone(), ..Flight::default() });
        flights.push(Arc::downgrade(&flight));
        flight
    })
}

impl Flight {
    /// Returns when the earlier turns are over, or else when `budget` has run out.
    pub(crate) fn wait_for_turn(&self, budget: &Budget) -> Turn<'_> {
        let is_taken = lock(&self.is_taken);
        if *is_taken {
            budget.begin("the wait for another thread's result");
        }
        let waited = self.freed.wait_timeout_while(is_taken, budget.time_left(), |taken| *taken);
        *waited.unwrap_or_else(PoisonError::into_inner).0 = true;
        Turn(self)
    }
}

impl Turn<'_> {
    /// What an earlier turn has left, and where this one leaves its own result.
    pub(crate) fn result(&self) -> MutexGuard<'_, Option<Entry>> {
        lock(&self.0.result)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.is_taken) = false;
        self.0.freed.notify_one();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
