//! The forms in which a vector operation appears: plain, SDWA, packed and mixed.

use half::{bf16, f16};

use super::{
    dot,
    dpp::Dpp,
    find, integer, saturating,
    step::{Destination, Field, Source, Step},
};
use crate::{
    isa::{
        Family,
        decoder::{Decoded, Decoder, unknown_value},
        number::Float,
        operation::{Kind, Operation, Type, Value, op},
        place::{Place, constant},
        record::{Kinds, Roles},
        syntax::{Operand, Term},
    },
    state::Register,
};

/// The one or two steps of the instruction `name`, which has lost its prefix.
pub(super) fn decode(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Option<Vec<Step>>> {
    if let Some(rest) = name.strip_prefix("fma_mix").or_else(|| name.strip_prefix("mad_mix")) {
        let is_fused = name.starts_with("fma");
        let step = if rest.ends_with("bf16") { mixed::<bf16> } else { mixed::<f16> };
        return step(decoder, is_fused, rest).map(|step| Some(vec![step]));
    }
    if name == "swap_b32" || name == "swap_b16" {
        return swap(decoder, name).map(Some);
    }
    let plain_name = name.strip_prefix("pk_").unwrap_or(name);
    let mut operation = match plain_name {
        "bitop3_b32" | "bitop3_b16" | "bitop2_b32" => {
            Some(integer::truth_table(name, decoder.number("bitop3")?.unwrap_or(0)))
        }
        _ if name.starts_with("dot") => dot::decode(decoder, name)?,
        _ => find(&plain_name.replacen("cmpx_", "cmp_", 1)),
    };
    let gives_float = operation.as_ref().is_some_and(|found| found.results[0].is_float());
    if !gives_float
        && let Some(saturating) = saturating::find_clamped(plain_name)
        && decoder.flag("clamp")
    {
        operation = Some(saturating);
    }
    let Some(operation) = operation else { return Ok(None) };
    let mut steps = if plain_name == name {
        vec![plain(decoder, operation)?]
    } else {
        packed(decoder, &operation)?
    };
    if gives_float {
        let clamps = decoder.flag("clamp");
        let scale = |factor: Option<i64>| factor.unwrap_or(1).trailing_zeros() as i32;
        let output_scale = scale(decoder.number("mul")?) - scale(decoder.number("div")?);
        let always_scales = decoder.machine.family >= Family::Gfx12;
        for step in &mut steps {
            (step.clamps, step.output_scale, step.always_scales) =
                (clamps, output_scale, always_scales);
        }
    }
    Ok(Some(steps))
}

fn step(operation: Operation, sources: Vec<Source>, destinations: Vec<Destination>) -> Step {
    Step {
        operation,
        sources: sources.into_iter().collect(),
        destinations: destinations.into_iter().collect(),
        dpp: None,
        output_scale: 0,
        always_scales: false,
        clamps: false,
    }
}

fn plain(decoder: &mut Decoder<'_>, operation: Operation) -> Decoded<Step> {
    let dpp = Dpp::decode(decoder)?;
    // One entry for each source, and then one for the destination.
    let mut high_halves = decoder.list("op_sel")?.unwrap_or_default();
    let to_high_half = high_halves.pop() == Some(1);
    let first = *decoder.remaining().first().ok_or_else(|| decoder.wrong_operands())?;
    let mut destinations = Vec::new();
    for &result in operation.results {
        destinations.push(match result.kind {
            Kind::Flag => mask_destination(decoder)?,
            _ => {
                let operand = decoder.operand()?;
                let (field, keeps_rest) =
                    destination_field(decoder, operand, result, to_high_half)?;
                vector_destination(decoder, operand, result, field, keeps_rest)?
            }
        });
    }
    let mut sources = Vec::new();
    for (index, &of) in operation.sources.iter().enumerate() {
        // What is not spelt out is VCC, or the destination as an accumulator.
        let vcc = Term::Registers { first: Register::VCC, count: decoder.machine.mask_words() };
        let operand = match (of.kind, decoder.remaining()) {
            (Kind::Lane, _) => Operand::plain(Term::Nothing),
            (Kind::Flag, []) => Operand::plain(vcc),
            (_, []) => first,
            _ => decoder.operand()?,
        };
        let mut source = source(decoder, operand, of)?;
        if let Some(field) =
            selected(decoder, &format!("src{index}_sel"), operand.is_sign_extended)?
        {
            source.field = Some(field);
        } else if high_halves.get(index) == Some(&1) && operand.is_high_half.is_none() {
            if of.bits != 16 {
                return Err(decoder.wrong_operands());
            }
            source.field = Some(Field::half(true));
        }
        sources.push(source);
    }
    if let (Some(_), Some(&Destination::Vector { register, .. })) = (&dpp, destinations.first()) {
        decoder.keep(register, operation.results[0].words());
    }
    Ok(Step { dpp, ..step(operation, sources, destinations) })
}

fn source(decoder: &mut Decoder<'_>, operand: Operand, of: Type) -> Decoded<Source> {
    let mask = Type { kind: Kind::Signed, bits: decoder.machine.lanes as u8 };
    let place = decoder.place(operand.term, if of.kind == Kind::Flag { mask } else { of })?;
    if let (Kind::Flag, Term::Registers { .. }, Some(noted)) =
        (of.kind, operand.term, decoder.record.operands.last_mut())
    {
        noted.roles = Roles::LANE_MASK;
    }
    Ok(Source {
        place,
        of,
        field: operand.is_high_half.map(Field::half),
        widened: None,
        is_absolute: operand.is_absolute,
        is_negated: operand.is_negated,
    })
}

fn mask_destination(decoder: &mut Decoder<'_>) -> Decoded<Destination> {
    let words = decoder.machine.mask_words();
    if !decoder.name.starts_with("v_cmpx_") {
        return decoder.scalar_destination(words).map(Destination::Mask);
    }
    decoder.write(Register::EXEC, words);
    decoder.also(Roles::NEW_EXEC);
    let also = decoder.machine.family.is_gfx9().then(|| decoder.scalar_destination(words));
    also.transpose().map(Destination::Exec)
}

/// The part of its register that a result goes to, and whether the rest survives.
fn destination_field(
    decoder: &mut Decoder<'_>,
    operand: Operand,
    of: Type,
    to_high_half: bool,
) -> Decoded<(Option<Field>, bool)> {
    if let Some(unused) = decoder.modifier("dst_unused") {
        let field = selected(decoder, "dst_sel", unused == "UNUSED_SEXT")?;
        decoder.record.kinds.set(Kinds::PARTIAL, field.is_some());
        return Ok((field, unused == "UNUSED_PRESERVE"));
    }
    if of.bits != 16 {
        return if to_high_half { Err(decoder.wrong_operands()) } else { Ok((None, false)) };
    }
    decoder.record.kinds.set(Kinds::PARTIAL, to_high_half);
    // On gfx9, what gfx8 already had clears the other half.
    let is_old =
        decoder.has_short_form && !decoder.name.contains("mac_") || decoder.name.contains("legacy");
    let half = Field::half(operand.is_high_half.unwrap_or(to_high_half));
    Ok(if decoder.machine.family.is_gfx9() && is_old { (None, false) } else { (Some(half), true) })
}

fn vector_destination(
    decoder: &mut Decoder<'_>,
    operand: Operand,
    of: Type,
    field: Option<Field>,
    keeps_rest: bool,
) -> Decoded<Destination> {
    match operand.term {
        Term::Registers { first, count } if first.is_vector() && count == of.words() => {
            if keeps_rest {
                decoder.keep(first, count);
            }
            decoder.write(first, count);
            decoder.holds(
                Some(of),
                field.map_or(u32::MAX >> 32_u8.saturating_sub(of.bits), Field::bits),
            );
            Ok(Destination::Vector { register: first, field, keeps_rest })
        }
        _ => Err(decoder.wrong_operands()),
    }
}

/// One of SDWA's selectors.
fn selected(decoder: &mut Decoder<'_>, name: &str, is_signed: bool) -> Decoded<Option<Field>> {
    let (shift, width) = match decoder.modifier(name) {
        None | Some("DWORD") => return Ok(None),
        Some("BYTE_0") => (0, 8),
        Some("BYTE_1") => (8, 8),
        Some("BYTE_2") => (16, 8),
        Some("BYTE_3") => (24, 8),
        Some("WORD_0") => (0, 16),
        Some("WORD_1") => (16, 16),
        Some(other) => return Err(unknown_value(name, other)),
    };
    Ok(Some(Field { shift, width, is_signed }))
}

/// The same operation on the two halves of a register, or of a pair.
fn packed(decoder: &mut Decoder<'_>, operation: &Operation) -> Decoded<Vec<Step>> {
    let of = operation.results[0];
    let is_alike = |source: &Type| source.bits == of.bits;
    if !matches!(of.bits, 16 | 32)
        || operation.results.len() > 1
        || !operation.sources.iter().all(is_alike)
    {
        return Err(decoder.wrong_operands());
    }
    let destination = decoder.vector_destination(usize::from(of.bits) / 16)?;
    decoder.holds(Some(of), u32::MAX);
    // gfx1250 gives both halves the low word of a scalar.
    let repeats_scalars = decoder.machine.family == Family::Gfx1250 && of.bits == 32;
    let is_move = decoder.name == "v_pk_mov_b32";
    let mut operands = Vec::new();
    for _ in 0..if is_move { 2 } else { operation.sources.len() } {
        let accumulator = Term::Registers { first: destination, count: usize::from(of.bits) / 16 };
        operands.push(decoder.operand().unwrap_or(Operand::plain(accumulator)));
    }
    let picks_high =
        [decoder.source_bits("op_sel", false)?, decoder.source_bits("op_sel_hi", true)?];
    let negates = [decoder.source_bits("neg_lo", false)?, decoder.source_bits("neg_hi", false)?];
    let mut steps = Vec::new();
    for (half, negates) in negates.into_iter().enumerate() {
        let mut sources = Vec::new();
        for (index, &source_type) in operation.sources.iter().enumerate() {
            // The move takes its low half from its first source, and its high half from its second.
            let (index, list) = if is_move { (half, 0) } else { (index, half) };
            let is_vector =
                matches!(operands[index].term, Term::Registers { first, .. } if first.is_vector());
            let is_high = picks_high[list][index] && (is_vector || !repeats_scalars);
            let mut operand = half_of(operands[index], source_type, is_high);
            operand.is_negated = negates[index];
            sources.push(source(decoder, operand, source_type)?);
        }
        let (register, field, keeps_rest) = match of.bits {
            16 => (destination, Some(Field::half(half == 1)), half == 1),
            _ => (destination.plus(half), None, false),
        };
        let destination = Destination::Vector { register, field, keeps_rest };
        steps.push(step(operation.clone(), sources, vec![destination]));
    }
    Ok(steps)
}

fn half_of(operand: Operand, of: Type, is_high: bool) -> Operand {
    Operand::plain(match operand.term {
        _ if of.bits == 16 => return Operand { is_high_half: Some(is_high), ..operand },
        Term::Registers { first, count: 2 } => {
            Term::Registers { first: first.plus(is_high.into()), count: 1 }
        }
        Term::Integer(value) if is_high => Term::Integer(value >> 32),
        Term::Float(_) | Term::Literal(_) if is_high => Term::Integer(0),
        term => term,
    })
}

/// `v_fma_mix*`, where each source is an `f32` or either half of a register.
fn mixed<Half: Float>(decoder: &mut Decoder<'_>, is_fused: bool, rest: &str) -> Decoded<Step> {
    let multiply_add =
        move |a: f32, b: f32, c: f32| if is_fused { a.mul_add(b, c) } else { a * b + c };
    let (operation, field) = match rest {
        "_f32" | "_f32_bf16" => (op(multiply_add), None),
        "lo_f16" | "hi_f16" | "lo_bf16" | "hi_bf16" => {
            let narrowed =
                op(move |a: f32, b: f32, c: f32| Half::narrow(multiply_add(a, b, c).into()));
            decoder.record.kinds.set(Kinds::PARTIAL, rest.starts_with("hi"));
            (narrowed, Some(Field::half(rest.starts_with("hi"))))
        }
        _ => return Err(decoder.wrong_operands()),
    };
    let operand = decoder.operand()?;
    let destination =
        vector_destination(decoder, operand, operation.results[0], field, field.is_some())?;
    let is_high = decoder.source_bits("op_sel", false)?;
    let is_half = decoder.source_bits("op_sel_hi", false)?;
    let mut sources = Vec::new();
    for index in 0..3 {
        let operand = decoder.operand()?;
        let mut source = source(decoder, operand, f32::TYPE)?;
        if is_half[index] {
            (source.field, source.widened) =
                (Some(Field::half(is_high[index])), Some(Half::TYPE.kind));
            if let Place::Constant(bits) = &mut source.place {
                *bits = constant(operand.term, Half::TYPE);
            }
        }
        sources.push(source);
    }
    let (dpp, clamps) = (Dpp::decode(decoder)?, decoder.flag("clamp"));
    if let (Some(_), Destination::Vector { register, .. }) = (&dpp, &destination) {
        decoder.keep(*register, 1);
    }
    Ok(Step { dpp, clamps, ..step(operation, sources, vec![destination]) })
}

fn swap(decoder: &mut Decoder<'_>, name: &str) -> Decoded<Vec<Step>> {
    let copy = if name == "swap_b32" { op(|a: u32| a) } else { op(|a: u16| a) };
    let (of, first, second) = (copy.results[0], decoder.operand()?, decoder.operand()?);
    let mut one_way = |to: Operand, from| {
        let field = to.is_high_half.map(Field::half);
        let destination = vector_destination(decoder, to, of, field, field.is_some())?;
        Ok(step(copy.clone(), vec![source(decoder, from, of)?], vec![destination]))
    };
    [one_way(first, second), one_way(second, first)].into_iter().collect()
}
