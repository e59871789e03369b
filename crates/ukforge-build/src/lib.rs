//! Builds a folder of ukernels: `arch.toml` → plan → one bitcode file per function and arch →
//! tables of contents.
//!
//! In a `build.rs`, all it takes is:
//!
//! ```no_run
//! ukforge_build::Build::new("arch.toml").run_in_build_script();
//! ```
//!
//! The crate can then say `include!(concat!(env!("OUT_DIR"), "/ukernels/toc.rs"));` to get a
//! `static TOC`. Anywhere else, use [`Build::run`], and [`open`] to read the result:
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (manifest, out) = (folder.path().join("arch.toml"), folder.path().join("out"));
//! # std::fs::create_dir(folder.path().join("ukernels"))?;
//! std::fs::write(&manifest, "[arch.gfx90a]\n[arch.gfx1100]\n")?;
//! std::fs::write(folder.path().join("ukernels/twice.c"), "int twice(int x) { return 2 * x; }")?;
//! ukforge_build::Build::new(&manifest).out(&out).cache(ukforge_build::Cache::off()).run()?;
//!
//! let toc = ukforge_build::open(&out)?;
//! let target: ukforge_toc::Target = "gfx90a".parse()?;
//! assert_eq!(toc.lookup(target, "twice")?.signature(), "i32 (i32)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate never knows the embedded crates, which it generates.

mod bounds;
mod build;
mod cargo;
mod check;
mod compile;
mod compile_commands;
mod depfile;
mod emit;
mod error;
mod family;
mod history;
mod manifest;
mod merge;
mod output;
mod plan;
#[cfg(feature = "progress")]
mod progress;
mod report;
mod sources;
mod state;
mod summary;
mod workload;

pub use build::Build;
pub use emit::{Emit, Platform, PlatformError};
pub use error::{Error, ManifestError};
pub use output::open;
pub use plan::{ArchPlan, Compilation, Plan};
#[cfg(feature = "progress")]
pub use progress::progress;
pub use report::{ArchReport, Event, Report};
pub use ukforge_engine::{Cache, CacheStatus};
use ukforge_folder::catalog;
pub use ukforge_llvm::{Exceeded, Excess, Fault, JobError, Resource, Toolchain, ToolchainError};
