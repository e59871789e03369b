//! What the rules need to know about an instruction, worked out once from its text.

use std::ops::Range;

use super::{
    mfma::Mfma,
    rules::{RULES, Rule, Side},
};
use crate::{
    isa::{
        Family, Instruction, Machine, Uses,
        syntax::{Syntax, Term},
    },
    state::Register,
};

/// The kinds of instruction, as bits. One may be of several.
pub(super) mod kind {
    /// Vector arithmetic of any sort, less MFMA and WMMA.
    pub(crate) const VALU: u32 = 1 << 0;
    pub(crate) const TRANSCENDENTAL: u32 = 1 << 1;
    pub(crate) const NOT_TRANSCENDENTAL: u32 = 1 << 2;
    pub(crate) const DOT: u32 = 1 << 3;
    pub(crate) const NOT_DOT: u32 = 1 << 4;
    /// Its result is shifted into a part of its register.
    pub(crate) const PARTIAL: u32 = 1 << 5;
    pub(crate) const DPP: u32 = 1 << 6;
    pub(crate) const DIV_FMAS: u32 = 1 << 7;
    pub(crate) const READ_LANE: u32 = 1 << 8;
    pub(crate) const WRITE_LANE: u32 = 1 << 9;
    pub(crate) const SWAP_LANES: u32 = 1 << 10;
    pub(crate) const READ_AGPR: u32 = 1 << 11;
    pub(crate) const WRITE_AGPR: u32 = 1 << 12;
    pub(crate) const NOT_WRITE_AGPR: u32 = 1 << 13;
    pub(crate) const MFMA: u32 = 1 << 14;
    pub(crate) const WMMA: u32 = 1 << 15;
    /// Global, flat, buffer and scratch accesses.
    pub(crate) const MEMORY: u32 = 1 << 16;
    pub(crate) const LDS: u32 = 1 << 17;
}

/// What an operand is to its instruction, as bits.
pub(super) mod role {
    /// A vector register that is read, other than as `ACCUMULATOR`.
    pub(crate) const SOURCE: u32 = 1 << 0;
    /// A matrix instruction's C.
    pub(crate) const ACCUMULATOR: u32 = 1 << 1;
    pub(crate) const RESULT: u32 = 1 << 2;
    pub(crate) const SCALAR_SOURCE: u32 = 1 << 3;
    pub(crate) const SCALAR_RESULT: u32 = 1 << 4;
    pub(crate) const LANE_SELECT: u32 = 1 << 5;
    pub(crate) const VCC: u32 = 1 << 6;
    /// EXEC, as the mask of its lanes.
    pub(crate) const EXEC: u32 = 1 << 7;
    /// Over 8 bytes that are stored, and so are still being read after the store has issued.
    pub(crate) const WIDE_DATA: u32 = 1 << 8;
}

/// After a call or a return, no earlier instruction matters: LLVM does not look across them.
const CALL_WAIT_STATES: u8 = u8::MAX;

pub(crate) struct Traits {
    pub(super) family: Family,
    pub(super) name: Box<str>,
    pub(super) mfma: Option<Mfma>,
    /// What it adds to the distance between the instructions around it.
    pub(super) wait_states: u8,
    /// The most wait states that any rule asks for after it.
    pub(super) reach: u8,
    /// A bit for each rule in which it can be the earlier instruction, and the later.
    pub(super) starts: u64,
    ends: u64,
    /// A bit for each register of those rules, modulo 64, to pass over most pairs at once.
    start_registers: u64,
    end_registers: u64,
    operands: Vec<Operand>,
}

pub(super) struct Operand {
    first: Register,
    pub(super) registers: Range<usize>,
    roles: u32,
}

impl Traits {
    /// Those of an instruction that only takes up room.
    pub(crate) fn nop() -> &'static Self {
        static NOP: std::sync::LazyLock<Traits> = std::sync::LazyLock::new(|| {
            let nop = Instruction::decode("v_nop", Machine::new(Family::Gfx10, 32), 0);
            Traits::new(&nop, Family::Gfx10)
        });
        &NOP
    }

    pub(crate) fn new(instruction: &Instruction, family: Family) -> Self {
        let (text, uses) = (instruction.properties.text.as_str(), &instruction.uses);
        let syntax = Syntax::parse(text);
        let kinds = kinds(&syntax, text);
        let operands = operands(&syntax, uses, kinds);
        let side = |pick: fn(&Rule) -> Side| {
            let (mut rules, mut registers, mut reach) = (0, 0, 0);
            for (number, rule) in RULES.iter().enumerate() {
                let side = pick(rule);
                let applies = rule.families.contains(&family) && side.kinds & kinds != 0;
                for operand in operands.iter().filter(|it| applies && it.roles & side.roles != 0) {
                    rules |= 1 << number;
                    operand.registers.clone().for_each(|index| registers |= 1 << (index % 64));
                    reach = rule.distance.max_wait_states().max(reach);
                }
            }
            (rules, registers, reach)
        };
        let (starts, start_registers, reach) = side(|rule| rule.earlier);
        let (ends, end_registers, _) = side(|rule| rule.later);
        Self {
            family,
            name: syntax.name.into(),
            mfma: Mfma::of(&syntax, family),
            wait_states: wait_states(&syntax, family),
            reach,
            starts,
            ends,
            start_registers,
            end_registers,
            operands,
        }
    }

    /// The rules that may hold between this instruction and `later`.
    #[inline]
    pub(super) fn rules_with(&self, later: &Self) -> u64 {
        if self.start_registers & later.end_registers == 0 { 0 } else { self.starts & later.ends }
    }

    pub(super) fn operands_in(&self, roles: u32) -> impl Iterator<Item = &Operand> {
        self.operands.iter().filter(move |operand| operand.roles & roles != 0)
    }
}

impl Operand {
    fn new(first: Register, count: usize, roles: u32) -> Self {
        Self { first, registers: first.index()..first.index() + count, roles }
    }

    pub(super) fn first_shared(&self, other: &Self) -> Option<Register> {
        let last = if self.registers.start > other.registers.start { self } else { other };
        (last.registers.start < self.registers.end.min(other.registers.end)).then_some(last.first)
    }

    fn holds_any(&self, registers: &[Register]) -> bool {
        registers.iter().any(|register| self.registers.contains(&register.index()))
    }
}

fn wait_states(syntax: &Syntax<'_>, family: Family) -> u8 {
    match (syntax.name, syntax.operands.first().map(|operand| operand.term)) {
        ("s_setpc_b64" | "s_swappc_b64" | "s_call_b64", _) => CALL_WAIT_STATES,
        (name, _) if !family.is_gfx9() => name.starts_with("v_").into(),
        ("s_nop", Some(Term::Integer(count))) => (count & 15) as u8 + 1,
        ("s_nop", Some(Term::Literal(count))) => (count & 15) as u8 + 1,
        _ => 1,
    }
}

fn kinds(syntax: &Syntax<'_>, text: &str) -> u32 {
    use kind::*;

    let mut words = syntax.name.split('_');
    let (unit, verb) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    match (unit, verb) {
        ("global" | "flat" | "buffer" | "scratch", _) => return MEMORY,
        ("ds", _) => return LDS,
        ("v", "mfma") => return MFMA,
        ("v", "wmma") => return WMMA,
        ("v", _) => {}
        _ => return 0,
    }
    let either = |holds: bool, yes: u32, no: u32| if holds { yes } else { no };
    let is_transcendental = matches!(verb, "exp" | "log" | "rcp" | "rsq" | "sqrt" | "sin" | "cos");
    let special = match syntax.name {
        "v_div_fmas_f32" | "v_div_fmas_f64" => DIV_FMAS,
        "v_readlane_b32" | "v_readfirstlane_b32" => READ_LANE,
        "v_writelane_b32" => WRITE_LANE,
        "v_permlane16_swap_b32" | "v_permlane32_swap_b32" => SWAP_LANES,
        "v_accvgpr_read_b32" => READ_AGPR,
        _ => 0,
    };
    VALU | special
        | either(is_transcendental, TRANSCENDENTAL, NOT_TRANSCENDENTAL)
        | either(verb.starts_with("dot"), DOT, NOT_DOT)
        | either(syntax.name == "v_accvgpr_write_b32", WRITE_AGPR, NOT_WRITE_AGPR)
        | either(text.contains("row_mask:"), DPP, 0)
        | either(shifts_result(syntax), PARTIAL, 0)
}

fn shifts_result(syntax: &Syntax<'_>) -> bool {
    syntax.modifiers.iter().any(|&(name, value)| match name {
        "dst_sel" => value != "DWORD",
        // The result's entry follows those of the sources. Packed instructions have none for it.
        "op_sel" => value.ends_with("1]") && value.split(',').count() == syntax.operands.len(),
        _ => false,
    })
}

fn operands(syntax: &Syntax<'_>, uses: &Uses, kinds: u32) -> Vec<Operand> {
    let mut operands = Vec::new();
    for (position, operand) in syntax.operands.iter().enumerate() {
        let Term::Registers { first, count } = operand.term else { continue };
        let mut operand = Operand::new(first, count, 0);
        operand.roles = match position {
            _ if kinds & (kind::MFMA | kind::WMMA) == 0 => plain_roles(&operand, uses),
            0 => role::RESULT,
            3 => role::ACCUMULATOR,
            _ => role::SOURCE,
        };
        if position == 2 && kinds & (kind::READ_LANE | kind::WRITE_LANE) != 0 {
            operand.roles |= role::LANE_SELECT;
        }
        if first.is_vector() && count > 2 && reads_data_late(syntax) {
            operand.roles |= role::WIDE_DATA;
        }
        operands.push(operand);
    }
    // VCC and EXEC are not always spelt out.
    for first in [Register::VCC, Register::EXEC] {
        let mut operand = Operand::new(first, 2, 0);
        let as_itself = if first == Register::VCC { role::VCC } else { role::EXEC };
        if operands.iter().all(|spelt| spelt.first_shared(&operand).is_none()) {
            operand.roles = plain_roles(&operand, uses);
        }
        operand.roles |= as_itself;
        operands.push(operand);
    }
    operands
}

fn plain_roles(operand: &Operand, uses: &Uses) -> u32 {
    let (source, result) = match operand.first.is_vector() {
        true => (role::SOURCE, role::RESULT),
        false => (role::SCALAR_SOURCE, role::SCALAR_RESULT),
    };
    let role = |registers, role| if operand.holds_any(registers) { role } else { 0 };
    role(&uses.reads, source) | role(&uses.writes, result)
}

/// Whether it is a store that reads wide data late. A buffer's scalar offset buys the time.
fn reads_data_late(syntax: &Syntax<'_>) -> bool {
    let last = syntax.operands.last().map(|operand| operand.term);
    let has_scalar_offset =
        syntax.name.starts_with("buffer_") && matches!(last, Some(Term::Registers { .. }));
    syntax.name.contains("_store_") && !has_scalar_offset
}
