//! Races remedies against each other, and against the flags as they are.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use ukforge_engine::{
    diagnosis::{is_clean, is_much_worse, remedies},
    schedule::{Estimate, Scheduler, Tasks},
};
use ukforge_llvm::Budget;

use super::{Code, Cost, Profile, ProfiledCompilation, Status, Trials};
use crate::Error;

/// A remedy is cut off when it has taken this many times the CPU time of one with clean code.
const REMEDY_CUTOFF: f64 = 1.5;
/// Against any other it goes on longer, since its code may be better. So do the flags as given, since
/// the gain and its price are measured against them.
const LONG_CUTOFF: f64 = 8.0;
/// Nothing is cut off sooner.
const MIN_CUTOFF_SECONDS: f64 = 1.0;
/// Times that are within this factor count as the same.
const TIE: f64 = 1.15;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The first has no flags of its own.
    pub trials: Vec<Trial>,
    /// The flags to add, if any are worth it.
    pub keep: Option<Vec<String>>,
    /// How many times as fast they are. It is a lower bound if the first trial did not finish.
    pub speedup: Option<f64>,
    /// The symbol of the worst kernel, if the trials had only that one of several.
    pub kernel: Option<String>,
    /// Then this is all of them, with the flags to keep.
    pub whole: Option<Trial>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Trial {
    pub flags: Vec<String>,
    pub status: Status,
    pub error: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
    /// Over all kernels.
    pub code: Option<Code>,
}

impl ProfiledCompilation<'_> {
    /// Trials are judged by CPU time, so that neither the load nor the order decides.
    pub(crate) fn tune(self, profile: &Profile) -> Result<Option<Tuning>, Error> {
        let mut candidates = remedies(&profile.findings, &self.options.flags, false);
        if candidates.is_empty() {
            return Ok(None);
        }
        // The flags as given start second, so that on one core a remedy's time can cut them off.
        candidates.insert(1, Vec::new());
        let (trials, finished) = (Trials::new(self, profile), Mutex::new(Vec::new()));
        let tasks = Tasks {
            estimates: vec![Estimate::default(); candidates.len()],
            budget: &|_| self.options.budget().watched(),
            run: &|index, budget| race(&trials, &candidates[index], budget, &finished).transpose(),
        };
        let scheduler = Scheduler { jobs: self.options.jobs, ..Scheduler::default() };
        let results = scheduler.collect(&tasks, Result::is_err);
        let mut results = results.into_iter().collect::<Result<Vec<_>, _>>()?;
        results.sort_by_key(|trial| !trial.flags.is_empty());
        let mut tuning = judge(results);
        tuning.kernel = trials.kernel().map(String::from);
        let to_confirm = tuning.keep.as_ref().filter(|_| tuning.kernel.is_some());
        tuning.whole = to_confirm.map(|flags| trials.on_whole(flags)).transpose()?;
        Ok(Some(tuning))
    }
}

/// Gives nothing if the scheduler postpones it. `finished` has the others' CPU times and code.
fn race(
    trials: &Trials<'_>,
    flags: &[String],
    budget: &Arc<Budget>,
    finished: &Mutex<Vec<(f64, Option<Code>)>>,
) -> Result<Option<Trial>, Error> {
    let finished = || finished.lock().unwrap_or_else(PoisonError::into_inner);
    let trial = trials.on_worst(flags, budget, |seconds| {
        let beats = |&(time, code): &(f64, _)| {
            let is_settled = !flags.is_empty() && is_clean(code);
            seconds > time * if is_settled { REMEDY_CUTOFF } else { LONG_CUTOFF }
        };
        seconds > MIN_CUTOFF_SECONDS && finished().iter().any(beats)
    })?;
    if trial.status == Status::Finished {
        finished().push((trial.cost.cpu_seconds, trial.code));
    }
    Ok(Some(trial).filter(|trial| !(trial.status == Status::Failed && budget.is_cancelled())))
}

/// A remedy is out if another gives much better code. Of those that are then about as fast as the
/// fastest, the best code wins, and then the earliest.
fn judge(trials: Vec<Trial>) -> Tuning {
    let (given, seconds) = (&trials[0], |trial: &Trial| trial.cost.cpu_seconds);
    let useful = trials[1..].iter().filter(|trial| {
        trial.status == Status::Finished
            && (given.status != Status::Finished || seconds(trial) * TIE < seconds(given))
    });
    let is_out = |trial: &Trial| {
        let mut others = useful.clone();
        others.any(|other| {
            is_much_worse(trial.code, other.code) && !is_much_worse(other.code, trial.code)
        })
    };
    let good = useful.clone().filter(|trial| !is_out(trial));
    let fastest = good.clone().map(seconds).fold(f64::INFINITY, f64::min);
    let winner = good.filter(|trial| seconds(trial) <= fastest * TIE).min_by_key(|trial| {
        trial.code.map(|code| (code.scratch_bytes, code.vgpr_spills, code.sgpr_spills))
    });
    let keep = winner.map(|winner| winner.flags.clone());
    let speedup = winner.map(|winner| seconds(given) / seconds(winner));
    Tuning { trials, keep, speedup, kernel: None, whole: None }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is a status, CPU seconds and scratch. Gives the winner's place.
    fn winner(trials: &[(Status, f64, u64)]) -> Option<String> {
        let trial = |(index, &(status, cpu_seconds, scratch_bytes)): (usize, _)| {
            let (cost, mut code) = (Cost { cpu_seconds, ..Cost::default() }, Code::default());
            code.scratch_bytes = scratch_bytes;
            Trial { flags: vec![index.to_string()], status, error: None, cost, code: Some(code) }
        };
        judge(trials.iter().enumerate().map(trial).collect()).keep.map(|flags| flags.concat())
    }

    #[test]
    fn better_code_wins_only_a_close_race() {
        use Status::{Failed, Finished, OverBudget};
        let given = (Finished, 10.0, 0);
        assert_eq!(winner(&[given, (Finished, 2.0, 64), (Finished, 2.1, 0)]).unwrap(), "2");
        assert_eq!(winner(&[given, (Finished, 2.0, 64), (Finished, 2.9, 0)]).unwrap(), "1");
        assert_eq!(winner(&[given, (Finished, 9.5, 0), (Failed, 0.1, 0)]), None);
        assert_eq!(winner(&[(OverBudget, 1.0, 0), (Finished, 3.0, 0)]).unwrap(), "1");
    }

    #[test]
    fn much_worse_code_never_wins_against_another_remedy() {
        use Status::{Finished, OverBudget};
        let (given, spilling) = ((OverBudget, 60.0, 0), (Finished, 2.0, 10_272));
        assert_eq!(winner(&[given, spilling, (Finished, 14.5, 32)]).unwrap(), "2");
        assert_eq!(winner(&[given, spilling, (Finished, 14.5, 8256)]).unwrap(), "1");
        assert_eq!(winner(&[given, spilling]).unwrap(), "1");
    }
}
