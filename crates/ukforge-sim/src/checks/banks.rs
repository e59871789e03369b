//! Counts the extra passes that LDS makes when lanes want different words of one bank.
//!
//! LDS serves a wave in phases, each a fixed group of lanes. Only lanes of one phase can conflict.

use crate::{
    isa::{
        Family,
        access::{Access, Located, Transfer},
    },
    state::lanes_of,
};

const WHOLE: &[u64] = &[u64::MAX];
const HALVES: &[u64] = &both_halves::<2>(&[0xffff_ffff]);
const SIXTEENS: &[u64] = &both_halves::<4>(&[0x0000_ffff, 0xffff_0000]);
const EIGHTS: &[u64] = &both_halves::<8>(&[0x0000_00ff, 0x0000_ff00, 0x00ff_0000, 0xff00_0000]);
/// Lanes 0-3 go with 20-23, 4-7 with 16-19, and so on.
const CROSSED_EIGHTS: &[u64] =
    &both_halves::<8>(&[0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000]);
/// Lanes 0-3, 12-15 and 20-27, and then the rest.
const CROSSED_SIXTEENS: &[u64] = &both_halves::<4>(&[0x0ff0_f00f, 0xf00f_0ff0]);

/// The phases of the first 32 lanes, and the like for the other 32.
const fn both_halves<const PHASES: usize>(low: &[u64]) -> [u64; PHASES] {
    let (mut phases, mut index) = ([0; PHASES], 0);
    while index < PHASES {
        phases[index] = low[index % low.len()] << (index / low.len() * 32);
        index += 1;
    }
    phases
}

/// The banks that an access can use, each a word wide, and its phases.
fn layout(family: Family, is_load: bool, bytes: usize) -> (u32, &'static [u64]) {
    match (family, is_load, bytes) {
        (Family::Gfx950, true, ..=4) => (64, WHOLE),
        (Family::Gfx950, true, 8) => (64, HALVES),
        (Family::Gfx950, true, 16) => (64, CROSSED_SIXTEENS),
        (.., ..=4) => (32, HALVES),
        (.., 8) => (32, SIXTEENS),
        (_, true, _) if family.is_gfx9() => (32, CROSSED_EIGHTS),
        _ => (32, EIGHTS),
    }
}

/// All the passes that an access takes, one a cycle.
pub(crate) fn passes(family: Family, access: &Access, located: &Located) -> u64 {
    let (_, phases) =
        layout(family, matches!(access.transfer, Transfer::Load { .. }), access.bytes);
    let used = phases.iter().filter(|&phase| phase & located.lds != 0).count();
    (used * access.parts.len()) as u64 + conflicts(family, access, located)
}

pub(super) fn conflicts(family: Family, access: &Access, located: &Located) -> u64 {
    let is_load = matches!(access.transfer, Transfer::Load { .. });
    let (banks, phases) = layout(family, is_load, access.bytes);
    // Lanes share a read or a write of one word, but atomics take turns.
    let shares = matches!(access.transfer, Transfer::Load { .. } | Transfer::Store { .. });
    let width = access.bytes.div_ceil(4) as u32;
    let mut total = 0;
    for part in &access.parts {
        for phase in phases {
            let first =
                |lane: usize| (located.addresses[lane] as u32).wrapping_add(part.offset) / 4;
            let firsts = lanes_of(phase & located.lds).map(first);
            if !has_distinct_banks(firsts, width, banks) {
                let words =
                    lanes_of(phase & located.lds).flat_map(|lane| first(lane)..first(lane) + width);
                total += extra_passes(words, banks, shares);
            }
        }
    }
    total
}

/// Whether no bank is wanted twice, by lanes that each want `width` words from their first on.
#[inline]
fn has_distinct_banks(firsts: impl Iterator<Item = u32>, width: u32, banks: u32) -> bool {
    // With 32 banks, both halves of the mask say the same, so that it wraps as they do.
    let wanted = ((1_u64 << width) - 1) * if banks == 32 { 1 << 32 | 1 } else { 1 };
    let (_, twice) = firsts.fold((0, 0), |(once, twice), first| {
        let own = wanted.rotate_left(first);
        (once | own, twice | once & own)
    });
    twice == 0
}

fn extra_passes(words: impl Iterator<Item = u32>, banks: u32, shares: bool) -> u64 {
    // No phase has more than 64 words.
    let (mut seen, mut count, mut depths) = ([0; 64], 0, [0_u8; 64]);
    for word in words.take(64) {
        let depth = &mut depths[(word & (banks - 1)) as usize];
        if *depth == 0 || !shares || !seen[..count].contains(&word) {
            (seen[count], count, *depth) = (word, count + 1, *depth + 1);
        }
    }
    depths.into_iter().max().unwrap_or(0).saturating_sub(1).into()
}
