//! `ukforge wrap`, held against what the same clang gives alone.

mod builds;
mod caching;
mod commands;
mod limits;

use std::fs;

use crate::{Folder, Run, UKFORGE};

const CLANG: &str = "clang++-22";
const HIP: &str = "-x hip -nogpuinc -nogpulib";
const HEADER: &str = r#"
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct stream *);
#define FACTOR 3
__attribute__((device)) inline float opaque(float x) { asm volatile("s_nop 1" : "+v"(x)); return x; }
"#;
const SOURCE: &str = r#"
#include "k.h"
int on_the_host() { return 1; }
static __attribute__((device)) float table[4];
extern "C" __attribute__((global)) void scale(float *x, int n) {
  for (int i = 0; i < n; ++i) x[i] = opaque(x[i]) * FACTOR + table[i % 4]++;
}
"#;
/// A driver whose steps go through `step`, which no library can be preloaded into.
const DRIVER: &str = r#"#!/bin/bash
set -o pipefail
clang++-22 "$@" 2>&1 | sed -E "s|^ \"[^\"]*\" \"-cc1\"| \"$PWD/step\" \"-cc1\"|" >&2
"#;

fn folder() -> Folder {
    let folder = Folder::new().env_inside("UKFORGE_CACHE", "cache");
    let folder = folder.env_inside("XDG_CACHE_HOME", "home").env_inside("TMPDIR", "tmp");
    fs::create_dir(folder.file("tmp")).unwrap();
    folder.write("include/k.h", HEADER);
    folder.write("k.hip", SOURCE);
    folder.write("tiles.hip", include_str!("../../inputs/tile_library.hip"));
    folder.write_program("driver", DRIVER);
    folder.write_program("step", "#!/bin/sh\nexec env -u LD_PRELOAD clang-22 \"$@\"\n");
    folder
}

fn command(flags: &str) -> String {
    format!("{CLANG} {HIP} -Iearly -Iinclude -MD -MF k.d -c k.hip -o k.o {flags}")
}

/// What the compiler leaves: its status, its diagnostics and its two files.
fn leavings(folder: &Folder, run: Run) -> (i32, String, String, [Option<Vec<u8>>; 2]) {
    let take = |name| {
        let bytes = fs::read(folder.file(name)).ok();
        fs::write(folder.file(name), "old").unwrap();
        bytes
    };
    // These lines of lld's name a temporary file.
    let stderr =
        run.stderr.split_inclusive('\n').filter(|line| !line.starts_with(">>> ")).collect();
    (run.status, run.stdout, stderr, ["k.o", "k.d"].map(take))
}

/// Checks that wrapping changes nothing, and gives what `--verbose` adds, less the source's name.
#[track_caller]
fn wrapped_as(folder: &Folder, compiler: &str, line: &str) -> String {
    let (plain, arguments) = line.split_once(' ').unwrap();
    ["k.o", "k.d"].iter().for_each(|name| folder.write(name, "old"));
    let expected = leavings(folder, folder.tool(plain, arguments));
    let mut run = folder.ukforge(&format!("wrap --verbose {compiler} {arguments}"));
    let (own, theirs): (Vec<&str>, Vec<&str>) =
        run.stderr.split_inclusive('\n').partition(|line| line.starts_with("ukforge: "));
    let mut own: Vec<_> =
        own.iter().map(|line| line[9..].trim().replace("k.hip for ", "")).collect();
    own.sort();
    run.stderr = theirs.concat();
    let found = leavings(folder, run);
    assert_eq!((found.0, &found.1, &found.2), (expected.0, &expected.1, &expected.2), "{line}");
    assert!(found.3 == expected.3, "the files differ after {line}");
    own.join(", ")
}

#[track_caller]
fn wrapped(folder: &Folder, flags: &str) -> String {
    wrapped_as(folder, CLANG, &command(flags))
}

/// What is in the temporary folder, less the ledger's own files.
fn litter(folder: &Folder) -> String {
    folder
        .tool("find", "tmp -mindepth 1 ! -name ukforge-wrap-v1-* ! -name gate ! -name last-peak")
        .stdout
}
