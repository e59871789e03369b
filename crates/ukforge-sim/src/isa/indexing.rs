//! Instructions that pick their registers by M0, as indexing into an array in registers does.
//!
//! They are decoded again for each index, so that the checks see the registers really used.

use super::{
    Action, Instruction, Machine, MaybeAction,
    decoder::{Decoded, Decoder},
    syntax::{Syntax, Term},
};
use crate::{Class, state::Register};

/// The plain move for a relative one, and its indexed operands as `s_set_gpr_idx_on` numbers them.
fn plain_move(name: &str) -> Option<(&'static str, u32)> {
    Some(match name {
        "v_movrels_b32" => ("v_mov_b32", SOURCE),
        "v_movreld_b32" => ("v_mov_b32", DESTINATION),
        "v_movrelsd_b32" => ("v_mov_b32", SOURCE | DESTINATION),
        "s_movrels_b32" => ("s_mov_b32", SOURCE),
        "s_movreld_b32" => ("s_mov_b32", DESTINATION),
        "s_movrels_b64" => ("s_mov_b64", SOURCE),
        "s_movreld_b64" => ("s_mov_b64", DESTINATION),
        _ => return None,
    })
}

const SOURCE: u32 = 1;
const DESTINATION: u32 = 8;

pub(super) fn decode(decoder: &mut Decoder<'_>) -> MaybeAction {
    Ok(plain_move(decoder.name).map(|(name, _)| {
        decoder.ignore_rest();
        decoder.read(Register::M0, 1);
        (if name.starts_with("v_") { Class::Vector } else { Class::Scalar }, Action::Indexed)
    }))
}

/// The instruction that `text` is when M0 is `m0`.
pub(crate) fn resolve(text: &str, machine: Machine, m0: u32) -> Decoded<Instruction> {
    let mut syntax = Syntax::parse(text);
    let (name, operands, index) = match plain_move(syntax.name) {
        Some((name, operands)) => (name, operands, m0 as usize),
        None => (syntax.name, m0 >> 12, m0 as usize & 0xff),
    };
    syntax.name = name;
    for (operand, bit) in syntax.operands.iter_mut().zip([DESTINATION, SOURCE, 2, 4]) {
        let Term::Registers { first, count } = &mut operand.term else { continue };
        if operands & bit == 0 || first.is_vector() != name.starts_with("v_") {
            continue;
        }
        let end = if first.is_vector() { Register::agpr(0) } else { Register::VCC };
        if first.index() + index + *count > end.index() {
            return Err(format!(
                "it indexes {index} registers past {first}, which is past the last one"
            ));
        }
        *first = first.plus(index);
    }
    Ok(Instruction::from_syntax(&[syntax], machine, 0))
}
