//! What ukforge says of each version of LLVM, against those versions.

use std::collections::{BTreeMap, BTreeSet};

use ukforge_toc::{Arch, Feature, WaveSize};

use super::*;

const INTRINSICS: &str =
    include_str!("../../../../ukforge-worker/src/bin/ukforge-worker/jobs/ukernels/intrinsics.txt");

fn clang(major: u32, flags: &str) -> Run {
    Folder::new()
        .tool(&conda_clang(major), &format!("--target=amdgcn-amd-amdhsa -nogpulib {flags}"))
}

fn accepts(major: u32, flags: &str) -> bool {
    clang(major, &format!("{flags} -fsyntax-only -xc /dev/null")).status == 0
}

#[test]
#[ignore = "needs other toolchains"]
fn the_archs_are_those_of_the_newest_clang() {
    let newest = MAJORS[MAJORS.len() - 1];
    let listing = clang(newest, "-print-supported-cpus").exits(0);
    let listing = listing.stdout + &listing.stderr;
    let is_supported = |name: &&str| name.starts_with("gfx9") || name.starts_with("gfx1");
    let listed: BTreeSet<&str> = listing.split_whitespace().filter(is_supported).collect();
    assert_eq!(Arch::all().map(Arch::name).collect::<BTreeSet<_>>(), listed);

    for arch in Arch::all() {
        for feature in [Feature::Sramecc, Feature::Xnack] {
            let has_it = accepts(newest, &format!("-mcpu={arch}:{feature}+"));
            assert_eq!(arch.features().contains(&feature), has_it, "{arch}:{feature}");
        }
        let has_wave64 = accepts(newest, &format!("-mcpu={arch} -mwavefrontsize64"));
        assert_eq!(arch.wave_sizes().contains(&WaveSize::Wave64), has_wave64, "{arch}");
        let oldest = MAJORS.into_iter().find(|&major| accepts(major, &format!("-mcpu={arch}")));
        assert_eq!(Some(arch.oldest_llvm()), oldest, "{arch}");
    }
}

/// Each intrinsic of the list, and the version that it stands under.
fn intrinsics() -> impl Iterator<Item = (String, u32)> {
    INTRINSICS.split("\n[").skip(1).flat_map(|section| {
        let (major, names) = section.split_once(']').unwrap();
        names.split_whitespace().map(move |name| (format!("llvm.{name}"), major.parse().unwrap()))
    })
}

#[test]
#[ignore = "needs other toolchains"]
fn each_version_has_the_intrinsics_that_it_is_promised() {
    for major in MAJORS {
        let library =
            fs::read(installed(&format!("clang-{major}/lib/libLLVM.so.{major}.1"))).unwrap();
        let names: BTreeSet<&[u8]> =
            library.split(|&byte| byte == 0).filter(|text| text.starts_with(b"llvm.")).collect();
        for (name, _) in intrinsics().filter(|&(_, first)| first <= major) {
            assert!(names.contains(name.as_bytes()), "LLVM {major} has no {name}");
        }
    }
}

#[test]
#[ignore = "slow: runs TableGen"]
fn those_of_llvm_19_have_kept_their_types() {
    let types = |major: u32| -> BTreeMap<String, String> {
        let include = format!("{}/include", root_of(major));
        let arguments = format!("--dump-json -I {include} {include}/llvm/IR/Intrinsics.td");
        let records =
            Folder::new().tool(&format!("{}/bin/llvm-tblgen", root_of(major)), &arguments).json();
        let describe = |record: &Value| {
            let name = record.as_str().unwrap();
            let lists =
                ["RetTypes", "ParamTypes"].map(|list| records[name][list].as_array().unwrap());
            // A type that matches another has a numbered name.
            let types = lists.map(|list| {
                list.iter().map(|t| t["def"].as_str().unwrap().split("ymous_").next().unwrap())
            });
            (name.replacen("int_", "llvm_", 1), format!("{:?}", types.map(Vec::from_iter)))
        };
        records["!instanceof"]["Intrinsic"].as_array().unwrap().iter().map(describe).collect()
    };
    let (old, new) = (types(19), types(22));
    // The lifetime markers are rewritten.
    for (name, _) in intrinsics().filter(|(name, first)| *first == 19 && !name.contains("lifetime"))
    {
        let record = name.replace('.', "_");
        assert_eq!(old.get(&record), new.get(&record), "{name}");
    }
    assert_ne!(old["llvm_lifetime_start"], new["llvm_lifetime_start"]);
}
