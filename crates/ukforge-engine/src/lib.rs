//! Internal to ukforge, with no stable interface: schedules LLVM jobs, and runs them through the
//! cache. It also names the cause of a slow one.
//!
//! `ukforge-llvm` knows no caches and `ukforge-cache` knows no LLVM, so this is where it is decided
//! what a result depends on. What is known beforehand goes into the key. What only comes to light
//! while compiling, such as the headers, is stored with the result and checked before a hit.
//!
//! This crate never knows `arch.toml` or where ukernels come from.

pub mod diagnosis;
mod engine;
mod file_hashes;
mod flight;
mod hash;
mod identity;
mod input_files;
mod key;
mod limits;
mod precompiled;
pub mod schedule;
mod symbols;
mod ukernels;

pub use engine::{CacheStatus, Cached, CachedJob, Engine, Fresh, Lookup};
pub use file_hashes::{FileHashes, KnownHashes, Stamps};
pub use hash::Hash;
pub use identity::{device_headers_hash, files_hash, toolchain_hash, ukforge_hash};
pub use input_files::InputFiles;
pub use key::{header_input, key_for, libraries_hash};
pub use limits::Limits;
pub use symbols::{SymbolError, sort_and_check};
pub use ukernels::{Definitions, UkernelSettings};
pub use ukforge_cache::{Cache, Key, parse_size};
