//! A keyed, checked and bounded store of compilation results, in a directory or in SQLite.
//!
//! Looking up and storing cannot fail: trouble makes a miss, and one warning at most. Only the
//! chores of [`Maintenance`] return errors.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! use ukforge_cache::Cache;
//!
//! let cache = Cache::at(folder.path().join("kernels.db")).max_bytes(200 << 20);
//! // Hand a clone to a `Compiler` or a `Build`; later:
//! assert_eq!(cache.maintenance()?.list()?.len(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate never knows LLVM or GPUs. To it, keys are text and results are bytes.

#![forbid(unsafe_code)]

mod cache;
mod directory;
mod entry;
mod environment;
mod error;
mod file_size_limit;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod maintenance;
mod sqlite;
mod store;

#[doc(hidden)]
pub use cache::Batch;
pub use cache::Cache;
#[doc(hidden)]
pub use entry::{Entry, Key, Provenance};
#[doc(hidden)]
pub use environment::parse_size;
pub use error::Error;
pub use maintenance::{EntryInfo, Maintenance, Prune, Removed, Verified};
