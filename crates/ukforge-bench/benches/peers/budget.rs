//! How soon a budget stops a job, and whether a build stays under its memory cap.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use ukforge_compiler::Toolchain;

use crate::{
    machine::{field, size},
    measure::{self, medians, timed},
    report::{Goal, Row, Unit},
};

const HEAVY_KERNEL: &str = include_str!("../../../ukforge/tests/inputs/heavy_kernel.c");
const ROLLED_TILES: &str = include_str!("../../../ukforge/tests/inputs/rolled_tiles.c");

pub(crate) fn stop(toolchain: &Toolchain) -> Result<Vec<Row>> {
    const LIMIT: f64 = 1.5;
    let folder = TempDir::new()?;
    fs::write(folder.path().join("heavy.c"), HEAVY_KERNEL)?;
    let mut delay = || {
        let mut command = ukforge(toolchain, &folder);
        command.args(["compile", "--arch=gfx90a", "heavy.c", "-o", "out"]);
        command.args([&format!("--timeout={LIMIT}"), "--", "-O1", "-DN=600"]);
        let (time, output) = timed(|| Ok(command.output()?))?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(said.contains("over the time budget"), "it was not stopped:\n{said}");
        Ok(time - LIMIT)
    };
    let [delay] = medians(5, [&mut delay])?;
    let row = Row::new("From a time limit to the command's end", Unit::Seconds, delay);
    Ok(vec![row.goal(Goal::Under(1.0))])
}

pub(crate) fn memory_cap(toolchain: &Toolchain) -> Result<Vec<Row>> {
    const CAP: u64 = 400_000_000;
    const SOURCES: usize = 4;
    let folder = TempDir::new()?;
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("ukernels"))?;
    fs::write(path("arch.toml"), "defines = { STEPS = 16 }\nflags = ['-O1']\n[arch.gfx90a]")?;
    let build = |edit: usize, flags: &[&str]| {
        for index in 0..SOURCES {
            let text = format!("#define rolled_tiles tiles_{index}\n{ROLLED_TILES}// {edit}\n");
            fs::write(path(&format!("ukernels/{index}.c")), text)?;
        }
        peak_of_tree(
            ukforge(toolchain, &folder).args(["build", &format!("-j{SOURCES}")]).args(flags),
        )
    };
    let uncapped = build(0, &["--out=uncapped"])?;
    ensure!(uncapped > CAP as f64, "the build fits under the cap anyway, in {uncapped} bytes");
    let cap = format!("--max-total-memory={CAP}");
    let row = |name: &str, peak| {
        let row = Row::new(format!("Peak memory under a cap, {name}"), Unit::Bytes, peak);
        row.against("itself with no cap", uncapped).goal(Goal::Under(CAP as f64))
    };
    Ok(vec![row("first build", build(0, &[&cap])?), row("after an edit", build(1, &[&cap])?)])
}

fn ukforge(toolchain: &Toolchain, folder: &TempDir) -> Command {
    let mut command = measure::ukforge();
    command.current_dir(folder).env("UKFORGE_CLANG", toolchain.clang());
    command
}

/// The largest sum of the resident sizes of a command and its descendants.
fn peak_of_tree(command: &mut Command) -> Result<f64> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let status = |process: &String| format!("/proc/{process}/status");
    let mut peak = 0.0_f64;
    while child.try_wait()?.is_none() {
        let names =
            fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let parents: Vec<(String, String)> = names
            .filter(|name| name.parse::<u32>().is_ok())
            .filter_map(|process| Some((field(&status(&process), "PPid").ok()?, process)))
            .collect();
        let (mut pending, mut total) = (vec![child.id().to_string()], 0.0);
        while let Some(process) = pending.pop() {
            total += size(&status(&process), "VmRSS").unwrap_or(0.0);
            let children = parents.iter().filter(|(parent, _)| *parent == process);
            pending.extend(children.map(|(_, child)| child.clone()));
        }
        peak = peak.max(total);
        thread::sleep(Duration::from_millis(5));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok(peak)
}
