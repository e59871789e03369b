//! Integer arithmetic, logic and moves.

use crate::{
    isa::{
        operation::{Lane, Operation, Value, op, wide_op},
        scalar::position,
    },
    state::join,
};

pub(super) fn find(name: &str) -> Option<Operation> {
    moves_and_bits(name).or_else(|| arithmetic(name)).or_else(|| match name.rsplit_once('_')? {
        (stem, "u16") => ordered::<u16>(stem),
        (stem, "i16") => ordered::<i16>(stem),
        (stem, "u32") => ordered::<u32>(stem),
        (stem, "i32") => ordered::<i32>(stem),
        (stem, "u64") => ordered::<u64>(stem),
        (stem, "i64") => ordered::<i64>(stem),
        _ => None,
    })
}

fn moves_and_bits(name: &str) -> Option<Operation> {
    Some(match name {
        "mov_b16" => op(|a: u16| a),
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => op(|a: u32| a),
        "mov_b64" => op(|a: u64| a),
        "cndmask_b16" => op(|a: u16, b: u16, chosen: bool| if chosen { b } else { a }),
        "cndmask_b32" => wide_op(|a: u32, b: u32, chosen: bool| if chosen { b } else { a }),
        "not_b16" => op(|a: u16| !a),
        "and_b16" => op(|a: u16, b: u16| a & b),
        "or_b16" => op(|a: u16, b: u16| a | b),
        "xor_b16" => op(|a: u16, b: u16| a ^ b),
        "not_b32" => op(|a: u32| !a),
        "and_b32" => op(|a: u32, b: u32| a & b),
        "or_b32" => op(|a: u32, b: u32| a | b),
        "xor_b32" => op(|a: u32, b: u32| a ^ b),
        "xnor_b32" => op(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => op(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => op(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => op(|a: u32, b: u32, c: u32| a & b | c),
        "lshl_or_b32" => op(|a: u32, by: u32, c: u32| a.wrapping_shl(by) | c),
        "lshlrev_b16" => op(|by: u16, a: u16| a.wrapping_shl(by.into())),
        "lshrrev_b16" => op(|by: u16, a: u16| a.wrapping_shr(by.into())),
        "ashrrev_i16" => op(|by: u16, a: i16| a.wrapping_shr(by.into())),
        "lshlrev_b32" => op(|by: u32, a: u32| a.wrapping_shl(by)),
        "lshrrev_b32" => op(|by: u32, a: u32| a.wrapping_shr(by)),
        "ashrrev_i32" => op(|by: u32, a: i32| a.wrapping_shr(by)),
        "lshlrev_b64" => op(|by: u32, a: u64| a.wrapping_shl(by)),
        "lshrrev_b64" => op(|by: u32, a: u64| a.wrapping_shr(by)),
        "ashrrev_i64" => op(|by: u32, a: i64| a.wrapping_shr(by)),
        "alignbit_b32" => op(|high: u32, low: u32, by: u32| (join(low, high) >> (by & 31)) as u32),
        "alignbyte_b32" => {
            op(|high: u32, low: u32, by: u32| (join(low, high) >> (by % 4 * 8)) as u32)
        }
        "bfe_u32" => op(|a: u32, at: u32, width: u32| a.wrapping_shr(at) & low_bits(width)),
        "bfe_i32" => op(|a: i32, at: u32, width: u32| match width % 32 {
            0 => 0,
            width => a.wrapping_shr(at) << (32 - width) >> (32 - width),
        }),
        "bfi_b32" => op(|mask: u32, a: u32, b: u32| a & mask | b & !mask),
        "bfm_b32" => op(|width: u32, at: u32| low_bits(width).wrapping_shl(at)),
        "bfrev_b32" => op(u32::reverse_bits),
        "bcnt_u32_b32" => op(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "ffbh_u32" | "clz_i32_u32" => op(|a: u32| position(a.leading_zeros(), 32)),
        "ffbl_b32" | "ctz_i32_b32" => op(|a: u32| position(a.trailing_zeros(), 32)),
        "ffbh_i32" | "cls_i32" => op(|a: i32| position((a ^ a >> 31).leading_zeros(), 32)),
        "mbcnt_lo_u32_b32" => count_below(0),
        "mbcnt_hi_u32_b32" => count_below(32),
        "perm_b32" => op(permute_bytes),
        "prng_b32" => op(next_random),
        _ => return None,
    })
}

fn arithmetic(name: &str) -> Option<Operation> {
    Some(match name {
        "add_u16" | "add_i16" | "add_nc_u16" | "add_nc_i16" => op(u16::wrapping_add),
        "sub_u16" | "sub_i16" | "sub_nc_u16" | "sub_nc_i16" => op(u16::wrapping_sub),
        "subrev_u16" => op(|a: u16, b: u16| b.wrapping_sub(a)),
        "mul_lo_u16" => op(u16::wrapping_mul),
        "mad_u16" | "mad_i16" | "mad_legacy_u16" | "mad_legacy_i16" => {
            op(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c))
        }
        "mad_u32_u16" => op(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c)),
        "mad_i32_i16" => op(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c)),
        "add_u32" | "add_i32" | "add_nc_u32" | "add_nc_i32" => op(u32::wrapping_add),
        "sub_u32" | "sub_i32" | "sub_nc_u32" | "sub_nc_i32" => op(u32::wrapping_sub),
        "subrev_u32" | "subrev_nc_u32" => op(|a: u32, b: u32| b.wrapping_sub(a)),
        "add_co_u32" => op(u32::overflowing_add),
        "sub_co_u32" => op(u32::overflowing_sub),
        "subrev_co_u32" => op(|a: u32, b: u32| b.overflowing_sub(a)),
        "addc_co_u32" | "add_co_ci_u32" => op(add_with_carry),
        "subb_co_u32" | "sub_co_ci_u32" => op(subtract_with_borrow),
        "subbrev_co_u32" | "subrev_co_ci_u32" => {
            op(|a: u32, b: u32, borrow: bool| subtract_with_borrow(b, a, borrow))
        }
        "add3_u32" => op(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => op(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "sad_u32" => op(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "sad_u16" => op(|a: u32, b: u32, c: u32| {
            let difference = |at: u32| (a >> at & 0xffff).abs_diff(b >> at & 0xffff);
            c.wrapping_add(difference(0) + difference(16))
        }),
        "sad_u8" => op(|a: u32, b: u32, c: u32| c.wrapping_add(differences(a, b, 0))),
        "sad_hi_u8" => op(|a: u32, b: u32, c: u32| c.wrapping_add(differences(a, b, 0) << 16)),
        "msad_u8" => op(|a: u32, b: u32, c: u32| c.wrapping_add(differences(a, b, 1))),
        "lerp_u8" => op(|a: u32, b: u32, rounds_up: u32| {
            let sum = |at: u32| (a >> at & 0xff) + (b >> at & 0xff) + (rounds_up >> at & 1);
            [0, 8, 16, 24].map(|at| sum(at) >> 1 << at).iter().sum::<u32>()
        }),
        "add_lshl_u32" => op(|a: u32, b: u32, by: u32| a.wrapping_add(b).wrapping_shl(by)),
        "lshl_add_u32" => op(|a: u32, by: u32, c: u32| a.wrapping_shl(by).wrapping_add(c)),
        "lshl_add_u64" => op(|a: u64, by: u32, c: u64| (a << (by & 7)).wrapping_add(c)),
        "mul_lo_u32" => wide_op(u32::wrapping_mul),
        "mad_u32" => op(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        "add_nc_u64" => op(u64::wrapping_add),
        "sub_nc_u64" => op(u64::wrapping_sub),
        "mul_u64" => op(u64::wrapping_mul),
        "mad_nc_u64_u32" => {
            op(|a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).wrapping_add(c))
        }
        "mad_nc_i64_i32" => {
            op(|a: i32, b: i32, c: i64| (i64::from(a) * i64::from(b)).wrapping_add(c))
        }
        "mul_hi_u32" => op(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul_hi_i32" => op(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul_u32_u24" => op(|a: u32, b: u32| product_u24(a, b) as u32),
        "mul_i32_i24" => op(|a: i32, b: i32| product_i24(a, b) as i32),
        "mul_hi_u32_u24" => op(|a: u32, b: u32| (product_u24(a, b) >> 32) as u32),
        "mul_hi_i32_i24" => op(|a: i32, b: i32| (product_i24(a, b) >> 32) as i32),
        "mad_u32_u24" => op(|a: u32, b: u32, c: u32| (product_u24(a, b) as u32).wrapping_add(c)),
        "mad_i32_i24" => op(|a: i32, b: i32, c: i32| (product_i24(a, b) as i32).wrapping_add(c)),
        "mad_u64_u32" | "mad_co_u64_u32" => {
            op(|a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).overflowing_add(c))
        }
        "mad_i64_i32" | "mad_co_i64_i32" => op(|a: i32, b: i32, c: i64| {
            let sum = i128::from(a) * i128::from(b) + i128::from(c);
            (sum as i64, sum < 0)
        }),
        _ => return None,
    })
}

fn ordered<T: Value + Ord>(stem: &str) -> Option<Operation> {
    Some(match stem {
        "min" => wide_op(|a: T, b: T| a.min(b)),
        "max" => wide_op(|a: T, b: T| a.max(b)),
        "min3" => wide_op(|a: T, b: T, c: T| a.min(b).min(c)),
        "max3" => wide_op(|a: T, b: T, c: T| a.max(b).max(c)),
        "minmax" => op(|a: T, b: T, c: T| a.min(b).max(c)),
        "maxmin" => op(|a: T, b: T, c: T| a.max(b).min(c)),
        "med3" => op(|a: T, b: T, c: T| a.min(b).max(a.max(b).min(c))),
        _ => return None,
    })
}

/// `v_bitop3`: bit `4a + 2b + c` of `table` is the result for the bits `a`, `b` and `c`.
pub(super) fn truth_table(name: &str, table: i64) -> Operation {
    let look_up = move |a: u32, b: u32, c: u32| {
        let rows = (0..8).filter(|row| table >> row & 1 == 1);
        let matching = |row: u32, bit: u32, value: u32| if row & bit == 0 { !value } else { value };
        rows.fold(0, |result, row| {
            result | matching(row, 4, a) & matching(row, 2, b) & matching(row, 1, c)
        })
    };
    match name {
        "bitop2_b32" => op(move |a: u32, b: u32| look_up(a, b, 0)),
        "bitop3_b16" => {
            op(move |a: u16, b: u16, c: u16| look_up(a.into(), b.into(), c.into()) as u16)
        }
        _ => op(look_up),
    }
}

/// One step of the hardware's linear-feedback shift register.
pub(super) fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 == 1 { 197 } else { 0 }
}

pub(in crate::isa) fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = u64::from(a) + u64::from(b) + u64::from(carry);
    (sum as u32, sum >> 32 != 0)
}

pub(in crate::isa) fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    let difference = i64::from(a) - i64::from(b) - i64::from(borrow);
    (difference as u32, difference < 0)
}

/// The sum of the bytes' distances, less those where `reference` has a byte below `min`.
pub(super) fn differences(a: u32, reference: u32, min: u8) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(reference.to_le_bytes());
    pairs.filter(|pair| pair.1 >= min).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

fn low_bits(width: u32) -> u32 {
    1_u32.wrapping_shl(width) - 1
}

fn product_u24(a: u32, b: u32) -> u64 {
    u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)
}

fn product_i24(a: i32, b: i32) -> i64 {
    i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8)
}

/// Counts the bits of the lanes below this one, in a mask that starts at lane `first`.
fn count_below(first: u32) -> Operation {
    op(move |mask: u32, base: u32, Lane(lane): Lane| {
        let below = (((1_u64 << lane) - 1) >> first) as u32;
        (mask & below).count_ones().wrapping_add(base)
    })
}

fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = join(low, high).to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
        byte @ 0..8 => bytes[byte],
        sign @ 8..12 => (bytes[(sign - 8) * 2 + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}
