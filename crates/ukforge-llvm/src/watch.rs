//! Waits for a job's reply, and measures the job if that takes a while.

use std::{
    fs,
    os::{fd::AsFd, unix::net::UnixStream},
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    unistd::{Pid, SysconfVar, getpgid, sysconf},
};
use procfs_core::{FromRead, process::StatM};

use crate::{Budget, Exceeded, Fault};

/// How soon a job notices that it has been cancelled.
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);
/// The bounds on the time between two measurements.
const MIN_INTERVAL: Duration = Duration::from_millis(40);
const MAX_INTERVAL: Duration = Duration::from_millis(250);
/// Listing many processes is slow, so the wait is this many times as long as the last measurement.
const WAIT_PER_MEASUREMENT: u32 = 200;

/// Why a job must not go on.
pub(crate) enum Stop {
    Cancelled(Fault),
    Over(Exceeded),
}

/// One running job's share of a budget.
pub(crate) struct Watch<'a> {
    budget: &'a Budget,
    worker: Pid,
    memory: u64,
    /// The most that this job has been seen to hold.
    pub(crate) peak_memory: u64,
    /// The largest of the processes that the worker had spawned, when last measured.
    pub(crate) tool: Option<Pid>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(budget: &'a Budget, worker: Pid) -> Self {
        Self { budget, worker, memory: 0, peak_memory: 0, tool: None }
    }

    /// Returns once `socket` has a reply, or has closed.
    pub(crate) fn wait(&mut self, socket: &UnixStream) -> Result<(), Stop> {
        if !self.budget.is_watched() {
            return Ok(());
        }
        let mut due = Instant::now() + MIN_INTERVAL;
        while !is_readable(socket, CANCEL_INTERVAL.min(self.budget.time_left())) {
            let now = Instant::now();
            if let Some(fault) = self.budget.stop() {
                return Err(Stop::Cancelled(fault));
            } else if now >= due || self.budget.time_left().is_zero() {
                self.measure()?;
                due =
                    now + (now.elapsed() * WAIT_PER_MEASUREMENT).clamp(MIN_INTERVAL, MAX_INTERVAL);
            }
        }
        if self.budget.is_tight() {
            self.account(resident_bytes(self.worker));
            if let Some(memory @ Exceeded::Memory { .. }) = self.budget.exceeded() {
                return Err(Stop::Over(memory));
            }
        }
        Ok(())
    }

    fn measure(&mut self) -> Result<(), Stop> {
        let tools: Vec<(u64, Pid)> =
            spawned_by(self.worker).map(|tool| (resident_bytes(tool), tool)).collect();
        self.tool = tools.iter().max().map(|&(_, tool)| tool);
        self.account(resident_bytes(self.worker) + tools.iter().map(|tool| tool.0).sum::<u64>());
        self.budget.exceeded().map_or(Ok(()), |exceeded| Err(Stop::Over(exceeded)))
    }

    fn account(&mut self, memory: u64) {
        self.budget.account(self.memory, memory);
        self.memory = memory;
        self.peak_memory = self.peak_memory.max(memory);
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.account(0);
    }
}

/// Waits for at most `limit`.
pub(crate) fn is_readable(socket: &UnixStream, limit: Duration) -> bool {
    let limit = PollTimeout::try_from(limit.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX);
    match poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], limit) {
        Ok(ready) => ready > 0,
        // The read that follows reports any other error.
        Err(error) => error != Errno::EINTR,
    }
}

/// The rest of a worker's process group. Not every kernel lists a process's children.
fn spawned_by(worker: Pid) -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    processes.map(Pid::from_raw).filter(move |&id| id != worker && getpgid(Some(id)) == Ok(worker))
}

/// 0 for a process that has ended.
pub(crate) fn resident_bytes(process: Pid) -> u64 {
    let pages =
        StatM::from_file(format!("/proc/{process}/statm")).map_or(0, |sizes| sizes.resident);
    pages * sysconf(SysconfVar::PAGE_SIZE).ok().flatten().map_or(4096, |bytes| bytes as u64)
}
