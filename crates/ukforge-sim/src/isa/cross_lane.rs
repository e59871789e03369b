//! Instructions that move values between lanes, less DPP.

use std::array;

use super::{
    MaybeAction, compute,
    decoder::{Decoded, Decoder, unknown_value},
    operation::Value,
    place::Place,
    record::{Kinds, Queue, Roles},
    syntax,
};
use crate::{
    Class,
    state::{LANES, Register, Row, State, lanes_of},
};

pub(super) fn decode(decoder: &mut Decoder<'_>) -> MaybeAction {
    let found = match decoder.name {
        "v_readlane_b32" | "v_readfirstlane_b32" => read_lane(decoder),
        "v_writelane_b32" => write_lane(decoder),
        "v_permlane16_b32" | "v_permlane16_var_b32" => permute_rows(decoder, 0),
        "v_permlanex16_b32" | "v_permlanex16_var_b32" => permute_rows(decoder, 16),
        "v_permlane16_swap_b32" => swap_rows(decoder, 16),
        "v_permlane32_swap_b32" => swap_rows(decoder, 32),
        "v_permlane64_b32" => {
            let (destination, source) = (destination(decoder)?, decoder.vector_source(1)?);
            // With one half only, it does nothing.
            let active = if decoder.machine.lanes == LANES { u64::MAX } else { 0 };
            compute(Class::Vector, move |state, _| {
                let values = array::from_fn(|lane| state.vector(source)[lane ^ 32]);
                state.set_vector(destination, &values, state.exec() & active);
            })
        }
        "ds_bpermute_b32" | "ds_bpermute_fi_b32" | "ds_permute_b32" => permute(decoder),
        "ds_swizzle_b32" => swizzle(decoder),
        _ => return Ok(None),
    };
    decoder.record.ignores_exec = true;
    decoder.record.queue = decoder.name.starts_with("ds_").then_some(Queue::Lds);
    decoder.record.kinds |= match decoder.name {
        "v_readlane_b32" | "v_readfirstlane_b32" => Kinds::READ_LANE,
        "v_writelane_b32" => Kinds::WRITE_LANE,
        name if name.contains("_swap_") => Kinds::SWAP_LANES,
        name if name.starts_with("v_permlane") => Kinds::PERMUTE_LANES,
        _ => Kinds::empty(),
    };
    found
}

fn destination(decoder: &mut Decoder<'_>) -> Decoded<Register> {
    let register = decoder.vector_destination(1)?;
    decoder.keep(register, 1);
    Ok(register)
}

/// What the LDS crossbar gives: a lane that is not active offers zero.
fn value_or_zero(state: &State, source: Register, lane: usize) -> u32 {
    if state.exec() >> lane & 1 == 1 { state.vector(source)[lane] } else { 0 }
}

fn lane_select(decoder: &mut Decoder<'_>) -> Decoded<Place> {
    let place = decoder.uniform(u32::TYPE)?;
    if matches!(place, Place::Scalar(_)) {
        decoder.also(Roles::LANE_SELECT);
    }
    Ok(place)
}

fn read_lane(decoder: &mut Decoder<'_>) -> MaybeAction {
    let (destination, source) = (decoder.scalar_destination(1)?, decoder.vector_source(1)?);
    let chosen = (decoder.name == "v_readlane_b32").then(|| lane_select(decoder)).transpose()?;
    compute(Class::Vector, move |state, _| {
        let lane = chosen.map_or(state.exec().trailing_zeros().into(), |lane| lane.value(state, 0));
        state.set_scalar(destination, state.vector(source)[lane as usize % state.lanes]);
    })
}

fn write_lane(decoder: &mut Decoder<'_>) -> MaybeAction {
    let destination = destination(decoder)?;
    let (value, lane) = (decoder.uniform(u32::TYPE)?, lane_select(decoder)?);
    compute(Class::Vector, move |state, _| {
        let lane = lane.value(state, 0) as usize % state.lanes;
        state.vector_mut(destination)[lane] = value.value(state, 0) as u32;
    })
}

/// Each lane picks from its own row of 16, or with `other_row` of 16, from the one beside it.
fn permute_rows(decoder: &mut Decoder<'_>, other_row: usize) -> MaybeAction {
    let (destination, source) = (destination(decoder)?, decoder.vector_source(1)?);
    let selectors = if decoder.name.contains("_var_") {
        [Place::Vector(decoder.vector_source(1)?); 2]
    } else {
        [decoder.uniform(u32::TYPE)?, decoder.uniform(u32::TYPE)?]
    };
    let [reads_inactive, writes_zero, _] = decoder.source_bits("op_sel", false)?;
    compute(Class::Vector, move |state, _| {
        let pick = |lane: usize| match selectors[lane / 8 % 2] {
            own @ Place::Vector(_) => own.value(state, lane),
            shared => shared.value(state, 0) >> (lane % 8 * 4),
        };
        let (mut values, mut written) = ([0; LANES], state.exec());
        for lane in lanes_of(state.exec()) {
            let from = (lane & !15 ^ other_row) + pick(lane) as usize % 16;
            if reads_inactive || state.exec() >> from & 1 == 1 {
                values[lane] = state.vector(source)[from];
            } else if !writes_zero {
                written &= !(1 << lane);
            }
        }
        state.set_vector(destination, &values, written);
    })
}

/// Swaps the odd rows of the first register with the even rows of the second.
fn swap_rows(decoder: &mut Decoder<'_>, width: usize) -> MaybeAction {
    let [first, second] = [destination(decoder)?, destination(decoder)?];
    // These only say what a lane gets from one that is not active.
    let _for_partial_waves = (decoder.modifier("fi"), decoder.modifier("bound_ctrl"));
    decoder.read(first, 1);
    decoder.read(second, 1);
    compute(Class::Vector, move |state, _| {
        let (a, b, exec) = (*state.vector(first), *state.vector(second), state.exec());
        let is_odd = |lane: usize| lane & width != 0;
        let new_a = array::from_fn(|lane| if is_odd(lane) { b[lane ^ width] } else { a[lane] });
        let new_b = array::from_fn(|lane| if is_odd(lane) { b[lane] } else { a[lane ^ width] });
        state.set_vector(first, &new_a, exec);
        state.set_vector(second, &new_b, exec);
    })
}

fn permute(decoder: &mut Decoder<'_>) -> MaybeAction {
    let destination = destination(decoder)?;
    let (address, source) = (decoder.vector_source(1)?, decoder.vector_source(1)?);
    let offset = decoder.number("offset")?.unwrap_or(0) as u32;
    let (pulls, reads_inactive) =
        (decoder.name.starts_with("ds_bpermute"), decoder.name.contains("_fi_"));
    let reach =
        if decoder.machine.family.reaches_whole_wave() { decoder.machine.lanes } else { 32 };
    compute(Class::Lds, move |state, _| {
        let mut values: Row = [0; LANES];
        for lane in lanes_of(state.exec()) {
            let named = state.vector(address)[lane].wrapping_add(offset) as usize / 4;
            let other = lane / reach * reach + named % reach;
            let (to, from) = if pulls { (lane, other) } else { (other, lane) };
            values[to] = if reads_inactive {
                state.vector(source)[from]
            } else {
                value_or_zero(state, source, from)
            };
        }
        state.set_vector(destination, &values, state.exec());
    })
}

fn swizzle(decoder: &mut Decoder<'_>) -> MaybeAction {
    let (destination, source) = (destination(decoder)?, decoder.vector_source(1)?);
    let pattern = decoder.modifier("offset").unwrap_or("swizzle(BROADCAST,32,0)");
    let from = swizzle_pattern(pattern).ok_or_else(|| unknown_value("offset", pattern))?;
    compute(Class::Lds, move |state, _| {
        let values = array::from_fn(|lane| value_or_zero(state, source, from[lane]));
        state.set_vector(destination, &values, state.exec());
    })
}

/// The lane that each lane reads.
fn swizzle_pattern(pattern: &str) -> Option<[usize; LANES]> {
    let (mode, rest) = syntax::inside(pattern, "swizzle(", ")")?.split_once(',')?;
    let numbers: Option<Vec<usize>> =
        rest.split(',').map(|part| Some(syntax::number(part)? as usize & 63)).collect();
    let (and, or, xor) = match (mode, numbers.as_deref()) {
        ("QUAD_PERM", Some(picks @ [_, _, _, _])) => {
            return Some(array::from_fn(|lane| lane & !3 | picks[lane % 4] & 3));
        }
        ("FFT", Some(&[mask])) => {
            let reversed = |lane: usize| usize::from((lane as u8).reverse_bits() >> 3);
            let from = |lane: usize| reversed(lane) >> mask.count_ones() | lane & (mask | 32);
            return Some(array::from_fn(from));
        }
        // ROTATE is printed without its mask, so the text does not say what it does.
        ("SWAP", Some(&[size])) => (31, 0, size),
        ("REVERSE", Some(&[size])) => (31, 0, size.wrapping_sub(1)),
        ("BROADCAST", Some(&[size, lane])) => (!size.wrapping_sub(1), lane, 0),
        ("BITMASK_PERM", _) => {
            let letters = syntax::inside(rest, "\"", "\"").filter(|letters| letters.len() == 5)?;
            let bits = |set: &str| {
                letters.chars().fold(0, |bits, c| bits << 1 | usize::from(set.contains(c)))
            };
            (bits("pi"), bits("1"), bits("i"))
        }
        _ => return None,
    };
    Some(array::from_fn(|lane| lane & 32 | ((lane & and | or) ^ xor) & 31))
}
