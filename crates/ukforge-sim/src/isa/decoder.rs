//! Hands out an instruction's operands and modifiers, and notes the registers that it uses.
//!
//! An instruction may only touch registers that went through here: the checks rely on it, and so
//! does the comparison with what the wave has been given.

use std::vec;

use super::{
    Machine,
    operation::Type,
    record::{self, Kinds, Record, Roles},
    syntax::{self, Operand, Syntax, Term},
};
use crate::{Class, state::Register};

/// Why an instruction cannot be simulated.
pub(crate) type Decoded<T> = Result<T, String>;

pub(crate) struct Decoder<'text> {
    pub(super) machine: Machine,
    pub(super) name: &'text str,
    pub(super) has_short_form: bool,
    pub(super) record: Record,
    operands: vec::IntoIter<Operand>,
    modifiers: Vec<(&'text str, &'text str)>,
}

impl<'text> Decoder<'text> {
    pub(super) fn new(syntax: Syntax<'text>, machine: Machine, mut record: Record) -> Self {
        let Syntax { name, has_short_form, operands, modifiers } = syntax;
        if operands.iter().any(|operand| matches!(operand.term, Term::Literal(_))) {
            record.kinds |= Kinds::LITERAL;
        }
        Self { machine, name, has_short_form, record, operands: operands.into_iter(), modifiers }
    }

    /// Fails if anything was not understood.
    pub(super) fn finish(mut self, class: Class) -> Decoded<Record> {
        if let Some((name, _)) = self.modifiers.first() {
            return Err(format!("`{name}` is not simulated for `{}`", self.name));
        }
        if self.operands.len() > 0 {
            return Err(self.wrong_operands());
        }
        self.record.kinds |= match class {
            Class::Vector => Kinds::VALU,
            Class::Matrix if self.machine.family.is_gfx9() => Kinds::MFMA,
            Class::Matrix => Kinds::WMMA,
            Class::Scalar => Kinds::SALU,
            Class::Memory => Kinds::VMEM,
            Class::ScalarMemory => Kinds::SMEM,
            Class::Lds => Kinds::LDS,
            Class::Branch => Kinds::BRANCH,
            Class::Wait | Class::Other => Kinds::CONTROL,
        };
        if matches!(class, Class::Vector | Class::Matrix | Class::Memory | Class::Lds) {
            self.note(Register::EXEC, self.machine.mask_words(), Roles::EXEC);
        }
        Ok(self.record)
    }

    /// For instructions that change nothing, whatever they say.
    pub(super) fn ignore_rest(&mut self) {
        self.operands = Vec::new().into_iter();
        self.modifiers.clear();
    }

    pub(super) fn wrong_operands(&self) -> String {
        format!("this form of `{}` is not simulated", self.name)
    }

    pub(super) fn remaining(&self) -> &[Operand] {
        self.operands.as_slice()
    }

    pub(super) fn operand(&mut self) -> Decoded<Operand> {
        self.operands.next().ok_or_else(|| self.wrong_operands())
    }

    /// The next operand, which has no modifiers.
    pub(super) fn plain_operand(&mut self) -> Decoded<Term> {
        let operand = self.operands.next().filter(|next| *next == Operand::plain(next.term));
        Ok(operand.ok_or_else(|| self.wrong_operands())?.term)
    }

    /// The next operand, which is a number in the instruction itself.
    pub(super) fn immediate(&mut self) -> Decoded<i64> {
        match self.operand()?.term {
            Term::Integer(value) => Ok(value),
            Term::Literal(bits) => Ok(bits as i64),
            _ => Err(self.wrong_operands()),
        }
    }

    /// The next operand, which is `words` vector registers to read.
    pub(super) fn vector_source(&mut self, words: usize) -> Decoded<Register> {
        let first = self.registers(true, words)?;
        Ok(self.read(first, words))
    }

    pub(super) fn scalar_source(&mut self, words: usize) -> Decoded<Register> {
        let first = self.registers(false, words)?;
        Ok(self.read(first, words))
    }

    pub(super) fn vector_destination(&mut self, words: usize) -> Decoded<Register> {
        let first = self.registers(true, words)?;
        Ok(self.write(first, words))
    }

    pub(super) fn scalar_destination(&mut self, words: usize) -> Decoded<Register> {
        if words <= 2 && self.skip_off_or_null() {
            return Ok(self.write(Register::DISCARD, words));
        }
        let first = self.registers(false, words)?;
        Ok(self.write(first, words))
    }

    pub(super) fn swap_first_operands(&mut self) {
        if let [first, second, ..] = self.operands.as_mut_slice() {
            std::mem::swap(first, second);
        }
    }

    /// Passes over the next operand if it is `off` or `null`.
    pub(super) fn skip_off_or_null(&mut self) -> bool {
        let is_nothing = self.remaining().first().is_some_and(|next| next.term == Term::Nothing);
        is_nothing && self.operands.next().is_some()
    }

    /// The next operand, with no note of its use.
    pub(super) fn registers(&mut self, is_vector: bool, words: usize) -> Decoded<Register> {
        match self.plain_operand()? {
            Term::Registers { first, count }
                if first.is_vector() == is_vector && count == words =>
            {
                Ok(first)
            }
            _ => Err(self.wrong_operands()),
        }
    }

    /// The registers in the next operand, or none if it is a constant.
    pub(super) fn next_words(&self) -> usize {
        match self.remaining().first().map(|operand| operand.term) {
            Some(Term::Registers { count, .. }) => count,
            _ => 0,
        }
    }

    pub(super) fn read(&mut self, first: Register, words: usize) -> Register {
        let role = if first.is_vector() { Roles::SOURCE } else { Roles::SCALAR_SOURCE };
        self.read_as(first, words, role)
    }

    pub(super) fn read_as(&mut self, first: Register, words: usize, roles: Roles) -> Register {
        let registers = self.note(first, words, roles).registers();
        self.record.reads.extend(registers);
        first
    }

    pub(super) fn write(&mut self, first: Register, words: usize) -> Register {
        let role = if first.is_vector() { Roles::RESULT } else { Roles::SCALAR_RESULT };
        let registers = self.note(first, words, role).registers();
        self.record.writes.extend(registers);
        first
    }

    /// Notes that part of the old value of these destinations survives.
    pub(super) fn keep(&mut self, first: Register, words: usize) {
        let registers = self.note(first, words, Roles::OLD_VALUE).registers();
        self.record.keeps.extend(registers);
    }

    /// Adds an operand to the record, and no more.
    pub(super) fn note(&mut self, first: Register, words: usize, roles: Roles) -> record::Operand {
        let operand = record::Operand::new(first, words, roles);
        self.record.extent.include(first, words);
        self.record.operands.push(operand);
        operand
    }

    /// Gives the operand that was noted last more roles.
    pub(super) fn also(&mut self, roles: Roles) {
        self.record.operands.last_mut().into_iter().for_each(|operand| operand.roles |= roles);
    }

    /// Says what the operand that was noted last holds, and in which bits of each register.
    pub(super) fn holds(&mut self, of: Option<Type>, bits: u32) {
        if let Some(operand) = self.record.operands.last_mut() {
            (operand.of, operand.bits) = (of, bits);
        }
    }

    pub(super) fn modifier(&mut self, name: &str) -> Option<&'text str> {
        let at = self.modifiers.iter().position(|modifier| modifier.0 == name)?;
        Some(self.modifiers.remove(at).1)
    }

    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    pub(super) fn number(&mut self, name: &str) -> Decoded<Option<i64>> {
        let parse = |value| syntax::number(value).ok_or_else(|| unknown_value(name, value));
        self.modifier(name).map(parse).transpose()
    }

    /// Such as `op_sel:[0,1,0]`.
    pub(super) fn list(&mut self, name: &str) -> Decoded<Option<Vec<i64>>> {
        let items =
            |value| syntax::inside(value, "[", "]")?.split(',').map(syntax::number).collect();
        let parse = |value| Option::ok_or_else(items(value), || unknown_value(name, value));
        self.modifier(name).map(parse).transpose()
    }

    /// A list such as `neg_lo:[1,0,0]`, which has a bit for each source.
    pub(super) fn source_bits(&mut self, name: &str, default: bool) -> Decoded<[bool; 3]> {
        let list = self.list(name)?.unwrap_or_default();
        Ok([0, 1, 2].map(|source| list.get(source).map_or(default, |&entry| entry == 1)))
    }

    /// Takes what only steers caches.
    pub(super) fn cache_policy(&mut self) {
        if self.modifiers.iter().any(|(name, _)| ["glc", "sc0", "sc1", "scope"].contains(name)) {
            self.record.kinds |= Kinds::COHERENT;
        }
        let policies = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "nv", "th", "scope"];
        self.modifiers.retain(|(name, _)| !policies.contains(name));
    }
}

pub(super) fn unknown_value(name: &str, value: &str) -> String {
    format!("`{name}:{value}` is not simulated")
}
