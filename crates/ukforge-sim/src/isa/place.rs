//! Where a source's value comes from.

use half::{bf16, f16};

use super::{
    decoder::{Decoded, Decoder},
    operation::{Kind, Type},
    syntax::Term,
};
use crate::state::{Register, State};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    Vector(Register),
    Scalar(Register),
    ScalarPair(Register),
    Constant(u64),
}

impl Place {
    /// What `lane` sees. Of a vector register, that is one word.
    pub(crate) fn value(self, state: &State, lane: usize) -> u64 {
        match self {
            Self::Vector(register) => state.vector(register)[lane].into(),
            Self::Scalar(register) => state.scalar(register).into(),
            Self::ScalarPair(low) => state.pair(low),
            Self::Constant(bits) => bits,
        }
    }
}

impl Decoder<'_> {
    /// Notes that `term` is read as a value of type `of`.
    pub(super) fn place(&mut self, term: Term, of: Type) -> Decoded<Place> {
        let Term::Registers { first, count } = term else {
            return Ok(Place::Constant(constant(term, of)));
        };
        if count != of.words() {
            return Err(self.wrong_operands());
        }
        self.read(first, count);
        Ok(match (first.is_vector(), count) {
            (true, _) => Place::Vector(first),
            (false, 1) => Place::Scalar(first),
            (false, _) => Place::ScalarPair(first),
        })
    }

    /// The next operand, which is the same in every lane and has no modifiers.
    pub(super) fn uniform(&mut self, of: Type) -> Decoded<Place> {
        let term = self.plain_operand()?;
        match self.place(term, of)? {
            Place::Vector(_) => Err(self.wrong_operands()),
            place => Ok(place),
        }
    }
}

/// The bits that a constant has in an operand of type `of`.
pub(super) fn constant(term: Term, of: Type) -> u64 {
    match (term, of.kind, of.bits) {
        (Term::Integer(value), _, 64) => value as u64,
        (Term::Integer(value), ..) => (value as u32).into(),
        // A literal has 32 bits, which are a double's upper half.
        (Term::Literal(bits), Kind::Float, 64) => bits << 32,
        (Term::Literal(bits), Kind::Signed, 64) => i64::from(bits as i32) as u64,
        (Term::Literal(bits), ..) => bits,
        (Term::Float(value), _, 64) => value.to_bits(),
        (Term::Float(value), Kind::Float, 16) => f16::from_f64(value).to_bits().into(),
        (Term::Float(value), Kind::BFloat, _) => bf16::from_f64(value).to_bits().into(),
        (Term::Float(value), ..) => (value as f32).to_bits().into(),
        (Term::Nothing | Term::Registers { .. }, ..) => 0,
    }
}
