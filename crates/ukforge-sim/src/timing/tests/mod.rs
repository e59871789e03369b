//! The compute unit on loops of gfx942 that are given as text, with no simulator.

mod properties;
mod traces;

use super::{
    Product, Sample,
    operation::{Kind, Operation},
    recorder::{GroupLog, Step, WaveLog},
    unit::SIMDS,
};
use crate::{
    Location,
    isa::{Action, Instruction, Machine, Variant},
};

#[derive(Clone)]
struct Line {
    operation: Operation,
    lane_bytes: usize,
}

impl Line {
    fn new(slot: usize, text: &str) -> Self {
        let machine = Machine::new("gfx942".parse().unwrap()).unwrap();
        let instruction = Instruction::decode(text, machine, Variant::default(), 0);
        Self {
            operation: Operation::new(slot, &instruction, text, machine),
            lane_bytes: if let Action::Access(own) = &instruction.action { own.bytes } else { 4 },
        }
    }
}

/// Text has no addresses, so each access is coalesced, free of conflicts, and of new lines that L2 has.
fn sample_of(body: &[Line], groups: usize, steps: usize, product: &Product) -> Sample {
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
    let group = |_| GroupLog {
        waves: (0..SIMDS).map(|_| wave()).collect(),
        instructions: (SIMDS * steps * body.len()) as u64,
        ..GroupLog::default()
    };
    let locate = |slot| Location { address: slot as u64, instruction: String::new(), source: None };
    Sample {
        operations: body.iter().map(|own| own.operation.clone()).collect(),
        locations: (0..body.len()).map(locate).collect(),
        groups: (0..groups).map(group).collect(),
        grid: groups as u64 * product.units,
        resident: groups as u64,
        l2_misses: 0.0,
        memory_reads: 0.0,
        read_lines: 0,
    }
}
