//! Reads what an HSA code object says about its kernels.
//!
//! This crate is internal: what is stable of it is re-exported by `ukforge-compiler`. It never
//! knows LLVM, files or ukernels.

mod bundle;
mod flags;
mod metadata;
mod occupancy;

pub use bundle::{Bundle, BundleError, write_bundle};
pub use metadata::{CodeObject, CodeObjectError, Kernel, Parameter};
pub use occupancy::{Limit, Occupancy, occupancy_of};
