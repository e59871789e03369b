//! `llvm-version`: bitcode that clang 22 writes and LLVM 19 reads.

use crate::*;

/// When optimised, this has `samesign`, `captures`, lifetime markers and a fence with a tag.
const NEWER_IR: &str = "
    #include <ukforge/device.h>
    __attribute__((noinline)) static void fill(int *to, int x) { for (int i = 0; i < 8; ++i) to[i] = x + i; }
    int f(int x) {
      int own[8];
      fill(own, x);
      uk_lds_barrier();
      int low = x & 15, high = x >> 4 & 3;
      return own[x & 7] + (low < high) + uk_wave_read_i32(x, 3);
    }";

fn build(settings: &str, source: &str) -> (Folder, Run) {
    let folder = Folder::new();
    folder.write("arch.toml", &format!("{settings}\n[arch.gfx942]\n[arch.gfx950]"));
    folder.write("ukernels/f.c", source);
    let run = folder.ukforge("build --out out");
    (folder, run)
}

#[test]
fn llvm_19_links_what_was_written_for_it() {
    for flags in ["", "flags = ['-O3']"] {
        let (folder, run) = build(&format!("llvm-version = 19\n{flags}"), NEWER_IR);
        run.exits(0);
        folder.write("k.c", &kernel("int f(int);", "f(i)"));
        let expected = for_each_thread(|i| i + i % 8 + u32::from(i % 16 < i / 16) + 3);
        assert_eq!(folder.words_from("--arch gfx942 --from out k.c"), expected);
        let folder = folder.env("UKFORGE_CLANG", "clang-19");
        assert_eq!(folder.words_from("--arch gfx942 --from out k.c"), expected);
        // A linker warns of another data layout.
        folder.write("empty.c", "");
        folder
            .tool("clang-19", "--target=amdgcn-amd-amdhsa -nogpulib -emit-llvm -c empty.c")
            .exits(0);
        let linked = folder.tool("llvm-link-19", "empty.bc out/gfx942/f.bc -S").exits(0);
        assert_eq!(linked.prints("\"amdgpu-as\"").stderr, "");
    }
}

#[test]
fn a_look_up_says_yes_only_to_a_reader_that_was_promised() {
    let (promised, plain) = (build("llvm-version = 19", NEWER_IR).0, build("", NEWER_IR).0);
    for (folder, arch, reader, status) in [
        (&promised, "gfx942", "19", 0),
        (&promised, "gfx942", "19.1.7", 0),
        (&promised, "gfx942", "19.0.0git", 1),
        (&promised, "gfx950", "19", 1),
        (&promised, "gfx950", "20", 0),
        (&promised, "gfx950", "22.0.0git", 0),
        (&plain, "gfx942", "21", 1),
        (&plain, "gfx942", "22.0.0git", 1),
        (&plain, "gfx942", "22", 0),
        (&plain, "gfx942", "23.0.0git", 0),
    ] {
        folder.ukforge(&format!("query --from out --arch {arch} --llvm {reader} f")).exits(status);
    }
}

#[test]
fn what_the_reader_lacks_fails_the_build() {
    let newer_minimum = "float f(float a, float b) { return __builtin_fminimum_numf(a, b); }";
    let (_, run) = build("llvm-version = 19", newer_minimum);
    run.exits(1).complains("for gfx942").complains("`llvm.minimumnum.f32`").complains("LLVM 19");
    build("llvm-version = 20", newer_minimum).1.exits(0);
    build("llvm-version = 19\nflags = ['-g']", NEWER_IR).1.exits(1).complains("debug information");
    build("llvm-version = 22\nflags = ['-g']", NEWER_IR).1.exits(0);
    build("llvm-version = 18", NEWER_IR).1.exits(2).complains("from 19 up");

    let folder = Folder::new();
    folder.write("arch.toml", "llvm-version = 19\n[arch.gfx942]\n[group.g]\nsources = ['f.ll']");
    for (body, construct) in [
        ("%x = atomicrmw usub_sat ptr %p, i64 1 monotonic", "usub_sat"),
        ("%x = ptrtoaddr ptr %p to i64", "ptrtoaddr"),
    ] {
        folder.write("f.ll", &format!("define i64 @f(ptr %p) {{\n{body}\nret i64 %x\n}}"));
        folder.ukforge("build").exits(1).complains(construct).complains("llvm-version");
    }
}

#[test]
fn a_test_links_with_the_reader_that_it_is_given() {
    let folder = Folder::new();
    folder.ukforge("init").exits(0);
    folder.ukforge("test --reader clang-19").exits(2).prints("which LLVM 19 cannot read");
    folder.write("arch.toml", "llvm-version = 19\n[arch.gfx942]");
    folder.ukforge("test --reader clang-19").exits(0).prints("6 ok");
    // A fault is run again with line tables, which LLVM 19 is not promised.
    let source = String::from_utf8(folder.read("ukernels/axpy.c")).unwrap();
    folder.write("ukernels/axpy.c", &source.replace("i < n", "i <= n"));
    folder.ukforge("test").exits(1).prints("ukernels/axpy.c:5");
    folder.ukforge("test --reader clang-19").exits(1).prints("--reader=clang-19");
}
