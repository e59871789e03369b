//! What is compiled.

use std::{ffi::c_void, mem::MaybeUninit};

use crate::{
    error::Error,
    ffi::{Text, array, create},
};

/// A kernel to compile.
pub(crate) struct Input(pub(crate) ukforge_compiler::Input);

/// The language of an input in memory.
#[repr(u32)]
pub(crate) enum Language {
    /// C23. Headers are looked for from the working folder.
    C = 1,
    /// LLVM bitcode or textual IR.
    Ir = 2,
}

/// A .c, .ll or .bc file. IR is read now; C is read, with its headers, by each compilation.
#[unsafe(no_mangle)]
extern "C" fn ukforge_input_from_file(
    path: Text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<Input>>>>,
) -> Option<Box<Error>> {
    create(out, || Ok(Input(ukforge_compiler::Input::file(path.required("path")?)?)))
}

/// A copy of the `size` bytes at `bytes`, which need no terminator. `language` is a
/// ukforge_language, and `name` is for messages.
#[unsafe(no_mangle)]
unsafe extern "C" fn ukforge_input_from_memory(
    language: u32,
    name: Text<'_>,
    bytes: *const c_void,
    size: usize,
    out: Option<&mut MaybeUninit<Option<Box<Input>>>>,
) -> Option<Box<Error>> {
    create(out, || {
        let name = name.required("name")?;
        // SAFETY: the header asks for `size` bytes.
        let bytes = unsafe { array(bytes.cast::<u8>(), size, "bytes") }?;
        if language == Language::C as u32 {
            Ok(Input(ukforge_compiler::Input::c(name, bytes)))
        } else if language == Language::Ir as u32 {
            Ok(Input(ukforge_compiler::Input::ir(name, bytes)))
        } else {
            Err(Error::argument(format!("`language` is {language}, which is no ukforge_language")))
        }
    })
}

/// Frees an input.
#[unsafe(no_mangle)]
extern "C" fn ukforge_input_free(input: Option<Box<Input>>) {
    drop(input);
}
