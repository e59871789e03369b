//! Instructions whose registers are not just those in their text.
//!
//! They are decoded again for each choice, so that the checks see the registers really used.

use super::{
    decoder::Decoded,
    record::{Kinds, Operand, Record, Roles},
    syntax::{Syntax, Term},
};
use crate::state::Register;

/// The part of a kernel's and a wave's state that picks an instruction's registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Variant {
    /// M0, for a relative move, or for any vector instruction while gfx9's indexing is on.
    pub(crate) index: Option<u32>,
    /// On gfx1250, two more bits for the VGPRs of each of the three sources and the destination.
    pub(crate) banks: u8,
    /// The row at which the kernel has its AGPRs, or 0 for after all VGPRs.
    pub(crate) first_agpr: u16,
}

/// Operands, as `s_set_gpr_idx_on` numbers them.
const SOURCE: u32 = 1;
const DESTINATION: u32 = 8;

impl Variant {
    /// Rewrites an instruction, or both of a dual-issue pair, to what it is in this variant.
    pub(super) fn apply(self, halves: &mut [Syntax<'_>], record: &mut Record) -> Decoded<()> {
        for syntax in halves {
            for operand in &mut syntax.operands {
                if let Term::Registers { first, .. } = &mut operand.term
                    && first.is_agpr()
                    && self.first_agpr != 0
                {
                    *first = Register::agpr(first.number() as u16, self.first_agpr);
                }
            }
            if self.banks != 0 {
                select_banks(syntax, self.banks);
            }
            if self.index.is_some() || plain_move(syntax.name).is_some() {
                record.kinds |= Kinds::INDEXED;
                record.operands.push(Operand::new(Register::M0, 1, Roles::IMPLICIT_M0));
                add_index(syntax, self.index.unwrap_or(0))?;
            }
        }
        Ok(())
    }
}

/// The plain move for a relative one, and its indexed operands.
fn plain_move(name: &str) -> Option<(&'static str, u32)> {
    Some(match name {
        "v_movrels_b32" => ("v_mov_b32", SOURCE),
        "v_movreld_b32" => ("v_mov_b32", DESTINATION),
        "v_movrelsd_b32" | "v_movrelsd_2_b32" => ("v_mov_b32", SOURCE | DESTINATION),
        "v_swaprel_b32" => ("v_swap_b32", SOURCE | DESTINATION),
        "s_movrels_b32" => ("s_mov_b32", SOURCE),
        "s_movreld_b32" => ("s_mov_b32", DESTINATION),
        "s_movrelsd_2_b32" => ("s_mov_b32", SOURCE | DESTINATION),
        "s_movrels_b64" => ("s_mov_b64", SOURCE),
        "s_movreld_b64" => ("s_mov_b64", DESTINATION),
        _ => return None,
    })
}

fn add_index(syntax: &mut Syntax<'_>, m0: u32) -> Decoded<()> {
    let has_two_indices = syntax.name.ends_with("_2_b32") || syntax.name == "v_swaprel_b32";
    let (name, operands, index) = match plain_move(syntax.name) {
        Some((name, operands)) => (name, operands, m0),
        None => (syntax.name, m0 >> 12, m0 & 0xff),
    };
    syntax.name = name;
    for (operand, bit) in syntax.operands.iter_mut().zip([DESTINATION, SOURCE, 2, 4]) {
        let Term::Registers { first, count } = &mut operand.term else { continue };
        if operands & bit == 0 || first.is_vector() != name.starts_with("v_") {
            continue;
        }
        let index = match (has_two_indices, bit) {
            (false, _) => index,
            (true, DESTINATION) => index >> 16 & 0x3ff,
            (true, _) => index & 0x3ff,
        } as usize;
        if first.number() + index + *count > first.file_size() {
            return Err(format!(
                "it indexes {index} registers past {first}, which is past the last one"
            ));
        }
        *first = first.plus(index);
    }
    Ok(())
}

fn select_banks(syntax: &mut Syntax<'_>, banks: u8) {
    let fields = fields(syntax);
    for (operand, field) in syntax.operands.iter_mut().zip(fields) {
        if let (Term::Registers { first, .. }, Some(field)) = (&mut operand.term, field)
            && first.is_vector()
        {
            *first = first.plus(usize::from(banks >> (2 * field) & 3) << 8);
        }
    }
}

/// For each operand in the text, its field: 0 to 2 for the sources, and 3 for the destination.
fn fields(syntax: &Syntax<'_>) -> &'static [Option<u8>] {
    const ALL: [Option<u8>; 4] = [Some(3), Some(0), Some(1), Some(2)];
    let (unit, verb) = syntax.name.split_once('_').unwrap_or_default();
    let has = |parts: &[&str]| parts.iter().any(|part| verb.contains(part));
    let returns = syntax.modifiers.iter().any(|(_, value)| value.contains("RETURN"));
    match unit {
        "v" if has(&["_co_", "div_scale"]) => &[Some(3), None, Some(0), Some(1), Some(2)],
        "v" if has(&["cmpx"]) => &ALL[1..],
        // The scales of a WMMA, which come last, are always among the first 256 registers.
        "v" => &ALL,
        "buffer" => &ALL[..2],
        _ if returns || has(&["load", "_rtn", "permute", "swizzle", "append", "consume"]) => &ALL,
        _ => &ALL[1..],
    }
}
