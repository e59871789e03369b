//! Floating-point arithmetic that is the same for all formats that vector instructions compute in.

use half::{bf16, f16};

use super::operation::Value;

/// Arithmetic is rounded once, to nearest even. Comparisons work on the bits, which is exact for
/// all widths and lets `f16` vectorise.
pub(crate) trait Float: Value + PartialOrd {
    const FRACTION_BITS: u32;
    const SIGN: u64 = 1 << (Self::TYPE.bits - 1);
    const INFINITY: u64 = (Self::SIGN - 1) >> Self::FRACTION_BITS << Self::FRACTION_BITS;
    const QUIET: u64 = 1 << (Self::FRACTION_BITS - 1);
    const BIAS: i32 = (Self::INFINITY >> Self::FRACTION_BITS) as i32 / 2;

    fn wide(self) -> f64;
    fn narrow(value: f64) -> Self;
    fn fma(self, factor: Self, addend: Self) -> Self;

    /// Rounding twice does no harm to `+ - * / sqrt`, since a double has over twice the digits.
    fn via_f64(self, function: impl Fn(f64) -> f64) -> Self {
        Self::narrow(function(self.wide()))
    }

    fn magnitude(self) -> u64 {
        self.raw() & !Self::SIGN
    }

    fn is_nan(self) -> bool {
        self.magnitude() > Self::INFINITY
    }

    fn is_signalling(self) -> bool {
        self.is_nan() && self.raw() & Self::QUIET == 0
    }

    fn quieted(self) -> Self {
        Self::from_raw(self.raw() | Self::QUIET)
    }

    /// The exponent field.
    fn exponent(self) -> i32 {
        (self.magnitude() >> Self::FRACTION_BITS) as i32
    }

    fn is_subnormal(self) -> bool {
        self.exponent() == 0 && self.magnitude() != 0
    }

    fn flushed(self) -> Self {
        if self.exponent() == 0 { Self::from_raw(self.raw() & Self::SIGN) } else { self }
    }

    /// Whether it is before `other` in the order that puts -0 before +0.
    fn precedes(self, other: Self) -> bool;

    /// Times two to the power of `exponent`.
    fn scaled(self, exponent: i32) -> Self {
        self.via_f64(|value| libm::scalbn(value, exponent))
    }

    /// Between 0 and 1, where NaN is 0.
    fn clamped(self) -> Self {
        self.via_f64(|value| if value > 0.0 { value.min(1.0) } else { 0.0 })
    }
}

macro_rules! precedes {
    ($signed:ty) => {
        fn precedes(self, other: Self) -> bool {
            let key = |bits: $signed| bits ^ (bits >> (<$signed>::BITS - 1) & <$signed>::MAX);
            key(self.to_bits() as $signed) < key(other.to_bits() as $signed)
        }
    };
}

impl Float for f16 {
    const FRACTION_BITS: u32 = 10;

    fn wide(self) -> f64 {
        self.to_f32().into()
    }

    fn narrow(value: f64) -> Self {
        // `f16::from_f64` drops the lowest bits before it rounds.
        Self::from_f32(round_to_odd(value))
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        Self::narrow(self.wide() * factor.wide() + addend.wide())
    }

    precedes!(i16);
}

impl Float for bf16 {
    const FRACTION_BITS: u32 = 7;

    fn wide(self) -> f64 {
        self.to_f32().into()
    }

    fn narrow(value: f64) -> Self {
        Self::from_f32(round_to_odd(value))
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        Self::narrow(self.wide() * factor.wide() + addend.wide())
    }

    precedes!(i16);
}

impl Float for f32 {
    const FRACTION_BITS: u32 = 23;

    fn wide(self) -> f64 {
        self.into()
    }

    fn narrow(value: f64) -> Self {
        value as f32
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    precedes!(i32);
}

impl Float for f64 {
    const FRACTION_BITS: u32 = 52;

    fn wide(self) -> f64 {
        self
    }

    fn narrow(value: f64) -> Self {
        value
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    precedes!(i64);
}

/// Keeps in the last bit that something was lost, so that a second rounding comes out right.
pub(crate) fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(towards_zero | 1)
}

/// What a minimum or maximum makes of NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nans {
    /// A quiet NaN loses, and a signalling one wins. This is IEEE mode before gfx12.
    QuietLose,
    Lose,
    Win,
}

pub(crate) fn minimum<T: Float>(a: T, b: T, nans: Nans) -> T {
    choose(a, b, a.precedes(b), nans)
}

pub(crate) fn maximum<T: Float>(a: T, b: T, nans: Nans) -> T {
    choose(a, b, b.precedes(a), nans)
}

#[inline(always)]
fn choose<T: Float>(a: T, b: T, prefers_a: bool, nans: Nans) -> T {
    let wins = |value: T| {
        (nans == Nans::Win) & value.is_nan() | (nans == Nans::QuietLose) & value.is_signalling()
    };
    let takes_a = wins(a) | !wins(b) & (b.is_nan() | !a.is_nan() & prefers_a);
    let chosen = if takes_a { a } else { b };
    if chosen.is_nan() { chosen.quieted() } else { chosen }
}
