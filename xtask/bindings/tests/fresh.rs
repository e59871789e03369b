//! The committed bindings and C header.

use xshell::{Shell, cmd};

#[test]
#[ignore = "needs clang-format"]
fn they_are_what_the_generators_give() -> anyhow::Result<()> {
    let (shell, generator) = (Shell::new()?, env!("CARGO_BIN_EXE_xtask-bindings"));
    Ok(cmd!(shell, "{generator} --check").run()?)
}
