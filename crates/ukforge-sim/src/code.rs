//! The instructions of a code object, each decoded when it is first reached.

#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use ukforge_llvm::job;

use crate::{
    checks::Traits,
    isa::{
        Instruction, Machine,
        syntax::{Syntax, Term},
    },
    memory::IMAGE_BASE,
    state::Register,
};

pub(crate) struct Code {
    pub(crate) machine: Machine,
    pub(crate) slots: Vec<Slot>,
    /// How many vector registers a wave needs.
    pub(crate) rows: usize,
    start: u64,
    /// For each word, the slot that starts there.
    index: Vec<Option<u32>>,
}

pub(crate) struct Slot {
    /// In the file, where the code object starts at zero.
    pub(crate) address: u64,
    pub(crate) text: String,
    size: u32,
    decoded: OnceLock<Box<Instruction>>,
    traits: OnceLock<Box<Traits>>,
}

impl Code {
    pub(crate) fn new(machine: Machine, start: u64, lines: Vec<job::Disassembled>) -> Self {
        let mut code = Self { machine, slots: Vec::new(), rows: 3, start, index: Vec::new() };
        for job::Disassembled { size, text } in lines {
            let address = start + 4 * code.index.len() as u64;
            code.index.push(Some(code.slots.len() as u32));
            code.index.extend((1..size / 4).map(|_| None));
            code.rows = code.rows.max(rows_used(&text));
            let (decoded, traits) = Default::default();
            code.slots.push(Slot { address, text, size, decoded, traits });
        }
        code
    }

    /// The instruction at an address in memory.
    pub(crate) fn find(&self, address: u64) -> Option<usize> {
        let offset = address
            .checked_sub(IMAGE_BASE + self.start)
            .filter(|offset| offset.is_multiple_of(4))?;
        self.index.get(offset as usize / 4)?.map(|slot| slot as usize)
    }

    #[inline]
    pub(crate) fn instruction(&self, index: usize) -> Option<&Instruction> {
        let Slot { address, text, size, decoded, .. } = self.slots.get(index)?;
        let decode =
            || Instruction::decode(text, self.machine, IMAGE_BASE + address + u64::from(*size));
        Some(decoded.get_or_init(|| Box::new(decode())))
    }

    /// What the check for hazards needs to know about `instruction`, which is at `index`.
    #[inline]
    pub(crate) fn traits(&self, index: usize, instruction: &Instruction) -> &Traits {
        let Slot { traits, .. } = &self.slots[index];
        traits.get_or_init(|| Box::new(Traits::new(instruction, self.machine.family)))
    }
}

/// The vector registers up to the last that `text` can reach.
fn rows_used(text: &str) -> usize {
    if text.contains("lds") {
        return Register::LDS_STAGING.plus(4).row();
    }
    if text.contains("movrel") || text.contains("gpr_idx") {
        return Register::VGPRS.into();
    }
    let ends = Syntax::parse(text).operands.into_iter().map(|operand| match operand.term {
        Term::Registers { first, count } if first.is_vector() => first.row() + count,
        _ => 0,
    });
    ends.max().unwrap_or(0)
}
