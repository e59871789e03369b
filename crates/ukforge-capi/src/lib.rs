//! The C API. Its reference is `include/ukforge.h`, which `cargo xtask-bindings` generates from
//! the functions here; it offers nothing to Rust. It never knows LLVM itself.
//!
//! Handles cross the boundary as `Option<&T>` and `Option<Box<T>>`, so that most of it is safe
//! code. Only `ffi` and `archive` read through raw pointers.
//!
//! A released function, and the number of an enum's value, never change: add new ones.
//!
#![doc = concat!("```c\n", include_str!("../examples/compile.c"), "```")]
#![allow(unsafe_code, reason = "exports need `no_mangle`; all start with `ukforge_`")]

mod archive;
mod compiler;
mod error;
mod ffi;
mod input;
mod options;
mod output;
mod target;
mod toc;
mod ukernel;

/// The version of the library, such as "0.1.0". The string is never freed.
#[unsafe(no_mangle)]
extern "C" fn ukforge_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
