//! Ranking a ukernel over its constants, and holding it to a baseline.

use super::ranks;
use crate::Folder;

const UKERNEL: &str = "#include <ukforge/device.h>
void gather(const UK_GLOBAL float *x, UK_GLOBAL float *y, int stride, int rows) {
  float sum = 0;
  for (int row = 0; row < rows; ++row) sum += x[(row * 256 + uk_thread_id_x()) * stride];
  y[uk_thread_id_x()] = sum;
}";

const REFERENCE: &str = "void reference(const float *x, float *y, int stride, int rows) {
  for (int t = 0; t < 256; ++t) y[t] = 0;
  for (int at = 0; at < 256 * rows; ++at) y[at % 256] += x[at * stride];
}";

const DECLARATION: &str = r#"version = 1
ukernel = "gather"
threads = 256
[constants]
STRIDE = [32, 1]
[sweep]
rows = [1, 2]
[cost]
rows = 32
[arguments]
x = { in = "f32", count = "256 * rows * STRIDE" }
y = { out = "f32", count = 256 }
stride = { type = "i32", value = "STRIDE" }
rows = { type = "i32" }
"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("arch.toml", "version = 1\n[arch.gfx942]\n");
    folder.write("ukernels/gather.c", UKERNEL);
    folder.write("ukernels/gather.test.c", REFERENCE);
    folder.write("ukernels/gather.test.toml", DECLARATION);
    folder
}

#[test]
fn a_ukernel_is_ranked_over_its_constants() {
    let folder = folder();
    let ranking = &folder.ukforge("compare --json").exits(0).json()[0];
    assert_eq!(ranks(ranking), [("STRIDE=1,rows=32", 1), ("STRIDE=32,rows=32", 2)]);
    folder.ukforge("compare --case rows=5").exits(0).prints("STRIDE=1,rows=5");
    folder.ukforge("compare --case columns=5").exits(2).complains("`columns`");
    folder.write("ukernels/gather.test.toml", &DECLARATION.replace("rows = 32", "row = 32"));
    folder.ukforge("compare").exits(2).complains("neither `[constants]` nor `[sweep]`");
}

#[test]
fn a_baseline_catches_a_slowdown() {
    let folder = folder();
    folder.ukforge("compare --save costs.json").exits(0);
    let saved = String::from_utf8(folder.read("costs.json")).unwrap();
    folder.write("costs.json", &format!("\u{feff}{}", saved.replace('\n', "\r\n")));
    folder.ukforge("compare --baseline costs.json").exits(0);
    folder
        .ukforge("compare --baseline costs.json --case rows=5")
        .exits(1)
        .complains("not in the baseline");

    folder.write(
        "ukernels/gather.c",
        &UKERNEL
            .replace("  y[", r#"for (int i = 0; i < 500; ++i) __asm__ volatile("s_nop 7"); y["#),
    );
    folder
        .ukforge("compare --baseline costs.json")
        .exits(1)
        .complains("STRIDE=1,rows=32 takes an estimated");

    folder.write("costs.json", &saved.replace(r#""version": 1"#, r#""version": 2"#));
    folder.ukforge("compare --baseline costs.json").exits(2).complains("it has version 2");
}

#[test]
fn a_baseline_of_version_1_is_read() {
    let folder = folder();
    folder.write(
        "costs.json",
        r#"{"version": 1, "ukforge": "0.1.0", "estimated_cycles": {
            "gather on the MI300X: STRIDE=1,rows=32": 9000000,
            "gather on the MI300X: STRIDE=32,rows=32": 7}}"#,
    );
    let run = folder.ukforge("compare --baseline costs.json");
    let run = run.exits(1).complains("STRIDE=32,rows=32 takes").complains("and took 7");
    assert!(!run.stderr.contains("STRIDE=1,"), "{}", run.stderr);
}

#[test]
#[ignore = "slow: builds every built-in ukernel"]
fn the_built_in_ukernels_are_no_slower_than_their_baseline() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let compare =
        format!("compare --manifest {root}/arch.toml --baseline {root}/ukernels/costs.json");
    Folder::new().ukforge(&compare).exits(0).prints("uk_amdgpu_argmax_f32i32 on the MI300X");
}
