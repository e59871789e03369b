//! Floating-point formats of eight bits or fewer, and the instructions that convert them.

use super::{
    Family,
    decoder::{Decoded, Decoder},
    operation::{Operation, op},
};
use crate::state::join;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    specials: Specials,
}

/// Which codes are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    None,
    /// The largest exponent is for infinities and NaNs.
    Ieee,
    /// The largest magnitude is NaN.
    OnlyNan,
    /// FNUZ: what would be -0 is NaN, and the bias is one more.
    UnsignedZero,
}

impl Minifloat {
    /// The format that `family` means by `name`.
    pub(super) fn named(name: &str, family: Family) -> Option<Self> {
        let is_fnuz = family == Family::Gfx942;
        let (exponent_bits, fraction_bits, specials) = match name {
            "fp8" => (4, 3, if is_fnuz { Specials::UnsignedZero } else { Specials::OnlyNan }),
            "bf8" => (5, 2, if is_fnuz { Specials::UnsignedZero } else { Specials::Ieee }),
            "fp6" => (2, 3, Specials::None),
            "bf6" => (3, 2, Specials::None),
            "fp4" => (2, 1, Specials::None),
            _ => return None,
        };
        Some(Self { exponent_bits, fraction_bits, specials })
    }

    pub(super) fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn sign(self) -> u32 {
        1 << (self.bits() - 1)
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - i32::from(self.specials != Specials::UnsignedZero)
    }

    /// The first magnitude that is not finite, which is what overflow gives.
    fn overflow(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.fraction_bits),
            Specials::OnlyNan => self.sign() - 1,
            Specials::None | Specials::UnsignedZero => self.sign(),
        }
    }

    /// The value of each byte, of which the bits above the format's do not count.
    pub(super) fn values(self) -> [f32; 256] {
        std::array::from_fn(|code| self.value(code as u32))
    }

    fn value(self, code: u32) -> f32 {
        let (is_negative, magnitude) = (code & self.sign() != 0, code & (self.sign() - 1));
        let value = match self.specials {
            Specials::UnsignedZero if is_negative && magnitude == 0 => f32::NAN,
            Specials::Ieee if magnitude == self.overflow() => f32::INFINITY,
            _ if magnitude >= self.overflow() => f32::NAN,
            _ => {
                let binade = (magnitude >> self.fraction_bits).saturating_sub(1);
                let steps = magnitude - (binade << self.fraction_bits);
                libm::scalbnf(steps as f32, self.step_exponent(binade))
            }
        };
        if is_negative { -value } else { value }
    }

    /// The distance between neighbours as a power of two. Subnormal numbers are in binade 0 too.
    fn step_exponent(self, binade: u32) -> i32 {
        binade as i32 + 1 - self.bias() - self.fraction_bits as i32
    }

    /// Rounds to nearest even. What is too large becomes infinity if there is one, and else NaN.
    fn code(self, value: f32) -> u32 {
        let magnitude = if value.is_nan() {
            self.overflow().max(self.sign() - 1)
        } else {
            let exponent = (value.abs().to_bits() >> 23) as i32 - 127;
            let binade = (exponent + self.bias() - 1).max(0) as u32;
            let steps = libm::scalbnf(value.abs(), -self.step_exponent(binade)).round_ties_even();
            (binade << self.fraction_bits).saturating_add(steps as u32).min(self.overflow())
        };
        let is_unsigned = magnitude == 0 && self.specials == Specials::UnsignedZero;
        magnitude | if value.is_sign_negative() && !is_unsigned { self.sign() } else { 0 }
    }
}

/// The conversion called `name`, less its `v_`, if it is one to or from `fp8` or `bf8`.
pub(super) fn conversion(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<Operation>> {
    let family = decoder.machine.family;
    let format = |start, end| {
        let format = Minifloat::named(name.strip_prefix(start)?.strip_suffix(end)?, family)?;
        (format.bits() == 8).then_some(format)
    };
    Ok(if let Some(values) = format("cvt_f32_", "").map(Minifloat::values) {
        let byte = decoder.number("byte_sel")?.unwrap_or(0) as usize % 4;
        Some(op(move |word: u32| values[usize::from(word.to_le_bytes()[byte])]))
    } else if let Some(values) = format("cvt_pk_f32_", "").map(Minifloat::values) {
        Some(op(move |pair: u16| {
            let [low, high] = pair.to_le_bytes().map(|code| values[usize::from(code)].to_bits());
            join(low, high)
        }))
    } else {
        format("cvt_pk_", "_f32").map(|format| {
            op(move |low: f32, high: f32| (format.code(high) << 8 | format.code(low)) as u16)
        })
    })
}
