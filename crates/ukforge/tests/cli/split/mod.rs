//! Kernels that are generated apart, through `ukforge compile` and the library behind it.

use std::{num::NonZeroUsize, sync::LazyLock};

use serde_json::json;
use ukforge_compiler::{Cache, CodeObject, Compiler, Input, Kernel, Options, Output, Toolchain};
use ukforge_sim::{Buffer, Simulator};

use crate::Folder;

const HEADER: &str = "#include <ukforge/device.h>\n";
const PAIR: &str = "UK_KERNEL void a(UK_GLOBAL int *p) { *p = 1; }
                    UK_KERNEL void b(UK_GLOBAL int *p) { *p = 2; }\n";

static UNCACHED: LazyLock<Compiler> = LazyLock::new(|| compiler(Cache::off()));
static SIMULATOR: LazyLock<Simulator> =
    LazyLock::new(|| Simulator::new(Toolchain::find().unwrap()));

fn compiler(cache: Cache) -> Compiler {
    Compiler::new(Toolchain::find().unwrap(), [ukforge_embedded::TOC.clone()]).with_cache(cache)
}

fn options(arch: &str) -> Options {
    Options::new(arch.parse().unwrap())
}

fn split(compiler: &Compiler, input: &Input, options: Options) -> Output {
    let result = compiler.compile(input, &options.split_kernels());
    result.unwrap_or_else(|error| panic!("{error}"))
}

/// Generated and cached.
fn pieces(output: &Output) -> (usize, usize) {
    output.pieces.map(|pieces| (pieces.generated, pieces.cached)).unwrap()
}

/// Launches each kernel on the number 1, and gives what it makes of that. `k4` needs a whole wave.
fn results(output: &Output, kernels: &[&str]) -> Vec<i32> {
    let program = SIMULATOR.load(&output.bytes).unwrap();
    let run = |&kernel: &&str| {
        let number = Buffer::new(&[1_i32]);
        let launch = program.launch(output.lowered_name(kernel).unwrap_or(kernel));
        let launch = if kernel == "k4" { launch } else { launch.threads([1, 1, 1]) };
        launch.dynamic_lds_bytes(4).arg(&number).run().unwrap();
        number.to_vec::<i32>()[0]
    };
    kernels.iter().map(run).collect()
}

#[test]
fn c_kernels_share_what_they_shared_before() {
    let input = Input::c("features.c", include_str!("features.c"));
    let (kernels, expected) = (["k0", "k1", "k2", "k3", "k4"], [101, 11144, 1101, 144, 2]);
    for (arch, flag) in [("gfx942", "-O3"), ("gfx1100", "-g"), ("gfx90a", "-O0")] {
        let options = options(arch).flags([flag]);
        let (whole, apart) =
            (UNCACHED.compile(&input, &options).unwrap(), split(&UNCACHED, &input, options));
        assert_eq!(results(&whole, &kernels), expected, "{arch}");
        assert_eq!(results(&apart, &kernels), expected, "{arch}");
        assert_eq!((pieces(&apart), &apart.ukernels), ((4, 0), &whole.ukernels));
        assert!(apart.log.contains("`k2` is in the common piece, since the address of `"));
        assert!(apart.log.contains("`k3` is in the common piece, since `k3` calls through a"));
        assert_eq!(exports(&apart), exports(&whole));
        assert!(symbols(&apart, "").contains(&"kept".into()));
    }
}

#[test]
fn a_function_argument_keeps_kernels_together_only_if_it_survives_inlining() {
    let source = "__device__ int twice(int x) { return 2 * x; }
        __device__ int (*volatile kept)(int);
        template <class F> __device__ int apply(const F &f, int x) { return f(x); }
        extern \"C\" {
        __global__ void first(int *p) { *p = apply(twice, *p); }
        __global__ void second(int *p) { *p = apply(twice, -*p); }
        __global__ void store(int *) { kept = twice; }
        __global__ void call(int *p) { *p = kept(*p + 2); }
        }";
    let (folder, input) = (Folder::new(), Input::hip("k.hip", source));
    let cached = compiler(Cache::at(folder.file("cache")));
    let apart = split(&cached, &input, options("gfx90a"));
    assert_eq!(results(&apart, &["first", "second", "store", "call"]), [2, -2, 1, 6]);
    assert_eq!((pieces(&apart), apart.log.matches("is in the common piece").count()), ((3, 0), 2));
    let edited = Input::hip("k.hip", source.replace("-*p", "-3 * *p"));
    assert_eq!(pieces(&split(&cached, &edited, options("gfx90a"))), (1, 2));
}

fn symbols(output: &Output, flag: &str) -> Vec<String> {
    let folder = Folder::new();
    std::fs::write(folder.file("k"), &output.bytes).unwrap();
    let listed = folder.tool("llvm-nm-22", &format!("-j k {flag}")).exits(0).stdout;
    listed.lines().map(String::from).collect()
}

/// What the host can look up, less the names that clang derives from the unit's id.
fn exports(output: &Output) -> Vec<String> {
    let mut names = symbols(output, "--dynamic");
    names.retain(|name| !name.starts_with("__hip_cuid_") && !name.contains(".intern."));
    names.retain(|name| !name.starts_with("__ukforge_name_"));
    names
}

#[test]
fn hip_kernels_share_what_they_shared_before() {
    let input = Input::hip("features.hip", include_str!("features.hip"));
    let input = ["scaled<3>", "local", "&total"].iter().fold(input, |i, e| i.name_expression(*e));
    let whole = UNCACHED.compile(&input, &options("gfx90a")).unwrap();
    let apart = split(&UNCACHED, &input, options("gfx90a"));
    for output in [&whole, &apart] {
        assert_eq!(
            results(output, &["k0", "k1", "k2", "scaled<3>", "local"]),
            [35, 37, 12, 105, 55]
        );
    }
    assert_eq!((pieces(&apart), apart.log.as_str()), ((6, 0), ""));
    assert_eq!(apart.lowered_name("&total"), Some("total"));
    assert_eq!(exports(&apart), exports(&whole));
}

#[test]
fn what_cannot_be_split_stays_whole_and_says_why() {
    for (addition, reason) in [
        ("__asm__(\".set answer, 42\");", "assembly at file scope"),
        ("int n; __attribute__((constructor)) static void start(void) { n = 1; }", "constructor"),
        ("int n; extern int m __attribute__((alias(\"n\")));", "the alias `m`"),
        ("__attribute__((used)) UK_SHARED int room[8];", "`room` is marked `used`"),
        ("UK_KERNEL void c(void) { __asm__(\".set answer, 42\"); }", "assembly in `c`"),
    ] {
        let input = Input::c("k.c", [HEADER, PAIR, addition].concat());
        let apart = split(&UNCACHED, &input, options("gfx942"));
        assert!(apart.log.contains("not split") && apart.log.contains(reason), "{}", apart.log);
        assert_eq!(pieces(&apart), (1, 0));
        assert!(apart.bytes == UNCACHED.compile(&input, &options("gfx942")).unwrap().bytes);
    }
}

#[test]
fn flags_apply_and_resources_are_the_same() {
    let source = include_str!("../../inputs/rolled_tiles.c");
    let input = Input::c("k.c", [source, HEADER, PAIR].concat());
    let mut seen = Vec::new();
    for flags in ["-O1", "-O1 -funroll-loops", "-O3"] {
        let options = options("gfx90a").flags(flags.split(' ')).flags(["-DSTEPS=2"]);
        let kernels = |output: Output| {
            let mut kernels = CodeObject::parse(&output.bytes).unwrap().kernels;
            kernels.sort_by_key(|kernel| kernel.name.clone());
            kernels
        };
        let whole = kernels(UNCACHED.compile(&input, &options).unwrap());
        let apart = kernels(split(&UNCACHED, &input, options));
        assert_eq!((apart.len(), whole.len()), (3, 3));
        for (ours, theirs) in apart.iter().zip(&whole) {
            let costs = |k: &Kernel| (k.vgpr_spills, k.sgpr_spills, k.scratch_bytes, k.occupancy);
            assert_eq!(costs(ours), costs(theirs), "{flags}");
            // LLVM breaks ties by the order of a value's uses, which a piece does not keep.
            assert!(ours.vgprs.abs_diff(theirs.vgprs) <= 1, "{flags}");
        }
        seen.push(apart);
    }
    assert_ne!(seen[0], seen[1]);
}

#[test]
fn an_edit_to_one_kernel_regenerates_one() {
    let source = |edit: &str| {
        format!(
            r#"__device__ int total;
            static __device__ const int first[] = {{1, 2}}, second[] = {{3, 4}};
            static __device__ int twice(int x) {{ return 2 * x; }}
            static __device__ int half(int x) {{ return x / 2; }}
            extern "C" __global__ void a(int *p) {{ {edit} }}
            static __global__ void b(int *p) {{
              struct {{ int x; char y; }} pair = {{*p, "xy"[*p]}};
              asm volatile("s_nop 0");
              for (int i = 0; i < pair.x; i++) atomicAdd(&total, twice(half(pair.y)) + "zw"[i]);
            }}
            extern "C" __global__ void c(int *p) {{ *p = first[*p] + second[*p]; }}
            extern "C" __global__ void d(int *p) {{ *p = second[*p] - first[*p]; }}"#
        )
    };
    let folder = Folder::new();
    let cached = compiler(Cache::at(folder.file("cache")));
    let input = |edit| Input::hip("k.hip", source(edit)).name_expression("b");
    assert_eq!(pieces(&split(&cached, &input("*p = 1;"), options("gfx942"))), (5, 0));
    assert_eq!(pieces(&split(&cached, &input("*p = 1;"), options("gfx942"))), (0, 5));
    assert_eq!(pieces(&split(&cached, &input("\n\n*p = 1;"), options("gfx942"))), (0, 5));
    for edit in [
        "*p = 2;",
        "*p = \"zw\"[*p] + \"new\"[*p] + second[*p] + half(*p);",
        "struct { float f; } s = {1}; __syncthreads(); for (; *p < s.f; p++) total++;",
    ] {
        let output = split(&cached, &input(edit), options("gfx942"));
        assert_eq!(pieces(&output), (1, 4), "{edit}");
        let alone = options("gfx942").jobs(NonZeroUsize::MIN);
        assert!(output.bytes == split(&UNCACHED, &input(edit), alone).bytes, "{edit}");
    }
    let other_level = options("gfx942").flags(["-O2"]);
    assert_eq!(pieces(&split(&cached, &input("*p = 1;"), other_level)), (5, 0));
}

const COMPILE: &str = "compile --arch gfx942 k.c -o k.hsaco --split-kernels --json";

#[test]
fn pieces_outlive_a_failure_and_the_bytes_are_always_the_same() {
    let folder = Folder::new().env("UKFORGE_CACHE", "cache");
    let write = |folder: &Folder, assembly| {
        let third = format!("UK_KERNEL void c(void) {{ __asm__(\"{assembly}\"); }}");
        folder.write("k.c", &[HEADER, PAIR, &third].concat());
    };
    write(&folder, "s_wrong");
    folder.ukforge(&format!("{COMPILE} -j1")).exits(1).complains("in the piece for `c`");
    write(&folder, "s_nop 0");
    let report = folder.ukforge(&format!("{COMPILE} -j1")).exits(0).json();
    assert_eq!(report["pieces"], json!({"generated": 1, "cached": 2}));
    folder.ukforge("inspect k.hsaco --json").exits(0).prints("\"a\"").prints("\"c\"");

    let spawned = Folder::new().env("UKFORGE_RESIDENT", "0");
    write(&spawned, "s_nop 0");
    let report = spawned.ukforge(&format!("{COMPILE} -j3")).exits(0).json();
    assert_eq!(report["pieces"], json!({"generated": 3, "cached": 0}));
    assert!(spawned.read("k.hsaco") == folder.read("k.hsaco"));

    let oldest = spawned.env("UKFORGE_CLANG", "clang-19");
    assert_eq!(oldest.ukforge(COMPILE).exits(0).json()["pieces"]["generated"], 3);
    for form in ["asm", "bitcode"] {
        folder.ukforge(&format!("{COMPILE} --emit {form}")).exits(2).complains("cannot be split");
    }
}

#[test]
fn pieces_run_within_the_budget() {
    let folder = Folder::new();
    folder.write("k.c", &[include_str!("../../inputs/heavy_kernel.c"), HEADER, PAIR].concat());
    let stopped = folder.ukforge(&format!("{COMPILE} --timeout 1 -- -O1 -DN=600")).exits(1);
    stopped.complains("over the time budget");
}
