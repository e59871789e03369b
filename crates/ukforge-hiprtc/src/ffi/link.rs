//! The exported functions for linking.

use std::{
    ffi::{OsStr, c_char, c_int, c_uint, c_void},
    fs,
    os::unix::ffi::OsStrExt,
    ptr, slice,
    sync::Mutex,
};

use super::{Out, copy_text, copy_texts, guard, lock};
use crate::{
    link::{Link, LinkOptions},
    status::{Result, Status},
};

// The values of `hiprtcJIT_option` that hipRTC acts on.
pub(super) const OPT_LEVEL: c_int = 7;
pub(super) const WORDS: c_int = 10_000;
pub(super) const WORD_COUNT: c_int = 10_001;
/// The two logs, the names and addresses of symbols, and the words.
const NEVER_NULL: [c_int; 5] = [3, 5, 17, 18, WORDS];

/// hipRTC refuses a link that has been destroyed, so its few bytes are emptied and never freed.
type State = Mutex<Option<Box<Link>>>;

fn with_link(handle: Option<&State>, action: impl FnOnce(&mut Link) -> Result) -> Status {
    guard(|| action(lock(handle, Status::INVALID_INPUT)?.as_mut().ok_or(Status::INVALID_INPUT)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkCreate(
    count: c_uint,
    kinds: *const c_int,
    values: *const *const c_void,
    out: Out<'_, &'static State>,
) -> Status {
    guard(|| {
        let is_given = count == 0 || !(kinds.is_null() || values.is_null());
        let out = out.filter(|_| is_given).ok_or(Status::INVALID_INPUT)?;
        let (mut opt_level, mut words, mut word_count) = (None, ptr::null(), 0);
        for index in 0..count as usize {
            // SAFETY: the caller passes that many of each.
            let (kind, value) = unsafe { (*kinds.add(index), *values.add(index)) };
            match kind {
                _ if value.is_null() && NEVER_NULL.contains(&kind) => {
                    return Err(Status::INVALID_OPTION);
                }
                OPT_LEVEL => opt_level = Some(value.addr() as u32),
                WORDS => words = value.cast(),
                WORD_COUNT => word_count = value.addr(),
                _ => {}
            }
        }
        // SAFETY: the caller passes that many C strings.
        let words = unsafe { copy_texts(words, word_count) }?;
        let link = Box::new(Link::new(LinkOptions { opt_level, words }));
        out.write(Box::leak(Box::new(Mutex::new(Some(link)))));
        Ok(())
    })
}

/// hipRTC ignores the options of an input, here and below.
#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkAddFile(
    handle: Option<&State>,
    kind: c_int,
    path: *const c_char,
    _: c_uint,
    _: *const c_int,
    _: *const *const c_void,
) -> Status {
    with_link(handle, |link| {
        // SAFETY: the caller passes a C string.
        let path = unsafe { copy_text(path) }?;
        link.add(kind, || fs::read(OsStr::from_bytes(path.as_bytes())).ok())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcLinkAddData(
    handle: Option<&State>,
    kind: c_int,
    bytes: *const u8,
    size: usize,
    _name: *const c_char,
    _: c_uint,
    _: *const c_int,
    _: *const *const c_void,
) -> Status {
    if bytes.is_null() || size == 0 {
        return Status::INVALID_INPUT;
    }
    with_link(handle, |link| {
        // SAFETY: the caller passes that many bytes.
        link.add(kind, || Some(unsafe { slice::from_raw_parts(bytes, size) }.into()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcLinkComplete(
    handle: Option<&State>,
    bytes: Out<'_, *mut u8>,
    size: Out<'_, usize>,
) -> Status {
    with_link(handle, |link| {
        let (bytes, size) = bytes.zip(size).ok_or(Status::INVALID_INPUT)?;
        let code = link.complete()?;
        size.write(code.len());
        bytes.write(code.as_mut_ptr());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcLinkDestroy(handle: Option<&State>) -> Status {
    guard(|| lock(handle, Status::INVALID_INPUT)?.take().map(drop).ok_or(Status::INVALID_INPUT))
}
