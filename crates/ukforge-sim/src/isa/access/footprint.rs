//! The bytes that an access or a copy reaches, as few spans.

use std::ops::Range;

use super::{Access, Located, Transfer};
use crate::{
    isa::{Action, Instruction},
    state::lanes_of,
};

#[derive(Default)]
pub(crate) struct Footprint {
    pub(crate) lds: Vec<Span>,
    pub(crate) global: Vec<Span>,
    pub(crate) lds_use: Use,
    pub(crate) global_use: Use,
}

/// The bytes of neighbouring lanes, one lane's after another's.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) start: u64,
    pub(crate) bytes: u32,
    lane_bytes: u32,
    first_lane: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Use {
    #[default]
    Read,
    Write,
    Atomic,
    CompareAndSwap,
}

impl Span {
    pub(crate) fn range(&self) -> Range<u64> {
        self.start..self.start.saturating_add(self.bytes.into())
    }

    /// As much of it as lies within `len` bytes.
    pub(crate) fn within(&self, len: usize) -> Range<usize> {
        (self.start as usize).min(len)..(self.range().end as usize).min(len)
    }

    pub(crate) fn lane_at(&self, address: u64) -> usize {
        let lanes = address.saturating_sub(self.start) / u64::from(self.lane_bytes);
        usize::from(self.first_lane) + lanes as usize
    }
}

/// Gathers spans from each lane's start and size, in the order of the lanes.
#[inline]
fn gather(spans: &mut Vec<Span>, lanes: impl Iterator<Item = (usize, u64, usize)>) {
    let mut open: Option<(Span, usize)> = None;
    for (lane, start, bytes) in lanes.filter(|&(.., bytes)| bytes != 0) {
        let bytes = bytes as u32;
        match &mut open {
            Some((span, next))
                if (*next, span.lane_bytes) == (lane, bytes)
                    && span.start.wrapping_add(span.bytes.into()) == start =>
            {
                (span.bytes, *next) = (span.bytes + bytes, lane + 1);
            }
            _ => {
                let span = Span { start, bytes, lane_bytes: bytes, first_lane: lane as u8 };
                spans.extend(open.replace((span, lane + 1)).map(|(span, _)| span));
            }
        }
    }
    spans.extend(open.map(|(span, _)| span));
}

/// The one span of an access in which each lane follows the last, as most in a hot loop do.
#[inline]
fn whole_wave(access: &Access, located: &Located) -> Option<Span> {
    let is_simple = access.parts.len() == 1
        && located.clipped == 0
        && (located.lds == 0 || located.global == 0);
    let count =
        is_simple.then(|| located.consecutive(located.lds | located.global, access.bytes))??;
    let first = located.addresses[0];
    let start = if located.lds == 0 {
        first
    } else {
        (first as u32).wrapping_add(access.parts[0].offset).into()
    };
    Some(Span {
        start,
        bytes: (count * access.bytes) as u32,
        lane_bytes: access.bytes as u32,
        first_lane: 0,
    })
}

impl Footprint {
    /// Makes it that of `instruction`, which has been located.
    pub(crate) fn set(&mut self, instruction: &Instruction, located: &Located) {
        self.lds.clear();
        self.global.clear();
        match &instruction.action {
            Action::Access(access) => {
                let (how, unit) = match access.transfer {
                    Transfer::Load { .. } => (Use::Read, 4),
                    Transfer::Store { .. } => (Use::Write, 4),
                    Transfer::Atomic { second: Some(_), .. } => (Use::CompareAndSwap, access.bytes),
                    Transfer::Atomic { .. } | Transfer::Count(_) => (Use::Atomic, access.bytes),
                };
                (self.lds_use, self.global_use) = (how, how);
                if let Some(span) = whole_wave(access, located) {
                    return if located.lds != 0 {
                        self.lds.push(span)
                    } else {
                        self.global.push(span)
                    };
                }
                for part in &access.parts {
                    let offset =
                        |lane: usize| (located.addresses[lane] as u32).wrapping_add(part.offset);
                    let lanes = lanes_of(located.lds);
                    gather(
                        &mut self.lds,
                        lanes.map(|lane| (lane, offset(lane).into(), access.bytes)),
                    );
                }
                let reach = |lane| {
                    (
                        lane,
                        located.addresses[lane],
                        located.bytes_in_range(lane, access.bytes, unit),
                    )
                };
                gather(&mut self.global, lanes_of(located.global).map(reach));
            }
            Action::Copy(copy) => {
                (self.lds_use, self.global_use) =
                    if copy.fills_lds { (Use::Write, Use::Read) } else { (Use::Read, Use::Write) };
                let pieces = located.pieces.iter();
                let in_lds = pieces.clone().map(|piece| {
                    (piece.lane.into(), piece.lds.into(), (piece.bytes + piece.zeros) as usize)
                });
                gather(&mut self.lds, in_lds);
                let in_global =
                    pieces.map(|piece| (piece.lane.into(), piece.address, piece.bytes as usize));
                gather(&mut self.global, in_global);
            }
            _ => {}
        }
    }
}
