//! Runs tasks in parallel, within `-j`, what a jobserver allows, and the memory that there is. The
//! compilations of a build, split kernels, the trials of remedies and tests all run on this.

mod memory;
mod queue;
mod supervisor;

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    ops::ControlFlow,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use memory::SystemMemory;
use queue::Queue;
pub use queue::{Estimate, USUAL_BYTES};
use supervisor::Supervisor;
use ukforge_llvm::{Budget, Workers};

/// A task that has run for this long is reported at intervals.
const SLOW: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_millis(500);

/// The bytes that processes may hold together, given that they hold `held` now.
pub fn room_for(held: u64) -> u64 {
    SystemMemory::find("/".as_ref()).room_for(held)
}

/// What all tasks together may take.
#[derive(Default)]
pub struct Scheduler<'a> {
    /// How many run at once. The default is the number of cores.
    pub jobs: Option<NonZeroUsize>,
    /// Each task but the first also needs a token from this.
    pub jobserver: Option<&'a jobserver::Client>,
    /// A cap besides what the system has available. `u64::MAX` turns both off.
    pub max_memory: Option<u64>,
    /// The pools that the tasks use, whose idle workers hold memory too.
    pub pools: Vec<&'a Workers>,
}

/// What there is to do. A task is known by its index in `estimates`.
pub struct Tasks<'a, T> {
    /// The longest start first, and equal ones in order.
    pub estimates: Vec<Estimate>,
    /// Makes the budget through which a task is measured, and cancelled when memory runs short.
    pub budget: &'a (dyn Fn(usize) -> Budget + Sync),
    /// Does a task.
    pub run: &'a RunTask<'a, T>,
}

/// Gives nothing if the scheduler has cancelled the budget, and is then called again later.
pub type RunTask<'a, T> = dyn Fn(usize, &Arc<Budget>) -> Option<T> + Sync + 'a;

/// What has become of a task.
#[allow(missing_docs, reason = "the names say it")]
pub enum Step<T> {
    Started,
    Running { phase: &'static str, time: Duration, memory: u64 },
    Postponed,
    Finished(T),
}

enum Message<T> {
    /// One more task may run, for as long as the token is held.
    Permit(Option<jobserver::Acquired>),
    Step(usize, Step<T>),
    RunnerDone,
}

impl Scheduler<'_> {
    /// What `work` gives for each index below `count`, in order. Its memory is only estimated.
    pub fn map<T: Send + 'static>(&self, count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let (estimates, run) = (vec![Estimate::default(); count], |index, _: &_| Some(work(index)));
        self.collect(&Tasks { estimates, budget: &|_| Budget::default(), run: &run }, |_| false)
    }

    /// The results of `tasks`, in order. After one that `is_final`, no more start.
    pub fn collect<T: Send + 'static>(
        &self,
        tasks: &Tasks<'_, T>,
        is_final: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        let mut results = BTreeMap::new();
        self.run(tasks, |index, step| {
            let Step::Finished(result) = step else { return ControlFlow::Continue(()) };
            let is_final = is_final(results.entry(index).or_insert(result));
            if is_final { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        results.into_values().collect()
    }

    /// Runs every task. `observe` hears of each step on this thread; once it breaks, no more tasks
    /// start, though it still hears of those under way.
    pub fn run<T: Send + 'static>(
        &self,
        tasks: &Tasks<'_, T>,
        mut observe: impl FnMut(usize, Step<T>) -> ControlFlow<()>,
    ) {
        let (sender, receiver) = mpsc::channel();
        let jobs = self.jobs.or_else(|| thread::available_parallelism().ok());
        let runners = jobs.map_or(1, NonZeroUsize::get).min(tasks.estimates.len());
        // Sends cannot fail below, since the receiver outlives every sender.
        let helper = self.jobserver.filter(|_| runners > 1).and_then(|client| {
            let sender = sender.clone();
            let permit =
                move |token: std::io::Result<_>| drop(sender.send(Message::Permit(token.ok())));
            client.clone().into_helper_thread(permit).ok()
        });
        for runner in 0..runners {
            match &helper {
                // Every process has one token without asking.
                Some(helper) if runner > 0 => helper.request_token(),
                _ => drop(sender.send(Message::Permit(None))),
            }
        }

        let mut supervisor = Supervisor::new(self.max_memory, runners);
        let queue = Queue::new(&tasks.estimates, supervisor.room(0));
        let run_one = || {
            let Some((index, budget)) = queue.take(tasks.budget) else { return false };
            drop(sender.send(Message::Step(index, Step::Started)));
            let result = (tasks.run)(index, &budget);
            let is_postponed = result.is_none();
            drop(sender.send(Message::Step(index, result.map_or(Step::Postponed, Step::Finished))));
            queue.release(index, is_postponed);
            true
        };
        let interrupt = ukforge_llvm::Interrupt::current();
        let run_all = |_token: Option<jobserver::Acquired>| {
            let _done = RunnerGuard(&sender, &queue);
            interrupt.scope(|| while run_one() {});
        };
        thread::scope(|scope| {
            // If `observe` panics, runners must not wait for room that nobody looks for.
            let _done = RunnerGuard(&sender, &queue);
            let (mut running, mut last_report) = (0, Instant::now());
            let mut observe = |index, step| {
                if observe(index, step).is_break() {
                    queue.close();
                }
            };
            while running > 0 || queue.has_waiting() {
                match receiver.recv_timeout(supervisor.time_to_next_check()) {
                    Ok(Message::Permit(token)) => {
                        if thread::Builder::new().spawn_scoped(scope, || run_all(token)).is_ok() {
                            running += 1;
                        } else if running == 0 {
                            // The system has no thread to spare, so this one does a task itself.
                            running += 1;
                            run_one();
                            drop(sender.send(Message::RunnerDone));
                            drop(sender.send(Message::Permit(None)));
                        }
                    }
                    Ok(Message::Step(index, step)) => observe(index, step),
                    Ok(Message::RunnerDone) => running -= 1,
                    Err(_) => {}
                }
                supervisor.check_if_due(&queue, &self.pools);
                if last_report.elapsed() >= REPORT_INTERVAL {
                    last_report = Instant::now();
                    for (index, budget) in queue.running() {
                        let (phase, time, memory) =
                            (budget.phase(), budget.elapsed(), budget.memory());
                        if time >= SLOW {
                            observe(index, Step::Running { phase, time, memory });
                        }
                    }
                }
            }
        });
    }
}

/// Reports a runner's end even if it panics, so that the panic is not turned into a hang.
struct RunnerGuard<'a, T>(&'a mpsc::Sender<Message<T>>, &'a Queue);

impl<T> Drop for RunnerGuard<'_, T> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.1.close();
        }
        drop(self.0.send(Message::RunnerDone));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    fn most_at_once(jobs: usize, jobserver: Option<&jobserver::Client>) -> usize {
        let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let (jobs, max_memory) = (NonZeroUsize::new(jobs), Some(u64::MAX));
        let results =
            Scheduler { jobs, jobserver, max_memory, pools: Vec::new() }.map(24, |index| {
                most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
                thread::sleep(Duration::from_millis(20));
                running.fetch_sub(1, Ordering::SeqCst);
                index
            });
        assert_eq!(results, (0..24).collect::<Vec<_>>());
        most.into_inner()
    }

    #[test]
    fn jobs_and_jobserver_both_bound_the_parallelism() {
        assert_eq!(most_at_once(4, None), 4);
        for tokens in [0, 2] {
            let client = jobserver::Client::new(tokens).unwrap();
            assert_eq!(most_at_once(8, Some(&client)), tokens + 1);
            assert_eq!(client.available().unwrap(), tokens, "every token comes back");
        }
    }
}
