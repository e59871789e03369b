//! `ukforge profile` and `compile --fallback`. Budgets here are on memory, which no load changes.

use serde_json::{Value, json};

use super::Folder;

const ROLLED: &str = "--arch gfx90a rolled_tiles.c";
const SMALL: &str = "-- -O1 -DSTEPS=4";
/// It would take minutes and gigabytes.
const HUGE: &str = "--arch gfx90a inlined.c --max-memory 300M";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("rolled_tiles.c", include_str!("../inputs/rolled_tiles.c"));
    folder.write("heavy_kernel.c", include_str!("../inputs/heavy_kernel.c"));
    folder.write("inlined.c", include_str!("../inputs/inlined.c"));
    folder.write("matmul.c", include_str!("../inputs/matmul.c"));
    folder.write("tiles.hip", include_str!("../inputs/tile_library.hip"));
    folder.write("stencil.hip", include_str!("../inputs/stencil.hip"));
    folder
}

fn profile(folder: &Folder, arguments: &str, status: i32) -> Value {
    folder.ukforge(&format!("profile --json {arguments}")).exits(status).json()["runs"][0].take()
}

fn each<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    array.as_array().unwrap().iter().filter_map(|item| item[field].as_str()).collect()
}

fn kernel(folder: &Folder, arguments: &str) -> Value {
    folder.ukforge(&format!("compile -o k.hsaco {arguments}")).exits(0);
    folder.ukforge("inspect --json k.hsaco").exits(0).json()["kernels"][0].take()
}

#[test]
fn it_measures_what_compile_makes_on_any_toolchain() {
    for folder in [folder(), folder().env("UKFORGE_CLANG", "clang-19").env("UKFORGE_RESIDENT", "0")]
    {
        let run = profile(&folder, &format!("{ROLLED} --trace t.json {SMALL}"), 0);
        let phases = ["front end", "linking IR", "optimiser", "diagnosis", "back end", "lld"];
        assert_eq!(each(&run["phases"], "name"), phases);
        assert!(run["phases"][0]["cpu_seconds"].as_f64().unwrap() > 0.005, "clang's time counts");
        let passes = run["passes"].as_array().unwrap();
        for phase in ["optimiser", "back end"] {
            assert!(passes.iter().any(|p| p["phase"] == phase && p["function"] == "rolled_tiles"));
        }
        // Each step has 12 rotations and a blend.
        assert_eq!(run["functions"][0]["loops"], 4 * 13);
        let compiled = kernel(&folder, &format!("{ROLLED} {SMALL}"));
        for (field, value) in run["functions"][0]["code"].as_object().unwrap() {
            assert_eq!(compiled[field], *value, "{field}");
        }
        let trace: Value = serde_json::from_slice(&folder.read("t.json")).unwrap();
        let names = each(&trace["traceEvents"], "name");
        let expected = ["back end", "memory", passes[0]["name"].as_str().unwrap()];
        assert!(expected.iter().all(|name| names.contains(name)));
    }
}

#[test]
fn each_cause_is_named_without_the_back_end() {
    let folder = folder();
    for (arguments, cause) in [
        ("--arch gfx90a rolled_tiles.c -- -O1 -DSTEPS=4", "rolled-loops"),
        ("--arch gfx1100 stencil.hip -- -O1", "rolled-loops"),
        ("--arch gfx1100 heavy_kernel.c -- -O1 -DN=48", "register-pressure"),
        ("--arch gfx1100 matmul.c -- -DTILE=20 -DUNROLLED", "register-pressure"),
        ("--arch gfx90a inlined.c -- -O1 -DTOP=mix5", "inlining"),
    ] {
        let run = profile(&folder, &format!("--diagnose {arguments}"), 0);
        assert_eq!(each(&run["findings"], "cause"), [cause], "{arguments}");
        assert!(!each(&run["phases"], "name").contains(&"back end"));
        if arguments.contains("matmul") {
            let live = run["functions"][0]["live_registers"].as_u64().unwrap();
            assert!((400..460).contains(&live), "400 sums, and a row of each factor, not {live}");
        }
    }
}

#[test]
fn nothing_is_wrong_with_healthy_kernels() {
    let folder = folder();
    folder.write("saxpy.hip", "__global__ void saxpy(float *y, float *x, float a) { y[threadIdx.x] += a * x[threadIdx.x]; }");
    folder.write(
        "argmax.c",
        "#include <ukforge/device.h>
        void uk_amdgpu_argmax_f32i32(const float *, long, float *, long, int *, long, long, bool);
        UK_KERNEL void rows(const float *in, int *out, long n) {
          uk_amdgpu_argmax_f32i32(in, 0, nullptr, 0, out, 0, n, false);
        }",
    );
    for level in ["-O1", "-O3"] {
        for source in
            ["saxpy.hip --", "argmax.c --", "matmul.c -- -DTILE=8", "inlined.c -- -DTOP=mix2"]
        {
            folder
                .ukforge(&format!("profile --arch gfx942 {source} {level}"))
                .exits(0)
                .prints("Nothing is wrong.");
        }
    }
}

#[test]
fn a_stopped_job_gives_its_profile_so_far() {
    let run = profile(&folder(), &format!("{HUGE} -- -DTOP=mix10"), 1);
    assert_eq!(run["status"], "over-budget");
    assert_eq!(each(&run["findings"], "cause"), ["inlining"]);
    assert!(run["findings"][0]["message"].as_str().unwrap().contains("1048576 copies of `mix0`"));
    assert_eq!(run["passes"][0]["name"], "AlwaysInlinerPass");
    assert!(run["error"].as_str().unwrap().contains("in the pass `AlwaysInlinerPass`"));
}

#[test]
fn tuning_prints_flags_that_compile_takes() {
    let folder = folder();
    let run = profile(&folder, &format!("{HUGE} --tune -- -DTOP=mix10"), 0);
    assert_ne!(run["tuning"]["trials"][0]["status"], "finished");
    let keep = run["tuning"]["keep"][0].as_str().unwrap();
    kernel(&folder, &format!("{HUGE} -- -DTOP=mix10 {keep}"));
}

#[test]
fn a_budget_that_ends_in_the_optimiser_does_not_change_the_cause() {
    let arguments = "profile --arch gfx90a --hip none tiles.hip --timeout 3 -- -O1 -DDEPTH=15";
    let run = folder().ukforge(arguments).exits(1).complains("still running: tiles.hip for gfx90a");
    let text = run.stdout.replace('\n', " ");
    let name = "`entry<…, attention_backward_pipeline<attention_traits<…, true>>>`";
    assert!(text.contains(&format!("{name} has an estimated 32768 short loops")), "{text}");
    assert!(text.contains("-funroll-loops") && !text.contains("inlining:"), "{text}");
}

#[test]
fn trials_share_one_front_end_and_take_the_worst_kernel() {
    let folder = folder().env("UKFORGE_CLANG", "./counting");
    folder.write_program(
        "counting",
        "#!/bin/sh\necho \"$@\" >>\"$(dirname \"$0\")/runs\"\nexec clang-22 \"$@\"",
    );
    let run = profile(&folder, "--arch gfx90a --hip none tiles.hip --tune -- -O1 -DDEPTH=9", 0);
    assert_eq!(String::from_utf8(folder.read("runs")).unwrap().matches("tiles.hip").count(), 1);
    let tuning = &run["tuning"];
    assert!(tuning["kernel"].as_str().unwrap().contains("attention_traitsILb1ELb1E"));
    assert_eq!(tuning["keep"].as_array().unwrap().last().unwrap(), "-funroll-loops");
    assert_eq!(tuning["whole"]["code"]["scratch_bytes"], 0);
}

#[test]
fn saved_bitcode_can_be_unrolled_after_all() {
    let folder = folder();
    folder.ukforge(&format!("compile {ROLLED} --emit bitcode -o saved.bc {SMALL}")).exits(0);
    let run = profile(&folder, "--arch gfx90a saved.bc --tune -- -O1", 0);
    assert_eq!(run["tuning"]["trials"][1]["flags"], json!(["-funroll-loops"]));
    assert_ne!(kernel(&folder, "--arch gfx90a saved.bc -- -O1")["scratch_bytes"], 0);
    assert_eq!(kernel(&folder, "--arch gfx90a saved.bc -- -O1 -funroll-loops")["scratch_bytes"], 0);
}

#[test]
fn a_fallback_is_asked_for_reported_and_remembered() {
    let folder = folder().env("UKFORGE_CACHE", "cache");
    let compile =
        |more: &str| folder.ukforge(&format!("compile {HUGE} --json {more} -- -DTOP=mix10"));
    let first = compile("--fallback -o first").exits(0).complains("bytes of scratch").json();
    let second = compile("--fallback -o second").exits(0).json();
    assert_eq!([&first["cache"], &second["cache"]], ["miss", "hit"]);
    assert_eq!(first["fallback"], json!(["-finline-limit=2000"]));
    assert_eq!((&first["fallback"], &first["log"]), (&second["fallback"], &second["log"]));
    assert_eq!(folder.read("first"), folder.read("second"));
    compile("-o third").exits(1).complains("over the memory budget");
    let quick = folder.ukforge(&format!("compile {HUGE} --json --fallback -o quick -- -DTOP=mix1"));
    assert_eq!(quick.exits(0).json()["fallback"], Value::Null);
}

#[test]
fn the_gate_needs_both_threshold_and_floor() {
    let folder = folder();
    let run = profile(
        &folder,
        &format!("{ROLLED} --save old.json --baseline-clang clang-19 --threshold 1000 {SMALL}"),
        0,
    );
    assert_eq!([&run["comparison"]["baseline_llvm_major"], &run["llvm_major"]], [19, 22]);
    assert!(!each(&run["comparison"]["passes"], "name").is_empty());

    let mut old: Value = serde_json::from_slice(&folder.read("old.json")).unwrap();
    old["runs"][0]["cpu_seconds"] = json!(0.001);
    folder.write("old.json", &format!("\u{feff}{old}"));
    let gate = |more: &str| {
        folder.ukforge(&format!("profile {ROLLED} --baseline old.json {more} {SMALL}"))
    };
    gate("--noise-floor 0.01").exits(1).prints("REGRESSED").complains("has regressed");
    gate("--noise-floor 60").exits(0).prints("No regression");
    old["version"] = json!(2);
    folder.write("old.json", &old.to_string());
    gate("").exits(2).complains("it has version 2");
}

#[test]
fn a_manifest_is_profiled_to_the_end_with_its_own_flags() {
    let folder = Folder::new();
    folder.write("lib/arch.toml", "flags = ['-O1']\ninclude-dirs = ['include']\ndefines = { STEPS = 4 }\n[arch.gfx90a]\n[arch.gfx1100]");
    folder.write("lib/include/tiles.h", include_str!("../inputs/rolled_tiles.c"));
    folder.write("lib/ukernels/broken.c", "int broken(");
    folder.write("lib/ukernels/tiles.c", "#include <tiles.h>");
    let run = folder.ukforge("profile --manifest lib/arch.toml --arch gfx90a --save saved.json");
    run.exits(1).prints("rolled loops").complains("broken.c");
    let saved: Value = serde_json::from_slice(&folder.read("saved.json")).unwrap();
    assert_eq!(each(&saved["runs"], "status"), ["failed", "finished"]);
    folder.ukforge("profile --arch gfx90a").exits(2).complains("SOURCE");
    folder.ukforge("compile lib/ukernels/tiles.c -o k").exits(2).complains("--arch");
}
