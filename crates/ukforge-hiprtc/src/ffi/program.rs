//! The exported functions for compiling.

use std::{
    ffi::{c_char, c_int},
    ptr,
    sync::{Mutex, MutexGuard},
};

use super::{Out, copy_text, copy_texts, guard, lock};
use crate::{
    program::{Program, Request},
    status::{Result, Status},
};

type Handle<'a> = Option<&'a Mutex<Program>>;

fn open(handle: Handle<'_>) -> Result<MutexGuard<'_, Program>> {
    lock(handle, Status::INVALID_PROGRAM)
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(status: Status) -> *const c_char {
    status.name().map_or(ptr::null(), |name| name.as_ptr())
}

/// Every release of ROCm gives these numbers.
#[unsafe(no_mangle)]
extern "C" fn hiprtcVersion(major: Out<'_, c_int>, minor: Out<'_, c_int>) -> Status {
    let Some((major, minor)) = major.zip(minor) else { return Status::INVALID_INPUT };
    major.write(9);
    minor.write(0);
    Status::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCreateProgram(
    out: Out<'_, Box<Mutex<Program>>>,
    source: *const c_char,
    name: *const c_char,
    header_count: c_int,
    header_texts: *const *const c_char,
    header_names: *const *const c_char,
) -> Status {
    guard(|| {
        let out = out.ok_or(Status::INVALID_PROGRAM)?;
        let count = header_count.try_into().or(Err(Status::INVALID_INPUT))?;
        // SAFETY: the caller passes C strings, and that many of each part of a header.
        let request = unsafe {
            let names = copy_texts(header_names, count)?.into_iter();
            let headers = names.zip(copy_texts(header_texts, count)?).collect();
            let (source, name) = (copy_text(source)?, copy_text(name).ok());
            Request { source, name, headers, ..Request::default() }
        };
        out.write(Box::new(Mutex::new(Program::new(request)?)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcDestroyProgram(handle: Option<&mut Option<Box<Mutex<Program>>>>) -> Status {
    guard(|| handle.map(|handle| drop(handle.take())).ok_or(Status::INVALID_INPUT))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcAddNameExpression(
    handle: Handle<'_>,
    expression: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes a C string.
        let expression = unsafe { copy_text(expression) }?;
        open(handle)?.add_expression(&expression)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCompileProgram(
    handle: Handle<'_>,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes that many C strings.
        let options = unsafe { copy_texts(options, count.try_into().unwrap_or(0)) }?;
        open(handle)?.compile(options)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetLoweredName(
    handle: Handle<'_>,
    expression: *const c_char,
    out: Out<'_, *const c_char>,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes a C string.
        let (expression, out) =
            (unsafe { copy_text(expression) }?, out.ok_or(Status::INVALID_INPUT)?);
        out.write(open(handle)?.symbol(&expression)?.as_ptr());
        Ok(())
    })
}

/// As in hipRTC, the log's size counts no NUL, and none is written.
macro_rules! getters {
    ($($get_size:ident, $get:ident: $part:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $get_size(handle: Handle<'_>, out: Out<'_, usize>) -> Status {
            let part: fn(&Program) -> Result<&[u8]> = $part;
            guard(|| {
                out.ok_or(Status::INVALID_INPUT)?.write(part(&*open(handle)?)?.len());
                Ok(())
            })
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $get(handle: Handle<'_>, out: Option<ptr::NonNull<u8>>) -> Status {
            let part: fn(&Program) -> Result<&[u8]> = $part;
            guard(|| {
                let (out, program) = (out.ok_or(Status::INVALID_INPUT)?, open(handle)?);
                let bytes = part(&program)?;
                // SAFETY: the caller has made room for as many bytes as it was told of.
                unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), out.as_ptr(), bytes.len()) };
                Ok(())
            })
        }
    )*};
}

getters! {
    hiprtcGetCodeSize, hiprtcGetCode: |program| Ok(&program.code);
    hiprtcGetBitcodeSize, hiprtcGetBitcode: Program::bitcode;
    hiprtcGetProgramLogSize, hiprtcGetProgramLog: |program| Ok(&program.log);
}
