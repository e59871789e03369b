//! Resident memory, as the kernel reports it in `/proc`.

use std::{
    fs,
    num::NonZeroUsize,
    process::{self, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use ukforge_build::{Build, Event};
use ukforge_compiler::{Compiler, Input, Options, Toolchain};
use ukforge_embedded::TOC;

use crate::{
    folder::Folder,
    link,
    machine::{field, size},
    report::{Goal, Row, Unit},
};

const JOBS: usize = 5000;
/// By now a worker has met every arch and every kind of source.
const WARM_JOBS: usize = 250;
const FLAT: Goal = Goal::Within(1.05);

pub(crate) fn build_worker(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let folder = Folder::new(toolchain, JOBS)?;
    let build = Build::new(folder.path("arch.toml")).toolchain(toolchain.clone());
    let mut watch = Watch::default();
    build.jobs(NonZeroUsize::MIN).run_with(|event| {
        if matches!(event, Event::Finished { .. }) {
            watch.count_job();
        }
    })?;
    watch.rows("compilations")
}

/// From C to a code object, so that clang, the back end and lld all take part.
pub(crate) fn link_worker(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let compiler = Compiler::new(toolchain.clone(), [TOC.clone()]);
    let options = Options::new(link::ARCH.parse()?);
    let mut watch = Watch::default();
    for index in 0..JOBS {
        // A new name each time shows whatever is kept by name.
        let source = link::KERNEL.replace("argmax_rows", &format!("argmax_rows_{index}"));
        compiler.compile(&Input::c("kernel.c", source), &options)?;
        watch.count_job();
    }
    watch.rows("kernels")
}

pub(crate) fn cli(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let folder = Folder::new(toolchain, JOBS)?;
    let mut child = folder.ukforge().stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // `wait4` would count the workers in, so the process's own high-water mark is polled.
    let (status, mut peak) = (format!("/proc/{}/status", child.id()), None);
    while child.try_wait()?.is_none() {
        thread::sleep(Duration::from_millis(1));
        peak = size(&status, "VmHWM").ok().or(peak);
    }
    ensure!(child.wait()?.success(), "the build failed");
    folder.check_output()?;
    let peak = peak.context("the build ended before it was measured")?;
    let row = Row::new(format!("CLI's peak memory, {JOBS} compilations"), Unit::Bytes, peak);
    Ok(vec![row.goal(Goal::Under(50e6))])
}

/// Looks at this process's only worker when it is warm, and after its last job.
#[derive(Default)]
struct Watch {
    jobs: usize,
    samples: Vec<Result<Sample>>,
}

struct Sample {
    process: u32,
    bytes: f64,
}

impl Watch {
    fn count_job(&mut self) {
        self.jobs += 1;
        if [WARM_JOBS, JOBS].contains(&self.jobs) {
            self.samples.push(sample_worker());
        }
    }

    fn rows(self, jobs: &str) -> Result<Vec<Row>> {
        let samples: Vec<Sample> = self.samples.into_iter().collect::<Result<_>>()?;
        let [warm, end] = &samples[..] else { bail!("only {} jobs ran", self.jobs) };
        ensure!(warm.process == end.process, "the worker was replaced");
        let row = Row::new(format!("Worker's memory after {JOBS} {jobs}"), Unit::Bytes, end.bytes);
        Ok(vec![row.against(format!("itself after {WARM_JOBS}"), warm.bytes).goal(FLAT)])
    }
}

fn sample_worker() -> Result<Sample> {
    let status = |process: u32| format!("/proc/{process}/status");
    let own_id = process::id().to_string();
    let children: Vec<u32> = fs::read_dir("/proc")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&process| field(&status(process), "PPid").is_ok_and(|parent| parent == own_id))
        .collect();
    ensure!(children.len() == 1, "expected one worker, found {children:?}");
    Ok(Sample { process: children[0], bytes: size(&status(children[0]), "VmRSS")? })
}
