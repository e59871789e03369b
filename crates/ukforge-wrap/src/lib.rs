//! Internal to ukforge, with no stable interface: runs a hipcc command step by step, with each
//! arch cached alone and within budgets. What is stable is the JSON of a [`Ranking`].
//!
//! The user's own driver says what the steps are (`plan`), and the user's own programs do them. So
//! this crate never knows how to compile anything, nor ukernels or manifests.

#![allow(missing_docs, reason = "docs/wrap.md describes the fields")]

mod cached;
mod cuid;
mod database;
mod device;
mod job;
mod ledger;
mod plan;
mod record;
mod step;
mod wrapper;

pub use database::read_compile_commands;
pub use device::DeviceIr;
pub use job::Cost;
pub use plan::Invocation;
#[cfg(fuzzing)]
pub use plan::fuzz_plan;
pub use record::{JobRecord, Ranking, Record, Status};
pub use wrapper::{Event, Outcome, Parallelism, Wrapper};

/// Why there is no result. A source that does not compile under `wrap` is no error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{name}: {cause}")]
    Io { name: String, cause: std::io::Error },
    #[error("cannot use the command of `{program}`: {reason}")]
    Command { program: String, reason: String },
    #[error("cannot read {path}: {problem}; CMake writes one with CMAKE_EXPORT_COMPILE_COMMANDS")]
    Database { path: String, problem: String },
    /// The text says where it was, and what to do.
    #[error("{0}")]
    Stopped(String),
    #[error("{name} does not compile:\n{log}")]
    DoesNotCompile { name: String, log: String },
}

impl Error {
    /// Whether the source is at fault, and not the command or the machine.
    pub fn is_in_input(&self) -> bool {
        matches!(self, Self::Stopped(_) | Self::DoesNotCompile { .. })
    }
}
