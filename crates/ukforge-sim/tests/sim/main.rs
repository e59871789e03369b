//! Runs what the real clang and lld make.

mod assembly;
mod builtins;
mod host;
mod launch;
mod matrix;
mod random;
mod reports;

use std::{process::Command, sync::LazyLock};

use ukforge_compiler::{Cache, Compiler, Input, Options};
use ukforge_sim::{Program, Simulator, Toolchain};
use ukforge_toc::{Target, WaveSize};

static COMPILER: LazyLock<Compiler> =
    LazyLock::new(|| Compiler::new(Toolchain::find().unwrap(), []).with_cache(Cache::off()));
static SIMULATOR: LazyLock<Simulator> =
    LazyLock::new(|| Simulator::new(Toolchain::find().unwrap()));

/// The archs in `arch.toml` but gfx1250, in each of their wave sizes.
fn targets() -> Vec<Target> {
    let manifest = include_str!("../../../../arch.toml");
    let names = manifest.lines().filter_map(|line| line.strip_prefix("[arch.")?.split(']').next());
    let names = names.filter(|&name| name != "gfx1250");
    let each_size = |target: Target| {
        [WaveSize::Wave32, WaveSize::Wave64].map(|size| target.with_wave_size(size))
    };
    let targets: Vec<Target> =
        names.flat_map(|name| each_size(name.parse().unwrap())).flatten().collect();
    assert!(!targets.is_empty());
    targets
}

/// Those, and gfx1250, for what needs none of the matrix or buffer instructions that it lacks.
fn targets_with_gfx1250() -> Vec<Target> {
    [targets(), vec!["gfx1250".parse().unwrap()]].concat()
}

/// A code object with one kernel, `k`, that runs `body` with the address of a buffer in `s[0:1]`.
/// Instructions are split by `;`.
fn assemble(target: Target, body: &str) -> Vec<u8> {
    let (arch, lanes) = (target.arch().name(), target.wave_size().lanes());
    let setting = match arch {
        "gfx90a" | "gfx942" | "gfx950" | "gfx9-4-generic" => "accum_offset 64".into(),
        "gfx1250" => "user_sgpr_count 2".into(),
        _ if arch.starts_with("gfx9") => "ieee_mode 1".into(),
        _ => format!("wavefront_size32 {}", u8::from(lanes == 32)),
    };
    let (wait, vgprs) = match arch {
        "gfx1250" => ("s_wait_kmcnt 0", 1024),
        _ if arch.starts_with("gfx12") => ("s_wait_kmcnt 0", 128),
        _ => ("s_waitcnt lgkmcnt(0)", 128),
    };
    let text = format!(
        ".text\n.globl k\n.p2align 8\nk:\ns_load_dwordx2 s[0:1], s[0:1], 0\n{wait}\n{}\ns_endpgm
.rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 24
.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_group_segment_fixed_size 4096
.amdhsa_float_denorm_mode_32 3\n.amdhsa_{setting}\n.end_amdhsa_kernel\n.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels: [{{.name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
  .group_segment_fixed_size: 4096, .private_segment_fixed_size: 0, .sgpr_count: 24,
  .vgpr_count: {vgprs}, .wavefront_size: {lanes}, .max_flat_workgroup_size: 256,
  .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}]}}]
.end_amdgpu_metadata\n",
        body.replace(';', "\n")
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.s"), text).unwrap();
    let output = Command::new(Toolchain::find().unwrap().clang())
        .args(["--target=amdgcn-amd-amdhsa", "-mcode-object-version=6", "k.s", "-o", "k.hsaco"])
        .arg(format!("-mcpu={arch}"))
        .args((lanes == 64).then_some("-mwavefrontsize64"))
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(folder.path().join("k.hsaco")).unwrap()
}

/// Such as `gfx942`, or `gfx1100/64` for a wave size that is not the default.
fn target(name: &str) -> Target {
    match name.strip_suffix("/64") {
        Some(arch) => target(arch).with_wave_size(WaveSize::Wave64).unwrap(),
        None => name.parse().unwrap(),
    }
}

/// Compiles C that may use the device header.
fn compile(target: Target, source: &str, flags: &[&str]) -> Vec<u8> {
    let options =
        Options::new(target).flags(["-includeukforge/device.h"].iter().chain(flags).copied());
    COMPILER
        .compile(&Input::c("test.c", source), &options)
        .unwrap_or_else(|error| panic!("{error}"))
        .bytes
}

fn load(target: Target, source: &str, flags: &[&str]) -> Program {
    SIMULATOR.load(&compile(target, source, flags)).unwrap()
}
