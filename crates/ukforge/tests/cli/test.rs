//! `ukforge test`.

use std::path::Path;

use serde_json::json;

use crate::Folder;

const MANUAL: &str = include_str!("../../../../docs/testing.md");

/// The code block that follows `name` in the manual.
fn example(name: &str) -> &'static str {
    let (_, rest) = MANUAL.split_once(&format!("`{name}`:\n\n```")).unwrap();
    rest.split_once('\n').unwrap().1.split_once("```").unwrap().0
}

/// The manual's example, with one replacement in `file`.
fn axpy(file: &str, from: &str, to: &str) -> Folder {
    let folder = Folder::new();
    folder.write("arch.toml", "[arch.gfx942]\n[arch.gfx1100]\n");
    for name in ["axpy.c", "axpy.test.toml", "axpy.test.c"] {
        let text = example(&format!("ukernels/{name}"));
        assert!(name != file || text.contains(from), "{from} is not in {name}");
        let text = if name == file { text.replacen(from, to, 1) } else { text.into() };
        folder.write(&format!("ukernels/{name}"), &text);
    }
    folder
}

#[test]
fn init_writes_the_manuals_example_and_overwrites_nothing() {
    let folder = Folder::new();
    folder.ukforge("init née --arch MI300X --arch gfx90a:xnack- --arch gfx942").exits(0);
    for name in ["ukernels/axpy.c", "ukernels/axpy.test.toml", "ukernels/axpy.test.c"] {
        assert_eq!(folder.read(&format!("née/{name}")), example(name).as_bytes());
    }
    folder.ukforge("test --manifest née/arch.toml --deny-untested").exits(0).prints("2 passed");
    folder.ukforge("build --manifest née/arch.toml").exits(0);
    let built = folder.ukforge("list --from née/ukforge-out --json").json();
    assert_eq!([&built[0]["target"], &built[1]["target"]], ["gfx90a:xnack-", "gfx942"]);

    folder.write("ukernels/axpy.test.c", "mine");
    folder.ukforge("init").exits(1).complains("axpy.test.c exists, so nothing was written");
    assert_eq!(folder.read("ukernels/axpy.test.c"), b"mine");
    assert!(!folder.file("arch.toml").exists());
}

#[test]
fn the_manuals_example_passes_and_its_reference_is_no_ukernel() {
    let folder = axpy("", "", "");
    folder.write("ukernels/other.c", "int axpy_twice(int x) { return 2 * x; }");
    let run = folder.ukforge("test").exits(0);
    let rows: Vec<Vec<&str>> = run.stdout.lines().map(|l| l.split_whitespace().collect()).collect();
    assert_eq!(
        rows[..3],
        [
            &["ukernel", "gfx942", "gfx1100"][..],
            &["axpy", "6", "ok", "6", "ok"],
            &["axpy_twice", "untested", "untested"]
        ]
    );
    folder.ukforge("test --arch gfx942 --deny-untested").exits(1);
    folder.ukforge("test --arch gfx942 --deny-untested axpy").exits(0);
    folder.ukforge("test --arch gfx942 twice").exits(1).complains("nothing was tested");
    folder.ukforge("test --arch gfx942 axpi").exits(2).complains("did you mean `axpy`");
    folder.ukforge("test --arch gfx942 --case n=2").exits(2).complains("no declared case");
    let plan = folder.ukforge("plan").exits(0).json();
    assert_eq!(plan["archs"][0]["sources"], json!(["ukernels/axpy.c", "ukernels/other.c"]));
    folder.ukforge("build").exits(0);
    assert!(!folder.ukforge("list --from ukforge-out").exits(0).stdout.contains("reference"));
}

#[test]
fn a_wrong_ukernel_is_caught_and_its_command_repeats_that_case() {
    let folder =
        axpy("axpy.c", "a * x[i]", "a * x[i] + (i == 64 && UK_WAVE_SIZE == 32 ? 0.5f : 0)");
    std::fs::rename(folder.file("arch.toml"), folder.file("it's $here.toml")).unwrap();
    let bin = Path::new(env!("CARGO_BIN_EXE_ukforge")).parent().unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let folder = folder.env("PATH", &path);
    let shell = |command: &str| {
        folder.write("script", &format!("{command} --json"));
        folder.tool("sh", "script").exits(1).json()
    };
    let all = shell(r#"ukforge test --manifest "it's \$here.toml" --seed 7"#);
    assert_eq!([&all[0]["status"], &all[1]["status"]], ["passed", "failed"]);
    let failure = &all[1]["failure"];
    assert_eq!(failure["case"], json!({ "n": 65 }));
    assert!(failure["message"].as_str().unwrap().starts_with("mismatch: y[64] is "), "{failure}");

    let repeat = failure["repeat"].as_str().unwrap();
    let alone = json!([{ "name": "axpy", "arch": "gfx1100", "status": "failed", "cases_passed": 0, "failure": failure }]);
    assert_eq!(shell(repeat), alone);
    let reseeded = shell(&repeat.replace("--seed=7", "--seed=8"));
    assert_ne!(reseeded[0]["failure"]["message"], failure["message"]);
}

#[test]
fn a_fault_names_its_buffer_and_source_line() {
    let run = axpy("axpy.c", "i < n", "i <= n").ukforge("test --arch gfx942").exits(1);
    run.prints("FAILED")
        .prints("n=0\nout-of-bounds")
        .prints("which has 0 bytes")
        .prints("axpy.c:5");
}

#[test]
fn a_broken_reference_is_an_error_and_no_verdict() {
    for (to, message) in [
        (
            "__builtin_printf(\"hello\"), y[n] = 1; for",
            "crashed (signal: 11 (SIGSEGV)). It printed:\nhello",
        ),
        ("for (volatile int spin = 1; spin;); for", "did not finish in 1 s"),
        ("exit(0); for", "ended the program"),
        ("nonsense for", "does not compile for the host"),
    ] {
        let to = format!("void exit(int); {to}");
        let run =
            axpy("axpy.test.c", "for", &to).ukforge("test --arch gfx942 --reference-timeout 1");
        run.exits(2).prints("ERROR").prints("axpy.test.c").prints(message);
    }
}

#[test]
fn a_wrong_declaration_is_pointed_at() {
    for (from, to, message) in [
        ("[sweep]", "[swep]", "did you mean `sweep`?"),
        ("count", "cont", "did you mean `count`?"),
        ("version = 1", "version = 2", "upgrade"),
        ("\"f32\"", "\"float\"", "`float` is no type"),
        ("\"n\"", "\"n +\"", "expected a number or a name"),
        ("\"n\"", "\"n - 1\"", "this is -1 when wave_size=64, n=0"),
        ("\"n\"", "\"wavesize\"", "did you mean `wave_size`?"),
        ("\"i32\"", "\"i8\"", "outside i8"),
        (
            r#"inout = "f32", count = "n", range = [0.0, 1.0], ulps = 1"#,
            r#"in = "f32""#,
            "nothing would be compared",
        ),
        ("version = 1", "reference = \"axpy.c\"", "end its name in `.test.c`"),
    ] {
        let run = axpy("axpy.test.toml", from, to).ukforge("test --arch gfx942");
        run.exits(2).complains("--> ukernels/axpy.test.toml:").complains(message);
    }
    let many = axpy("axpy.test.toml", "1000", "\"0..1 << 60\"").ukforge("test --arch gfx942");
    many.exits(2).complains("over 100000 cases");
    let wide = axpy("axpy.test.toml", "\"i32\"", "\"i64\"").ukforge("test --arch gfx942");
    wide.exits(2).prints("ERROR").prints("i64");
}

#[test]
fn a_family_with_narrow_floats_constants_and_a_tolerance() {
    let folder = Folder::new();
    folder.write("arch.toml", "[arch.gfx90a]");
    // The top byte of an f16 is an f8e5m2.
    folder.write("ukernels/third.c", r"#include <ukforge/device.h>
        float of_bf16(uk_bf16 x, const UK_GLOBAL float *y, int by) { return (x + *y) * (1.0f / by); }
        float of_fp8(uk_u8 x, const float *y, int by) {
          return (__builtin_bit_cast(uk_f16, (uk_u16)(x << 8)) + *y) * (1.0f / by);
        }");
    folder.write(
        "ukernels/third.test.c",
        r"
        static void fraction(float *y, uk_i64) { *y = (uk_bf16)(uk_random() % 1000 / 7.0); }
        void reference(const T *x, const float *y, int by, float *result) {
          for (int i = 0; i < 3 * uk_test.lanes; ++i) result[i] = (uk_value(x[i]) + *y) / by;
        }",
    );
    let declaration = r#"
        groups = 3
        threads = "lanes"
        where = "BY != SKIP"
        ukernels = { of_bf16 = { T = "bf16", SKIP = 0 }, of_fp8 = { T = "f8e5m2", SKIP = 7 } }
        constants.BY = [3, 7]
        sweep.lanes = ["1..3", "wave_size + 1"]
        [arguments]
        x = { per-thread = "T", range = [-100, 100] }
        y = { in = "f32", count = 1, misalign = 4, fill = "fraction" }
        BY = { type = "i32" }
        result = { returns = "f32", tolerance = 1e-6 }"#;
    folder.write("ukernels/third.test.toml", declaration);
    let verdicts = folder.ukforge("test --json").exits(0).json();
    assert_eq!([&verdicts[0]["cases_passed"], &verdicts[1]["cases_passed"]], [6, 3]);
    folder.write("ukernels/third.test.toml", &declaration.replace(", tolerance = 1e-6", ""));
    folder.ukforge("test").exits(1).prints("mismatch: result[");
}
