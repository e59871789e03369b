//! Runs what the real `iree-compile` makes. `UKFORGE_TEST_IREE` names it, unless it is on `PATH`.
//! `UKFORGE_TEST_PYTHON` names a Python that has Triton, unless that is `python3`.

mod commands;
mod foreign;
mod mutants;
mod our_ukernels;
mod own_codegen;
mod scaled;
mod triton;

fn attach(mlir: &str, arch: &str, flags: &[&str]) -> anyhow::Result<String> {
    ukforge_bench::harness::attach(env!("CARGO_BIN_EXE_ukforge"), mlir, arch, flags)
}
