//! Links ukernels into a caller's kernel, inlines them, and generates code.
//!
//! ```
//! use ukforge_compiler::{CodeObject, Compiler, Input, Options, Toolchain};
//!
//! // Give it `ukforge_embedded::TOC`, or any others, for ukernels to call.
//! let compiler = Compiler::new(Toolchain::find()?, []);
//! # let compiler = compiler.with_cache(ukforge_compiler::Cache::off());
//! let kernel = Input::c("fill.c", r"
//!     #include <ukforge/device.h>
//!     UK_KERNEL void fill(UK_GLOBAL uk_u32 *out) { out[uk_thread_id_x()] = 7; }
//! ");
//! let output = compiler.compile(&kernel, &Options::new("gfx942".parse()?))?;
//! assert_eq!(CodeObject::parse(&output.bytes)?.kernels[0].name, "fill");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! LLVM runs in worker processes, so a crash in it is an [`Error`] for one call, and the calling
//! program may have an LLVM of its own.
//!
//! This crate never knows the embedded crates or `arch.toml`: it works with any TOC.

mod compiler;
mod error;
mod input;
mod module;
mod on_demand;
mod options;
mod paths;
mod pieces;
mod prepared;
pub mod profile;
mod request;
mod settings;
mod tocs;

pub use compiler::{Compiler, Output};
pub use error::Error;
pub use input::Input;
pub use module::{ModuleFunction, ModuleSummary};
pub use options::Options;
pub use pieces::Pieces;
pub use ukforge_engine::{Cache, CacheStatus};
pub use ukforge_hsaco::{CodeObject, CodeObjectError, Kernel, Limit, Occupancy, Parameter};
pub use ukforge_llvm::{
    Emit, Exceeded, Excess, Fault, HipHeaders, JobError, Resource, Toolchain, ToolchainError,
};
