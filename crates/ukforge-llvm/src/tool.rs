//! Runs a program of the user's own toolchain: within a budget, and with a record of its files.

use std::{
    cell::Cell,
    collections::HashSet,
    ffi::OsStr,
    fs::{self, File},
    io::{self, Read},
    ops::ControlFlow,
    os::{
        fd::{AsFd, AsRawFd},
        unix::{ffi::OsStrExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{self, Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, SystemTime},
};

use nix::{
    poll::{PollFd, PollFlags, poll},
    sys::{
        signal::{Signal, kill, killpg},
        wait::{Id, WaitPidFlag, waitid},
    },
    unistd::{Pid, SysconfVar, sysconf},
};
use procfs_core::{FromRead, process::Stat};
use tempfile::NamedTempFile;
use ukforge_worker::{embedded::PRELOAD, protocol::Inputs};

pub use crate::stack_dump::Activity;
use crate::{
    Budget, environment::find_program, images::in_memory, loader::Dependencies, stack_dump,
    watch::resident_bytes,
};

const TICK_MILLISECONDS: u8 = 40;
const DUMP_TIMEOUT: Duration = Duration::from_millis(500);
/// A copy of clang that was made in the middle of `malloc` hangs or dies before its dump is whole.
const DUMP_ATTEMPTS: usize = 3;
/// What a compiler reads below these says nothing about its output.
const SYSTEM_FILES: [&str; 5] = ["/dev/null", "/dev/urandom", "/proc/", "/sys/", "/etc/localtime"];

/// The files of a program.
#[derive(Debug)]
pub struct Program {
    /// Its own, and those of LLVM's libraries.
    pub files: Vec<PathBuf>,
    /// Whether its accesses can be recorded, which takes the shared C library.
    pub is_recordable: bool,
}

impl Program {
    /// The one with this path, or this name on `PATH`.
    pub fn find(name: &str) -> Option<Self> {
        let path = find_program(name)?.canonicalize().ok()?;
        let dependencies = Dependencies::of(&path);
        let libraries = dependencies.iter().flat_map(Dependencies::of_llvm);
        Some(Self {
            files: [path.clone()].into_iter().chain(libraries).collect(),
            is_recordable: dependencies.as_ref().is_some_and(Dependencies::is_dynamic),
        })
    }
}

/// A tool that has been started. Dropping it ends the tool, with all that it has spawned.
#[derive(Debug)]
pub struct Tool {
    child: Child,
    is_reaped: bool,
    scratch: PathBuf,
    started: Duration,
    errors: NamedTempFile,
    accesses: NamedTempFile,
    dump: NamedTempFile,
    _preload: File,
    /// Its children are then copies, whose memory is its own.
    was_asked: Cell<bool>,
    /// The bytes that it and its children held when they were last measured.
    pub memory: u64,
    /// The most that `memory` has been.
    pub peak_memory: u64,
}

/// What a tool gave.
#[derive(Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Those outside the scratch folder.
    pub inputs: Inputs,
    pub cpu_time: Duration,
}

impl Tool {
    /// `scratch` gets its temporary files. The tool ends when the calling thread does.
    pub fn start(mut command: Command, scratch: &Path) -> io::Result<Self> {
        let file = || NamedTempFile::new_in(scratch);
        let (errors, accesses, dump) = (file()?, file()?, file()?);
        let preload = in_memory(PRELOAD, PRELOAD.len() as u64)?;
        let mut libraries = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        libraries.push(format!(" /proc/{}/fd/{}", process::id(), preload.as_raw_fd()));
        command.env("LD_PRELOAD", libraries).env("UKFORGE_ACCESS_LOG", accesses.path());
        command.env("UKFORGE_STACK_DUMP", dump.path()).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command.env("TMPDIR", scratch).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.reopen()?);
        Ok(Self {
            started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            child: command.spawn()?,
            is_reaped: false,
            scratch: scratch.into(),
            errors,
            accesses,
            dump,
            _preload: preload,
            was_asked: false.into(),
            memory: 0,
            peak_memory: 0,
        })
    }

    /// Waits for its end, and counts its memory against `budget`. `watch` is called many times a
    /// second, and can give up waiting.
    pub fn wait<B>(
        &mut self,
        budget: &Budget,
        watch: impl FnMut(&Self) -> ControlFlow<B>,
    ) -> io::Result<ControlFlow<B, Finished>> {
        let read = self.read_output(budget, watch);
        budget.account(std::mem::take(&mut self.memory), 0);
        let stdout = match read? {
            ControlFlow::Continue(stdout) => stdout,
            ControlFlow::Break(reason) => return Ok(ControlFlow::Break(reason)),
        };
        // Its times can be read for as long as it is not reaped.
        waitid(Id::Pid(self.id()), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)?;
        let (cpu_time, status) = (self.cpu_time(), self.child.wait()?);
        self.is_reaped = true;
        let (stderr, inputs) = (fs::read(&self.errors)?, self.inputs()?);
        Ok(ControlFlow::Continue(Finished { status, stdout, stderr, inputs, cpu_time }))
    }

    /// Whether it has written to its standard error.
    pub fn has_complained(&self) -> bool {
        self.errors.as_file().metadata().is_ok_and(|file| file.len() > 0)
    }

    /// With that of the children for which it has waited.
    pub fn cpu_time(&self) -> Duration {
        let ticks = Stat::from_file(format!("/proc/{}/stat", self.id()))
            .map_or(0, |own| own.utime + own.stime + (own.cutime + own.cstime).unsigned_abs());
        let per_second = sysconf(SysconfVar::CLK_TCK).ok().flatten().unwrap_or(100);
        Duration::from_secs_f64(ticks as f64 / per_second as f64)
    }

    /// Asks a recordable clang what it is doing. It must write to its standard output, since the
    /// crash that gives the answer removes any other output.
    pub fn activity(&self) -> Activity {
        self.was_asked.set(true);
        let mut text = String::new();
        for _ in 0..DUMP_ATTEMPTS {
            text = self.ask_for_dump();
            if stack_dump::is_whole(&text) {
                break;
            }
        }
        stack_dump::take(&mut text)
    }

    /// Gives as much of it as is written in time.
    fn ask_for_dump(&self) -> String {
        const POLL: Duration = Duration::from_millis(10);
        let _ = self.dump.as_file().set_len(0);
        let _ = kill(self.id(), Signal::SIGURG);
        let mut text = String::new();
        for _ in 0..DUMP_TIMEOUT.as_millis() / POLL.as_millis() {
            thread::sleep(POLL);
            text = String::from_utf8_lossy(&fs::read(&self.dump).unwrap_or_default()).into_owned();
            if stack_dump::is_whole(&text) {
                break;
            }
        }
        text
    }

    fn id(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    fn read_output<B>(
        &mut self,
        budget: &Budget,
        mut watch: impl FnMut(&Self) -> ControlFlow<B>,
    ) -> io::Result<ControlFlow<B, Vec<u8>>> {
        let mut pipe = self.child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (mut output, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
        loop {
            if poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], TICK_MILLISECONDS)? > 0 {
                match pipe.read(&mut buffer)? {
                    0 => return Ok(ControlFlow::Continue(output)),
                    length => output.extend_from_slice(&buffer[..length]),
                }
                continue;
            }
            let now = if self.was_asked.get() { resident_bytes } else { tree_memory }(self.id());
            budget.account(std::mem::replace(&mut self.memory, now), now);
            self.peak_memory = self.peak_memory.max(now);
            if let ControlFlow::Break(reason) = watch(self) {
                return Ok(ControlFlow::Break(reason));
            }
        }
    }

    /// `preload/access_log.rs` in `ukforge-worker` writes the log.
    fn inputs(&self) -> io::Result<Inputs> {
        let (log, mut seen) = (fs::read(&self.accesses)?, HashSet::new());
        let mut inputs = Inputs { started: self.started, ..Inputs::default() };
        let records = log.split(|&byte| byte == 0).filter(|record| seen.insert(*record));
        for (letter, name) in records.filter_map(<[u8]>::split_first) {
            let path = PathBuf::from(OsStr::from_bytes(name));
            match letter {
                _ if path.starts_with(&self.scratch) => {}
                _ if SYSTEM_FILES.iter().any(|start| name.starts_with(start.as_bytes())) => {}
                b't' => inputs.uncacheable_reason = Some("it uses the time of day".into()),
                b'w' => inputs.uncacheable_reason = Some(format!("it writes `{}`", path.display())),
                b'a' => inputs.absent.push(path),
                _ => inputs.found.push(path),
            }
        }
        if log.is_empty() {
            inputs.uncacheable_reason = Some("its accesses to files could not be recorded".into());
        }
        Ok(inputs)
    }
}

impl Drop for Tool {
    fn drop(&mut self) {
        if !self.is_reaped {
            let _ = killpg(self.id(), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

/// Where the kernel lists no children, only the process itself counts.
fn tree_memory(process: Pid) -> u64 {
    let children = fs::read_to_string(format!("/proc/{process}/task/{process}/children"));
    let children = children.unwrap_or_default();
    let children = children.split_whitespace().filter_map(|id| id.parse().ok().map(Pid::from_raw));
    resident_bytes(process) + children.map(tree_memory).sum::<u64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_that_is_lost_or_pauses_still_names_the_pass() {
        let script = r#"
            exec >>"$UKFORGE_STACK_DUMP"
            answer() {
              ((asked++ >= $1)) || return
              echo 'Stack dump:'
              sleep 0.05
              printf '0.\tRunning pass "gvn" on module "a.c"\nStack dump without symbol names\n'
            }
            trap "answer $1" URG
            echo ready >&2
            while true; do sleep 0.01; done"#;
        for lost in ["0", "1"] {
            let (scratch, mut command) = (tempfile::tempdir().unwrap(), Command::new("bash"));
            command.args(["-c", script, "clang", lost]);
            let tool = Tool::start(command, scratch.path()).unwrap();
            while !tool.has_complained() {
                thread::sleep(Duration::from_millis(5));
            }
            assert_eq!(tool.activity().pass.as_deref(), Some("gvn"), "{lost} lost");
        }
    }
}
