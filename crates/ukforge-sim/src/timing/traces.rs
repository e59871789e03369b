//! The model against AMD's instruction traces of an MI300. `UKFORGE_TEST_TRACES` names the folder
//! `test/control` of ROCm's `rocprof-trace-decoder`.

use std::{env, fs, path::Path};

use super::{
    Product, Sample,
    operation::{Kind, Operation},
    recorder::{GroupLog, Step, WaveLog},
    unit::{self, SIMDS},
};
use crate::{
    Location,
    isa::{Action, Instruction, Machine, Variant},
};

/// Each with the waves of a SIMD, which a trace does not record. They follow from its stalls.
const TRACES: [(&str, usize); 3] =
    [("mi300_sgemm", 1), ("mi300_gemmv2", 1), ("mi300_template_attention", 2)];

/// The code object, address, text, hits, and cycles of latency, of stall and of idling.
type Record = (u64, u64, String, u64, f64, f64, f64, String);

struct Traced {
    operation: Operation,
    lane_bytes: usize,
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
    let machine = Machine::new("gfx942".parse().unwrap()).unwrap();
    let decode = |(slot, (_, _, text, hits, latency, stall, idle, _)): (usize, Record)| {
        let instruction = Instruction::decode(&text, machine, Variant::default(), 0);
        Traced {
            operation: Operation::new(slot, &instruction, &text, machine),
            lane_bytes: if let Action::Access(own) = &instruction.action { own.bytes } else { 4 },
            issue: (latency - stall) / hits as f64,
            whole: (latency + idle) / hits as f64,
        }
    };
    records.into_iter().enumerate().map(decode).collect()
}

/// A trace has no addresses, so each access is coalesced, free of conflicts, and of new lines.
fn cycles(body: &[Traced], groups: usize, steps: usize, product: &Product) -> f64 {
    let mut new_lines = 1..;
    let mut wave = || {
        let mut log = WaveLog::default();
        for (operation, own) in (0..steps).flat_map(|_| (0..).zip(body)) {
            let (bytes, mut step) =
                (64 * own.lane_bytes as u16, Step { operation, ..Step::default() });
            match own.operation.kind {
                Kind::Lds { .. } => step.lds_cycles = bytes / 128,
                Kind::Load | Kind::Store | Kind::Copy => {
                    (step.bytes, step.lines) = (bytes, bytes / 128)
                }
                _ => {}
            }
            log.lines.extend(new_lines.by_ref().take(step.lines.into()));
            log.steps.push(step);
        }
        log
    };
    let group = |_| GroupLog { waves: (0..SIMDS).map(|_| wave()).collect(), ..GroupLog::default() };
    let nowhere = Location { address: 0, instruction: String::new(), source: None };
    let sample = Sample {
        operations: body.iter().map(|own| own.operation.clone()).collect(),
        locations: vec![nowhere; body.len()],
        groups: (0..groups).map(group).collect(),
        grid: groups as u64 * product.units,
        resident: groups as u64,
        l2_misses: 0.0,
        memory_reads: 0.0,
    };
    unit::play(&sample, product).cycles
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
                (own.operation.issue_cycles(&constants) / own.issue - 1.0).abs() <= 0.1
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
        // The aim is 15%. These are the errors that `docs/timing.md` admits.
        assert!(
            errors.iter().zip([0.16, 0.30, 0.11]).all(|(&error, most)| error <= most),
            "{errors:?}"
        );
    }
}
