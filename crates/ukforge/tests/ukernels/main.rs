//! The ukernels and device headers that ship, on the simulator.

mod declared;
mod editors;
mod headers;
mod snapshot;

use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::LazyLock,
};

use ukforge_compiler::{Cache, Compiler, Toolchain};
use ukforge_embedded::TOC;
use ukforge_sim::Simulator;

static COMPILER: LazyLock<Compiler> =
    LazyLock::new(|| Compiler::new(toolchain(), [TOC.clone()]).with_cache(Cache::off()));
static SIMULATOR: LazyLock<Simulator> = LazyLock::new(|| Simulator::new(toolchain()));

fn toolchain() -> Toolchain {
    Toolchain::named("clang-22").unwrap()
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn ukforge(folder: &Path, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ukforge"));
    command.args(arguments.split_whitespace()).current_dir(folder);
    command.env("UKFORGE_CLANG", "clang-22").env("UKFORGE_CACHE", "").output().unwrap()
}

/// What a program printed, if it succeeded with no diagnostic.
#[track_caller]
fn quietly(output: Output) -> String {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
    assert!(output.status.success() && stderr.is_empty(), "{stderr}{stdout}");
    stdout
}
