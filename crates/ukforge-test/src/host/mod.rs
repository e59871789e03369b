//! Builds references for the host, and runs them in child processes.

mod compile;
mod process;

use std::io;

pub(crate) use compile::HostCompiler;
pub(crate) use process::{Answer, Reference};

/// Says why a process did not start. The system's own words for its limit name no cause.
fn cannot_start(what: &str, error: &io::Error) -> String {
    let cause = match error.kind() {
        io::ErrorKind::WouldBlock => "no process is left; raise `ulimit -u`, or lower -j".into(),
        _ => error.to_string(),
    };
    format!("cannot start {what}: {cause}")
}
