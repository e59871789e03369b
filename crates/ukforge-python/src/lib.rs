//! `ukforge._native`: the library's types, for the Python package in `python/ukforge`, which is the
//! stable face. Results cross as the command line's JSON, and arrays as bytes.
//!
//! This crate never knows NumPy, Triton or LLVM itself.

#![forbid(unsafe_code)]

mod call;
mod compile;
mod error;
mod folder;
mod run;
mod toc;

use std::{ffi::OsString, path::PathBuf};

use pyo3::prelude::*;

/// Runs the `ukforge` command, and gives its exit status.
#[pyfunction]
fn main(python: Python<'_>, words: Vec<OsString>, program: PathBuf) -> u8 {
    python.detach(|| ukforge::main(words, &program))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    use super::{
        compile::{Compiler, inspect},
        folder::{build, plan, test},
        main,
        run::{Program, Simulator},
        toc::{Toc, describe_target},
    };
}
