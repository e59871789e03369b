//! The instructions of a code object, each decoded when it is first reached.

#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use ukforge_llvm::job;

use crate::{
    Class,
    isa::{Instruction, Machine, Variant},
    memory::IMAGE_BASE,
};

pub(crate) struct Code {
    pub(crate) machine: Machine,
    pub(crate) slots: Vec<Slot>,
    /// What stands for an instruction that `s_setvskip` passes over.
    pub(crate) skipped: Instruction,
    start: u64,
    /// For each word, the slot that starts there.
    index: Vec<Option<u32>>,
}

pub(crate) struct Slot {
    /// In the file, where the code object starts at zero.
    pub(crate) address: u64,
    pub(crate) text: String,
    /// Its file and line, once they have been looked up.
    pub(crate) source: OnceLock<Option<(String, u32)>>,
    size: u32,
    variants: Variants,
}

/// A list that threads can add to. Most instructions are only ever met in one variant.
type Variants = OnceLock<Box<Decoded>>;

#[repr(C)]
struct Decoded {
    variant: Variant,
    instruction: Instruction,
    others: Variants,
}

impl Code {
    pub(crate) fn new(machine: Machine, start: u64, lines: Vec<job::Disassembled>) -> Self {
        let skipped = Instruction::decode("s_nop 0", machine, Variant::default(), 0);
        let mut code = Self { machine, slots: Vec::new(), skipped, start, index: Vec::new() };
        for job::Disassembled { size, text } in lines {
            let address = start + 4 * code.index.len() as u64;
            code.index.push(Some(code.slots.len() as u32));
            code.index.extend((1..size / 4).map(|_| None));
            let (source, variants) = Default::default();
            code.slots.push(Slot { address, text, source, size, variants });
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
    pub(crate) fn instruction(&self, index: usize, variant: Variant) -> Option<&Instruction> {
        let slot = self.slots.get(index)?;
        let mut variants = &slot.variants;
        loop {
            let decoded = variants.get_or_init(|| self.decode(slot, variant));
            if decoded.variant == variant {
                return Some(&decoded.instruction);
            }
            variants = &decoded.others;
        }
    }

    /// The class of an instruction that has been reached, which no variant changes.
    pub(crate) fn class(&self, index: usize) -> Option<Class> {
        Some(self.slots[index].variants.get()?.instruction.class)
    }

    #[cold]
    fn decode(&self, slot: &Slot, variant: Variant) -> Box<Decoded> {
        let next = IMAGE_BASE + slot.address + u64::from(slot.size);
        let instruction = Instruction::decode(&slot.text, self.machine, variant, next);
        Box::new(Decoded { variant, instruction, others: Variants::new() })
    }
}
