//! The Rust output, in a third party's crates.

use std::{fs, path::Path, process::Command};

use ukforge_build::Emit;

use crate::project::*;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// `cargo run`, with this workspace's target folder, versions and profile, so that little is compiled.
fn cargo_run(project: &Project) -> String {
    if !project.path("Cargo.lock").exists() {
        fs::copy(Path::new(REPOSITORY).join("Cargo.lock"), project.path("Cargo.lock")).unwrap();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet", "--offline", "--config=profile.dev.debug=false", "--target-dir"]);
    cargo.arg(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    succeed(cargo.current_dir(project.path("")))
}

#[test]
#[ignore = "slow: runs cargo"]
fn the_build_script_example_runs_again_when_and_only_when_it_must() {
    let project = Project::new("", &[]);
    for name in ["Cargo.toml", "arch.toml", "build.rs", "src/main.rs", "ukernels/axpy.c"] {
        let text = fs::read_to_string(format!("{REPOSITORY}/examples/build-script/{name}"));
        project.write(name, text.unwrap().replace("../../crates", &format!("{REPOSITORY}/crates")));
    }
    let count_run = r#"fn main() {
        std::fs::write("runs", std::fs::read_to_string("runs").unwrap_or_default() + "x").unwrap();"#;
    project.write("build.rs", project.read("build.rs").replace("fn main() {", count_run));
    let run = |runs: usize| {
        let output = cargo_run(&project);
        assert_eq!(project.read("runs").len(), runs);
        output
    };
    assert_mentions(run(1), &["gfx942: axpy is float (float, float, float)", "gfx90a: "]);
    project.write("README.md", "unrelated");
    run(1);
    project.write("ukernels/new.c", "#include \"../real.h\"\n");
    project.write("real.h", "");
    run(2);
    project.write("real.h", "// edited");
    run(3);
    project.write("ukernels/axpy.c", "int axpy(void) { return 0; }");
    assert_mentions(run(4), &["gfx942: axpy is i32 ()"]);
    project.write("arch.toml", ONE_ARCH);
    assert_mentions(run(5), &["gfx90a: axpy is i32 ()"]);
    run(5);

    project.write("ukernels/axpy.c", "");
    project.write("ukernels/axpy.s", ".globl axpy\naxpy: s_setpc_b64 s[30:31]\n");
    project.write("ukernels/axpy.h", "short axpy(void);");
    project.write("arch.toml", format!("{ONE_ARCH}\n[group.g]\nsources = ['ukernels/*.s']"));
    assert_mentions(run(6), &["gfx90a: axpy is i16 ()"]);
    project.write("ukernels/axpy.h", "long axpy(void);");
    assert_mentions(run(7), &["gfx90a: axpy is i64 ()"]);
}

#[test]
#[ignore = "slow: runs cargo"]
fn emitted_crates_compile_with_one_feature_and_with_keywords_for_names() {
    let manifest = "external = ['a', 'b']\n[arch.gfx90a]\n[arch.gfx11-generic]
        [rust]
        prefix = 'type'
        toc-dependency.workspace = true
        package.version.workspace = true";
    let package = format!(
        "[package]\nname = 'ukforge-emit-test'\nedition = '2024'
        [dependencies]
        ukforge-toc.workspace = true
        type-embedded = {{ path = 'out/embedded', default-features = false, features = ['gfx11-generic'] }}
        [workspace]
        package.version = '3.2.1'
        dependencies.ukforge-toc.path = '{REPOSITORY}/crates/ukforge-toc'"
    );
    let main = r#"fn main() {
        for arch in ["gfx11-generic", "gfx90a"] {
            for name in ["match", "self", "größe"] {
                let target: ukforge_toc::Target = arch.parse().unwrap();
                print!("{} ", type_embedded::TOC.lookup(target, name).map_or(0, |u| u.bitcode().len()));
            }
        }
        let all = type_embedded::TOC.tables().flat_map(|table| table.ukernels());
        print!("{:?}", all.map(|u| u.external().collect()).collect::<Vec<Vec<_>>>());
    }"#;
    let source = "void a(void), b(void); void match(void) { b(); a(); } void self(void) {} void größe(void) {}";
    let files = [("Cargo.toml", &*package), ("src/main.rs", main), ("ukernels/a.c", source)];
    let project = Project::new(manifest, &files);
    compilations(&project.plan().emit(Emit::Rust));
    let sizes = ["match", "self", "größe"]
        .map(|name| project.outputs()[&format!("gfx11-generic/{name}.bc")].len().to_string());
    assert_eq!(cargo_run(&project), format!(r#"{} 0 0 0 [[], ["a", "b"], []]"#, sizes.join(" ")));
}

#[test]
#[ignore = "slow: runs cargo"]
fn features_choose_families_and_only_ever_add_some() {
    let manifest =
        "[arch.gfx90a]\n[arch.gfx942]\n[rust]\nprefix = 'acme'\ntoc-dependency.workspace = true";
    let main = r#"fn main() {
        for table in acme_embedded::TOC.tables() {
            let found = ["a0", "a9", "b"].map(|name| table.get(name).is_some());
            print!("{} {} {found:?} ", table.arch(), table.ukernels().len());
        }
    }"#;
    // There are too many for a linear search.
    let many: String = (0..30).map(|index| format!("void a{index}(void) {{}}")).collect();
    let files =
        [("src/main.rs", main), ("ukernels/Many-1.c", &many), ("ukernels/b.c", "void b(void) {}")];
    let project = Project::new(manifest, &files);
    compilations(&project.plan().emit(Emit::Rust));
    for (features, expected) in [
        ("'gfx942'", "gfx942 31 [true, true, true] "),
        ("'arch-gfx942', 'family-many_1'", "gfx942 30 [true, true, false] "),
        (
            "'arch-gfx90a', 'family-b', 'gfx942'",
            "gfx90a 1 [false, false, true] gfx942 31 [true, true, true] ",
        ),
    ] {
        let package = format!(
            "[package]\nname = 'ukforge-emit-test'\nedition = '2024'
            [dependencies]
            acme-embedded = {{ path = 'out/embedded', default-features = false, features = [{features}] }}
            [workspace]
            dependencies.ukforge-toc.path = '{REPOSITORY}/crates/ukforge-toc'"
        );
        project.write("Cargo.toml", package);
        assert_eq!(cargo_run(&project), expected);
    }
}
