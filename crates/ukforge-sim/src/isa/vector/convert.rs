//! Conversions. Rust's `as` truncates and saturates as the hardware does.

use half::{bf16, f16};

use crate::isa::operation::{Operation, op};

pub(super) fn find(name: &str) -> Option<Operation> {
    if name == "pack_b32_f16" {
        return Some(op(|low: f16, high: f16| pack(low.to_bits(), high.to_bits())));
    }
    Some(match name.strip_prefix("cvt_")? {
        "f32_i32" => op(|a: i32| a as f32),
        "f32_u32" => op(|a: u32| a as f32),
        "f32_f64" => op(|a: f64| a as f32),
        "f32_f16" => op(f16::to_f32),
        "f32_bf16" => op(|a: u16| u32::from(a) << 16),
        "f32_ubyte0" => from_byte(0),
        "f32_ubyte1" => from_byte(1),
        "f32_ubyte2" => from_byte(2),
        "f32_ubyte3" => from_byte(3),
        "f64_i32" => op(|a: i32| f64::from(a)),
        "f64_u32" => op(|a: u32| f64::from(a)),
        "f64_f32" => op(|a: f32| f64::from(a)),
        "f16_f32" => op(f16::from_f32),
        "f16_i16" => op(|a: i16| f16::from_f32(a.into())),
        "f16_u16" => op(|a: u16| f16::from_f32(a.into())),
        "i32_f32" => op(|a: f32| a as i32),
        "u32_f32" => op(|a: f32| a as u32),
        "i32_f64" => op(|a: f64| a as i32),
        "u32_f64" => op(|a: f64| a as u32),
        "i16_f16" => op(|a: f16| a.to_f32() as i16),
        "u16_f16" => op(|a: f16| a.to_f32() as u16),
        "i32_i16" => op(|a: i16| i32::from(a)),
        "u32_u16" => op(|a: u16| u32::from(a)),
        "flr_i32_f32" | "floor_i32_f32" => op(|a: f32| a.floor() as i32),
        "rpi_i32_f32" | "nearest_i32_f32" => op(|a: f32| (f64::from(a) + 0.5).floor() as i32),
        "pk_f16_f32" => pack_each(|a| f16::from_f32(a).to_bits()),
        "pk_bf16_f32" => pack_each(|a| bf16::from_f32(a).to_bits()),
        "pkrtz_f16_f32" | "pk_rtz_f16_f32" => pack_each(|a| {
            let nearest = f16::from_f32(a);
            nearest.to_bits() - u16::from(nearest.to_f32().abs() > a.abs())
        }),
        "pk_i16_f32" => pack_each(|a| a as i16 as u16),
        "pk_u16_f32" => pack_each(|a| a as u16),
        "pknorm_i16_f32" | "pk_norm_i16_f32" => pack_each(signed_norm),
        "pknorm_u16_f32" | "pk_norm_u16_f32" => pack_each(unsigned_norm),
        "pknorm_i16_f16" | "pk_norm_i16_f16" => pack_halves(signed_norm),
        "pknorm_u16_f16" | "pk_norm_u16_f16" => pack_halves(unsigned_norm),
        "norm_i16_f16" => op(|a: f16| signed_norm(a.into())),
        "norm_u16_f16" => op(|a: f16| unsigned_norm(a.into())),
        "pk_u8_f32" | "pkaccum_u8_f32" => op(|a: f32, byte: u32, word: u32| {
            word & !(0xff << (byte % 4 * 8))
                | u32::from(a.round_ties_even() as u8) << (byte % 4 * 8)
        }),
        "off_f32_i4" => op(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        "pk_u16_u32" => {
            op(|low: u32, high: u32| pack(low.min(0xffff) as u16, high.min(0xffff) as u16))
        }
        "pk_i16_i32" => {
            let narrow = |a: i32| a.clamp(i16::MIN.into(), i16::MAX.into()) as u16;
            op(move |low: i32, high: i32| pack(narrow(low), narrow(high)))
        }
        _ => return None,
    })
}

fn pack(low: u16, high: u16) -> u32 {
    u32::from(high) << 16 | u32::from(low)
}

fn pack_each(narrow: fn(f32) -> u16) -> Operation {
    op(move |low: f32, high: f32| pack(narrow(low), narrow(high)))
}

fn pack_halves(narrow: fn(f32) -> u16) -> Operation {
    op(move |low: f16, high: f16| pack(narrow(low.into()), narrow(high.into())))
}

/// From -1 to 1, over the whole range of the integer.
fn signed_norm(value: f32) -> u16 {
    (f64::from(value).clamp(-1.0, 1.0) * f64::from(i16::MAX)).round_ties_even() as i16 as u16
}

fn unsigned_norm(value: f32) -> u16 {
    (f64::from(value) * f64::from(u16::MAX)).round_ties_even() as u16
}

fn from_byte(byte: u32) -> Operation {
    op(move |a: u32| f32::from((a >> (8 * byte)) as u8))
}
