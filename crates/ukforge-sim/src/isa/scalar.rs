//! Scalar arithmetic. A `bool` among the sources or results is SCC.

use smallvec::SmallVec;

use super::{
    MaybeAction, compute,
    decoder::{Decoded, Decoder},
    operation::{Kind, Operation, Type, Value, op},
    place::Place,
    vector,
};
use crate::{
    Class,
    state::{Register, join},
};

fn find(name: &str) -> Option<Operation> {
    Some(match name {
        "add_u32" | "add_co_u32" => op(u32::overflowing_add),
        "sub_u32" | "sub_co_u32" => op(u32::overflowing_sub),
        "add_i32" | "add_co_i32" => op(i32::overflowing_add),
        "sub_i32" | "sub_co_i32" => op(i32::overflowing_sub),
        "addc_u32" | "add_co_ci_u32" => op(vector::add_with_carry),
        "subb_u32" | "sub_co_ci_u32" => op(vector::subtract_with_borrow),
        "add_nc_u64" => op(u64::wrapping_add),
        "sub_nc_u64" => op(u64::wrapping_sub),
        "mul_u64" => op(u64::wrapping_mul),
        "mul_i32" => op(u32::wrapping_mul),
        "lshl1_add_u32" => shift_and_add(1),
        "lshl2_add_u32" => shift_and_add(2),
        "lshl3_add_u32" => shift_and_add(3),
        "lshl4_add_u32" => shift_and_add(4),
        "min_i32" => op(|a: i32, b: i32| (a.min(b), a < b)),
        "min_u32" => op(|a: u32, b: u32| (a.min(b), a < b)),
        "max_i32" => op(|a: i32, b: i32| (a.max(b), a > b)),
        "max_u32" => op(|a: u32, b: u32| (a.max(b), a > b)),
        "abs_i32" => op(|a: i32| with_scc(a.wrapping_abs())),
        "absdiff_i32" => op(|a: i32, b: i32| with_scc(a.wrapping_sub(b).wrapping_abs())),
        "ashr_i32" => op(|a: i32, by: u32| with_scc(a.wrapping_shr(by))),
        "ashr_i64" => op(|a: i64, by: u32| with_scc(a.wrapping_shr(by))),
        "bfe_u32" => op(|a: u32, field: u32| with_scc(extract(a.into(), field, 32, false) as u32)),
        "bfe_i32" => op(|a: i32, field: u32| with_scc(extract(a as u64, field, 32, true) as u32)),
        "bfe_u64" => op(|a: u64, field: u32| with_scc(extract(a, field, 64, false))),
        "bfe_i64" => op(|a: i64, field: u32| with_scc(extract(a as u64, field, 64, true))),
        "bitreplicate_b64_b32" => {
            op(|a: u32| (0..32).map(|bit| (u64::from(a >> bit & 1) * 3) << (2 * bit)).sum::<u64>())
        }
        "sext_i32_i8" => op(|a: u32| i32::from(a as i8)),
        "sext_i32_i16" => op(|a: u32| i32::from(a as i16)),
        "pack_ll_b32_b16" => op(|a: u32, b: u32| a & 0xffff | b << 16),
        "pack_lh_b32_b16" => op(|a: u32, b: u32| a & 0xffff | b & 0xffff_0000),
        "pack_hl_b32_b16" => op(|a: u32, b: u32| a >> 16 | b << 16),
        "pack_hh_b32_b16" => op(|a: u32, b: u32| a >> 16 | b & 0xffff_0000),
        "flbit_i32" | "cls_i32" => vector::find("cls_i32")?,
        "flbit_i32_i64" | "cls_i32_i64" => op(|a: i64| position((a ^ a >> 63).leading_zeros(), 64)),
        "cvt_hi_f32_f16" => op(|a: u32| half::f16::from_bits((a >> 16) as u16).to_f32()),
        "mul_hi_u32" | "mul_hi_i32" => vector::find(name)?,
        _ if name.contains("_f16") || name.contains("_f32") || name.starts_with("cmp_") => {
            vector::find(name)?
        }
        _ => match name.rsplit_once('_')? {
            (stem, "b32" | "u32") => bitwise::<u32>(stem)?,
            (stem, "b64" | "u64") => bitwise::<u64>(stem)?,
            _ => return None,
        },
    })
}

fn bitwise<T: Value>(stem: &str) -> Option<Operation> {
    let bits = u32::from(T::TYPE.bits);
    let bit = move |number: u32| 1_u64 << (number % bits);
    let not = |a: T| T::from_raw(!a.raw());
    Some(match stem {
        "mov" => op(|a: T| a),
        "cselect" => op(|a: T, b: T, scc: bool| if scc { a } else { b }),
        "cmov" => op(|a: T, old: T, scc: bool| if scc { a } else { old }),
        "wqm" => {
            op(|a: T| with_scc(T::from_raw(quads(a.raw()).map(|quad| 15 << (4 * quad)).sum())))
        }
        "quadmask" => op(|a: T| with_scc(T::from_raw(quads(a.raw()).map(|quad| 1 << quad).sum()))),
        "not" => op(move |a: T| with_scc(not(a))),
        "lshl" => op(move |a: T, by: u32| with_scc(T::from_raw(a.raw() << (by % bits)))),
        "lshr" => op(move |a: T, by: u32| with_scc(T::from_raw(a.raw() >> (by % bits)))),
        "brev" => op(move |a: T| T::from_raw(a.raw().reverse_bits() >> (64 - bits))),
        "bfm" => op(move |width: u32, at: u32| T::from_raw((bit(width) - 1) << (at % bits))),
        "bcnt0_i32" => op(move |a: T| with_scc(not(a).raw().count_ones())),
        "bcnt1_i32" => op(|a: T| with_scc(a.raw().count_ones())),
        "ff0_i32" => op(move |a: T| position(not(a).raw().trailing_zeros(), bits)),
        "ff1_i32" | "ctz_i32" => op(move |a: T| position(a.raw().trailing_zeros(), bits)),
        "flbit_i32" | "clz_i32" => {
            op(move |a: T| position(a.raw().leading_zeros() + bits - 64, bits))
        }
        "bitcmp0" => op(move |a: T, number: u32| a.raw() & bit(number) == 0),
        "bitcmp1" => op(move |a: T, number: u32| a.raw() & bit(number) != 0),
        "bitset0" => op(move |number: u32, old: T| T::from_raw(old.raw() & !bit(number))),
        "bitset1" => op(move |number: u32, old: T| T::from_raw(old.raw() | bit(number))),
        _ => {
            let function = logic(stem)?;
            op(move |a: T, b: T| with_scc(T::from_raw(function(a.raw(), b.raw()))))
        }
    })
}

/// The groups of four bits that are not zero.
fn quads(mask: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| mask >> (4 * quad) & 15 != 0)
}

fn logic(stem: &str) -> Option<fn(u64, u64) -> u64> {
    Some(match stem {
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        "xor" => |a, b| a ^ b,
        "nand" => |a, b| !(a & b),
        "nor" => |a, b| !(a | b),
        "xnor" => |a, b| !(a ^ b),
        "andn1" | "and_not0" => |a, b| !a & b,
        "andn2" | "and_not1" => |a, b| a & !b,
        "orn1" | "or_not0" => |a, b| !a | b,
        "orn2" | "or_not1" => |a, b| a | !b,
        _ => return None,
    })
}

/// A result, with SCC saying whether it is not zero.
fn with_scc<T: Value>(result: T) -> (T, bool) {
    (result, result.raw() != 0)
}

/// A search that found no bit gives -1.
pub(super) fn position(found: u32, bits: u32) -> u32 {
    if found < bits { found } else { u32::MAX }
}

fn shift_and_add(by: u32) -> Operation {
    op(move |a: u32, b: u32| {
        let sum = (u64::from(a) << by) + u64::from(b);
        (sum as u32, sum >> 32 != 0)
    })
}

/// `field` has the offset in its low half, and the width in its high half.
fn extract(value: u64, field: u32, bits: u32, is_signed: bool) -> u64 {
    let (offset, unused) = (field % bits, 64 - (field >> 16 & 0x7f).min(64));
    match (unused, is_signed) {
        (64, _) => 0,
        (_, true) => (value as i64 >> offset << unused >> unused) as u64,
        (_, false) => value >> offset << unused >> unused,
    }
}

pub(super) fn decode(decoder: &mut Decoder<'_>) -> MaybeAction {
    // `v_s_rcp_f32` and its kin are scalar instructions on the vector unit.
    let Some(name) = decoder.name.strip_prefix("s_").or_else(|| decoder.name.strip_prefix("v_s_"))
    else {
        return Ok(None);
    };
    if let Some((stem, width)) = name.split_once("_saveexec_b").or(name.split_once("_wrexec_b")) {
        return save_exec(decoder, stem, width);
    }
    // `s_addk_i32 s0, 0x10` is `s_add_i32 s0, s0, 16`.
    let short = ["mov", "cmov", "add", "mul", "cmp"]
        .into_iter()
        .find_map(|stem| Some((stem, name.strip_prefix(stem)?.strip_prefix('k')?)));
    let operation = match short {
        Some((stem @ ("mov" | "cmov"), _)) => bitwise::<u32>(stem),
        Some((stem, rest)) => find(&format!("{stem}{rest}")),
        None => find(name),
    };
    let Some(operation) = operation else { return Ok(None) };
    let first = decoder.remaining().first().ok_or_else(|| decoder.wrong_operands())?.term;
    let mut destinations = SmallVec::<[_; 2]>::new();
    for result in operation.results {
        let register = match result.kind {
            Kind::Flag => decoder.write(Register::SCC, 1),
            _ => decoder.scalar_destination(result.words())?,
        };
        decoder.holds(Some(*result), u32::MAX >> 32_u8.saturating_sub(result.bits));
        destinations.push(register);
    }
    let mut sources = SmallVec::<[_; 2]>::new();
    // `s_cmovk` has its destination as the second source, and the others as the first.
    let last_at = if name.starts_with("cmovk") { 0 } else { operation.sources.len() - 1 };
    let mut signs = (0, 0);
    for (index, &source) in operation.sources.iter().enumerate() {
        sources.push(match (source.kind, decoder.remaining().len()) {
            (Kind::Flag, _) => Place::Scalar(decoder.read(Register::SCC, 1)),
            (_, 0) => decoder.place(first, source)?,
            (_, 1) if short.is_some() && index == last_at => short_immediate(decoder, source)?,
            (_, 1) if short.is_some() => decoder.place(first, source)?,
            _ if decoder.name.starts_with("v_") => {
                let operand = decoder.operand()?;
                let sign = |is_on: bool| u64::from(is_on) << (source.bits - 1);
                signs = (sign(operand.is_absolute), sign(operand.is_negated));
                decoder.place(operand.term, source)?
            }
            _ => decoder.uniform(source)?,
        });
    }
    if sources.iter().any(|source| matches!(source, Place::Vector(_))) {
        return Err(decoder.wrong_operands());
    }
    let class = if decoder.name.starts_with("v_") { Class::Vector } else { Class::Scalar };
    compute(class, move |state, workspace| {
        let frame = &mut workspace.frames[0];
        frame.lanes = 1;
        for ((place, of), [low, high]) in
            sources.iter().zip(operation.sources).zip(&mut frame.sources)
        {
            let value = place.value(state, 0) & !signs.0 ^ signs.1;
            let value = vector::flush(value, *of, state.mode.flushes_sources(of.bits));
            (low[0], high[0]) = (value as u32, (value >> 32) as u32);
        }
        (operation.compute)(frame);
        for ((&register, of), [low, high]) in
            destinations.iter().zip(operation.results).zip(&frame.results)
        {
            let value =
                vector::flush(join(low[0], high[0]), *of, state.mode.flushes_results(of.bits));
            state.set_scalars(register, of.words(), value);
        }
    })
}

/// Only the unsigned comparisons do not extend the sign.
fn short_immediate(decoder: &mut Decoder<'_>, of: Type) -> Decoded<Place> {
    let bits = decoder.immediate()? as u16;
    let is_unsigned = of.kind == Kind::Unsigned && decoder.name.starts_with("s_cmpk");
    Ok(Place::Constant(if is_unsigned { bits.into() } else { (bits as i16 as u32).into() }))
}

fn save_exec(decoder: &mut Decoder<'_>, stem: &str, width: &str) -> MaybeAction {
    let Some(function) = logic(stem) else { return Ok(None) };
    let of = if width == "64" { u64::TYPE } else { u32::TYPE };
    let (saved, source) = (decoder.scalar_destination(of.words())?, decoder.uniform(of)?);
    decoder.read(Register::EXEC, of.words());
    decoder.write(Register::EXEC, of.words());
    decoder.write(Register::SCC, 1);
    let saves_new = decoder.name.contains("wrexec");
    compute(Class::Scalar, move |state, _| {
        let old = state.pair(Register::EXEC);
        let new = function(source.value(state, 0), old) & u64::MAX >> (64 - of.bits);
        state.set_scalars(saved, of.words(), if saves_new { new } else { old });
        state.set_scalars(Register::EXEC, of.words(), new);
        state.set_scalar(Register::SCC, (new != 0).into());
    })
}
