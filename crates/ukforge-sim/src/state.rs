//! A wave's registers and scratch memory.

use std::fmt;

use crate::{
    FaultKind,
    error::{Outcome, Stop},
};

/// The lanes of the widest wave.
pub(crate) const LANES: usize = 64;

/// One vector register: a word for each lane.
pub(crate) type Row = [u32; LANES];

/// Any register, scalar or vector, so that the checks can treat them alike.
///
/// The AGPRs follow the VGPRs in one file, from a row that the kernel chooses. So from gfx90a on,
/// a VGPR beyond that row is another name for an AGPR, which AMD's own kernels rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register {
    index: u16,
    /// If it is named as an AGPR, the row of the first. That is never 0.
    first_agpr: u16,
}

impl Register {
    pub(crate) const SGPRS: u16 = 106;
    pub(crate) const VCC: Self = Self::sgpr(106);
    pub(crate) const TTMP: Self = Self::sgpr(108);
    pub(crate) const TTMPS: u16 = 16;
    pub(crate) const M0: Self = Self::sgpr(124);
    pub(crate) const SCC: Self = Self::sgpr(125);
    pub(crate) const EXEC: Self = Self::sgpr(126);
    pub(crate) const FLAT_SCRATCH: Self = Self::sgpr(128);
    /// Where results that are sent to `null` go.
    pub(crate) const DISCARD: Self = Self::sgpr(130);
    /// Stands for the hardware register in an instruction's record. Its value is `State::mode`.
    pub(crate) const MODE: Self = Self::sgpr(132);
    pub(crate) const SCALARS: usize = 133;
    /// An operand's field can name this many VGPRs, and as many AGPRs.
    pub(crate) const VGPRS: u16 = 256;
    /// gfx1250 has four banks of that many.
    pub(crate) const MAX_VGPRS: u16 = 4 * Self::VGPRS;

    pub(crate) const fn sgpr(number: u16) -> Self {
        Self { index: number, first_agpr: 0 }
    }

    pub(crate) const fn vgpr(number: u16) -> Self {
        Self::sgpr(Self::SCALARS as u16 + number)
    }

    pub(crate) const fn agpr(number: u16, first_agpr: u16) -> Self {
        Self { first_agpr, ..Self::vgpr(first_agpr + number) }
    }

    pub(crate) const fn plus(self, count: usize) -> Self {
        Self { index: self.index + count as u16, ..self }
    }

    pub(crate) const fn is_vector(self) -> bool {
        self.index() >= Self::SCALARS
    }

    pub(crate) const fn is_agpr(self) -> bool {
        self.first_agpr != 0
    }

    /// Its place among all registers.
    pub(crate) const fn index(self) -> usize {
        self.index as usize
    }

    /// Its place among the vector registers.
    pub(crate) const fn row(self) -> usize {
        self.index() - Self::SCALARS
    }

    /// Its place within its own file.
    pub(crate) const fn number(self) -> usize {
        if self.is_vector() { self.row() - self.first_agpr as usize } else { self.index() }
    }

    /// The most registers that its file has on any arch.
    pub(crate) const fn file_size(self) -> usize {
        match (self.is_agpr(), self.is_vector()) {
            (true, _) => Self::VGPRS as usize,
            (false, true) => Self::MAX_VGPRS as usize,
            (false, false) => Self::SGPRS as usize,
        }
    }
}

/// How many registers of each file there are, or are needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RegisterCounts {
    pub(crate) sgprs: u16,
    pub(crate) vgprs: u16,
    pub(crate) agprs: u16,
}

impl RegisterCounts {
    /// Grows to hold `count` registers from `first` on. Every wave has those with a name of their own.
    pub(crate) fn include(&mut self, first: Register, count: usize) {
        let file = match (first.is_agpr(), first.is_vector()) {
            (true, _) => &mut self.agprs,
            (false, true) => &mut self.vgprs,
            _ if first.index < Register::SGPRS => &mut self.sgprs,
            _ => return,
        };
        *file = (*file).max((first.number() + count) as u16);
    }

    #[inline]
    pub(crate) fn holds(self, other: Self) -> bool {
        (other.sgprs <= self.sgprs) & (other.vgprs <= self.vgprs) & (other.agprs <= self.agprs)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs =
            [(Self::VCC, "vcc"), (Self::EXEC, "exec"), (Self::FLAT_SCRATCH, "flat_scratch")];
        let pair = pairs.iter().find(|(low, _)| [*low, low.plus(1)].contains(self));
        match (*self, pair) {
            (_, Some((low, name))) => write!(f, "{name}_{}", if low == self { "lo" } else { "hi" }),
            (Self::M0, _) => f.write_str("m0"),
            (Self::SCC, _) => f.write_str("scc"),
            (Self::MODE, _) => f.write_str("MODE"),
            _ if self.is_agpr() => write!(f, "a{}", self.number()),
            _ if self.is_vector() => write!(f, "v{}", self.row()),
            _ if self.index < Self::SGPRS => write!(f, "s{}", self.index),
            _ if self.index < Self::M0.index => write!(f, "ttmp{}", self.index - Self::TTMP.index),
            _ => f.write_str("null"),
        }
    }
}

/// The MODE register, as far as it changes results.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode(pub(crate) u32);

impl Mode {
    pub(crate) const IEEE: u32 = 1 << 9;
    /// FP16_OVFL: a result that is too large for 16 or 8 bits becomes the largest that is finite.
    pub(crate) const SATURATES: u32 = 1 << 23;

    pub(crate) fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }
    pub(crate) fn rounds_to_nearest(self) -> bool {
        self.0 & 0xf == 0
    }

    pub(crate) fn flushes_sources(self, bits: u8) -> bool {
        self.denormals(bits) & 1 == 0
    }

    pub(crate) fn flushes_results(self, bits: u8) -> bool {
        self.denormals(bits) & 2 == 0
    }

    fn denormals(self, bits: u8) -> u32 {
        self.0 >> if bits == 32 { 4 } else { 6 }
    }
}

/// Everything that belongs to one wave and that its instructions can read.
pub(crate) struct State {
    pub(crate) lanes: usize,
    pub(crate) mode: Mode,
    /// The instructions that it has executed.
    pub(crate) clock: u64,
    pub(crate) scalars: [u32; Register::SCALARS],
    /// They start a cache line, so that no vector load or store of the host is split.
    pub(crate) vectors: aligned_vec::AVec<Row>,
    /// One lane's bytes after another's.
    pub(crate) scratch: Vec<u8>,
}

impl State {
    pub(crate) fn scalar(&self, register: Register) -> u32 {
        self.scalars[register.index()]
    }

    pub(crate) fn set_scalar(&mut self, register: Register, value: u32) {
        self.scalars[register.index()] = value;
    }

    pub(crate) fn pair(&self, low: Register) -> u64 {
        join(self.scalar(low), self.scalar(low.plus(1)))
    }

    pub(crate) fn set_pair(&mut self, low: Register, value: u64) {
        self.set_scalar(low, value as u32);
        self.set_scalar(low.plus(1), (value >> 32) as u32);
    }

    /// A bit for each lane, from one scalar register or two.
    pub(crate) fn mask(&self, low: Register) -> u64 {
        if self.lanes == LANES { self.pair(low) } else { self.scalar(low).into() }
    }

    /// Writes one scalar register, or two if `words` is 2.
    pub(crate) fn set_scalars(&mut self, low: Register, words: usize, value: u64) {
        if words == 2 { self.set_pair(low, value) } else { self.set_scalar(low, value as u32) }
    }

    pub(crate) fn set_mask(&mut self, low: Register, mask: u64) {
        self.set_scalars(low, self.lanes / 32, mask);
    }

    pub(crate) fn exec(&self) -> u64 {
        self.mask(Register::EXEC)
    }

    pub(crate) fn all_lanes(&self) -> u64 {
        u64::MAX >> (LANES - self.lanes)
    }

    /// Fails unless all lanes are active. `who` is the instruction that needs them.
    pub(crate) fn require_whole_wave(&self, who: &str) -> Outcome {
        if self.exec() == self.all_lanes() {
            return Ok(());
        }
        let why = format!("{who} needs the whole wave, and this lane is not active");
        Err(Stop::new(FaultKind::Undefined, why).in_lane(self.exec().trailing_ones() as usize))
    }

    pub(crate) fn vector(&self, register: Register) -> &Row {
        &self.vectors[register.row()]
    }

    pub(crate) fn vector_mut(&mut self, register: Register) -> &mut Row {
        &mut self.vectors[register.row()]
    }

    /// Writes `values` to the lanes in `mask`.
    #[inline(always)]
    pub(crate) fn set_vector(&mut self, register: Register, values: &Row, mask: u64) {
        if mask == self.all_lanes() {
            *self.vector_mut(register) = *values;
        } else {
            blend(self.vector_mut(register), values, mask);
        }
    }

    /// What `lane` sees in a register of either kind.
    pub(crate) fn word(&self, register: Register, lane: usize) -> u32 {
        if register.is_vector() { self.vector(register)[lane] } else { self.scalar(register) }
    }
}

pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The lanes whose bits are set, lowest first.
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < LANES).then_some(lane)
    })
}

/// Testing against a table vectorises on every host, where shifting by the lane does not.
const LANE_BITS: [u32; 32] = {
    let mut bits = [0; 32];
    let mut lane = 0;
    while lane < 32 {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// A row of ones in the lanes of `mask`, and zeros in the others.
#[inline(always)]
pub(crate) fn spread(mask: u64) -> Row {
    let mut row = [0; LANES];
    for (half, mask) in row.chunks_exact_mut(32).zip([mask as u32, (mask >> 32) as u32]) {
        for (word, bit) in half.iter_mut().zip(LANE_BITS) {
            *word = if mask & bit == 0 { 0 } else { u32::MAX };
        }
    }
    row
}

/// The lanes that are not zero.
#[inline(always)]
pub(crate) fn gather(row: &Row) -> u64 {
    let half = |words: &[u32]| {
        let bits = words.iter().zip(LANE_BITS).map(|(&word, bit)| if word == 0 { 0 } else { bit });
        bits.fold(0, |mask, bit| mask | bit)
    };
    join(half(&row[..32]), half(&row[32..]))
}

/// Copies the lanes in `mask`.
#[inline(always)]
pub(crate) fn blend(row: &mut Row, values: &Row, mask: u64) {
    for ((word, value), chosen) in row.iter_mut().zip(values).zip(spread(mask)) {
        *word = value & chosen | *word & !chosen;
    }
}
