//! The output folder changes as a whole, and only where ukforge owns it.

use std::fs;

use ukforge_build::{Emit, Error, open};
use ukforge_toc::{Arch, Target};

use crate::project::*;

fn arch(name: &str) -> Arch {
    Arch::from_name(name).unwrap()
}

#[test]
fn outputs_of_removed_functions_and_archs_go_and_other_files_stay() {
    let project = Project::of(TWO_ARCHS, "void f(void) {} void gone(void) {} void edited(void) {}");
    compilations(&project.plan().emit(Emit::Rust));
    for name in ["notes.txt", "gfx90a/mine.bc", "gfx90a/edited.bc"] {
        project.write(&format!("out/{name}"), "mine");
    }
    project.write("ukernels/a.c", "void f(void) {}");
    project.write("arch.toml", ONE_ARCH);
    project.build();
    assert_eq!(project.ukernels(), ["gfx90a/edited", "gfx90a/f", "gfx90a/mine"]);
    assert_eq!(project.read("out/notes.txt"), "mine");
    assert!(!project.path("out/gfx1100").exists() && !project.path("out/embedded").exists());
}

#[test]
fn a_foreign_file_is_never_overwritten() {
    for name in ["toc.json", "gfx90a/f.bc", "embedded/Cargo.toml"] {
        let project = Project::of(ONE_ARCH, "void f(void) {}");
        project.write(&format!("out/{name}"), "mine");
        let error = project.plan().emit(Emit::Rust).run().unwrap_err();
        assert!(
            matches!(&error, Error::ForeignFile { path, .. } if path.ends_with(name)),
            "{error}"
        );
        assert_eq!(project.outputs(), [(name.to_owned(), b"mine".to_vec())].into());
    }
}

#[test]
fn a_folder_in_place_of_an_output_stops_the_build_before_any_change() {
    let project = Project::of(ONE_ARCH, "int f(void) { return 1; }");
    project.build();
    project.remove("out/toc.json");
    project.write("out/toc.json/mine", "");
    project.write("ukernels/a.c", "int f(void) { return 2; }");
    assert!(matches!(project.error(), Error::ForeignFile { .. }));
    assert_eq!(project.returned("gfx90a/f"), 1);
}

#[test]
fn a_ledger_cannot_reach_outside_its_folder() {
    let project = Project::new(ONE_ARCH, &[("ukernels/a.c", "void f(void) {}"), ("mine", "x")]);
    project.write("out/.ukforge-ledger", format!("out {} ../mine\n", blake3::hash(b"x")));
    project.build();
    assert_eq!(project.read("mine"), "x");
}

#[test]
fn a_subset_of_archs_leaves_the_others_as_they_are() {
    let project = Project::of(TWO_ARCHS, "int f(void) { return 1; }");
    project.build();
    project.write("ukernels/a.c", "int f(void) { return 2; }");
    assert_eq!(compilations(&project.plan().archs([arch("gfx1100")])), 1);
    assert_eq!([project.returned("gfx90a/f"), project.returned("gfx1100/f")], [1, 2]);
    assert!(open(project.path("out")).unwrap().lookup(Target::new(arch("gfx90a")), "f").is_ok());
    assert_eq!((project.build(), project.returned("gfx90a/f")), (1, 2));

    let error = project.plan().archs([arch("gfx942")]).run().unwrap_err();
    assert_mentions(error, &["add the line `[arch.gfx942]`"]);
}

#[test]
fn a_failed_build_leaves_the_last_good_output() {
    let project = Project::of(TWO_ARCHS, "int f(void) { return 1; }");
    project.build();
    let good = (project.outputs(), project.mtimes());
    project.write("ukernels/a.c", "int f(void) { return 2; } void g(void) {}");
    project.write("ukernels/z.c", "#ifdef __gfx1100__\n#error\n#endif");
    assert_mentions(project.error(), &["ukernels/z.c for gfx1100"]);
    assert!((project.outputs(), project.mtimes()) == good);
    assert!(!project.path("out/.ukforge/staging").exists());
    project.remove("ukernels/z.c");
    project.build();
    assert_eq!(project.returned("gfx90a/f"), 2);
}

#[test]
fn a_commit_that_was_cut_short_is_read_whole_and_then_finished() {
    let new = Project::of(TWO_ARCHS, "int f(void) { return 2; }");
    new.build();
    let project = Project::of(ONE_ARCH, "int f(void) { return 1; } void gone(void) {}");
    project.build();
    // As `docs/formats.md` has it: committed, with one file moved so far.
    for (name, bytes) in new.outputs() {
        let place = match name.as_str() {
            ".ukforge-ledger" => ".ukforge/pending".into(),
            "gfx90a/f.bc" => name,
            _ => format!(".ukforge/staging/{}", blake3::hash(name.as_bytes())),
        };
        project.write(&format!("out/{place}"), bytes);
    }
    let toc = open(project.path("out")).unwrap();
    let ukernel = toc.lookup(Target::new(arch("gfx1100")), "f").unwrap();
    assert_eq!(ukernel.bitcode(), new.outputs()["gfx1100/f.bc"]);

    // Even a build that fails finishes it first.
    project.write("ukernels/a.c", "#error");
    assert!(project.error().is_in_sources());
    assert!(project.outputs() == new.outputs());
    assert!(!fs::exists(project.path("out/.ukforge/pending")).unwrap());
}

#[test]
fn newer_formats_are_refused() {
    let project = Project::of(ONE_ARCH, "void f(void) {}");
    project.write("out/toc.json", r#"{"version": 2}"#);
    assert_mentions(open(project.path("out")).err().unwrap(), &["toc.json", "upgrade"]);
    project.write("out/.ukforge-ledger", "ukforge-ledger 2\n");
    assert_mentions(project.error(), &[".ukforge-ledger", "upgrade"]);
}
