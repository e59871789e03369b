//! ukforge's own HIP headers, with no ROCm.

use ukforge_compiler::CodeObject;
use ukforge_toc::{Arch, Target, WaveSize};

use crate::*;

fn device() -> Input {
    Input::hip("device.hip", include_str!("hip/device.hip"))
}

fn hip_kernel(prelude: &str, body: &str) -> Input {
    Input::hip("k.hip", format!("{prelude}\nextern \"C\" __global__ void k(float *p) {{ {body} }}"))
}

#[test]
fn every_arch_compiles_hip_without_rocm() {
    let compiler = uncached(toolchain(22), []);
    for arch in Arch::all().filter(|arch| arch.oldest_llvm() <= 22) {
        let output = compiler.compile(&device(), &without_rocm(arch.name())).unwrap();
        assert_eq!(output.log, "", "{arch}");
        let code = CodeObject::parse(&output.bytes).unwrap();
        let names: Vec<&str> = code.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
        assert_eq!(names, ["tiled", "lanes", "atomics", "math"], "{arch}");
        assert_eq!(code.target_id, arch.name());
        let tiled = &code.kernels[0];
        assert_eq!((tiled.lds_bytes, tiled.max_workgroup_size), (400, 128), "{arch}");
        assert_eq!(tiled.wave_size, Target::new(arch).wave_size().lanes(), "{arch}");
    }
}

#[test]
fn intrinsics_become_their_instructions() {
    for (major, arch, instructions) in [
        (22, "gfx942", "s_barrier ds_bpermute_b32 global_atomic_inc v_exp_f32 s_trap buffer_wbl2"),
        (19, "gfx1100", "s_barrier ds_bpermute_b32 global_atomic_dec_u32 v_sin_f32 v_rsq_f32"),
    ] {
        let code =
            assembly(&uncached(toolchain(major), []), &device(), without_rocm(arch)).unwrap();
        for instruction in instructions.split(' ') {
            assert!(code.contains(instruction), "no {instruction} on {arch}");
        }
    }
}

#[test]
fn rounded_arithmetic_is_never_fused() {
    let compiler = uncached(toolchain(22), []);
    for (sum, is_fused) in [("p[1] * p[2] + p[3]", true), ("__fmul_rn(p[1], p[2]) + p[3]", false)] {
        let code = assembly(&compiler, &hip_kernel("", &format!("*p = {sum};")), options("gfx942"));
        assert_eq!(code.unwrap().contains("v_fma"), is_fused, "{sum}");
    }
}

#[test]
fn intrinsics_have_their_values() {
    let source = include_str!("hip/values.hip");
    for (major, arch, lanes) in [(22, "gfx942", 64), (22, "gfx1201", 32), (19, "gfx1100", 64)] {
        let target: Target = arch.parse().unwrap();
        let target = target.with_wave_size(WaveSize::from_lanes(lanes).unwrap()).unwrap();
        let options = Options::new(target).flags([format!("-DLANES={lanes}")]);
        let compiler = uncached(toolchain(major), []);
        compiler.compile(&Input::hip("values.hip", source), &options).unwrap();
        let wrong = Input::hip("values.hip", source.replace("__brev(1)", "__brev(2)"));
        assert_fails(compiler.compile(&wrong, &options), &["wrong_at_line_"]);
    }
}

/// The header reads them by offset, and LLVM's metadata tells the runtime where to put them.
#[test]
fn block_and_grid_sizes_are_read_where_the_runtime_puts_them() {
    let compiler = uncached(toolchain(22), []);
    for (name, hidden) in [
        ("blockDim.x", &["group_size_x"][..]),
        ("blockDim.z", &["group_size_z"]),
        ("gridDim.y", &["block_count_y", "remainder_y"]),
    ] {
        let input = hip_kernel("", &format!("*p = {name};"));
        let partial_blocks = options("gfx942").flags(["-fno-offload-uniform-block"]);
        let code = assembly(&compiler, &input, partial_blocks).unwrap();
        for argument in hidden {
            let (before, _) = code.split_once(&format!("hidden_{argument}")).unwrap();
            let (_, offset) = before.rsplit_once(".offset:").unwrap();
            let offset: u32 = offset.split_whitespace().next().unwrap().parse().unwrap();
            let is_read = |line: &str| {
                let word = format!(", {:#x}", offset & !3);
                (line.contains("s_load_dword") && line.ends_with(&word))
                    || line.ends_with(&format!("offset:{offset}"))
            };
            assert!(code.lines().any(is_read), "{name} is not read at {offset}: {code}");
        }
    }
}

#[test]
fn a_part_of_the_header_is_there_however_its_name_is_spelt() {
    let compiler = uncached(toolchain(22), []);
    let folder = tempfile::tempdir().unwrap();
    let forced = folder.path().join("forced.h");
    fs::write(&forced, "#define ROOT sqrtf").unwrap();
    let root = |prelude| hip_kernel(prelude, "*p = ROOT(*p);");
    for (input, flag) in [
        (root(""), "-DROOT=sqrtf"),
        (root(""), &format!("-include{}", forced.display())),
        (root("#define ROOT sq ## rtf"), "-O3"),
        (root("#define ROOT sq\\\r\nrtf"), "-O3"),
        (root("#define ROOT \\\nsqrtf"), "-O3"),
        (root("#include \"root.h\"").header("root.h", "#define ROOT sqrtf"), "-O3"),
    ] {
        let code = assembly(&compiler, &input, options("gfx942").flags([flag])).unwrap();
        assert!(code.contains("v_sqrt_f32"), "{input:?}");
    }
}

#[test]
fn hip_calls_a_ukernel_by_its_c_name() {
    let call = |linkage| {
        let declaration = format!("{linkage} __device__ int add_magic(int);");
        assembly(&compiler(), &hip_kernel(&declaration, "*p = add_magic(*p);"), options("gfx942"))
    };
    assert!(call("extern \"C\"").unwrap().contains("0x5eed"));
    assert_fails(call(""), &["`add_magic`", "extern \"C\""]);
}
