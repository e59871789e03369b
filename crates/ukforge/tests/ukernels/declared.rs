//! The tests that `ukernels/*.test.toml` declare. Each case there has a parameter `SLOW`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use serde_json::Value;

use crate::*;

/// The name and arch of each ukernel that passed, if none failed.
fn passed(folder: &Path, arguments: &str) -> BTreeSet<(String, String)> {
    passed_in(ukforge(folder, &format!("test --json {arguments}")))
}

fn passed_in(output: Output) -> BTreeSet<(String, String)> {
    let verdicts: Vec<Value> = serde_json::from_str(&quietly(output)).unwrap();
    let passed = verdicts.iter().filter(|verdict| verdict["status"] == "passed");
    passed.map(|verdict| (text(verdict, "name"), text(verdict, "arch"))).collect()
}

fn text(object: &Value, key: &str) -> String {
    object[key].as_str().unwrap().to_owned()
}

fn embedded() -> BTreeSet<(String, String)> {
    let ukernels = TOC.tables().flat_map(|table| table.ukernels());
    ukernels.map(|ukernel| (ukernel.name().into(), ukernel.target().arch().to_string())).collect()
}

#[test]
fn every_built_in_ukernel_has_a_declaration() {
    let paths = fs::read_dir(repository("ukernels")).unwrap().map(|file| file.unwrap().path());
    let declarations = paths.filter(|path| path.to_string_lossy().ends_with(".test.toml"));
    let text: String = declarations.map(|path| fs::read_to_string(path).unwrap()).collect();
    let words: BTreeSet<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    for (name, _) in embedded() {
        assert!(words.contains(name.as_str()), "no *.test.toml names {name}");
    }
}

/// Where one source serves several types, its quick cases may be those of one type alone.
#[test]
fn every_family_passes_its_quick_cases_in_both_wave_sizes() {
    let archs = ["gfx950", "gfx1201"];
    let passed = passed(&repository(""), &format!("--case SLOW=0 --arch {}", archs.join(",")));
    let toc = fs::read(repository("crates/generated/toc.json")).unwrap();
    let toc: Value = serde_json::from_slice(&toc).unwrap();
    for arch in archs {
        let table = toc["archs"].as_array().unwrap().iter().find(|table| table["arch"] == arch);
        let mut has_passed = BTreeMap::<_, bool>::new();
        for ukernel in table.unwrap()["ukernels"].as_array().unwrap() {
            *has_passed.entry(text(ukernel, "source")).or_default() |=
                passed.contains(&(text(ukernel, "name"), arch.into()));
        }
        assert!(has_passed.values().all(|&has_passed| has_passed), "{arch}: {has_passed:?}");
    }
}

/// This has no filter, so that no case escapes by its value of `SLOW`.
#[test]
#[ignore = "slow: compiles a kernel for every intrinsic and tile"]
fn every_ukernel_passes_on_each_of_its_archs() {
    let (passed, embedded) = (passed(&repository(""), ""), embedded());
    let differing = Vec::from_iter(embedded.symmetric_difference(&passed));
    assert!(differing.is_empty(), "these have no case, or are not embedded: {differing:?}");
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
