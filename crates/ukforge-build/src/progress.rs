//! Shows a build's progress on standard error.

use std::{
    collections::HashSet,
    io::{self, IsTerminal, Write},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};

use crate::{CacheStatus, Event};

const TEMPLATE: &str = "[{bar:24}] {pos}/{len} {elapsed} {wide_msg}";
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

/// An observer for [`Build::run_with`](crate::Build::run_with) that draws a bar on a terminal, and
/// prints a line for each compilation anywhere else. If `quiet`, it prints only warnings.
pub fn progress(quiet: bool) -> impl FnMut(Event<'_>) {
    let mut progress = Progress::default();
    progress.quiet = quiet;
    move |event| progress.show(event)
}

#[derive(Default)]
struct Progress {
    quiet: bool,
    bar: Option<ProgressBar>,
    total: usize,
    finished: usize,
    running: Vec<String>,
    /// A source usually gives the same warnings on every arch.
    shown_logs: HashSet<String>,
}

impl Progress {
    fn show(&mut self, event: Event<'_>) {
        match event {
            Event::Waiting { folder } => {
                self.print(&format!("Waiting for another build in {}", folder.display()));
            }
            Event::Warning { message } => self.print(&format!("warning: {message}")),
            Event::Planned { compilations } => {
                self.total = compilations;
                self.bar = (compilations > 0 && !self.quiet).then(|| bar(compilations)).flatten();
            }
            Event::Started { source, arch } => self.running.push(format!("{arch} {source}")),
            Event::Finished { source, arch, time, log, cache, miss_reason } => {
                let (name, total) = (format!("{arch} {source}"), self.total);
                self.running.retain(|running| *running != name);
                self.finished += 1;
                if self.bar.is_none() && !self.quiet {
                    let how = if cache == CacheStatus::Hit {
                        "cached".into()
                    } else {
                        format!("{} ms", time.as_millis())
                    };
                    self.print(&format!("[{}/{total}] {name} ({how})", self.finished));
                }
                if let Some(reason) = miss_reason {
                    self.print(&format!("cache miss for {name}: {reason}"));
                }
                if !log.is_empty() && self.shown_logs.insert(log.to_owned()) {
                    self.print(log.trim_end());
                }
            }
        }
        if let Some(bar) = &self.bar {
            bar.set_position(self.finished as u64);
            bar.set_message(self.running.join(", "));
        }
    }

    fn print(&self, line: &str) {
        // A closed pipe is no reason to stop a build.
        let write = || drop(io::stderr().write_all(format!("{line}\n").as_bytes()));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }
}

fn bar(length: usize) -> Option<ProgressBar> {
    let style =
        ProgressStyle::with_template(TEMPLATE).ok().filter(|_| io::stderr().is_terminal())?;
    let bar = ProgressBar::new(length as u64).with_style(style.progress_chars("=> "));
    // A terminal that cannot move its cursor hides it.
    (!bar.is_hidden()).then(|| {
        bar.enable_steady_tick(REDRAW_INTERVAL);
        bar
    })
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
