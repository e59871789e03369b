//! The worker program and its shim, as open files that can be executed.

use std::{
    fs::File,
    io::{self, Read},
    path::PathBuf,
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

use crate::{JobError, SpawnReason, Toolchain, process::cannot_start, shim};

pub(crate) struct Images {
    /// It is in memory, so nothing has to be installed.
    pub(crate) program: File,
    pub(crate) shim: Result<Shim, SpawnReason>,
}

pub(crate) struct Shim {
    pub(crate) path: PathBuf,
    pub(crate) file: File,
}

impl Images {
    pub(crate) fn new(toolchain: &Toolchain) -> Result<Self, JobError> {
        let program = in_memory(embedded::PROGRAM, embedded::PROGRAM.len() as u64);
        let program = program.map_err(cannot_start)?;
        Ok(Self { program, shim: shim::find_or_build(toolchain).and_then(Shim::open) })
    }
}

impl Shim {
    fn open(path: PathBuf) -> Result<Self, SpawnReason> {
        let executable = |file: File| match fstatvfs(&file)?.flags().contains(FsFlags::ST_NOEXEC) {
            true => in_memory(&file, file.metadata()?.len()),
            false => file.try_clone(),
        };
        match File::open(&path).and_then(executable) {
            Ok(file) => Ok(Self { path, file }),
            Err(error) => Err(SpawnReason(format!("cannot read {}: {error}", path.display()))),
        }
    }
}

fn in_memory(mut content: impl Read, length: u64) -> io::Result<File> {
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
