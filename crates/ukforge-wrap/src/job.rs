//! Runs the programs for one arch or for the host: within a budget, and within the shared memory.

use std::{
    io,
    ops::ControlFlow,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::Command,
    sync::atomic::Ordering::Relaxed,
    thread,
    time::{Duration, Instant},
};

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};
use ukforge_engine::diagnosis::Finding;
use ukforge_llvm::{
    Budget, Reminder, ShortNames, memory_size,
    tool::{Finished, Program, Tool},
};

use crate::{
    Event, Invocation, Wrapper,
    ledger::{self, Claim},
    step::Step,
};

const LEDGER_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cost {
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub peak_bytes: u64,
}

/// What a job took and found. The cache keeps it with the result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) cost: Cost,
    pub(crate) front_end_seconds: f64,
    pub(crate) findings: Vec<Finding>,
    /// The flags that were added.
    pub(crate) remedy: Option<Vec<String>>,
    pub(crate) has_back_end_warnings: bool,
}

/// Why a job has no result.
#[derive(Debug)]
pub(crate) enum Stop {
    /// Clang found errors.
    Errors {
        log: Vec<u8>,
        dependencies: Option<Vec<u8>>,
    },
    /// A program has failed in a way that only the driver can put into its words.
    Unusual(String),
    /// These two say where it was, and what to do.
    OverBudget(String),
    Killed(String),
    /// It wrote to its standard error, and was asked not to.
    Complained,
    GaveWay,
    Abandoned,
    Io(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(crate) struct Job<'a> {
    pub(crate) wrapper: &'a Wrapper<'a>,
    pub(crate) invocation: &'a Invocation,
    pub(crate) scratch: &'a Path,
    /// Such as "k.hip for gfx90a".
    pub(crate) name: String,
    /// Its peak, and whether its back end warned, the last time that it ran.
    pub(crate) expected_bytes: Option<u64>,
    pub(crate) expects_back_end_warnings: bool,
    pub(crate) work: Work,
    pub(crate) names: ShortNames,
    pub(crate) budget: Budget,
    /// Whether it has had to run a compiler, and whether that went as far as code.
    pub(crate) has_missed: bool,
    pub(crate) has_generated: bool,
    claim: Option<Claim>,
    reminder: Reminder,
    has_reminded: bool,
    has_told_cause: bool,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        wrapper: &'a Wrapper<'a>,
        invocation: &'a Invocation,
        scratch: &'a Path,
        name: String,
    ) -> Self {
        Self {
            wrapper,
            invocation,
            scratch,
            name,
            expected_bytes: None,
            expects_back_end_warnings: false,
            work: Work::default(),
            names: ShortNames::default(),
            budget: wrapper.budget(),
            has_missed: false,
            has_generated: false,
            claim: None,
            reminder: Reminder::after(wrapper.first_reminder),
            has_reminded: false,
            has_told_cause: false,
        }
    }

    /// Does `work`, and again with a new budget whenever it has had to give way to older jobs.
    pub(crate) fn complete<T>(
        &mut self,
        work: impl Fn(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        loop {
            let (result, peak) = (work(self), self.work.cost.peak_bytes);
            let claim = self.claim.take();
            if !matches!(result, Err(Stop::GaveWay)) {
                claim.inspect(|claim| claim.note_peak(peak));
                return result;
            }
            // It was still growing.
            self.expected_bytes = self.expected_bytes.max(Some(peak + peak / 2));
            (self.work, self.budget) = (Work::default(), self.wrapper.budget());
        }
    }

    /// Runs a step that must succeed. If it `must_be_quiet`, its first word of warning ends it.
    pub(crate) fn run(
        &mut self,
        step: &Step,
        phase: &'static str,
        must_be_quiet: bool,
    ) -> Result<Finished, Stop> {
        // Bundling takes next to no memory, and so a hit never waits.
        if self.has_missed {
            self.wait_for_memory()?;
        }
        self.budget.begin(phase);
        let mut command = Command::new(&step.program);
        command.args(&step.arguments).current_dir(&self.invocation.directory);
        let cannot_start =
            |error| Stop::Unusual(format!("`{}` cannot be run: {error}", step.program));
        let mut tool = Tool::start(command, self.scratch).map_err(cannot_start)?;
        let (start, mut last_entry) = (Instant::now(), Instant::now());
        let budget = std::mem::take(&mut self.budget);
        let result = tool.wait(&budget, |tool| {
            let is_due = last_entry.elapsed() >= LEDGER_INTERVAL;
            last_entry = if is_due { Instant::now() } else { last_entry };
            match self.watch(step, tool, &budget, is_due) {
                Ok(()) if must_be_quiet && tool.has_complained() => {
                    ControlFlow::Break(Stop::Complained)
                }
                Ok(()) => ControlFlow::Continue(()),
                Err(stop) => ControlFlow::Break(stop),
            }
        });
        self.budget = budget;
        let (cpu_time, result) = match result? {
            ControlFlow::Continue(finished) => (finished.cpu_time, Ok(finished)),
            ControlFlow::Break(stop) => (tool.cpu_time(), Err(stop)),
        };
        let (cpu_seconds, wall_seconds) = (cpu_time.as_secs_f64(), start.elapsed().as_secs_f64());
        self.work.cost.add(Cost { cpu_seconds, wall_seconds, peak_bytes: tool.peak_memory });
        let finished = result?;
        match (finished.status.code(), finished.status.signal()) {
            (_, Some(signal)) if signal == Signal::SIGKILL as i32 => Err(Stop::Killed(format!(
                "{}: {} was killed in {phase} at {}, perhaps for lack of memory; lower --max-total-memory",
                self.name,
                step.name(),
                memory_size(tool.peak_memory)
            ))),
            _ if must_be_quiet && !finished.stderr.is_empty() => Err(Stop::Complained),
            (Some(0), _) => Ok(finished),
            (Some(1), _) if step.is_clang() => {
                Err(Stop::Errors { log: finished.stderr, dependencies: None })
            }
            _ => Err(Stop::Unusual(format!("`{}` ended with {}", step.name(), finished.status))),
        }
    }

    /// Says why the job is slow, once that is known and it has been called slow.
    pub(crate) fn tell_cause(&mut self) {
        if let Some(finding) =
            self.work.findings.first().filter(|_| self.has_reminded && !self.has_told_cause)
        {
            (self.wrapper.observe)(Event::Note(&format!("{}: {}", self.name, finding.message)));
            self.has_told_cause = true;
        }
    }

    fn watch(
        &mut self,
        step: &Step,
        tool: &Tool,
        budget: &Budget,
        updates_ledger: bool,
    ) -> Result<(), Stop> {
        if self.wrapper.is_abandoned.load(Relaxed) {
            return Err(Stop::Abandoned);
        } else if let Some(exceeded) = budget.exceeded() {
            let cause = self.work.findings.first().map(|own| format!("\nnote: {}", own.message));
            return Err(Stop::OverBudget(format!(
                "{}: over {exceeded}: stopped {}; raise it, or let `--remedy` add flags{}",
                self.name,
                self.activity(step, tool, budget, budget.elapsed()),
                cause.unwrap_or_default()
            )));
        } else if let Some(claim) = self.claim.as_ref().filter(|_| updates_ledger)
            && claim.must_give_way(tool.memory)?
        {
            return Err(Stop::GaveWay);
        }
        if let Some(time) = self.reminder.due() {
            let text = format!("{}: {}", self.name, self.activity(step, tool, budget, time));
            (self.wrapper.observe)(Event::Running(&text));
            self.has_reminded = true;
            self.tell_cause();
        }
        Ok(())
    }

    fn activity(&self, step: &Step, tool: &Tool, budget: &Budget, time: Duration) -> String {
        let can_tell =
            step.is_clang() && Program::find(&step.program).is_some_and(|own| own.is_recordable);
        let activity = if can_tell { tool.activity() } else { Default::default() };
        let mut text = format!("in {}", activity.phase.unwrap_or(budget.phase()));
        text.extend(activity.pass.map(|pass| format!(", in the pass `{pass}`")));
        text.extend(activity.function.map(|symbol| format!(", on `{}`", self.names.of(&symbol))));
        format!("{text}, {} s, {}", time.as_secs(), memory_size(tool.memory))
    }

    fn wait_for_memory(&mut self) -> Result<(), Stop> {
        let Some(folder) = self.claim.is_none().then(ledger::folder).flatten() else {
            return Ok(());
        };
        let cap = self.wrapper.max_total_memory.unwrap_or(u64::MAX);
        loop {
            self.claim = Claim::try_new(&folder, self.expected_bytes, cap)?;
            if self.claim.is_some() {
                return Ok(());
            } else if self.wrapper.is_abandoned.load(Relaxed) {
                return Err(Stop::Abandoned);
            } else if let Some(time) = self.reminder.due() {
                let text = format!("{}: waiting for memory, {} s", self.name, time.as_secs());
                (self.wrapper.observe)(Event::Running(&text));
            }
            thread::sleep(LEDGER_INTERVAL);
        }
    }
}

impl Cost {
    /// Counts work that came after this.
    pub(crate) fn add(&mut self, later: Self) {
        self.cpu_seconds += later.cpu_seconds;
        self.wall_seconds += later.wall_seconds;
        self.peak_bytes = self.peak_bytes.max(later.peak_bytes);
    }
}
