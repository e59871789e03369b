//! The types of matrix elements. A double holds each of them exactly.

use half::{bf16, f16};

use crate::isa::{
    Family,
    minifloat::Minifloat,
    number::{Float, round_to_odd},
    operation::Value,
    place::constant,
    syntax::Term,
};

#[derive(Clone, Debug)]
pub(super) enum Element {
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Small {
        bits: u32,
        values: Box<[f32; 256]>,
    },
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
            _ => {
                let format = Minifloat::named(name, family)?;
                Self::Small { bits: format.bits(), values: Box::new(format.values()) }
            }
        })
    }

    pub(super) fn bits(&self) -> usize {
        match *self {
            Self::Integer { bits, .. } | Self::Small { bits, .. } => bits as usize,
            Self::F16 | Self::Bf16 => 16,
            Self::Xf32 | Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    /// Reads each of `codes`, of which the bits above the element's do not count.
    #[inline(always)]
    pub(super) fn decode(&self, codes: impl Iterator<Item = u64>, values: &mut [f64]) {
        #[inline(always)]
        fn each(codes: impl Iterator<Item = u64>, values: &mut [f64], read: impl Fn(u64) -> f64) {
            values.iter_mut().zip(codes).for_each(|(value, code)| *value = read(code));
        }
        let single = |bits: u32| f64::from(f32::from_bits(bits));
        match self {
            Self::Integer { bits, is_signed } => {
                let unused = 32 - bits;
                let mask = if *is_signed { -1 } else { (u32::MAX >> unused) as i32 };
                each(codes, values, |code| ((code as i32) << unused >> unused & mask).into());
            }
            Self::Small { values: table, .. } => {
                each(codes, values, |code| table[usize::from(code as u8)].into());
            }
            Self::F16 => each(codes, values, |code| f16::from_raw(code).to_f64_const()),
            Self::Bf16 => each(codes, values, |code| single((code as u32) << 16)),
            Self::Xf32 => each(codes, values, |code| single(code as u32 >> 13 << 13)),
            Self::F32 => each(codes, values, |code| single(code as u32)),
            Self::F64 => each(codes, values, f64::from_bits),
        }
    }

    /// Rounds a result to nearest even, or wraps it. No instruction has results in a small format.
    #[inline(always)]
    pub(super) fn encode(&self, value: f64) -> u64 {
        match self {
            Self::Integer { .. } | Self::Small { .. } => (value as i64 as u32).into(),
            Self::F16 => f16::narrow(value).raw(),
            Self::Bf16 => bf16::from_f32(round_to_odd(value)).to_bits().into(),
            Self::Xf32 | Self::F32 => f32::narrow(value).raw(),
            Self::F64 => value.raw(),
        }
    }

    /// What an inline constant puts in every element.
    pub(super) fn constant(&self, term: Term) -> f64 {
        let code = match (self, term) {
            (Self::F16 | Self::Bf16, Term::Float(value)) => self.encode(value),
            (Self::F64, _) => constant(term, f64::TYPE),
            _ => constant(term, f32::TYPE),
        };
        let mut value = [0.0];
        self.decode([code].into_iter(), &mut value);
        value[0]
    }
}
