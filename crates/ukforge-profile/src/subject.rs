//! A compilation that can be run again and again, and watching one run of it.

use std::{
    io::{self, Read},
    ops::ControlFlow,
    thread,
    time::Duration,
};

use tempfile::NamedTempFile;
use ukforge_llvm::{
    Toolchain,
    job::{self, Event, Exceeded, Size, Trace},
};
use ukforge_toc::Target;

use crate::{Status, timeline::Timeline};

const POLL: Duration = Duration::from_millis(10);

/// Compiles with some more flags, on a new worker and past the cache.
pub type Compile<'a> = Box<dyn Fn(&[String], Trace) -> Result<Vec<u8>, Stop> + Sync + 'a>;

pub struct Subject<'a> {
    /// What messages call the inputs.
    pub name: String,
    pub target: Target,
    pub toolchain: &'a Toolchain,
    /// The flags as the user gave them.
    pub flags: Vec<String>,
    pub compile: Compile<'a>,
}

/// Why a compilation gave nothing.
pub enum Stop {
    OverBudget(Exceeded),
    /// The input is to blame.
    Failed(String),
    /// The usage or the environment is.
    Broken(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Broken(String),
    #[error("cannot keep a profile's events in the temporary folder: {0}")]
    Io(#[from] io::Error),
}

/// What one run gave.
pub(crate) struct Watched {
    pub(crate) timeline: Timeline,
    /// `None` if the watcher ended the run.
    pub(crate) result: Option<Result<Vec<u8>, Stop>>,
}

impl Subject<'_> {
    /// Compiles, and shows `watcher` the timeline as it grows.
    pub(crate) fn watch(
        &self,
        flags: &[String],
        passes: bool,
        mut watcher: impl FnMut(&Timeline) -> ControlFlow<()>,
    ) -> Result<Watched, Error> {
        let (mut file, path) = NamedTempFile::with_prefix("ukforge-events-")?.into_parts();
        let trace = Trace { file: std::path::absolute(&path)?, passes };
        let (mut timeline, mut pending) = (Timeline::default(), Vec::new());
        thread::scope(|scope| {
            // On any way out of here the file is removed first, which ends the worker.
            let path = path;
            let compiling = scope.spawn(|| (self.compile)(flags, trace));
            loop {
                let is_over = compiling.is_finished();
                file.read_to_end(&mut pending)?;
                take_events(&mut pending).into_iter().for_each(|event| timeline.add(event));
                let is_cut = watcher(&timeline).is_break();
                if is_over {
                    let result = compiling.join().unwrap_or_else(|p| std::panic::resume_unwind(p));
                    return Ok(Watched { timeline, result: Some(result) });
                } else if is_cut {
                    drop(path);
                    return Ok(Watched { timeline, result: None });
                }
                thread::sleep(POLL);
            }
        })
    }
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

impl Watched {
    /// How it ended, and the error if there is one. `cut` stands for the watcher's ending it.
    pub(crate) fn status(&self, of: &Subject<'_>, cut: Status) -> (Status, Option<String>) {
        match &self.result {
            None => (cut, None),
            Some(Ok(_)) => (Status::Finished, None),
            Some(Err(Stop::OverBudget(limit))) => (Status::OverBudget, Some(self.stop(*limit, of))),
            Some(Err(Stop::Failed(message) | Stop::Broken(message))) => {
                (Status::Failed, Some(message.clone()))
            }
        }
    }

    fn stop(&self, limit: Exceeded, Subject { name, target, .. }: &Subject<'_>) -> String {
        let budget = match limit {
            Exceeded::Time { limit } => format!("the time budget of {} s", limit.as_secs_f64()),
            Exceeded::Memory { bytes } => format!("the memory budget of {}", Size(bytes)),
            _ => "its budget".into(),
        };
        let mut message = format!("{name} for {target}: over {budget}");
        if let Some(span) = self.timeline.spans.last() {
            message += &format!(": stopped in the phase `{}`", span.phase);
            for (what, name) in [("in the pass", &span.pass), ("on", &span.function)] {
                message.extend((!name.is_empty()).then(|| format!(", {what} `{name}`")));
            }
        }
        message
    }

    /// The kernels, if the output is a code object.
    pub(crate) fn kernels(&self) -> Vec<ukforge_hsaco::Kernel> {
        let bytes = self.result.as_ref().and_then(|result| result.as_ref().ok());
        let object = bytes.and_then(|bytes| ukforge_hsaco::CodeObject::parse(bytes).ok());
        object.map(|object| object.kernels).unwrap_or_default()
    }
}
