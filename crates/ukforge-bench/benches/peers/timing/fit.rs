//! Fits the model's constants and a roofline's, both to the kernels that are not left out.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use ukforge_engine::schedule::Scheduler;

use super::Case;

/// Those that the model's table marks as fitted.
const FITTED: [&str; 12] = [
    "launch_microseconds",
    "throttling",
    "l2_rate",
    "memory_latency",
    "fabric_share",
    "memory_share",
    "l1_line",
    "l1_backlog",
    "lds_latency",
    "first_fetch",
    "group_start",
    "atomic",
];
/// So that no kernel with many rows decides.
const ROWS_PER_KERNEL: usize = 12;

/// Scales one value at a time for as long as that lowers the loss, in ever smaller steps.
fn descend<const N: usize>(
    mut values: [f64; N],
    steps: &[f64],
    loss: impl Fn(&[f64; N]) -> f64,
) -> ([f64; N], f64) {
    let mut best = loss(&values);
    for (step, index) in steps.iter().flat_map(|step| (0..N).map(move |index| (step, index))) {
        for factor in [*step, step.recip()] {
            let before = best;
            loop {
                let mut other = values;
                other[index] *= factor;
                // A gain of less than this would only fit noise.
                match Some(loss(&other)).filter(|&new| new < best - 2e-4) {
                    Some(new) => (values, best) = (other, new),
                    None => break,
                }
            }
            if best < before {
                break;
            }
        }
    }
    (values, best)
}

fn mean_error<'a>(pairs: impl ExactSizeIterator<Item = (&'a Case<'a>, f64)>) -> f64 {
    let count = pairs.len() as f64;
    pairs.map(|(case, estimate)| (estimate / case.row.microseconds).ln().abs()).sum::<f64>() / count
}

/// `launch + max(operations / rate, bytes / bandwidth)`, with constants for each product and family.
pub(super) fn roofline(cases: &[Case<'_>]) -> Vec<f64> {
    let time = |case: &Case<'_>, [launch, rate, bandwidth]: &[f64; 3]| {
        let [operations, bytes] = case.row.work(case.kernel.family);
        launch + (operations / rate).max(bytes / bandwidth)
    };
    let (group, mut fits) =
        (|case: &Case<'_>| (case.product.name(), case.kernel.family), HashMap::new());
    let estimate = |case: &Case<'_>| {
        let fit = || {
            let mut alike: Vec<_> =
                cases.iter().filter(|other| group(other) == group(case)).collect();
            // A group that has only kernels that are left out is fitted to those, which favours it.
            let has_others = alike.iter().any(|other| !other.is_left_out);
            alike.retain(|other| other.is_left_out != has_others);
            let loss =
                |values: &_| mean_error(alike.iter().map(|&other| (other, time(other, values))));
            descend([5.0, 1e9, 3e6], &[2.0, 1.5, 1.2, 1.2, 1.1, 1.05, 1.05, 1.02], loss).0
        };
        time(case, fits.entry(group(case)).or_insert_with(fit))
    };
    cases.iter().map(estimate).collect()
}

pub(super) fn constants(cases: &[Case<'_>]) -> Result<()> {
    let mut by_arch = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for case in cases.iter().filter(|case| !case.is_left_out) {
        let key = (&case.row.kernel, case.row.compute_units);
        by_arch.entry(&case.row.arch).or_default().entry(key).or_default().push(case);
    }
    for (arch, kernels) in by_arch {
        let some = kernels
            .values()
            .flat_map(|rows| rows.iter().step_by(rows.len().div_ceil(ROWS_PER_KERNEL)));
        let chosen: Vec<&Case<'_>> = some.copied().collect();
        let take =
            |index: usize| chosen[index].kernel.sample(chosen[index].row, &chosen[index].product);
        let samples =
            Scheduler::default().map(chosen.len(), take).into_iter().collect::<Result<Vec<_>>>()?;
        let estimates = |values: &[f64; FITTED.len()]| {
            Scheduler::default().map(chosen.len(), |index| {
                let mut product = chosen[index].product.clone();
                for (name, value) in FITTED.iter().zip(values) {
                    product.constant_mut(name).into_iter().for_each(|own| *own = *value);
                }
                samples[index].estimate(&product)
            })
        };
        let mut start = [0.0; FITTED.len()];
        for (name, value) in FITTED.iter().zip(&mut start) {
            *value = *chosen[0].product.clone().constant_mut(name).context(*name)?;
        }
        let loss = |values: &_| {
            mean_error(
                chosen.iter().copied().zip(estimates(values).iter().map(|own| own.seconds * 1e6)),
            )
        };
        let steps: Vec<f64> =
            std::env::var("UKFORGE_BENCH_FIT")?.split(',').flat_map(str::parse).collect();
        let (values, error) = descend(start, &steps, loss);
        println!("{arch}, {} rows, mean error {error:.3}:", chosen.len());
        FITTED.iter().zip(values).for_each(|(name, value)| println!("  {name}: {value:.3}"));
    }
    Ok(())
}
