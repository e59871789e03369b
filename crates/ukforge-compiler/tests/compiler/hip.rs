//! ukforge's own HIP headers, with no ROCm.

use ukforge_compiler::{CacheStatus, CodeObject, HipHeaders};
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
        let options = without_rocm(arch.name()).flags(["-D__UK_PLAIN"]);
        let output = compiler.compile(&device(), &options).unwrap();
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

/// Each of these once stopped other people's kernels. hipRTC 6.3.3 takes all but the last two.
#[test]
fn what_real_kernels_count_on_is_implicit() {
    let compiler = uncached(toolchain(22), []);
    for (prelude, body) in [
        ("", "*p = __half(*p) + __float2half(p[1]);"),
        ("", "*p = hip_bfloat16(*p) * hip_bfloat16(p[1]);"),
        ("", "*p = std::is_same<int, int>::value + __hip_internal::is_signed<int>::value;"),
        ("typedef long long int64_t;", "*p = int64_t(*p);"),
        ("", "*p = (-float4(*p) * 2 + 1).w + __bitextract_u32(p[1], 2, 3);"),
        ("static_assert(HIP_VERSION_MAJOR == 6 && HIP_VERSION_MINOR == 3, \"\");", ""),
        ("#include <initializer_list>", "for (float x : {p[1], p[2]}) *p += x;"),
        ("#include <hip/hip_fp8.h>", "*p = __hip_fp8_e4m3_fnuz(*p);"),
    ] {
        let output = compiler.compile(&hip_kernel(prelude, body), &without_rocm("gfx942"));
        assert_eq!(output.unwrap().log, "", "{prelude} {body}");
    }
}

#[test]
fn what_only_the_first_release_took_compiles_with_a_warning() {
    let compiler = uncached(toolchain(22), []);
    for (prelude, body) in [
        ("typedef _Float16 half;", "*p = half(*p);"),
        ("#include <hip/hip_fp16.h>", "*p = __half(*p) * 2.f;"),
        ("", "float4 v = {*p}; *p = v.w;"),
        ("", "*p = __powf(*p, p[1]);"),
    ] {
        let compile = |options| compiler.compile(&hip_kernel(prelude, body), &options).unwrap();
        let warned = compile(without_rocm("gfx942"));
        assert!(warned.log.contains("`-D__UK_PLAIN` asks for that"), "{body}: {}", warned.log);
        let asked = compile(without_rocm("gfx942").flags(["-D__UK_PLAIN"]));
        assert_eq!((asked.log.as_str(), asked.bytes), ("", warned.bytes));
    }
}

#[test]
fn a_source_for_comgr_gets_no_header_and_the_error_says_so() {
    let compiler = uncached(toolchain(22), []);
    let source = "typedef float float4 __attribute__((ext_vector_type(4)));
                  extern \"C\" __attribute__((global)) void k(float4 *p) { *p = p[1].wzyx; }";
    let (input, none) = (Input::hip("k.hip", source), options("gfx942").hip(HipHeaders::None));
    assert_fails(compiler.compile(&input, &options("gfx942")), &["try `--hip none`"]);
    assert_eq!(compiler.compile(&input, &none).unwrap().log, "");
    assert_fails(compiler.compile(&hip_kernel("", ""), &none), &["try `--hip builtin`"]);
}

#[test]
fn a_choice_that_needs_rocm_says_where_it_looked() {
    for (headers, file) in
        [(HipHeaders::Hiprtc, "libhiprtc-builtins.so"), (HipHeaders::Rocm, "hip_runtime.h")]
    {
        let result = compiler().compile(&hip_kernel("", ""), &without_rocm("gfx942").hip(headers));
        assert_fails(result, &["k.hip", file, "not in /nonexistent", "ROCM_PATH"]);
    }
}

#[test]
fn system_atomics_are_safe_on_any_memory() {
    let code = |body| assembly(&compiler(), &hip_kernel("", body), options("gfx90a")).unwrap();
    for (ours, is_loop) in [
        ("atomicAdd_system(p, threadIdx.x);", true),
        ("atomicOr_system((int *)p, threadIdx.x);", true),
        ("atomicAdd(p, threadIdx.x);", true),
        ("atomicOr((int *)p, threadIdx.x);", false),
        ("unsafeAtomicAdd(p, threadIdx.x);", false),
    ] {
        assert_eq!(code(ours).contains("atomic_cmpswap"), is_loop, "{ours}");
    }
}

/// Each compiler has workers of its own, and the first one's are gone when the last asks.
#[test]
fn the_header_is_precompiled_once_for_the_flags_that_matter() {
    let folder = tempfile::tempdir().unwrap();
    let new = || Compiler::new(toolchain(22), []).with_cache(Cache::at(folder.path()));
    let compile = |compiler: &Compiler, flag: &str| {
        let input = hip_kernel("", "assert(*p > 0);");
        compiler.compile(&input, &options("gfx942").emit(Emit::Assembly).flags([flag])).unwrap()
    };
    let headers = || {
        let files = walkdir::WalkDir::new(&folder).into_iter().flatten();
        files.filter(|file| file.metadata().unwrap().len() > 500_000).count()
    };
    let first = new();
    compile(&first, "-DTILE=2");
    for (flag, count) in [("-DTILE=4", 1), ("-Iinclude", 1), ("-Wall", 1), ("-DNDEBUG", 2)] {
        let code = String::from_utf8(compile(&new(), flag).bytes).unwrap();
        assert_eq!(code.contains("s_trap"), flag != "-DNDEBUG");
        assert_eq!(headers(), count, "{flag}");
    }
    drop(first);
    assert_eq!(compile(&new(), "-Wall").cache, CacheStatus::Hit);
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
