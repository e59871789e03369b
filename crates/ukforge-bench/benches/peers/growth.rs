//! Ten times the usual work, against ten times the cost of the usual work in the same run.

use std::{array, fs, hint::black_box, process::Command, thread, time::Duration};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use ukforge_build::{Build, Emit};
use ukforge_compiler::{Cache, Toolchain};
use ukforge_toc::{Target, Toc};

use crate::{
    archive,
    folder::{self, Folder},
    measure::{self, medians, run, seconds},
    report::{Goal, Row, Unit},
};

const FACTOR: usize = 10;
/// Linear growth gives 1. The rest is for noise, and for data that outgrows the CPU's caches.
const LINEAR: Goal = Goal::Within(1.2);

pub(crate) fn pairs(toolchain: &Toolchain) -> Result<Vec<Row>> {
    const USUAL: usize = 500;
    let folders = [Folder::new(toolchain, USUAL)?, Folder::new(toolchain, USUAL * FACTOR)?];
    let build = |folder: &Folder| {
        let mut command = folder.ukforge();
        command.arg("--emit=rust,c").env("UKFORGE_CACHE", folder.path("cache"));
        command
    };
    let first_build = |folder: &Folder| {
        let time = seconds(|| run(&mut build(folder)))?;
        folder.check_output().map(|()| time)
    };
    let cold = [first_build(&folders[0])?, first_build(&folders[1])?];
    let cached = both(3, &folders, |folder| {
        fs::remove_dir_all(folder.path("out"))?;
        let time = seconds(|| run(&mut build(folder)))?;
        folder.check_output().map(|()| time)
    })?;
    // ukforge reads a file again for as long as it is too new for its time stamp to be trusted.
    thread::sleep(Duration::from_secs(3));
    let no_op = both(5, &folders, |folder| seconds(|| run(&mut build(folder))))?;

    let row = |what, unit, figures| row(format!("5,000 pairs, {what}"), "500", unit, figures);
    Ok(vec![
        row("cold build", Unit::Seconds, cold),
        row("rebuild from the cache", Unit::Seconds, cached),
        row("no-op build", Unit::Seconds, no_op),
    ])
}

pub(crate) fn functions(toolchain: &Toolchain) -> Result<Vec<Row>> {
    const USUAL: usize = 100;
    let build = |count: usize| -> Result<f64> {
        let folder = TempDir::new()?;
        fs::create_dir(folder.path().join("ukernels"))?;
        fs::write(folder.path().join("ukernels/all.c"), folder::source(0..count))?;
        fs::write(folder.path().join("arch.toml"), "[arch.gfx942]\n")?;
        let build = Build::new(folder.path().join("arch.toml")).out(folder.path().join("out"));
        let build = build.toolchain(toolchain.clone()).cache(Cache::off());
        let time = seconds(|| Ok(build.run()?))?;
        let built = ukforge_build::open(folder.path().join("out"))?.symbols().count();
        ensure!(built == count, "{built} ukernels, not {count}");
        Ok(time)
    };
    let counts = [USUAL, USUAL * FACTOR];
    let times = both(3, &counts, |&count| build(count))?;
    Ok(vec![row("1,000 functions, build".into(), "100", Unit::Seconds, times)])
}

pub(crate) fn toc(toolchain: &Toolchain) -> Result<Vec<Row>> {
    const USUAL: usize = 10;
    let project = |ukernels| archive::large_project(toolchain, ukernels, Emit::Bitcode);
    let folders = [project(USUAL)?, project(USUAL * FACTOR)?];
    let row =
        |what: &str, unit, figures| row(format!("TOC of 100 MB, {what}"), "10 MB", unit, figures);
    let mut rows = Vec::new();
    for (what, arguments) in [
        ("emit C and Rust", "merge built --out=packed --emit=c,rust"),
        ("`list`", "list --from=built"),
        ("`query`", "query --from=built --arch=gfx942 look_up_7"),
    ] {
        let ukforge = |folder: &TempDir| -> Result<Command> {
            if folder.path().join("packed").exists() {
                fs::remove_dir_all(folder.path().join("packed"))?;
            }
            let mut ukforge = measure::ukforge();
            ukforge.current_dir(folder).args(arguments.split(' '));
            Ok(ukforge)
        };
        let times = both(3, &folders, |folder| {
            let mut ukforge = ukforge(folder)?;
            seconds(|| run(&mut ukforge))
        })?;
        rows.push(row(what, Unit::Seconds, times));
    }

    let open = |folder: &TempDir| Ok(ukforge_build::open(folder.path().join("built"))?);
    let times = both(5, &folders, |folder| seconds(|| open(folder)))?;
    rows.push(row("open", Unit::Seconds, times));
    let times = both(21, &[open(&folders[0])?, open(&folders[1])?], look_up_all)?;
    // Bisection takes log n steps, so this has no target.
    let all = Row::new("TOC of 100 MB, look up each ukernel", Unit::Seconds, times[1]);
    rows.push(all.against(format!("{FACTOR} times 10 MB"), times[0] * FACTOR as f64));
    Ok(rows)
}

fn look_up_all(toc: &Toc) -> Result<f64> {
    const REPEATS: u32 = 100;
    let target: Target = "gfx942".parse()?;
    let names: Vec<&str> = toc.symbols().collect();
    let time = seconds(|| {
        for name in (0..REPEATS).flat_map(|_| &names) {
            black_box(toc.lookup(target, black_box(name))?);
        }
        Ok(())
    })?;
    Ok(time / f64::from(REPEATS))
}

/// The medians for the usual and the large size.
fn both<T>(rounds: usize, sizes: &[T; 2], sample: impl Fn(&T) -> Result<f64>) -> Result<[f64; 2]> {
    let sample = &sample;
    let [mut usual, mut large] = array::from_fn(|index| move || sample(&sizes[index]));
    medians(rounds, [&mut usual, &mut large])
}

/// Its ratio is that of the costs per unit of work.
fn row(name: String, usual_size: &str, unit: Unit, [usual, large]: [f64; 2]) -> Row {
    let peer = format!("{FACTOR} times {usual_size}");
    Row::new(name, unit, large).against(peer, usual * FACTOR as f64).goal(LINEAR)
}
