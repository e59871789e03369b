//! Estimated cycles of the row ukernels, against Triton's kernels and IREE's.

use std::{env, process::Command};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use ukforge_compiler::Toolchain;

use crate::{
    report::{Goal, Row, Unit},
    rows_iree,
};

const TYPES: [(&str, &str); 3] = [("gfx942", "f32"), ("gfx942", "f16"), ("gfx950", "bf16")];
const LENGTHS: [usize; 3] = [128, 4096, 32_000];
/// Every length gets this many elements, which fill the GPU.
const ELEMENTS: usize = 1 << 23;
const PLAIN: &str = "plain Triton";
const TUNED: &str = "Triton with our waves";
const IREE: &str = "IREE's codegen";

/// A line of what `rows.py` prints.
#[derive(Deserialize)]
struct Estimates {
    job: String,
    ukernel: String,
    ours: f64,
    /// With Triton's default of four waves, and with the better of that and ours.
    plain: f64,
    tuned: f64,
}

struct Comparison {
    what: String,
    ours: f64,
    peer: &'static str,
    theirs: f64,
}

pub(crate) fn run(_: &Toolchain) -> Result<Vec<Row>> {
    let (mut rows, mut summary) = (Vec::new(), Vec::new());
    for length in LENGTHS {
        let all = compare(length)?;
        let row = |start: &str, it: &Comparison| {
            let name = format!("{start}{}, rows of {length}", it.what);
            let row = Row::new(name, Unit::Cycles, it.ours).against(it.peer, it.theirs);
            match (it.peer, length) {
                (TUNED, _) => row,
                (PLAIN, 128) => row.goal(Goal::Speedup(1.5)),
                _ => row.goal(Goal::Speedup(1.0)),
            }
        };
        rows.extend(all.iter().filter(|it| it.peer != TUNED).map(|it| row("", it)));
        for peer in [PLAIN, TUNED, IREE] {
            let mut own: Vec<_> = all.iter().filter(|it| it.peer == peer).collect();
            own.sort_by(|a, b| (a.theirs / a.ours).total_cmp(&(b.theirs / b.ours)));
            summary.extend(own.first().map(|it| row("Least gain: ", it)));
            summary.extend(own.get(own.len() / 2).map(|it| row("Median gain: ", it)));
        }
    }
    rows.extend(summary);
    Ok(rows)
}

fn compare(length: usize) -> Result<Vec<Comparison>> {
    let (mut all, rows) = (Vec::new(), ELEMENTS / length);
    for (arch, element) in TYPES {
        let iree = rows_iree::estimate(arch, element, rows, length)?;
        for it in with_triton(arch, element, rows, length)? {
            let in_iree = iree.iter().find(|(job, _)| *job == it.job);
            let peers = [(PLAIN, it.plain), (TUNED, it.tuned)].into_iter();
            for (peer, theirs) in peers.chain(in_iree.map(|&(_, cycles)| (IREE, cycles))) {
                let what = format!("{} on {arch}", it.ukernel);
                all.push(Comparison { what, ours: it.ours, peer, theirs });
            }
        }
    }
    Ok(all)
}

fn with_triton(arch: &str, element: &str, rows: usize, length: usize) -> Result<Vec<Estimates>> {
    let python = env::var_os("UKFORGE_BENCH_PYTHON").context("run `cargo xtask bench`")?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/rows.py");
    let output = Command::new(python)
        .args(["-B", script, arch, element, &length.to_string(), &rows.to_string()])
        // On a GPU, Triton fuses a product with a sum.
        .env("TRITON_DEFAULT_FP_FUSION", "1")
        .output()?;
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "rows.py failed");
    Ok(serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?)
}
