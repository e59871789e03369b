//! The model against AMD's instruction traces of an MI300. `UKFORGE_TEST_TRACES` names the folder
//! `test/control` of ROCm's `rocprof-trace-decoder`.

use std::{env, fs, path::Path};

use super::{Line, sample_of};
use crate::timing::{Product, unit};

/// Each with the waves of a SIMD, which a trace does not record. They follow from its stalls.
const TRACES: [(&str, usize); 3] =
    [("mi300_sgemm", 1), ("mi300_gemmv2", 1), ("mi300_template_attention", 2)];

/// The code object, address, text, hits, and cycles of latency, of stall and of idling.
type Record = (u64, u64, String, u64, f64, f64, f64, String);

struct Traced {
    line: Line,
    /// For one execution: the cycles that issuing took, and all that passed.
    issue: f64,
    whole: f64,
}

/// The instructions that run as often as the busiest matrix instruction.
fn hot_loop(name: &str) -> Vec<Traced> {
    let folder = Path::new(&env::var_os("UKFORGE_TEST_TRACES").expect("a folder")).join(name);
    let mut files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let file = files.find(|path| path.extension().is_some_and(|own| own == "csv")).unwrap();
    let mut reader = csv::Reader::from_path(file).unwrap();
    let mut records: Vec<Record> = reader.deserialize().map(Result::unwrap).collect();
    let hits = records.iter().filter(|own| own.2.starts_with("v_mfma")).map(|own| own.3).max();
    records.retain(|own| own.3.abs_diff(hits.unwrap()) * 20 < own.3);
    let decode = |(slot, (_, _, text, hits, latency, stall, idle, _)): (usize, Record)| Traced {
        line: Line::new(slot, &text),
        issue: (latency - stall) / hits as f64,
        whole: (latency + idle) / hits as f64,
    };
    records.into_iter().enumerate().map(decode).collect()
}

fn cycles(body: &[Traced], groups: usize, steps: usize, product: &Product) -> f64 {
    let body: Vec<_> = body.iter().map(|own| own.line.clone()).collect();
    unit::play(&sample_of(&body, groups, steps, product), product).cycles
}

mod fetched {
    use super::*;

    #[test]
    #[ignore = "needs UKFORGE_TEST_TRACES"]
    fn issue_costs_are_the_traced_ones() {
        let constants = Product::named("MI300X").unwrap().constants;
        for (name, _) in TRACES {
            let mut body = hot_loop(name);
            // A trace counts all the time of these as a stall.
            body.retain(|own| own.issue > 0.0);
            let agrees = |own: &&Traced| {
                (own.line.operation.issue_cycles(&constants) / own.issue - 1.0).abs() <= 0.1
            };
            let count = body.iter().filter(agrees).count();
            println!("{name}: {count} of {} agree", body.len());
            assert!(count * 10 >= body.len() * 9);
        }
    }

    #[test]
    #[ignore = "needs UKFORGE_TEST_TRACES"]
    fn a_step_of_each_loop_is_within_the_documented_error() {
        let product = Product::named("MI300X").unwrap();
        let errors = TRACES.map(|(name, waves)| {
            let body = hot_loop(name);
            let ours =
                (cycles(&body, waves, 24, &product) - cycles(&body, waves, 8, &product)) / 16.0;
            let traced: f64 = body.iter().map(|own| own.whole).sum();
            println!("{name}: an estimated {ours:.0} cycles, and {traced:.0} traced");
            (ours / traced - 1.0).abs()
        });
        // The aim is 15%. `docs/timing.md` says why the second misses it.
        assert!(
            errors.iter().zip([0.15, 0.31, 0.15]).all(|(&error, most)| error <= most),
            "{errors:?}"
        );
    }
}
