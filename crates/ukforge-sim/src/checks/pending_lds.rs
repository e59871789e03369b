//! Finds LDS that is used while a copy, or another wave's access, may still be under way there.
//!
//! Only the wave that began one can wait for it. For the other waves it is over once that wave has
//! waited and then come to a barrier. With no barrier at all, it is a race.

use std::collections::VecDeque;

use super::waits::{Line, Ticket, Waits};
use crate::{
    FaultKind,
    error::{Outcome, Stop},
    isa::{
        Action,
        access::{Footprint, Span, Use},
    },
    observer::Event,
};

/// A wave's counter holds 64 accesses, and each has at most two spans for a lane.
const MAX_SPANS: usize = 64 * 2 * 64;

pub(super) struct PendingLds {
    lds_bytes: usize,
    /// For each word of LDS, the last copy that used it, or access that was pending at a barrier.
    /// It is empty until there is one.
    words: Vec<Option<Pending>>,
    /// For each wave, the accesses that it has not waited for, oldest first. A wave's own accesses
    /// keep their order, so these only matter if it comes to a barrier.
    accesses: Vec<VecDeque<(Pending, Span)>>,
}

#[derive(Clone, Copy)]
struct Pending {
    ticket: Ticket,
    instruction: u32,
    wave: u8,
    fills_lds: bool,
}

impl PendingLds {
    pub(super) fn new(lds_bytes: usize, waves: u32) -> Self {
        Self { lds_bytes, words: Vec::new(), accesses: vec![VecDeque::new(); waves as usize] }
    }

    fn words_of(&self, span: &Span) -> std::ops::Range<usize> {
        let bytes = span.within(self.lds_bytes);
        bytes.start / 4..bytes.end.div_ceil(4)
    }

    #[inline]
    pub(super) fn check(
        &self,
        event: &Event<'_, '_>,
        footprint: &Footprint,
        waits: &[Waits],
    ) -> Outcome {
        if self.words.is_empty() {
            return Ok(());
        }
        let reads = footprint.lds_use == Use::Read;
        // A wave's copies of one sort keep their order.
        let own_line = matches!(event.instruction.action, Action::Copy(_) if !reads)
            .then(|| waits[event.wave].last_ticket(event.instruction.record.queue).line);
        let is_in_the_way = |copy: &Pending| {
            let owner = &waits[usize::from(copy.wave)];
            (copy.fills_lds || !reads)
                && match usize::from(copy.wave) == event.wave {
                    true => {
                        copy.ticket.line != Line::Lds
                            && owner.is_pending(copy.ticket)
                            && !(copy.fills_lds && own_line == Some(copy.ticket.line))
                    }
                    false => owner.was_pending_at_barrier(copy.ticket),
                }
        };
        for span in &footprint.lds {
            for word in self.words_of(span) {
                if let Some(copy) = self.words[word].filter(is_in_the_way) {
                    let offset = span.start.max(4 * word as u64);
                    return Err(copy
                        .report(event.wave, reads, offset)
                        .in_lane(span.lane_at(offset)));
                }
            }
        }
        Ok(())
    }

    /// Call it once `waits` has the copy or the access.
    #[inline]
    pub(super) fn record(&mut self, event: &Event<'_, '_>, footprint: &Footprint, waits: &Waits) {
        let pending = Pending {
            ticket: waits.last_ticket(event.instruction.record.queue),
            instruction: event.index as u32,
            wave: event.wave as u8,
            fills_lds: footprint.lds_use != Use::Read,
        };
        if pending.ticket.line != Line::Lds {
            return footprint.lds.iter().for_each(|span| self.mark(pending, span));
        }
        let own = &mut self.accesses[event.wave];
        while own.front().is_some_and(|(old, _)| !waits.is_pending(old.ticket))
            || own.len() > MAX_SPANS
        {
            own.pop_front();
        }
        own.extend(footprint.lds.iter().map(|span| (pending, *span)));
    }

    /// `wave`, which has these `waits`, has come to a barrier.
    pub(super) fn arrive(&mut self, wave: usize, waits: &Waits) {
        while let Some((pending, span)) = self.accesses[wave].pop_front() {
            if waits.is_pending(pending.ticket) {
                self.mark(pending, &span);
            }
        }
    }

    fn mark(&mut self, pending: Pending, span: &Span) {
        self.words.resize(self.lds_bytes.div_ceil(4), None);
        let words = self.words_of(span);
        self.words[words].fill(Some(pending));
    }
}

impl Pending {
    #[cold]
    fn report(&self, wave: usize, reads: bool, offset: u64) -> Box<Stop> {
        let verb = if reads { "reads" } else { "overwrites" };
        let copy = match (self.ticket.line, self.fills_lds) {
            (Line::Lds, true) => "write to it",
            (Line::Lds, false) => "read of it",
            (_, true) => "load into it",
            (_, false) => "store from it",
        };
        let message = if usize::from(self.wave) == wave {
            format!("{verb} offset {offset} of LDS with no wait for the {copy}")
        } else {
            format!(
                "{verb} offset {offset} of LDS, but wave {} did not wait for its {copy} before the barrier",
                self.wave
            )
        };
        Stop::new(FaultKind::MissingWait, message).after(self.instruction as usize)
    }
}
