//! The three instructions around the Newton iteration that divides.
//!
//! `div_scale` moves operands away from overflow and underflow, `div_fmas` undoes that in the last
//! step, and `div_fixup` deals with zeros, infinities and NaN.

use crate::isa::{
    number::Float,
    operation::{Operation, op},
};

pub(super) fn find<T: Float>(stem: &str) -> Option<Operation> {
    Some(match stem {
        "div_scale" => op(scale::<T>),
        // It does not flush its sources, so takes them as bits.
        "div_fmas" if T::TYPE.bits == 32 => op(|a: u32, b: u32, c: u32, was_scaled: bool| {
            last_step(f32::from_bits(a), f32::from_bits(b), f32::from_bits(c), was_scaled)
        }),
        "div_fmas" => op(last_step::<T>),
        "div_fixup" | "div_fixup_legacy" => op(fix_up::<T>),
        _ => return None,
    })
}

/// By how many binary places operands are moved.
fn places<T: Float>() -> i32 {
    2 * i32::from(T::TYPE.bits)
}

/// `value` is one of the other two. The flag says that only one of them is scaled.
fn scale<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let (up, down) = (value.scaled(places::<T>()), value.scaled(-places::<T>()));
    let only = |operand: T, scaled: T| if value.raw() == operand.raw() { scaled } else { value };
    // The hardware goes by the exponents alone, where the guides speak of the quotient.
    let (difference, far) = (numerator.exponent() - denominator.exponent(), (T::BIAS + 1) / 4 * 3);
    let (is_huge, is_tiny) = (difference >= far, difference <= -far);
    if numerator.magnitude() == 0 || denominator.magnitude() == 0 {
        (T::from_raw(T::SIGN | T::INFINITY | T::QUIET), is_huge || is_tiny)
    } else if is_huge {
        (only(denominator, up), true)
    } else if denominator.exponent() == 0 {
        (up, false)
    } else if denominator.exponent() >= 2 * T::BIAS - 1 {
        (if is_tiny { only(denominator, down) } else { down }, is_tiny)
    } else if is_tiny {
        (only(numerator, up), true)
    } else if numerator.exponent() <= T::FRACTION_BITS as i32 + 1 {
        (up, false)
    } else {
        (value, false)
    }
}

fn last_step<T: Float>(a: T, b: T, quotient: T, was_scaled: bool) -> T {
    let sum = a.fma(b, quotient);
    if !was_scaled {
        return sum;
    }
    if quotient.exponent() > T::BIAS {
        return sum.scaled(places::<T>());
    }
    // Hardware rounds once. A second rounding differs only at a tie, which what was lost decides.
    let result = sum.scaled(-places::<T>());
    let excess = sum.wide() - result.scaled(places::<T>()).wide();
    let is_tie = 2.0 * excess.abs() == T::from_raw(1).scaled(places::<T>()).wide();
    let lost = a.wide().mul_add(b.wide(), quotient.wide() - sum.wide());
    let goes_on = is_tie && lost != 0.0 && (lost > 0.0) == (excess > 0.0);
    if goes_on { sum.via_f64(|sum| sum + excess).scaled(-places::<T>()) } else { result }
}

fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let is_special = |operand: T| operand.magnitude() == 0 || operand.magnitude() >= T::INFINITY;
    if is_special(numerator) || is_special(denominator) {
        return numerator.via_f64(|numerator| numerator / denominator.wide());
    }
    let underflows =
        numerator.exponent() - denominator.exponent() < -T::BIAS - T::FRACTION_BITS as i32 - 1;
    // The iteration makes NaN of a quotient that overflows.
    let magnitude = if underflows { 0 } else { quotient.magnitude().min(T::INFINITY) };
    T::from_raw(magnitude | (numerator.raw() ^ denominator.raw()) & T::SIGN)
}
