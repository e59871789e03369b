//! Runs a long call without the GIL, and stops it on Ctrl-C.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use pyo3::prelude::*;
use ukforge_llvm::Interrupt;

use crate::error::{Failure, Outcome};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(25);
/// Work that waits for another process, as for a folder's lock, is left behind after this long.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Python handles signals only on its own thread, so `work` gets another.
pub(crate) fn interruptibly<T: Send + 'static>(
    python: Python<'_>,
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> PyResult<T> {
    let (interrupt, (sender, mut receiver)) = (Interrupt::default(), mpsc::channel());
    let of_work = interrupt.clone();
    let thread = thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || drop(sender.send(of_work.scope(work))))?;
    // A receiver cannot be shared, so it is lent to each wait.
    let mut wait = |timeout| {
        let receiver = &mut receiver;
        python.detach(move || receiver.recv_timeout(timeout))
    };
    loop {
        match wait(SIGNAL_INTERVAL) {
            Ok(outcome) => return Ok(outcome?),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Failure::other("ukforge has panicked; please report that").into());
            }
        }
        if let Err(signal) = python.check_signals() {
            interrupt.set();
            drop(wait(STOP_TIMEOUT));
            return Err(signal);
        }
    }
}

/// The result of `work`, if it has one with no job of LLVM's. It is interrupted from the start, so
/// it fails at its first job, and can stay on this thread.
pub(crate) fn without_llvm<T: Send>(
    python: Python<'_>,
    work: impl FnOnce() -> Outcome<T> + Send,
) -> Option<T> {
    let interrupt = Interrupt::default();
    interrupt.set();
    python.detach(|| interrupt.scope(work).ok())
}
