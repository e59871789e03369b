use serde_json::json;

use crate::*;

const ROW_ARGMAX: &str = "
#include <ukforge/device.h>
void uk_amdgpu_argmax_f32i32(const float *, long, float *, long, int *, long, long, bool);
UK_KERNEL void NAME(const UK_GLOBAL float *in, UK_GLOBAL int *out, long n) {
  uk_amdgpu_argmax_f32i32((const float *)in, 0, nullptr, 0, (int *)out, 0, n, false);
}";

#[test]
fn compile_makes_a_code_object_that_inspect_describes() {
    let folder = Folder::new();
    folder.write("k.c", ROW_ARGMAX);
    let result = folder
        .ukforge("compile --arch gfx1100 k.c -o k.hsaco --json -- -DNAME=rows")
        .exits(0)
        .json();
    assert_eq!(
        (&result["ukernels"], &result["bytes"]),
        (&json!([ARGMAX]), &json!(folder.read("k.hsaco").len()))
    );

    let code = folder.ukforge("inspect k.hsaco --json").exits(0).json();
    let kernel = &code["kernels"][0];
    assert_eq!((&code["target"], &kernel["name"]), (&json!("gfx1100"), &json!("rows")));
    folder
        .tool("llvm-readelf-22", "-n k.hsaco")
        .prints(&format!(".vgpr_count:     {}\n", kernel["vgprs"]));
    folder.ukforge("inspect k.hsaco").prints("occupancy  16 of 16 waves");
    folder.ukforge("compile --arch gfx942 k.c --emit asm -o -").exits(0).prints("s_endpgm");
}

#[test]
fn inspect_shows_the_signature_and_target_of_bitcode() {
    let folder = Folder::new();
    folder.ukforge(&format!("extract --arch gfx1201 {ARGMAX} -o a.bc")).exits(0);
    let function = json!({
        "name": ARGMAX,
        "signature": "void (ptr, i64, ptr, i64, ptr, i64, i64, i1)",
        "kernel": false,
        "target": "gfx1201",
        "wave_size": 32,
    });
    assert_eq!(
        folder.ukforge("inspect a.bc --json").exits(0).json()["functions"],
        json!([function])
    );
    folder.write("notes.txt", "hello");
    folder.ukforge("inspect notes.txt").exits(1).complains("neither a code object");
    folder.ukforge("inspect /bin/sh").exits(1).complains("another machine");
    folder.ukforge("inspect missing.bc").exits(2).complains("cannot read missing.bc");
}

#[test]
fn a_users_toc_overrides_the_built_in_one() {
    let folder = Folder::new();
    folder.write("k.c", ROW_ARGMAX);
    folder.write("arch.toml", "[arch.gfx942]");
    let own = "(const float *a, long b, float *c, long d, int *out, long e, long f, bool g) { *out = 0x5eed; }";
    folder.write("ukernels/own.c", &format!("void {ARGMAX}{own}"));
    folder.ukforge("build").exits(0);
    folder.ukforge("compile --arch gfx942 k.c --from ukforge-out --emit asm -o -").prints("0x5eed");
    let built_in =
        folder.ukforge("compile --arch gfx90a k.c --from ukforge-out --emit asm -o -").exits(0);
    assert!(!built_in.stdout.contains("0x5eed"));
}

#[test]
fn a_failure_leaves_the_old_output_and_exits_by_its_kind() {
    let folder = Folder::new();
    folder.write("k.c", ROW_ARGMAX);
    folder.write("bad.c", "int f( {");
    folder.write("k.rs", "");
    folder.write("out", "old");
    for (arguments, status, message) in [
        ("--arch gfx942 bad.c -o out", 1, "bad.c:1:8: error"),
        ("--arch gfx900 k.c -o out", 1, "gfx900 is not among the archs"),
        ("--arch gfx942 missing.c -o out", 2, "cannot read missing.c"),
        ("--arch gfx942 k.rs -o out", 2, "cannot tell its language"),
        ("--arch gfx11-generic k.c -o out --code-object-version 5", 2, "use 6"),
        ("--arch gfx942 k.c -o ./k.c", 2, "would overwrite the source"),
    ] {
        folder.ukforge(&format!("compile {arguments}")).exits(status).complains(message);
        assert_eq!(folder.read("out"), b"old");
    }
}

#[test]
fn compile_links_hip_files_and_prints_lowered_names() {
    let folder = Folder::new();
    let caller = "__device__ int at(); template <class T> __global__ void k(T *p) { p[at()] = 1; }";
    folder.write("k.hip", &format!("__device__ int table[2];\n{caller}"));
    folder.write("at.cpp", "__device__ int at() { return threadIdx.x; }");
    let command = "compile --arch gfx942 k.hip at.cpp -o out \
        --name-expression k<float> --name-expression &table";
    folder.ukforge(command).exits(0).prints("k<float> = _Z1kIfEvPT_\n&table = table\n");
    folder.tool("llvm-nm-22", "--dynamic out").prints("_Z1kIfEvPT_.kd").prints(" table\n");
    assert_eq!(
        folder.ukforge(&format!("{command} --json")).exits(0).json()["lowered_names"],
        json!({ "k<float>": "_Z1kIfEvPT_", "&table": "table" })
    );
}

#[test]
fn the_environment_says_where_rocm_is() {
    for variable in ["ROCM_PATH", "HIP_DEVICE_LIB_PATH"] {
        let folder = Folder::new().env(variable, "nowhere");
        folder.write("k.hip", "__global__ void k(double *p) { *p = exp(*p); }");
        let run = folder.ukforge("compile --arch gfx90a k.hip -o out").exits(1);
        run.complains("`__ocml_exp_f64`").complains("ocml.bc");
    }
}

#[test]
fn on_demand_serves_an_arch_that_is_not_embedded() {
    let folder = Folder::new().env("UKFORGE_CACHE", "cache");
    folder.write("k.c", ROW_ARGMAX);
    let compile = "compile --arch gfx1034 k.c -o out --json --on-demand";
    for status in ["miss", "hit"] {
        let result = folder.ukforge(compile).exits(0).json();
        assert_eq!((&result["ukernels"], &result["cache"]), (&json!([ARGMAX]), &json!(status)));
    }
    folder.tool("llvm-readelf-22", "-h out").prints("gfx1034");
    folder.ukforge(&format!("query --arch gfx1034 {ARGMAX} --on-demand")).exits(0);
    folder.ukforge(&format!("query --arch gfx1034 {MMA} --on-demand")).exits(1);
    // What is in the cache makes no difference to a plain look-up.
    folder.ukforge(&format!("query --arch gfx1034 {ARGMAX}")).exits(1);

    folder.ukforge(&format!("extract --arch gfx1034 {ARGMAX} --on-demand -o a.bc")).exits(0);
    folder.write("arch.toml", "[arch.gfx1034]");
    folder.write("ukernels/argmax.c", include_str!("../../../../ukernels/argmax.c"));
    folder.ukforge("build").exits(0);
    assert!(folder.read("a.bc") == folder.read(&format!("ukforge-out/gfx1034/{ARGMAX}.bc")));
}

/// Such a kernel has only 64 VGPRs, and at `-O0` LLVM crashes on some shapes of loop.
#[test]
fn multi_mma_fits_a_kernel_with_calls_or_with_no_optimisation() {
    let folder = Folder::new();
    let source = format!(
        "#include <ukforge/device.h>
        void {MMA}(void *, long, void *, long, void *, long, long, void *, long, int, int, int, int, int, int, int);
        UK_KERNEL void k(void *a, void *b, void *c, int steps, void (*unknown)(void)) {{
            UK_SHARED uk_u32x4 lds[1024];
            unknown();
            {MMA}(a, 0, b, 0, c, 0, 4, (void *)lds, 0, sizeof lds, steps, 4, 2, 4, 2, 2);
        }}"
    );
    folder.write("k.c", &source);
    for level in ["-O0", "-O3"] {
        let run = folder.ukforge(&format!("compile --arch gfx942 k.c --emit asm -o - -- {level}"));
        run.exits(0).prints("v_mfma_i32_16x16x32_i8");
    }
}
