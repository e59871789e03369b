//! The main job on each kind of installation.

use super::*;

const KERNEL: &str = "#include <ukforge/device.h>
    void axpy(float, const float *, float *, int);
    float uk_amdgpu_wave_sum_f32(float);
    UK_KERNEL void k(UK_GLOBAL int *out) {
      UK_SHARED float x[64], y[64];
      int i = uk_thread_id_x();
      x[i] = i, y[i] = uk_amdgpu_wave_sum_f32(1);
      axpy(2, (float *)x, (float *)y, 64);
      out[i] = y[i];
    }";

/// As a new user would, with the clang that `folder` names.
#[track_caller]
fn does_the_main_job(folder: &Folder, major: u32, front_end: &str) {
    let doctor = folder.ukforge("doctor --json").exits(0).json();
    assert!(doctor["llvm_version"].as_str().unwrap().starts_with(&format!("{major}.")), "{doctor}");
    assert_eq!(doctor["front_end"], front_end, "{doctor}");
    folder.ukforge("init").exits(0);
    folder.ukforge("test --deny-untested").exits(0).prints("2 passed");
    assert_eq!(folder.ukforge("build --quiet").exits(0).stderr, "");

    folder.write("k.c", KERNEL);
    let found = folder.words_from("--arch gfx942 --from ukforge-out k.c");
    assert_eq!(found, for_each_thread(|i| 64 + 2 * i));
    folder.write(
        "k.hip",
        "extern \"C\" __global__ void k(int *out) { out[threadIdx.x] = blockDim.x; }",
    );
    assert_eq!(folder.words_from("--arch gfx942 k.hip"), [64; 64]);
}

#[test]
#[ignore = "needs other toolchains"]
fn conda_forges_clangs() {
    for major in MAJORS {
        // Only this one has its development files.
        let front_end = if major == 22 { "resident" } else { "spawned" };
        does_the_main_job(
            &Folder::new().env("UKFORGE_CLANG", &conda_clang(major)),
            major,
            front_end,
        );
    }
}

#[test]
fn the_systems_clangs_with_their_development_files() {
    for major in [19, 22] {
        does_the_main_job(
            &Folder::new().env("UKFORGE_CLANG", &format!("clang-{major}")),
            major,
            "resident",
        );
    }
}

/// Only `llvm-N-dev` links libLLVM from the multiarch folder into LLVM's own.
#[test]
#[ignore = "needs Debian's packages"]
fn debians_clangs_without_their_development_files() {
    for major in [19, 22] {
        let (folder, root) =
            (Folder::new().env_inside("UKFORGE_CLANG", "tc/bin/clang"), root_of(major));
        folder.shell(&format!(
            "mkdir -p tc/bin tc/lib; cp -L {root}/bin/clang tc/bin; ln -s {root}/bin/ld.lld tc/bin
             ln -s {root}/lib/clang {root}/lib/libclang-cpp.so.{major}.1 tc/lib"
        ));
        does_the_main_job(&folder, major, "spawned");
        folder
            .ukforge("doctor")
            .prints("-linux-gnu/libLLVM.so")
            .prints(&format!("llvm-{major}-dev"));
    }
}

/// Resources are in `lib/clang`, and libraries in `lib64`.
#[test]
#[ignore = "needs other toolchains"]
fn fedoras_layout() {
    for major in MAJORS {
        let root = installed(&format!("clang-{major}"));
        let folder = Folder::new().env_inside("UKFORGE_CLANG", &format!("usr/bin/clang-{major}"));
        let libraries = format!("{}:{root}/lib", folder.file("usr/lib64").display());
        let folder = folder.env("LD_LIBRARY_PATH", &libraries);
        folder.shell(&format!(
            "mkdir -p usr/bin usr/lib usr/lib64; cp {root}/bin/clang-{major} usr/bin
             ln -s {root}/lib/clang usr/lib; ln -s {root}/lib/lib{{LLVM,clang-cpp}}.so.{major}.1 usr/lib64"
        ));
        // The system's lld must load its own libLLVM.
        let lld = "#!/bin/sh\nunset LD_LIBRARY_PATH\nexec ld.lld-19 \"$@\"\n";
        folder.write_program("usr/bin/ld.lld", lld);
        does_the_main_job(&folder, major, "spawned");
        folder.ukforge("doctor").prints("usr/lib64/libLLVM.so");
    }
}

#[test]
#[ignore = "needs other toolchains"]
fn the_newest_clang_on_the_path_is_found() {
    let path = format!("{}:{}", installed("clang-23/bin"), env::var("PATH").unwrap());
    does_the_main_job(&Folder::new().env("UKFORGE_CLANG", "").env("PATH", &path), 23, "spawned");
}
