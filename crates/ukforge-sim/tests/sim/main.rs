//! Runs what the real clang and lld make.

mod builtins;
mod launch;
mod matrix;
mod random;
mod reports;

use std::sync::LazyLock;

use ukforge_compiler::{Cache, Compiler, Input, Options};
use ukforge_sim::{Program, Simulator, Toolchain};
use ukforge_toc::{Target, WaveSize};

static COMPILER: LazyLock<Compiler> =
    LazyLock::new(|| Compiler::new(Toolchain::find().unwrap(), []).with_cache(Cache::off()));
static SIMULATOR: LazyLock<Simulator> =
    LazyLock::new(|| Simulator::new(Toolchain::find().unwrap()));

/// The archs in `arch.toml`, in each of their wave sizes.
fn targets() -> Vec<Target> {
    let manifest = include_str!("../../../../arch.toml");
    let names = manifest.lines().filter_map(|line| line.strip_prefix("[arch.")?.split(']').next());
    let each_size = |target: Target| {
        [WaveSize::Wave32, WaveSize::Wave64].map(|size| target.with_wave_size(size))
    };
    let targets: Vec<Target> =
        names.flat_map(|name| each_size(name.parse().unwrap())).flatten().collect();
    assert!(!targets.is_empty());
    targets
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
