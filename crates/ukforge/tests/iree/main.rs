//! Runs what the real `iree-compile` makes. `UKFORGE_TEST_IREE` names it, unless it is on `PATH`.
//! `UKFORGE_TEST_PYTHON` names a Python that has Triton, unless that is `python3`.

mod argmax;
mod commands;
mod foreign;
mod harness;
mod matmul;
mod our_ukernels;
mod own_codegen;
mod triton;
