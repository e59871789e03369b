//! The types of matrix elements. A double holds each of them exactly.

use half::{bf16, f16};

use crate::isa::{
    Family,
    minifloat::Minifloat,
    number::{Float, round_to_odd},
    operation::{Type, Value},
    place::constant,
    syntax::Term,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Small(Minifloat),
    /// A scale, which is a power of two.
    E8m0,
    F16,
    Bf16,
    /// An `f32` of which only ten bits of fraction count.
    Xf32,
    F32,
    F64,
}

impl Element {
    /// The type that a mnemonic calls `name`.
    pub(super) fn named(name: &str, family: Family) -> Option<Self> {
        Some(match name {
            "iu4" => Self::Integer { bits: 4, is_signed: false },
            "iu8" => Self::Integer { bits: 8, is_signed: false },
            "i8" => Self::Integer { bits: 8, is_signed: true },
            "i32" => Self::Integer { bits: 32, is_signed: true },
            "f16" => Self::F16,
            "bf16" => Self::Bf16,
            "xf32" => Self::Xf32,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => Self::Small(Minifloat::named(name, family)?),
        })
    }

    #[inline(always)]
    pub(super) fn bits(self) -> usize {
        match self {
            Self::Integer { bits, .. } => bits as usize,
            Self::Small(format) => format.bits() as usize,
            Self::E8m0 => 8,
            Self::F16 | Self::Bf16 => 16,
            Self::Xf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self, Self::Integer { .. })
    }

    /// The type of a result, as other instructions know it.
    pub(super) fn as_type(self) -> Type {
        match self {
            Self::F16 => f16::TYPE,
            Self::Bf16 => bf16::TYPE,
            Self::F32 => f32::TYPE,
            Self::F64 => f64::TYPE,
            _ => i32::TYPE,
        }
    }

    /// Rounds a result of 16 bits to nearest even.
    pub(super) fn narrow(self, value: f64) -> u32 {
        match self {
            Self::F16 => f16::narrow(value).to_bits().into(),
            _ => bf16::from_f32(round_to_odd(value)).to_bits().into(),
        }
    }

    /// What an inline constant puts in every element of C.
    pub(super) fn constant(self, term: Term) -> f64 {
        let bits = constant(term, self.as_type());
        match self {
            Self::F16 => f16::from_raw(bits).into(),
            Self::Bf16 => bf16::from_raw(bits).into(),
            Self::F32 => f32::from_raw(bits).into(),
            Self::F64 => f64::from_raw(bits),
            _ => i32::from_raw(bits).into(),
        }
    }
}
