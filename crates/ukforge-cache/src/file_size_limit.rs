//! The process's limit on the size of files, `ulimit -f`.
//!
//! A write beyond it ends the process with `SIGXFSZ`. A library may not change what its host does
//! with signals, so the stores keep clear of the limit instead.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

use crate::error::{Problem, Result};

pub(crate) fn get() -> Option<u64> {
    getrlimit(Resource::RLIMIT_FSIZE)
        .ok()
        .map(|(soft, _)| soft)
        .filter(|&soft| soft != RLIM_INFINITY)
}

pub(crate) fn check(length: usize) -> Result<()> {
    if get().is_some_and(|limit| length as u64 > limit) {
        Err(Problem::FileSizeLimit)
    } else {
        Ok(())
    }
}
