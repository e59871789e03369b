//! Says what a running LLVM is doing, at no cost until it is asked.
//!
//! LLVM names its pass and function only when it crashes. So on `SIGURG` the process is copied, and
//! the copy crashes with its standard error in a file.

use core::{
    ffi::{CStr, c_int, c_long},
    sync::atomic::{AtomicI32, Ordering::Relaxed},
};

use super::{AT_FDCWD, LOG, O_WRONLY_APPEND_CLOEXEC, openat};

const SIGABRT: c_int = 6;
const SIGKILL: c_long = 9;
const SIGCHLD: c_long = 17;
const SIGURG: c_int = 23;
const PR_SET_PDEATHSIG: c_int = 1;
const PR_SET_DUMPABLE: c_int = 4;
const SYS_CLONE: c_long = if cfg!(target_arch = "x86_64") { 56 } else { 220 };
/// The copy may have been made in the middle of `malloc`, and then hangs.
const COPY_SECONDS: u32 = 2;

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn syscall(number: c_long, ...) -> c_long;
    fn prctl(option: c_int, ...) -> c_int;
    fn dup2(from: c_int, to: c_int) -> c_int;
    safe fn alarm(seconds: u32) -> u32;
    safe fn getpid() -> c_int;
    safe fn kill(process: c_int, number: c_int) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

static DUMP: AtomicI32 = AtomicI32::new(-1);

pub(crate) fn install(dump: &CStr) {
    // SAFETY: the path is a C string, and the handler makes only calls that a signal allows.
    unsafe {
        // A compiler must not outlive a wrapper that is killed.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
            DUMP.store(openat(AT_FDCWD, dump.as_ptr(), O_WRONLY_APPEND_CLOEXEC), Relaxed);
            signal(SIGURG, crash_a_copy);
        }
    }
}

extern "C" fn crash_a_copy(_: c_int) {
    const NONE: c_long = 0;
    // SAFETY: this `clone` is `fork` without its locks, which the interrupted code may hold. Only the
    // copy changes its descriptors, and it never returns to that code.
    unsafe {
        if syscall(SYS_CLONE, SIGCHLD, NONE, NONE, NONE, NONE) == 0 {
            LOG.store(-1, Relaxed);
            prctl(PR_SET_DUMPABLE, NONE);
            alarm(COPY_SECONDS);
            if [1, 2].into_iter().all(|stream| dup2(DUMP.load(Relaxed), stream) >= 0) {
                kill(getpid(), SIGABRT);
            }
            _exit(1);
        }
    }
}
