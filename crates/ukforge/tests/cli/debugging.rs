//! What `ukforge run` and `ukforge test` offer for finding a bug.

use std::{env, path::Path};

use crate::{Folder, test_values::folder};

const TWO_FAULTS: &str = r#"#include <ukforge/device.h>
UK_KERNEL void k(UK_GLOBAL float *x, int by) {
  int t = uk_thread_id_x();
  float scaled = (t - by) * 0.5f;
  __asm__ volatile("v_rcp_f32 %0, %0\nv_rcp_f32 %0, %0\nv_mov_b32 %0, %0" : "+v"(scaled));
  x[t] = scaled;
}"#;

fn compiled(source: &str) -> Folder {
    let folder = Folder::new();
    folder.write("k.c", source);
    folder.ukforge("compile --arch gfx942 k.c -o k.hsaco -- -g").exits(0);
    folder
}

#[test]
fn run_goes_on_after_a_fault_or_passes_over_its_kind() {
    let (folder, run) = (compiled(TWO_FAULTS), "run k.hsaco out=x.bin:8 i32=3");
    let report = folder.ukforge(&format!("{run} --keep-going --json")).exits(1).json();
    assert_eq!(report["fault"]["kind"], "hazard");
    assert_eq!(report["fault"]["later"].as_array().unwrap().len(), 1);
    assert_eq!(report["fault"]["later"][0]["kind"], "out-of-bounds");
    folder.ukforge(&format!("{run} --skip-check hazard")).exits(1).complains("out-of-bounds");
    folder.ukforge(&format!("{run} --skip-check hazard,out-of-bounds")).exits(0);
    assert_eq!(folder.read("x.bin"), [-1.5_f32, -1.0].map(f32::to_le_bytes).concat());
    folder.ukforge(&format!("{run} --skip-check trap")).exits(2).complains("missing-wait");
}

#[test]
fn a_trace_is_limited_and_shows_values_in_their_types() {
    let folder = compiled(TWO_FAULTS);
    let run =
        "run k.hsaco --groups 2 --threads 128 --no-checks out=x.bin:512 i32=3 --trace-group 1";
    let trace = folder
        .ukforge(&format!("{run} --trace-wave 1 --trace-lanes 0,2-3 --trace-lines k.c:4"))
        .exits(0)
        .stdout;
    let lines: Vec<_> = trace.lines().take_while(|line| !line.contains("executed")).collect();
    assert!(
        lines.iter().all(|line| line.starts_with("1,0,0 wave 1 ") && line.ends_with("k.c:4)")),
        "{trace}"
    );
    assert!(trace.contains("=61.0,63.0,64.0") && trace.contains("=30.5,31.5,32.0"), "{trace}");
    folder
        .ukforge(&format!("{run} --trace-lines other.c:4"))
        .exits(0)
        .complains("no instruction passes");
}

#[test]
fn a_struct_is_laid_out_as_in_c() {
    let folder = compiled("#include <ukforge/device.h>
        typedef struct { char small; const short *from; short by; char unused[6]; int *to; char last; } Job;
        UK_KERNEL void k(Job job) { *job.to = *job.from * job.by + job.small + job.last + (long)job.from % 256 * 1000; }");
    folder.write("from.bin", "\x07\0");
    folder
        .ukforge("run k.hsaco struct=i8=1,in+2=from.bin,i16=10,pad=6,out=to.bin:4,i8=100")
        .exits(0);
    assert_eq!(folder.read("to.bin"), 2171_i32.to_le_bytes());
    folder
        .ukforge("run k.hsaco struct=in=from.bin,out=from.bin:4")
        .exits(2)
        .complains("would overwrite");
}

#[test]
fn a_wrong_element_is_traced_to_its_store_and_the_saved_case_runs_alone() {
    let folder = folder(
        "void f(const float *x, float by, float *y) {\ny[t] = 0;\nif (t != 9)\n  y[63 - t] = x[63 - t] * by;\n}",
        "void reference(const float *x, float by, float *y) { for (int i = 0; i < 64; ++i) y[i] = i == 20 ? 99 : x[i] * by; }",
        "x = { in = 'f32', count = 64, misalign = 4 }\nby = { type = 'f32', value = 0.1 }\ny = { out = 'f32', count = 64 }",
    );
    let run = folder.ukforge("test --save saved").exits(1).prints("mismatch: y[20]");
    run.prints("stored by workgroup 0,0,0, wave 0, lane 43")
        .prints("(ukernels/f.c:6)")
        .prints("sh ./saved/f-gfx942/run.sh");
    let failure = &folder.ukforge("test --json").exits(1).json()[0]["failure"];
    assert_eq!([&failure["stored_by"]["lane"], &failure["stored_by"]["at"]["line"]], [43, 6]);

    let programs = Path::new(env!("CARGO_BIN_EXE_ukforge")).parent().unwrap();
    let folder =
        folder.env("PATH", &format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    folder.shell("sh saved/f-gfx942/run.sh --trace-lines 6").exits(0).prints("global_store");
    let [actual, expected] =
        ["y", "y.expected"].map(|name| folder.read(&format!("saved/f-gfx942/{name}.npy")));
    let at = actual.len() - 4 * 64;
    assert_eq!(actual[..at + 4 * 20], expected[..at + 4 * 20]);
    assert_eq!(expected[at + 4 * 20..][..4], 99_f32.to_le_bytes());
    assert_ne!(actual, expected);
}

/// C's own `printf` gives `PRINTED` for this, in lanes 0 and 1.
const CALL: &str = r#""%d|%5.2f|%-4s|%#lx|%c|%*d|%hhu|%e%%\n", -t, t / 3.0, t ? "one" : "zero", 1L << 40, 'a' + t, 3, 7, 257, 1e10"#;
const PRINTED: &str = "0| 0.00|zero|0x10000000000|a|  7|1|1.000000e+10%\n-1| 0.33|one |0x10000000000|b|  7|1|1.000000e+10%\n";

#[test]
fn a_ukernel_under_test_prints() {
    let folder = folder(
        &format!("void f(int *y) {{ if (t < 2) __builtin_printf({CALL}); y[t] = 0; }}"),
        "void reference(int *y) { for (int i = 0; i < 64; ++i) y[i] = 0; }",
        "y = { out = 'i32', count = 64 }",
    );
    folder.write("arch.toml", "[arch.gfx942]\n[arch.gfx1201]\nwave-size = 64");
    let report = folder.ukforge("test --json").exits(0).json();
    assert_eq!([&report[0]["printed"], &report[1]["printed"]], [PRINTED; 2]);
    folder.ukforge("test").prints("f on gfx942 printed:\n0| 0.00");
    folder.ukforge("build").exits(1).complains("uses `printf`, which is undefined");
}

#[test]
#[ignore = "needs Triton, for its device libraries"]
fn hip_prints_in_the_order_of_the_grid_even_before_a_fault() {
    let python = env::var("UKFORGE_TEST_PYTHON").expect("a Python that has Triton");
    let path =
        format!("{}:{}", Path::new(&python).parent().unwrap().display(), env::var("PATH").unwrap());
    let folder = Folder::new().env("PATH", &path);
    let source = format!(
        r#"#include <hip/hip_runtime.h>
        extern "C" __global__ void k(int *out) {{
          int t = threadIdx.x;
          if (t == 0) printf("group %d\n", (int)blockIdx.x);
          if (t < 2) printf({CALL});
          if (t == 0) out[blockIdx.x] = 1;
        }}"#
    );
    folder.write("k.hip", &source);
    for flags in [
        "--arch gfx950",
        "--arch gfx1100",
        "--arch gfx1250",
        "--arch gfx942 -- -mprintf-kind=buffered",
    ] {
        folder.ukforge(&format!("compile k.hip -o k.hsaco {flags}")).exits(0);
        let run = folder.ukforge("run k.hsaco --groups 3 --threads 70 out=out.bin:4").exits(1);
        assert_eq!(
            run.stdout,
            format!("group 0\n{PRINTED}group 1\n{PRINTED}"),
            "{flags}: {}",
            run.stderr
        );
    }
}
