//! The borders with C: the functions that this library exports, and the libraries that it calls.
//!
//! An exported function trusts its pointers as far as hipRTC's documentation says that it may, and
//! checks each for null.

#![allow(unsafe_code, reason = "this is the crate's one border with C")]

mod device;
mod link;
mod program;
mod real;

use std::{
    ffi::{CStr, CString, OsStr, c_char, c_void},
    mem::MaybeUninit,
    os::unix::ffi::OsStrExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

pub(crate) use device::current_device;
use nix::libc;
pub(crate) use real::RealLibrary;

use crate::status::{Result, Status};

/// A place that the caller wants a result in.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// Keeps a panic from reaching the caller.
fn guard(action: impl FnOnce() -> Result) -> Status {
    let result = catch_unwind(AssertUnwindSafe(action)).unwrap_or(Err(Status::INTERNAL_ERROR));
    result.err().unwrap_or(Status::SUCCESS)
}

/// hipRTC lets threads share a handle.
fn lock<T>(handle: Option<&Mutex<T>>, if_null: Status) -> Result<MutexGuard<'_, T>> {
    Ok(handle.ok_or(if_null)?.lock().unwrap_or_else(PoisonError::into_inner))
}

/// # Safety
///
/// `text` is null or a C string.
unsafe fn copy_text(text: *const c_char) -> Result<CString> {
    // SAFETY: it is not null here, so it is a C string.
    let copy = || unsafe { CStr::from_ptr(text) }.to_owned();
    (!text.is_null()).then(copy).ok_or(Status::INVALID_INPUT)
}

/// # Safety
///
/// `texts` is null, or points to `count` pointers that suit [`copy_text`].
unsafe fn copy_texts(texts: *const *const c_char, count: usize) -> Result<Vec<CString>> {
    if texts.is_null() && count > 0 {
        return Err(Status::INVALID_INPUT);
    }
    // SAFETY: each index is below `count`.
    (0..count).map(|index| unsafe { copy_text(*texts.add(index)) }).collect()
}

/// The file that this library was loaded from.
pub(crate) fn own_path() -> Option<PathBuf> {
    let mut found = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: zeros are a valid `Dl_info`, and `dladdr` leaves a null name or a C string there.
    let name = unsafe {
        libc::dladdr(own_path as *const c_void, found.as_mut_ptr());
        copy_text(found.assume_init().dli_fname).ok()?
    };
    Some(OsStr::from_bytes(name.as_bytes()).into())
}

/// Tells a copy of this library from the real one, so that no request goes round in a circle.
#[unsafe(no_mangle)]
extern "C" fn ukforge_hiprtc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
