//! `ukforge test` with declarations that test nothing, and in odd environments.

use crate::Folder;

/// The folder of `ukforge init`, and a second declaration that has one replacement.
fn with_second_declaration(from: &str, to: &str) -> Folder {
    let folder = Folder::new();
    folder.ukforge("init").exits(0);
    let text = String::from_utf8(folder.read("ukernels/axpy.test.toml")).unwrap();
    assert!(text.contains(from));
    folder.write("ukernels/more.test.toml", &text.replacen(from, to, 1));
    folder.shell("cp ukernels/axpy.test.c ukernels/more.test.c");
    folder
}

#[test]
fn a_declaration_that_names_no_ukernel_is_reported_under_every_filter() {
    let folder = with_second_declaration("\"axpy\"", "\"axpyy\"");
    for (filter, status) in [
        ("", 0),
        ("--arch gfx942", 0),
        ("--arch gfx942,gfx1100 --json", 0),
        ("--arch gfx1100 axpy", 0),
        ("--arch gfx942 --case n=2", 2),
        ("other", 2),
    ] {
        let run = folder.ukforge(&format!("test {filter}")).exits(status);
        run.complains("more.test.toml: no arch has a ukernel `axpyy`; did you mean `axpy`?");
    }
}

#[test]
fn one_warning_names_the_first_absent_ukernels_of_a_declaration() {
    let family =
        "ukernels = { axpy = {}, axpy_f16 = {}, narow = {}, softmax = {}, top = {}, zip = {} }";
    let folder = with_second_declaration("ukernel = \"axpy\"", family);
    folder.write("ukernels/narrow.c", "void narrow(void) {}");
    let stderr = folder.ukforge("test --arch gfx942").exits(0).stderr;
    let warnings: Vec<&str> = stderr.lines().filter(|line| line.contains("more.test")).collect();
    let expected = "no arch has a ukernel `axpy_f16`, `narow`, `softmax` and 2 more; did you mean `narrow` for `narow`?";
    assert!(matches!(warnings[..], [only] if only.ends_with(expected)), "{stderr}");
}

#[test]
fn a_ukernel_of_another_arch_is_no_typo() {
    let folder = with_second_declaration("\"axpy\"", "\"narrow\"");
    folder.write("ukernels/narrow.c", "#ifdef __gfx1100__\nvoid narrow(void) {}\n#endif");
    let run = folder.ukforge("test --arch gfx942").exits(0);
    assert!(!run.stderr.contains("narrow"), "{}", run.stderr);

    folder.write("ukernels/narrow.c", "#ifdef __gfx1100__\n#error\n#endif");
    let run = folder.ukforge("test --arch gfx942").exits(0);
    run.complains("no ukernel `narrow` on gfx942, and the other archs do not build");
}

#[test]
fn a_declaration_without_cases_is_reported() {
    let folder = with_second_declaration("version = 1", "where = \"wave_size == 32\"");
    let run = folder.ukforge("test --arch gfx942").exits(0);
    run.complains("more.test.toml").complains("leaves `axpy` no case on gfx942");
    assert!(!folder.ukforge("test").exits(0).stderr.contains("more.test.toml"));

    let folder = with_second_declaration("ukernel = \"axpy\"", "ukernels = {}");
    folder.ukforge("test --arch gfx942").exits(0).complains("`[ukernels]` is empty");
}

#[test]
fn an_empty_or_relative_tmpdir_works_and_a_missing_one_is_named() {
    let test = |tmpdir| {
        let folder = Folder::new().env("TMPDIR", tmpdir);
        folder.write("relative/file", "");
        folder.ukforge("init --arch gfx942").exits(0);
        folder.ukforge("test")
    };
    test("").exits(0).prints("6 ok");
    test("relative").exits(0).prints("6 ok");
    test("missing").exits(2).complains("missing").complains("TMPDIR");
}
