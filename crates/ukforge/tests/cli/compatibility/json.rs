//! The keys and types of what each command prints.

use std::collections::BTreeSet;

use serde_json::Value;

use super::keeps;

/// A label, the exit status and the arguments. They run in this order, in one folder.
#[rustfmt::skip]
const COMMANDS: &[(&str, i32, &str)] = &[
    ("list", 0, "list --json"),
    ("query", 0, "query --json --arch gfx942 uk_amdgpu_argmax_f32i32"),
    ("query", 0, "query --json --arch gfx90a:xnack- --from built scale_query_factor --eval 2"),
    ("query", 1, "query --json --arch gfx90a uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8"),
    ("compile", 0, "compile --json --arch gfx942 k.c -o k.hsaco --why-miss -- -g"),
    ("compile", 0, "compile --json --arch gfx942 k.c -o k.bc --emit bitcode"),
    ("compile", 0, "compile --json --arch gfx942 k.c -o split.hsaco --split-kernels"),
    ("profile", 0, "profile --json --arch gfx90a rolled.c --save before.json -- -O1 -DSTEPS=3"),
    ("profile", 0, "profile --json --arch gfx90a rolled.c --baseline before.json --noise-floor inf --threshold inf -- -O1 -DSTEPS=3"),
    ("profile", 0, "profile --json --arch gfx90a rolled.c --tune -- -O1 -DSTEPS=3"),
    ("ranking", 0, "profile --json --compile-commands ."),
    ("inspect code object", 0, "inspect --json k.hsaco"),
    ("inspect bitcode", 0, "inspect --json k.bc"),
    ("run", 0, "run --json k.hsaco --kernel spread --groups 1 --threads 64 out=y:256"),
    ("run", 1, "run --json k.hsaco --kernel spread --groups 1 --threads 64 out=y:4"),
    ("run", 1, "run --json k.hsaco --kernel race --groups 1 --threads 128 out=y:512"),
    ("run", 0, "run --json --timing k.hsaco --kernel spread out=y:256"),
    ("compare", 0, "compare --json k.hsaco split.hsaco --kernel spread -- out=y:256"),
    ("test", 1, "test --json --arch gfx90a"),
    ("plan", 0, "plan"),
    ("doctor", 0, "doctor --json"),
    ("cache stats", 0, "cache --json stats"),
    ("cache list", 0, "cache --json list"),
    ("cache verify", 0, "cache --json verify"),
    ("cache copy", 0, "cache --json copy other.db"),
    ("cache prune", 0, "cache --json prune"),
    ("cache clear", 0, "cache --json clear"),
];

/// Whether these have a value depends on who wins a race, so only their keys are recorded.
const BY_CHANCE: [&str; 2] = [".tuning.keep", ".tuning.speedup"];
/// These are null only if a trial is cut off, or if a module's pass is sampled.
const NULL_BY_CHANCE: [&str; 2] = [".trials[].code", ".passes[].function"];

const KERNELS: &str = "
#include <ukforge/device.h>
UK_SHARED volatile int shared[4096];
float uk_amdgpu_wave_sum_f32(float);
UK_KERNEL void sum(UK_GLOBAL float *x) { *x = uk_amdgpu_wave_sum_f32(x[uk_thread_id_x()]); }
UK_KERNEL void spread(UK_GLOBAL int *out) {
  shared[uk_thread_id_x() * 64] = 1;
  out[uk_thread_id_x()] = shared[uk_thread_id_x() * 64];
}
UK_KERNEL void race(UK_GLOBAL int *out) {
  shared[uk_thread_id_x() % 64] = uk_thread_id_x();
  out[uk_thread_id_x()] = shared[uk_thread_id_x() % 64];
}";

#[test]
fn each_command_keeps_its_keys_and_their_types() {
    let folder = super::fixtures::copy("v1").env("UKFORGE_CACHE", "cache");
    folder.write("k.c", KERNELS);
    folder.write("rolled.c", include_str!("../../inputs/rolled_tiles.c"));
    folder.write("tiles.hip", include_str!("../../inputs/tile_library.hip"));
    let command = "clang++-22 -nogpuinc -nogpulib --offload-arch=gfx90a -O1 -DDEPTH=7 -c tiles.hip";
    folder.write(
        "compile_commands.json",
        &format!(r#"[{{"directory": ".", "command": "{command}"}}]"#),
    );
    let wrong = "void reference(const T *x, T *y, int n, int factor) {}";
    folder.write("ukernels/scale.test.c", wrong);
    let mut found = BTreeSet::new();
    for &(label, status, arguments) in COMMANDS {
        let printed = folder.ukforge(arguments).exits(status).json();
        describe(&format!("{label}: $"), &printed, &mut found);
    }
    keeps("json.txt", &found);
}

fn describe(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    let is_among = |ends: &[&str]| ends.iter().any(|end| path.ends_with(end));
    let kind = match value {
        _ if is_among(&BY_CHANCE) => "present",
        Value::Null if is_among(&NULL_BY_CHANCE) => return,
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(items) => {
            // What `doctor` finds to list depends on the machine.
            let items = items.iter().filter(|_| !path.starts_with("doctor"));
            items.for_each(|item| describe(&format!("{path}[]"), item, lines));
            "array"
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| describe(&format!("{path}.{key}"), field, lines));
            "object"
        }
    };
    lines.insert(format!("{path} {kind}"));
}
