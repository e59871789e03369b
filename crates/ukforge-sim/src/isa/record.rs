//! What checks, traces and a model of timing know about an instruction, apart from what it does.
//!
//! The decoder fills this in as it hands out operands, so nothing reads an instruction's text twice.

use std::ops::Range;

use bitflags::bitflags;

use super::{matrix::Occupation, operation::Type};
use crate::state::{Register, RegisterCounts};

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct Record {
    pub(crate) kinds: Kinds,
    /// Whether it may read or write lanes that are not active.
    pub(crate) ignores_exec: bool,
    /// How many registers of each file a wave must have for it.
    pub(crate) extent: RegisterCounts,
    /// Where it waits to be done, if it goes on in the background.
    pub(crate) queue: Option<Queue>,
    /// How it occupies the matrix unit, if it does.
    pub(crate) matrix: Option<Occupation>,
    /// The slots in which its wave issues nothing after it, as for `s_nop`.
    pub(crate) idle_slots: u8,
    /// Each register of the operands, less EXEC as the mask of lanes.
    pub(crate) reads: Registers,
    pub(crate) writes: Registers,
    /// Those of `writes` of which some bits survive; with `ignores_exec`, also some lanes.
    pub(crate) keeps: Registers,
    pub(crate) operands: Vec<Operand>,
    /// The mnemonic, less what only says how it is encoded.
    pub(crate) name: Box<str>,
}

pub(crate) type Registers = smallvec::SmallVec<[Register; 4]>;

/// Neighbouring registers that an instruction uses in one way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub(crate) first: Register,
    pub(crate) count: usize,
    pub(crate) roles: Roles,
    /// What its values are, if they are more than bits.
    pub(crate) of: Option<Type>,
    /// The bits of each register that are meant.
    pub(crate) bits: u32,
}

/// The queues that `s_waitcnt` and its successors wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Queue {
    Memory,
    Lds,
    Scalar,
    /// In both `Memory` and `Lds`.
    Flat,
    /// gfx1250's copies between global memory and LDS, for each lane and for whole tiles.
    Async,
    Tensor,
}

bitflags! {
    /// What sort of instruction it is. One may be of several.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Kinds: u32 {
        /// Vector arithmetic of any sort, less MFMA and WMMA.
        const VALU = 1 << 0;
        const MFMA = 1 << 1;
        const WMMA = 1 << 2;
        /// Scalar arithmetic.
        const SALU = 1 << 3;
        const SMEM = 1 << 4;
        /// Global, flat, buffer and scratch accesses.
        const VMEM = 1 << 5;
        const LDS = 1 << 6;
        const BRANCH = 1 << 7;
        /// Waits, hints, messages and modes.
        const CONTROL = 1 << 8;

        const TRANSCENDENTAL = 1 << 9;
        const DOT = 1 << 10;
        /// Its result is shifted into a part of its register.
        const PARTIAL = 1 << 11;
        const DPP = 1 << 12;
        const DIV_FMAS = 1 << 13;
        const READ_LANE = 1 << 14;
        const WRITE_LANE = 1 << 15;
        const SWAP_LANES = 1 << 16;
        const PERMUTE_LANES = 1 << 17;
        const READ_AGPR = 1 << 18;
        const WRITE_AGPR = 1 << 19;
        /// `v_nop`.
        const VECTOR_NOP = 1 << 20;
        /// It picks its registers by M0.
        const INDEXED = 1 << 21;
        /// An access through a buffer resource, with an offset in an SGPR.
        const SGPR_OFFSET = 1 << 22;
        /// An access that may go to any address space.
        const FLAT = 1 << 23;
        const FLOAT_ATOMIC = 1 << 24;
        /// A load or store that passes the nearest cache by, as an atomic one does.
        const COHERENT = 1 << 25;
        /// It has a constant that follows its encoding.
        const LITERAL = 1 << 26;
        /// `s_denorm_mode`.
        const DENORMAL_MODE = 1 << 27;
        /// A load straight into LDS, through a buffer resource.
        const BUFFER_TO_LDS = 1 << 28;
    }

    /// What an operand is to its instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Roles: u16 {
        /// Vector registers that are read, other than as `ACCUMULATOR`.
        const SOURCE = 1 << 0;
        /// A matrix instruction's C.
        const ACCUMULATOR = 1 << 1;
        const RESULT = 1 << 2;
        /// A result of which some bits or lanes survive.
        const OLD_VALUE = 1 << 3;
        /// Scalar registers that are read, other than as `LANE_MASK`.
        const SCALAR_SOURCE = 1 << 4;
        const SCALAR_RESULT = 1 << 5;
        /// A bit for each lane: a carry, or what `v_cndmask` chooses by.
        const LANE_MASK = 1 << 6;
        const LANE_SELECT = 1 << 7;
        /// EXEC, as the mask of the instruction's lanes.
        const EXEC = 1 << 8;
        /// Over 8 bytes that are stored, and so are still being read after the store has issued.
        const WIDE_DATA = 1 << 9;
        /// M0, where the instruction does not spell it out.
        const IMPLICIT_M0 = 1 << 10;
        /// A hardware register, such as MODE.
        const GETS = 1 << 11;
        const SETS = 1 << 12;
        /// EXEC, as the result of `v_cmpx`.
        const NEW_EXEC = 1 << 13;
        /// A matrix instruction's A or B, which are sources too.
        const FACTOR = 1 << 14;

    }
}

impl Record {
    pub(crate) fn is(&self, kinds: Kinds) -> bool {
        self.kinds.intersects(kinds)
    }

    /// The operands in any of these roles.
    pub(crate) fn operands_in(&self, roles: Roles) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(move |operand| operand.roles.intersects(roles))
    }
}

impl Operand {
    pub(crate) fn new(first: Register, count: usize, roles: Roles) -> Self {
        Self { first, count, roles, of: None, bits: u32::MAX }
    }

    pub(crate) fn registers(&self) -> impl Iterator<Item = Register> + use<> {
        let first = self.first;
        (0..self.count).map(move |word| first.plus(word))
    }

    /// The places of its registers among all registers.
    pub(crate) fn indices(&self) -> Range<usize> {
        self.first.index()..self.first.index() + self.count
    }

    pub(crate) fn first_shared(&self, other: &Self) -> Option<Register> {
        let last = if self.first.index() > other.first.index() { self } else { other };
        (last.first.index() < self.indices().end.min(other.indices().end)).then_some(last.first)
    }
}
