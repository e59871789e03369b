//! Each kernel is compiled twice: with `bad` it has one fault, and without it has none.

use std::fmt::Write;

use ukforge_sim::{Buffer, FaultKind, Location};
use ukforge_toc::Target;

use super::{fault_of, lanes};
use crate::{load, targets};

/// Thread `t` of 128 has `out[t]` to itself. A fault is expected on the line marked `// at`, and
/// its earlier instruction on the one marked `// after`.
struct Case {
    body: String,
    kind: FaultKind,
    /// The instruction's text has one of these, which are split by `|`.
    instruction: &'static str,
    message: &'static str,
    who: Who,
}

#[derive(Clone, Copy)]
enum Who {
    Thread(u32),
    WaveOf(u32),
}
use Who::{Thread, WaveOf};

fn case(
    kind: FaultKind,
    who: Who,
    instruction: &'static str,
    message: &'static str,
    body: &str,
) -> Case {
    Case { body: body.into(), kind, instruction, message, who }
}

const PRELUDE: &str = r#"
#define LDS(type, count) UK_SHARED volatile type lds[count]
#if defined(__GFX12__)
#define WAIT(old, new) "\n" new " 0"
#else
#define WAIT(old, new) "\ns_waitcnt " old "(0)"
#endif
#define ASM(fault, mend, ...) if (bad) asm volatile(fault : __VA_ARGS__); else asm volatile(mend : __VA_ARGS__)
"#;

fn check(targets: impl IntoIterator<Item = Target>, cases: &[Case]) {
    let (mut source, mut starts) = (String::from(PRELUDE), Vec::new());
    for (number, Case { body, .. }) in cases.iter().enumerate() {
        starts.push(source.lines().count());
        writeln!(
            source,
            "UK_INLINE void case{number}(UK_GLOBAL uk_u32 *out, uk_u32 t, int bad) {{ {body}\n}}"
        )
        .unwrap();
        for bad in 0..2 {
            writeln!(source, "UK_KERNEL void k{number}_{bad}(UK_GLOBAL uk_u32 *out) {{ case{number}(out, uk_thread_id_x(), {bad}); }}").unwrap();
        }
    }
    let mut wrong = Vec::new();
    for target in targets {
        let (program, lanes) = (load(target, &source, &["-g"]), lanes(target));
        for (number, (case, start)) in cases.iter().zip(&starts).enumerate() {
            let run = |bad| {
                let out = Buffer::zeroed(4 * 128).named("out");
                let launch = program.launch(&format!("k{number}_{bad}")).threads([128, 1, 1]);
                fault_of(launch.arg(&out).instruction_limit(20_000).run())
            };
            wrong.extend(run(0).map(|fault| format!("a false report: {fault}\n{}", case.body)));
            let Some(fault) = run(1) else {
                wrong.push(format!("{target}: no report for {}", case.body));
                continue;
            };
            let marked = |mark| {
                let line = case.body.lines().position(|line| line.ends_with(mark))?;
                Some(("test.c".to_owned(), (start + line + 1) as u32))
            };
            let line = |at: &Location| at.source.clone();
            let who = match case.who {
                Thread(thread) => (thread / lanes, Some(thread % lanes)),
                WaveOf(thread) => (thread / lanes, None),
            };
            let found = (
                fault.kind,
                (fault.wave, fault.lane),
                line(&fault.at),
                fault.earlier.as_ref().and_then(line),
            );
            let expected = (case.kind, who, marked("// at"), marked("// after"));
            let is_named =
                case.instruction.split('|').any(|name| fault.at.instruction.contains(name));
            if found != expected || !is_named || !fault.message.contains(case.message) {
                wrong.push(format!("{fault}\nis not {expected:?}: {}", case.message));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

fn targets_in(prefixes: &[&str]) -> Vec<Target> {
    let is_in = |target: &Target| prefixes.iter().any(|it| target.arch().name().starts_with(it));
    targets().into_iter().filter(is_in).collect()
}

#[test]
#[rustfmt::skip]
fn accesses_out_of_bounds() {
    let outside = |who, instruction, message, body| case(FaultKind::OutOfBounds, who, instruction, message, body);
    check(targets(), &[
        outside(Thread(127), "global_store", "writes 4 bytes at offset 512 of `out`, which has 512 bytes", "
            out[t + bad] = t; // at"),
        outside(Thread(70), "global_load", "reads 4 bytes at offset -4 of `out`", "
            uk_u32 x = out[bad && t == 70 ? -1 : (int)t]; // at
            out[t] = x + 1;"),
        outside(Thread(127), "ds_write|ds_store", "offset 512 of LDS, which has 512 bytes", "
            LDS(uk_u32, 128);
            lds[t + bad] = t; // at"),
        outside(Thread(70), "flat_store|scratch_store|buffer_store", "of scratch", "
            volatile uk_u32 own[8];
            own[bad && t == 70 ? 4000 : t % 8] = t; // at"),
        outside(Thread(0), "global_store", "which is read-only", "
            static const uk_u32 table[128] = {1};
            UK_GLOBAL uk_u32 *to = bad ? (UK_GLOBAL uk_u32 *)(uk_u64)table : out;
            asm volatile(\"\" : \"+v\"(to));
            to[t] = t; // at"),
    ]);
}

#[test]
#[rustfmt::skip]
fn every_origin_of_garbage_reaching_every_sink() {
    let origins = [
        ("a value in v100", r#"ASM("v_mov_b32 %0, v100", "v_mov_b32 %0, 1", "=v"(junk) :: "v100");"#),
        ("a value in s70", r#"ASM("v_mov_b32 %0, s70", "v_mov_b32 %0, 1", "=v"(junk) :: "s70");"#),
        ("a value from LDS", "LDS(uk_u32, 128); if (!bad) lds[t] = 1; junk = lds[t];"),
        ("a value from scratch", "volatile uk_u32 own[4]; if (!bad) own[t % 4] = 1; junk = own[t % 4];"),
    ];
    let sinks = [
        (Thread(70), "global_store", "out[t] = x; // at"),
        (Thread(70), "global_store", "out[t ^ (x & 1)] = 0; // at"),
        (Thread(70), "saveexec|v_cmpx|exec", "if (x > 5) // at\n out[t] = 0;"),
        (WaveOf(70), "s_cbranch", "if (uk_wave_read_u32(x, 6) > 5) // at\n out[t] = 0;"),
        (WaveOf(70), "v_movrel|s_set_gpr_idx_on", "UK_VECTOR(uk_u32, 32) row = t; asm volatile(\"\" : \"+v\"(row));
            out[t] = row[uk_wave_read_u32(x, 6) % 32]; // at"),
    ];
    let cases = origins.iter().flat_map(|(message, origin)| sinks.map(|(who, instruction, sink)| {
        let body = format!("uk_u32 junk; {origin}
            uk_u32 x = t == 70 ? junk : 0; asm volatile(\"\" : \"+v\"(x));
            {sink}");
        case(FaultKind::Uninitialised, who, instruction, message, &body)
    }));
    let masked = case(FaultKind::Uninitialised, Thread(0), "global_store", "a result depends", "
        UK_SHARED volatile union { uk_u32 word; uk_u8 byte; } lds[128];
        lds[t].byte = t;
        out[t] = lds[t].word & (bad ? 0x1ff : 0xff); // at");
    check(targets(), &cases.chain([masked]).collect::<Vec<_>>());
}

#[test]
#[rustfmt::skip]
fn races_in_lds() {
    let race = |who, instruction, message, body| case(FaultKind::Race, who, instruction, message, body);
    check(targets(), &[
        race(Thread(70), "ds_read|ds_load", "reads offset 12 of LDS, which wave 0 writes", "
            LDS(uk_u32, 128);
            lds[t] = t; // after
            if (!bad) uk_workgroup_barrier();
            out[t] = lds[t == 70 ? 3 : t]; // at"),
        race(Thread(70), "ds_write|ds_store", "writes offset 280 of LDS, which wave 0 reads", "
            LDS(uk_u32, 128); lds[t] = t; uk_workgroup_barrier();
            out[t] = lds[t == 3 ? 70 : t]; // after
            if (!bad) uk_workgroup_barrier();
            lds[t] = t + 1; // at"),
        // Storing the same value is harmless.
        race(Thread(70), "ds_write|ds_store", "writes offset 0 of LDS, which wave 0 writes", "
            LDS(uk_u32, 1);
            if (t == 3) lds[0] = 5; // after
            asm volatile(\"\");
            if (t == 70) lds[0] = 5 + bad; // at
            if (t == 3 || t == 70) out[t] = lds[0];"),
        // So is sharing a word, even after it was used whole.
        race(Thread(70), "ds_write_b8|ds_store_b8", "writes offset 3 of LDS, which wave 0 writes", "
            UK_SHARED volatile union { uk_u32 words[2]; uk_u8 bytes[8]; } lds;
            if (t == 3) lds.words[!bad] = 1; // after
            if (t == 3 && !bad) lds.bytes[2] = 1;
            if (t == 70) lds.bytes[3] = 2; // at"),
        race(Thread(70), "ds_inc|ds_xor", "atomically updates offset 0 of LDS, which wave 0 writes", "
            LDS(uk_u32, 2);
            if (t == 3) lds[0] = 0; // after
            if (!bad) uk_workgroup_barrier();
            if (t == 70 || !bad) __atomic_fetch_xor(lds + t / 100, 1, __ATOMIC_RELAXED); // at"),
        race(Thread(70), "ds_read|ds_load", "reads offset 0 of LDS, which wave 0 atomically updates", "
            LDS(uk_u32, 2); if (t < 2) lds[t] = 0; uk_workgroup_barrier();
            __atomic_fetch_xor(lds + t / 100, 1, __ATOMIC_RELAXED); // after
            // This is a plain read, and a compare-and-swap loop.
            if (!bad && t % 32 == 0) __atomic_fetch_nand(lds, t, __ATOMIC_RELAXED);
            if (!bad) uk_workgroup_barrier();
            if (t == 70) out[t] = lds[0]; // at"),
    ]);
}

#[test]
#[rustfmt::skip]
fn loads_in_assembly_with_no_wait() {
    let early = |instruction, message, body| case(FaultKind::MissingWait, WaveOf(0), instruction, message, body);
    check(targets(), &[
        early("global_store", "reads v", r#"uk_u32 x;
            ASM("global_load_dword %0, %1, off", "global_load_dword %0, %1, off" WAIT("vmcnt", "s_wait_loadcnt"), "=v"(x) : "v"(out + t)); // after
            out[t] = x; // at"#),
        early("global_store", "reads v", r#"uk_u32 x;
            ASM("ds_swizzle_b32 %0, %1", "ds_swizzle_b32 %0, %1" WAIT("lgkmcnt", "s_wait_dscnt"), "=v"(x) : "v"(t), "s"(out)); // after
            out[t] = x; // at"#),
        early("s_mov_b32", "overwrites s70", r#"
            ASM("s_load_dword s70, %0, 0", "s_load_dword s70, %0, 0" WAIT("lgkmcnt", "s_wait_kmcnt"), : "s"(out) : "s70"); // after
            asm volatile("s_mov_b32 s70, 0" ::: "s70"); // at"#),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_store_counts_among_the_loads_only_on_gfx9() {
    let body = r#"uk_u32 x; UK_GLOBAL uk_u32 *own = out + t;
        #define BOTH "global_load_dword %0, %1, off\nglobal_store_dword %1, %2, off\n"
        #ifdef __GFX9__
        #define COUNTS(a, b) BOTH "s_waitcnt vmcnt(" #a ")"
        #elif defined(__GFX12__)
        #define COUNTS(a, b) BOTH "s_wait_loadcnt " #b
        #else
        #define COUNTS(a, b) BOTH "s_waitcnt vmcnt(" #b ")"
        #endif
        ASM(COUNTS(2, 1), COUNTS(1, 0), "=&v"(x) : "v"(own), "v"(t)); // after
        *own = x; // at"#;
    check(targets(), &[case(FaultKind::MissingWait, WaveOf(0), "global_store", "reads v", body)]);
}

#[test]
#[rustfmt::skip]
fn assembly_with_too_few_wait_states() {
    let close = |instruction, message, body| case(FaultKind::Hazard, WaveOf(0), instruction, message, body);
    check(targets_in(&["gfx9"]), &[
        close("v_accvgpr_read|global_store", "after an MFMA writes it", r#"uk_f32x4 sum = 0; uk_f16x4 one = 1;
            #define MFMA "s_nop 1\nv_mfma_f32_16x16x16f16 %0, %1, %1, %0"
            ASM(MFMA, MFMA "\ns_nop 10", "+a"(sum) : "v"(one)); // after
            ((UK_GLOBAL float *)out)[t] = sum.x; // at"#),
        close("v_mov_b32_dpp", "with 1 of the 2 wait states between; add 1 with `s_nop`", r#"
            asm volatile("v_mov_b32 v100, 1" ::: "v100"); // after
            #define DPP "\nv_mov_b32_dpp v101, v100 row_mirror"
            ASM("s_nop 0" DPP, "s_nop 1" DPP, :: "v101"); // at"#),
        close("v_readlane", "s70 selects a lane", r#"
            asm volatile("s_nop 0\nv_readfirstlane_b32 s70, %0" :: "v"(t) : "s70"); // after
            #define READ "\nv_readlane_b32 s71, %0, s70"
            ASM("s_nop 1" READ, "s_nop 3" READ, : "v"(t) : "s71"); // at"#),
    ]);
    check(targets_in(&["gfx11", "gfx12"]), &[
        close("v_wmma", "add a `v_nop`", r#"
            #define SIZED(sum, factor) "v_wmma_f32_16x16x16_f16 v[" sum "], v[" factor "], v[" factor "], 0"
            #if defined(__GFX11__) && UK_WAVE_SIZE == 32
            #define WMMA SIZED("100:107", "100:107")
            #elif defined(__GFX11__)
            #define WMMA SIZED("100:103", "100:107")
            #elif UK_WAVE_SIZE == 32
            #define WMMA SIZED("100:107", "100:103")
            #else
            #define WMMA SIZED("100:103", "100:101")
            #endif
            asm volatile(WMMA ::: "v107"); // after
            ASM("s_nop 7\n" WMMA, "v_nop\n" WMMA, :: "v107"); // at"#),
    ]);
}

#[test]
#[rustfmt::skip]
fn barriers_traps_runaways_and_the_unknown() {
    check(targets(), &[
        case(FaultKind::Barrier, WaveOf(0), "s_barrier", "has ended without reaching this barrier", "
            if (!bad || t < 64)
                uk_workgroup_barrier(); // at"),
        case(FaultKind::Trap, WaveOf(70), "s_trap", "the kernel traps", "
            if (t == (bad ? 70 : 700))
                __builtin_trap(); // at"),
        case(FaultKind::Runaway, WaveOf(64), "s_branch", "has not ended after 20000 instructions", r#"
            if (t / UK_WAVE_SIZE == 64 / UK_WAVE_SIZE) {
                ASM("s_branch -1", "s_branch 0",); // at
            }"#),
        case(FaultKind::Unsupported, WaveOf(0), "s_sethalt", "`s_sethalt` is not simulated", r#"
            ASM("s_sethalt 1", "",); // at"#),
        case(FaultKind::Unsupported, WaveOf(0), "s_getreg", "`hwreg:GPR_ALLOC` is not simulated", r#"
            ASM("s_getreg_b32 s70, hwreg(5)", "s_getreg_b32 s70, hwreg(1)", :: "s70"); // at"#),
    ]);
}
