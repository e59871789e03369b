//! A library for `LD_PRELOAD` that logs each file that LLVM opens, or looks for in vain.
//!
//! It stands in for the C library's functions. So it sees the preprocessor, the driver and the
//! assembler alike, whether they run inside the worker or in a spawned clang.
//!
//! The log is the file that `UKFORGE_ACCESS_LOG` names. A record is a letter, a path and a NUL:
//! `o` was opened for reading, `w` for writing, `s` was found by `stat`, and `a` was absent. A `t`
//! with no path means that the time of day was asked for.
//!
//! Behind a wrapper, `UKFORGE_WRAPPED_CLANG` is the name of the real clang's file. Only a clang then
//! logs, so that the wrapper's own files do not count.
//!
//! With `UKFORGE_STACK_DUMP`, it also lets `ukforge wrap` ask what clang is doing: see `sampler`.

#![cfg_attr(inside_worker, no_std)]
#![allow(unsafe_code, reason = "all of it is FFI")]

mod sampler;

use core::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    sync::atomic::{AtomicI32, Ordering::Relaxed},
};

const AT_FDCWD: c_int = -100;
const O_ACCMODE: c_int = 0o3;
const O_WRONLY_APPEND_CLOEXEC: c_int = 0o2_002_001;
const F_OK: c_int = 0;
const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;

#[repr(C)]
struct IoVec(*const u8, usize);

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    fn openat(folder: c_int, path: *const c_char, flags: c_int, ...) -> c_int;
    fn fstatat(folder: c_int, path: *const c_char, status: *mut c_void, flags: c_int) -> c_int;
    fn faccessat(folder: c_int, path: *const c_char, mode: c_int, flags: c_int) -> c_int;
    fn readlink(path: *const c_char, buffer: *mut u8, size: usize) -> isize;
    fn writev(descriptor: c_int, parts: *const IoVec, count: c_int) -> isize;
    fn getenv(name: *const c_char) -> *const c_char;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn perror(prefix: *const c_char);
    safe fn abort() -> !;
}

/// The log's descriptor, or -1 in a program whose files do not count.
static LOG: AtomicI32 = AtomicI32::new(-1);

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = open_log;

extern "C" fn open_log() {
    variable(c"UKFORGE_STACK_DUMP").into_iter().for_each(sampler::install);
    let is_counted = variable(c"UKFORGE_WRAPPED_CLANG").is_none_or(is_clang);
    if let Some(path) = variable(c"UKFORGE_ACCESS_LOG").filter(|_| is_counted) {
        // SAFETY: the path is a C string.
        LOG.store(unsafe { openat(AT_FDCWD, path.as_ptr(), O_WRONLY_APPEND_CLOEXEC) }, Relaxed);
    }
}

fn variable(name: &CStr) -> Option<&CStr> {
    // SAFETY: while libraries load, no other thread can change a variable, which is a C string.
    unsafe {
        let value = getenv(name.as_ptr());
        (!value.is_null()).then(|| CStr::from_ptr(value))
    }
}

/// Whether this program's file has the name `wrapped`, or that of another clang.
fn is_clang(wrapped: &CStr) -> bool {
    let mut program = [0; 4096];
    // SAFETY: the path is a C string, and the buffer has the size that is given.
    unsafe { readlink(c"/proc/self/exe".as_ptr(), program.as_mut_ptr(), program.len()) };
    let name = program.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    name.starts_with(b"clang") || name.starts_with(wrapped.to_bytes_with_nul())
}

/// Logs `path` under `letter`, or as absent. A write that succeeds leaves `errno` alone.
///
/// # Safety
/// `path` is a C string.
unsafe fn log(path: *const c_char, letter: u8, has_succeeded: bool) {
    let log = LOG.load(Relaxed);
    if log < 0 {
        return;
    }
    let letter = if has_succeeded { letter } else { b'a' };
    // SAFETY: the caller promises it.
    let path = unsafe { CStr::from_ptr(path) }.to_bytes_with_nul();
    let record = [IoVec(&letter, 1), IoVec(path.as_ptr(), path.len())];
    // SAFETY: both parts point to as many bytes as they say.
    if unsafe { writev(log, record.as_ptr(), 2) } != path.len() as isize + 1 {
        // SAFETY: the text is a C string.
        unsafe { perror(c"error: cannot write to the temporary folder".as_ptr()) };
        // A log with a hole in it could make a stale result look fresh.
        abort();
    }
}

/// Exports one function under each of the names that the C library has for it.
macro_rules! replace {
    ([$($name:ident),*] $parameters:tt -> $result:ty $body:block) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name $parameters -> $result $body
    )*};
}

// Without `O_CREAT` there is no `mode`, and what stands in its register is ignored.
replace!([open, open64, __open_2, __open64_2]
(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller keeps the contract of `open`, which is that of `openat`.
    unsafe {
        let descriptor = openat(AT_FDCWD, path, flags, mode);
        log(path, if flags & O_ACCMODE == 0 { b'o' } else { b'w' }, descriptor >= 0);
        descriptor
    }
});

replace!([stat, stat64] (path: *const c_char, status: *mut c_void) -> c_int {
    // SAFETY: the caller keeps the contract of `stat`, which is that of `fstatat`.
    unsafe {
        let result = fstatat(AT_FDCWD, path, status, 0);
        log(path, b's', result == 0);
        result
    }
});

// A program that was built with glibc before 2.33 calls these for `stat`.
replace!([__xstat, __xstat64] (_version: c_int, path: *const c_char, status: *mut c_void) -> c_int {
    // SAFETY: the contracts are the same, and 64-bit systems have one layout of `status`.
    unsafe { stat(path, status) }
});

// A file that is found and matters is also opened, so only absence is logged.
replace!([access] (path: *const c_char, mode: c_int) -> c_int {
    // SAFETY: the caller keeps the contract of `access`, which is that of `faccessat`.
    unsafe {
        let result = faccessat(AT_FDCWD, path, mode, 0);
        if result != 0 && mode == F_OK {
            log(path, b'a', false);
        }
        result
    }
});

// C++'s streams open files with this, and it does not call the `open` above.
replace!([fopen, fopen64] (path: *const c_char, mode: *const c_char) -> *mut c_void {
    type Fopen = unsafe extern "C" fn(*const c_char, *const c_char) -> *mut c_void;
    // SAFETY: the C library's `fopen` has this type, and the caller keeps its contract.
    unsafe {
        let real = core::mem::transmute::<*mut c_void, Fopen>(dlsym(RTLD_NEXT, c"fopen".as_ptr()));
        let stream = real(path, mode);
        log(path, if *mode as u8 == b'r' { b'o' } else { b'w' }, !stream.is_null());
        stream
    }
});

// Clang calls this for `__DATE__`, `__TIME__` and `__TIMESTAMP__`, unless it is given a date.
replace!([localtime] (time: *const c_void) -> *mut c_void {
    type Localtime = unsafe extern "C" fn(*const c_void) -> *mut c_void;
    // SAFETY: the C library's `localtime` has this type, and the caller keeps its contract.
    unsafe {
        log(c"".as_ptr(), b't', true);
        core::mem::transmute::<*mut c_void, Localtime>(dlsym(RTLD_NEXT, c"localtime".as_ptr()))(time)
    }
});

#[cfg(inside_worker)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    abort()
}
