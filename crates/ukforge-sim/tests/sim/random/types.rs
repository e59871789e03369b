//! The C types of random programs, and their values.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    Float { fraction: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub(super) kind: Kind,
    pub(super) bits: u32,
    /// Above one, it is a vector. None has over 64 bits in all.
    pub(super) count: u32,
}

const fn scalar(kind: Kind, bits: u32) -> Type {
    Type { kind, bits, count: 1 }
}

pub(super) const U32: Type = scalar(Kind::Unsigned, 32);
pub(super) const U64: Type = scalar(Kind::Unsigned, 64);
pub(super) const BF16: Type = scalar(Kind::Float { fraction: 7 }, 16);
pub(super) const F32: Type = scalar(Kind::Float { fraction: 23 }, 32);
pub(super) const F64: Type = scalar(Kind::Float { fraction: 52 }, 64);

/// Eight integers, and then the others.
pub(super) const SCALARS: [Type; 12] = [
    scalar(Kind::Signed, 8),
    scalar(Kind::Signed, 16),
    scalar(Kind::Signed, 32),
    scalar(Kind::Signed, 64),
    scalar(Kind::Unsigned, 8),
    scalar(Kind::Unsigned, 16),
    U32,
    U64,
    scalar(Kind::Float { fraction: 10 }, 16),
    BF16,
    F32,
    F64,
];

impl Type {
    pub(super) fn element(self) -> Self {
        Self { count: 1, ..self }
    }

    pub(super) fn unsigned(self) -> Self {
        Self { kind: Kind::Unsigned, ..self }
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float { .. })
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The bits of one element, which is often at an edge, and never a signalling NaN.
    pub(super) fn sample(self, rng: &mut Rng) -> u64 {
        let (any, top) = (rng.u64(..), 1_u64 << (self.bits - 1));
        let Kind::Float { fraction } = self.kind else {
            let choices = [
                any,
                any,
                any >> rng.u32(..64),
                (any % 33).wrapping_sub(16),
                (1_u64 << rng.u32(..self.bits)).wrapping_sub(any % 3).wrapping_add(1),
                top - any % 2,
            ];
            return choices[rng.usize(..choices.len())] & self.mask();
        };
        let (highest, ones) = ((top - 1) >> fraction, (1 << fraction) - 1);
        let exponent = match rng.u32(..12) {
            0 => return any & top | [0, highest << fraction, top - 1][rng.usize(..3)],
            1 => rng.u64(..3),
            2 => highest - rng.u64(1..4),
            3 | 4 => rng.u64(..highest),
            5 | 6 => (highest / 2 + rng.u64(..66)).min(highest - 1),
            _ => highest / 2 - 3 + rng.u64(..8),
        };
        let by = rng.u32(..=fraction);
        let digits = [any, any, any << by, (any & ones) >> by, ones, 0][rng.usize(..6)];
        any & top | exponent << fraction | digits & ones
    }

    /// Whether two words hold the same values, where all NaNs are the same.
    pub(super) fn agree(self, first: u64, second: u64) -> bool {
        let is_nan = |bits: u64| match self.kind {
            Kind::Float { fraction } => {
                bits & self.mask() >> 1 > self.mask() >> 1 >> fraction << fraction
            }
            _ => false,
        };
        (0..64).step_by(self.bits as usize).all(|shift| {
            let [first, second] = [first, second].map(|word| word >> shift & self.mask());
            first == second || is_nan(first) && is_nan(second)
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.kind {
            Kind::Signed => "i",
            Kind::Unsigned => "u",
            Kind::Float { fraction: 7 } => "bf",
            Kind::Float { .. } => "f",
        };
        match self.count {
            1 => write!(f, "{prefix}{}", self.bits),
            count => write!(f, "VECTOR({}, {count})", self.element()),
        }
    }
}
