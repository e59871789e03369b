//! Internal to ukforge, with no stable interface: runs LLVM jobs through the cache.
//!
//! `ukforge-llvm` knows no caches and `ukforge-cache` knows no LLVM, so this is where it is decided
//! what a result depends on. What is known beforehand goes into the key. What only comes to light
//! while compiling, such as the headers, is stored with the result and checked before a hit.
//!
//! This crate never knows `arch.toml` or where ukernels come from.

mod engine;
mod flight;
mod footprint;
mod hashes;
mod identity;
mod key;
mod limits;
mod split;

pub use engine::{CacheStatus, Cached, Engine, Fresh};
pub use footprint::{Footprint, Tracked};
pub use hashes::{FileHashes, Hash, KnownHashes, Stamps};
pub use identity::{device_headers_hash, toolchain_hash};
pub use key::{header_input, key_for, libraries_hash};
pub use limits::Limits;
pub use split::recipe_inputs;
pub use ukforge_cache::{Cache, Key, parse_size};
