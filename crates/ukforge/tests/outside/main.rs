//! Other people's kernels and tests, on the simulator. Each suite is a script in this folder.
//!
//! `UKFORGE_TEST_PYTHON` names a Python that has Triton, NumPy and `ml_dtypes`, unless that is
//! `python3`. Run with `--nocapture` to see the figures.

use std::{env, path::Path, process::Command};

fn run(script: &str) {
    let python = env::var_os("UKFORGE_TEST_PYTHON").unwrap_or("python3".into());
    let cache = tempfile::tempdir().unwrap();
    let output = Command::new(&python)
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outside").join(script))
        .env("UKFORGE", env!("CARGO_BIN_EXE_ukforge"))
        .env("TRITON_CACHE_DIR", cache.path())
        .envs([("PYTHONDONTWRITEBYTECODE", "1"), ("TRITON_DEFAULT_FP_FUSION", "1")])
        .output()
        .unwrap_or_else(|error| panic!("cannot run {python:?}: {error}"));
    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs Triton"]
fn tritons_kernels_are_right_and_need_their_waits() {
    run("triton_suite.py");
}

/// These need a checkout that is not ours, so CI skips them.
mod fetched {
    #[test]
    #[ignore = "needs a checkout of tinygrad/tinygrad in UKFORGE_TEST_TINYGRAD"]
    fn tinygrads_hardware_tests_pass() {
        super::run("tinygrad_suite.py");
    }

    #[test]
    #[ignore = "needs a checkout of ROCm/aiter in UKFORGE_TEST_AITER"]
    fn aiters_kernels_give_numpys_answer() {
        super::run("aiter_suite.py");
    }

    #[test]
    #[ignore = "needs a checkout of ROCm/amd_matrix_instruction_calculator in UKFORGE_TEST_CALCULATOR"]
    fn matrix_instructions_agree_with_amds_calculator() {
        super::run("calculator_suite.py");
    }
}
