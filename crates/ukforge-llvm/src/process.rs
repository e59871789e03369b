//! One worker process, from its start to its end.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{fs::FileExt, net::UnixStream, process::CommandExt},
    },
    path,
    process::{Child, Command},
    sync::{Mutex, PoisonError},
};

use nix::{
    sys::{
        memfd::{MFdFlags, memfd_create},
        resource::{Resource, getrlimit},
        signal::{Signal, killpg},
    },
    unistd::Pid,
};
use tempfile::TempDir;
use ukforge_worker::{
    embedded,
    protocol::{Fault, Request, Start, Version, Wire, receive, send},
};

use crate::{Done, JobError, Toolchain, device_headers};

/// A log is cut here. Clang stops at 20 errors, but not at any number of warnings.
const LONGEST_LOG: u64 = 1 << 20;

/// These would change what clang and lld make, unseen by any manifest or command line.
const HIDDEN_INPUTS: [&str; 9] = [
    "CCC_OVERRIDE_OPTIONS",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "HIP_DEVICE_LIB_PATH",
    "LD_PRELOAD",
    "LLD_REPRODUCE",
    "LLD_VERSION",
];

/// The worker program and its shim, as files in memory: nothing has to be installed, and no folder
/// has to allow execution.
pub(crate) struct Images {
    program: File,
    shim: Option<Shim>,
}

/// Its megabytes are copied while the first worker loads LLVM, since only a job reads them.
struct Shim {
    file: File,
    bytes: &'static [u8],
    is_filled: Mutex<bool>,
}

impl Shim {
    fn fill(&self) -> io::Result<()> {
        let mut is_filled = self.is_filled.lock().unwrap_or_else(PoisonError::into_inner);
        if !*is_filled {
            self.file.write_all_at(self.bytes, 0)?;
            *is_filled = true;
        }
        Ok(())
    }
}

impl Images {
    pub(crate) fn new(toolchain: &Toolchain) -> Result<Self, JobError> {
        let in_memory = |name: &str, bytes: &[u8]| -> io::Result<File> {
            // A host may have closed its standard descriptors. A copy is never one of those, which
            // the worker's own would overwrite.
            let mut file = File::from(memfd_create(name, MFdFlags::MFD_CLOEXEC)?.try_clone()?);
            file.write_all(bytes).map(|()| file)
        };
        let largest = toolchain.shim().map_or(0, <[u8]>::len).max(embedded::PROGRAM.len());
        // Writing past the limit would end this process with a signal.
        if getrlimit(Resource::RLIMIT_FSIZE).is_ok_and(|(limit, _)| limit < largest as u64) {
            let cause = format!("`ulimit -f` must allow files of {largest} bytes");
            return Err(cannot_start(io::Error::other(cause)));
        }
        let shim = toolchain.shim().ok().map(|bytes| {
            Ok(Shim { file: in_memory("ukforge-shim", &[])?, bytes, is_filled: false.into() })
        });
        Ok(Self {
            program: in_memory("ukforge-worker", embedded::PROGRAM).map_err(cannot_start)?,
            shim: shim.transpose().map_err(cannot_start)?,
        })
    }
}

pub(crate) struct Worker {
    child: Child,
    socket: UnixStream,
    log: File,
    scratch: TempDir,
    wear: u32,
}

impl Worker {
    pub(crate) fn start(
        toolchain: &Toolchain,
        images: &Images,
    ) -> Result<(Self, Version), JobError> {
        let mut worker = Self::spawn(images).map_err(cannot_start)?;
        let installation = &toolchain.installation;
        let start = Start {
            libllvm: installation.libllvm.clone(),
            libclang_cpp: installation.libclang_cpp.clone().filter(|_| images.shim.is_some()),
            clang: installation.clang.clone(),
            resources: installation.resources.clone(),
            lld: installation.lld(),
            scratch: worker.scratch.path().to_owned(),
            headers: device_headers(),
        };
        let sent = send(&worker.socket, &Request::from(start));
        images.shim.iter().try_for_each(Shim::fill).map_err(cannot_start)?;
        match worker.reply::<Version>(sent) {
            Ok(done) => Ok((worker, done.output)),
            Err(JobError { fault: Fault::Crashed { how }, log }) => {
                Err(JobError { log, ..cannot_start(io::Error::other(how)) })
            }
            Err(error) => Err(error),
        }
    }

    fn spawn(images: &Images) -> io::Result<Self> {
        let temporary = path::absolute(tempfile::env::temp_dir())?;
        let scratch = TempDir::with_prefix_in("ukforge-", temporary)?;
        let log_path = scratch.path().join("log");
        let log =
            File::options().read(true).append(true).create_new(true).open(log_path)?.try_clone()?;
        let (socket, their_socket) =
            UnixStream::pair().and_then(|(a, b)| Ok((a.try_clone()?, b.try_clone()?)))?;
        let mut command = Command::new(format!("/proc/self/fd/{}", images.program.as_raw_fd()));
        for name in HIDDEN_INPUTS {
            command.env_remove(name);
        }
        let child = command
            .arg0("ukforge-worker")
            // Fixes `__DATE__` and `__TIME__`.
            .env("SOURCE_DATE_EPOCH", "0")
            .stdin(OwnedFd::from(their_socket))
            .stdout(images.shim.as_ref().map_or(&log, |shim| &shim.file).try_clone()?)
            .stderr(log.try_clone()?)
            // A group of its own, so that one signal also reaches the tools that it spawns.
            .process_group(0)
            .spawn()?;
        Ok(Self { child, socket, log, scratch, wear: 0 })
    }

    pub(crate) fn run<T: Wire>(&mut self, request: &Request) -> Result<Done<T>, JobError> {
        self.wear += request.wear();
        self.reply(send(&self.socket, request))
    }

    fn reply<T: Wire>(&mut self, sent: io::Result<()>) -> Result<Done<T>, JobError> {
        let reply = sent.and_then(|()| receive(&self.socket));
        let reply = reply.unwrap_or_else(|_| Err(Fault::Crashed { how: self.stop() }));
        let log = self.take_log().unwrap_or_else(|error| format!("cannot read the log: {error}"));
        match reply {
            Ok(output) => Ok(Done { output, log }),
            Err(fault) => Err(JobError { fault, log }),
        }
    }

    pub(crate) fn is_worn_out(&self) -> bool {
        self.wear >= Request::LIFE
    }

    pub(crate) fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    fn take_log(&self) -> io::Result<String> {
        let length = self.log.metadata()?.len();
        if length == 0 {
            return Ok(String::new());
        }
        let mut bytes = vec![0; length.min(LONGEST_LOG) as usize];
        self.log.read_exact_at(&mut bytes, 0)?;
        self.log.set_len(0)?;
        // Files that came from memory are known to the user by their names alone.
        let scratch = self.scratch.path().display();
        let log = String::from_utf8_lossy(&bytes).replace(&format!("{scratch}/include/"), "");
        Ok(log.replace(&format!("{scratch}/source/"), ""))
    }

    /// Ends the process and its children, and says how it ended.
    fn stop(&mut self) -> String {
        self.kill();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    fn kill(&mut self) {
        // Once the process has been waited for, its id may be somebody else's.
        if self.is_alive() {
            // It fails only if the group is gone already.
            let _ = killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGKILL);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
        // While the system takes the process apart. `TempDir` removes anything that is left.
        let _ = fs::remove_dir_all(&self.scratch);
        self.stop();
    }
}

fn cannot_start(error: io::Error) -> JobError {
    Fault::Environment { message: format!("cannot start an LLVM worker: {error}") }.into()
}
