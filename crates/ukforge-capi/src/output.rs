//! What a compilation gave.

use std::{
    ffi::{CString, c_char},
    ptr,
};

use crate::ffi::{c_string, or_null};

/// What a compilation gave.
pub(crate) struct Output {
    terminated_bytes: Vec<u8>,
    log: CString,
    ukernels: Vec<CString>,
}

impl From<ukforge_compiler::Output> for Output {
    fn from(mut output: ukforge_compiler::Output) -> Self {
        output.bytes.push(0);
        let ukernels = output.ukernels.iter().map(c_string).collect();
        Self { terminated_bytes: output.bytes, log: c_string(output.log), ukernels }
    }
}

/// The code object, bitcode or assembly. A NUL follows it, so that assembly is also a string.
#[unsafe(no_mangle)]
extern "C" fn ukforge_output_bytes(output: Option<&Output>) -> *const u8 {
    output.map_or(ptr::null(), |output| output.terminated_bytes.as_ptr())
}

/// The number of bytes, without that NUL.
#[unsafe(no_mangle)]
extern "C" fn ukforge_output_size(output: Option<&Output>) -> usize {
    output.map_or(0, |output| output.terminated_bytes.len() - 1)
}

/// The warnings of clang and LLVM, or "".
#[unsafe(no_mangle)]
extern "C" fn ukforge_output_log(output: Option<&Output>) -> *const c_char {
    or_null(output.map(|output| &output.log))
}

/// The name of the linked ukernel at `index`, or NULL past the last. They are sorted.
#[unsafe(no_mangle)]
extern "C" fn ukforge_output_ukernel_name(output: Option<&Output>, index: usize) -> *const c_char {
    or_null(output.and_then(|output| output.ukernels.get(index)))
}

/// Frees an output.
#[unsafe(no_mangle)]
extern "C" fn ukforge_output_free(output: Option<Box<Output>>) {
    drop(output);
}
