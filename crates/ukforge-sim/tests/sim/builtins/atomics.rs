//! Every atomic, in global memory and in LDS.

use ukforge_sim::Buffer;

use super::{Cases, check, lanes, words};
use crate::{load, targets};

type Combine = fn(old: i128, data: i128) -> i128;

/// The first three are for floating-point numbers too.
const OPERATIONS: [(&str, Combine); 8] = [
    ("fetch_add", |old, data| old + data),
    ("fetch_min", i128::min),
    ("fetch_max", i128::max),
    ("fetch_sub", |old, data| old - data),
    ("fetch_and", |old, data| old & data),
    ("fetch_or", |old, data| old | data),
    ("fetch_xor", |old, data| old ^ data),
    ("exchange_n", |_, data| data),
];

/// Each lane has a cell of its own, `p`. The result mixes what `update` returns with what it leaves.
fn case(
    cases: &mut Cases,
    cell: &str,
    of: &str,
    [old, update]: [&str; 2],
    expected: impl Fn(u32, u32, u32) -> [u64; 2] + 'static,
) {
    let wide = if of.starts_with("uk_f") { "(uk_i32)" } else { "" };
    let code = format!(
        "({{ UK_SHARED uk_u64 cells[64]; typedef {of} T; __auto_type p = {cell}; *(volatile __typeof__(*p) *)p = {old};
            uk_u64 mixed = (uk_u64){wide}({update}) * 3; mixed += {wide}*(volatile __typeof__(*p) *)p; mixed ^ mixed >> 32; }})"
    );
    cases.each(code, move |a, b, c| {
        let [returned, left] = expected(a, b, c);
        let mixed = returned.wrapping_mul(3).wrapping_add(left);
        (mixed ^ mixed >> 32) as u32
    });
}

#[test]
fn each_returns_the_old_value_and_leaves_the_new() {
    check(|cases| {
        // The inputs have been read, so their memory is free. With one wave, LDS needs no barrier.
        for cell in ["(UK_GLOBAL T *)((UK_GLOBAL uk_u64 *)in + t)", "(UK_LDS T *)(cells + t)"] {
            integers(cases, cell);
            for of in ["uk_f32", "uk_f64"] {
                for (name, combine) in OPERATIONS.into_iter().take(3) {
                    let update = format!(
                        "__scoped_atomic_{name}(p, (short)b, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)"
                    );
                    case(cases, cell, of, ["(short)a", &update], move |a, b, _| {
                        let [old, data] = [a, b].map(|word| i128::from(word as i16));
                        [old as u64, combine(old, data) as u64]
                    });
                }
            }
        }
    });
}

fn integers(cases: &mut Cases, cell: &str) {
    type Wrap = fn(i128) -> i128;
    let types: [(&str, Wrap); 4] = [
        ("uk_u32", |value| (value as u32).into()),
        ("uk_i32", |value| (value as i32).into()),
        ("uk_u64", |value| (value as u64).into()),
        ("uk_i64", |value| (value as i64).into()),
    ];
    let (old, data) = ("(uk_u64)c << 32 | a", "(T)((uk_u64)a << 32 | b)");
    for (of, wrap) in types {
        let mut add = |update: String, combine: Combine| {
            case(cases, cell, of, [old, &update], move |a, b, c| {
                let [old, data] = [(c, a), (a, b)]
                    .map(|(high, low)| wrap(i128::from(high) << 32 | i128::from(low)));
                [old as u64, wrap(combine(old, data)) as u64]
            });
        };
        let is_signed = of.starts_with("uk_i");
        for (name, combine) in OPERATIONS {
            if !is_signed || name.starts_with("fetch_m") {
                add(format!("__atomic_{name}(p, {data}, __ATOMIC_RELAXED)"), combine);
            }
        }
        if is_signed {
            continue;
        }
        add(format!("__sync_val_compare_and_swap(p, (T)({old}) & ~1ull, {data})"), |old, data| {
            if old % 2 == 0 { data } else { old }
        });
        let wrapping = |name| {
            format!(
                r#"__builtin_amdgcn_atomic_{name}{}((T *)p, {data}, __ATOMIC_RELAXED, "")"#,
                &of[4..]
            )
        };
        add(wrapping("inc"), |old, data| if old >= data { 0 } else { old + 1 });
        add(wrapping("dec"), |old, data| if old == 0 || old > data { data } else { old - 1 });
    }
}

/// LLVM makes one atomic of a wave's, with a scan that it wrote for the hardware.
#[test]
fn llvms_wave_scans_agree_with_a_loop() {
    let source = "UK_KERNEL void k(UK_GLOBAL const uk_u32 *in, UK_GLOBAL uk_u32 *totals, UK_GLOBAL uk_u32 *out) {
        uk_u32 t = uk_thread_id_x(), x = in[t];
        if (x % 5 == 0) return;
        out[2 * t] = __atomic_fetch_add(totals, x, __ATOMIC_RELAXED);
        out[2 * t + 1] = __atomic_fetch_max(totals + 1, x >> (31 - t / 2), __ATOMIC_RELAXED);
        __atomic_fetch_xor(totals + 2, x, __ATOMIC_RELAXED);
    }";
    let inputs = words(3, 64);
    for target in targets() {
        let (mut expected, mut before) = ([7_u32, 0, 0], vec![0; 128]);
        for (t, &x) in inputs[..lanes(target)].iter().enumerate().filter(|(_, x)| *x % 5 != 0) {
            before[2 * t..][..2].copy_from_slice(&expected[..2]);
            let [sum, most, parity] = expected;
            expected = [sum.wrapping_add(x), most.max(x >> (31 - t / 2)), parity ^ x];
        }
        let with_dpp = ["-mllvm", "-amdgpu-atomic-optimizer-strategy=DPP"];
        for (flags, mark) in [(&with_dpp[..], "_dpp"), (&[], "v_writelane")] {
            let program = load(target, source, flags);
            let (input, totals, out) =
                (Buffer::new(&inputs), Buffer::new(&[7, 0, 0]), Buffer::zeroed(512));
            let mut is_used = false;
            let launch = program.launch("k").arg(&input).arg(&totals).arg(&out);
            let outcome = launch.trace(|step| is_used |= step.to_string().contains(mark)).run();
            outcome.unwrap_or_else(|error| panic!("{error}"));
            assert!(is_used, "{target}: no {mark}");
            assert_eq!(totals.to_vec::<u32>(), expected, "{target} {mark}");
            assert_eq!(out.to_vec::<u32>(), before, "{target} {mark}");
        }
    }
}
