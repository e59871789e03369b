//! Floating-point arithmetic.

use std::f64::consts::TAU;

use half::{bf16, f16};
use libm::frexp;

use super::{division, reduction};
use crate::isa::{
    number::{Float, Nans, maximum, minimum},
    operation::{Operation, op, wide_op},
};

pub(super) fn find(name: &str) -> Option<Operation> {
    let (stem, suffix) = name.rsplit_once('_')?;
    match (stem, suffix) {
        ("ldexp", "f16") => Some(op(|a: f16, exponent: i16| a.scaled(exponent.into()))),
        ("frexp_exp_i16", "f16") => Some(op(|a: f16| frexp(a.wide()).1 as i16)),
        ("mul_legacy" | "mul_dx9_zero", "f32") => {
            Some(op(|a: f32, b: f32| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }))
        }
        ("fma_legacy" | "fmac_legacy" | "fma_dx9_zero" | "fmac_dx9_zero", "f32") => {
            Some(op(|a: f32, b: f32, c: f32| if a == 0.0 || b == 0.0 { c } else { a.fma(b, c) }))
        }
        ("fma_legacy" | "mad_legacy", "f16") => generic::<f16>(&stem[..3]),
        ("exp_legacy" | "log_legacy", "f32") => generic::<f32>(&stem[..3]),
        ("trig_preop", "f64") => Some(op(reduction::segment_of_two_over_pi)),
        (_, "bf16") => generic::<bf16>(stem),
        (_, "f16") => generic::<f16>(stem),
        (_, "f32") => generic::<f32>(stem),
        (_, "f64") => generic::<f64>(stem),
        _ => None,
    }
}

fn generic<T: Float>(stem: &str) -> Option<Operation> {
    Some(match stem {
        "add" => op(|a: T, b: T| a.via_f64(|a| a + b.wide())),
        "sub" => op(|a: T, b: T| a.via_f64(|a| a - b.wide())),
        "subrev" => op(|a: T, b: T| a.via_f64(|a| b.wide() - a)),
        "mul" => op(|a: T, b: T| a.via_f64(|a| a * b.wide())),
        "fma" | "fmac" | "fmaak" | "fmamk" => wide_op(T::fma),
        // These round twice, and never see or make a subnormal number.
        "mad" | "mac" | "madak" | "madmk" => op(|a: T, b: T, c: T| {
            let product = a.flushed().via_f64(|a| a * b.flushed().wide()).flushed();
            product.via_f64(|product| product + c.flushed().wide()).flushed()
        }),
        "ldexp" => op(T::scaled),
        "frexp_mant" => op(|a: T| T::narrow(frexp(a.wide()).0)),
        "frexp_exp_i32" => op(|a: T| frexp(a.wide()).1),
        "fract" => op(|a: T| {
            let below_one = T::from_raw(T::narrow(1.0).raw() - 1);
            minimum(a.via_f64(|a| a - a.floor()), below_one, Nans::Win)
        }),
        _ => {
            unary::<T>(stem).or_else(|| extreme::<T>(stem)).or_else(|| division::find::<T>(stem))?
        }
    })
}

fn unary<T: Float>(stem: &str) -> Option<Operation> {
    let (function, is_transcendental): (fn(f64) -> f64, bool) = match stem {
        "floor" => (f64::floor, false),
        "ceil" => (f64::ceil, false),
        "trunc" => (f64::trunc, false),
        "rndne" => (f64::round_ties_even, false),
        "rcp" | "rcp_iflag" => (f64::recip, true),
        "sqrt" => (f64::sqrt, true),
        "rsq" => (|a| a.sqrt().recip(), true),
        "exp" => (libm::exp2, true),
        "log" => (libm::log2, true),
        "tanh" => (libm::tanh, true),
        "sin" => (|turns| libm::sin(turns.fract() * TAU), true),
        "cos" => (|turns| libm::cos(turns.fract() * TAU), true),
        _ => return None,
    };
    // In single precision, the transcendental unit knows no subnormal numbers.
    let flushes =
        is_transcendental && T::TYPE.bits == 32 && !matches!(stem, "sin" | "cos" | "tanh");
    let flush = move |value: T| if flushes { value.flushed() } else { value };
    Some(op(move |a: T| flush(flush(a).via_f64(function))))
}

fn extreme<T: Float>(stem: &str) -> Option<Operation> {
    let (stem, nans) = match stem.strip_suffix("_num") {
        Some(stem) => (stem.to_owned(), Nans::Lose),
        None if stem.contains("imum") => (stem.replace("imum", ""), Nans::Win),
        None => (stem.to_owned(), Nans::QuietLose),
    };
    let (min, max) = (move |a: T, b: T| minimum(a, b, nans), move |a: T, b: T| maximum(a, b, nans));
    Some(match stem.as_str() {
        "min" => wide_op(min),
        "max" => wide_op(max),
        "min3" => wide_op(move |a: T, b: T, c: T| min(min(a, b), c)),
        "max3" => wide_op(move |a: T, b: T, c: T| max(max(a, b), c)),
        "minmax" => op(move |a: T, b: T, c: T| max(min(a, b), c)),
        "maxmin" => op(move |a: T, b: T, c: T| min(max(a, b), c)),
        "med3" => op(move |a: T, b: T, c: T| {
            // The two zeros are equal here, so this is not just the middle one in their order.
            match max(max(a, b), c) {
                _ if a.is_nan() || b.is_nan() || c.is_nan() => min(min(a, b), c),
                largest if largest == a => max(b, c),
                largest if largest == b => max(a, c),
                _ => max(a, b),
            }
        }),
        _ => return None,
    })
}
