//! Makes a case's inputs.
//!
//! Here and in the reference, each element has a byte or more to itself. Only the kernel's buffers
//! are packed.

use std::borrow::Cow;

use ukforge_run::Element;

use crate::{
    cases::Shape,
    declaration::{Argument, Range, Role, Seeding, Special},
};

/// What an output holds until it is written: an unlikely answer, and no NaN in any type.
pub(crate) const UNWRITTEN: u8 = 0xd5;
/// For at most this many different inputs, each is encoded only once.
const MAX_TABULATED: u128 = 1 << 10;

/// SplitMix64. It is written out so that a seed means the same inputs in every release.
pub(crate) struct Random(u64);

impl Random {
    /// A case's inputs depend on no other case, so that it can be repeated alone.
    pub(crate) fn for_case(seed: u64, case: &[(String, i64)]) -> Self {
        let name: String = case.iter().map(|(name, value)| format!(",{name}={value}")).collect();
        Self(bits_of(&blake3::hash(format!("{seed}{name}").as_bytes()).as_bytes()[..8]))
    }

    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    fn below(&mut self, end: u128) -> u64 {
        ((u128::from(self.next()) * end) >> 64) as u64
    }

    /// From 0 up to 1.
    fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// What `argument` holds before the reference's `fill` function sees it.
pub(crate) fn initial(argument: &Argument, shape: &Shape, random: &mut Random) -> Vec<u8> {
    let (element, size) = (argument.element, argument.element.bytes());
    if let Some(bits) = shape.bits {
        return bits.to_le_bytes()[..size].into();
    }
    let mut bytes = vec![UNWRITTEN; shape.count * size];
    let Some(Seeding { range, specials, special_rate }) = &argument.seeding else {
        return unpack(argument, bytes, shape.count);
    };
    let draw = match *range {
        Range::Integers(ends) => integers(element, ends),
        Range::Reals(ends) => reals(element, ends),
    };
    for place in bytes.chunks_exact_mut(size) {
        let bits = match specials.len() {
            count if count > 0 && random.fraction() < *special_rate => {
                special(specials[random.below(count as u128) as usize], element, random)
            }
            _ => draw(random),
        };
        place.copy_from_slice(&bits.to_le_bytes()[..size]);
    }
    bytes
}

type Draw = Box<dyn Fn(&mut Random) -> u64>;

fn integers(element: Element, [low, high]: [i64; 2]) -> Draw {
    let choices = u128::from(high.abs_diff(low)) + 1;
    // Both ends of the range fit the type, so every value between them does.
    let encode =
        move |step| element.encode_integer(low.wrapping_add_unsigned(step)).unwrap_or_default();
    let tabulated = if choices <= MAX_TABULATED { choices as u64 } else { 0 };
    let table: Vec<u64> = (0..tabulated).map(encode).collect();
    Box::new(move |random| {
        let step = random.below(choices);
        table.get(step as usize).copied().unwrap_or_else(|| encode(step))
    })
}

fn reals(element: Element, [low, high]: [f64; 2]) -> Draw {
    if !element.is_opaque() {
        return Box::new(move |random| {
            let share = random.fraction();
            element
                .encode_float((low * (1.0 - share) + high * share).clamp(low, high))
                .unwrap_or_default()
        });
    }
    // These have few values, and spread so unevenly that each is given the same chance.
    let codes: Vec<u64> = Range::codes(element, [low, high]).collect();
    Box::new(move |random| codes[random.below(codes.len() as u128) as usize])
}

fn special(special: Special, element: Element, random: &mut Random) -> u64 {
    match special {
        Special::Bits(bits) => bits,
        Special::Subnormal { fraction_bits } => {
            (random.below(2) << (element.bits - 1)) + 1 + random.below((1 << fraction_bits) - 1)
        }
    }
}

/// What an element takes in the kernel's buffer.
pub(crate) fn stored_bits(argument: &Argument) -> usize {
    if matches!(argument.role, Role::Buffer { .. }) {
        argument.element.bits
    } else {
        8 * argument.element.bytes()
    }
}

/// The kernel's buffer for `values`.
pub(crate) fn pack<'a>(argument: &Argument, values: &'a [u8]) -> Cow<'a, [u8]> {
    let bits = stored_bits(argument);
    if bits >= 8 {
        return values.into();
    }
    let mut packed = vec![0; (values.len() * bits).div_ceil(8)];
    for (index, value) in values.iter().enumerate() {
        let placed = (u16::from(*value) & ((1 << bits) - 1)) << (index * bits % 8);
        packed[index * bits / 8..]
            .iter_mut()
            .zip(placed.to_le_bytes())
            .for_each(|(byte, part)| *byte |= part);
    }
    packed.into()
}

/// The `count` values in the kernel's buffer.
pub(crate) fn unpack(argument: &Argument, packed: Vec<u8>, count: usize) -> Vec<u8> {
    let bits = stored_bits(argument);
    if bits >= 8 {
        return packed;
    }
    let value = |at: usize| bits_of(&packed[at / 8..(at + bits).div_ceil(8)]) >> (at % 8);
    (0..count).map(|index| value(index * bits) as u8 & ((1 << bits) - 1)).collect()
}

pub(crate) fn bits_of(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| (bits << 8) | u64::from(byte))
}
