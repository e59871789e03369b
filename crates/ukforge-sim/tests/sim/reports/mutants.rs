//! Takes each wait out of compiled code in turn, or weakens it, and expects a report.

use std::{fmt::Write, process::Command};

use ukforge_compiler::{Emit, Input, Options};
use ukforge_sim::{Buffer, FaultKind, Program, Toolchain};
use ukforge_toc::Target;

use super::{fault_of, lanes};
use crate::{COMPILER, SIMULATOR, targets};

/// It has no branch, barrier or call, so every wait is there for a register.
const SOURCE: &str = "
#include <ukforge/device.h>
#define ROUND(x) __builtin_amdgcn_sched_barrier(0); x; __builtin_amdgcn_sched_barrier(0)
UK_KERNEL void victim(UK_GLOBAL float *data) {
    UK_SHARED volatile float lds[256];
    uk_u32 t = uk_thread_id_x();
    ROUND(float a = data[t]; float b = data[t + 64]; float c = data[t + 128]);
    ROUND(lds[t] = a); ROUND(lds[t + 64] = b); ROUND(a = a / c);
    ROUND(b = lds[t ^ 1]; c = lds[(t ^ 2) + 64]);
    ROUND(a += b); ROUND(a = __builtin_amdgcn_sqrtf(a) * c);
    uk_u32 bits = uk_wave_max_u32(__builtin_bit_cast(uk_u32, a));
    a += uk_wave_read_u32(t + bits, __builtin_amdgcn_readfirstlane(t));
#if defined(__GFX9__)
    uk_f16x4 factor = (uk_f16)a;
    uk_f32x4 sum = __builtin_amdgcn_mfma_f32_16x16x16f16(factor, factor, (uk_f32x4)a, 0, 0, 0);
    sum = __builtin_amdgcn_mfma_f32_16x16x4f32(sum.x, a, sum, 0, 0, 0);
    sum = __builtin_amdgcn_mfma_f32_16x16x16f16(factor, factor, sum * 2, 0, 0, 0);
    a = sum.x;
#elif defined(__GFX11__) && UK_WAVE_SIZE == 32
    UK_VECTOR(uk_f16, 16) sum = (uk_f16)bits, zero = 0;
    for (int i = 0; i < 2; ++i) sum = __builtin_amdgcn_wmma_f16_16x16x16_f16_tied_w32(sum, sum, zero, 0);
    a += sum.x;
#elif defined(__GFX12__) && UK_WAVE_SIZE == 32
    UK_VECTOR(uk_f16, 8) sum = (uk_f16)a, zero = 0;
    for (int i = 0; i < 2; ++i) sum = __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(sum, sum, zero);
    a = sum.x;
#endif
    data[t] = a;
}";

/// What may stand for `line`, each a little too weak, and the report that it must cause.
fn weakened(line: &str) -> Option<(FaultKind, Vec<String>)> {
    let (name, operands) = line.split_once(' ').unwrap_or((line, ""));
    let count = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None => text.parse().unwrap(),
    };
    let (kind, weaker) = match name {
        "v_nop" => (FaultKind::Hazard, None),
        "s_nop" => {
            (FaultKind::Hazard, count(operands).checked_sub(1).map(|n| format!("s_nop {n}")))
        }
        "s_waitcnt" => {
            let (start, last) = operands.trim_end_matches(')').rsplit_once('(')?;
            (FaultKind::MissingWait, Some(format!("s_waitcnt {start}({})", count(last) + 1)))
        }
        "s_wait_loadcnt" | "s_wait_dscnt" | "s_wait_kmcnt" => {
            (FaultKind::MissingWait, Some(format!("{name} {}", count(operands) + 1)))
        }
        _ => return None,
    };
    Some((kind, weaker.into_iter().chain([String::new()]).collect()))
}

/// One code object, with a kernel `victimN` for each of `bodies`.
fn assemble(target: Target, metadata: &str, bodies: &[String]) -> Program {
    let (start, rest) = metadata.split_once("amdhsa.kernels:\n").unwrap();
    let (entry, end) = rest.split_at(rest.find("amdhsa.target:").unwrap());
    let (mut code, mut entries) = (String::new(), String::new());
    for (number, body) in bodies.iter().enumerate() {
        let name = format!("victim{number}");
        let body = body.replace("victim", &name);
        writeln!(code, ".text\n.p2align 8\n.globl {name}\n.protected {name}\n{body}").unwrap();
        entries += &entry.replace("victim", &name);
    }
    let folder = tempfile::tempdir().unwrap();
    let text = format!("{code}{start}amdhsa.kernels:\n{entries}{end}");
    std::fs::write(folder.path().join("mutants.s"), text).unwrap();
    let output = Command::new(Toolchain::find().unwrap().clang())
        .args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "mutants.s", "-o", "mutants.hsaco"])
        .arg(format!("-mcpu={}", target.arch().name()))
        .args((lanes(target) == 64).then_some("-mwavefrontsize64"))
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    SIMULATOR.load(&std::fs::read(folder.path().join("mutants.hsaco")).unwrap()).unwrap()
}

#[test]
fn no_wait_that_the_compiler_inserts_can_be_dropped_or_weakened() {
    let mut missed = Vec::new();
    for target in targets() {
        let options = Options::new(target).emit(Emit::Assembly);
        let assembly = COMPILER.compile(&Input::c("victim.c", SOURCE), &options).unwrap().bytes;
        let assembly = String::from_utf8(assembly).unwrap();
        let place = |text| assembly.find(text).unwrap();
        let body =
            &assembly[place("\nvictim:")..place(".end_amdhsa_kernel") + ".end_amdhsa_kernel".len()];
        let lines: Vec<_> =
            body.lines().map(|line| line.split(';').next().unwrap().trim()).collect();
        let (mut bodies, mut mutants) = (vec![lines.join("\n")], Vec::new());
        for (at, line) in lines.iter().enumerate() {
            let Some((kind, replacements)) = weakened(line) else { continue };
            for weaker in replacements {
                bodies.push([&lines[..at], &[&weaker], &lines[at + 1..]].concat().join("\n"));
                mutants.push((kind, format!("`{weaker}` in {:?}", &lines[at - 2..at + 3])));
            }
        }
        let program = assemble(target, &assembly[place("\t.amdgpu_metadata")..], &bodies);
        let run = |number: usize| {
            let data = Buffer::new(&[1.5_f32; 192]);
            fault_of(program.launch(&format!("victim{number}")).arg(&data).run())
        };
        assert_eq!(run(0), None);
        let count = |kind| mutants.iter().filter(|mutant| mutant.0 == kind).count();
        assert!(count(FaultKind::MissingWait) >= 10, "{body}");
        assert!(
            !target.arch().name().starts_with("gfx9") || count(FaultKind::Hazard) >= 10,
            "{body}"
        );
        for ((kind, change), number) in mutants.iter().zip(1..) {
            if run(number).map(|fault| fault.kind) != Some(*kind) {
                missed.push(format!("{target}: {change}"));
            }
        }
    }
    assert!(missed.is_empty(), "not reported:\n{}", missed.join("\n"));
}
