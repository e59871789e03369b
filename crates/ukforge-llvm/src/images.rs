//! The worker program and the libraries that it loads, as files that can be executed.

use std::{
    fs::File,
    io::{self, Read},
    os::fd::AsRawFd,
    path::PathBuf,
    process,
};

use nix::{
    errno::Errno,
    libc,
    sys::{
        memfd::{MFdFlags, memfd_create},
        resource::{Resource, getrlimit},
        statvfs::{FsFlags, fstatvfs},
    },
};
use ukforge_worker::embedded;

use crate::{Budget, JobError, Toolchain, process::cannot_start, shim};

pub(crate) struct Images {
    /// These two are in memory, so nothing has to be installed.
    pub(crate) program: File,
    pub(crate) preload: File,
    /// The error says why the front end cannot be resident.
    pub(crate) shim: Result<Shim, String>,
}

pub(crate) struct Shim {
    pub(crate) path: PathBuf,
    /// A copy in memory, if its file system lets nothing be executed.
    copy: Option<File>,
}

impl Images {
    pub(crate) fn new(toolchain: &Toolchain, budget: &Budget) -> Result<Self, JobError> {
        let file = |bytes: &[u8]| in_memory(bytes, bytes.len() as u64).map_err(cannot_start);
        Ok(Self {
            program: file(embedded::PROGRAM)?,
            preload: file(embedded::PRELOAD)?,
            shim: shim::find_or_build(toolchain, budget).and_then(Shim::open),
        })
    }
}

impl Shim {
    fn open(path: PathBuf) -> Result<Self, String> {
        let copy = |file: File| {
            let is_refused = fstatvfs(&file)?.flags().contains(FsFlags::ST_NOEXEC);
            is_refused.then(|| in_memory(&file, file.metadata()?.len())).transpose()
        };
        match File::open(&path).and_then(copy) {
            Ok(copy) => Ok(Self { path, copy }),
            Err(error) => Err(format!("cannot read {}: {error}", path.display())),
        }
    }

    /// Where a worker can load it from.
    pub(crate) fn loadable_path(&self) -> PathBuf {
        let of_copy = |copy: &File| format!("/proc/{}/fd/{}", process::id(), copy.as_raw_fd());
        self.copy.as_ref().map_or_else(|| self.path.clone(), |copy| of_copy(copy).into())
    }
}

pub(crate) fn in_memory(mut content: impl Read, length: u64) -> io::Result<File> {
    // Writing past the limit would end this process with a signal.
    if getrlimit(Resource::RLIMIT_FSIZE).is_ok_and(|(limit, _)| limit < length) {
        return Err(io::Error::other(format!("`ulimit -f` must allow files of {length} bytes")));
    }
    let create = |flags| memfd_create("ukforge-worker", MFdFlags::MFD_CLOEXEC | flags);
    let descriptor = match create(MFdFlags::from_bits_retain(libc::MFD_EXEC)) {
        // Linux before 6.3 does not know the flag, and lets every such file be executed.
        Err(Errno::EINVAL) => create(MFdFlags::empty())?,
        Err(Errno::EACCES) => {
            return Err(io::Error::other("the sysctl `vm.memfd_noexec` must be 0 or 1"));
        }
        created => created?,
    };
    // A host may have closed its standard descriptors. A copy is never one of those, which the
    // worker's own would overwrite.
    let mut file = File::from(descriptor.try_clone()?);
    io::copy(&mut content, &mut file).map(|_| file)
}
