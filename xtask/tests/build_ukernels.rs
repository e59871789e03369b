//! `cargo xtask build-ukernels`.

use xshell::{Shell, cmd};

#[test]
#[ignore = "slow: builds every ukernel"]
fn the_committed_bitcode_is_what_clang_gives() -> anyhow::Result<()> {
    let (shell, xtask) = (Shell::new()?, env!("CARGO_BIN_EXE_xtask"));
    Ok(cmd!(shell, "{xtask} build-ukernels --check").env("UKFORGE_CACHE", "").run()?)
}

#[test]
#[ignore = "slow: builds every ukernel several times"]
fn adding_or_removing_an_arch_is_one_line_and_the_xtask() -> anyhow::Result<()> {
    let shell = Shell::new()?;
    let folder = shell.create_temp_dir()?;
    let (copy, cargo, xtask) = (folder.path(), env!("CARGO"), env!("CARGO_BIN_EXE_xtask"));
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    cmd!(shell, "cp -R Cargo.toml Cargo.lock arch.toml crates ukernels xtask {copy}").run()?;
    shell.change_dir(copy);
    shell.set_var("UKFORGE_CACHE", "");
    shell.set_var("CARGO_MANIFEST_DIR", copy.join("xtask"));

    let manifest = shell.read_file("arch.toml")?;
    let first = manifest.lines().find(|line| line.starts_with("[arch.")).unwrap();
    let removed = &first["[arch.".len()..first.len() - 1];
    shell.write_file("arch.toml", manifest.replace(first, "[arch.gfx1034]"))?;
    let stale = cmd!(shell, "{xtask} build-ukernels --check").ignore_status().output()?;
    let message = String::from_utf8(stale.stderr)?;
    assert_eq!(stale.status.code(), Some(1), "{message}");
    assert!(message.contains("run `cargo xtask build-ukernels`"), "{message}");
    assert!(!shell.path_exists("crates/generated/gfx1034"));

    cmd!(shell, "{xtask} build-ukernels").run()?;
    cmd!(shell, "{xtask} build-ukernels --check").run()?;
    assert!(!shell.path_exists(format!("crates/generated/{removed}")));
    let tree = cmd!(shell, "{cargo} tree --locked --offline -p ukforge-embedded").read()?;
    assert!(tree.contains("ukforge-gfx1034") && !tree.contains(removed), "{tree}");
    Ok(())
}
