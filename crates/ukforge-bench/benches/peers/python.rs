//! What the Python package costs a caller. `python.py` does the measuring.

use std::{env, process::Command};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use ukforge_compiler::Toolchain;

use crate::report::{Goal, Row, Unit};

/// In seconds.
#[derive(Deserialize)]
struct Medians {
    import: f64,
    first_lookup: f64,
    import_numpy: f64,
    hit: f64,
    hit_as_command: f64,
    launch: f64,
    large_launch: f64,
    launch_as_command: f64,
}

pub(crate) fn run(_: &Toolchain) -> Result<Vec<Row>> {
    let python = env::var_os("UKFORGE_BENCH_PYTHON").context("run `cargo xtask bench`")?;
    let folder = tempfile::tempdir()?;
    let output = Command::new(python)
        .args(["-c", include_str!("python.py")])
        .arg(crate::measure::program())
        .env("UKFORGE_CACHE", folder.path().join("cache"))
        .current_dir(&folder)
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let own: Medians = serde_json::from_slice(&output.stdout)?;
    let row = |name, seconds| Row::new(name, Unit::Seconds, seconds);
    Ok(vec![
        row("`import ukforge`", own.import)
            .against("`import numpy`", own.import_numpy)
            .goal(Goal::Under(30e-3)),
        row("That, and a first look-up", own.first_lookup),
        row("A cached compile", own.hit)
            .against("the command", own.hit_as_command)
            .goal(Goal::Under(200e-6)),
        row("A launch of one wave on three small arrays", own.launch)
            .against("the command", own.launch_as_command)
            .goal(Goal::Under(1e-3)),
        row("The same on three arrays of 1 MB", own.large_launch),
    ])
}
