//! Loads, stores and atomics, on global memory, LDS and scratch.
//!
//! An access is executed in two stages, with the checks between them: `address` finds where each
//! lane points, and `transfer` moves the bytes.

mod address;
mod atomic;
mod decode;
mod transfer;
mod transpose;

pub(crate) use address::{Addressing, Located};
pub(super) use decode::decode;

use crate::state::Register;

pub(crate) struct Access {
    pub(crate) addressing: Addressing,
    /// `ds_read2` and `ds_write2` have two.
    pub(crate) parts: Vec<Part>,
    /// How much each lane moves in each part.
    pub(crate) bytes: usize,
    pub(crate) transfer: Transfer,
    /// For a load that transposes, the bytes of an element.
    transposes: Option<usize>,
    /// For a load straight into LDS, the store that follows it.
    then: Option<Box<Access>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Part {
    /// Added to each lane's address.
    pub(crate) offset: u32,
    /// The first of the registers that are loaded or stored.
    pub(crate) data: Register,
}

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Load { is_signed: bool, half: Option<Half> },
    Store { half: Option<Half> },
    Atomic { combine: atomic::Combine, second: Option<Register>, result: Option<Register> },
}

/// The half of a register that a `d16` instruction uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Half {
    Low,
    High,
}

impl Access {
    /// What to execute, in order.
    pub(crate) fn stages(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.then.as_deref())
    }

    pub(crate) fn writes_memory(&self) -> bool {
        !matches!(self.transfer, Transfer::Load { .. })
    }

    /// The registers that go to memory, each with the bits of it that do.
    pub(crate) fn stored_bits(&self) -> impl Iterator<Item = (Register, u32)> {
        let (shift, second) = match self.transfer {
            Transfer::Store { half: Some(Half::High) } => (16, None),
            Transfer::Atomic { second, .. } => (0, second),
            _ => (0, None),
        };
        let bits = u32::MAX >> (32 - 8 * self.bytes.min(4)) << shift;
        let words = if self.writes_memory() { self.bytes.div_ceil(4) } else { 0 };
        let firsts = self.parts.iter().map(|part| part.data).chain(second);
        firsts.flat_map(move |first| (0..words).map(move |word| (first.plus(word), bits)))
    }
}
