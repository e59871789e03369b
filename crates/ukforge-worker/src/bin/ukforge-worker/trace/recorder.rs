//! Stamps events with the clocks and the memory, and writes them to the host's pipe.

use std::{
    fs::{self, File},
    io,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Instant, SystemTime},
};

use ukforge_worker::protocol::{Event, Sample, send};

use crate::ffi::meter::{self, ThreadClock};

/// A pass is reported once this share of the job's time has gone by since the last. So the number
/// of events grows with the logarithm of that time, and is some 30,000 after an hour.
const PASSES_PER_AGE: u32 = 3000;

pub(super) struct Recorder {
    /// This is the clock of the job's thread, so that the work of recording is left out.
    clock: ThreadClock,
    start: Instant,
    /// It is held while an event is stamped and written, so that events stay whole and in order.
    state: Mutex<State>,
}

struct State {
    pipe: File,
    /// The peak of this process and of its children, at the last stamp.
    peaks: [u64; 2],
    next_pass_due: Instant,
    /// The pass that is running and its function, if they have not been reported.
    unreported: Option<(String, String)>,
}

impl Recorder {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let (pipe, start) = (File::options().append(true).open(path)?, Instant::now());
        let peaks = [memory().1, meter::children().1];
        let state = State { pipe, peaks, next_pass_due: start, unreported: None }.into();
        Ok(Self { clock: ThreadClock::of_this_thread(), start, state })
    }

    pub(super) fn pass_started(&self, name: String, function: &str) {
        let mut state = self.state();
        state.unreported = Some((name, function.into()));
        self.report_pass_if_due(&mut state);
    }

    pub(super) fn tick(&self) {
        let mut state = self.state();
        self.report_pass_if_due(&mut state);
        let at = self.sample(&mut state);
        state.write(&Event::Tick { at });
    }

    /// For an event that ends any pass.
    pub(super) fn stamp(&self, event: impl FnOnce(Sample) -> Event) {
        let mut state = self.state();
        state.unreported = None;
        let at = self.sample(&mut state);
        state.write(&event(at));
    }

    pub(super) fn write(&self, event: &Event) {
        self.state().write(event);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn report_pass_if_due(&self, state: &mut State) {
        let now = Instant::now();
        if now >= state.next_pass_due
            && let Some((name, function)) = state.unreported.take()
        {
            state.next_pass_due = now + (now - self.start) / PASSES_PER_AGE;
            let at = self.sample(state);
            state.write(&Event::Pass { at, name, function });
        }
    }

    fn sample(&self, state: &mut State) -> Sample {
        let (children_cpu, children_peak) = meter::children();
        let cpu = self.clock.microseconds() + children_cpu;
        let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let (resident, own_peak) = memory();
        // A peak that has risen was reached since the last stamp.
        let now = [own_peak, children_peak];
        let risen = now.into_iter().zip(state.peaks).filter(|(now, before)| now > before);
        let memory = risen.map(|(peak, _)| peak).fold(resident, u64::max);
        state.peaks = now;
        Sample { wall, cpu, memory }
    }
}

impl State {
    fn write(&self, event: &Event) {
        // A host that has stopped listening also ends the job.
        let _ = send(&self.pipe, event);
    }
}

/// The bytes that are resident now, and the most that have been.
fn memory() -> (u64, u64) {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let field = |name: &str| {
        let kibibytes = status.split_once(name)?.1.split_whitespace().next()?;
        Some(kibibytes.parse::<u64>().ok()? << 10)
    };
    (field("VmRSS:").unwrap_or(0), field("VmHWM:").unwrap_or(0))
}
