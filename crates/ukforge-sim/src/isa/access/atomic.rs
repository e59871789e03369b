//! What each atomic instruction leaves in memory.

use half::{bf16, f16};

use crate::isa::{
    number::{Float, Nans, maximum, minimum},
    operation::Value,
};

/// From what was there, the data and a second operand, each in the low bits.
pub(crate) type Combine = fn(old: u64, data: u64, second: u64) -> u64;

/// The operation `name`, such as `smax_x2` or `add_f32`, and its size in bytes.
pub(super) fn find(name: &str) -> Option<(Combine, usize)> {
    let name = name.replace("_num_", "_");
    let (name, is_wide) =
        name.strip_suffix("_x2").map_or((name.as_str(), false), |name| (name, true));
    let (stem, suffix) = match name {
        "smin" | "smax" => (&name[1..], "i"),
        "umin" | "umax" => (&name[1..], "u"),
        "fmin" | "fmax" | "fcmpswap" => (&name[1..], "f"),
        _ => name.rsplit_once('_').unwrap_or((name, "b")),
    };
    let is_wide = is_wide || suffix.ends_with("64");
    let combine: Combine = match (stem, suffix.trim_end_matches(char::is_numeric), is_wide) {
        ("add", "f", false) => |old, data, _| (f32::from_raw(old) + f32::from_raw(data)).raw(),
        ("add", "f", true) => |old, data, _| (f64::from_raw(old) + f64::from_raw(data)).raw(),
        ("min", "f", false) => extreme::<f32, false>,
        ("min", "f", true) => extreme::<f64, false>,
        ("max", "f", false) => extreme::<f32, true>,
        ("max", "f", true) => extreme::<f64, true>,
        ("pk_add", "f", _) => |old, data, _| {
            halves(old, data, |a, b| (f16::from_bits(a) + f16::from_bits(b)).to_bits())
        },
        ("pk_add", "bf", _) => |old, data, _| {
            halves(old, data, |a, b| (bf16::from_bits(a) + bf16::from_bits(b)).to_bits())
        },
        ("cmpswap" | "cmpstore", "f", false) => swap_if_equal::<f32>,
        ("cmpswap" | "cmpstore", "f", true) => swap_if_equal::<f64>,
        ("cmpst", "f", false) => |old, expected, data| swap_if_equal::<f32>(old, data, expected),
        ("cmpst", "f", true) => |old, expected, data| swap_if_equal::<f64>(old, data, expected),
        (_, "f", _) => return None,
        ("wrap", ..) => |old, taken, added| old.checked_sub(taken).unwrap_or(old + added),
        // Each word is stored if its top bit is set, and without that bit.
        ("condxchg32", ..) => |old, data, _| {
            let word = |at: u32| {
                if data >> at & 1 << 31 == 0 {
                    old >> at & 0xffff_ffff
                } else {
                    data >> at & 0x7fff_ffff
                }
            };
            word(32) << 32 | word(0)
        },
        ("min", "i", false) => |old, data, _| (old as i32).min(data as i32).raw(),
        ("min", "i", true) => |old, data, _| (old as i64).min(data as i64).raw(),
        ("max", "i", false) => |old, data, _| (old as i32).max(data as i32).raw(),
        ("max", "i", true) => |old, data, _| (old as i64).max(data as i64).raw(),
        ("min", ..) => |old, data, _| old.min(data),
        ("max", ..) => |old, data, _| old.max(data),
        ("add", ..) => |old, data, _| old.wrapping_add(data),
        ("sub", ..) => |old, data, _| old.wrapping_sub(data),
        ("cond_sub", ..) => |old, data, _| old.checked_sub(data).unwrap_or(old),
        ("csub" | "sub_clamp", ..) => |old, data, _| old.saturating_sub(data),
        ("mskor", ..) => |old, cleared, set| old & !cleared | set,
        ("rsub", ..) => |old, data, _| data.wrapping_sub(old),
        ("and", ..) => |old, data, _| old & data,
        ("or", ..) => |old, data, _| old | data,
        ("xor", ..) => |old, data, _| old ^ data,
        ("inc", ..) => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        ("dec", ..) => |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 },
        ("swap" | "wrxchg" | "storexchg", ..) => |_, data, _| data,
        ("cmpswap" | "cmpstore", ..) => {
            |old, data, expected| if old == expected { data } else { old }
        }
        ("cmpst", ..) => |old, expected, data| if old == expected { data } else { old },
        _ => return None,
    };
    Some((combine, if is_wide { 8 } else { 4 }))
}

fn extreme<T: Float, const IS_MAXIMUM: bool>(old: u64, data: u64, _: u64) -> u64 {
    let choose = if IS_MAXIMUM { maximum } else { minimum };
    choose(T::from_raw(old), T::from_raw(data), Nans::Lose).raw()
}

fn swap_if_equal<T: Float>(old: u64, data: u64, expected: u64) -> u64 {
    if T::from_raw(old) == T::from_raw(expected) { data } else { old }
}

fn halves(old: u64, data: u64, add: fn(u16, u16) -> u16) -> u64 {
    let sum = |shift: u32| u64::from(add((old >> shift) as u16, (data >> shift) as u16));
    sum(16) << 16 | sum(0)
}
