//! What each setting of the manifest does.

use serde_json::{Value, json};

use crate::project::*;

#[test]
fn arch_settings_reach_clang_and_the_toc() {
    let manifest = "
        [arch.gfx90a]
        features = ['xnack-', 'sramecc+']
        code-object-version = 5
        toolchain = 'clang-19'
        [arch.gfx1100]
        wave-size = 64";
    let source = "int major(void) { return __clang_major__; }
        int lanes(void) { return UK_WAVE_SIZE; }
        #if defined(__amdgcn_feature_xnack__)
        int modes(void) { return 10 * __amdgcn_feature_sramecc__ + __amdgcn_feature_xnack__; }
        #endif";
    let project = Project::of(manifest, source);
    project.build();
    let ukernels = ["gfx90a/major", "gfx1100/major", "gfx1100/lanes", "gfx90a/modes"];
    assert_eq!(ukernels.map(|ukernel| project.returned(ukernel)), [19, 22, 64, 10]);

    let toc: Value = serde_json::from_str(&project.read("out/toc.json")).unwrap();
    let summary = |table: &Value| {
        let major = &table["ukernels"][0]["llvm_version"].as_str().unwrap()[..3];
        json!([table["target"], table["wave_size"], table["code_object_version"], major])
    };
    assert_eq!(summary(&toc["archs"][0]), json!(["gfx90a:sramecc+:xnack-", 64, 5, "19."]));
    assert_eq!(summary(&toc["archs"][1]), json!(["gfx1100", 64, null, "22."]));
}

#[test]
fn the_narrower_setting_wins() {
    let manifest = "
        defines = { A = 1, B = 1, C = 1 }
        flags = ['-Werror']
        include-dirs = ['top']
        [arch.gfx90a]
        defines = { B = 2, C = 2 }
        include-dirs = ['arch']
        [group.g]
        sources = ['ukernels']
        defines = { C = 3 }
        include-dirs = ['group']";
    let source =
        "int f(void) { return A * 100 + B * 10 + C +\n#include <x.h>\n+\n#include <y.h>\n; }";
    let headers =
        [("top/x.h", "0"), ("arch/x.h", "4000"), ("arch/y.h", "0"), ("group/y.h", "50000")];
    let project = Project::new(manifest, &headers);
    project.write("ukernels/a.c", source);
    project.build();
    assert_eq!(project.returned("gfx90a/f"), 54123);
}

#[test]
fn defines_of_each_type_become_c() {
    let manifest = r#"[arch.gfx90a]
        defines = { ON = true, HEX = 0x1_0, REAL = 1_0.5, TEXT = '"a $b"', EMPTY = "" }"#;
    let source = "static_assert(ON == 1 && HEX == 16 && sizeof(TEXT) == 5 EMPTY);
        int f(void) { return REAL * 2; }";
    let project = Project::of(manifest, source);
    project.build();
    assert_eq!(project.returned("gfx90a/f"), 21);
}

#[test]
fn groups_choose_sources_and_archs() {
    let manifest = "
        [arch.gfx90a]
        [arch.gfx1100]
        [group.shallow]
        sources = ['ukernels/m*.c']
        archs = ['gfx90a', 'gfx950']
        [group.deep]
        sources = ['**/deep_*.c']
        archs = ['gfx1100']
        [group.first]
        sources = ['./extra/twice.c']
        archs = ['gfx90a']
        defines.NAME = 'first'
        [group.second]
        sources = ['extra/twice.c']
        archs = ['gfx90a']
        defines.NAME = 'second'";
    let files = [
        ("ukernels/mma.c", "void mma(void) {}"),
        ("ukernels/more/any.c", "void any(void) {}"),
        ("extra/x/y/deep_one.c", "void deep(void) {}"),
        ("extra/twice.c", "void NAME(void) {}"),
        ("extra/unlisted.c", "#error"),
        ("ukernels/.hidden.c", "#error"),
        ("ukernels/other.cpp", "#error"),
        ("target/CACHEDIR.TAG", ""),
        ("target/package/deep_copy.c", "#error"),
    ];
    let project = Project::named("a[1]*", manifest, &files);
    let warnings = project.warnings();
    assert_mentions(&warnings, &["`shallow` is not built for gfx950"]);
    assert_eq!(warnings.matches("other.cpp is not built").count(), 1, "{warnings}");
    assert_eq!(
        project.ukernels(),
        [
            "gfx1100/any",
            "gfx1100/deep",
            "gfx90a/any",
            "gfx90a/first",
            "gfx90a/mma",
            "gfx90a/second"
        ]
    );
}

#[test]
fn a_target_that_the_toolchain_cannot_give_is_refused() {
    let cases = [
        ("[arch.gfx950]\ntoolchain = 'clang-19'", "LLVM 19 does not know gfx950"),
        ("[arch.gfx90a]\ntoolchain = 'tools/none'", "tools/none"),
        ("[arch.gfx90a]\nflags = ['-mcpu=gfx942']", "is compiled for gfx942"),
        ("[arch.gfx1100]\nflags = ['-mwavefrontsize64']", "wave64"),
    ];
    for (manifest, cause) in cases {
        assert_mentions(Project::of(manifest, "void f(void) {}").error(), &[cause]);
    }
}
