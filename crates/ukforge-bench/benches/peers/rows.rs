//! Estimated cycles of the row ukernels, against kernels in Triton. `rows.py` does the measuring.

use std::{env, process::Command};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use ukforge_compiler::Toolchain;

use crate::report::{Goal, Row, Unit};

#[derive(Deserialize)]
struct Estimates {
    ukernel: String,
    arch: String,
    length: u32,
    ours: f64,
    /// With Triton's default of four waves, and with the better of that and ours.
    plain: f64,
    tuned: f64,
}

pub(crate) fn run(_: &Toolchain) -> Result<Vec<Row>> {
    let python = env::var_os("UKFORGE_BENCH_PYTHON").context("run `cargo xtask bench`")?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/rows.py");
    // On a GPU, Triton fuses a product with a sum.
    let output =
        Command::new(python).args(["-B", script]).env("TRITON_DEFAULT_FP_FUSION", "1").output()?;
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "rows.py failed");
    let all = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let all: Vec<Estimates> = all.collect::<Result<_, _>>()?;

    let row = |start: &str, it: &Estimates| {
        Row::new(
            format!("{start}{} on {}, rows of {}", it.ukernel, it.arch, it.length),
            Unit::Cycles,
            it.ours,
        )
    };
    let goal = |length| Goal::Speedup(if length == 128 { 1.5 } else { 1.0 });
    let plain = |start, it: &Estimates| {
        row(start, it).against("plain Triton", it.plain).goal(goal(it.length))
    };
    let mut rows: Vec<Row> = all.iter().map(|it| plain("", it)).collect();
    for length in [128, 4096, 32_000] {
        let worst = |peer: fn(&Estimates) -> f64| {
            let own = all.iter().filter(|it| it.length == length);
            own.min_by(|a, b| (peer(a) / a.ours).total_cmp(&(peer(b) / b.ours))).context("no rows")
        };
        rows.push(plain("Least gain: ", worst(|it| it.plain)?));
        let it = worst(|it| it.tuned)?;
        rows.push(row("Least gain: ", it).against("Triton with our waves", it.tuned));
    }
    Ok(rows)
}
