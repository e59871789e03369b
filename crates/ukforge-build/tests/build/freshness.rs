//! `check` and `check_hashes`.

use std::path::PathBuf;

use ukforge_toc::Arch;

use crate::project::*;

fn names(project: &Project, paths: Vec<PathBuf>) -> Vec<String> {
    let name = |path: &PathBuf| path.strip_prefix(project.path("")).unwrap().display().to_string();
    paths.iter().map(name).collect()
}

#[test]
fn both_checks_name_what_is_stale_and_change_nothing() {
    let files =
        [("ukernels/a.c", "int f(void) { return\n#include \"n.h\"\n; }"), ("ukernels/n.h", "1")];
    // The file to write, its text, and what `check` and `check_hashes` then find.
    let cases: [(&str, &str, &[&str], &[&str]); 6] = [
        ("ukernels/n.h", "1", &[], &[]),
        ("ukernels/n.h", "2", &["out/gfx90a/f.bc", "out/toc.json"], &["ukernels/n.h"]),
        ("ukernels/n.h", "1 // one", &["out/.ukforge-ledger"], &["ukernels/n.h"]),
        (
            "ukernels/b.c",
            "void g(void) {}",
            &["out/gfx90a/g.bc", "out/toc.json"],
            &["ukernels/b.c"],
        ),
        ("out/gfx90a/f.bc", "", &["out/gfx90a/f.bc"], &["out/gfx90a/f.bc"]),
        (
            "arch.toml",
            "[arch.gfx942]",
            &["out/gfx90a/f.bc", "out/gfx942/f.bc", "out/toc.json"],
            &["arch.toml"],
        ),
    ];
    for (file, text, by_building, by_hashes) in cases {
        let project = Project::new(ONE_ARCH, &files);
        project.build();
        project.write(file, text);
        let before = project.mtimes();
        assert_eq!(names(&project, project.plan().check(|_| {}).unwrap()), by_building);
        assert_eq!(names(&project, project.plan().check_hashes().unwrap()), by_hashes);
        assert_eq!(project.mtimes(), before);
    }
}

#[test]
fn a_build_of_some_archs_does_not_pass_for_a_whole_one() {
    let project = Project::of(TWO_ARCHS, "void f(void) {}");
    compilations(&project.plan().archs(Arch::from_name("gfx90a")));
    assert_eq!(
        names(&project, project.plan().check_hashes().unwrap()),
        ["arch.toml", "ukernels/a.c"]
    );
}
