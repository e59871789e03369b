//! Reading `arch.toml`, and files as editors save them.

use ukforge_build::{Emit, Error};

use crate::project::*;

const SOURCE: &str = "int f(void) { return 1; }\n";

#[test]
fn mistakes_point_at_their_line_and_say_what_to_do() {
    let cases = [
        ("[arch.gfx924]", 2, "gfx942"),
        ("[archs.gfx942]", 2, "did you mean `arch`?"),
        ("wave_size = 64", 2, "did you mean `wave-size`?"),
        ("zzzzzzzz = 1", 2, "expected one of"),
        ("wave-size = 48", 2, "32 or 64"),
        ("wave-size = 32", 2, "gfx90a"),
        ("wave-size = '64'", 2, "takes an integer"),
        ("features = [\n'xnack+',\n'xnak-']", 4, "xnack"),
        ("code-object-version = 3", 2, "code object version"),
        ("[arch.gfx11-generic]\ncode-object-version = 5", 3, "needs code object version 6"),
        ("flags = '-O2'", 2, "takes an array"),
        ("defines = { 'A B' = 1 }", 2, "not the name of a macro"),
        ("defines = { A = [] }", 2, "string, number or boolean"),
        ("defines = { A = \"1\\n2\" }", 2, "line break"),
        ("[arch.gfx90a]", 2, "duplicate"),
        ("[arch.'gfx90a:xnack+']", 2, "listed twice"),
        ("[group.g]", 2, "needs `sources"),
        ("[group.g]\nsource = ['a.c']", 3, "did you mean `sources`?"),
        ("[group.g]\nsources = ['ukernels/b*.c']", 3, "matches no source"),
        ("[group.g]\nsources = ['ukernels']\narchs = ['gfx1O30']", 4, "gfx1030"),
        ("[rust]\nprefix = 'a\"b'", 3, "start with a letter"),
        ("[arch.gfx942", 2, "]"),
    ];
    for (rest, line, advice) in cases {
        for ending in ["\n", "\r\n"] {
            let manifest = format!("{ONE_ARCH}{rest}\n").replace('\n', ending);
            let project = Project::of(manifest, SOURCE);
            let Error::Manifest(error) = project.error() else { panic!("{rest}") };
            assert_eq!(error.line(), Some(line), "{error}");
            assert_mentions(error, &[&format!("arch.toml:{line}:"), advice]);
            assert!(!project.path("out").exists());
        }
    }
}

#[test]
fn a_file_that_is_wrong_as_a_whole_is_named() {
    let cases = [
        (Vec::new(), "no arch is listed"),
        (b"version = 2\nnew-key = 1\n".to_vec(), "upgrade"),
        (utf16(ONE_ARCH), "save it as UTF-8"),
        (b"flags = ['-DA=\xe9']\n[arch.gfx90a]\n".to_vec(), "save the file as UTF-8"),
        (vec![b'\n'; (1 << 20) + 1], "1 MiB"),
    ];
    for (manifest, advice) in cases {
        assert_mentions(Project::of(manifest, SOURCE).error(), &["arch.toml", advice]);
    }
    assert_mentions(Project::new(ONE_ARCH, &[]).error(), &["no folder `ukernels`"]);
}

#[test]
fn the_way_that_files_are_saved_does_not_change_the_bitcode() {
    let plain = Project::of(ONE_ARCH, SOURCE);
    plain.build();
    let cases: [(&[u8], &str, &[u8]); 3] = [
        (b"\xef\xbb\xbf[arch.gfx90a]\r\n", "a.c", b"\xef\xbb\xbfint f(void) {\r\nreturn 1; }\r\n"),
        (b"# caf\xe9\n[arch.gfx90a]", "a.c", b"// caf\xe9\nint f(void) { return 1; }"),
        (b"[arch.GFX90A]\n", "A.C", SOURCE.as_bytes()),
    ];
    for (manifest, name, source) in cases {
        let project = Project::new(manifest, &[]);
        project.write(&format!("ukernels/{name}"), source);
        project.build();
        assert_eq!(project.outputs()["gfx90a/f.bc"], plain.outputs()["gfx90a/f.bc"]);
    }
    plain.write("ukernels/a.c", utf16(SOURCE));
    assert_mentions(plain.error(), &["ukernels/a.c", "UTF-16"]);
}

#[test]
fn the_example_in_the_reference_builds() {
    let reference = include_str!("../../../../docs/manifest.md");
    let example = reference.split("```toml\n").nth(2).unwrap().split("```").next().unwrap();
    let files = [
        ("include/tile.h", "#define AREA (TILE * TILE)\n"),
        ("ukernels/area.c", "#include <tile.h>\nint area(void) { return AREA; }"),
        ("ukernels/mfma/steps.c", "int steps(void) { return UNROLL; }"),
    ];
    let project = Project::new(example, &files);
    compilations(&project.plan().emit(Emit::Rust));
    let built = ["gfx1100/area", "gfx90a/area", "gfx90a/steps", "gfx942/area", "gfx942/steps"];
    assert_eq!(project.ukernels(), built);
    assert_eq!(built.map(|ukernel| project.returned(ukernel)), [256, 256, 4, 1024, 4]);
    assert_mentions(project.read("out/embedded/Cargo.toml"), &["acme-embedded", "MIT"]);
}

fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
