//! Makes the threads that want one result take turns, so that only the first computes it. The
//! result is handed on here, which works even if the cache cannot be written.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ukforge_cache::{Entry, Key};

/// A request that at least one thread is waiting for.
pub(crate) struct Flight {
    key: Key,
    result: Mutex<Option<Entry>>,
}

/// As long as the number of threads, so a list will do.
static FLIGHTS: Mutex<Vec<Weak<Flight>>> = Mutex::new(Vec::new());

pub(crate) fn join(key: &Key) -> Arc<Flight> {
    let mut flights = FLIGHTS.lock().unwrap_or_else(PoisonError::into_inner);
    flights.retain(|flight| flight.strong_count() > 0);
    let under_way = flights.iter().filter_map(Weak::upgrade).find(|flight| flight.key == *key);
    under_way.unwrap_or_else(|| {
        let flight = Arc::new(Flight { key: key.clone(), result: Mutex::new(None) });
        flights.push(Arc::downgrade(&flight));
        flight
    })
}

impl Flight {
    /// Gives what an earlier turn has left.
    pub(crate) fn wait_for_turn(&self) -> MutexGuard<'_, Option<Entry>> {
        self.result.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
