//! How many instructions of a wave the simulator executes in a second, against the last release.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use ukforge_compiler::{Cache, Compiler, Input, Options, Toolchain};
use ukforge_embedded::TOC;

use crate::{
    iree::normal,
    link,
    machine::cores,
    measure::{self, command, medians, timed},
    report::{Goal, Row, Unit},
};

const ROWS: usize = 2048;
const LENGTH: usize = 8000;
const K_STEPS: usize = 1024;
const ROUNDS: usize = 11;

/// One workgroup of IREE's default tile.
const MATMUL: &str = "
    #include <ukforge/device.h>
    void uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8(const uk_i8 *, long, const uk_i8 *, long, int *,
        long, long, uk_u8 *, long, int, int, int, int, int, int, int);

    UK_KERNEL void matmul(const uk_i8 *a, const uk_i8 *b, int *c, int steps) {
      UK_SHARED uk_u32x4 lds[1024];
      long wave = uk_thread_id_x() / 64, lane = uk_thread_id_x() % 64;
      uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8(a, (wave / 2 * 256 + lane) * 16, b,
          (wave % 2 * 256 + lane) * 16, c, (wave * 1024 + lane) * 4, 256, (uk_u8 *)lds, 0,
          sizeof lds, steps, 4, 2, 4, 2, 2);
    }";

/// A kernel and its inputs, in a folder.
struct Workload {
    folder: TempDir,
    /// The arguments of `ukforge run` for all the work, and for next to none of it.
    whole: String,
    least: String,
    /// What the file `out` must then hold.
    expected: Vec<u8>,
}

pub(crate) fn run(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let released =
        env::var_os("UKFORGE_BENCH_RELEASED").context("run this with `cargo xtask bench`")?;
    let (ours, released) = (measure::program(), PathBuf::from(released));
    let (argmax, matmul) = (argmax(toolchain)?, matmul(toolchain)?);
    let mut rows = Vec::new();
    for (name, workload, goal) in
        [("argmax", &argmax, Goal::NoLower), ("multi_mma", &matmul, Goal::Speedup(5.0))]
    {
        for (checks, flags) in [("off", "--jobs=1 --no-checks"), ("on", "--jobs=1")] {
            let [own, peer] = medians(
                ROUNDS,
                [&mut || workload.rate(&ours, flags), &mut || workload.rate(&released, flags)],
            )?;
            let row = Row::new(format!("Simulator, {name}, checks {checks}"), Unit::PerSecond, own);
            rows.push(row.against("the last release", peer).goal(goal));
        }
    }
    let [one, all] =
        medians(ROUNDS, [&mut || argmax.rate(&ours, "--jobs=1"), &mut || argmax.rate(&ours, "")])?;
    let name = format!("Simulator, argmax, checks on, {} cores", cores());
    rows.push(Row::new(name, Unit::PerSecond, all).against("itself on one", one));
    let [timed, checked] = medians(
        ROUNDS,
        [&mut || matmul.rate(&ours, "--jobs=1 --timing"), &mut || matmul.rate(&ours, "--jobs=1")],
    )?;
    let row = Row::new("Simulator, multi_mma, checks on, with timing", Unit::PerSecond, timed);
    rows.push(row.against("itself without", checked).goal(Goal::Speedup(0.34)));
    Ok(rows)
}

fn argmax(toolchain: &Toolchain) -> Result<Workload> {
    let elements = normal(ROWS * LENGTH);
    let largest = |row: &[f32]| row.iter().copied().fold(f32::MIN, f32::max);
    let maxima: Vec<f32> = elements.chunks(LENGTH).map(largest).collect();
    let arguments = |rows| {
        format!("--groups={rows} in=in out=out:{ROWS}xf32 out=indices:{ROWS}xi32 i64={LENGTH}")
    };
    Ok(Workload {
        folder: prepare(toolchain, link::KERNEL, bytemuck::cast_slice(&elements))?,
        whole: arguments(ROWS),
        least: arguments(1),
        expected: bytemuck::cast_slice(&maxima).into(),
    })
}

fn matmul(toolchain: &Toolchain) -> Result<Workload> {
    let arguments = |steps| format!("--threads=256 in=in in=in out=out:128x128xi32 i32={steps}");
    Ok(Workload {
        folder: prepare(toolchain, MATMUL, &vec![1; K_STEPS * 128 * 64])?,
        whole: arguments(K_STEPS),
        least: arguments(1),
        expected: bytemuck::cast_slice(&[64 * K_STEPS as u32; 128 * 128]).into(),
    })
}

fn prepare(toolchain: &Toolchain, source: &str, input: &[u8]) -> Result<TempDir> {
    let compiler = Compiler::new(toolchain.clone(), [TOC.clone()]).with_cache(Cache::off());
    let code =
        compiler.compile(&Input::c("kernel.c", source), &Options::new(link::ARCH.parse()?))?;
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("kernel"), code.bytes)?;
    fs::write(folder.path().join("in"), input)?;
    Ok(folder)
}

impl Workload {
    /// The time to start, load and read files is measured with the least work, and taken off.
    fn rate(&self, program: &Path, flags: &str) -> Result<f64> {
        let (least, whole) =
            (self.time(program, flags, &self.least)?, self.time(program, flags, &self.whole)?);
        ensure!(fs::read(self.folder.path().join("out"))? == self.expected, "the answer is wrong");
        Ok((whole.1 - least.1) / (whole.0 - least.0))
    }

    /// Seconds, and instructions.
    fn time(&self, program: &Path, flags: &str, arguments: &str) -> Result<(f64, f64)> {
        let mut run = command(program);
        run.current_dir(&self.folder).args(["run", "kernel", "--json"]);
        run.args(flags.split_whitespace()).args(arguments.split_whitespace());
        let (seconds, printed) = timed(|| measure::run(&mut run))?;
        let report: serde_json::Value = serde_json::from_str(&printed)?;
        Ok((seconds, report["instructions"].as_f64().context("there is no count")?))
    }
}
