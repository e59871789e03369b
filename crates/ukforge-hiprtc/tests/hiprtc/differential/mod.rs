//! Compiles each function of the built-in header with both compilers, and runs both on the same
//! numbers. Types, bits and atomic instructions must agree.

mod cases;
mod draws;

use std::{collections::BTreeSet, fs, path::Path, thread};

use cases::Case;
use draws::THREADS;
use ukforge_compiler::Input;
use ukforge_sim::Program;

use crate::{client::*, *};

/// The words of a `Case::Record`, and where those that are compared start.
const RECORD_WORDS: usize = 40;
const TYPE: usize = 16;
const FLAGS: [&str; 4] = ["-std=c++17", "-DHIP_ENABLE_WARP_SYNC_BUILTINS", "-w", "-ferror-limit=0"];
/// What the fp8 header wants of <limits.h>, which hipRTC cannot include.
const LIMITS: &str = "enum { CHAR_MIN = -128, CHAR_MAX = 127, SCHAR_MIN = -128, SCHAR_MAX = 127, \
                      UCHAR_MAX = 255, SHRT_MIN = -32768, SHRT_MAX = 32767 };\n";

/// hipRTC's header has no bf16 or fp8 types, so those come from the include folder of `rocm`.
fn narrow_headers(rocm: &Path) -> String {
    let read = |name| fs::read_to_string(rocm.join(format!("include/hip/amd_detail/{name}.h")));
    let text = ["amd_hip_bf16", "amd_hip_fp8"].map(|name| read(name).unwrap()).concat();
    // What these would include is in hipRTC's header already.
    let lines = text.split_inclusive('\n').filter(|line| !line.starts_with("#include"));
    [LIMITS].into_iter().chain(lines).collect()
}

/// Each thread's record, and the atomic instructions that ran.
fn run(program: &Program, number: usize, draws: &Buffer) -> (Vec<u64>, BTreeSet<String>) {
    let out = Buffer::zeroed(THREADS * RECORD_WORDS * 8);
    let launch = program.launch(&format!("case{number}")).checks(false).threads([128, 1, 1]);
    let statistics = launch.groups([THREADS as u32 / 128, 1, 1]).arg(draws).arg(&out).run();
    let atomics = statistics.unwrap().executed.into_iter().filter_map(|executed| {
        let mut words = executed.instruction.split(' ');
        let name = words.next().filter(|name| name.contains("_atomic_"))?;
        Some(format!("{name}{}", if words.any(|word| word == "sc1") { " sc1" } else { "" }))
    });
    (out.to_vec(), atomics.collect())
}

fn difference(
    case: &Case,
    programs: [&Program; 2],
    number: usize,
    draws: &Buffer,
) -> Option<String> {
    let [(real, real_atomics), (own, own_atomics)] = programs.map(|it| run(it, number, draws));
    // At system scope ukforge follows HIP 7, which loops where an instruction could be lost.
    let is_careful = (case.to_string().contains("_system")
        || real_atomics.iter().any(|name| name.ends_with("sc1")))
        && !own_atomics.is_empty()
        && own_atomics.iter().all(|name| name.contains("cmpswap"));
    if real_atomics != own_atomics && !is_careful {
        return Some(format!("hipRTC has {real_atomics:?}, and ukforge {own_atomics:?}"));
    }
    let records = real.chunks(RECORD_WORDS).zip(own.chunks(RECORD_WORDS));
    let different: Vec<_> = records.filter(|(real, own)| real[TYPE..] != own[TYPE..]).collect();
    let show = |record: &[u64]| {
        let parts = record[TYPE..].chunks(4).map(|words| format!("{words:x?}").replace(", 0", ""));
        parts.collect::<String>()
    };
    let (real, own) = different.first()?;
    let count = different.len();
    Some(format!("{count} threads; hipRTC has {}, and ukforge {}", show(real), show(own)))
}

/// Holds the cases that it `selects` against hipRTC, with the narrow floats of `rocm`.
pub(crate) fn compare(setting: &Setting<'_>) {
    let Setting { arch, headers, flags, rocm, fp8_suffix, selects } = *setting;
    let mut cases = cases::all(arch, fp8_suffix);
    cases.retain(|case| selects(&case.to_string()));
    let kernels = cases::source(&cases);
    let for_hiprtc = narrow_headers(rocm) + &kernels;
    let flags = [&FLAGS[..], flags].concat();
    let (real, own) = thread::scope(|scope| {
        let real = scope.spawn(|| {
            let client = Client::new("compile", Library::Real);
            let mut command = client.compile(&for_hiprtc);
            succeeded(command.arg(format!("--offload-arch={arch}")).args(&flags).output().unwrap())
        });
        let source = match headers {
            HipHeaders::Builtin => format!("#include <hip/hip_fp8.h>\n{kernels}"),
            _ => for_hiprtc.clone(),
        };
        let options = options(arch, headers).flags(flags.iter().copied());
        let own = COMPILER.compile(&Input::hip("k.hip", source), &options);
        let own = own.unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(own.log, "");
        (real.join().unwrap(), own.bytes)
    });

    let [real, own] = [real, own].map(|code| SIMULATOR.load(&code).unwrap());
    let draws = Buffer::new(&draws::draws(1)).read_only();
    let describe = |(number, case): (usize, &Case)| {
        Some(format!("{case}: {}\n", difference(case, [&real, &own], number, &draws)?))
    };
    let differences: String = cases.iter().enumerate().filter_map(describe).collect();
    println!("{} cases on {arch} with {headers:?} and {flags:?}", cases.len());
    assert!(differences.is_empty(), "each as [type][result][variables]:\n{differences}");
}

#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) arch: &'a str,
    pub(crate) headers: HipHeaders,
    pub(crate) flags: &'a [&'a str],
    pub(crate) rocm: &'a Path,
    pub(crate) fp8_suffix: &'a str,
    pub(crate) selects: fn(&str) -> bool,
}

fn compare_on(arch: &str, headers: HipHeaders, flags: &[&str], selects: fn(&str) -> bool) {
    let rocm = &rocm_with_includes();
    compare(&Setting { arch, headers, flags, rocm, fp8_suffix: "_fnuz", selects });
}

/// The packaged include folder gets these wrong. `fetched.rs` holds them against HIP 6.3's.
fn was_mended_in_6_3(case: &str) -> bool {
    ["__bfloat16_as_", "_as_bfloat16", "__low2bfloat16", "not_tiny"]
        .iter()
        .any(|it| case.contains(it))
}

/// Each release of LLVM may fuse these products and sums in its own way.
fn is_fusable(case: &str) -> bool {
    ["__logf", "log10", "hipC"].iter().any(|name| case.contains(name))
}

fn compare_all_on(arch: &str) {
    compare_on(arch, HipHeaders::Builtin, &[], |case| {
        !was_mended_in_6_3(case) && !is_fusable(case)
    });
    compare_on(arch, HipHeaders::Builtin, &["-ffp-contract=off"], is_fusable);
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn the_built_in_header_is_hiprtcs_on_gfx942() {
    compare_all_on("gfx942");
}

#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn the_built_in_header_is_hiprtcs_on_gfx1100() {
    compare_all_on("gfx1100");
}

/// A newer clang would pick other instructions for them, unless it is told not to.
#[test]
#[ignore = "needs UKFORGE_TEST_TOOLCHAINS"]
fn atomics_are_hiprtcs_with_either_header() {
    let is_atomic = |case: &str| case.contains("tomic");
    for arch in ["gfx90a", "gfx942"] {
        for headers in [HipHeaders::Builtin, HipHeaders::Hiprtc] {
            for flags in [&[][..], &["-munsafe-fp-atomics"]] {
                compare_on(arch, headers, flags, is_atomic);
            }
        }
    }
}
