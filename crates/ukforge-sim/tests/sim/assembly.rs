//! Instructions that no C reaches, with results worked out from their definitions.

use ukforge_sim::Buffer;

use crate::{SIMULATOR, assemble, target};

/// Runs `body` in one lane, on a buffer that holds 100, 101 and so on, and gives that and `v1`.
fn run(arch: &str, body: &str) -> (Vec<u32>, u32) {
    let store = "s_nop 7; v_mov_b32 v63, 0; global_store_dword v63, v1, s[0:1] offset:60";
    let program = SIMULATOR.load(&assemble(target(arch), &format!("{body}; {store}"))).unwrap();
    let data = Buffer::new(&Vec::from_iter(100..116_u32));
    let launch = program.launch("k").threads([1, 1, 1]).arg(&data).checks(false);
    launch.run().unwrap_or_else(|error| panic!("{error}\n{body}"));
    let mut words = data.to_vec();
    let result = words.pop().unwrap();
    (words, result)
}

fn check(arch: &str, cases: &[(&str, u32)]) {
    for (body, expected) in cases {
        let result = run(arch, body).1;
        assert!(result == *expected, "{result:#x} is not {expected:#x} on {arch}: {body}");
    }
}

#[test]
#[rustfmt::skip]
fn scaled_conversions_use_only_the_exponent_of_their_scale() {
    // In E4M3, 0x38 is 1 and 0x44 is 3. In E2M1, 5 is 3 and 0xf is -6. 0x40a00000 is 5.
    check("gfx950", &[
        ("v_mov_b32 v1, -1; v_mov_b32 v2, 12.0; v_mov_b32 v3, 0x40a00000; v_cvt_scalef32_pk_fp8_f32 v1, 4.0, v2, v3", 0xffff_4438),
        ("v_mov_b32 v1, 0; v_cvt_scalef32_pk_fp8_f32 v1, 1.0, -1.0, 1.0 op_sel:[0,0,0,1]", 0xb838_0000),
        ("v_mov_b32 v2, 0x440000; v_cvt_scalef32_f32_fp8 v1, v2, 4.0 op_sel:[0,1,0]", 12_f32.to_bits()),
        ("v_mov_b32 v2, 0xf500; v_cvt_scalef32_pk_f16_fp4 v1, v2, 0.5 op_sel:[1,0,0]", 0xc200_3e00),
        ("v_mov_b32 v1, 0; v_mov_b32 v2, -1000.0; v_mov_b32 v3, 2.5; v_cvt_scalef32_pk_fp4_f32 v1, v3, v2, 1.0 op_sel:[0,0,1,0]", 0xf400),
        // The sixth element of 6 bits runs from the first register into the second.
        ("v_mov_b32 v2, 0xc0000000; v_mov_b32 v3, 7; v_cvt_scalef32_pk32_f32_fp6 v[8:39], v[2:7], 2.0; v_mov_b32 v1, v13", 15_f32.to_bits()),
    ]);
}

#[test]
fn vskip_passes_over_vector_instructions_alone() {
    let skipping = |bit| {
        format!(
            "v_mov_b32 v1, 1; s_mov_b32 s4, 0; s_setvskip 4, {bit}; v_add_u32 v1, 2, v1; \
             s_add_u32 s4, s4, 8; s_setvskip 0, 0; v_add_u32 v1, s4, v1"
        )
    };
    check("gfx942", &[(&skipping(2), 9), (&skipping(34), 9), (&skipping(1), 11)]);
}

#[test]
#[rustfmt::skip]
fn stochastic_rounding_goes_up_when_the_random_bits_fill_the_step() {
    // 1.03125 is a quarter of the way from 1 to the next in E4M3, and 1 + 2^-9 in bf16.
    let fp8 = |random: &str| format!("v_mov_b32 v1, 0; v_mov_b32 v2, 1.03125; v_mov_b32 v3, {random}; v_cvt_sr_fp8_f32 v1, v2, v3");
    let bf16 = |random: &str| format!("v_mov_b32 v1, 0; v_mov_b32 v2, 0xbf804000; v_mov_b32 v3, {random}; v_cvt_sr_bf16_f32 v1, v2, v3");
    check("gfx950", &[
        (&fp8("0xbfffffff"), 0x38), (&fp8("0xc0000000"), 0x39),
        (&bf16("0xbfffffff"), 0xbf80), (&bf16("0xc0000000"), 0xbf81),
        ("v_prng_b32 v1, 0x80000001", 2 ^ 197),
    ]);
    check("gfx1201", &[(&(fp8("0xc0000000") + " byte_sel:2"), 0x39_0000)]);
}

#[test]
#[rustfmt::skip]
fn fp8_overflows_to_nan_unless_the_mode_saturates() {
    let convert = "v_mov_b32 v1, 0; v_mov_b32 v2, 1000.0; v_cvt_pk_fp8_f32 v1, v2, 0";
    let saturating = format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1; {convert}");
    check("gfx950", &[(convert, 0x7f), (&saturating, 0x7e)]);
    check("gfx942", &[(convert, 0x80), (&saturating, 0x7f)]);
}

#[test]
#[rustfmt::skip]
fn an_output_modifier_is_ignored_in_ieee_mode_before_gfx12() {
    let doubled = "v_add_f32_e64 v1, 1.0, 2.0 mul:2";
    let plain_mode = format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 6), 0; {doubled}");
    check("gfx1100", &[(doubled, 3_f32.to_bits()), (&plain_mode, 6_f32.to_bits())]);
    check("gfx1201", &[(doubled, 6_f32.to_bits())]);
}

#[test]
#[rustfmt::skip]
fn div_scale_sets_vcc_by_the_exponents() {
    let vcc = |n: &str, d: &str| format!("v_mov_b32 v2, {n}; v_mov_b32 v3, {d}; v_div_scale_f32 v4, vcc_lo, v2, v3, v2; v_mov_b32 v1, vcc_lo");
    check("gfx1100", &[(&vcc("2.0", "0"), 1), (&vcc("0", "2.0"), 1), (&vcc("0x800000", "1.0"), 1), (&vcc("2.0", "1.0"), 0)]);
}

#[test]
#[rustfmt::skip]
fn arithmetic_for_graphics_and_for_reducing_angles() {
    check("gfx942", &[
        ("v_cubeid_f32 v1, 1.0, -4.0, 2.0", 3_f32.to_bits()),
        ("v_cubesc_f32 v1, -4.0, 1.0, 2.0", 2_f32.to_bits()),
        ("v_cubetc_f32 v1, 1.0, -4.0, 2.0", (-2_f32).to_bits()),
        ("v_cubema_f32 v1, 1.0, -4.0, 2.0", (-8_f32).to_bits()),
        ("v_cvt_pknorm_i16_f32 v1, -4.0, 1.0", 0x7fff_8001),
        ("v_cvt_pk_u8_f32 v1, 4.0, 1, -1", 0xffff_04ff),
        ("v_mov_b32 v2, 0x04030201; v_mov_b32 v3, 5; v_mqsad_u32_u8 v[8:11], v[2:3], 1, v[4:7]; v_sub_u32 v1, v11, v7", 3),
        ("v_trig_preop_f64 v[2:3], 1.0, 0; v_mov_b32 v1, v3", (std::f64::consts::FRAC_2_PI.to_bits() >> 32) as u32),
    ]);
    check("gfx1201", &[("v_mov_b32 v2, 0x44383838; v_dot4_f32_fp8_fp8 v1, v2, v2, 1.0", 13_f32.to_bits())]);
}

#[test]
#[rustfmt::skip]
fn lds_counts_exchanges_pairs_and_adds_the_lane() {
    let after = |body: &str| format!("s_mov_b32 m0, 8; v_mov_b32 v2, 8; v_mov_b32 v3, 50; v_mov_b32 v4, 60; ds_write2_b32 v2, v3, v4 offset1:1; {body}");
    check("gfx942", &[
        (&after("ds_append v1; ds_append v1"), 51),
        (&after("ds_consume v1 offset:4; ds_read_addtid_b32 v1 offset:4"), 59),
        (&after("ds_wrxchg2_rtn_b32 v[6:7], v2, v2, v2 offset1:1; v_mov_b32 v1, v7"), 60),
        (&after("ds_wrap_rtn_b32 v1, v2, v4, v2; ds_read_b32 v1, v2"), 58),
    ]);
}

#[test]
fn scalar_stores_and_atomics_reach_memory() {
    let body = "s_mov_b32 s4, 7; s_mov_b32 s5, 8; s_store_dwordx2 s[4:5], s[0:1], 4; \
        s_atomic_add s4, s[0:1], 12 glc; v_mov_b32 v1, s4";
    let (words, old) = run("gfx942", body);
    assert_eq!((&words[..5], old), (&[100, 7, 8, 110, 104][..], 103));
}

#[test]
#[rustfmt::skip]
fn clocks_count_the_instructions_of_their_wave() {
    check("gfx942", &[("s_memtime s[4:5]; v_nop; v_nop; s_memrealtime s[6:7]; s_sub_u32 s4, s6, s4; v_mov_b32 v1, s4", 3)]);
    check("gfx1201", &[("s_getreg_b32 s4, hwreg(HW_REG_SHADER_CYCLES_LO); s_sendmsg_rtn_b64 s[6:7], sendmsg(MSG_RTN_GET_REALTIME); v_sub_nc_u32 v1, s6, s4", 1)]);
}

#[test]
#[rustfmt::skip]
fn register_files_follow_the_arch() {
    // The AGPRs of this kernel start at row 64.
    check("gfx942", &[("v_accvgpr_write_b32 a2, 9; v_mov_b32 v1, v66", 9)]);
    check("gfx1250", &[("v_mov_b32 v2, 1; s_set_vgpr_msb 0xc0; v_mov_b32 v2, 2; s_set_vgpr_msb 0x0c; v_sub_nc_u32 v1, v2, v2; s_set_vgpr_msb 0", u32::MAX)]);
}

#[test]
fn a_d16_load_clears_the_other_half_only_with_sram_ecc() {
    let body = "v_mov_b32 v1, -1; v_mov_b32 v2, 0; global_load_short_d16_hi v1, v2, s[0:1]";
    check("gfx942", &[(body, 100 << 16)]);
    check("gfx1030", &[(body, (100 << 16) + 0xffff)]);
}
