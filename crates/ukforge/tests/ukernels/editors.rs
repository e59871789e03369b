//! `ukforge build --compile-commands`.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::*;

const SOURCE: &str = r#"
    #include <ukforge/matrix.h>
    #include "own.h"
    static_assert(UK_WAVE_SIZE == LANES);
    uk_u32 sum(uk_u32 value) { return OWN * uk_wave_sum_u32(value); }"#;

fn project() -> TempDir {
    let folder = TempDir::with_prefix("it's \"ours\" ").unwrap();
    let manifest = "include-dirs = ['more']
        arch.gfx942 = { defines.LANES = 64 }
        arch.gfx1100 = { defines.LANES = 32 }";
    for (name, text) in
        [("arch.toml", manifest), ("ukernels/sum.c", SOURCE), ("more/own.h", "#define OWN 2")]
    {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn entries(database: PathBuf) -> Vec<Value> {
    serde_json::from_slice(&fs::read(database).unwrap()).unwrap()
}

#[test]
fn clang_accepts_each_compile_command_as_it_stands() {
    let folder = project();
    quietly(ukforge(folder.path(), "build --quiet --compile-commands"));
    let entries = entries(folder.path().join("compile_commands.json"));
    assert_eq!(entries.len(), 2);
    for entry in entries {
        let words: Vec<String> = serde_json::from_value(entry["arguments"].clone()).unwrap();
        let mut clang = Command::new(&words[0]);
        clang.args(&words[1..]).current_dir(entry["directory"].as_str().unwrap());
        let bitcode = folder.path().join("sum.bc");
        quietly(clang.arg("-o").arg(&bitcode).output().unwrap());
        let symbols = Command::new("llvm-nm-22").arg("-j").arg(bitcode).output().unwrap();
        assert_eq!(quietly(symbols), "sum\n");
    }
}

#[test]
fn a_broken_source_still_gets_its_commands_and_another_tools_are_kept() {
    let folder = project();
    let database = folder.path().join("compile_commands.json");
    let foreign = r#"[{"directory": "/", "file": "a.c", "command": "cc a.c"}]"#;
    fs::write(&database, foreign).unwrap();
    fs::write(folder.path().join("ukernels/sum.c"), "nonsense").unwrap();
    let refused = ukforge(folder.path(), "build --compile-commands");
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("ukforge did not write it"));
    assert_eq!(fs::read_to_string(database).unwrap(), foreign);

    for (archs, count) in [("gfx942,gfx1100", 2), ("gfx1100", 1)] {
        let build = format!("build --compile-commands=ukernels --arch {archs}");
        assert_eq!(ukforge(folder.path(), &build).status.code(), Some(1));
        assert_eq!(entries(folder.path().join("ukernels/compile_commands.json")).len(), count);
    }
    fs::write(folder.path().join("ukernels/sum.c"), SOURCE).unwrap();
    quietly(ukforge(folder.path(), "build --quiet"));
}
