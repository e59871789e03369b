//! The table of processors, and the occupancy that follows from it, against LLVM's own figures.

use ukforge_compiler::{CodeObject, Kernel};
use ukforge_toc::{Arch, WaveSize};

use crate::{code_object::reported, *};

/// Kernels that take these VGPRs, SGPRs and bytes of LDS, in workgroups of this size.
const SHAPES: [(u32, u32, u32, u32); 9] = [
    (4, 10, 0, 256),
    (25, 10, 0, 64),
    (70, 10, 0, 256),
    (97, 10, 0, 128),
    (200, 10, 0, 64),
    (4, 95, 0, 64),
    // These are whole granules of LDS on every arch, since LLVM 22 does not round up to those.
    (4, 10, 20480, 256),
    (4, 10, 10240, 64),
    (4, 10, 0, 768),
];

fn shaped(shapes: &[(u32, u32, u32, u32)]) -> Input {
    let kernel = |(index, &(vgprs, sgprs, lds, threads)): (usize, &(u32, u32, u32, u32))| {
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
    let text: String = shapes.iter().enumerate().map(kernel).collect();
    Input::c("shapes.c", format!("#include <ukforge/device.h>\n{text}"))
}

fn check_occupancy(compiler: &Compiler, arch: Arch, flag: &str) {
    let (input, options) = (shaped(&SHAPES), Options::new(arch.into()).flags([flag]));
    let code = CodeObject::parse(&compiler.compile(&input, &options).unwrap().bytes).unwrap();
    let assembly = assembly(compiler, &input, options).unwrap();
    let check = |label, get: fn(&Kernel) -> u64| {
        let ours: Vec<u64> = code.kernels.iter().map(get).collect();
        assert_eq!(ours, reported(&assembly, label), "{arch} {flag}{label}");
    };
    assert_eq!((code.target_id.as_str(), code.kernels.len()), (arch.name(), SHAPES.len()));
    check("; NumVgprs: ", |kernel| kernel.vgprs.into());
    check("; TotalNumSgprs: ", |kernel| kernel.sgprs.into());
    check("; LDSByteSize: ", |kernel| kernel.lds_bytes);
    check("; codeLenInByte = ", |kernel| kernel.code_bytes);
    check("; Occupancy: ", |kernel| kernel.occupancy.unwrap().waves.into());
}

/// Five workgroups would fit but for the granule of 1,280 bytes. LLVM 23 also says 4.
#[test]
fn lds_counts_in_whole_granules() {
    let options = Options::new("gfx950".parse().unwrap());
    let compiler = Compiler::new(toolchain(22), []).with_cache(Cache::off());
    let code = compiler.compile(&shaped(&[(4, 10, 32768, 256)]), &options).unwrap().bytes;
    assert_eq!(CodeObject::parse(&code).unwrap().kernels[0].occupancy.unwrap().waves, 4);
}

fn check_limits(compiler: &Compiler, arch: Arch) {
    let (hardware, options) = (arch.hardware(), Options::new(arch.into()));
    let too_much_lds = shaped(&[(4, 10, hardware.lds_bytes + 1, 64)]);
    let limit = format!("exceeds limit ({})", hardware.lds_bytes);
    assert_fails(compiler.compile(&too_much_lds, &options), &[&limit]);

    // This keeps 1,088 registers live, so LLVM takes all that there are.
    let each =
        |code: &str| (0..272).map(|at| code.replace('#', &at.to_string())).collect::<String>();
    let source = format!(
        "#include <ukforge/device.h>
         __attribute__((amdgpu_flat_work_group_size(1, 32)))
         UK_KERNEL void k(volatile UK_GLOBAL uk_i32x4 *p) {{ {}{} }}",
        each("uk_i32x4 x# = *p;"),
        each("*p = x#;"),
    );
    let assembly = assembly(compiler, &Input::c("k.c", source), options).unwrap();
    let used = ["; NumVgprs: ", "; NumAgprs: "].map(|label| reported(&assembly, label));
    let used = used.concat().iter().sum::<u64>().next_power_of_two();
    assert_eq!(used, u64::from(hardware.max_vgprs), "{arch}");
}

fn check_archs(toolchain: Toolchain, is_wanted: impl Fn(u32) -> bool) {
    let compiler = uncached(toolchain, []);
    let mut seen = Vec::new();
    for arch in Arch::all().filter(|arch| is_wanted(arch.oldest_llvm())) {
        check_occupancy(&compiler, arch, "-O3");
        if seen.contains(&arch.hardware()) {
            continue;
        }
        seen.push(arch.hardware());
        check_limits(&compiler, arch);
        check_occupancy(&compiler, arch, "-mcumode");
        if arch.wave_sizes().contains(&WaveSize::Wave64) {
            check_occupancy(&compiler, arch, "-mwavefrontsize64");
        }
        // `matrix.h` must offer only what the arch has, so each wrapper is used.
        let source = "#include <ukforge/matrix.h>
            #define USE(name, ...) UK_KERNEL void name(uk_##name##_a *a, uk_##name##_c *c) { *c = uk_##name(*a, *a, *c); }
            UK_MATRIX_INTRINSICS(USE)
            UK_KERNEL void other(void) {}";
        compiler.compile(&Input::c("k.c", source), &Options::new(arch.into())).unwrap();
    }
    assert!(!seen.is_empty());
}

#[test]
fn the_archs_of_llvm_22_have_its_figures() {
    check_archs(toolchain(22), |oldest| oldest <= 22);
}

#[test]
#[ignore = "needs other toolchains"]
fn newer_archs_have_the_figures_of_llvm_23() {
    let folder = std::env::var("UKFORGE_TEST_TOOLCHAINS");
    let folder = folder.expect("run .ci/toolchains, and name its folder");
    let toolchain = Toolchain::named(format!("{folder}/clang-23/bin/clang")).unwrap();
    check_archs(toolchain, |oldest| oldest > 22);
}
