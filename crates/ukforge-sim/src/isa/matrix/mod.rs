//! MFMA and WMMA, dense, sparse and scaled: D = A × B + C.
//!
//! Integer results are exact. Floating-point products are added to C in the order of k, as doubles,
//! and the sum is rounded once, to nearest even. Hardware rounds partial sums in ways that differ
//! between archs, so the last bits may differ unless the arithmetic is exact. `xf32` factors are
//! truncated, and gfx90a takes subnormal 16-bit factors for zero; no other subnormal is flushed.

mod element;
mod layout;
mod operand;
mod product;
mod shape;
mod sums;
#[cfg(test)]
mod tests;

use std::convert::identity;

use element::Element;
use layout::Layout;
use operand::{Line, Matrix};
pub(super) use product::Workspace;
use product::{Addend, Factor, Product, Scale};
use shape::Shape;

use super::{
    Family, Instruction, Machine, MaybeAction, compute,
    decoder::{Decoded, Decoder, unknown_value},
    operation::{Type, Value},
    place::Place,
    record::Roles,
    unknown,
};
use crate::{
    Class, FaultKind,
    error::{Outcome, Stop},
    state::{Register, State},
};

/// What the `f8f6f4` instructions choose from for A and B.
const FORMATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];
/// What `blgp` chooses from, after 0, which leaves B as it is.
const LANE_GROUPS: [[usize; 4]; 7] =
    [[0, 1, 0, 1], [2, 3, 2, 3], [1, 2, 3, 0], [0; 4], [1; 4], [2; 4], [3; 4]];

/// Which part of the matrix unit an instruction takes, and for how long.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occupation {
    pub(crate) pipe: Pipe,
    /// On gfx9, each takes four cycles. RDNA's are not known, and count as gfx942's.
    pub(crate) passes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pipe {
    /// What AMD calls XDL.
    Matrix,
    /// From gfx942 on, `f32` factors go their own way.
    Single,
    Double,
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> MaybeAction {
    let (name, family) = (decoder.name, decoder.machine.family);
    if !["v_mfma_", "v_smfmac_", "v_wmma_", "v_swmmac_"].iter().any(|start| name.starts_with(start))
    {
        return Ok(None);
    }
    let formats = if name.ends_with("f8f6f4") { formats(decoder)? } else { [""; 2] };
    let mut shape = Shape::parse(name, decoder.machine, formats).ok_or_else(|| unknown(name))?;
    let [low, high] = signs(decoder, &mut shape)?;
    let (is_wmma, blocks) = (!family.is_gfx9(), shape.d.1.blocks);

    // On gfx11, 16-bit results take one half of their registers and leave the other.
    let takes_half = family == Family::Gfx11 && shape.d.0.bits() == 16;
    let offset = match if takes_half { decoder.source_bits("op_sel", false)? } else { [false; 3] } {
        [false, false, is_high] => 16 * usize::from(is_high),
        _ => return Err(decoder.wrong_operands()),
    };
    let first = decoder.vector_destination(shape.d.1.words())?;
    decoder.holds(Some(shape.d.0.as_type()), if takes_half { 0xffff << offset } else { u32::MAX });
    if takes_half {
        decoder.keep(first, shape.d.1.words());
    }
    let d = Matrix::new(shape.d, first, offset, (blocks, identity));

    // With several blocks, those in each group of `1 << cbsz` share the A of number `abid`.
    let mut small_number =
        |name| decoder.number(name).map(|number| number.unwrap_or(0) as usize % 16);
    let (cbsz, abid, blgp) = (small_number("cbsz")?, small_number("abid")?, small_number("blgp")?);
    let shared = if shape.is_sparse { 0 } else { (1 << cbsz) - 1 };
    let (a, b) = (factor(decoder, shape.a.1)?, factor(decoder, shape.b.1)?);
    let a = Matrix::new(shape.a, a, 0, (blocks, |block| block & !shared | abid & shared));
    let b = Matrix::new(shape.b, b, 0, (blocks, identity));
    let (c, indices) = if shape.is_sparse {
        decoder.read_as(first, shape.c.1.words(), Roles::ACCUMULATOR);
        let key = decoder
            .number("index_key")?
            .map_or(if cbsz == 0 { abid } else { 0 }, |key| key as usize);
        let layout = shape.a.1.indices();
        let of = (Element::Integer { bits: 2, is_signed: false }, layout);
        let indices = Matrix::new(
            of,
            decoder.vector_source(1)?,
            key.wrapping_mul(layout.bits()) % 32,
            (1, identity),
        );
        (Addend::Matrix(Matrix::new(shape.c, first, 0, (1, identity))), Some(indices))
    } else {
        (addend(decoder, shape.c, offset)?, None)
    };
    let [a_scale, b_scale] = scales(decoder, &shape)?;
    let lane_groups = LANE_GROUPS.get(blgp.wrapping_sub(1)).copied();
    let product = Product {
        width: shape.d.1.width,
        factors: [
            Factor { matrix: a, negates: [low[0], high[0]], lane_groups: None, scale: a_scale },
            Factor { matrix: b, negates: [low[1], high[1]], lane_groups, scale: b_scale },
        ],
        c,
        d,
        indices,
        min_factor: match (family, shape.a.0) {
            (Family::Gfx90a, Element::F16) => Some(half::f16::MIN_POSITIVE.into()),
            (Family::Gfx90a, Element::Bf16) => Some(f32::MIN_POSITIVE.into()),
            _ => None,
        },
        is_c_absolute: high[2],
        is_c_negated: low[2],
        clamps: is_wmma && shape.d.0.is_integer() && decoder.flag("clamp"),
        host: pulp::Arch::new(),
    };
    // These only spare the hardware a read.
    let _hints = (decoder.flag("matrix_a_reuse"), decoder.flag("matrix_b_reuse"));
    decoder.record.ignores_exec = !is_wmma;
    decoder.record.matrix = Some(shape.occupation(family));
    compute(Class::Matrix, move |state, workspace| {
        if !is_wmma || state.exec() != 0 {
            product.execute(state, &mut workspace.matrices);
        }
    })
}

/// Fails if the hardware's result is not defined for the wave as it is.
#[inline]
pub(crate) fn check(machine: Machine, instruction: &Instruction, state: &State) -> Outcome {
    if machine.family.is_gfx9() || state.exec() == 0 {
        return Ok(());
    }
    state.require_whole_wave("WMMA")?;
    let repeated = if machine.family == Family::Gfx11 { Roles::FACTOR } else { Roles::empty() };
    for register in instruction.record.operands_in(repeated).flat_map(|it| it.registers()) {
        let row = state.vector(register);
        if let Some(lane) = (16..state.lanes).find(|lane| row[*lane] != row[lane % 16]) {
            let why = format!(
                "{register} differs from lane {}; gfx11 needs A and B repeated every 16 lanes",
                lane % 16
            );
            return Err(Stop::new(FaultKind::Undefined, why).in_lane(lane));
        }
    }
    Ok(())
}

fn formats(decoder: &mut Decoder<'_>) -> Decoded<[&'static str; 2]> {
    let mut format = |by_number, by_name| {
        let Some(name) = decoder.modifier(by_name) else {
            let code = decoder.number(by_number)?.unwrap_or(0);
            return FORMATS
                .get(code as usize)
                .copied()
                .ok_or_else(|| unknown_value(by_number, &code.to_string()));
        };
        let is_named =
            |format: &&str| format.eq_ignore_ascii_case(name.trim_start_matches("MATRIX_FMT_"));
        FORMATS.into_iter().find(is_named).ok_or_else(|| unknown_value(by_name, name))
    };
    Ok([format("cbsz", "matrix_a_fmt")?, format("blgp", "matrix_b_fmt")?])
}

/// `neg_lo` and `neg_hi`, less the bits that make integer factors signed.
fn signs(decoder: &mut Decoder<'_>, shape: &mut Shape) -> Decoded<[[bool; 3]; 2]> {
    let (mut low, mut high) = ([false; 3], [false; 3]);
    if !decoder.machine.family.is_gfx9() {
        (low, high) =
            (decoder.source_bits("neg_lo", false)?, decoder.source_bits("neg_hi", false)?);
    } else if shape.d.0 == Element::F64 {
        low = decoder.source_bits("neg", false)?;
        high = [low[0], low[1], false];
    }
    for ((element, _), negates) in [&mut shape.a, &mut shape.b].into_iter().zip(&mut low) {
        if let Element::Integer { is_signed, .. } = element {
            *is_signed |= std::mem::take(negates);
        }
    }
    let negates_factor = low[..2].iter().chain(&high[..2]).any(|&negates| negates);
    if shape.a.0.bits() < 16 && negates_factor || shape.d.0.is_integer() && (low[2] || high[2]) {
        return Err(decoder.wrong_operands());
    }
    Ok([low, high])
}

fn factor(decoder: &mut Decoder<'_>, layout: Layout) -> Decoded<Register> {
    let first = decoder.vector_source(layout.words())?;
    decoder.also(Roles::FACTOR);
    Ok(first)
}

fn addend(decoder: &mut Decoder<'_>, of: (Element, Layout), offset: usize) -> Decoded<Addend> {
    if decoder.next_words() == 0 {
        return Ok(Addend::Constant(of.0.constant(decoder.plain_operand()?)));
    }
    let first = decoder.registers(true, of.1.words())?;
    decoder.read_as(first, of.1.words(), Roles::ACCUMULATOR);
    Ok(Addend::Matrix(Matrix::new(of, first, offset, (of.1.blocks, identity))))
}

fn scales(decoder: &mut Decoder<'_>, shape: &Shape) -> Decoded<[Option<Scale>; 2]> {
    let Some(span) = shape.scale_span else { return Ok([None, None]) };
    let is_mfma = decoder.machine.family.is_gfx9();
    let bytes = [decoder.source_bits("op_sel", false)?, decoder.source_bits("op_sel_hi", false)?];
    let mut scale = |number: usize, name: &str, Layout { width, lines, blocks, .. }: Layout| {
        let of = if span == 16 { u64::TYPE } else { u32::TYPE };
        let element = match decoder.modifier(&format!("{name}_fmt")) {
            None | Some("MATRIX_SCALE_FMT_E8") => Some(Element::E8m0),
            Some("MATRIX_SCALE_FMT_E4M3") => Element::named("fp8", decoder.machine.family),
            Some(_) => None,
        };
        let element = element.ok_or_else(|| decoder.wrong_operands())?;
        let is_in_upper_lanes = decoder.modifier(name) == Some("MATRIX_SCALE_ROW1");
        let first = match scale_source(decoder, of)? {
            Place::Vector(first) => first,
            // MFMA takes the exponent of an `f32`.
            place @ Place::Constant(_) if is_mfma => return Ok(Some(Scale::Uniform(place, 23))),
            place @ (Place::Scalar(_) | Place::ScalarPair(_))
                if !is_mfma && element == Element::E8m0 =>
            {
                return Ok(Some(Scale::Uniform(place, 0)));
            }
            _ => return Err(decoder.wrong_operands()),
        };
        let byte = usize::from(bytes[0][number]) + 2 * usize::from(bytes[1][number]);
        let spans = (lines / span).max(1);
        let line = |index: usize| match (is_mfma, blocks) {
            (true, _) => Line::at(index * width % 64, 8 * byte),
            (false, 1) => Line::at(16 * usize::from(is_in_upper_lanes), 8 * (index % spans)),
            (false, _) => Line::at(16 * (index / spans), 8 * (index % spans)),
        };
        let lines = (0..shape.d.1.blocks * spans).map(line).collect();
        Ok(Some(Scale::Matrix(Matrix { element, first, lines })))
    };
    Ok([scale(0, "matrix_a_scale", shape.a.1)?, scale(1, "matrix_b_scale", shape.b.1)?])
}

fn scale_source(decoder: &mut Decoder<'_>, of: Type) -> Decoded<Place> {
    let term = decoder.plain_operand()?;
    decoder.place(term, of)
}
