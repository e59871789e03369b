//! Downstream CMake projects, built by Ninja and by Make in folders whose names hold spaces.

mod project;

use std::{fs, path::Path};

use project::{Generator, Project, UKFORGE, compiled, copy_checkout, repository, run};

const ARGMAX: &str = "uk_amdgpu_argmax_f32i32";
/// Options with which any use of the command line, cargo or clang fails.
const NO_TOOLS: [&str; 3] =
    ["-DUKFORGE_CLI=", "-DUKFORGE_CARGO=OFF", "-DUKFORGE_CLANG=no such clang"];

/// Runs each function as two tests, one for each generator.
macro_rules! with_each_generator {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "slow: runs CMake and Ninja"]
            fn ninja() {
                super::$test(super::Generator::Ninja);
            }

            #[test]
            #[ignore = "slow: runs CMake and Make"]
            fn make() {
                super::$test(super::Generator::Make);
            }
        }
    )*};
}

with_each_generator!(
    edits_rebuild_only_what_they_touch,
    archs_are_chosen_and_added,
    other_languages_are_built_and_followed,
    failures_show_the_tools_own_message,
    prebuilt_needs_neither_clang_nor_cargo,
    installed_package_outlives_its_checkout_and_moves,
    prebuilt_installs_without_the_cli,
);

fn edits_rebuild_only_what_they_touch(generator: Generator) {
    let project = Project::example(generator);
    project.configure(&["-DACME_UKFORGE_FROM=subdirectory"]).unwrap();
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&all_archs());
    project.assert_idle();
    let rebuild = |expected: &[&str]| {
        let log = project.build().unwrap();
        assert_eq!(compiled(&log), expected, "{log}");
        assert_eq!(log.matches("Building the ukernels").count(), 1, "{log}");
        project.assert_idle();
        log
    };

    let before = project.bitcode("gfx942", "acme_relu").unwrap();
    project.write("acme/ukernels/relu.c", "float acme_relu(float x) { return x > 1 ? x : 1; }");
    let log = rebuild(&["gfx1100 ukernels/relu.c", "gfx942 ukernels/relu.c"]);
    assert!(!log.contains("Building CXX"), "no header changed: {log}");
    assert_ne!(project.bitcode("gfx942", "acme_relu").unwrap(), before);

    project.write("acme/ukernels/scale.h", "#define ACME_SCALE 3.0f\n");
    rebuild(&["gfx1100 ukernels/scale.c", "gfx942 ukernels/scale.c"]);

    project.write("acme/ukernels/new one.c", "int acme_one(void) { return 1; }");
    rebuild(&["gfx1100 ukernels/new one.c", "gfx942 ukernels/new one.c"]);
    assert!(project.bitcode("gfx942", "acme_one").is_some());
    fs::remove_file(project.path("acme/ukernels/new one.c")).unwrap();
    rebuild(&[]);
    assert!(project.bitcode("gfx942", "acme_one").is_none());

    project.append("acme/arch.toml", "[arch.gfx90a]\n");
    rebuild(&["gfx90a ukernels/relu.c", "gfx90a ukernels/scale.c"]);
    assert!(project.bitcode("gfx90a", "acme_scale").is_some());

    project.append("checkout/ukernels/wave_sum.c", "// An edit.\n");
    let units: Vec<_> = all_archs().iter().map(|a| format!("{a} ukernels/wave_sum.c")).collect();
    let log = rebuild(&units.iter().map(String::as_str).collect::<Vec<_>>());
    assert!(!log.contains("Linking"), "no bitcode changed: {log}");

    run(project.cmake().args(["--build", "build", "--target", "clean"])).unwrap();
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&all_archs());

    // The generated description is now stale, and the manifest wins.
    project.replace("checkout/arch.toml", "[arch.gfx908]", "[arch.gfx1151]");
    let log = project.build().unwrap();
    assert!(compiled(&log).iter().all(|unit| unit.starts_with("gfx1151 ")), "{log}");
    assert!(project.bitcode("gfx1151", ARGMAX).is_some());
    assert!(project.bitcode("gfx908", ARGMAX).is_none());
    project.assert_idle();
}

fn other_languages_are_built_and_followed(generator: Generator) {
    let project = Project::example(generator);
    let sources = [
        ("in_cpp", "cpp", "extern \"C\" int in_cpp() { return 1; }"),
        ("in_hip", "hip", "extern \"C\" __device__ int in_hip() { return 1; }"),
        ("in_ir", "ll", "define i32 @in_ir() { ret i32 1 }"),
        (
            "in_assembly",
            "s",
            ".globl in_assembly\nin_assembly: v_mov_b32 v0, 1\ns_setpc_b64 s[30:31]",
        ),
    ];
    let file = |name, extension| format!("ukernels/{name}.{extension}");
    for (name, extension, text) in sources {
        project.write(format!("acme/{}", file(name, extension)), text);
    }
    project.write("acme/ukernels/in_assembly.h", "int in_assembly(void);");
    let files = sources.map(|(name, extension, _)| file(name, extension));
    project.append("acme/arch.toml", &format!("[group.others]\nsources = {files:?}"));
    project.configure(&["-DACME_UKFORGE_FROM=subdirectory", "-DUKFORGE_ARCHS=gfx942"]).unwrap();
    project.build().unwrap();
    for (name, extension, text) in sources {
        let before = project.bitcode("gfx942", name).unwrap();
        project.write(format!("acme/{}", file(name, extension)), &text.replace(" 1", " 2"));
        let log = project.build().unwrap();
        assert_eq!(compiled(&log), [format!("gfx942 {} (group others)", file(name, extension))]);
        assert_ne!(project.bitcode("gfx942", name).unwrap(), before);
    }
    project.assert_idle();
}

fn archs_are_chosen_and_added(generator: Generator) {
    let project = Project::example(generator);
    project.configure(&["-DACME_UKFORGE_FROM=fetch", "-DUKFORGE_ARCHS=gfx90a"]).unwrap();
    let log = project.build().unwrap();
    assert!(compiled(&log).iter().all(|unit| unit.starts_with("gfx90a ")), "{log}");
    project.assert_embeds_cargos_bytes(&["gfx90a"]);
    assert!(project.bitcode("gfx90a", "acme_relu").is_some());
    assert_leaves_families_out(&project);

    // Neither manifest lists gfx1151.
    project.configure(&["-DUKFORGE_ARCHS=MI300X;gfx1151"]).unwrap();
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&["gfx942"]);
    assert!(project.bitcode("gfx1151", ARGMAX).is_some());
    assert!(project.bitcode("gfx1151", "acme_relu").is_some());
    project.assert_idle();

    project.replace("acme/CMakeLists.txt", "MANIFEST arch.toml", "ARCHS gfx908 gfx1100");
    project.replace(
        "acme/CMakeLists.txt",
        "acme_ukernels ukforge::embedded",
        "acme_ukernels_gfx908 ukforge::gfx1151",
    );
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&[]);
    assert!(project.bitcode("gfx1151", ARGMAX).is_some());
    assert!(project.bitcode("gfx908", "acme_relu").is_some());
    assert!(project.bitcode("gfx1100", "acme_relu").is_none());

    project.replace("acme/CMakeLists.txt", "ukforge::gfx1151", "ukforge::prebuilt");
    assert_says(project.build(), "nothing is prebuilt for gfx1151");
    assert_says(project.configure(&["-DUKFORGE_ARCHS=gfx9999"]), "invalid value 'gfx9999'");
}

fn failures_show_the_tools_own_message(generator: Generator) {
    let project = Project::example(generator);
    let no_clang = "error: UKFORGE_CLANG: cannot use `no such clang` as clang";
    let options = ["-DACME_UKFORGE_FROM=subdirectory", "-DUKFORGE_CLANG=no such clang"];
    assert_says(project.configure(&options), no_clang);
    project.configure(&["-DUKFORGE_CLANG="]).unwrap();
    let mut build = project.cmake();
    assert_says(
        run(build.args(["--build", "build"]).env("UKFORGE_CLANG", "no such clang")),
        no_clang,
    );

    // The first manifest is read while configuring, and the second while building.
    for (file, good, bad) in [
        ("acme/arch.toml", "[arch.gfx942]", "[arch.gfx94]"),
        ("checkout/arch.toml", "flags =", "flgas ="),
        ("acme/ukernels/relu.c", "return x", "return y"),
    ] {
        project.replace(file, good, bad);
        let manifest = project.path(file.split('/').next().unwrap()).join("arch.toml");
        let mut tool = std::process::Command::new(UKFORGE);
        tool.env("UKFORGE_CACHE", "");
        tool.args(["build", "--quiet", "--manifest"]).arg(manifest);
        let message = run(tool.arg("--out").arg(project.path("direct"))).unwrap_err();
        let line = message.lines().find(|line| line.contains(bad)).expect(&message);
        let log = project.build().unwrap_err();
        assert!(log.contains(line), "{log}");
        if file.ends_with(".toml") {
            assert!(log.contains(&message), "{log}");
        }
        project.replace(file, bad, good);
        project.build().unwrap();
    }
}

fn prebuilt_needs_neither_clang_nor_cargo(generator: Generator) {
    let project = Project::prebuilt_example(generator);
    project.configure(&[&NO_TOOLS[..], &["-DACME_UKFORGE_FROM=subdirectory"]].concat()).unwrap();
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&all_archs());
    project.assert_idle();

    project.configure(&["-DUKFORGE_ARCHS=gfx90a;gfx1100"]).unwrap();
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&["gfx90a", "gfx1100"]);

    assert_leaves_families_out(&project);

    project.replace("acme/CMakeLists.txt", "ukforge::prebuilt", "ukforge::prebuilt_gfx942");
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&["gfx942"]);

    project.replace("acme/CMakeLists.txt", "ukforge::prebuilt_gfx942", "ukforge::gfx90a");
    assert_says(project.build(), "cargo was not found");
}

fn installed_package_outlives_its_checkout_and_moves(generator: Generator) {
    let project = Project::example(generator);
    run(project.configuration("checkout", "top").arg("-DUKFORGE_ARCHS=gfx90a")).unwrap();
    let log = run(project.cmake().args(["--build", "top"])).unwrap();
    assert!(compiled(&log).contains(&"gfx90a ukernels/argmax.c"), "{log}");
    run(project.cmake().args(["--install", "top", "--prefix", "first prefix"])).unwrap();
    fs::rename(project.path("first prefix"), project.path("moved prefix")).unwrap();
    for folder in ["checkout", "top"] {
        fs::remove_dir_all(project.path(folder)).unwrap();
    }

    project.append(
        "acme/CMakeLists.txt",
        "find_package(ukforge REQUIRED)\n\
         add_custom_target(where COMMAND ${CMAKE_COMMAND} -E echo $<TARGET_FILE:ukforge::cli>\n\
           COMMAND ukforge::cli list --arch gfx942 VERBATIM)\n",
    );
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", project.path("moved prefix").display());
    project.configure(&["-DUKFORGE_CLI=", "-DUKFORGE_CARGO=OFF", &prefix]).unwrap();
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&all_archs());
    assert!(project.bitcode("gfx942", "acme_scale").is_some());
    project.assert_idle();
    let log = run(project.cmake().args(["--build", "build", "--target", "where"])).unwrap();
    assert!(log.contains("moved prefix/bin/ukforge") && log.contains(ARGMAX), "{log}");
}

fn prebuilt_installs_without_the_cli(generator: Generator) {
    let project = Project::prebuilt_example(generator);
    run(project.configuration("checkout", "top").args(NO_TOOLS)).unwrap();
    let install = ["--install", "top", "--prefix", "a prefix", "--component", "ukforge_package"];
    run(project.cmake().args(install)).unwrap();
    fs::remove_dir_all(project.path("checkout")).unwrap();

    // A library that links ours can be exported, and a C compiler can build the tables.
    project.replace("acme/CMakeLists.txt", "LANGUAGES CXX", "LANGUAGES C CXX");
    project.append(
        "acme/CMakeLists.txt",
        "add_library(shared SHARED main.cpp)\n\
         target_link_libraries(shared PUBLIC ukforge::prebuilt_gfx950)\n\
         install(TARGETS shared EXPORT acme)\n\
         install(EXPORT acme DESTINATION lib)\n",
    );
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", project.path("a prefix").display());
    project.configure(&[&NO_TOOLS[..], &["-DUKFORGE_ARCHS=gfx950", &prefix]].concat()).unwrap();
    project.build().unwrap();
    project.assert_embeds_cargos_bytes(&["gfx950"]);
}

#[test]
#[ignore = "slow: runs CMake and Ninja"]
fn other_platforms_compile_the_tables_from_c() {
    let project = Project::example(Generator::Ninja);
    project.replace("acme/CMakeLists.txt", "LANGUAGES CXX", "LANGUAGES C CXX");
    project.append("acme/CMakeLists.txt", "ukforge_add_ukernels(unlinked ARCHS gfx908)\n");
    project.append(
        "acme/CMakeLists.txt",
        "ukforge_add_ukernels(excluded ARCHS gfx950 EXCLUDE_FROM_ALL)\n",
    );
    // The compiler is still the host's, so the program runs.
    let platform = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=riscv64"];
    let options = ["-DACME_UKFORGE_FROM=fetch", "-DUKFORGE_ARCHS=gfx942"];
    project.configure(&[platform, options].concat()).unwrap();
    let log = project.build().unwrap();
    assert_eq!(log.matches("Building C object").count(), 2, "{log}");
    assert!(log.contains("ukernels of unlinked") && !log.contains("ukernels of excluded"), "{log}");
    project.assert_embeds_cargos_bytes(&["gfx942"]);
    project.assert_idle();
}

#[test]
#[ignore = "slow: builds the command line with cargo"]
fn cargo_builds_the_cli_once() {
    // Cargo reuses its work in these folders: in the next run, and in the Bazel suites.
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (checkout, target) = (kept.join("a checkout"), kept.join("cargo target"));
    copy_checkout(&checkout, &["Cargo.lock", "crates", "xtask"]);
    fs::create_dir(checkout.join(".cargo")).unwrap();
    fs::write(checkout.join(".cargo/config.toml"), "profile.release.opt-level = 0").unwrap();
    let cargo_runs = |log: &str| log.matches("Building ukforge with cargo").count();
    let crates_built = |log: &str| log.matches("   Compiling ").count();

    for generator in [Generator::Ninja, Generator::Make] {
        let project = Project::example(generator);
        let mut configure = project.configuration("acme", "build");
        configure.arg("-DUKFORGE_CLI=");
        configure.arg("-DACME_UKFORGE_FROM=subdirectory");
        configure.arg(format!("-DACME_UKFORGE_CHECKOUT={}", checkout.display()));
        run(configure.env("CARGO_TARGET_DIR", &target)).unwrap();
        assert!(target.join("release/ukforge").exists());
        let log = project.build().unwrap();
        assert_eq!(crates_built(&log), 0, "{log}");
        project.assert_embeds_cargos_bytes(&all_archs());
        project.assert_idle();

        for manifest in [checkout.join("arch.toml"), project.path("acme/arch.toml")] {
            project.append(&manifest, "# An edit.\n");
            let log = project.build().unwrap();
            assert_eq!(log.matches("Building the ukernels").count(), 1, "{log}");
            assert_eq!((cargo_runs(&log), crates_built(&log), compiled(&log).len()), (0, 0, 0));
        }

        project.append(checkout.join("crates/ukforge/src/main.rs"), "// An edit.\n");
        let log = project.build().unwrap();
        assert_eq!((cargo_runs(&log), crates_built(&log)), (1, 1), "{log}");
        project.assert_idle();
    }
}

#[test]
fn documented_snippets_are_the_examples_files() {
    let page = fs::read_to_string(repository().join("docs/cmake.md")).unwrap();
    let pieces: Vec<&str> = page.split("```").collect();
    let mut checked = 0;
    for pair in pieces.chunks_exact(2) {
        let (language, snippet) = pair[1].split_once('\n').unwrap();
        if language != "sh" {
            let link = pair[0].rsplit_once("](../").and_then(|(_, rest)| rest.split_once(')'));
            let (file, _) = link.unwrap_or_else(|| panic!("no link to a file before:\n{snippet}"));
            assert_eq!(fs::read_to_string(repository().join(file)).unwrap(), snippet, "{file}");
            checked += 1;
        }
    }
    assert!(checked > 0);
}

/// Sorted, as [`compiled`] sorts.
fn assert_leaves_families_out(project: &Project) {
    project.configure(&["-DUKFORGE_WITHOUT=Softmax;norm"]).unwrap();
    project.build().unwrap();
    let names =
        [ARGMAX, "uk_amdgpu_logsumexp_f32", "uk_amdgpu_rms_norm_f16", "uk_amdgpu_top_k_f16"];
    assert_eq!(
        names.map(|name| project.bitcode("gfx90a", name).is_some()),
        [true, false, false, true]
    );
    assert_says(project.configure(&["-DUKFORGE_WITHOUT=softmin"]), "names softmin");
    project.configure(&["-DUKFORGE_WITHOUT="]).unwrap();
}

fn all_archs() -> Vec<&'static str> {
    let mut archs: Vec<_> = project::cargos_ukernels().map(|(arch, ..)| arch).collect();
    archs.sort_unstable();
    archs.dedup();
    archs
}

#[track_caller]
fn assert_says(outcome: Result<String, String>, message: &str) {
    let log = outcome.unwrap_err();
    assert!(log.contains(message), "{log}");
}
