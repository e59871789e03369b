//! What holds for any loop, and the rules of issue that AMD's traces show.

use super::{Line, sample_of};
use crate::timing::{Product, Timing};

const MFMA: &str = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]";
const INSTRUCTIONS: [&str; 14] = [
    MFMA,
    "v_add_f32_e32 v0, v1, v2",
    "v_exp_f32_e32 v1, v0",
    "v_pk_mul_f32 v[2:3], v[0:1], v[2:3]",
    "v_cmp_gt_u32_e64 s[2:3], s0, v0",
    "s_add_u32 s0, s0, s1",
    "ds_read_b128 v[0:3], v4",
    "ds_write_b32 v4, v0",
    "global_load_dwordx4 v[0:3], v[4:5], off",
    "global_store_dword v[4:5], v0, off",
    "s_waitcnt vmcnt(1) lgkmcnt(0)",
    "s_barrier",
    "s_setprio 2",
    "s_nop 3",
];

fn estimate(texts: &[&str], groups: usize, steps: usize) -> Timing {
    let product = Product::named("MI300X").unwrap();
    let body: Vec<_> = texts.iter().enumerate().map(|(slot, text)| Line::new(slot, text)).collect();
    sample_of(&body, groups, steps, &product).estimate(&product)
}

#[test]
fn every_instruction_issues_and_every_cycle_of_a_wave_is_accounted_for() {
    let mut random = fastrand::Rng::with_seed(16);
    for _ in 0..300 {
        let length = random.usize(1..30);
        let texts: Vec<_> = (0..length).map(|_| random.choice(INSTRUCTIONS).unwrap()).collect();
        let (groups, steps) = (random.usize(1..4), random.usize(1..6));
        let timing = estimate(&texts, groups, steps);

        assert_eq!(timing.code.len(), length, "{texts:?}");
        assert!(
            timing.code.iter().all(|own| own.count == (4 * groups * steps) as u64),
            "{texts:?}"
        );
        for wave in &timing.timelines {
            assert_eq!(wave.spans[0].start, 0, "{texts:?}");
            assert!(wave.spans.windows(2).all(|two| two[0].end == two[1].start), "{texts:?}");
            assert!(wave.spans.last().unwrap().end <= timing.cycles, "{texts:?}");
        }
        // This MFMA keeps its SIMD's matrix unit for 32 cycles, and the last need not end.
        let products = texts.iter().filter(|&&text| text == MFMA).count() * groups * steps;
        assert!(timing.cycles + 32 >= 32 * products as u64, "{texts:?}");
        assert_eq!(timing.cycles, estimate(&texts, groups, steps).cycles);
    }
}

#[test]
fn packed_floats_wait_for_an_mfma_and_others_run_beside_it() {
    let (plain, packed) = ("v_mul_f32_e32 v8, v8, v9", "v_pk_mul_f32 v[8:9], v[8:9], v[8:9]");
    // The no-op takes the first fetch, which would hide the MFMA.
    let late = |text| estimate(&["s_nop 0", MFMA, text], 1, 1).cycles;
    assert_eq!(late(packed) - late(plain), 28);
}

#[test]
fn a_scalar_instruction_idles_after_a_vector_comparison() {
    let after = |text| estimate(&["s_nop 0", text, "s_add_u32 s8, s8, s9"], 1, 1).cycles;
    assert_eq!(after("v_cmp_gt_u32_e64 s[2:3], s0, v0") - after("v_add_f32_e32 v0, v1, v2"), 16);
}
