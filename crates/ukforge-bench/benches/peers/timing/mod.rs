//! The timing model against AMD's times for its own GEMMs, beside a fitted roofline.
//!
//! Every third kernel, by name, is left out of all fitting. With `UKFORGE_BENCH_FIT` set,
//! this instead searches for the model's fitted constants, and prints them.

mod aiter;
mod fit;

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    ffi::OsString,
    path::Path,
    time::Instant,
};

use aiter::{Kernel, Measured};
use anyhow::{Context, Result};
use ukforge_compiler::Toolchain;
use ukforge_engine::schedule::Scheduler;
use ukforge_sim::{Simulator, timing::Product};

use crate::report::{Goal, Row, Unit};

const CHECKOUT: &str = "UKFORGE_TEST_AITER";
const TIMES: &str = "UKFORGE_TEST_TIMES";

/// A measured time, with what it takes to estimate it.
struct Case<'a> {
    row: &'a Measured,
    kernel: &'a Kernel,
    product: Product,
    is_left_out: bool,
}

impl Case<'_> {
    fn log_error(&self, microseconds: f64) -> f64 {
        (microseconds / self.row.microseconds).ln()
    }
}

/// The checkout and the rows of the file of times, if the environment names them.
fn inputs() -> Result<Option<(OsString, Vec<Measured>)>> {
    let Some((checkout, times)) = env::var_os(CHECKOUT).zip(env::var_os(TIMES)) else {
        eprintln!("AITER is skipped, since {CHECKOUT} and {TIMES} name no checkout and no times");
        return Ok(None);
    };
    let rows =
        csv::Reader::from_path(times).context(TIMES)?.deserialize().collect::<Result<_, _>>()?;
    Ok(Some((checkout, rows)))
}

/// The estimate for the best of a family's kernels that have measured times, on `side` cubed.
pub(crate) fn fewest_cycles(
    toolchain: &Toolchain,
    family: &str,
    arch: &str,
    side: usize,
    product: &Product,
) -> Result<Option<f64>> {
    let Some((checkout, rows)) = inputs()? else { return Ok(None) };
    let (simulator, mut seen, mut cycles) =
        (Simulator::new(toolchain.clone()), BTreeSet::new(), Vec::new());
    for row in
        rows.iter().filter(|row| row.arch == arch && row.split_k <= 1 && seen.insert(&row.kernel))
    {
        let kernel = Kernel::load(&simulator, Path::new(&checkout), row)?;
        if kernel.family == family {
            let mut whole = row.cubed(side);
            whole.split_k = 0;
            cycles.push(kernel.sample(&whole, product)?.estimate(product).cycles);
        }
    }
    Ok(cycles.into_iter().min().map(|cycles| cycles as f64))
}

pub(crate) fn run(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let Some((checkout, rows)) = inputs()? else { return Ok(Vec::new()) };
    let (simulator, mut kernels) = (Simulator::new(toolchain.clone()), BTreeMap::new());
    for row in &rows {
        if let std::collections::btree_map::Entry::Vacant(place) =
            kernels.entry((&row.arch, &row.kernel))
        {
            place.insert(Kernel::load(&simulator, Path::new(&checkout), row)?);
        }
    }
    let left_out: BTreeSet<_> = kernels.keys().skip(1).step_by(3).collect();
    let case = |row| {
        let (row, key): (&Measured, _) = (row, (&row.arch, &row.kernel));
        Ok(Case {
            row,
            kernel: &kernels[&key],
            product: row.product()?,
            is_left_out: left_out.contains(&key),
        })
    };
    let cases = rows.iter().map(case).collect::<Result<Vec<_>>>()?;
    if env::var_os("UKFORGE_BENCH_FIT").is_some() {
        return fit::constants(&cases).map(|()| Vec::new());
    }

    let estimate = |index: usize| {
        let Case { row, kernel, product, .. } = &cases[index];
        let sample =
            kernel.sample(row, product).with_context(|| format!("in row {}", index + 2))?;
        Ok(sample.estimate(product).seconds * 1e6)
    };
    let ours =
        Scheduler::default().map(cases.len(), estimate).into_iter().collect::<Result<Vec<_>>>()?;
    let roofline = fit::roofline(&cases);
    let mut table = Vec::new();
    let mut add = |name: &str, is_judged: bool, selects: &dyn Fn(&Case<'_>) -> bool| {
        let [ours, theirs] = [&ours, &roofline].map(|estimates| {
            let chosen = cases.iter().zip(estimates).filter(|(case, _)| selects(case));
            let mut errors: Vec<f64> =
                chosen.map(|(case, own)| (own / case.row.microseconds - 1.0).abs()).collect();
            errors.sort_by(f64::total_cmp);
            errors
        });
        for (percentile, what, goal) in [(50, "median", 0.12), (90, "90th percentile", 0.30)] {
            let Some(&own) = ours.get(ours.len() * percentile / 100) else { return };
            let row =
                Row::new(format!("{name}, {} rows, {what} error", ours.len()), Unit::Share, own);
            let row = row.against("fitted roofline", theirs[ours.len() * percentile / 100]);
            table.push(if is_judged { row.goal(Goal::AtMost(goal)) } else { row });
        }
    };
    add("Kernels left out of the fit", true, &|case| case.is_left_out);
    for arch in ["gfx942", "gfx950"] {
        add(&format!("Of those, {arch}"), false, &|case| case.is_left_out && case.row.arch == arch);
    }
    add("All kernels", false, &|_| true);
    let operations = |case: &Case<'_>| case.row.work(case.kernel.family)[0] as u64;
    if let Some(Case { row, kernel, product, .. }) = cases.iter().max_by_key(|own| operations(own))
    {
        let start = Instant::now();
        kernel.sample(&row.cubed(8192), product)?.estimate(product);
        let seconds = start.elapsed().as_secs_f64();
        table.push(Row::new("Estimating a GEMM of 8,192 cubed", Unit::Seconds, seconds));
    }
    Ok(table)
}
