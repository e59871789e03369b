use proptest::{
    prelude::*,
    test_runner::{RngSeed, TestRunner},
};
use ukforge_compiler::CodeObject;
use ukforge_toc::Arch;

use crate::*;

/// Kernels that take these VGPRs, SGPRs and bytes of LDS, in workgroups of this size.
const SHAPES: [(u32, u32, u32, u32); 9] = [
    (4, 10, 0, 256),
    (25, 10, 0, 64),
    (70, 10, 0, 256),
    (97, 10, 0, 128),
    (200, 10, 0, 64),
    (4, 95, 0, 64),
    (4, 10, 20000, 256),
    (4, 10, 9000, 64),
    (4, 10, 0, 768),
];

fn kernels() -> Input {
    let kernel = |(index, (vgprs, sgprs, lds, threads)): (usize, (u32, u32, u32, u32))| {
        let lds = match lds {
            0 => String::new(),
            _ => format!("UK_SHARED volatile char lds[{lds}]; lds[uk_thread_id_x()] = 1;"),
        };
        format!(
            "__attribute__((amdgpu_flat_work_group_size({threads}, {threads}))) UK_KERNEL void k{index}(void) {{
               {lds} __asm__ volatile(\"\" ::: \"v{}\", \"s{}\"); }}\n",
            vgprs - 1,
            sgprs - 1,
        )
    };
    let text: String = SHAPES.into_iter().enumerate().map(kernel).collect();
    Input::c("shapes.c", format!("#include <ukforge/device.h>\n{text}"))
}

/// The numbers that LLVM prints after `label` in its comments on each kernel.
fn reported(assembly: &str, label: &str) -> Vec<u64> {
    let values = assembly.lines().filter_map(|line| line.strip_prefix(label));
    values.map(|value| value.split(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn resources_and_occupancy_equal_llvms_own_figures() {
    let compiler = uncached(toolchain(22), []);
    let defaults = Arch::all()
        .filter(|arch| arch.oldest_llvm() <= 22 && !arch.name().starts_with("gfx125"))
        .map(|arch| (arch.name(), "-O3"));
    let variants = [
        ("gfx1030", "-mwavefrontsize64"),
        ("gfx1100", "-mwavefrontsize64"),
        ("gfx1201", "-mcumode"),
    ];
    for (target, flag) in defaults.chain(variants) {
        let options = options(target).flags([flag]);
        let code =
            CodeObject::parse(&compiler.compile(&kernels(), &options).unwrap().bytes).unwrap();
        let assembly = assembly(&compiler, &kernels(), options).unwrap();
        let column = |get: fn(&ukforge_compiler::Kernel) -> u64| {
            code.kernels.iter().map(get).collect::<Vec<_>>()
        };
        assert_eq!((code.target_id.as_str(), code.kernels.len()), (target, SHAPES.len()));
        assert_eq!(column(|k| k.vgprs.into()), reported(&assembly, "; NumVgprs: "), "{target}");
        assert_eq!(
            column(|k| k.sgprs.into()),
            reported(&assembly, "; TotalNumSgprs: "),
            "{target}"
        );
        assert_eq!(column(|k| k.lds_bytes), reported(&assembly, "; LDSByteSize: "), "{target}");
        assert_eq!(column(|k| k.code_bytes), reported(&assembly, "; codeLenInByte = "), "{target}");
        let waves = column(|k| k.occupancy.unwrap().waves.into());
        assert_eq!(waves, reported(&assembly, "; Occupancy: "), "{target} {flag}");
    }
}

#[test]
fn spills_and_scratch_are_reported() {
    let loads: String = (0..200).map(|i| format!("int x{i} = q[{i}];")).collect();
    let stores: String = (0..200).map(|i| format!("q[{i}] = x{i};")).collect();
    let input =
        kernel("", &format!("volatile UK_GLOBAL int *q = p + uk_thread_id_x(); {loads} {stores}"));
    let compiler = compiler();
    let code =
        CodeObject::parse(&compiler.compile(&input, &options("gfx942")).unwrap().bytes).unwrap();
    let (kernel, assembly) =
        (&code.kernels[0], assembly(&compiler, &input, options("gfx942")).unwrap());
    assert!(kernel.vgpr_spills > 0 && kernel.scratch_bytes > 0, "{kernel:?}");
    assert_eq!([kernel.scratch_bytes], *reported(&assembly, "; ScratchSize: "));
    assert_eq!([u64::from(kernel.vgpr_spills)], *reported(&assembly, "    .vgpr_spill_count: "));
    assert_eq!([u64::from(kernel.agprs)], *reported(&assembly, "; NumAgprs: "));
}

#[test]
fn a_damaged_code_object_is_an_error_or_a_value_and_never_a_panic() {
    let whole = compiler().compile(&kernel("", "*p = 1;"), &options("gfx1030")).unwrap().bytes;
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 4000,
        failure_persistence: None,
        ..Default::default()
    };
    let edits = prop::collection::vec((0..whole.len(), any::<u8>()), 1..12);
    let survives = |edits: Vec<(usize, u8)>| {
        let mut bytes = whole.clone();
        edits.iter().for_each(|&(at, byte)| bytes[at] = byte);
        prop_assert!(CodeObject::parse(&bytes[..edits[0].0]).is_err());
        prop_assert!(CodeObject::parse(&bytes).map_or(true, |code| code.kernels.len() <= 1));
        Ok(())
    };
    TestRunner::new(config).run(&edits, survives).unwrap();
}
