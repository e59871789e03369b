//! Conversions to and from formats of eight bits or fewer, with scales and stochastic rounding.
//!
//! A name such as `cvt_scalef32_sr_pk8_fp4_bf16` says all: how it is scaled and rounded, how many
//! elements there are, and the formats of the result and of the source.

use super::{dpp::Dpp, integer::next_random};
use crate::{
    isa::{
        Action, Family,
        decoder::{Decoded, Decoder, unknown_value},
        minifloat::{Minifloat, e8m0},
        operation::{Type, Value},
        place::{Place, constant},
        record::Kinds,
        syntax::Term,
    },
    state::{LANES, Mode, Register, Row, State, lanes_of},
};

/// No operand has more registers, nor more elements.
const MAX_WORDS: usize = 32;

/// `None` is `f32`.
type Format = Option<Minifloat>;

struct Conversion {
    count: usize,
    from: Format,
    to: Format,
    /// The elements are dealt to these in turn.
    sources: Vec<Source>,
    destination: Register,
    /// The first bit of the result, and whether the rest of its register survives.
    offset: usize,
    keeps_rest: bool,
    seed: Option<Place>,
    scale: Option<Scale>,
    dpp: Option<Box<Dpp>>,
}

struct Source {
    place: Place,
    words: usize,
    offset: usize,
    is_absolute: bool,
    is_negated: bool,
}

enum Scale {
    /// The exponent of an `f32`. What is narrowed is divided by it, and what is widened multiplied.
    Exponent(Place),
    /// For each lane, the lane and the byte of this word that hold its scale.
    Chosen(Place, Box<[(u8, u8); LANES]>),
}

/// What a mnemonic says.
struct Name<'a> {
    scale: Option<&'a str>,
    is_stochastic: bool,
    count: usize,
    has_two_halves: bool,
    to: &'a str,
    from: &'a str,
}

impl<'a> Name<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let mut words = name.strip_prefix("cvt_")?.split('_').peekable();
        let scale = words.next_if(|word| matches!(*word, "scale" | "scalef32"));
        let is_stochastic = words.next_if_eq(&"sr").is_some();
        let packing = words.next_if(|word| word.contains("pk"));
        let count = match packing {
            None => 1,
            Some("pk") => 2,
            Some("pk8") => 8,
            Some("pk16") => 16,
            Some("pk32" | "2xpk16") => 32,
            Some(_) => return None,
        };
        let (to, from, None) = (words.next()?, words.next()?, words.next()) else { return None };
        Some(Self {
            scale,
            is_stochastic,
            count,
            has_two_halves: packing == Some("2xpk16"),
            to,
            from,
        })
    }
}

fn bits(format: Format) -> usize {
    format.map_or(32, |format| format.bits() as usize)
}

fn type_named(name: &str) -> Option<Type> {
    [("f32", f32::TYPE), ("f16", half::f16::TYPE), ("bf16", half::bf16::TYPE)]
        .into_iter()
        .find_map(|(known, of)| (known == name).then_some(of))
}

pub(super) fn decode(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<Action>> {
    let family = decoder.machine.family;
    let Some(name) = Name::parse(name) else { return Ok(None) };
    let format =
        |name| if name == "f32" { Some(None) } else { Minifloat::named(name, family).map(Some) };
    let (Some(to), Some(from)) = (format(name.to), format(name.from)) else { return Ok(None) };
    if bits(to).min(bits(from)) > 8 && !name.is_stochastic {
        return Ok(None);
    }
    let (count, widens) = (name.count, bits(to) > bits(from));
    let (to_bits, from_bits) = (count * bits(to), count * bits(from));

    // There is an entry for each source, and then one for the destination. A byte takes two.
    let op_sel = decoder.list("op_sel")?.unwrap_or_default();
    let entry = |index: usize| usize::from(op_sel.get(index) == Some(&1));
    let byte_sel = decoder.number("byte_sel")?.map(|byte| byte as usize % 4);
    let last = op_sel.len().wrapping_sub(1);
    let result = decoder.operand()?;
    let offset = match to_bits {
        8 => 8 * byte_sel.unwrap_or(entry(2) + 2 * entry(3)),
        16 => 16 * result.is_high_half.map_or(entry(last), usize::from),
        _ => 0,
    };
    let (words, keeps_rest) = (to_bits.div_ceil(32), to_bits < 32);
    let Term::Registers { first: destination, count: found } = result.term else {
        return Err(decoder.wrong_operands());
    };
    if !destination.is_vector() || found != words {
        return Err(decoder.wrong_operands());
    }
    decoder.write(destination, words);
    decoder.holds(type_named(name.to), u32::MAX >> 32_usize.saturating_sub(to_bits) << offset);
    let dpp = Dpp::decode(decoder)?;
    if keeps_rest || dpp.is_some() {
        decoder.keep(destination, words);
    }
    // As LLVM sees it, `v_cvt_pk_fp8_f32` and its kin shift their result unless it goes to the bottom.
    decoder.record.kinds.set(Kinds::PARTIAL, offset != 0);

    let is_split = name.has_two_halves || count == 2 && from.is_none() && decoder.next_words() < 2;
    let source_bits = from_bits >> u8::from(is_split);
    let mut sources = Vec::new();
    for index in 0..1 + usize::from(is_split) {
        let mut source = Source::decode(decoder, source_bits.div_ceil(32), type_named(name.from))?;
        source.offset += match (decoder.modifier("src0_sel"), source_bits) {
            (Some("DWORD"), _) | (None, 32..) => 0,
            (Some(part), _) => match part.split_once('_') {
                Some(("BYTE", at @ ("0" | "1" | "2" | "3"))) => 8 * at.parse().unwrap_or(0),
                Some(("WORD", at @ ("0" | "1"))) => 16 * at.parse().unwrap_or(0),
                _ => return Err(unknown_value("src0_sel", part)),
            },
            (None, 8) => 8 * byte_sel.unwrap_or(entry(0) + 2 * entry(1)),
            (None, _) if source.offset != 0 => 0,
            (None, _) => 16 * entry(index),
        };
        sources.push(source);
    }
    let mut word = || Source::decode(decoder, 1, Some(f32::TYPE)).map(|source| source.place);
    let seed = name.is_stochastic.then(&mut word).transpose()?;
    let scale = match (name.scale, widens) {
        (None, _) => None,
        (Some("scalef32"), _) => Some(Scale::Exponent(word()?)),
        (Some(_), true) if family == Family::Gfx1250 => Some(chosen_scale(decoder, bits(from))?),
        _ => return Err(decoder.wrong_operands()),
    };
    let conversion =
        Conversion { count, from, to, sources, destination, offset, keeps_rest, seed, scale, dpp };
    Ok(Some(Action::Compute(Box::new(move |state, _| conversion.execute(state)))))
}

/// gfx1250's `scale_sel`, for a source with elements of `bits`.
fn chosen_scale(decoder: &mut Decoder<'_>, bits: usize) -> Decoded<Scale> {
    let (scales, choice) =
        (Source::decode(decoder, 1, None)?.place, decoder.number("scale_sel")?.unwrap_or(0) as u8);
    let place = |lane: usize| {
        let upper = u8::from(lane % 32 >= 16);
        let byte = match (bits, choice & 8 != 0, choice & 4 != 0) {
            (8, false, _) => choice >> 1 & 3,
            (8, true, _) => (choice >> 1 & 2) + upper,
            (_, _, false) => (choice & 2) + upper,
            (_, _, true) => (choice >> 1 & 1) + 2 * upper,
        };
        (lane as u8 % 16 + 16 * (choice & 1), byte)
    };
    decoder.record.ignores_exec = true;
    Ok(Scale::Chosen(scales, Box::new(std::array::from_fn(place))))
}

impl Source {
    fn decode(decoder: &mut Decoder<'_>, words: usize, of: Option<Type>) -> Decoded<Self> {
        let operand = decoder.operand()?;
        let place = match operand.term {
            Term::Registers { first, count }
                if count == words && (first.is_vector() || count <= 2) =>
            {
                decoder.read(first, count);
                match (first.is_vector(), count) {
                    (true, _) => Place::Vector(first),
                    (false, 1) => Place::Scalar(first),
                    (false, _) => Place::ScalarPair(first),
                }
            }
            Term::Registers { .. } => return Err(decoder.wrong_operands()),
            _ if words > 1 => return Err(decoder.wrong_operands()),
            term => Place::Constant(constant(term, of.unwrap_or(u32::TYPE))),
        };
        let offset = if operand.is_high_half == Some(true) { 16 } else { 0 };
        Ok(Self {
            place,
            words,
            offset,
            is_absolute: operand.is_absolute,
            is_negated: operand.is_negated,
        })
    }

    fn word(&self, state: &State, index: usize, lane: usize) -> u32 {
        match self.place {
            _ if index >= self.words => 0,
            Place::Vector(first) => state.vector(first.plus(index))[lane],
            uniform => (uniform.value(state, 0) >> (32 * index)) as u32,
        }
    }
}

impl Conversion {
    fn execute(&self, state: &mut State) {
        let mut active = state.exec();
        // DPP only exists where a source has one register.
        let mut moved: [Row; 1] =
            [std::array::from_fn(|lane| self.sources[0].word(state, 0, lane))];
        if let Some(dpp) = &self.dpp {
            active = dpp.shuffle(&mut moved, active);
        }
        let words = (self.count * bits(self.to)).div_ceil(32);
        let mut results = vec![[0; LANES]; words];
        for lane in lanes_of(active) {
            let converted = self.lane(state, lane, moved[0][lane]);
            results.iter_mut().zip(converted).for_each(|(row, word)| row[lane] = word);
        }
        for (index, row) in results.iter().enumerate() {
            state.set_vector(self.destination.plus(index), row, active);
        }
    }

    /// `first_word` stands in for that of the first source.
    fn lane(&self, state: &State, lane: usize, first_word: u32) -> [u32; MAX_WORDS + 1] {
        let (from_bits, to_bits) = (bits(self.from), bits(self.to));
        let scale = match &self.scale {
            None => 1.0,
            Some(Scale::Exponent(place)) => e8m0(place.value(state, lane) as u32 >> 23),
            Some(Scale::Chosen(scales, places)) => {
                let (lane, byte) = places[lane];
                e8m0(scales.value(state, lane.into()) as u32 >> (8 * byte))
            }
        };
        let factor = if to_bits > from_bits { scale } else { scale.recip() };
        let decode = self.from.map(Minifloat::decoder);
        let mut random = self.seed.map(|seed| seed.value(state, lane) as u32);
        let mut result = [0; MAX_WORDS + 1];
        if self.keeps_rest {
            let written = u32::MAX >> (32 - self.count * to_bits) << self.offset;
            result[0] = state.word(self.destination, lane) & !written;
        }
        for element in 0..self.count {
            let (number, place) = (element % self.sources.len(), element / self.sources.len());
            let (source, word) = (&self.sources[number], |index| match (number, index) {
                (0, 0) => u64::from(first_word),
                _ => self.sources[number].word(state, index, lane).into(),
            });
            let at = source.offset + place * from_bits;
            let code = ((word(at / 32 + 1) << 32 | word(at / 32)) >> (at % 32)) as u32;
            let value = f64::from(decode.map_or(f32::from_bits(code), |decode| decode(code)));
            let value = if source.is_absolute { value.abs() } else { value };
            let value = if source.is_negated { -value } else { value } * factor;
            let code = match self.to {
                Some(format) => format.encode(value, random, state.mode.has(Mode::SATURATES)),
                None => (value as f32).to_bits(),
            };
            random = random.map(next_random);
            let at = self.offset + element * to_bits;
            let placed = u64::from(code) << (at % 32);
            result[at / 32] |= placed as u32;
            result[at / 32 + 1] |= (placed >> 32) as u32;
        }
        result
    }
}
