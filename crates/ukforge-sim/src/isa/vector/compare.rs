//! Comparisons, which give a bit of a lane mask.

use half::f16;

use crate::isa::{
    number::Float,
    operation::{Operation, Value, op, wide_op},
};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

pub(super) fn find(name: &str) -> Option<Operation> {
    let (condition, suffix) = name.strip_prefix("cmp_")?.split_once('_')?;
    Some(match (condition, suffix) {
        ("class", "f16") => op(|a: u16, classes: u16| is_of(f16::from_bits(a), classes.into())),
        ("class", "f32") => op(|a: u32, classes: u32| is_of(f32::from_bits(a), classes)),
        ("class", "f64") => op(is_of::<f64>),
        (_, "f16") => compare_halves(outcomes(condition)?),
        (_, "f32") => compare::<f32>(outcomes(condition)?),
        (_, "f64") => compare::<f64>(outcomes(condition)?),
        (_, "u16") => compare::<u16>(outcomes(condition)?),
        (_, "i16") => compare::<i16>(outcomes(condition)?),
        (_, "u32") => compare::<u32>(outcomes(condition)?),
        (_, "i32") => compare::<i32>(outcomes(condition)?),
        (_, "u64") => compare::<u64>(outcomes(condition)?),
        (_, "i64") => compare::<i64>(outcomes(condition)?),
        _ => return None,
    })
}

/// The outcomes for which `condition` holds.
fn outcomes(condition: &str) -> Option<u8> {
    Some(match condition {
        "f" => 0,
        "lt" => LESS,
        "eq" => EQUAL,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "lg" | "ne" => LESS | GREATER,
        "ge" => GREATER | EQUAL,
        "o" => LESS | EQUAL | GREATER,
        "u" => UNORDERED,
        "t" | "tru" => u8::MAX,
        "nlt" | "neq" | "nle" | "ngt" | "nlg" | "nge" => !outcomes(&condition[1..])?,
        _ => return None,
    })
}

#[inline(always)]
fn holds(outcomes: u8, less: bool, equal: bool, greater: bool) -> bool {
    let wants = |outcome| outcomes & outcome != 0;
    less & wants(LESS)
        | equal & wants(EQUAL)
        | greater & wants(GREATER)
        | !(less | equal | greater) & wants(UNORDERED)
}

fn compare<T: Value + PartialOrd>(outcomes: u8) -> Operation {
    wide_op(move |a: T, b: T| holds(outcomes, a < b, a == b, a > b))
}

/// The comparisons of `f16` branch, so do not vectorise.
fn compare_halves(outcomes: u8) -> Operation {
    op(move |a: f16, b: f16| {
        let key =
            |value: f16| (value.magnitude() as i32) * if value.is_sign_negative() { -1 } else { 1 };
        let (ordered, a, b) = (!a.is_nan() & !b.is_nan(), key(a), key(b));
        holds(outcomes, ordered & (a < b), ordered & (a == b), ordered & (a > b))
    })
}

/// The bits of `classes` are the two NaNs, and then the numbers from negative to positive infinity.
fn is_of<T: Float>(value: T, classes: u32) -> bool {
    let size = match value.magnitude() {
        0 => 0,
        _ if value.is_subnormal() => 1,
        magnitude if magnitude < T::INFINITY => 2,
        _ => 3,
    };
    let class = match (value.is_nan(), value.raw() & T::SIGN != 0) {
        (true, _) => u32::from(!value.is_signalling()),
        (false, true) => 5 - size,
        (false, false) => 6 + size,
    };
    classes >> class & 1 == 1
}
