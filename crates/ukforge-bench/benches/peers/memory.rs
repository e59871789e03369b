//! Resident memory, as the kernel reports it in `/proc`.

use std::{
    fs,
    num::NonZeroUsize,
    process::{self, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use ukforge_build::{Build, Event};
use ukforge_compiler::{Cache, Compiler, Input, Options, Toolchain};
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
    build.cache(Cache::off()).jobs(NonZeroUsize::MIN).run_with(|event| {
        if matches!(event, Event::Finished { .. }) {
            watch.count_job();
        }
    })?;
    watch.rows("compilations")
}

/// From C to a code object, so that clang, the back end and lld all take part.
pub(crate) fn link_worker(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let compiler = Compiler::new(toolchain.clone(), [TOC.clone()]).with_cache(Cache::off());
    let options = Options::new(link::ARCH.parse()?);
    let mut watch = Watch::default();
    for index in 0..JOBS {
        // A new name each time shows whatever is kept by name.
        let source = format!(
            "float uk_amdgpu_wave_sum_f32(float);
            __attribute__((amdgpu_kernel)) void sum_{index}(float *x) {{
              *x = uk_amdgpu_wave_sum_f32(x[__builtin_amdgcn_workitem_id_x()]);
            }}"
        );
        compiler.compile(&Input::c("kernel.c", source), &options)?;
        watch.count_job();
    }
    watch.rows("kernels")
}

pub(crate) fn cli(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let folder = Folder::new(toolchain, JOBS)?;
    let peak = peak(&mut folder.ukforge())?;
    folder.check_output()?;
    let row = Row::new(format!("CLI's peak memory, {JOBS} compilations"), Unit::Bytes, peak);
    Ok(vec![row.goal(Goal::Under(50e6))])
}

/// The most memory that a command's own process takes.
pub(crate) fn peak(command: &mut Command) -> Result<f64> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // `wait4` would count the workers in, so the process's own high-water mark is polled.
    let (status, mut peak) = (format!("/proc/{}/status", child.id()), None);
    while child.try_wait()?.is_none() {
        thread::sleep(Duration::from_millis(1));
        peak = size(&status, "VmHWM").ok().or(peak);
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    peak.context("the command ended before it was measured")
}

/// Looks at this process's only worker when it is warm, and at intervals from then on.
#[derive(Default)]
struct Watch {
    jobs: usize,
    samples: Vec<Result<f64>>,
}

impl Watch {
    fn count_job(&mut self) {
        self.jobs += 1;
        // Just before the round numbers, at which a worker may be replaced.
        if self.jobs % WARM_JOBS == WARM_JOBS - 1 {
            self.samples.push(resident_bytes_of_worker());
        }
    }

    fn rows(self, jobs: &str) -> Result<Vec<Row>> {
        ensure!(self.jobs == JOBS, "only {} jobs ran", self.jobs);
        let samples: Vec<f64> = self.samples.into_iter().collect::<Result<_>>()?;
        let largest = samples.iter().copied().fold(0.0, f64::max);
        let row = Row::new(format!("Worker's most memory in {JOBS} {jobs}"), Unit::Bytes, largest);
        Ok(vec![row.against(format!("itself after {WARM_JOBS}"), samples[0]).goal(FLAT)])
    }
}

/// This process must have only one.
fn resident_bytes_of_worker() -> Result<f64> {
    let status = |process: u32| format!("/proc/{process}/status");
    let own_id = process::id().to_string();
    let children: Vec<u32> = fs::read_dir("/proc")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&process| field(&status(process), "PPid").is_ok_and(|parent| parent == own_id))
        .collect();
    ensure!(children.len() == 1, "expected one worker, found {children:?}");
    size(&status(children[0]), "VmRSS")
}
