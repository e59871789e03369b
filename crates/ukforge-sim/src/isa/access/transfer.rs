//! Moves the bytes of an access that has been located.

use std::sync::atomic::{Ordering, Ordering::Relaxed, fence};

use super::{Access, Half, Located, Part, Transfer, Transpose};
use crate::{
    Buffer,
    error::Outcome,
    memory::{self, Memory},
    state::{LANES, Register, Row, State, join, lanes_of},
};

/// The most that one lane moves, in words.
const MAX_WORDS: usize = 16;

/// What an access can reach, other than the wave's own scratch.
struct Spaces<'a> {
    located: &'a Located,
    lds: &'a mut [u8],
    memory: Option<&'a Memory<'a>>,
}

/// The bytes that one lane reaches.
enum Target<'a> {
    Local(&'a mut [u8]),
    /// There may be fewer than were asked for.
    Global {
        buffer: &'a Buffer,
        offset: usize,
        bytes: usize,
    },
    Nothing,
}

impl Access {
    /// Gives the first fault. A lane that has one reads zero and writes nothing, and so does one
    /// that points to global memory if there is no `memory`.
    pub(crate) fn execute(
        &self,
        located: &Located,
        state: &mut State,
        lds: &mut [u8],
        memory: Option<&Memory<'_>>,
    ) -> Outcome {
        let is_global = located.global != 0;
        let is_atomic = matches!(self.transfer, Transfer::Atomic { .. });
        let _guard = memory.filter(|_| is_atomic && is_global).map(Memory::lock_atomics);
        let mut spaces = Spaces { located, lds, memory };
        let mut outcome = located.require_format();
        for &part in &self.parts {
            if let (Some(transpose), Some(result)) = (&self.transpose, part.result) {
                outcome = outcome.and(self.load_transposed(transpose, result, &mut spaces, state));
                continue;
            }
            for lane in lanes_of(located.lanes() & !self.move_words(part, &mut spaces, state)) {
                let moved = self.transfer_lane(part, lane, &mut spaces, state);
                outcome = outcome.and(moved.map_err(|stop| {
                    if self.addressing.is_scalar() { stop } else { stop.in_lane(lane) }
                }));
            }
        }
        if is_global {
            // Workgroups run on several threads, and may order their accesses with fences.
            fence(if self.writes_memory() { Ordering::SeqCst } else { Ordering::Acquire });
        }
        outcome
    }

    /// The short way for what hot loops do: whole words, in bounds. Gives the lanes that it has done.
    #[inline]
    fn move_words(&self, part: Part, spaces: &mut Spaces<'_>, state: &mut State) -> u64 {
        let (first, stores) = match (self.transfer, part.data, part.result) {
            (Transfer::Load { .. }, _, Some(first)) if first.is_vector() => (first, false),
            (Transfer::Store { .. }, Some(first), _) if first.is_vector() => (first, true),
            _ => return 0,
        };
        let rows = &mut state.vectors[first.row()..];
        match (self.bytes, stores) {
            (4, false) => move_words::<1, false>(rows, part.offset, spaces),
            (8, false) => move_words::<2, false>(rows, part.offset, spaces),
            (16, false) => move_words::<4, false>(rows, part.offset, spaces),
            (4, true) => move_words::<1, true>(rows, part.offset, spaces),
            (8, true) => move_words::<2, true>(rows, part.offset, spaces),
            (16, true) => move_words::<4, true>(rows, part.offset, spaces),
            _ => 0,
        }
    }

    fn load_transposed(
        &self,
        transpose: &Transpose,
        result: Register,
        spaces: &mut Spaces<'_>,
        state: &mut State,
    ) -> Outcome {
        if state.exec() == 0 {
            return Ok(());
        }
        let (mut outcome, mut loaded) =
            (state.require_whole_wave("a transposing load"), [0; LANES]);
        for lane in lanes_of(spaces.located.lanes()) {
            let mut bytes = [0; 16];
            match self.target(0, lane, spaces, state) {
                Ok(target) => target.read(&mut bytes[..self.bytes]),
                Err(stop) => outcome = outcome.and(Err(stop.in_lane(lane))),
            }
            loaded[lane] = u128::from_le_bytes(bytes);
        }
        transpose.exchange(&loaded, state, result);
        outcome
    }

    fn transfer_lane(
        &self,
        part: Part,
        lane: usize,
        spaces: &mut Spaces<'_>,
        state: &mut State,
    ) -> Outcome {
        let (count, mut words) = (self.bytes.div_ceil(4), [0; MAX_WORDS]);
        let wide = |first: Register| {
            let high = if count == 2 { state.word(first.plus(1), lane) } else { 0 };
            join(state.word(first, lane), high)
        };
        let (exec, old) = (state.exec(), part.result.map_or(0, |first| state.word(first, lane)));
        let operands = match (self.transfer, part.data) {
            (Transfer::Store { half }, Some(data)) => {
                (0..count).for_each(|word| words[word] = state.word(data.plus(word), lane));
                words[0] >>= Half::shift(half);
                (0, 0)
            }
            (Transfer::Atomic { second, .. }, Some(data)) => (wide(data), second.map_or(0, wide)),
            _ => (0, 0),
        };
        let (mut target, outcome) = match self.target(part.offset, lane, spaces, state) {
            Ok(target) => (target, Ok(())),
            Err(stop) => (Target::Nothing, Err(stop)),
        };
        let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..self.bytes];
        let mut receivers = 1 << lane;
        match self.transfer {
            Transfer::Store { .. } => target.write(bytes),
            Transfer::Load { is_signed, half, clears_rest } => {
                target.read(bytes);
                words[0] =
                    self.extend(words[0], is_signed, half, if clears_rest { 0 } else { old });
            }
            Transfer::Atomic { combine, .. } => {
                target.read(bytes);
                let new = combine(join(words[0], words[1]), operands.0, operands.1);
                target.write(&new.to_le_bytes()[..self.bytes]);
            }
            Transfer::Count(step) => {
                target.read(bytes);
                target.write(
                    &words[0].wrapping_add_signed(step * exec.count_ones() as i32).to_le_bytes(),
                );
                receivers = exec;
            }
        }
        let Some(first) = part.result else { return outcome };
        for (index, &word) in words[..count].iter().enumerate() {
            match first.is_vector() {
                true => lanes_of(receivers)
                    .for_each(|lane| state.vector_mut(first.plus(index))[lane] = word),
                false => state.set_scalar(first.plus(index), word),
            }
        }
        outcome
    }

    fn extend(&self, loaded: u32, is_signed: bool, half: Option<Half>, old: u32) -> u32 {
        let unused = 32 - 8 * self.bytes.min(4);
        let value = if is_signed { ((loaded << unused) as i32 >> unused) as u32 } else { loaded };
        match half {
            None => value,
            Some(Half::Low) => old & 0xffff_0000 | value & 0xffff,
            Some(Half::High) => old & 0xffff | value << 16,
        }
    }

    fn target<'a>(
        &self,
        part_offset: u32,
        lane: usize,
        Spaces { located, lds, memory }: &'a mut Spaces<'_>,
        state: &'a mut State,
    ) -> Outcome<Target<'a>> {
        let (address, writes, bit) = (located.addresses[lane], self.writes_memory(), 1 << lane);
        let offset = (address as u32).wrapping_add(part_offset);
        if located.lds & bit != 0 {
            return memory::local(lds, "LDS", offset, self.bytes, writes).map(Target::Local);
        }
        if located.scratch & bit != 0 {
            let size = state.scratch.len() / state.lanes;
            let own = &mut state.scratch[lane * size..][..size];
            return memory::local(own, "scratch", offset, self.bytes, writes).map(Target::Local);
        }
        // The range is checked for each word, but for an atomic as a whole.
        let unit = if matches!(self.transfer, Transfer::Atomic { .. }) { self.bytes } else { 4 };
        let bytes = located.bytes_in_range(lane, self.bytes, unit);
        let Some(memory) = memory.filter(|_| bytes != 0) else { return Ok(Target::Nothing) };
        // The compiler widens a scalar load to a size that exists, if that stays on the same page.
        let may_be_widened =
            self.addressing.is_scalar() && !writes && address.is_multiple_of(bytes.min(16) as u64);
        let needed = if may_be_widened { 1 } else { bytes };
        let (buffer, offset) = memory
            .find(address, needed, writes)
            .or_else(|_| memory.find(address, bytes, writes))?;
        Ok(Target::Global { buffer, offset, bytes: bytes.min(buffer.len() - offset) })
    }
}

impl Target<'_> {
    fn read(&self, into: &mut [u8]) {
        match *self {
            Self::Local(ref bytes) => into.copy_from_slice(bytes),
            Self::Global { buffer, offset, bytes } => buffer.read(offset, &mut into[..bytes]),
            Self::Nothing => {}
        }
    }

    fn write(&mut self, from: &[u8]) {
        match *self {
            Self::Local(ref mut bytes) => bytes.copy_from_slice(from),
            Self::Global { buffer, offset, bytes } => buffer.write(offset, &from[..bytes]),
            Self::Nothing => {}
        }
    }
}

fn move_words<const WORDS: usize, const STORES: bool>(
    rows: &mut [Row],
    part_offset: u32,
    Spaces { located, lds, memory }: &mut Spaces<'_>,
) -> u64 {
    let Some(rows) = rows.first_chunk_mut::<WORDS>() else { return 0 };
    let mut done = located.lds;
    for lane in lanes_of(located.lds) {
        let offset = (located.addresses[lane] as u32).wrapping_add(part_offset) as usize;
        let Some(bytes) = lds.get_mut(offset..offset + 4 * WORDS) else {
            done &= !(1 << lane);
            continue;
        };
        for (row, word) in rows.iter_mut().zip(bytes.as_chunks_mut().0) {
            if STORES {
                *word = row[lane].to_le_bytes()
            } else {
                row[lane] = u32::from_le_bytes(*word)
            }
        }
    }
    let lanes = located.global & !located.clipped;
    // Nearly always, all lanes point into one buffer.
    let Some((first, memory)) = lanes_of(lanes).next().zip(*memory) else { return done };
    let Some((base, words)) = memory.words_around(located.addresses[first], STORES) else {
        return done;
    };
    done |= lanes;
    let offset = located.addresses[first].wrapping_sub(base) as usize;
    if let Some(count) = located.consecutive(lanes, 4 * WORDS).filter(|_| offset.is_multiple_of(4))
        && let Some(words) = words.get(offset / 4..offset / 4 + count * WORDS)
    {
        for (lane, words) in (0..LANES).zip(words.as_chunks::<WORDS>().0) {
            for (row, word) in rows.iter_mut().zip(words) {
                if STORES { word.store(row[lane], Relaxed) } else { row[lane] = word.load(Relaxed) }
            }
        }
        return done;
    }
    for lane in lanes_of(lanes) {
        let offset = located.addresses[lane].wrapping_sub(base) as usize;
        let Some(words) =
            words.get(offset / 4..offset / 4 + WORDS).filter(|_| offset.is_multiple_of(4))
        else {
            done &= !(1 << lane);
            continue;
        };
        for (row, word) in rows.iter_mut().zip(words) {
            if STORES { word.store(row[lane], Relaxed) } else { row[lane] = word.load(Relaxed) }
        }
    }
    done
}
