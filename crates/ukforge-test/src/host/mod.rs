//! Builds references for the host, and runs them in child processes.

mod compile;
mod process;

pub(crate) use compile::HostCompiler;
pub(crate) use process::Reference;
