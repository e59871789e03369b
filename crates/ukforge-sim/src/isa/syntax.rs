//! Splits the text that LLVM's disassembler prints into a name, operands and modifiers.

use crate::{memory, state::Register};

/// One instruction, or one half of a dual-issue pair.
#[derive(Clone, Debug)]
pub(crate) struct Syntax<'text> {
    /// The mnemonic, less what only says how it is encoded.
    pub(crate) name: &'text str,
    /// Whether the mnemonic named an encoding, as those do that have a short one.
    pub(crate) has_short_form: bool,
    pub(crate) operands: Vec<Operand>,
    /// From `name`, `name:value` and `name(value)`.
    pub(crate) modifiers: Vec<(&'text str, &'text str)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Operand {
    pub(crate) term: Term,
    /// From `v0.l` and `v0.h`.
    pub(crate) is_high_half: Option<bool>,
    pub(crate) is_negated: bool,
    pub(crate) is_absolute: bool,
    pub(crate) is_sign_extended: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Term {
    Registers {
        first: Register,
        count: usize,
    },
    Integer(i64),
    /// Bits that follow the instruction, printed in hexadecimal.
    Literal(u64),
    Float(f64),
    /// `off` or `null`.
    #[default]
    Nothing,
}

impl<'text> Syntax<'text> {
    pub(crate) fn parse(text: &'text str) -> Self {
        let mut tokens = tokens(text);
        let mnemonic = tokens.next().unwrap_or_default();
        let suffixes = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];
        let name = suffixes.iter().find_map(|suffix| mnemonic.strip_suffix(suffix));
        let (mut operands, mut modifiers) = (Vec::new(), Vec::new());
        for token in tokens {
            match Operand::parse(token) {
                Some(operand) => operands.push(operand),
                None => modifiers.push(modifier(token)),
            }
        }
        Self { name: name.unwrap_or(mnemonic), has_short_form: name.is_some(), operands, modifiers }
    }
}

/// Splits at commas and spaces outside brackets.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let is_separator = move |character: char| {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (character == ',' || character.is_whitespace())
    };
    text.split(is_separator).filter(|token| !token.is_empty())
}

fn modifier(token: &str) -> (&str, &str) {
    match token.find([':', '(']).map(|at| token.split_at(at)) {
        Some((name, rest)) => (name, inside(rest, "(", ")").unwrap_or(&rest[1..])),
        None => (token, ""),
    }
}

pub(super) fn inside<'text>(text: &'text str, start: &str, end: &str) -> Option<&'text str> {
    text.strip_prefix(start)?.strip_suffix(end)
}

/// A decimal or hexadecimal number.
pub(super) fn number(text: &str) -> Option<i64> {
    let (sign, digits) = text.trim().strip_prefix('-').map_or((1, text.trim()), |rest| (-1, rest));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16),
        None => digits.parse(),
    };
    Some((magnitude.ok()? as i64).wrapping_mul(sign))
}

impl Operand {
    pub(crate) fn plain(term: Term) -> Self {
        Self { term, ..Self::default() }
    }

    fn parse(mut text: &str) -> Option<Self> {
        let mut unwrap = |start, end| inside(text, start, end).map(|rest| text = rest).is_some();
        let is_sign_extended = unwrap("sext(", ")");
        let mut is_negated = unwrap("neg(", ")");
        if let Some(rest) =
            text.strip_prefix('-').filter(|rest| !rest.starts_with(char::is_numeric))
        {
            (text, is_negated) = (rest, true);
        }
        let mut unwrap = |start, end| inside(text, start, end).map(|rest| text = rest).is_some();
        let is_absolute = unwrap("|", "|") || unwrap("abs(", ")");
        unwrap("lit(", ")");
        let is_long = unwrap("lit64(", ")");
        let is_high_half =
            if unwrap("", ".h") { Some(true) } else { unwrap("", ".l").then_some(false) };
        let term = named(text).or_else(|| numbered(text)).or_else(|| constant(text))?;
        // No part of a literal of 64 bits is implied.
        let term = match term {
            Term::Literal(bits) if is_long || bits >> 32 != 0 => Term::Integer(bits as i64),
            term => term,
        };
        Some(Self { term, is_high_half, is_negated, is_absolute, is_sign_extended })
    }
}

fn named(text: &str) -> Option<Term> {
    let pair = |name| match name {
        "vcc" => Some(Register::VCC),
        "exec" => Some(Register::EXEC),
        "flat_scratch" => Some(Register::FLAT_SCRATCH),
        _ => None,
    };
    let (first, count) = match text {
        "off" | "null" => return Some(Term::Nothing),
        "src_shared_base" => return Some(Term::Integer(memory::LDS_APERTURE as i64)),
        "src_private_base" => return Some(Term::Integer(memory::SCRATCH_APERTURE as i64)),
        "src_flat_scratch_base_lo" => return Some(Term::Integer(memory::FLAT_SCRATCH_BASE as i64)),
        "src_flat_scratch_base_hi" => {
            return Some(Term::Integer(memory::FLAT_SCRATCH_BASE as i64 >> 32));
        }
        "m0" => (Register::M0, 1),
        "scc" | "src_scc" => (Register::SCC, 1),
        _ => match text.rsplit_once('_') {
            Some((name, "lo")) => (pair(name)?, 1),
            Some((name, "hi")) => (pair(name)?.plus(1), 1),
            _ => (pair(text)?, 2),
        },
    };
    Some(Term::Registers { first, count })
}

/// Such as `v3` or `s[4:7]`.
fn numbered(text: &str) -> Option<Term> {
    let files = [
        // On gfx1250, a range may start in one bank and end in the next.
        ("v", Register::vgpr(0), 2 * Register::VGPRS),
        ("a", Register::agpr(0, Register::VGPRS), Register::VGPRS),
        ("s", Register::sgpr(0), Register::SGPRS),
        ("ttmp", Register::TTMP, Register::TTMPS),
    ];
    let (prefix, base, size) = files.into_iter().find(|file| text.starts_with(file.0))?;
    let numbers = &text[prefix.len()..];
    let range = inside(numbers, "[", "]").and_then(|range| range.split_once(':'));
    let (first, last) = range.unwrap_or((numbers, numbers));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    (first <= last && last < size.into())
        .then(|| Term::Registers { first: base.plus(first), count: last - first + 1 })
}

fn constant(text: &str) -> Option<Term> {
    if text.starts_with("0x") {
        number(text).map(|bits| Term::Literal(bits as u64))
    } else if text.contains('.') {
        text.parse().ok().map(Term::Float)
    } else {
        number(text).map(Term::Integer)
    }
}
