//! Runs a folder's ukernels on the simulator, and compares them with C references that run on the
//! host. `docs/testing.md` describes the declarations.
//!
//! This crate is internal: `ukforge test` is its stable face. It never knows a particular ukernel.

#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "it is internal, and most names say what they are")]

mod cases;
mod compare;
mod cost;
mod data;
mod declaration;
mod expression;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod host;
mod kernel;
mod repeat;
mod report;
mod runner;
mod save;
mod suite;

pub use cost::Baseline;
pub use report::{Error, Failure, Report, Saved, Store, TestStatus, Verdict};
pub use suite::Suite;
