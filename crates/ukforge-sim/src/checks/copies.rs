//! Finds LDS that is used while a copy into it or out of it may still be under way.
//!
//! Only the wave that began a copy can wait for it. For the other waves it is over once that wave
//! has waited and then come to a barrier. With no barrier at all, it is a race.

use super::waits::{Ticket, Waits};
use crate::{
    FaultKind,
    error::{Outcome, Stop},
    isa::{
        Action,
        access::{Footprint, Span, Use},
    },
    observer::Event,
};

pub(super) struct Copies {
    lds_bytes: usize,
    /// For each word of LDS, the last copy that used it. It is empty until there is one.
    words: Vec<Option<Pending>>,
}

#[derive(Clone, Copy)]
struct Pending {
    ticket: Ticket,
    instruction: u32,
    wave: u8,
    fills_lds: bool,
}

impl Copies {
    pub(super) fn new(lds_bytes: usize) -> Self {
        Self { lds_bytes, words: Vec::new() }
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
                        owner.is_pending(copy.ticket)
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

    /// Call it once `waits` has the copy.
    pub(super) fn record(&mut self, event: &Event<'_, '_>, footprint: &Footprint, waits: &Waits) {
        self.words.resize(self.lds_bytes.div_ceil(4), None);
        let copy = Pending {
            ticket: waits.last_ticket(event.instruction.record.queue),
            instruction: event.index as u32,
            wave: event.wave as u8,
            fills_lds: footprint.lds_use == Use::Write,
        };
        for span in &footprint.lds {
            let words = self.words_of(span);
            self.words[words].fill(Some(copy));
        }
    }
}

impl Pending {
    #[cold]
    fn report(&self, wave: usize, reads: bool, offset: u64) -> Box<Stop> {
        let verb = if reads { "reads" } else { "overwrites" };
        let copy = if self.fills_lds { "load into it" } else { "store from it" };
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
