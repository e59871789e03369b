//! In a wave of 64, gfx11 may forward the wrong half to an instruction with two fresh sources, of
//! which one was written before EXEC changed and one after.

use super::errata::{drains_vector_unit, report};
use crate::{
    error::Outcome,
    isa::{
        Instruction,
        record::{Kinds, Operand, Roles},
    },
    state::Register,
};

/// The most vector instructions between the two writes, and between the second and the read.
const MAX_BETWEEN_WRITES: u64 = 2;
const MAX_BEFORE_READ: u64 = 4;

pub(super) struct PartialForwarding {
    /// Counts vector instructions. The two after it are its readings at those events.
    clock: u64,
    exec_changed: u64,
    drained: u64,
    /// For each register, the clock just after the vector instruction that wrote it, and its index.
    writes: Vec<(u64, usize)>,
}

impl PartialForwarding {
    pub(super) fn new(registers: usize) -> Self {
        Self { clock: 0, exec_changed: 0, drained: 0, writes: vec![(0, 0); registers] }
    }

    pub(super) fn issue(&mut self, instruction: &Instruction, index: usize) -> Outcome {
        let record = &instruction.record;
        if drains_vector_unit(instruction) {
            self.drained = self.clock;
        } else if record.is(Kinds::SALU) && record.writes.contains(&Register::EXEC) {
            self.exec_changed = self.clock;
        }
        if !record.is(Kinds::VALU | Kinds::WMMA | Kinds::VECTOR_NOP) {
            return Ok(());
        }
        let sources = || {
            let last_write = |it: &Operand| {
                it.registers().map(|it| (self.writes[it.index()], it)).max_by_key(|it| it.0)
            };
            record
                .operands_in(Roles::SOURCE)
                .filter_map(last_write)
                .filter(|((time, _), _)| *time > self.drained)
        };
        let before =
            sources().filter(|((time, _), _)| *time <= self.exec_changed).max_by_key(|it| it.0);
        let after =
            sources().filter(|((time, _), _)| *time > self.exec_changed).max_by_key(|it| it.0);
        let outcome = match before.zip(after) {
            Some((((first, earlier), old), ((second, _), new)))
                if second - first - 1 <= MAX_BETWEEN_WRITES
                    && self.clock - second <= MAX_BEFORE_READ =>
            {
                let what =
                    format!("reads {old} and {new}, written just before and after EXEC changes");
                Err(report(&what, "`s_waitcnt_depctr 0xfff`", "fixVALUPartialForwardingHazard")
                    .after(earlier))
            }
            _ => Ok(()),
        };
        self.clock += 1;
        record
            .writes
            .iter()
            .for_each(|register| self.writes[register.index()] = (self.clock, index));
        outcome
    }
}
