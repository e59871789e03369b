//! Lets a front end stop all the work of one call, as Python must on Ctrl-C.

use std::{
    cell::RefCell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

thread_local! {
    static CURRENT: RefCell<Interrupt> = RefCell::default();
}

/// A flag that budgets and launches take from the thread that makes them, so that no stable
/// function needs an argument for it. Work that is interrupted fails, and is not tried again.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// What such work gives as its cause.
    pub const CAUSE: &str = "it was interrupted";

    /// This thread's. Outside [`scope`](Self::scope), nobody sets it.
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// Runs `work` with this as the thread's.
    pub fn scope<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self.clone());
        let result = work();
        CURRENT.set(outer);
        result
    }

    /// Stops the work, from any thread.
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether the work is to stop.
    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }
}
