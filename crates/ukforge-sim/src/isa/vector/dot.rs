//! Dot products of the elements packed in two words, added to a third source.
//!
//! The guides do not say how floating-point sums are rounded on the way. Here they are rounded once.

use half::{bf16, f16};

use crate::isa::{
    Family,
    decoder::{Decoded, Decoder},
    minifloat::Minifloat,
    number::{Float, round_to_odd},
    operation::{Operation, op},
    syntax::{Operand, Term},
};

/// Takes the modifiers that apply to elements.
pub(super) fn decode(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<Operation>> {
    let parts: Vec<_> = name.split('_').collect();
    let (stem, result, element) = match parts[..] {
        ["dot4", "f32", a, b] => return Ok(bytes([a, b], decoder.machine.family)),
        [stem, result, element] => (stem, result, element),
        _ => return Ok(None),
    };
    // With `c` or `acc`, the destination is the third source.
    let operation = match (stem.trim_end_matches(['a', 'c']), element) {
        ("dot2", "f16") => halves(decoder, result, |bits| f16::from_bits(bits).into())?,
        ("dot2", "bf16") => halves(decoder, result, |bits| bf16::from_bits(bits).into())?,
        ("dot2", "i16" | "u16") => Some(integers(decoder, element, 16)?),
        ("dot4", "i8" | "u8" | "iu8") => Some(integers(decoder, element, 8)?),
        ("dot8", "i4" | "u4" | "iu4") => Some(integers(decoder, element, 4)?),
        _ => return Ok(None),
    };
    // Archs differ in which halves an inline constant fills.
    let is_unclear = |operand: &Operand| match operand.term {
        Term::Integer(value) => value != 0 && element.ends_with("16"),
        term => matches!(term, Term::Float(_)) && element.ends_with("16"),
    };
    let has_bf16_addend = result == "bf16"
        && decoder.remaining().last().is_some_and(|last| matches!(last.term, Term::Float(_)));
    let has_sign = |operand: &Operand| operand.is_negated || operand.is_absolute;
    let mut factors = decoder.remaining().iter().skip(1).take(2);
    if has_bf16_addend || factors.any(|factor| is_unclear(factor) || has_sign(factor)) {
        return Err(decoder.wrong_operands());
    }
    Ok(operation)
}

fn bytes(formats: [&str; 2], family: Family) -> Option<Operation> {
    let [first, second] =
        formats.map(|name| Minifloat::named(name, family).map(Minifloat::decoder));
    let (first, second) = (first?, second?);
    Some(op(move |a: u32, b: u32, c: f32| {
        let product = |at: u32| f64::from(first(a >> at)) * f64::from(second(b >> at));
        (f64::from(c) + product(0) + product(8) + product(16) + product(24)) as f32
    }))
}

fn integers(decoder: &mut Decoder<'_>, element: &str, bits: u32) -> Decoded<Operation> {
    let has_signed_sum = element.starts_with('i');
    let chooses_signs = element.starts_with("iu");
    let is_signed =
        if chooses_signs { decoder.source_bits("neg_lo", false)? } else { [has_signed_sum; 3] };
    let (min, max) = match (decoder.flag("clamp"), has_signed_sum) {
        (false, _) => (i64::MIN, i64::MAX),
        (true, true) => (i32::MIN.into(), i32::MAX.into()),
        (true, false) => (0, u32::MAX.into()),
    };
    let field = move |word: u32, at: u32, bits: u32, is_signed: bool| {
        let top = word >> at << (32 - bits);
        (if is_signed { i64::from(top as i32) } else { i64::from(top) }) >> (32 - bits)
    };
    Ok(op(move |a: u32, b: u32, c: u32| {
        let product = |at| field(a, at, bits, is_signed[0]) * field(b, at, bits, is_signed[1]);
        let products: i64 = (0..32).step_by(bits as usize).map(product).sum();
        (products + field(c, 0, 32, has_signed_sum)).clamp(min, max) as u32
    }))
}

fn halves(
    decoder: &mut Decoder<'_>,
    result: &str,
    widen: fn(u16) -> f64,
) -> Decoded<Option<Operation>> {
    let (low, high) =
        (decoder.source_bits("neg_lo", false)?, decoder.source_bits("neg_hi", false)?);
    if low[2] != high[2] {
        return Err(decoder.wrong_operands());
    }
    let signed = |value: f64, is_negated: bool| if is_negated { -value } else { value };
    let sum = move |a: u32, b: u32, c: f64| {
        let product = |at: u32, negates: [bool; 3]| {
            signed(widen((a >> at) as u16) * widen((b >> at) as u16), negates[0] != negates[1])
        };
        signed(c, low[2]) + product(0, low) + product(16, high)
    };
    Ok(Some(match result {
        "f32" => op(move |a: u32, b: u32, c: f32| sum(a, b, c.into()) as f32),
        "f16" => op(move |a: u32, b: u32, c: f16| f16::narrow(sum(a, b, c.into()))),
        "bf16" => op(move |a: u32, b: u32, c: u16| {
            bf16::from_f32(round_to_odd(sum(a, b, widen(c)))).to_bits()
        }),
        _ => return Ok(None),
    }))
}
