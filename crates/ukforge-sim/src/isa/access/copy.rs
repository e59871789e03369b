//! Copies between global memory and LDS, which pass through no register.

use super::{Addressing, Located, tensor::Tensor};
use crate::{
    error::{Outcome, Stop},
    memory::{self, Memory},
    state::{Register, State, lanes_of},
};

pub(crate) struct LdsCopy {
    pub(super) form: CopyForm,
    /// Whether it goes into LDS, and not out of it.
    pub(crate) fills_lds: bool,
    /// The registers that make up its addresses.
    pub(crate) registers: Vec<Register>,
}

pub(super) enum CopyForm {
    /// Each lane moves `bytes`, and fills `lds_bytes`.
    Lanes {
        global: Addressing,
        lds: Addressing,
        bytes: usize,
        lds_bytes: usize,
        is_signed: bool,
    },
    Tensor(Tensor),
}

/// Bytes that are neighbours in both memories.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) address: u64,
    pub(super) lds: u32,
    pub(super) bytes: u32,
    /// The bytes of LDS after those, which lie outside the source and are filled with zeros.
    pub(super) zeros: u32,
    pub(super) lane: u8,
}

impl LdsCopy {
    pub(crate) fn locate(&self, state: &State, located: &mut Located) -> Outcome {
        located.pieces.clear();
        let (global, lds, bytes, lds_bytes) = match &self.form {
            CopyForm::Tensor(tensor) => return tensor.locate(state, self.fills_lds, located),
            CopyForm::Lanes { global, lds, bytes, lds_bytes, .. } => {
                (global, lds, *bytes, *lds_bytes)
            }
        };
        lds.locate(state, lds_bytes, located)?;
        located.drop_lanes_turned_off();
        let (offsets, lanes) = (located.addresses, located.lds);
        global.locate(state, bytes, located)?;
        if located.scratch != 0 {
            return Err(Stop::unsupported("a copy from scratch to LDS is not simulated"));
        }
        for lane in lanes_of(lanes) {
            let bytes = located.bytes_in_range(lane, bytes, 4) as u32;
            located.pieces.push(Piece {
                address: located.addresses[lane],
                lds: offsets[lane] as u32,
                bytes,
                zeros: if self.fills_lds { lds_bytes as u32 - bytes } else { 0 },
                lane: lane as u8,
            });
        }
        Ok(())
    }

    /// Moves every piece that is in bounds, and gives the first fault.
    pub(crate) fn execute(
        &self,
        located: &Located,
        lds: &mut [u8],
        memory: &Memory<'_>,
    ) -> Outcome {
        let mut outcome = located.require_format();
        for piece in &located.pieces {
            let moved = self.transfer(piece, lds, memory).map_err(|stop| match self.form {
                CopyForm::Lanes { .. } => stop.in_lane(piece.lane.into()),
                CopyForm::Tensor(_) => stop,
            });
            outcome = outcome.and(moved);
        }
        outcome
    }

    #[inline]
    fn transfer(&self, piece: &Piece, lds: &mut [u8], memory: &Memory<'_>) -> Outcome {
        let (bytes, zeros) = (piece.bytes as usize, piece.zeros as usize);
        let local = memory::local(lds, "LDS", piece.lds, bytes + zeros, self.fills_lds)?;
        if self.fills_lds {
            local.fill(0);
        }
        if bytes == 0 {
            return Ok(());
        }
        let (buffer, offset) = memory.find(piece.address, bytes, !self.fills_lds)?;
        let (data, rest) = local.split_at_mut(bytes);
        if !self.fills_lds {
            buffer.write(offset, data);
            return Ok(());
        }
        buffer.read(offset, data);
        if matches!(self.form, CopyForm::Lanes { is_signed: true, .. }) && data[bytes - 1] >= 0x80 {
            rest.fill(0xff);
        }
        Ok(())
    }
}
