//! Checks the C logic of the built-in ukernels on the CPU, against plain references.
//!
//! The programs in `host_wave/` run a wave's lanes as coroutines and model the AMDGPU builtins.
//! They say nothing about the code that the AMDGPU back end generates.

use std::env;
use std::path::Path;
use std::process::Command;

#[test]
fn argmax_matches_a_sequential_scan_on_wave32() {
    build_and_run("argmax_test", 32, &[]);
}

#[test]
fn argmax_matches_a_sequential_scan_on_wave64() {
    build_and_run("argmax_test", 64, &[]);
}

#[test]
#[ignore = "scans a row of 2^32 elements, which is slow"]
fn argmax_finds_an_index_that_needs_64_bits() {
    build_and_run("argmax_test", 32, &["huge"]);
}

#[test]
fn multi_mma_matches_a_plain_matrix_product() {
    build_and_run("multi_mma_test", 64, &[]);
}

fn build_and_run(program: &str, wave_size: u32, arguments: &[&str]) {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let harness = package.join("tests/host_wave");
    let executable = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("host_wave_{program}_{wave_size}{}", arguments.concat()));
    let clang = env::var_os("UKFORGE_CLANG")
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "clang-22".into());

    // The harness comes first, so that its `ukforge/device.h` wraps the real one.
    let include_folders =
        [harness.clone(), package.join("../ukforge-llvm/include"), package.join("../../ukernels")];
    run(Command::new(clang)
        .args(["-std=gnu23", "-O1", "-Wall", "-Wextra", "-Werror"])
        .arg(format!("-DUK_WAVE_SIZE={wave_size}"))
        .args(include_folders.iter().flat_map(|folder| [Path::new("-I"), folder]))
        .arg(harness.join(format!("{program}.c")))
        .arg(harness.join("wave.c"))
        .arg("-o")
        .arg(&executable));
    run(Command::new(executable).args(arguments));
}

fn run(command: &mut Command) {
    let output =
        command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?} ended with {}:\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}
