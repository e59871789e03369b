//! One operation on a wave, with everything that happens to its sources and results.

use std::array;

use half::{bf16, f16};
use smallvec::SmallVec;

use super::dpp::Dpp;
use crate::{
    isa::{
        number::Float,
        operation::{Frame, Kind, Operation, Type, Value, Wide, load, store},
        place::Place,
    },
    state::{LANES, Mode, Register, State, gather, join, spread},
};

/// Its lists are inline, since a long loop is bound by how many cache lines its instructions fill.
pub(super) struct Step {
    pub(super) operation: Operation,
    pub(super) sources: SmallVec<[Source; 3]>,
    pub(super) destinations: SmallVec<[Destination; 2]>,
    pub(super) dpp: Option<Box<Dpp>>,
    /// What a floating-point result is multiplied by, as a power of two.
    pub(super) output_scale: i32,
    /// Before gfx12, that only happens outside IEEE mode, and if subnormal results are flushed.
    pub(super) always_scales: bool,
    pub(super) clamps: bool,
}

pub(super) struct Source {
    pub(super) place: Place,
    pub(super) of: Type,
    pub(super) field: Option<Field>,
    /// The kind of 16-bit number that stands for an `f32`, as in `v_fma_mix_f32`.
    pub(super) widened: Option<Kind>,
    pub(super) is_absolute: bool,
    pub(super) is_negated: bool,
}

pub(super) enum Destination {
    Vector {
        register: Register,
        field: Option<Field>,
        keeps_rest: bool,
    },
    Mask(Register),
    /// `v_cmpx` writes EXEC, and on gfx9 a mask too.
    Exec(Option<Register>),
}

/// Part of a word. What is around it becomes its sign, or zero.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) shift: u32,
    pub(super) width: u32,
    pub(super) is_signed: bool,
}

impl Field {
    pub(super) fn half(is_high: bool) -> Self {
        Self { shift: if is_high { 16 } else { 0 }, width: 16, is_signed: false }
    }

    pub(super) fn bits(self) -> u32 {
        u32::MAX >> (32 - self.width) << self.shift
    }

    fn extend(self, bits: u32) -> u32 {
        let unused = 32 - self.width;
        if self.is_signed {
            ((bits << unused) as i32 >> unused) as u32
        } else {
            bits << unused >> unused
        }
    }
}

impl Step {
    /// Takes the lanes that DPP turns off out of `active`.
    #[inline(always)]
    pub(super) fn compute(&self, state: &State, frame: &mut Frame, active: &mut u64) {
        frame.lanes = state.lanes;
        for (index, (source, wide)) in self.sources.iter().zip(&mut frame.sources).enumerate() {
            source.fetch(state, wide);
            if let Some(dpp) = self.dpp.as_ref().filter(|_| index == 0) {
                *active = dpp.shuffle(&mut wide[..source.of.words()], *active);
            }
            source.modify(state, wide);
        }
        (self.operation.compute)(frame);
        let (of, result) = (self.operation.results[0], &mut frame.results[0]);
        match (of.kind, of.bits) {
            (Kind::Float, 16) => self.finish::<f16>(state, result),
            (Kind::Float, 32) => self.finish::<f32>(state, result),
            (Kind::Float, _) => self.finish::<f64>(state, result),
            (Kind::BFloat, _) if self.clamps => map(result, bf16::clamped),
            _ => {}
        }
    }

    fn finish<T: Float>(&self, state: &State, result: &mut Wide) {
        let is_plain = || !state.mode.has(Mode::IEEE) && state.mode.flushes_results(T::TYPE.bits);
        if self.output_scale != 0 && (self.always_scales || is_plain()) {
            // It makes no subnormal number, and no -0.
            map(result, |value: T| {
                value.scaled(self.output_scale).flushed().via_f64(|value| value + 0.0)
            });
        }
        if self.clamps {
            map(result, T::clamped);
        }
        if state.mode.flushes_results(T::TYPE.bits) {
            map(result, T::flushed);
        }
    }

    #[inline(always)]
    pub(super) fn commit(&self, state: &mut State, frame: &mut Frame, active: u64) {
        let results = self.destinations.iter().zip(self.operation.results).zip(&mut frame.results);
        for ((destination, of), [low, high]) in results {
            match *destination {
                Destination::Vector { register, field, keeps_rest } => {
                    if let Some(field) = field {
                        let kept = if keeps_rest { !field.bits() } else { 0 };
                        for (word, old) in low.iter_mut().zip(state.vector(register)) {
                            *word = field.extend(*word) << field.shift | old & kept;
                        }
                    }
                    state.set_vector(register, low, active);
                    if of.words() == 2 {
                        state.set_vector(register.plus(1), high, active);
                    }
                }
                Destination::Mask(register) => state.set_mask(register, gather(low) & active),
                Destination::Exec(also) => {
                    for register in also.into_iter().chain([Register::EXEC]) {
                        state.set_mask(register, gather(low) & active);
                    }
                }
            }
        }
    }
}

impl Source {
    #[inline(always)]
    fn fetch(&self, state: &State, [low, high]: &mut Wide) {
        match (self.place, self.of.kind) {
            (_, Kind::Lane) => *low = array::from_fn(|lane| lane as u32),
            (place, Kind::Flag) => *low = spread(place.value(state, 0)),
            (Place::Vector(register), _) => {
                *low = *state.vector(register);
                if self.of.words() == 2 {
                    *high = *state.vector(register.plus(1));
                }
            }
            (place, _) => {
                let value = place.value(state, 0);
                low.fill(value as u32);
                if self.of.words() == 2 {
                    high.fill((value >> 32) as u32);
                }
            }
        }
    }

    #[inline(always)]
    fn modify(&self, state: &State, wide: &mut Wide) {
        if let Some(field) = self.field {
            map(wide, |word: u32| field.extend(word >> field.shift));
        }
        match self.widened {
            Some(Kind::BFloat) => map(wide, bf16::to_f32),
            Some(_) => map(wide, f16::to_f32),
            None => {}
        }
        if self.is_absolute || self.is_negated {
            let (top, sign) = (self.of.words() - 1, 1 << ((self.of.bits - 1) % 32));
            let [cleared, flipped] =
                [self.is_absolute, self.is_negated].map(|on| if on { sign } else { 0 });
            wide[top].iter_mut().for_each(|word| *word = *word & !cleared ^ flipped);
        }
        if self.of.kind == Kind::Float && state.mode.flushes_sources(self.of.bits) {
            for lane in 0..LANES {
                let value = flush(join(wide[0][lane], wide[1][lane]), self.of, true);
                store(wide, lane, value);
            }
        }
    }
}

fn map<T: Value, U: Value>(wide: &mut Wide, function: impl Fn(T) -> U) {
    for lane in 0..LANES {
        store(wide, lane, function(load(wide, lane)));
    }
}

/// Makes a subnormal number zero, if `of` is a floating-point type and `is_on`.
pub(in crate::isa) fn flush(bits: u64, of: Type, is_on: bool) -> u64 {
    match (of.kind, of.bits) {
        (Kind::Float, 16) if is_on => f16::from_raw(bits).flushed().raw(),
        (Kind::Float, 32) if is_on => f32::from_raw(bits).flushed().raw(),
        (Kind::Float, _) if is_on => f64::from_raw(bits).flushed().raw(),
        _ => bits,
    }
}
