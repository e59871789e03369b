//! Internal to ukforge, with no stable interface: measures a compilation, names why it is slow,
//! and finds a remedy. What is stable is the JSON of a [`Report`].
//!
//! This crate never knows how to compile. A [`Subject`] does that, so what is measured is the
//! pipeline that `ukforge compile` runs.

#![allow(
    missing_docs,
    reason = "it is internal, and docs/slow-compilation.md describes the fields"
)]

mod chrome;
mod compare;
mod diagnosis;
mod profile;
mod remedy;
mod report;
mod subject;
mod timeline;
mod tune;

pub use chrome::chrome_trace;
pub use compare::{Change, Comparison, Gate, compare};
pub use diagnosis::{Cause, Finding};
pub use profile::{Depth, profile};
pub use remedy::remedies;
pub use report::{Code, Cost, Function, Pass, Phase, Report, Run, Status, VERSION};
pub use subject::{Compile, Error, Stop, Subject};
pub use tune::{Trial, Tuning, tune};
