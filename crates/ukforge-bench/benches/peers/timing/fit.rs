//! Fits the model's constants and a roofline's, both to the kernels that are not left out.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use ukforge_engine::schedule::Scheduler;

use super::Case;

/// Those that the model's table marks as fitted, each with a first guess.
const FITTED: [(&str, f64); 12] = [
    ("launch_microseconds", 3.0),
    ("throttling", 0.3),
    ("l1_access", 6.0),
    ("l1_line", 2.0),
    ("l1_misses", 180.0),
    ("l2_total_rate", 1200.0),
    ("memory_latency", 700.0),
    ("fabric_share", 1.2),
    ("memory_share", 0.8),
    ("write_share", 0.8),
    ("atomic", 4.0),
    ("lds_latency", 56.0),
];
/// So that no kernel with many rows decides.
const ROWS_PER_KERNEL: usize = 12;

/// What it costs to move a constant by a factor of e, as a mean error. It holds those that the times
/// say little about near their first guess.
const PULL: f64 = 0.003;

/// Scales one value at a time for as long as that lowers the loss, in ever smaller steps.
fn descend<const N: usize>(mut values: [f64; N], loss: impl Fn(&[f64; N]) -> f64) -> [f64; N] {
    let mut best = loss(&values);
    for step in [2.0, 1.4, 1.15, 1.05, 1.02, 1.005_f64] {
        let mut before = f64::INFINITY;
        while best < before - 1e-6 {
            before = best;
            for (index, factor) in (0..N).flat_map(|index| [(index, step), (index, step.recip())]) {
                let mut other = values;
                other[index] *= factor;
                if let Some(new) = Some(loss(&other)).filter(|&new| new < best) {
                    (values, best) = (other, new);
                }
            }
        }
    }
    values
}

/// Gauss-Newton on the logarithms, since the constants trade off against each other. `errors` gives
/// the logarithm of each estimate over its time.
fn minimise<const N: usize>(guess: [f64; N], errors: impl Fn(&[f64; N]) -> Vec<f64>) -> [f64; N] {
    let distance = |a: &[f64; N], b: &[f64; N]| -> f64 {
        a.iter().zip(b).map(|(a, b)| (a / b).ln().powi(2)).sum()
    };
    let loss = |values: &[f64; N], errors: &[f64]| {
        mean_error(errors.iter().copied()) + PULL * distance(values, &guess)
    };
    let (mut values, mut now) = (guess, errors(&guess));
    for probe in [1.3, 1.3_f64.recip(), 1.15, 1.15_f64.recip(), 1.1] {
        let slopes: [Vec<f64>; N] = std::array::from_fn(|index| {
            let mut other = values;
            other[index] *= probe;
            errors(&other).iter().zip(&now).map(|(new, old)| (new - old) / probe.ln()).collect()
        });
        let predicted = |other: &[f64; N]| {
            let mut errors = now.clone();
            for ((slopes, new), old) in slopes.iter().zip(other).zip(&values) {
                let moved = (new / old).ln();
                errors.iter_mut().zip(slopes).for_each(|(error, slope)| *error += slope * moved);
            }
            errors
        };
        // The slopes hold only nearby, so a step that fails is tried again with more damping.
        let better = [0.003, 0.03, 0.3].into_iter().find_map(|damping| {
            let other = descend(values, |other| {
                loss(other, &predicted(other)) + damping * distance(other, &values)
            });
            let new = errors(&other);
            (loss(&other, &new) < loss(&values, &now)).then_some((other, new))
        });
        (values, now) = better.unwrap_or((values, now));
    }
    values
}

/// It is rounded off near zero, so that a search does not stop at a corner.
fn mean_error(logarithms: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = logarithms.len() as f64;
    logarithms.map(|error| error.hypot(0.03)).sum::<f64>() / count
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
            descend([5.0, 1e9, 3e6], |values| {
                mean_error(alike.iter().map(|&other| other.log_error(time(other, values))))
            })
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
        let errors = |values: &[f64; FITTED.len()]| {
            Scheduler::default().map(chosen.len(), |index| {
                let mut product = chosen[index].product.clone();
                for ((name, _), value) in FITTED.iter().zip(values) {
                    product.constant_mut(name).into_iter().for_each(|own| *own = *value);
                }
                chosen[index].log_error(samples[index].estimate(&product).seconds * 1e6)
            })
        };
        let values = minimise(FITTED.map(|(_, guess)| guess), errors);
        let error = mean_error(errors(&values).into_iter());
        println!("{arch}, {} rows, mean error {error:.3}:", chosen.len());
        FITTED.iter().zip(values).for_each(|((name, _), value)| println!("  {name}: {value:.3}"));
    }
    Ok(())
}
