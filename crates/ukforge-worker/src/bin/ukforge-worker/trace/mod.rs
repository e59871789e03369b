//! Reports a job's phases and passes to the host, as they happen.
//!
//! LLVM's C API has no hook for passes, but both pass managers can print a line for each. So for
//! the length of a traced link, standard error is a pipe, and a thread stamps what comes out of it.

mod lines;
mod recorder;
mod shape;

use std::{
    fs::File,
    io::{self, PipeReader, Read, Write},
    os::fd::AsFd,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use lines::{Line, Parser};
use recorder::Recorder;
use ukforge_worker::protocol::{Event, Fault, Trace};

use crate::{
    ffi::{self, Module, Value, process},
    jobs::inlining,
};

const STANDARD_ERROR: i32 = 2;
/// How much of a killed job's time can go unreported.
const TICK_INTERVAL: Duration = Duration::from_millis(20);
/// LLVM writes a line in a dozen pieces, and waking for each would cost more than most passes.
/// Of the passes that start within this time, the last gets it all: on average that is fair.
const SAMPLE_INTERVAL: Duration = Duration::from_micros(200);

/// With more than this, as in a template library, printing would take longer than optimising.
const MAX_LOGGED_FUNCTIONS: usize = 3000;

/// Does nothing for a job that is not traced.
#[derive(Default)]
pub(crate) struct Tracer(Option<Running>);

struct Running {
    recorder: Arc<Recorder>,
    wants_passes: bool,
    /// Dropping it ends the ticks.
    ticker: (mpsc::Sender<()>, JoinHandle<()>),
    /// The real standard error, and the thread that reads the pipe.
    listener: Option<(File, JoinHandle<()>)>,
}

impl Tracer {
    pub(crate) fn start(trace: Option<&Trace>, phase: &str) -> Result<Self, Fault> {
        let running = trace.map(Running::start).transpose().map_err(cannot_trace)?;
        let mut tracer = Self(running);
        tracer.phase(phase);
        Ok(tracer)
    }

    /// Ends the last phase, and begins another.
    pub(crate) fn phase(&mut self, name: &str) {
        if let Some(running) = &mut self.0 {
            running.stop_listening();
            running.recorder.stamp(|at| Event::Phase { at, name: name.into() });
        }
    }

    /// Begins the optimiser's phase. Returns whether its passes are to be logged.
    pub(crate) fn optimiser(&mut self, module: &Module<'_>) -> Result<bool, Fault> {
        self.report(|| Event::Linked { functions: inlining::expansions(module) });
        self.phase("optimiser");
        if module.definitions().nth(MAX_LOGGED_FUNCTIONS).is_some() {
            Ok(false)
        } else {
            self.listen()
        }
    }

    pub(crate) fn optimised(&mut self, module: &Module<'_>) {
        self.phase("diagnosis");
        let measure = |function| shape::of(module, function);
        self.report(|| Event::Optimised { functions: module.definitions().map(measure).collect() });
    }

    /// Begins the back end's phase.
    pub(crate) fn back_end(&mut self, module: &Module<'_>) -> Result<(), Fault> {
        if self.0.as_ref().is_some_and(|running| running.wants_passes) {
            // To print a block with no name, LLVM numbers the whole function again.
            let blocks = module.definitions().flat_map(Value::basic_blocks);
            blocks.filter(|block| block.name().is_empty()).for_each(|block| block.rename("b"));
            ffi::set_llvm_options(&["-debug-pass=Executions".into()]);
        }
        self.phase("back end");
        self.listen().map(drop)
    }

    fn report(&self, event: impl FnOnce() -> Event) {
        if let Some(running) = &self.0 {
            running.recorder.write(&event());
        }
    }

    fn listen(&mut self) -> Result<bool, Fault> {
        let running = self.0.as_mut().filter(|running| running.wants_passes);
        Ok(running.map(Running::listen).transpose().map_err(cannot_trace)?.is_some())
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        let Some(mut running) = self.0.take() else { return };
        running.stop_listening();
        let (alive, ticker) = running.ticker;
        drop(alive);
        // A panic would have ended the process.
        let _ = ticker.join();
        running.recorder.stamp(|at| Event::End { at });
    }
}

impl Running {
    fn start(trace: &Trace) -> io::Result<Self> {
        let recorder = Arc::new(Recorder::open(&trace.file)?);
        let ((alive, ended), shared) = (mpsc::channel(), Arc::clone(&recorder));
        let ticker = thread::Builder::new().spawn(move || {
            while ended.recv_timeout(TICK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                shared.tick();
            }
        })?;
        Ok(Self { recorder, wants_passes: trace.passes, ticker: (alive, ticker), listener: None })
    }

    fn listen(&mut self) -> io::Result<()> {
        let log = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let (pipe, entrance) = io::pipe()?;
        let (recorder, their_log) = (Arc::clone(&self.recorder), log.try_clone()?);
        let thread = thread::Builder::new().spawn(move || relay(pipe, &recorder, their_log))?;
        process::redirect(STANDARD_ERROR, entrance.as_fd())?;
        self.listener = Some((log, thread));
        Ok(())
    }

    fn stop_listening(&mut self) {
        // This closes the pipe, so the thread ends when it has read the rest.
        if let Some((log, thread)) = self.listener.take()
            && process::redirect(STANDARD_ERROR, log.as_fd()).is_ok()
        {
            // A panic would have ended the process.
            let _ = thread.join();
        }
    }
}

/// Records the lines about passes, and hands all others on to the log.
fn relay(mut pipe: PipeReader, recorder: &Recorder, mut log: File) {
    let (mut parser, mut pending, mut buffer) = (Parser::default(), Vec::new(), vec![0; 1 << 16]);
    while let Ok(length @ 1..) = pipe.read(&mut buffer) {
        pending.extend_from_slice(&buffer[..length]);
        let complete = pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let mut running = None;
        for line in String::from_utf8_lossy(&pending[..complete]).lines() {
            match parser.read(line) {
                Line::Pass(name) => running = Some(name.to_owned()),
                Line::Chatter => {}
                // There is nowhere else to say that the log is full.
                Line::Other => drop(writeln!(log, "{line}")),
            }
        }
        pending.drain(..complete);
        if let Some(name) = running {
            recorder.pass_started(name, &parser.function);
        }
        thread::sleep(SAMPLE_INTERVAL);
    }
    let _ = log.write_all(&pending);
}

fn cannot_trace(error: io::Error) -> Fault {
    Fault::Environment { message: format!("cannot record a profile: {error}") }
}
