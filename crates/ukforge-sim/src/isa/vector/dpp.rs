//! Data-parallel primitives: the first source comes from another lane.

use std::array;

use crate::{
    isa::{
        decoder::{Decoded, Decoder},
        record::Kinds,
    },
    state::{LANES, Row},
};

pub(super) struct Dpp {
    /// The lane that each lane reads, unless that would be outside its row.
    from: [Option<u8>; LANES],
    /// The lanes that the row and bank masks leave on.
    enabled: u64,
    /// Whether a lane with nothing to read gets zero. If not, it is turned off.
    reads_zero: bool,
    reads_inactive: bool,
}

type Pattern = fn(lane: usize, amount: usize) -> Option<usize>;

const PATTERNS: [(&str, Pattern); 13] = [
    ("row_shl", |lane, by| (lane % 16 + by < 16).then_some(lane + by)),
    ("row_shr", |lane, by| (lane % 16 >= by).then(|| lane - by)),
    ("row_ror", |lane, by| Some(lane & !15 | lane.wrapping_sub(by) & 15)),
    ("wave_shl", |lane, _| Some(lane + 1)),
    ("wave_shr", |lane, _| lane.checked_sub(1)),
    ("wave_rol", |lane, _| Some((lane + 1) % LANES)),
    ("wave_ror", |lane, _| Some((lane + LANES - 1) % LANES)),
    ("row_mirror", |lane, _| Some(lane ^ 15)),
    ("row_half_mirror", |lane, _| Some(lane ^ 7)),
    ("row_bcast", |lane, last| (lane & !last).checked_sub(1)),
    ("row_newbcast", |lane, from| Some(lane & !15 | from)),
    ("row_share", |lane, from| Some(lane & !15 | from)),
    ("row_xmask", |lane, mask| Some(lane ^ mask)),
];

impl Dpp {
    pub(super) fn decode(decoder: &mut Decoder<'_>) -> Decoded<Option<Box<Self>>> {
        let (quad, eight) = (decoder.list("quad_perm")?, decoder.list("dpp8")?);
        let is_dpp8 = eight.is_some();
        let from: [Option<usize>; LANES] = if let Some(picks) = quad.or(eight) {
            array::from_fn(|lane| {
                (lane - lane % picks.len()).checked_add(picks[lane % picks.len()] as usize)
            })
        } else if let Some((amount, pattern)) =
            PATTERNS.iter().find_map(|(name, pattern)| Some((decoder.modifier(name)?, pattern)))
        {
            let amount = amount.parse::<u8>().unwrap_or(0).into();
            array::from_fn(|lane| pattern(lane, amount))
        } else {
            return Ok(None);
        };
        let rows = decoder.number("row_mask")?.unwrap_or(0xf);
        let banks = decoder.number("bank_mask")?.unwrap_or(0xf);
        let is_enabled = |lane: &usize| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 1;
        decoder.record.ignores_exec = true;
        decoder.record.kinds |= Kinds::DPP;
        Ok(Some(Box::new(Self {
            from: from.map(|from| from.filter(|&from| from < LANES).map(|from| from as u8)),
            enabled: (0..LANES).filter(is_enabled).map(|lane| 1 << lane).sum(),
            reads_zero: decoder.flag("bound_ctrl") || is_dpp8,
            reads_inactive: decoder.number("fi")? == Some(1),
        })))
    }

    /// Gives the lanes that go on to write a result.
    pub(super) fn shuffle(&self, rows: &mut [Row], exec: u64) -> u64 {
        let readable = if self.reads_inactive { u64::MAX } else { exec };
        let mut unfed = 0;
        for row in rows {
            let old = *row;
            for (lane, (word, from)) in row.iter_mut().zip(self.from).enumerate() {
                let from = from.filter(|from| readable >> from & 1 == 1);
                *word = from.map_or(0, |from| old[usize::from(from) % LANES]);
                unfed |= u64::from(from.is_none()) << lane;
            }
        }
        exec & self.enabled & if self.reads_zero { u64::MAX } else { !unfed }
    }
}
