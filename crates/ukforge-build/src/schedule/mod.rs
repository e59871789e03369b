//! Runs tasks in parallel, within `-j`, what a jobserver allows, and the memory that there is.

mod memory;
mod queue;
mod supervisor;

use std::{
    ops::ControlFlow,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use queue::Queue;
pub(crate) use queue::{Estimate, USUAL_BYTES};
use supervisor::Supervisor;
use ukforge_llvm::{Budget, Workers};

/// A task that has run for this long is reported at intervals.
const SLOW: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_millis(500);

/// What there is to do. A task is known by its index in `estimates`.
pub(crate) struct Tasks<'a, T> {
    pub(crate) estimates: Vec<Estimate>,
    /// Their idle workers hold memory too.
    pub(crate) pools: Vec<&'a Workers>,
    pub(crate) budget: &'a (dyn Fn(usize) -> Budget + Sync),
    /// Gives nothing if the budget was cancelled, and is then called again later.
    pub(crate) run: &'a (dyn Fn(usize, &Budget) -> Option<T> + Sync),
}

/// How many tasks may run at once.
#[derive(Clone, Copy)]
pub(crate) struct Parallelism<'a> {
    pub(crate) jobs: usize,
    pub(crate) jobserver: Option<&'a jobserver::Client>,
    /// For all together.
    pub(crate) max_memory: Option<u64>,
}

pub(crate) enum Step<T> {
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

/// Runs every task, the longest first. `observe` hears of each step on
/// this thread; once it breaks, no more tasks start, though it still hears of those under way.
pub(crate) fn run<T: Send + 'static>(
    tasks: &Tasks<'_, T>,
    parallelism: Parallelism<'_>,
    mut observe: impl FnMut(usize, Step<T>) -> ControlFlow<()>,
) {
    let (sender, receiver) = mpsc::channel();
    let runners = parallelism.jobs.min(tasks.estimates.len());
    // Sends cannot fail below: the receiver outlives every sender.
    let helper = parallelism.jobserver.filter(|_| runners > 1).and_then(|client| {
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

    let mut supervisor = Supervisor::new(parallelism.max_memory, runners);
    let queue = Queue::new(&tasks.estimates, supervisor.room(0));
    let run_tasks = |token: Option<jobserver::Acquired>| {
        let _done = RunnerGuard(&sender, &queue);
        while let Some((index, budget)) = queue.take(tasks.budget) {
            drop(sender.send(Message::Step(index, Step::Started)));
            let result = (tasks.run)(index, &budget);
            let gave_way = result.is_none();
            drop(sender.send(Message::Step(index, result.map_or(Step::Postponed, Step::Finished))));
            queue.release(index, gave_way);
        }
        drop(token);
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
            match receiver.recv_timeout(supervisor.time_to_next_look()) {
                Ok(Message::Permit(token)) => {
                    running += 1;
                    scope.spawn(|| run_tasks(token));
                }
                Ok(Message::Step(index, step)) => observe(index, step),
                Ok(Message::RunnerDone) => running -= 1,
                Err(_) => {}
            }
            supervisor.look_if_due(&queue, &tasks.pools);
            if last_report.elapsed() >= REPORT_INTERVAL {
                last_report = Instant::now();
                for (index, budget) in queue.running() {
                    let (phase, time, memory) = (budget.phase(), budget.elapsed(), budget.memory());
                    if time >= SLOW {
                        observe(index, Step::Running { phase, time, memory });
                    }
                }
            }
        }
    });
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

    fn most_at_once(parallelism: Parallelism<'_>) -> usize {
        let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let task = |index, _: &Budget| {
            most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(20));
            running.fetch_sub(1, Ordering::SeqCst);
            Some(index)
        };
        let estimates = vec![Estimate::default(); 24];
        let tasks =
            Tasks { estimates, pools: Vec::new(), budget: &|_| Budget::default(), run: &task };
        let mut finished = Vec::new();
        run(&tasks, parallelism, |_, step| {
            if let Step::Finished(index) = step {
                finished.push(index);
            }
            ControlFlow::Continue(())
        });
        finished.sort_unstable();
        assert_eq!(finished, (0..24).collect::<Vec<_>>());
        most.into_inner()
    }

    #[test]
    fn jobs_and_jobserver_both_bound_the_parallelism() {
        assert_eq!(
            most_at_once(Parallelism { jobs: 4, jobserver: None, max_memory: Some(u64::MAX) }),
            4
        );
        for tokens in [0, 2] {
            let client = jobserver::Client::new(tokens).unwrap();
            assert_eq!(
                most_at_once(Parallelism {
                    jobs: 8,
                    jobserver: Some(&client),
                    max_memory: Some(u64::MAX)
                }),
                tokens + 1
            );
            assert_eq!(client.available().unwrap(), tokens, "every token comes back");
        }
    }
}
