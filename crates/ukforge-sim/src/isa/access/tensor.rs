//! gfx1250's tensor copies, which move a tile of up to five dimensions that SGPRs describe.

use super::{Located, copy::Piece};
use crate::{
    FaultKind,
    error::{Outcome, Stop},
    state::{Register, State},
};

/// No LDS is this large, so a larger tile is refused before it is walked.
const MAX_TILE_BYTES: u64 = 1 << 20;

/// The first register of each group of the descriptor. The last two may be left out.
pub(super) struct Tensor(pub(super) [Option<Register>; 4]);

#[derive(Clone, Copy)]
struct Dimension {
    /// In elements: the tensor's size from the tile's start, the tile's, and from one to the next.
    size: u64,
    tile: u64,
    stride: u64,
}

/// After each `interval` bytes in LDS, `amount` are left alone.
#[derive(Clone, Copy)]
struct Padding {
    interval: u64,
    amount: u64,
}

impl Tensor {
    fn field(&self, state: &State, group: usize, at: usize, width: u32) -> u64 {
        let Some(first) = self.0[group] else { return 0 };
        let words = (at / 32..=(at + width as usize - 1) / 32).rev();
        let bits =
            words.fold(0, |bits, word| bits << 32 | u128::from(state.scalar(first.plus(word))));
        (bits >> (at % 32)) as u64 & u64::MAX >> (64 - width)
    }

    pub(super) fn locate(&self, state: &State, fills_lds: bool, located: &mut Located) -> Outcome {
        let field = |group, at, width| self.field(state, group, at, width);
        located.lacks_format = false;
        if field(0, 0, 2) == 0 {
            return Ok(());
        }
        if field(1, 18, 2) != 0 {
            return Err(Stop::unsupported(
                "a tensor copy that iterates or arrives at a barrier is not simulated",
            ));
        }
        let (element, gathers) = (1 << field(1, 16, 2), field(0, 31, 1) == 1);
        let dimension = |size, tile: u64, stride| Dimension { size, tile, stride };
        let row = dimension(field(1, 48, 32), field(1, 112, 16), 1);
        let outer = [
            dimension(field(1, 80, 32), field(1, 128, 16), field(1, 160, 48)),
            dimension(field(2, 0, 32), field(1, 144, 16), field(1, 208, 48)),
            dimension(field(2, 32, 32), field(2, 112, 16), field(2, 64, 48)),
            dimension(field(3, 48, 32), field(3, 80, 16), field(3, 0, 48)),
        ];
        let outer: Vec<_> =
            outer[..if gathers { 1 } else { 4 }].iter().filter(|it| it.tile != 0).collect();
        let rows = outer.iter().fold(1_u64, |rows, it| rows.saturating_mul(it.tile));
        let index_bits = 16 << field(0, 30, 1);
        if rows.saturating_mul(row.tile * element) > MAX_TILE_BYTES
            || gathers && rows * index_bits > 256
        {
            return Err(Stop::new(
                FaultKind::OutOfBounds,
                "the tile of a tensor copy is too large",
            ));
        }
        let padding = (fills_lds && field(1, 20, 1) == 1)
            .then(|| Padding { interval: 8 << field(1, 22, 3), amount: 4 * (field(1, 25, 7) + 1) });
        let (lds, base) = (field(0, 32, 32), field(0, 64, 57));
        for number in 0..if row.tile == 0 { 0 } else { rows } {
            let (mut rest, mut offset, mut inside) = (number, 0_u64, row.size.min(row.tile));
            for dimension in &outer {
                let mut index = rest % dimension.tile;
                if gathers {
                    let at = (index * index_bits) as usize;
                    index = field(2 + at / 128, at % 128, index_bits as u32);
                }
                rest /= dimension.tile;
                offset = offset.wrapping_add(index.wrapping_mul(dimension.stride));
                inside = if index < dimension.size { inside } else { 0 };
            }
            let address = base.wrapping_add(offset.wrapping_mul(element));
            let filled = if fills_lds { row.tile } else { inside } * element;
            let start = number * row.tile * element;
            let mut done = 0;
            while done < filled {
                let at = start + done;
                let (room, skipped) =
                    padding.map_or((u64::MAX, 0), |Padding { interval, amount }| {
                        (interval - at % interval, at / interval * amount)
                    });
                let length = room.min(filled - done);
                let bytes = (inside * element).saturating_sub(done).min(length);
                located.pieces.push(Piece {
                    address: address.wrapping_add(done),
                    lds: (lds + at + skipped) as u32,
                    bytes: bytes as u32,
                    zeros: (length - bytes) as u32,
                    lane: 0,
                });
                done += length;
            }
        }
        Ok(())
    }
}
