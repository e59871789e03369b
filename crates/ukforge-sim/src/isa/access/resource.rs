//! Buffer resources: the four words that describe a buffer, and how its range is checked.

use crate::{
    isa::Family,
    state::{Register, State},
};

pub(super) struct Resource {
    pub(super) base: u64,
    pub(super) stride: u64,
    pub(super) records: u64,
    pub(super) is_swizzled: bool,
    /// Whether each lane's number is added to its index.
    pub(super) adds_lane: bool,
    /// Format 0 means that no buffer is bound, even to an access that has no use for a format.
    pub(super) has_format: bool,
    /// OOB_SELECT, which gfx9 does not have.
    selection: Option<u32>,
}

/// What must be within the buffer.
pub(super) enum Check {
    /// The offsets of the lane, the wave and the instruction together, in bytes.
    Bytes,
    Index,
    /// The index, and the offset within its record.
    IndexAndOffset,
    /// Nothing, unless the buffer is empty.
    Nothing,
}

impl Resource {
    pub(super) fn read(state: &State, first: Register, family: Family) -> Self {
        let bits = u128::from(state.pair(first.plus(2))) << 64 | u128::from(state.pair(first));
        let field = |at: u32, width: u32| (bits >> at) as u64 & u64::MAX >> (64 - width);
        if family == Family::Gfx1250 {
            return Self {
                base: field(0, 57),
                records: field(57, 45),
                stride: field(108, 14),
                is_swizzled: field(124, 1) == 1,
                adds_lane: false,
                has_format: true,
                selection: None,
            };
        }
        let format = match family {
            _ if family.is_gfx9() => field(111, 4),
            Family::Gfx10 => field(108, 7),
            _ => field(108, 6),
        };
        let adds_lane = field(119, 1) == 1;
        Self {
            base: field(0, 48),
            stride: field(48, 14),
            records: field(64, 32),
            is_swizzled: field(63, 1) == 1,
            adds_lane,
            has_format: format != 0 || adds_lane,
            selection: (!family.is_gfx9()).then_some(field(124, 2) as u32),
        }
    }

    pub(super) fn check(&self, has_index: bool) -> Check {
        match self.selection {
            None if !has_index || self.stride == 0 => Check::Bytes,
            None | Some(1) => Check::Index,
            Some(0) => Check::IndexAndOffset,
            Some(2) => Check::Nothing,
            Some(_) => Check::Bytes,
        }
    }
}
