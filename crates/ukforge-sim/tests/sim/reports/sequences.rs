//! Sequences of assembly with a gap, marked `@`. With it empty there is a report, and filled none.

use ukforge_sim::{Buffer, Fault, FaultKind};

use super::{fault_of, lanes};
use crate::{SIMULATOR, assemble, target};

/// Two waves run `body`, with `v1` at a word of its own for each thread, and `v2` at the other wave's.
fn run(arch: &str, body: &str) -> Option<Fault> {
    let (target, wave_bytes) = (target(arch), 4 * lanes(target(arch)));
    let set_up = format!("v_lshlrev_b32 v1, 2, v0; v_xor_b32 v2, {wave_bytes}, v1; s_nop 7");
    let program = SIMULATOR.load(&assemble(target, &format!("{set_up}; {body}"))).unwrap();
    let data = Buffer::zeroed(4096).named("data");
    let launch = program.launch("k").threads([2 * lanes(target), 1, 1]).arg(&data);
    fault_of(launch.skip_check(FaultKind::Uninitialised).run())
}

/// Each case has an arch, a body, what fills its gap, and a part of the report.
fn check(kind: FaultKind, cases: &[(&str, &str, &str, &str)]) {
    for &(arch, body, cure, message) in cases {
        let fault =
            run(arch, &body.replace('@', "")).unwrap_or_else(|| panic!("no report: {body}"));
        assert!(fault.kind == kind && fault.message.contains(message), "{fault}\n{body}");
        assert!(kind != FaultKind::Hazard || fault.message.contains("\n  rule   "), "{fault}");
        assert_eq!(run(arch, &body.replace('@', cure)), None, "{body}");
    }
}

/// Points M0 at the wave's own part of LDS, and makes `s[4:7]` a resource for the buffer.
const FOR_COPIES: &str = "v_readfirstlane_b32 s8, v1; s_mov_b32 m0, s8; s_mov_b64 s[4:5], s[0:1]; \
    s_mov_b32 s6, 4096; s_mov_b32 s7, 0x20000; s_nop 4";

#[test]
#[rustfmt::skip]
fn lds_is_pending_until_the_wait_for_it() {
    let load = format!("{FOR_COPIES}; global_load_lds_dword v1, s[0:1]");
    let barrier = "s_barrier_signal -1; s_barrier_wait -1";
    check(FaultKind::MissingWait, &[
        ("gfx942", &format!("{load}; @; ds_read_b32 v3, v1"), "s_waitcnt vmcnt(0)", "no wait for the load into it"),
        ("gfx942", &format!("{load}; @; ds_write_b32 v1, v0"), "s_waitcnt vmcnt(0)", "overwrites offset 0 of LDS"),
        ("gfx950", &format!("{load}; @; s_barrier; s_waitcnt vmcnt(0); ds_read_b32 v3, v2"), "s_waitcnt vmcnt(0)", "wave 1 did not wait for its load"),
        ("gfx950", &format!("{load}; global_load_dword v4, v1, s[0:1]; s_waitcnt vmcnt(2); @; ds_read_b32 v3, v1"), "s_waitcnt vmcnt(1)", "no wait"),
        ("gfx942", "ds_write_b32 v1, v0; @; s_barrier; ds_read_b32 v3, v2", "s_waitcnt lgkmcnt(0)", "did not wait for its write"),
        ("gfx942", "ds_read_b32 v3, v2; @; s_barrier; ds_write_b32 v1, v0", "s_waitcnt lgkmcnt(0)", "did not wait for its read"),
        ("gfx1250", &format!("global_load_async_to_lds_b32 v1, v1, s[0:1]; s_wait_loadcnt 0; @; {barrier}; ds_load_b32 v3, v2"), "s_wait_asynccnt 0", "its load"),
        ("gfx1250", "global_store_async_from_lds_b32 v1, v1, s[0:1]; @; ds_store_b32 v1, v0", "s_wait_asynccnt 0", "the store from it"),
    ]);
}

#[test]
#[rustfmt::skip]
fn some_loads_keep_no_order() {
    let flat = "v_mov_b32 v6, s0; v_mov_b32 v7, s1; flat_load_dword v3, v[6:7]; flat_load_dword v4, v[6:7]";
    let twice = "global_load_dword v3, v1, s[0:1]; @; global_load_dword v3, v2, s[0:1]";
    check(FaultKind::MissingWait, &[
        ("gfx942", &format!("{flat}; s_waitcnt vmcnt(1); @; v_mov_b32 v5, v3"), "s_waitcnt vmcnt(0)", "only a count of 0"),
        ("gfx1201", twice, "s_wait_loadcnt 0", "overwrites v3"),
    ]);
    assert_eq!(run("gfx1100", &twice.replace('@', "")), None);
}

#[test]
#[rustfmt::skip]
fn what_only_llvm_is_cautious_about_is_no_fault() {
    for (arch, body) in [
        ("gfx942", "v_add_co_u32 v3, vcc, v0, v1; v_addc_co_u32 v4, vcc, v0, v1, vcc"),
        ("gfx942", "v_cmp_eq_u32 vcc, 0, v0; v_cndmask_b32 v3, v0, v1, vcc"),
        ("gfx942", &format!("{FOR_COPIES}; s_mov_b32 m0, s8; buffer_load_dword v1, s[4:7], 0 offen lds")),
        ("gfx1100", "global_load_d16_hi_b16 v3, v1, s[0:1]; global_store_b16 v1, v3, s[0:1] offset:1024"),
    ] {
        assert_eq!(run(arch, body), None, "{body}");
    }
}

#[test]
#[rustfmt::skip]
fn hazards_on_cdna() {
    let long = "v_mfma_f32_32x32x64_f8f6f4 v[32:47], v[8:15], v[8:15], 0; s_nop 15; s_nop 2; @; v_mov_b32 v3, v32";
    let short = "v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[8:9], v[4:7]";
    check(FaultKind::Hazard, &[
        ("gfx942", "v_readfirstlane_b32 s8, v1; s_mov_b32 m0, s8; @; global_load_lds_dword v1, s[0:1]", "s_nop 0", "uses m0"),
        ("gfx90a", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3; @; s_getreg_b32 s4, hwreg(HW_REG_MODE)", "s_nop 1", "uses MODE"),
        ("gfx950", "v_cvt_pk_fp8_f32 v3, v0, v0 op_sel:[0,0,1]; @; v_cvt_pk_fp8_f32 v3, v0, v0", "s_nop 0", "keeps a part of v3"),
        ("gfx950", &format!("{FOR_COPIES}; v_lshlrev_b32 v1, 4, v0; s_mov_b32 s9, 0; buffer_store_dwordx4 v[4:7], v1, s[4:7], s9 offen; @; v_mov_b32 v4, 0"), "s_nop 0", "pass 0 as its scalar one"),
        ("gfx950", long, "s_nop 0", "the compiler is at fault: LLVM 22 and earlier never leave more than 19"),
        ("gfx950", &format!("v_mfma_f32_16x16x32_f16 v[4:7], v[8:11], v[8:11], 0; @; {short}"), "s_nop 5", "its own accumulator"),
        ("gfx9-4-generic", &format!("{short}; s_nop 6; @; v_mov_b32 v3, v4"), "s_nop 0", "Compile for each arch"),
        ("gfx942", &format!("{short}; s_call_b64 s[4:5], 0; @; v_mov_b32 v3, v4"), "s_nop 5", "across a call"),
    ]);
}

#[test]
#[rustfmt::skip]
fn errata_of_rdna() {
    let mask = "v_cndmask_b32 v3, v0, v1, s[4:5]; s_mov_b64 s[4:5], 0; @; v_mov_b32 v4, s4";
    check(FaultKind::Hazard, &[
        ("gfx1010", "global_load_dword v3, v1, s[0:1]; @; s_mov_b32 s0, 0", "v_nop", "vmem-to-scalar"),
        ("gfx1010", "s_load_dword s4, s[0:1]; @; v_readfirstlane_b32 s0, v0", "s_mov_b32 null, 0", "smem-to-vector"),
        ("gfx1010", "s_mov_b32 s4, exec_lo; @; v_cmpx_eq_u32 v0, v0", "s_waitcnt_depctr 0xfffe", "exec-war"),
        ("gfx1010", "ds_read_b32 v3, v1; s_branch 0; @; global_load_dword v4, v1, s[0:1]", "s_waitcnt_vscnt null, 0", "lds-branch"),
        ("gfx1010", "global_load_dword v4, v1, s[0:1]; s_branch 0; @; ds_read_b32 v3, v1", "s_waitcnt_vscnt null, 0", "lds-branch"),
        ("gfx1030", "global_atomic_fmax v1, v0, s[0:1]; s_nop 1; @; s_denorm_mode 15", "s_nop 0", "floating-point atomic"),
        ("gfx1100", "v_cmpx_eq_u32 v0, v0; v_nop; @; v_permlane16_b32 v3, v0, 0, 0", "v_mov_b32 v0, v0", "vcmpx-permlane"),
        ("gfx1100", "v_rcp_f32 v3, v0; @; v_mov_b32 v4, v3", "s_waitcnt_depctr 0xfff", "trans-use"),
        ("gfx1100/64", mask, "s_waitcnt_depctr 0xfffe", "lane mask"),
        ("gfx1100/64", "v_mov_b32 v3, 0; s_mov_b64 exec, -1; v_mov_b32 v4, 0; @; v_add_f32 v5, v3, v4", "s_waitcnt_depctr 0xfff", "EXEC changes"),
        ("gfx1201", "v_mov_b32 v3, s4; s_mov_b32 s4, 0; @; v_mov_b32 v4, s4", "s_wait_alu 0xfffe", "from version 20"),
        ("gfx1201", "v_mov_b32 v3, s4; v_readfirstlane_b32 s4, v0; @; v_mov_b32 v4, s4", "s_wait_alu 0xf1ff", "from version 20"),
        ("gfx1250", "v_wmma_f32_16x16x32_f16 v[8:15], v[16:23], v[16:23], 0; v_nop; v_nop; v_nop; @; v_mov_b32 v3, v8", "v_nop", "3 of the 4"),
        ("gfx1250", "v_rcp_f32 v3, v0; @; v_mov_b32 v4, v3", "v_nop", "transcendental"),
    ]);
    assert_eq!(run("gfx1151", "v_rcp_f32 v3, v0; v_mov_b32 v4, v3"), None);
}

#[test]
#[rustfmt::skip]
fn waves_of_a_workgroup_race_in_global_memory() {
    let store = "v_add_u32 v3, 1, v0; global_store_dword v1, v3, s[0:1]";
    let split = "v_add_nc_u32 v3, 1, v0; s_barrier_signal -1; ds_store_b32 v1, v3; s_wait_dscnt 0; s_barrier_wait -1; @; ds_load_b32 v4, v2";
    check(FaultKind::Race, &[
        ("gfx942", &format!("{store}; @; global_load_dword v4, v2, s[0:1]"), "s_barrier", "offset 256 of `data`"),
        ("gfx942", &format!("{store}; @; global_store_byte v2, v3, s[0:1]"), "s_barrier", "which wave 0 writes"),
        ("gfx1201", split, "s_barrier_signal -1; s_barrier_wait -1", "of LDS"),
    ]);
    // Waves that store the same, or only update atomically, do not race.
    assert_eq!(run("gfx942", "v_mov_b32 v3, 4; global_store_dword v3, v3, s[0:1]"), None);
    assert_eq!(run("gfx942", "v_mov_b32 v3, 4; global_atomic_add v3, v0, s[0:1]"), None);
}

#[test]
fn a_register_beyond_the_allocation_and_a_buffer_with_no_format_are_reported() {
    for (arch, body, message) in [
        ("gfx1100", "v_mov_b32 v128, 0", "uses v128, but the kernel's descriptor gives a wave 128"),
        ("gfx942", "v_accvgpr_write_b32 a64, 0", "gives a wave 64 AGPRs"),
        ("gfx942", "s_mov_b32 s80, 0", "uses s80"),
    ] {
        let fault = run(arch, body).unwrap();
        assert!(fault.kind == FaultKind::OutOfBounds && fault.message.contains(message), "{fault}");
    }
    let body =
        format!("{FOR_COPIES}; s_mov_b32 s7, 0; @; buffer_load_dword v3, v1, s[4:7], 0 offen");
    check(FaultKind::Undefined, &[("gfx950", &body, "s_mov_b32 s7, 0x20000", "format 0")]);
}
