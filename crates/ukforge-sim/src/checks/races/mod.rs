//! Finds bytes that two waves use with no barrier between, so that their order matters.

mod cell;
mod pages;

use std::collections::BTreeMap;

use cell::User;
use pages::Pages;

use crate::{
    FaultKind,
    error::Stop,
    isa::{
        access::{Footprint, Span, Use},
        record::Kinds,
    },
    memory::Memory,
    observer::{Event, Findings},
};

pub(super) struct Races<'a> {
    memory: &'a Memory<'a>,
    /// For LDS, and for global memory.
    pages: [Pages; 2],
    /// What the store that is under way overwrites, in the order of its spans, and what it leaves.
    old: Vec<u8>,
    new: Vec<u8>,
    /// Reads that met an atomic. A compare-and-swap loop starts with such a read, so they are only
    /// races if their wave has not swapped there by the next barrier.
    suspects: BTreeMap<(Space, u64), Race>,
    /// A bit for each wave that has signalled the next barrier.
    signalled: u32,
    /// A bit for each wave that has written atomically since the last barrier, and for each wave
    /// those bits as they were when it last read atomically. That is how a flag or a lock works.
    released: u32,
    acquired: [u32; 32],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Space {
    Lds,
    Global,
}

struct Race {
    earlier: (User, Use),
    later: (User, Use),
    lane: usize,
}

impl<'a> Races<'a> {
    pub(super) fn new(memory: &'a Memory<'a>) -> Self {
        let (pages, old, new, suspects) = Default::default();
        Self { memory, pages, old, new, suspects, signalled: 0, released: 0, acquired: [0; 32] }
    }

    pub(super) fn start_group(&mut self) {
        self.suspects.clear();
        self.next_period(true);
    }

    pub(super) fn arrive(&mut self, wave: usize) {
        self.signalled |= 1 << wave;
    }

    /// Call it before the access is executed.
    #[inline]
    pub(super) fn prepare(&mut self, event: &Event<'_, '_>, footprint: &Footprint) {
        snapshot(footprint, event.lds, self.memory, &mut self.old);
    }

    /// Call it after the access. Gives its first race.
    pub(super) fn record(
        &mut self,
        event: &Event<'_, '_>,
        footprint: &Footprint,
    ) -> Option<Box<Stop>> {
        snapshot(footprint, event.lds, self.memory, &mut self.new);
        let (record, wave) = (&event.instruction.record, event.wave);
        let mut position = 0;
        let mut first = None;
        for span in &footprint.lds {
            self.add(event, Space::Lds, span, footprint.lds_use, &mut position, &mut first);
        }
        // A coherent load or store is how an atomic one looks in machine code.
        let how = match (footprint.global_use, record.is(Kinds::COHERENT)) {
            (Use::Read, true) => None,
            (Use::Write, true) => Some(Use::Atomic),
            (how, _) => Some(how),
        };
        for (span, how) in footprint.global.iter().filter_map(|span| Some((span, how?))) {
            if self.memory.writable(span.start, span.bytes as usize).is_some() {
                self.add(event, Space::Global, span, how, &mut position, &mut first);
            }
        }
        let is_atomic =
            record.is(Kinds::COHERENT) || !matches!(footprint.lds_use, Use::Read | Use::Write);
        if is_atomic && !record.writes.is_empty() {
            self.acquired[wave] = self.released;
        }
        if is_atomic && footprint.global_use != Use::Read {
            self.released |= 1 << wave;
        }
        first.map(|(place, race)| self.report(place, &race))
    }

    /// `position` is that of the span in the snapshots. The first race goes to `first`.
    #[inline]
    fn add(
        &mut self,
        event: &Event<'_, '_>,
        space: Space,
        span: &Span,
        how: Use,
        position: &mut usize,
        first: &mut Option<((Space, u64), Race)>,
    ) {
        let is_late = self.signalled >> event.wave & 1 == 1;
        let user = User::new(event.wave, event.index, is_late);
        let (range, ordered) = match space {
            Space::Lds => (span.start..span.within(event.lds.len()).end as u64, 0),
            Space::Global => (span.range(), self.acquired[event.wave]),
        };
        let (start, mut clashes) = (*position, Vec::new());
        if how == Use::Write {
            *position += range.end.saturating_sub(range.start) as usize;
        }
        self.pages[space as usize].visit(range, is_late, |cell, bytes| {
            let in_snapshot = |address: u64| start + (address - span.start) as usize;
            let saved = in_snapshot(bytes.start)..in_snapshot(bytes.end);
            let changes = how == Use::Write && self.old.get(saved.clone()) != self.new.get(saved);
            if let Some(earlier) =
                cell.add(user, how, changes).filter(|it| it.0.bit() & ordered == 0)
            {
                clashes.push((bytes.start, earlier));
            }
        });
        for (address, earlier) in clashes {
            let (place, race) = (
                (space, address),
                Race { earlier, later: (user, how), lane: span.lane_at(address) },
            );
            if earlier.1 == Use::Write || how == Use::Write {
                first.get_or_insert((place, race));
            } else if self
                .suspects
                .get(&place)
                .is_none_or(|known| self.starts_cas_loop(place, known))
            {
                self.suspects.insert(place, race);
            }
        }
    }

    fn starts_cas_loop(&self, (space, address): (Space, u64), race: &Race) -> bool {
        let (reader, _) = if race.earlier.1 == Use::Read { race.earlier } else { race.later };
        self.pages[space as usize].cell(address).is_some_and(|cell| cell.has_swap_by(reader))
    }

    /// Call it when all waves have met at a barrier, or ended.
    pub(super) fn finish_period(&mut self, findings: &mut Findings) {
        for (place, race) in std::mem::take(&mut self.suspects) {
            if !self.starts_cas_loop(place, &race) {
                let user = race.later.0;
                findings.stops.push(*self.report(place, &race).at(user.wave(), user.instruction()));
            }
        }
        self.next_period(false);
    }

    fn next_period(&mut self, forgets_all: bool) {
        self.pages.iter_mut().for_each(|pages| pages.next_period(forgets_all));
        (self.signalled, self.released, self.acquired) = (0, 0, [0; 32]);
    }

    #[cold]
    fn report(&self, (space, address): (Space, u64), race: &Race) -> Box<Stop> {
        let [earlier, later] = [race.earlier, race.later].map(|(user, how)| {
            let verb = match how {
                Use::Read => "reads",
                Use::Write => "writes",
                Use::Atomic | Use::CompareAndSwap => "atomically updates",
            };
            format!("wave {} {verb}", user.wave())
        });
        let place = match space {
            Space::Lds => format!("offset {address} of LDS"),
            Space::Global => self.memory.describe(address),
        };
        let message = format!("{later} {place}, which {earlier} with no barrier between");
        Stop::new(FaultKind::Race, message).in_lane(race.lane).after(race.earlier.0.instruction())
    }
}

/// Saves the bytes that a plain store writes.
#[inline]
fn snapshot(footprint: &Footprint, lds: &[u8], memory: &Memory<'_>, saved: &mut Vec<u8>) {
    saved.clear();
    if footprint.lds_use == Use::Write {
        footprint.lds.iter().for_each(|span| saved.extend_from_slice(&lds[span.within(lds.len())]));
    }
    if footprint.global_use == Use::Write {
        for span in &footprint.global {
            if let Some((buffer, offset)) = memory.writable(span.start, span.bytes as usize) {
                let start = saved.len();
                saved.resize(start + span.bytes as usize, 0);
                buffer.read(offset, &mut saved[start..]);
            }
        }
    }
}
