//! The wrapper inside make, CMake and a `setup.py`.

use super::*;

/// Has each front end for a GPU wait until another runs beside it, or for a second.
const MEETING_STEP: &str = r#"#!/bin/bash
if [[ $* == *-disable-llvm-passes* ]]; then
  touch "running-$$"
  for _ in {1..20}; do
    running=(running-*)
    ((${#running[@]} == 1)) || touch met
    [[ -e met ]] || sleep 0.05
  done
  rm "running-$$"
fi
exec clang-22 "$@"
"#;

/// Whether two front ends ran at once during `script`.
pub(super) fn overlap(script: &str) -> bool {
    let folder = folder().env("UKFORGE_CACHE", "").env("WRAP", &format!("{UKFORGE} wrap"));
    folder.write_program("step", MEETING_STEP);
    let rule = format!(
        "all:\n\t+$(WRAP) -j2 ./driver {HIP} -Iinclude --offload-arch=gfx90a,gfx942 -c k.hip"
    );
    folder.write("Makefile", &rule);
    assert_eq!(folder.shell(script).stderr, "", "make says so if a token is lost");
    folder.file("met").exists()
}

#[test]
fn archs_run_at_once_as_far_as_the_jobserver_allows() {
    assert!(overlap("env -u MAKEFLAGS make -s -j2"));
    // The other token is with a job that outlasts the compilation.
    let busy = "printf '\\nbusy:\\n\\tuntil test -e k.o; do sleep 0.05; done' >>Makefile";
    assert!(!overlap(&format!("{busy}\nenv -u MAKEFLAGS make -s -j2 busy all")));
}

#[test]
fn a_link_with_a_compilers_name_wraps_that_compiler() {
    let folder = folder().env("UKFORGE_WRAP_FLAGS", "--verbose --timeout 600");
    folder.write_program("rocm/hipcc", &format!("#!/bin/sh\nexec {CLANG} {HIP} \"$@\""));
    let build = format!(
        "mkdir -p links && ln -sf '{UKFORGE}' links/hipcc
         PATH=$PWD/links:$PWD/rocm:$PATH hipcc -Iinclude --offload-arch=gfx942 -c k.hip"
    );
    folder.shell(&build).complains("gfx942: miss");
    folder.shell(&build).complains("gfx942: hit");
    let wrapped = folder.read("k.o");
    folder.shell("rocm/hipcc -Iinclude --offload-arch=gfx942 -c k.hip");
    assert!(wrapped == folder.read("k.o"));
}

/// CMake asks a ROCm for no more than this package.
const PROJECT: &str = r#"
cmake_minimum_required(VERSION 3.21)
file(WRITE ${CMAKE_BINARY_DIR}/lib/cmake/hip-lang/hip-lang-config.cmake
     "if(NOT TARGET hip-lang::device)\nadd_library(hip-lang::device INTERFACE IMPORTED)\nendif()")
set(CMAKE_HIP_COMPILER_ROCM_ROOT ${CMAKE_BINARY_DIR})
set(CMAKE_HIP_COMPILER_FORCED ON)
set(CMAKE_HIP_FLAGS "-nogpuinc -nogpulib -no-hip-rt -O1")
set(CMAKE_HIP_ARCHITECTURES gfx90a gfx942)
project(kernels HIP CXX)
add_library(kernels OBJECT k.hip tiles.hip plain.cpp)
target_include_directories(kernels PRIVATE include)
target_compile_definitions(kernels PRIVATE DEPTH=8)
"#;

#[test]
fn a_cmake_build_is_ranked_whether_or_not_it_was_wrapped() {
    let folder = folder();
    folder.write("CMakeLists.txt", PROJECT);
    folder.write("plain.cpp", "int plain;");
    folder.shell(&format!(
        "cmake -B build -G Ninja -DCMAKE_HIP_COMPILER={CLANG} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
           '-DCMAKE_HIP_COMPILER_LAUNCHER={UKFORGE};wrap;--verbose'"
    ));
    folder.ukforge("wrap --report").exits(0).prints("no HIP file");
    let unwrapped = folder
        .ukforge("profile --compile-commands build")
        .exits(0)
        .complains("1 of 3 commands left out");
    assert_eq!(folder.tool("find", "build -name *.hip.o*").stdout, "");

    folder.shell("ninja -C build").prints("tiles.hip for gfx942: hit");
    folder
        .shell("touch include/k.h; ninja -C build")
        .prints("[1/1]")
        .prints("k.hip for the host: hit");
    for ranking in [unwrapped, folder.ukforge("wrap --report build").exits(0)] {
        let rows: Vec<Vec<&str>> =
            ranking.stdout.lines().map(|row| row.split_whitespace().collect()).collect();
        assert_eq!(
            (rows[1][0], &rows[1][4..]),
            ("tiles.hip", &["rolled", "loops", "-funroll-loops"][..])
        );
        assert_eq!((rows[2][0], rows[2].last()), ("k.hip", Some(&"wrong")));
    }
    let ranking = folder.ukforge("wrap --report --json").exits(0).json();
    assert_eq!(ranking["runs"][0]["jobs"].as_array().unwrap().len(), 3);
}
