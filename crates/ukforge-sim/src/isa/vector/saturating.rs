//! Integer operations whose results stop at the ends of their type.

use super::integer::{add_with_carry, subtract_with_borrow};
use crate::isa::operation::{Operation, op};

/// What the `clamp` modifier makes of an operation.
pub(super) fn find_clamped(name: &str) -> Option<Operation> {
    Some(match name.replace("_nc_", "_").replace("_legacy", "").as_str() {
        "add_u16" => op(u16::saturating_add),
        "sub_u16" => op(u16::saturating_sub),
        "subrev_u16" => op(|a: u16, b: u16| b.saturating_sub(a)),
        "add_i16" => op(i16::saturating_add),
        "sub_i16" => op(i16::saturating_sub),
        "add_u32" => op(u32::saturating_add),
        "sub_u32" => op(u32::saturating_sub),
        "subrev_u32" => op(|a: u32, b: u32| b.saturating_sub(a)),
        "add_i32" => op(i32::saturating_add),
        "sub_i32" => op(i32::saturating_sub),
        "add_u64" => op(u64::saturating_add),
        "sub_u64" => op(u64::saturating_sub),
        "add_co_u32" => op(|a: u32, b: u32| (a.saturating_add(b), a.checked_add(b).is_none())),
        "sub_co_u32" => op(|a: u32, b: u32| (a.saturating_sub(b), a < b)),
        "subrev_co_u32" => op(|a: u32, b: u32| (b.saturating_sub(a), b < a)),
        "addc_co_u32" | "add_co_ci_u32" => {
            op(|a: u32, b: u32, carry: bool| stop_at(u32::MAX, add_with_carry(a, b, carry)))
        }
        "subb_co_u32" | "sub_co_ci_u32" => {
            op(|a: u32, b: u32, borrow: bool| stop_at(0, subtract_with_borrow(a, b, borrow)))
        }
        "subbrev_co_u32" | "subrev_co_ci_u32" => {
            op(|a: u32, b: u32, borrow: bool| stop_at(0, subtract_with_borrow(b, a, borrow)))
        }
        "mad_u16" => op(|a: u16, b: u16, c: u16| a.saturating_mul(b).saturating_add(c)),
        "mad_i16" => {
            op(|a: i16, b: i16, c: i16| mad(a, b, c).clamp(i16::MIN.into(), i16::MAX.into()) as i16)
        }
        "mad_u32_u16" => op(|a: u16, b: u16, c: u32| unsigned(mad(a, b, c))),
        "mad_i32_i16" => op(|a: i16, b: i16, c: i32| signed(mad(a, b, c))),
        "mul_u32_u24" => op(|a: u32, b: u32| unsigned(mad(a << 8 >> 8, b << 8 >> 8, 0))),
        "mul_i32_i24" => op(|a: i32, b: i32| signed(mad(a << 8 >> 8, b << 8 >> 8, 0))),
        "mad_u32_u24" => op(|a: u32, b: u32, c: u32| unsigned(mad(a << 8 >> 8, b << 8 >> 8, c))),
        "mad_i32_i24" => op(|a: i32, b: i32, c: i32| signed(mad(a << 8 >> 8, b << 8 >> 8, c))),
        "sad_u32" => op(|a: u32, b: u32, c: u32| a.abs_diff(b).saturating_add(c)),
        _ => return None,
    })
}

/// Those that always saturate.
pub(super) fn find(name: &str) -> Option<Operation> {
    let bytes = |values: [i32; 2], min: i32| {
        u16::from_le_bytes(values.map(|value| value.clamp(min, min + 255) as u8))
    };
    let shifted =
        |min| op(move |a: i32, b: i32, by: u32| bytes([a, b].map(|x| x.wrapping_shr(by)), min));
    Some(match name {
        "sat_pk_u8_i16" => op(move |a: i32| bytes([a << 16 >> 16, a >> 16], 0)),
        "add_max_i32" => op(|a: i32, b: i32, c: i32| a.saturating_add(b).max(c)),
        "add_min_i32" => op(|a: i32, b: i32, c: i32| a.saturating_add(b).min(c)),
        "add_max_u32" => op(|a: u32, b: u32, c: u32| a.saturating_add(b).max(c)),
        "add_min_u32" => op(|a: u32, b: u32, c: u32| a.saturating_add(b).min(c)),
        "add_max_i16" => op(|a: i16, b: i16, c: i16| a.saturating_add(b).max(c)),
        "add_min_i16" => op(|a: i16, b: i16, c: i16| a.saturating_add(b).min(c)),
        "add_max_u16" => op(|a: u16, b: u16, c: u16| a.saturating_add(b).max(c)),
        "add_min_u16" => op(|a: u16, b: u16, c: u16| a.saturating_add(b).min(c)),
        "ashr_pk_i8_i32" => shifted(-128),
        "ashr_pk_u8_i32" => shifted(0),
        _ => return None,
    })
}

fn mad<T: Into<i64>>(a: T, b: T, c: impl Into<i64>) -> i64 {
    a.into() * b.into() + c.into()
}

fn stop_at(end: u32, (result, has_passed): (u32, bool)) -> (u32, bool) {
    (if has_passed { end } else { result }, has_passed)
}

fn signed(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

fn unsigned(value: i64) -> u32 {
    value.min(u32::MAX.into()) as u32
}
