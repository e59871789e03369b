//! The tests that `ukernels/*.test.toml` declare. Each case there has a parameter `SLOW`.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use crate::*;

/// The name and arch of each ukernel that passed, if none failed.
fn passed(folder: &Path, arguments: &str) -> BTreeSet<(String, String)> {
    passed_in(ukforge(folder, &format!("test --json {arguments}")))
}

fn passed_in(output: Output) -> BTreeSet<(String, String)> {
    let verdicts: Vec<Value> = serde_json::from_str(&quietly(output)).unwrap();
    let text = |verdict: &Value, key| verdict[key].as_str().unwrap().to_owned();
    let passed = verdicts.iter().filter(|verdict| verdict["status"] == "passed");
    passed.map(|verdict| (text(verdict, "name"), text(verdict, "arch"))).collect()
}

fn embedded() -> BTreeSet<(String, String)> {
    let ukernels = TOC.tables().flat_map(|table| table.ukernels());
    ukernels.map(|ukernel| (ukernel.name().into(), ukernel.target().arch().to_string())).collect()
}

#[test]
fn every_built_in_ukernel_passes_on_every_arch() {
    let passed = passed(&repository(""), "--case SLOW=0");
    // Where one source serves several types, the quick cases may be those of f32 alone.
    for (name, arch) in embedded() {
        let in_f32 = name.replace("bf16", "f32").replace("f16", "f32");
        assert!(
            [&name, &in_f32].iter().any(|&it| passed.contains(&(it.clone(), arch.clone()))),
            "{name} on {arch}"
        );
    }
}

#[test]
#[ignore = "slow: compiles a kernel for every intrinsic and tile"]
fn the_remaining_cases_pass() {
    let mut expected = embedded();
    // Other families may have slow cases too, and a failure of any fails the run.
    expected
        .retain(|(name, _)| ["argmax", "multi_mma", "f16"].iter().any(|part| name.contains(part)));
    assert!(passed(&repository(""), "--case SLOW=1").is_superset(&expected));
}

/// This also tests the wave64 forms of the WMMA wrappers in `<ukforge/matrix.h>`.
#[test]
#[ignore = "slow: builds the ukernels again"]
fn the_ukernels_pass_in_wave64_where_wave32_is_embedded() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(repository("ukernels"), folder.path().join("ukernels")).unwrap();
    let archs = ["gfx1030", "gfx1100", "gfx1201"];
    let manifest = archs.map(|arch| format!("[arch.{arch}]\nwave-size = 64\n")).concat();
    fs::write(folder.path().join("arch.toml"), manifest).unwrap();

    let names = ["wmma", "argmax_f32i64", "argmax_f16i32"];
    let mut expected = embedded();
    expected.retain(|(name, arch)| {
        archs.contains(&arch.as_str()) && names.iter().any(|part| name.contains(part))
    });
    let arguments = format!("--case SLOW=0 --arch {} {}", archs.join(","), names.join(" "));
    let mut output = ukforge(folder.path(), &format!("test --json {arguments}"));
    // The declarations also name ukernels that these archs lack.
    let warnings = String::from_utf8(std::mem::take(&mut output.stderr)).unwrap();
    assert!(warnings.lines().all(|line| line.contains("no arch has a ukernel")), "{warnings}");
    let files: BTreeSet<_> = warnings.lines().map(|line| line.split(".toml").next()).collect();
    assert_eq!(files.len(), warnings.lines().count(), "{warnings}");
    assert_eq!(passed_in(output), expected);
}
