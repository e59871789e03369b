//! What a front end needs round a launch on the simulator: [`Operand`] reads a kernel's arguments
//! from text and from raw or `.npy` files, and [`Report`] sums up what the kernel did.
//! [`Element`] encodes the numbers that a kernel is given.
//!
//! This crate is internal: `ukforge run` is its stable face. It never prints or writes a file, and
//! never knows ukernels or TOCs.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "it is internal, and most names and messages say what they are")]

mod element;
mod file;
mod filter;
mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod npy;
mod operand;
mod report;
pub mod timing;

use std::path::PathBuf;

pub use element::Element;
pub use file::read_file;
pub use filter::{Numbers, SourceLines, TraceFilter};
pub use operand::{Loaded, Operand};
pub use report::{BankConflict, FaultReport, LocationReport, Report, Summary};
use ukforge_sim::Program;

/// Why a kernel could not be run. A fault of the kernel is no error: it is in the [`Report`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Operand(String),
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: String },
    #[error(
        "{} looks like {format}, and not like raw bytes; give each array a .npy file of its own, as \
         `numpy.save` does, or add --raw to use this file all the same",
        path.display()
    )]
    NotRaw { path: PathBuf, format: &'static str },
    #[error("out of memory for the {bytes} bytes of {}", path.display())]
    OutOfMemory { path: PathBuf, bytes: usize },
    #[error("there is no model of {target}'s timing, only of {}", timing::products())]
    NoModel { target: &'static str },
    #[error("it has no kernel")]
    NoKernel,
    #[error("give `--kernel`, one of: {}", .0.join(", "))]
    SeveralKernels(Vec<String>),
    #[error(transparent)]
    Simulator(#[from] ukforge_sim::Error),
}

/// The kernel to launch if the user names none.
pub fn only_kernel(program: &Program) -> Result<&str, Error> {
    match program.kernels().collect::<Vec<_>>()[..] {
        [] => Err(Error::NoKernel),
        [only] => Ok(only),
        _ => Err(Error::SeveralKernels(program.kernels().map(String::from).collect())),
    }
}
