//! Loads, stores, atomics and copies, on global memory, LDS and scratch.
//!
//! Each is executed in two stages, with the observers between them: `locate` finds where each lane
//! points, and `execute` moves the bytes.

mod address;
mod atomic;
mod copy;
mod decode;
mod footprint;
mod lds;
mod resource;
mod tensor;
mod transfer;
mod transpose;

pub(crate) use address::{Addressing, Located};
pub(crate) use copy::LdsCopy;
pub(super) use decode::decode;
pub(crate) use footprint::{Footprint, Span, Use};
use transpose::Transpose;

use crate::{
    error::Outcome,
    state::{Register, State},
};

/// Moves data between registers and memory.
pub(crate) struct Access {
    pub(crate) addressing: Addressing,
    /// `ds_read2` and `ds_write2` have two.
    pub(crate) parts: Vec<Part>,
    /// How much each lane moves in each part.
    pub(crate) bytes: usize,
    pub(crate) transfer: Transfer,
    transpose: Option<Transpose>,
}

#[derive(Clone, Copy)]
pub(crate) struct Part {
    /// Added to each lane's address.
    pub(crate) offset: u32,
    /// The first of the registers that go to memory, and of those that come from it.
    pub(crate) data: Option<Register>,
    pub(crate) result: Option<Register>,
}

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Load {
        is_signed: bool,
        half: Option<Half>,
        /// Whether the other half becomes zero, as it does with SRAM ECC.
        clears_rest: bool,
    },
    Store {
        half: Option<Half>,
    },
    Atomic {
        combine: atomic::Combine,
        second: Option<Register>,
    },
    /// `ds_append` and `ds_consume` add this for each active lane, and give all the old value.
    Count(i32),
}

/// The half of a register that a `d16` instruction uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Half {
    Low,
    High,
}

impl Half {
    fn shift(half: Option<Self>) -> u32 {
        if half == Some(Self::High) { 16 } else { 0 }
    }
}

impl Access {
    /// Finds where the active lanes point.
    #[inline]
    pub(crate) fn locate(&self, state: &State, located: &mut Located) -> Outcome {
        self.addressing.locate(state, self.bytes, located)?;
        if let Some(transpose) = &self.transpose {
            located.global &= transpose.loading_lanes;
        } else if matches!(self.transfer, Transfer::Count(_)) {
            located.lds &= located.lds.wrapping_neg();
        } else if located.lds != 0 && matches!(self.transfer, Transfer::Store { .. }) {
            located.drop_lanes_turned_off();
        }
        Ok(())
    }

    pub(crate) fn writes_memory(&self) -> bool {
        !matches!(self.transfer, Transfer::Load { .. })
    }

    /// The registers that go to memory, each with the bits of it that do.
    pub(crate) fn stored_bits(&self) -> impl Iterator<Item = (Register, u32)> {
        let (shift, second) = match self.transfer {
            Transfer::Store { half } => (Half::shift(half), None),
            Transfer::Atomic { second, .. } => (0, second),
            _ => (0, None),
        };
        let (bits, words) = (low_bytes(self.bytes) << shift, self.bytes.div_ceil(4));
        let firsts = self.parts.iter().filter_map(|part| part.data).chain(second);
        firsts.flat_map(move |first| (0..words).map(move |word| (first.plus(word), bits)))
    }
}

/// The bits of a word that the first `bytes` take.
fn low_bytes(bytes: usize) -> u32 {
    u32::MAX >> (32 - 8 * bytes.min(4))
}
