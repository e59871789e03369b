//! Everything unsafe in the worker: safe wrappers around libLLVM, the shim and the C library.
//!
//! The LLVM wrappers are sound for one reason, given at [`llvm!`].

#![allow(unsafe_code)]

mod attributes;
mod builder;
mod disassembler;
mod flow;
mod interpreter;
pub(crate) mod interrupt;
mod library;
mod machine;
pub(crate) mod meter;
mod module;
pub(crate) mod process;
mod resident;
mod rewrite;
mod slot;
mod symbols;
mod value;

#[allow(dead_code, nonstandard_style, unreachable_pub, clippy::too_many_arguments)]
mod llvm_sys {
    include!("generated/llvm.rs");
}

#[allow(dead_code, nonstandard_style, unreachable_pub)]
mod shim_sys {
    include!("generated/shim.rs");
}

use std::{
    ffi::{CStr, CString, c_char},
    path::Path,
    ptr, slice,
};

pub(crate) use attributes::AttributeKind;
pub(crate) use builder::Builder;
pub(crate) use disassembler::Disassembler;
pub(crate) use flow::Operation;
pub(crate) use interpreter::interpret;
use library::Library;
pub(crate) use machine::{Effort, FileType, TargetMachine};
pub(crate) use module::{Context, Module};
pub(crate) use resident::{Resident, Tool};
pub(crate) use slot::Slot;
use ukforge_worker::protocol::Version;
pub(crate) use value::{Type, Value};

/// Calls a function of LLVM's C API whose arguments are handles, numbers or borrowed buffers.
macro_rules! llvm {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: handles are only made in this module, and none outlives what it points to: a
        // `Module` borrows its `Context`, a `Value` or `Type` borrows its `Module`, and whatever
        // can delete a value takes `&mut Module`. Each wrapper checks the kind of its handle where
        // the function needs one kind. No handle can leave its thread.
        unsafe { $crate::ffi::llvm_sys::$function($($argument),*) }
    };
}
use llvm;

/// Loads libLLVM and its AMDGPU back end. Nothing else in this module may be used before.
pub(crate) fn load_llvm(path: &Path) -> Result<Version, String> {
    llvm_sys::bind(&Library::open(path)?)?;
    llvm!(LLVMInitializeAMDGPUTargetInfo());
    llvm!(LLVMInitializeAMDGPUTarget());
    llvm!(LLVMInitializeAMDGPUTargetMC());
    llvm!(LLVMInitializeAMDGPUAsmPrinter());
    llvm!(LLVMInitializeAMDGPUAsmParser());
    let mut version = Version { major: 0, minor: 0, patch: 0 };
    llvm!(LLVMGetVersion(&mut version.major, &mut version.minor, &mut version.patch));
    Ok(version)
}

/// Parses options as `-mllvm` does. LLVM says nothing about a wrong one.
pub(crate) fn set_llvm_options(options: &[String]) {
    let arguments = ArgumentVector::new(
        ["ukforge".as_bytes()].into_iter().chain(options.iter().map(String::as_bytes)),
    );
    llvm!(LLVMParseCommandLineOptions(arguments.count(), arguments.as_ptr(), c"".as_ptr()));
}

/// `argc` and `argv`.
struct ArgumentVector {
    _strings: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl ArgumentVector {
    fn new<'a>(arguments: impl Iterator<Item = &'a [u8]>) -> Self {
        let strings: Vec<CString> = arguments.map(c_string).collect();
        let pointers = strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect();
        Self { _strings: strings, pointers }
    }

    fn count(&self) -> i32 {
        self.pointers.len() as i32 - 1
    }

    fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}

/// `text` up to its first NUL, as C would see it.
fn c_string(text: impl AsRef<[u8]>) -> CString {
    let before_nul = text.as_ref().split(|&byte| byte == 0).next();
    CString::new(before_nul.unwrap_or_default()).unwrap_or_default()
}

/// Copies the text of an LLVM function that returns a pointer and sets a length.
fn counted_text<Length: Default + TryInto<usize>>(
    get: impl FnOnce(&mut Length) -> *const c_char,
) -> String {
    let mut length = Length::default();
    let start = get(&mut length);
    let length = length.try_into().unwrap_or(0);
    if length == 0 {
        return String::new();
    }
    // SAFETY: LLVM has just said that `length` bytes are at `start`.
    String::from_utf8_lossy(unsafe { slice::from_raw_parts(start.cast(), length) }).into_owned()
}

/// Copies a C string that LLVM keeps.
fn borrowed_text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's strings end in NUL, and this one has just been returned.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().trim_end().to_owned()
}

/// Copies and frees a message that LLVM has handed over.
fn take_message(message: *mut c_char) -> String {
    let text = borrowed_text(message);
    llvm!(LLVMDisposeMessage(message));
    text
}

/// Copies and frees a buffer that LLVM has handed over.
fn take_buffer(buffer: llvm_sys::LLVMMemoryBufferRef) -> Vec<u8> {
    let (start, length) = (llvm!(LLVMGetBufferStart(buffer)), llvm!(LLVMGetBufferSize(buffer)));
    // SAFETY: the buffer owns `length` bytes at `start`, which is never null, until the next line.
    let bytes = unsafe { slice::from_raw_parts(start.cast::<u8>(), length) }.to_vec();
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}
