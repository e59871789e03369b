//! Loads that turn rows in memory into the columns that matrix instructions take.

use crate::{
    isa::{Family, Machine},
    state::{LANES, Register, State},
};

pub(super) struct Transpose {
    /// The lanes whose addresses count. The others only receive.
    pub(super) loading_lanes: u64,
    /// The registers that each lane receives.
    pub(super) words: usize,
    element_bits: usize,
    /// For each element of each lane, the lane that loads it and its first bit there.
    sources: Vec<(u8, u8)>,
}

impl Transpose {
    /// For a load of `bytes` in each lane, from LDS or else from global memory.
    pub(super) fn new(machine: Machine, is_lds: bool, bytes: usize, element_bits: usize) -> Self {
        let loaded = 8 * bytes / element_bits;
        // On gfx12, half of a wave of 64 loads, and the other half gets the later elements.
        let is_shared = machine.family == Family::Gfx12 && machine.lanes == LANES;
        let received = loaded >> u8::from(is_shared);
        let source = |lane: usize, n: usize| {
            let (lane, n) =
                if is_shared { (lane % 32, n + lane / 32 * received) } else { (lane, n) };
            let (row_start, column) = (lane & !15, lane % 16);
            match (machine.family, element_bits) {
                // What sixteen lanes load, end to end, is a matrix of sixteen columns.
                (Family::Gfx950, _) => {
                    (row_start + (16 * n + column) / loaded, (16 * n + column) % loaded)
                }
                (_, 4) => (8 * (lane / 16) + n % 8 + 16 * (n / 8), column),
                (_, 6) => (4 * (lane / 16) + n % 4 + 8 * (n / 4), column),
                (_, 8) if is_lds => (row_start + 4 * (column / 8) + n % 4 + 8 * (n / 4), lane % 8),
                _ => ((lane & !7) + n, lane % 8),
            }
        };
        let sources =
            (0..machine.lanes).flat_map(|lane| (0..received).map(move |n| source(lane, n)));
        Self {
            loading_lanes: if is_shared { u32::MAX.into() } else { u64::MAX },
            words: received * element_bits / 32,
            element_bits,
            sources: sources.map(|(lane, n)| (lane as u8, (n * element_bits) as u8)).collect(),
        }
    }

    /// Deals out what each lane has `loaded`.
    pub(super) fn exchange(&self, loaded: &[u128; LANES], state: &mut State, first: Register) {
        let (bits, mask) = (self.element_bits, (1 << self.element_bits) - 1);
        for (lane, sources) in self.sources.chunks_exact(32 * self.words / bits).enumerate() {
            let elements = sources
                .iter()
                .rev()
                .map(|&(from, at)| loaded[usize::from(from) % LANES] >> at & mask);
            let all = elements.fold(0, |all, element| all << bits | element);
            for word in 0..self.words {
                state.vector_mut(first.plus(word))[lane] = (all >> (32 * word)) as u32;
            }
        }
    }
}
