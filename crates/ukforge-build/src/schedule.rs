//! Runs tasks in parallel, within `-j` and within what a jobserver allows.

use std::{
    ops::ControlFlow,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

/// How many tasks may run at once.
#[derive(Clone, Copy)]
pub(crate) struct Parallelism<'a> {
    pub(crate) jobs: usize,
    pub(crate) jobserver: Option<&'a jobserver::Client>,
}

pub(crate) enum Step<T> {
    Started,
    Finished(T),
}

enum Message<T> {
    /// One more task may run, for as long as the token is held.
    Permit(Option<jobserver::Acquired>),
    Step(usize, Step<T>),
    RunnerDone,
}

/// Runs `task` for each index below `count`, in order of start. `observe` hears of each step on
/// this thread; once it breaks, no more tasks start, though it still hears of those under way.
pub(crate) fn run<T: Send + 'static>(
    count: usize,
    parallelism: Parallelism<'_>,
    task: impl Fn(usize) -> T + Sync,
    mut observe: impl FnMut(usize, Step<T>) -> ControlFlow<()>,
) {
    let (sender, receiver) = mpsc::channel();
    let runners = parallelism.jobs.min(count);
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

    let next = AtomicUsize::new(0);
    let run_tasks = |token: Option<jobserver::Acquired>| {
        let _done = SendOnDrop(&sender);
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in indices.take_while(|&index| index < count) {
            drop(sender.send(Message::Step(index, Step::Started)));
            drop(sender.send(Message::Step(index, Step::Finished(task(index)))));
        }
        drop(token);
    };
    thread::scope(|scope| {
        let mut running = 0;
        while running > 0 || next.load(Ordering::Relaxed) < count {
            match receiver.recv() {
                Ok(Message::Permit(token)) => {
                    running += 1;
                    scope.spawn(|| run_tasks(token));
                }
                Ok(Message::Step(index, step)) => {
                    if observe(index, step).is_break() {
                        next.store(count, Ordering::Relaxed);
                    }
                }
                Ok(Message::RunnerDone) | Err(_) => running -= 1,
            }
        }
    });
}

/// Reports a runner's end even if it panics, so that the panic is not turned into a hang.
struct SendOnDrop<'a, T>(&'a mpsc::Sender<Message<T>>);

impl<T> Drop for SendOnDrop<'_, T> {
    fn drop(&mut self) {
        drop(self.0.send(Message::RunnerDone));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn most_at_once(parallelism: Parallelism<'_>) -> usize {
        let (running, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let task = |index| {
            most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            thread::sleep(Duration::from_millis(20));
            running.fetch_sub(1, Ordering::SeqCst);
            index
        };
        let mut finished = Vec::new();
        run(24, parallelism, task, |_, step| {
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
        assert_eq!(most_at_once(Parallelism { jobs: 4, jobserver: None }), 4);
        for tokens in [0, 2] {
            let client = jobserver::Client::new(tokens).unwrap();
            assert_eq!(most_at_once(Parallelism { jobs: 8, jobserver: Some(&client) }), tokens + 1);
            assert_eq!(client.available().unwrap(), tokens, "every token comes back");
        }
    }
}
