//! Floating-point formats of sixteen bits or fewer.

use super::Family;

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
            "f16" => (5, 10, Specials::Ieee),
            "bf16" => (8, 7, Specials::Ieee),
            "fp8" => (4, 3, if is_fnuz { Specials::UnsignedZero } else { Specials::OnlyNan }),
            "bf8" => (5, 2, if is_fnuz { Specials::UnsignedZero } else { Specials::Ieee }),
            "fp6" => (2, 3, Specials::None),
            "bf6" => (3, 2, Specials::None),
            "fp4" | "f4" => (2, 1, Specials::None),
            _ => return None,
        };
        Some(Self { exponent_bits, fraction_bits, specials })
    }

    #[inline(always)]
    pub(super) fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    #[inline(always)]
    fn sign(self) -> u32 {
        1 << (self.bits() - 1)
    }

    #[inline(always)]
    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - i32::from(self.specials != Specials::UnsignedZero)
    }

    /// The first magnitude that is not finite, which is what overflow gives.
    #[inline(always)]
    fn overflow(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.fraction_bits),
            Specials::OnlyNan => self.sign() - 1,
            Specials::None | Specials::UnsignedZero => self.sign(),
        }
    }

    /// A function that gives the value of a code, of which the bits above the format's do not
    /// count. It has no branches, so that it vectorises.
    #[inline(always)]
    pub(super) fn decoder(self) -> impl Fn(u32) -> f32 + Copy {
        let (sign, overflow, shift) = (self.sign(), self.overflow(), 23 - self.fraction_bits);
        let (to_top, rebias) = (32 - self.bits(), ((127 - self.bias()) as u32) << 23);
        let infinity = if self.specials == Specials::Ieee { overflow } else { u32::MAX };
        let other_nan = if self.specials == Specials::UnsignedZero { sign } else { u32::MAX };
        // A subnormal number is the normal one with the same fraction, less the smallest normal one.
        let (min_normal, offset) = (1 << self.fraction_bits, f32::from_bits(rebias + (1 << 23)));
        move |code| {
            let magnitude = code & (sign - 1);
            let bits = (magnitude << shift) + rebias;
            let subnormal = (f32::from_bits(bits + (1 << 23)) - offset).to_bits();
            let finite = if magnitude < min_normal { subnormal } else { bits };
            let is_special = (magnitude >= overflow) | (code & (2 * sign - 1) == other_nan);
            let special = if magnitude == infinity { f32::INFINITY } else { f32::NAN }.to_bits();
            f32::from_bits((code & sign) << to_top | if is_special { special } else { finite })
        }
    }

    /// Rounds to nearest even, or away from zero if the top bits of `random` and what is lost add
    /// up to a step. What is too large becomes infinity if there is one, and else NaN; or the
    /// largest number, if it is finite and `saturates` or if the format has only numbers.
    pub(super) fn encode(self, value: f64, random: Option<u32>, saturates: bool) -> u32 {
        let stops = self.specials == Specials::None || saturates && value.is_finite();
        let largest = self.overflow() - u32::from(stops);
        let magnitude = if value.is_nan() {
            largest.max(self.sign() - 1)
        } else {
            let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
            // Subnormal numbers are in binade 0 too.
            let binade = (exponent + self.bias() - 1).max(0);
            let steps =
                libm::scalbn(value.abs(), self.bias() + self.fraction_bits as i32 - 1 - binade);
            let steps = match random {
                Some(random) => {
                    steps.floor() + (steps.fract() + libm::scalbn(random.into(), -32)).floor()
                }
                None => steps.round_ties_even(),
            };
            ((binade as u32) << self.fraction_bits).saturating_add(steps as u32).min(largest)
        };
        let is_unsigned = magnitude == 0 && self.specials == Specials::UnsignedZero;
        magnitude | if value.is_sign_negative() && !is_unsigned { self.sign() } else { 0 }
    }
}

/// The power of two that a byte in the E8M0 format stands for.
#[inline(always)]
pub(super) fn e8m0(code: u32) -> f64 {
    let code = u64::from(code as u8);
    if code == 0xff { f64::NAN } else { f64::from_bits((code + 1023 - 127) << 52) }
}
