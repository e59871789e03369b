//! What `iree attach` warns of, and what `iree used` reports, against what IREE really does.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;
use ukforge_bench::{
    argmax::Argmax,
    harness::{DATA_TILING, UKERNELS, iree_compile},
    matmul::Matmul,
};

struct Printed {
    is_success: bool,
    stdout: String,
    stderr: String,
}

fn ukforge(folder: &TempDir, arguments: &[&str]) -> Printed {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ukforge"));
    let output =
        command.args(arguments).current_dir(folder).env("UKFORGE_CACHE", "").output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|s| String::from_utf8_lossy(&s).into());
    Printed { is_success: output.status.success(), stdout, stderr }
}

fn attach(folder: &TempDir, mlir: &str, flags: &[&str]) -> String {
    fs::write(folder.path().join("in.mlir"), mlir).unwrap();
    let attach = ["iree", "attach", "--arch", "gfx942", "in.mlir", "-o", "attached.mlir"];
    let printed = ukforge(folder, &[&attach, flags].concat());
    assert!(printed.is_success, "{}", printed.stderr);
    printed.stderr
}

fn used(folder: &TempDir, own: &[&str], flags: &[&str]) -> Printed {
    let iree = iree_compile().into_string().unwrap();
    let target = ["--iree-hal-target-device=hip", "--iree-rocm-target=gfx942"];
    let files = ["attached.mlir", "-o", "out.vmfb"];
    ukforge(folder, &[&["iree", "used"], own, &["--", &iree], &target, &files, flags].concat())
}

fn static_argmax(element: &'static str) -> String {
    Argmax { element, index: "i32", sizes: [4, 512], is_dynamic: false }.mlir()
}

/// Attaches what `source` defines, and has IREE compile `mlir` with it.
#[track_caller]
fn is_warned_of_if_it_stops_iree(source: &str, mlir: &str, warning: Option<&str>) {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("ukernels")).unwrap();
    fs::write(folder.path().join("arch.toml"), "external = ['*']\n[arch.gfx942]").unwrap();
    fs::write(folder.path().join("ukernels/a.c"), format!("#include <ukforge/device.h>\n{source}"))
        .unwrap();
    assert!(ukforge(&folder, &["build"]).is_success, "{source}");
    let printed = attach(&folder, mlir, &["--from", "ukforge-out"]);
    assert!(
        warning.map_or(!printed.contains("warning"), |part| printed.contains(part)),
        "{source}: {printed}"
    );
    let compiled = used(&folder, &[], &[&DATA_TILING[..], &[UKERNELS]].concat());
    assert_eq!(compiled.is_success, warning.is_none(), "{source}");
    assert_eq!(compiled.stderr.contains("iree-compile failed"), warning.is_some(), "{source}");
}

#[test]
#[ignore = "needs IREE"]
fn attach_warns_of_what_iree_cannot_do_with_a_pointer() {
    for (body, warning) in [
        ("for (const float *p = x; p < x + n; p += uk_lane_id() + 1) i[io] += *p", None),
        ("__builtin_memcpy(i + io, x, n); __atomic_fetch_add(i, 1, 0)", None),
        ("float __ocml_erf_f32(float); i[io] = __ocml_erf_f32(*x)", None),
        ("i[io] = ((const UK_GLOBAL float *)(x + xo))[n]", Some("parameter 1 is cast to another")),
        ("((UK_GLOBAL int *)i)[io] = 1", Some("parameter 5 is cast to another")),
        ("i[io] = (uk_u64)x & 15", Some("is cast to an integer")),
        (r#"__asm__("; %1" : "=v"(i[io]) : "v"(x))"#, Some("operand of inline assembly")),
        ("i[io] = apart(x)", Some("not inlined")),
        (
            "static const float own[2] = {1, 2}; i[io] = (uk_lane_id() > xo + 3 ? x : own)[uk_lane_id() & 1]",
            Some("shares a variable"),
        ),
        ("const float *volatile kept = x; i[io] = *kept", Some("stored in memory")),
        ("int mine(void); i[io] = mine()", Some("leaves `mine` undefined")),
    ] {
        let source = format!(
            "__attribute__((noinline)) static int apart(const float *p) {{ return p[uk_lane_id()]; }}
             void uk_amdgpu_argmax_f32i32(const float *x, uk_i64 xo, float *v, uk_i64 vo, int *i,
                                          uk_i64 io, uk_i64 n, bool w) {{ {body}; }}"
        );
        is_warned_of_if_it_stops_iree(&source, &static_argmax("f32"), warning);
    }
}

#[test]
#[ignore = "needs IREE"]
fn attach_warns_of_a_query_that_iree_cannot_run() {
    let mlir = Matmul { element: "i8", sizes: [256; 3], is_dynamic: false }.mlir();
    for (result, warning) in
        [("64 * (a + b)", None), ("__builtin_elementwise_max(a, b)", Some("calls `llvm.smax"))]
    {
        let name = "uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8";
        let source = format!(
            "void {name}(void *, long, void *, long, int *c, long, long, void *, long, int, int, int, int, int, int, int) {{ *c = 1; }}
             int {name}_query_shared_memory_bytes(int a, int b, int, int, int) {{ return {result}; }}"
        );
        is_warned_of_if_it_stops_iree(&source, &mlir, warning);
    }
}

#[test]
fn the_built_in_ukernels_give_one_warning_for_all_that_iree_cannot_call() {
    let generated = concat!(env!("CARGO_MANIFEST_DIR"), "/../generated");
    let printed = attach(&TempDir::new().unwrap(), &static_argmax("f32"), &["--from", generated]);
    let warnings: Vec<_> = printed.lines().filter(|line| line.starts_with("warning")).collect();
    assert!(printed.contains("Attached 23"), "{printed}");
    assert!(matches!(warnings[..], [only] if only.contains("more are left out")), "{printed}");
}

#[test]
#[ignore = "needs IREE"]
fn used_tells_attached_ukernels_from_irees_own_and_from_idle_ones() {
    let folder = TempDir::new().unwrap();
    let only = ["--only", "uk_amdgpu_argmax_f32i32", "--only", "uk_amdgpu_argmax_bf16i64"];
    attach(&folder, &(static_argmax("f32") + &static_argmax("f16")), &only);
    let printed = used(&folder, &["--json"], &[UKERNELS]);
    assert!(printed.is_success && folder.path().join("out.vmfb").exists(), "{}", printed.stderr);
    let rows: Vec<Value> = serde_json::from_str(&printed.stdout).unwrap();
    let brief = |row: &Value| {
        json!([
            row["name"],
            row["arch"],
            row["status"],
            row["dispatches"].as_array().unwrap().len()
        ])
    };
    let expected = [
        json!(["iree_uk_amdgpu_argmax_bf16i64", "gfx942", "unused", 0]),
        json!(["iree_uk_amdgpu_argmax_f16i32", "gfx942", "irees-own", 1]),
        json!(["iree_uk_amdgpu_argmax_f32i32", "gfx942", "used", 1]),
    ];
    assert_eq!(rows.iter().map(brief).collect::<Vec<_>>(), expected);
    let text = used(&folder, &[], &[UKERNELS]).stdout;
    assert!(
        text.contains("attached  argmax_f32i32_4x512_dispatch_0")
            && text.contains("2 in all, 1 used"),
        "{text}"
    );

    let without = used(&folder, &[], &[]);
    assert!(!without.is_success && without.stderr.contains(UKERNELS), "{}", without.stderr);
}

/// With both kinds turned on, IREE takes its own in MLIR for a large fp8 matmul, and says nothing.
#[test]
#[ignore = "needs IREE"]
fn used_notices_when_iree_prefers_its_tensor_ukernels() {
    let folder = TempDir::new().unwrap();
    attach(
        &folder,
        &Matmul { element: "f8E4M3FNUZ", sizes: [4096; 3], is_dynamic: false }.mlir(),
        &[],
    );
    let flags = [&DATA_TILING[..], &[UKERNELS]].concat();
    assert!(used(&folder, &[], &flags).is_success);
    let both = used(&folder, &[], &[&flags[..], &["--iree-rocm-enable-tensor-ukernels"]].concat());
    assert!(!both.is_success && both.stderr.contains("prefers its own in MLIR"), "{}", both.stderr);
}
