//! Runs AMDGPU code objects on the CPU, and reports the faults that hardware hides.
//!
//! ```
//! use ukforge_compiler::{Compiler, Input, Options};
//! use ukforge_sim::{Buffer, Error, FaultKind, Simulator, Toolchain};
//!
//! let kernel = Input::c("scale.c", r"
//!     #include <ukforge/device.h>
//!     UK_KERNEL void scale(UK_GLOBAL float *x, float by) { x[uk_thread_id_x()] *= by; }
//! ");
//! let compiler = Compiler::new(Toolchain::find()?, []);
//! # let compiler = compiler.with_cache(ukforge_compiler::Cache::off());
//! let code_object = compiler.compile(&kernel, &Options::new("gfx942".parse()?))?.bytes;
//! let program = Simulator::new(Toolchain::find()?).load(&code_object)?;
//!
//! let x = Buffer::new(&[1.0_f32, 2.0, 3.0]);
//! program.launch("scale").threads([3, 1, 1]).arg(&x).arg(2.0_f32).run()?;
//! assert_eq!(x.to_vec::<f32>(), [2.0, 4.0, 6.0]);
//!
//! let one_too_many = program.launch("scale").threads([4, 1, 1]).arg(&x).arg(2.0_f32).run();
//! let Err(Error::Fault(fault)) = one_too_many else { panic!() };
//! assert_eq!((fault.kind, fault.lane), (FaultKind::OutOfBounds, Some(3)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It executes the final machine code, which LLVM's disassembler decodes in a worker process. It
//! counts instructions, and [`timing`] estimates how long they would take.
//!
//! This crate never knows ukernels or TOCs.

#![forbid(unsafe_code)]
#![allow(clippy::precedence, reason = "bit fields are shifted, then masked, then joined")]

mod arguments;
mod buffer;
mod checks;
mod code;
mod descriptor;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod host;
mod image;
mod isa;
mod launch;
mod memory;
mod observer;
mod program;
mod schedule;
mod state;
mod statistics;
pub mod timing;
mod trace;
mod wave;
mod workgroup;

pub use arguments::Argument;
pub use buffer::Buffer;
pub use error::{Error, Fault, FaultKind, Location};
pub use launch::Launch;
pub use program::{Program, Simulator};
pub use statistics::{Class, Executed, Statistics};
pub use trace::{Step, StepLanes};
pub use ukforge_hsaco::CodeObjectError;
pub use ukforge_llvm::{JobError, Toolchain, ToolchainError};
