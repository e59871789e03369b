//! One worker process, from its start to its end.

use std::{
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{fs::FileExt, net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::{self, Child, Command},
    time::Duration,
};

use nix::{
    sys::{
        signal::{Signal, kill, killpg},
        statvfs::{Statvfs, statvfs},
        wait::{Id, WaitPidFlag, WaitStatus, waitid},
    },
    unistd::Pid,
};
use tempfile::TempDir;
use ukforge_worker::protocol::{
    self as job, ACCESS_LOG, CRASH_FAULT, Reply, Request, SOURCE_FOLDER, Start, Version, Wire,
    receive, send,
};

use crate::{
    Budget, Done, Exceeded, Fault, Installation, JobError, device_headers, fault,
    images::{Images, Shim},
    request, stack_dump,
    watch::{self, Stop, Watch},
};

/// How long a job that is over budget has to say where it is.
const STACK_DUMP_TIMEOUT: Duration = Duration::from_millis(500);
/// A worker that has grown past this is replaced, since its heap would not shrink again.
const MAX_KEPT_BYTES: u64 = 256 << 20;
/// A worker is also replaced after this many jobs that leak memory.
const MAX_LEAKY_JOBS: u32 = 1000;
/// A temporary folder with less room than this counts as full.
const MIN_FREE_BYTES: u64 = 1 << 20;
/// A log is cut here. Clang stops at 20 errors, but not at any number of warnings.
const MAX_LOG_BYTES: u64 = 1 << 20;

/// These would change what clang and lld make, unseen by any manifest or command line.
pub(crate) const HIDDEN_INPUTS: [&str; 9] = [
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

pub(crate) struct Worker {
    child: Child,
    /// The process that started it. A fork of that one must leave it and its files alone.
    host: u32,
    socket: UnixStream,
    log: File,
    scratch: TempDir,
    leaky_jobs_run: u32,
    must_be_replaced: bool,
    /// Once the process has been waited for, its id may be somebody else's.
    is_reaped: bool,
}

impl Worker {
    pub(crate) fn start(
        installation: &Installation,
        images: &Images,
        budget: &Budget,
    ) -> Result<(Self, Version), JobError> {
        let mut worker = Self::spawn(images).map_err(cannot_start)?;
        let start = Start {
            major: installation.major,
            libllvm: installation.libllvm.clone(),
            libclang_cpp: installation.libclang_cpp.clone(),
            shim: images.shim.as_ref().ok().map(Shim::loadable_path),
            clang: installation.clang.clone(),
            wrapped: installation.wrapped.clone(),
            resources: installation.resources.clone(),
            lld: installation.lld(),
            scratch: worker.scratch.path().to_owned(),
            headers: device_headers(),
        };
        match worker.run(&start.into(), budget) {
            Ok(done) => Ok((worker, done.output)),
            Err(error) => Err(match &error.fault {
                Fault::Crashed { how } if !error.is_environment() => {
                    JobError { fault: cannot_start(io::Error::other(&**how)).fault, ..error }
                }
                _ => error,
            }),
        }
    }

    fn spawn(images: &Images) -> io::Result<Self> {
        let program = format!("/proc/self/fd/{}", images.program.as_raw_fd());
        if !Path::new(&program).exists() {
            return Err(io::Error::other("it is run through /proc, which must be mounted"));
        }
        let scratch = crate::temp_dir()?;
        // A host may have closed its standard descriptors, and a copy is never one of those.
        let log = File::options().read(true).append(true).create_new(true).clone();
        let log = log.open(scratch.path().join("log"))?.try_clone()?;
        let (socket, their_socket) =
            UnixStream::pair().and_then(|(a, b)| Ok((a.try_clone()?, b.try_clone()?)))?;
        let access_log = scratch.path().join(ACCESS_LOG);
        File::create_new(&access_log)?;
        let mut command = Command::new(program);
        for name in HIDDEN_INPUTS {
            command.env_remove(name);
        }
        let child = command
            .arg0("ukforge-worker")
            .env("LD_PRELOAD", "/proc/self/fd/1")
            .env("UKFORGE_ACCESS_LOG", access_log)
            // This fixes `__DATE__` and `__TIME__`.
            .env("SOURCE_DATE_EPOCH", "0")
            // Symbolising would add seconds to the stack dump of a tool that is over budget.
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            // Where clang's name leads to ccache, a hit of its would hide the files that clang reads.
            .env("CCACHE_DISABLE", "1")
            .stdin(OwnedFd::from(their_socket))
            .stdout(images.preload.try_clone()?)
            .stderr(log.try_clone()?)
            // It gets a group of its own, so that one signal also reaches the tools that it spawns.
            .process_group(0)
            .spawn()?;
        let (host, leaky_jobs_run, must_be_replaced) = (process::id(), 0, false);
        Ok(Self {
            child,
            host,
            socket,
            log,
            scratch,
            leaky_jobs_run,
            must_be_replaced,
            is_reaped: false,
        })
    }

    pub(crate) fn run<T: Wire>(
        &mut self,
        request: &Request,
        budget: &Budget,
    ) -> Result<Done<T>, JobError> {
        self.leaky_jobs_run += u32::from(request::leaks_memory(request));
        // A worker that has been stopped by a signal neither reads nor writes.
        let timeout = Some(budget.time_left().max(STACK_DUMP_TIMEOUT));
        let _ = (self.socket.set_write_timeout(timeout), self.socket.set_read_timeout(timeout));
        let sent = send(&self.socket, request);
        let mut watch = Watch::new(budget, self.id());
        match watch.wait(&self.socket) {
            Ok(()) => {}
            Err(Stop::Over(exceeded)) => return Err(self.interrupt(exceeded, watch.tool, budget)),
            Err(Stop::Cancelled(fault)) => {
                self.stop();
                return Err(fault.into());
            }
        }
        self.must_be_replaced = request::sets_llvm_options(request)
            || watch.peak_memory > MAX_KEPT_BYTES
            || self.leaky_jobs_run >= MAX_LEAKY_JOBS;
        let reply: Reply<T> = match sent.and_then(|()| receive(&self.socket)) {
            Ok(reply) => reply,
            Err(_) => Err(self.fault_of_crash()),
        };
        let log = self.take_log().unwrap_or_else(|error| format!("cannot read the log: {error}"));
        match reply {
            Ok((output, inputs)) => Ok(Done { output, log, inputs }),
            Err(fault) => Err(JobError { fault: self.blame(fault::from_worker(fault)), log }),
        }
    }

    /// A tool that cannot write has no log in which to say so, and would seem to reject its input.
    fn blame(&self, fault: Fault) -> Fault {
        let folder = self.scratch.path();
        let is_short = |space: Statvfs| {
            space.blocks() > 0 && space.blocks_available() * space.fragment_size() < MIN_FREE_BYTES
        };
        if !statvfs(folder).is_ok_and(is_short) {
            return fault;
        }
        let folder = folder.parent().unwrap_or(folder).display();
        let message =
            format!("the job failed, and {folder} is full; make room there, or set TMPDIR");
        Fault::Environment { message }
    }

    /// What the worker has said that an exit of its own would mean, or else how it ended.
    fn fault_of_crash(&mut self) -> job::Fault {
        let how = self.stop();
        let foreseen = File::open(self.scratch.path().join(CRASH_FAULT)).and_then(receive);
        foreseen.ok().filter(|_| !fault::was_killed(&how)).unwrap_or(job::Fault::Crashed { how })
    }

    /// Ends a job that is over budget, after asking it or its spawned `tool` where it is.
    fn interrupt(&mut self, exceeded: Exceeded, tool: Option<Pid>, budget: &Budget) -> JobError {
        let (time, peak_memory) = (budget.elapsed(), budget.whole().peak_memory());
        let _ = self.socket.set_write_timeout(Some(STACK_DUMP_TIMEOUT));
        let is_asked = match tool {
            Some(tool) => kill(tool, Signal::SIGABRT).is_ok(),
            None => send(&self.socket, &Request::Interrupt).is_ok(),
        };
        if is_asked {
            watch::is_readable(&self.socket, STACK_DUMP_TIMEOUT);
        }
        self.stop();
        let mut log = self.take_log().unwrap_or_default();
        let stack_dump::Activity { phase, pass, function } = stack_dump::take(&mut log);
        let phase = phase.unwrap_or(budget.phase()).into();
        let [pass, function] = [pass, function].map(|name| name.map(Box::from));
        let fault = Fault::OverBudget { exceeded, time, peak_memory, phase, pass, function };
        JobError { fault, log }
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub(crate) fn memory(&self) -> u64 {
        watch::resident_bytes(self.id())
    }

    pub(crate) fn can_run_again(&self) -> bool {
        self.host == process::id()
            && !self.must_be_replaced
            && self.status() == Some(WaitStatus::StillAlive)
    }

    /// Leaves a dead process unreaped, so that its group can still be signalled.
    fn status(&self) -> Option<WaitStatus> {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        waitid(Id::Pid(self.id()), flags).ok().filter(|_| !self.is_reaped)
    }

    fn take_log(&self) -> io::Result<String> {
        let length = self.log.metadata()?.len();
        if length == 0 {
            return Ok(String::new());
        }
        let mut bytes = vec![0; length.min(MAX_LOG_BYTES) as usize];
        self.log.read_exact_at(&mut bytes, 0)?;
        self.log.set_len(0)?;
        // Files that came from memory are known to the user by their names alone.
        let scratch = self.scratch.path().display();
        let log = String::from_utf8_lossy(&bytes).replace(&format!("{scratch}/include/"), "");
        Ok(log.replace(&format!("{scratch}/{SOURCE_FOLDER}/"), ""))
    }

    /// Ends the process and its children, and says how it ended.
    fn stop(&mut self) -> String {
        self.kill();
        self.is_reaped = true;
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    fn kill(&mut self) {
        // A worker that has died may have left a tool running.
        if self.status().is_some() {
            // It fails only if the group is gone already.
            let _ = killpg(self.id(), Signal::SIGKILL);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.host != process::id() {
            return self.scratch.disable_cleanup(true);
        }
        self.kill();
        // The files go while the system takes the process apart. `TempDir` removes any that are left.
        let _ = fs::remove_dir_all(&self.scratch);
        self.stop();
    }
}

pub(crate) fn cannot_start(error: io::Error) -> JobError {
    Fault::Environment { message: format!("cannot start an LLVM worker: {error}") }.into()
}
