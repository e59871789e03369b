//! Runs a compilation, and follows its worker's events while it runs.

use std::{
    io::{self, PipeReader, Read},
    ops::ControlFlow,
    os::fd::{AsFd, AsRawFd},
    panic,
    path::PathBuf,
    process,
    sync::{Arc, PoisonError},
    thread,
    time::Duration,
};

use nix::poll::{PollFd, PollFlags, poll};
use ukforge_engine::{Cache, Engine};
use ukforge_llvm::{
    Budget, Exceeded, Fault, Reminder, Toolchain,
    job::{self, Event, Trace},
};

use super::{Progress, Status, timeline::Timeline};
use crate::{CodeObject, Error, Input, Kernel, Options, input, request::Request, tocs::Tocs};

const POLL_MILLISECONDS: u8 = 10;
const FIRST_REMINDER: Duration = Duration::from_secs(2);

/// A compilation that can be run again and again, past the cache.
#[derive(Clone, Copy)]
pub(crate) struct ProfiledCompilation<'a> {
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) tocs: &'a Tocs,
    pub(crate) inputs: &'a [Input],
    pub(crate) options: &'a Options,
    pub(crate) observe: &'a (dyn Fn(Progress<'_>) + Sync),
}

/// What one run gave.
pub(super) struct Watched {
    pub(super) timeline: Timeline,
    /// `None` if the watcher ended the run.
    pub(super) result: Option<Result<Vec<u8>, Error>>,
    pub(super) files_read: Vec<PathBuf>,
    /// The IR of each input, if the front end finished.
    pub(super) modules: Vec<Input>,
}

impl ProfiledCompilation<'_> {
    /// Compiles, and shows `watcher` the timeline as it grows. `flags` tell a trial's progress from
    /// another's.
    pub(super) fn watch(
        self,
        flags: &[String],
        passes: bool,
        budget: &Arc<Budget>,
        mut watcher: impl FnMut(&Timeline) -> ControlFlow<()>,
    ) -> Result<Watched, Error> {
        let cannot_record = |error: io::Error| {
            let fault = Fault::Environment { message: format!("cannot record a profile: {error}") };
            Error::job(&input::names(self.inputs), Some(self.options.target))(fault.into())
        };
        // A pipe takes no disk, and leaves nothing behind.
        let (mut pipe, entrance) = io::pipe().map_err(cannot_record)?;
        let file = format!("/proc/{}/fd/{}", process::id(), entrance.as_raw_fd()).into();
        let mut options = self.options.clone();
        (options.fallback, options.split_kernels) = (false, false);
        options.trace = Some(Trace { file, passes });
        let modules = options.keep_modules.insert(Arc::default()).clone();
        // The worker is a new one, so that no earlier job's memory is counted.
        let engine = Engine::new(self.toolchain.clone(), Cache::off());
        let request = Request::new(&engine, self.tocs, self.inputs, &options, Arc::clone(budget))?;

        let (mut timeline, mut pending) = (Timeline::default(), Vec::new());
        let mut reminder = Reminder::after(FIRST_REMINDER);
        let result = thread::scope(|scope| {
            let compiling = thread::Builder::new().spawn_scoped(scope, || request.answer())?;
            loop {
                let is_over = compiling.is_finished();
                read_available(&mut pipe, &mut pending).inspect_err(|_| budget.cancel())?;
                take_events(&mut pending).into_iter().for_each(|event| timeline.add(event));
                let is_cut = watcher(&timeline).is_break();
                if is_over {
                    let result =
                        compiling.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
                    return Ok(Some(result));
                } else if is_cut {
                    budget.cancel();
                    return Ok(None);
                }
                if let Some(time) = reminder.due() {
                    let (activity, memory) = (&timeline.activity(), budget.memory());
                    (self.observe)(Progress::Running { flags, activity, time, memory });
                }
            }
        });
        let result = result.map_err(cannot_record)?;
        let files_read = match &result {
            Some(Ok(output)) => output.files_read.clone(),
            _ => request.files_read_so_far(),
        };
        let result = result.map(|result| result.map(|output| output.bytes));
        let modules = std::mem::take(&mut *modules.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Watched { timeline, result, files_read, modules })
    }

    /// How a run ended, and the error if there is one. `cut` stands for the watcher's ending it.
    pub(super) fn status(self, watched: &Watched, cut: Status) -> (Status, Option<String>) {
        match &watched.result {
            None => (cut, None),
            Some(Ok(_)) => (Status::Finished, None),
            Some(Err(error)) => match error.exceeded() {
                Some(budget) => (Status::OverBudget, Some(self.over(budget, &watched.timeline))),
                None => (Status::Failed, Some(error.to_string())),
            },
        }
    }

    fn over(self, budget: Exceeded, timeline: &Timeline) -> String {
        let (name, target) = (input::names(self.inputs), self.options.target);
        format!("{name} for {target}: over {budget}: stopped {}", timeline.activity())
    }
}

impl Watched {
    /// The kernels, if the output is a code object.
    pub(super) fn kernels(&self) -> Vec<Kernel> {
        let bytes = self.result.as_ref().and_then(|result| result.as_ref().ok());
        let object = bytes.and_then(|bytes| CodeObject::parse(bytes).ok());
        object.map(|object| object.kernels).unwrap_or_default()
    }
}

/// Waits a moment for events, and takes all that there are.
fn read_available(pipe: &mut PipeReader, pending: &mut Vec<u8>) -> io::Result<()> {
    let (mut buffer, mut wait) = (vec![0; 1 << 16], POLL_MILLISECONDS);
    while poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], wait).is_ok_and(|n| n > 0) {
        let length = pipe.read(&mut buffer)?;
        pending.extend_from_slice(&buffer[..length]);
        wait = 0;
    }
    Ok(())
}

/// Leaves an event that is only partly written.
fn take_events(pending: &mut Vec<u8>) -> Vec<Event> {
    let (mut events, mut rest, mut left) = (Vec::new(), pending.as_slice(), pending.len());
    while let Ok(event) = job::receive(&mut rest) {
        events.push(event);
        left = rest.len();
    }
    pending.drain(..pending.len() - left);
    events
}
