//! Dot products, SDWA, clamping, and other arithmetic within a lane.

use std::f64::consts::TAU;

use ukforge_sim::Buffer;

use super::{Cases, check};
use crate::{load, targets};

/// The elements of `bits` that are packed in `word`.
fn elements(word: u32, bits: u32, is_signed: bool) -> impl Iterator<Item = i64> {
    (0..32 / bits).map(move |index| {
        let value = (i64::from(word) >> (index * bits)) % (1 << bits);
        if is_signed && value >= 1 << (bits - 1) { value - (1 << bits) } else { value }
    })
}

fn first(word: u32, bits: u32, is_signed: bool) -> i64 {
    elements(word, bits, is_signed).next().unwrap()
}

fn saturated(value: i64, bits: u32, is_signed: bool) -> u32 {
    let least = if is_signed { -(1 << (bits - 1)) } else { 0 };
    value.clamp(least, least + (1 << bits) - 1) as u32 & u32::MAX >> (32 - bits)
}

fn dot(cases: &mut Cases, call: &str, bits: u32, signs: [bool; 3]) {
    for clamps in [false, true] {
        cases.each(format!("__builtin_amdgcn_{call}, c, {clamps})"), move |a, b, c| {
            let pairs = elements(a, bits, signs[0]).zip(elements(b, bits, signs[1]));
            let sum = pairs.map(|(a, b)| a * b).sum::<i64>() + first(c, 32, signs[2]);
            if clamps { saturated(sum, 32, signs[2]) } else { sum as u32 }
        });
    }
}

#[test]
fn dot_products() {
    check(|cases| {
        dot(cases, "udot4(a, b", 8, [false; 3]);
        dot(cases, "udot8(a, b", 4, [false; 3]);
        let is_new = cases.is_for(&["gfx11", "gfx12"]);
        if is_new {
            dot(cases, "sudot4(true, a, false, b", 8, [true, false, true]);
            dot(cases, "sudot8(false, a, true, b", 4, [false, true, true]);
        } else {
            dot(cases, "sdot4(a, b", 8, [true; 3]);
            dot(cases, "sdot8(a, b", 4, [true; 3]);
            let pairs = |of| format!("AS(UK_VECTOR({of}, 2), a), AS(UK_VECTOR({of}, 2), b)");
            dot(cases, &format!("sdot2({}", pairs("short")), 16, [true; 3]);
            dot(cases, &format!("udot2({}", pairs("uk_u16")), 16, [false; 3]);
        }
        // Small whole numbers, so that no way of rounding matters.
        let pair = |of, word| format!("(UK_VECTOR({of}, 2)){{{word} % 8, {word} / 8 % 8}}");
        let (a, b) = (pair("uk_f16", "a"), pair("uk_f16", "b"));
        let products = |a: u32, b: u32| a % 8 * (b % 8) + a / 8 % 8 * (b / 8 % 8);
        let sum = move |a, b, c: u32| products(a, b) + c % 64;
        cases.each(format!("__builtin_amdgcn_fdot2({a}, {b}, c % 64, false)"), sum);
        cases.each(format!("__builtin_amdgcn_fdot2(-{a}, {b}, 200, false)"), move |a, b, _| {
            200 - products(a, b)
        });
        if is_new {
            cases.each(format!("__builtin_amdgcn_fdot2_f16_f16({a}, {b}, c % 64)"), sum);
            let [a, b] = ["a", "b"]
                .map(|word| format!("AS(UK_VECTOR(short, 2), ({}))", pair("uk_bf16", word)));
            cases.each(format!("__builtin_amdgcn_fdot2_f32_bf16({a}, {b}, c % 64, false)"), sum);
        }
    });
}

#[test]
fn parts_of_words() {
    check(|cases| {
        let distances = |a, b, bits| {
            let pairs = elements(a, bits, false).zip(elements(b, bits, false));
            pairs.map(|(a, b)| ((a - b).unsigned_abs() as u32, b))
        };
        for (name, bits, shift, skips_zero) in [
            ("sad_u8", 8, 0, false),
            ("sad_hi_u8", 8, 16, false),
            ("sad_u16", 16, 0, false),
            ("msad_u8", 8, 0, true),
        ] {
            cases.each(format!("__builtin_amdgcn_{name}(a, b, c)"), move |a, b, c| {
                let counted = distances(a, b, bits).filter(|pair| pair.1 != 0 || !skips_zero);
                c.wrapping_add(counted.map(|pair| pair.0).sum::<u32>() << shift)
            });
        }
        cases.each("__builtin_amdgcn_lerp(a, b, c)", |a, b, c| {
            let [a, b, c] = [a, b, c].map(|word| word.to_le_bytes().map(u16::from));
            u32::from_le_bytes([0, 1, 2, 3].map(|at| ((a[at] + b[at] + c[at] % 2) / 2) as u8))
        });
        cases.each("AS(uk_u32, __builtin_amdgcn_cvt_pk_i16(a, b))", |a, b, _| {
            let [low, high] = [a, b].map(|word| saturated(first(word, 32, true), 16, true));
            high << 16 | low
        });
        for (name, bits, is_signed) in [("v_mad_u32_u24", 24, false), ("v_mad_i32_i24", 24, true)] {
            cases.each(format!(r#"ASM("{name} %0, %1, %2, %0 clamp")"#), move |a, b, c| {
                let product = first(a, bits, is_signed) * first(b, bits, is_signed);
                saturated(product + first(c, 32, is_signed), 32, is_signed)
            });
        }
        cases.each(r#"ASM("v_pk_mad_i16 %0, %1, %2, %0 clamp")"#, |a, b, c| {
            let half = |at: u32| {
                let [a, b, c] = [a, b, c].map(|word| first(word >> at, 16, true));
                saturated(a * b + c, 16, true) << at
            };
            half(0) | half(16)
        });
        cases.each("__builtin_elementwise_sub_sat(a, 0x12345678u)", |a, _, _| {
            a.saturating_sub(0x1234_5678)
        });
        if cases.is_for(&["gfx9", "gfx10"]) {
            sdwa(cases);
        }
    });
}

fn sdwa(cases: &mut Cases) {
    let parts = [("BYTE_0", 0, 8), ("BYTE_2", 16, 8), ("BYTE_3", 24, 8), ("WORD_1", 16, 16)];
    for (index, (to, at, bits)) in parts.into_iter().enumerate() {
        let (from, from_at, from_bits) = parts[(index + 1) % parts.len()];
        for unused in ["PAD", "SEXT", "PRESERVE"] {
            let code = format!(
                r#"ASM("v_xor_b32_sdwa %0, sext(%1), %2 dst_sel:{to} dst_unused:UNUSED_{unused} src0_sel:{from} src1_sel:BYTE_1\ns_nop 0")"#
            );
            cases.each(code, move |a, b, c| {
                let result = first(a >> from_at, from_bits, true) as u32 ^ b >> 8 & 0xff;
                let placed = (first(result, bits, unused == "SEXT") << at) as u32;
                placed | if unused == "PRESERVE" { c & !(((1 << bits) - 1) << at) } else { 0 }
            });
        }
    }
}

#[test]
fn scalar_masks() {
    check(|cases| {
        let settle = if cases.is_for(&["gfx12"]) { r"\ns_wait_alu 0xfffe" } else { "" };
        let mut case = |text: &str, expected: fn(u32) -> u32| {
            let code = format!(
                r#"({{ uk_u32 d = 9; __asm__("{text}{settle}" : "+s"(d) : "s"(__builtin_amdgcn_readlane(a & b & c, 3)) : "scc"); d; }})"#
            );
            cases.across(code, move |wave, _| expected(wave.a[3] & wave.b[3] & wave.c[3]));
        };
        case("s_wqm_b32 %0, %1", |x| ((x | x >> 1 | x >> 2 | x >> 3) & 0x1111_1111) * 15);
        case("s_quadmask_b32 %0, %1", |x| {
            elements(x, 4, false).zip(0..).map(|(quad, at)| u32::from(quad != 0) << at).sum()
        });
        case(r"s_cmp_eq_u32 0, 0\ns_cmov_b32 %0, %1", |x| x);
        case(r"s_cmp_eq_u32 0, 1\ns_cmov_b32 %0, %1", |_| 9);
        case(r"s_cmp_eq_u32 0, 0\ns_cmovk_i32 %0, 0x8001", |_| 0xffff_8001);
        case(r"s_cmp_eq_u32 0, 1\ns_cmovk_i32 %0, 0x8001", |_| 9);
    });
}

#[test]
fn transcendentals_are_within_an_ulp() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function); 7] = [
        ("rcpf", |x| 1.0 / x),
        ("rsqf", |x| x.powf(-0.5)),
        ("sqrtf", |x| x.powf(0.5)),
        ("exp2f", f64::exp2),
        ("logf", f64::log2),
        ("sinf", |turns| (turns * TAU).sin()),
        ("cosf", |turns| (turns * TAU).cos()),
    ];
    let line = |(row, (name, _))| format!("out[{row} * 32 + t] = __builtin_amdgcn_{name}(in[t]);");
    let source = format!(
        "UK_KERNEL void k(UK_GLOBAL const float *in, UK_GLOBAL float *out) {{ uk_u32 t = uk_thread_id_x(); {} }}",
        functions.into_iter().enumerate().map(line).collect::<String>()
    );
    let inputs: Vec<f32> = (0..32).map(|step| 0.001 * 1.43_f32.powi(step)).collect();
    for target in targets() {
        let (input, out) = (Buffer::new(&inputs), Buffer::zeroed(128 * functions.len()));
        load(target, &source, &[])
            .launch("k")
            .threads([32, 1, 1])
            .arg(&input)
            .arg(&out)
            .run()
            .unwrap();
        for ((name, function), row) in functions.iter().zip(out.to_vec::<f32>().chunks(32)) {
            for (&x, &result) in inputs.iter().zip(row) {
                let error = f64::from(result) / function(x.into()) - 1.0;
                assert!(error.abs() <= f32::EPSILON.into(), "{target}: {name}({x}) is {result}");
            }
        }
    }
}

#[test]
fn what_only_some_archs_have() {
    check(|cases| {
        let bytes = |values: [i64; 2], is_signed| {
            saturated(values[0], 8, is_signed) | saturated(values[1], 8, is_signed) << 8
        };
        if cases.is_for(&["gfx9", "gfx10"]) {
            cases.each(r#"(uk_u16)ASM("v_sat_pk_u8_i16 %0, %1")"#, move |a, _, _| {
                bytes([a, a >> 16].map(|half| first(half, 16, true)), false)
            });
        }
        if cases.is_for(&["gfx950"]) {
            for (name, is_signed) in [("i8", true), ("u8", false)] {
                let code = format!("(uk_u16)__builtin_amdgcn_ashr_pk_{name}_i32(a, b, c)");
                cases.each(code, move |a, b, c| {
                    bytes([a, b].map(|word| first(word, 32, true) >> (c % 32)), is_signed)
                });
            }
        }
        if cases.is_for(&["gfx1"]) {
            let name = if cases.is_for(&["gfx10"]) { "legacy" } else { "dx9_zero" };
            // Zero times infinity, plus one.
            cases.each(format!(r#"ASM("v_fma_{name}_f32 %0, 0, 0x7f800000, 1.0")"#), |_, _, _| {
                1_f32.to_bits()
            });
        }
        if cases.is_for(&["gfx12"]) {
            let code = r#"({ float d; __asm__("s_wait_alu 0\nv_s_rcp_f32 %0, -|%1|\ns_wait_alu 0" : "=s"(d) : "s"(-4.0f)); AS(uk_u32, d); })"#;
            cases.each(code, |_, _, _| (-0.25_f32).to_bits());
        }
    });
}
