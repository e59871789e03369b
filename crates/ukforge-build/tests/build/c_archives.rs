//! `--emit c` and `--emit c-source`, as C and C++ compilers and three linkers see them.

use std::fs;

use object::{Object, ObjectSection, ObjectSymbol};
use ukforge_build::{Emit, Platform};

use crate::project::{Project, assert_mentions};

const MANIFEST: &str = r#"
external = ["hook"]
[arch.gfx90a]
features = ["xnack-"]
code-object-version = 6
[arch.gfx942]
[arch.gfx1100]
[arch.gfx11-generic]
[c]
prefix = "acme"
"#;

/// Nothing is built for gfx942, and names are no C identifiers.
const SOURCE: &str = r#"
#ifndef __gfx942__
int zeta(int x) { return x; }
int zeta_query_a(void) { return 1; }
long zeta_query_b(int x) { return x; }
void odd(void) __asm__("é$.7"); void odd(void) {}
#endif
#ifdef __gfx1100__
float hook(void);
void Alpha(float *p) { *p = hook(); }
#endif
"#;

/// Prints every field of every table, and then the answer to each pair of arguments.
const DUMP: &str = r#"
#include "acme.h"
#include <stdio.h>
static void hex(const uint8_t *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) printf("%02x", bytes[i]);
  printf("\n");
}
int main(int argc, char **argv) {
  for (const ukforge_archive *const *at = acme_archives(); *at && argc == 1; at++) {
    const ukforge_archive *a = *at;
    printf("%u %s %s %u %u\n", a->format_version, a->arch, a->target, a->wave_size, a->code_object_version);
    for (const ukforge_archive_entry *e = a->entries; e && e < a->entries + a->count; e++) {
      if ((uintptr_t)e->bitcode % 8 != 0 || acme_find(a->target, e->name) != e) return 1;
      printf("%s: %s %u %u.%u.%u\n", e->name, e->signature, e->wave_size, e->llvm_major, e->llvm_minor, e->llvm_patch);
      for (size_t q = 0; q < e->query_count; q++) printf("%s: %s\n", e->queries[q].name, e->queries[q].signature);
      for (size_t x = 0; acme_external(e, x); x++) printf("external %s\n", acme_external(e, x));
      hex(e->hash, 32);
      hex(e->bitcode, e->size);
    }
  }
  for (int i = 1; i + 1 < argc; i += 2) {
    const ukforge_archive_entry *found = acme_find(argv[i], argv[i + 1]);
    const char *table = "-";
    for (const ukforge_archive *const *at = acme_archives(); *at; at++)
      if (found && ukforge_archive_get(*at, argv[i + 1]) == found) table = (*at)->arch;
    printf("%s ", table);
  }
  return 0;
}
"#;

const STRICT: &str =
    "-Wall -Wextra -Wconversion -Wshadow -pedantic -Werror -Wl,--fatal-warnings -Iout/include";
const ARCHS: [&str; 4] = ["gfx90a", "gfx942", "gfx1100", "gfx11-generic"];

fn built(platform: Platform) -> Project {
    let project = Project::new(MANIFEST, &[("ukernels/a.c", SOURCE), ("dump.c", DUMP)]);
    project.plan().emit(Emit::C(platform)).emit(Emit::CSource).run().unwrap();
    project
}

fn each_arch(start: &str, end: &str) -> String {
    ARCHS.map(|arch| format!("out/{arch}/{start}acme_{}{end}", arch.replace('-', "_"))).join(" ")
}

fn run(project: &Project, arguments: &str) -> String {
    project.tool(format!("{} {arguments}", project.path("dump").display()).trim_end())
}

/// What `DUMP` should print, from `toc.json` and the bitcode files.
fn expected_dump(project: &Project) -> String {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let mut text = String::new();
    for table in ukforge_build::open(project.path("out")).unwrap().tables() {
        let (target, version) = (table.target(), table.code_object_version().unwrap_or(0));
        let lanes = target.wave_size().lanes();
        let format = if table.arch().name() == "gfx1100" { 257 } else { 1 };
        text += &format!("{format} {} {target} {lanes} {version}\n", table.arch());
        for ukernel in table.ukernels() {
            text += &format!(
                "{}: {} {lanes} {}\n",
                ukernel.name(),
                ukernel.signature(),
                ukernel.llvm_version()
            );
            text.extend(
                ukernel.queries().iter().map(|q| format!("{}: {}\n", q.name(), q.signature())),
            );
            text.extend(ukernel.external().map(|symbol| format!("external {symbol}\n")));
            text += &format!("{}\n{}\n", hex(ukernel.hash()), hex(ukernel.bitcode()));
        }
    }
    text
}

#[test]
fn libraries_and_source_hold_the_toc_for_c_and_cpp() {
    let project = built(Platform::host().unwrap());
    let (libraries, sources, expected) =
        (each_arch("lib", ".a"), each_arch("", ".c"), expected_dump(&project));
    assert_eq!(expected.matches("zeta_query_b").count(), 3);
    assert_eq!(expected.matches("external hook").count(), 1);
    for command in [
        format!("gcc -std=c99 -pie -fPIE {STRICT} dump.c {libraries}"),
        format!("gcc -std=c99 {STRICT} dump.c {sources}"),
        format!("g++ -std=c++11 -no-pie {STRICT} dump.c {libraries}"),
        format!("clang-22 -fuse-ld=lld -std=c23 {STRICT} dump.c {libraries}"),
        format!("clang-22 -xc++ -std=c++20 {STRICT} dump.c {sources}"),
    ] {
        project.tool(&format!("{command} -o dump"));
        assert!(run(&project, "") == expected, "{command}");
    }
}

#[test]
fn a_family_is_left_out_of_libraries_by_name_and_of_source_by_a_macro() {
    let other = "#ifndef __gfx90a__\nvoid other(void) {}\n#endif";
    let project = Project::new(
        MANIFEST,
        &[("ukernels/a.c", SOURCE), ("ukernels/B-2.c", other), ("dump.c", DUMP)],
    );
    let plan = project.plan().emit(Emit::C(Platform::host().unwrap()));
    let dump = |inputs: String| {
        project.tool(&format!("gcc -std=c99 {STRICT} dump.c {inputs} -o dump"));
        // The source keeps its flag for external symbols when their ukernel is left out.
        run(&project, "").replace("\n257 gfx", "\n1 gfx")
    };
    plan.clone().emit(Emit::CSource).run().unwrap();
    let by_macro = dump(format!("-DACME_WITHOUT_A {}", each_arch("", ".c")));
    assert!(by_macro.contains("other") && !by_macro.contains("zeta"));

    plan.clone().without(["a"]).run().unwrap();
    assert!(dump(each_arch("lib", ".a")) == by_macro);
    let whole = project.path("whole");
    plan.clone().out(&whole).run().unwrap();
    plan.clone().without(["A"]).merge(&[&whole]).unwrap();
    assert!(dump(each_arch("lib", ".a")) == by_macro);

    let typo = plan.without(["c"]);
    for error in [typo.run().unwrap_err(), typo.merge(&[whole]).unwrap_err()] {
        assert_mentions(error, &["no family `c`", "a, b_2"]);
    }
}

#[test]
fn find_follows_generic_archs_and_target_features() {
    let project = built(Platform::host().unwrap());
    project.tool(&format!("gcc {STRICT} dump.c {} -o dump", each_arch("lib", ".a")));
    for (arguments, table) in [
        ("gfx1100 zeta", "gfx1100"),
        ("gfx1151 zeta", "gfx11-generic"),
        ("gfx1151 Alpha", "-"),
        ("gfx110 zeta", "-"),
        ("gfx942 zeta", "-"),
        ("gfx90a:sramecc+:xnack- é$.7", "gfx90a"),
        ("gfx90a:xnack+ zeta", "-"),
        ("gfx90a zeta", "-"),
        (": zeta", "-"),
    ] {
        assert_eq!(run(&project, arguments).trim_end(), table, "{arguments}");
    }

    project.tool(&format!(
        "gcc {STRICT} -DACME_WITH_GFX1100 dump.c out/gfx1100/libacme_gfx1100.a -o dump"
    ));
    assert_eq!(run(&project, "gfx1100 zeta gfx1151 zeta"), "gfx1100 - ");
}

#[test]
fn a_library_is_position_independent_and_keeps_the_stack_from_executing() {
    let project = built(Platform::host().unwrap());
    let whole = format!("-Wl,--whole-archive {} -Wl,--no-whole-archive", each_arch("lib", ".a"));
    project.tool(&format!(
        "gcc -shared -nostdlib -Wl,-z,text,--no-undefined,--fatal-warnings {whole} -o all.so"
    ));
    let segments = project.tool("llvm-readelf-22 --program-headers all.so");
    let stack = segments.lines().find(|line| line.contains("GNU_STACK")).unwrap();
    assert!(stack.contains(" RW "), "{stack}");
}

#[test]
fn two_sets_link_into_one_program() {
    let project = built(Platform::host().unwrap());
    let other = Project::of("[arch.gfx1100]", "void zeta(void) {}");
    other.plan().emit(Emit::C(Platform::host().unwrap())).run().unwrap();
    let both = r#"
        #include "acme.h"
        #include "ukernels.h"
        #include <stdio.h>
        int main(void) { printf("%s, %s", acme_find("gfx1100", "zeta")->signature, ukernels_find("gfx1100", "zeta")->signature); }"#;
    project.write("both.c", both);
    let theirs =
        format!("-I{0}/include {0}/gfx1100/libukernels_gfx1100.a", other.path("out").display());
    project.tool(&format!("gcc {STRICT} both.c {} {theirs} -o dump", each_arch("lib", ".a")));
    assert_eq!(run(&project, ""), "i32 (i32), void ()");
}

/// These cannot be run here, so each is linked by its own flavour of lld, and its pointers followed.
#[test]
fn libraries_for_other_platforms_link_and_point_at_their_data() {
    let (unix, msvc) = ("out/gfx1100/libacme_gfx1100.a", "out/gfx1100/acme_gfx1100.lib");
    let elf = format!("ld.lld-22 --fatal-warnings -e 0 -u acme_gfx1100 -o linked {unix}");
    let macos = |arch| {
        let system = "-platform_version macos 11.0 11.0 -no_fixup_chains";
        format!(
            "ld64.lld-22 -fatal_warnings -dylib -arch {arch} {system} -u _acme_gfx1100 -o linked {unix}"
        )
    };
    let windows = |machine, library| {
        format!(
            "lld-link-22 -wx -dll -noentry -machine:{machine} -export:acme_gfx1100,DATA -out:linked {library}"
        )
    };
    for (triple, link) in [
        ("x86_64-unknown-linux-gnu", elf.clone()),
        ("aarch64-linux-gnu", elf.replace("-e 0", "-e 0 -z force-bti")),
        ("x86_64-apple-darwin", macos("x86_64")),
        ("arm64-apple-macos", macos("arm64")),
        ("x86_64-pc-windows-msvc", windows("x64", msvc)),
        ("aarch64-pc-windows-msvc", windows("arm64", msvc)),
        ("x86_64-w64-mingw32", windows("x64", unix)),
    ] {
        let project = built(triple.parse().unwrap());
        project.tool(&link);
        let bytes = fs::read(project.path("linked")).unwrap();
        let image = object::File::parse(&*bytes).unwrap();
        let at = |address: u64, size: u64| {
            image.sections().find_map(|s| s.data_range(address, size).unwrap()).unwrap()
        };
        let word = |address| u64::from_le_bytes(at(address, 8).try_into().unwrap());
        let symbol =
            image.symbols().find(|symbol| symbol.name().unwrap().ends_with("acme_gfx1100"));
        let archive =
            symbol.map_or_else(|| image.exports().unwrap()[0].address(), |symbol| symbol.address());

        // The offsets are those of `entries`, and of the second entry's fields, in archive.h.
        let entry = word(archive + 40) + 96;
        assert_eq!(at(word(entry), 5), b"zeta\0", "{triple}");
        assert!(
            at(word(entry + 16), word(entry + 24))
                == fs::read(project.path("out/gfx1100/zeta.bc")).unwrap()
        );
        assert_eq!(word(entry + 16) % 16, 0, "{triple}");
        assert_eq!(at(word(word(entry + 32) + 16), 13), b"zeta_query_b\0", "{triple}");
    }
}

#[test]
fn what_c_cannot_take_is_refused() {
    for triple in ["riscv64-linux-gnu", "x86_64-linux-gnux32", "arm64-apple-ios", "x86_64"] {
        assert_mentions(triple.parse::<Platform>().unwrap_err(), &[triple, "emit C source"]);
    }
    for (prefix, message) in [
        ("my-lib", "letters, digits"),
        ("9lives", "start with a letter"),
        ("ukforge", "ukforge's own"),
    ] {
        let project = Project::of(format!("[arch.gfx90a]\n[c]\nprefix = {prefix:?}"), "");
        assert_mentions(project.error(), &["arch.toml:3", message]);
    }
}
