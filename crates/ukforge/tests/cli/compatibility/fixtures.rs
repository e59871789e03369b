//! Files that an earlier release read or wrote. They are never made again.

use std::process::Command;

use super::in_package;
use crate::Folder;

pub(super) fn copy(version: &str) -> Folder {
    let (folder, fixture) = (Folder::new(), in_package("tests/fixtures").join(version));
    let mut copy = Command::new("cp");
    assert!(copy.arg("-R").arg(fixture.join(".")).arg(folder.file("")).status().unwrap().success());
    folder
}

/// Checks that `built` holds all that the manifest of version 1 asks for, and that it works.
fn check_whole(folder: &Folder, built: &str) {
    let toc = ukforge_build::open(folder.file(built)).unwrap();
    let ukernels = toc.tables().flat_map(|table| table.ukernels());
    let found: Vec<String> = ukernels
        .map(|u| format!("{} {} {} {}", u.target(), u.wave_size().lanes(), u.name(), u.signature()))
        .collect();
    let expected = [
        "gfx90a:xnack- 64 negate i32 (i32)",
        "gfx90a:xnack- 64 scale void (ptr, ptr, i32, i32)",
        "gfx1100 64 scale void (ptr, ptr, i32, i32)",
    ];
    assert_eq!(found, expected);
    let versions: Vec<_> = toc.tables().map(|table| table.code_object_version()).collect();
    assert_eq!(versions, [Some(5), None]);
    for (target, factor) in [("gfx90a:xnack-", 3), ("gfx1100 --wave-size 64", 2)] {
        let query =
            format!("query --json --from {built} --arch {target} scale_query_factor --eval 7");
        assert_eq!(folder.ukforge(&query).exits(0).json()["value"], 7 * factor);
    }
}

#[test]
fn a_built_folder_of_version_1_opens_and_links() {
    let folder = copy("v1");
    check_whole(&folder, "built");
    let kernel = "#include <ukforge/device.h>
        int negate(int);
        UK_KERNEL void k(UK_GLOBAL int *out, int x) { *out = negate(x); }";
    folder.write("k.c", kernel);
    folder.ukforge("compile --arch gfx90a:xnack- --from built k.c -o k.hsaco").exits(0);
    folder.ukforge("run k.hsaco --kernel k --groups 1 --threads 1 out=y:4 i32=5").exits(0);
    assert_eq!(folder.read("y"), (-5_i32).to_le_bytes());
}

#[test]
fn a_ledger_of_version_1_says_which_files_are_ours() {
    let folder = copy("v1");
    folder.write("arch.toml", "[arch.gfx942]\n");
    folder.write("built/gfx90a/mine.txt", "");
    folder.ukforge("merge built --out merged").exits(0);
    folder.ukforge("merge merged --out built").exits(0);
    assert!(!folder.file("built/gfx90a/scale.bc").exists());
    assert!(folder.file("built/gfx90a/mine.txt").exists());
}

#[test]
fn a_manifest_and_a_test_of_version_1_keep_their_meaning() {
    let folder = copy("v1");
    folder.ukforge("build --out new --emit rust,c").exits(0);
    check_whole(&folder, "new");
    assert!(folder.file("new/gfx90a/libacme_gfx90a.a").exists());
    let manifest = String::from_utf8(folder.read("new/gfx90a/Cargo.toml")).unwrap();
    assert!(manifest.contains("\"acme-gfx90a\"") && manifest.contains("\"1.2.3\""), "{manifest}");

    let results = folder.ukforge("test --json").exits(0).json();
    let scale = results.as_array().unwrap().iter().filter(|result| result["name"] == "scale");
    // n is 0, 2 and 65 on each arch.
    assert_eq!(scale.map(|result| &result["cases_passed"]).collect::<Vec<_>>(), [3, 3]);
}
