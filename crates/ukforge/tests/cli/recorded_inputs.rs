//! What the record of a compilation's files is used for: hits, their reasons, and safe outputs.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::{Folder, for_each_thread, kernel};

fn cached() -> Folder {
    Folder::new().env_inside("UKFORGE_CACHE", "cache")
}

fn entries(folder: &Folder) -> usize {
    folder.ukforge("cache list --json").exits(0).json().as_array().unwrap().len()
}

/// The folders in which the host's compiler finds its C and C++ libraries.
fn host_include_flags(folder: &Folder) -> String {
    let search = folder.tool("clang-22", "-xc++ -E -v /dev/null").exits(0).stderr;
    let folders = search.lines().filter(|line| line.starts_with(" /") && !line.contains("/clang/"));
    folders.map(|line| format!(" -idirafter{}", line.trim())).collect()
}

#[test]
fn a_source_that_includes_libstdcxx_is_cached_and_never_stale() {
    for resident in ["1", "0"] {
        let folder = cached().env("UKFORGE_RESIDENT", resident);
        folder.write("own/nothing", "");
        folder.write(
            "k.hip",
            "#include <stdlib.h>\n#include <array>\n#include <limits>\n#include <tuple>\n#include <type_traits>
             #ifndef OFFSET\n#define OFFSET 0\n#endif
             extern \"C\" __global__ void k(int *out) {
               constexpr std::array<int, 2> own{std::numeric_limits<signed char>::max(), OFFSET};
               out[threadIdx.x] = own[0] + own[1];
             }",
        );
        let (source, flags) = (
            "--arch gfx942 k.hip",
            format!("-- -D__UK_PLAIN -Iown{}", host_include_flags(&folder)),
        );
        let why = || folder.ukforge(&format!("compile {source} -o o --why-miss {flags}")).exits(0);
        assert_eq!(folder.words_from(&format!("{source} {flags}")), for_each_thread(|_| 127));
        assert_eq!(why().stderr, "");

        // Only libstdc++'s own headers ask for this one.
        folder.write("own/initializer_list", "#define OFFSET 5\n#include_next <initializer_list>");
        why().complains("`own/initializer_list` has appeared");
        assert_eq!(folder.words_from(&format!("{source} {flags}")), for_each_thread(|_| 132));
    }
}

#[test]
fn a_miss_names_only_what_has_changed() {
    let folder = cached();
    folder.write("k.c", &kernel("", "i"));
    folder.ukforge("compile --arch gfx90a k.c -o o").exits(0);
    for (arguments, reason) in [
        ("--arch gfx1100", "the target was gfx90a"),
        ("--arch gfx1100 --wave-size 64", "the wave size has changed"),
        ("--arch gfx90a --emit asm", "the kind of output has changed"),
        (
            "--arch gfx90a --emit asm --allow-undefined",
            "whether symbols may stay undefined has changed",
        ),
    ] {
        let run = folder.ukforge(&format!("compile {arguments} k.c -o o --why-miss")).exits(0);
        assert_eq!(run.stderr, format!("cache miss: {reason}\n"));
    }
}

#[test]
fn a_miss_is_explained_by_the_latest_result() {
    for cache in ["cache", "cache.db"] {
        let folder = Folder::new().env_inside("UKFORGE_CACHE", cache);
        folder.write("k.c", &kernel("#include \"a.h\"\n#include \"b.h\"", "i"));
        ["a.h", "b.h"].iter().for_each(|header| folder.write(header, ""));
        folder.ukforge("compile --arch gfx90a k.c -o o").exits(0);
        for (edit, header) in ["a.h", "b.h", "b.h", "a.h"].into_iter().enumerate() {
            folder.write(header, &format!("// {edit}"));
            let run = folder.ukforge("compile --arch gfx90a k.c -o o --why-miss").exits(0);
            assert_eq!(run.stderr, format!("cache miss: `{header}` has changed\n"));
        }
    }
}

#[test]
fn a_fallback_with_a_limit_and_assembly_hits() {
    let folder = cached();
    folder.write("k.c", &kernel("", "i"));
    let command =
        "compile --arch gfx942 k.c -o k.s --emit asm --fallback --max-vgprs 99 --timeout 500";
    for _ in 0..3 {
        folder.ukforge(command).exits(0);
        // One is the assembly, and the other the code object that was measured.
        assert_eq!(entries(&folder), 2);
    }
}

#[test]
fn no_output_replaces_a_header_a_manifest_or_a_source() {
    for folder in [cached(), Folder::new()] {
        let files = [
            ("arch.toml", "[arch.gfx942]\n".to_owned()),
            ("ukernels/f.c", "#include \"v.h\"\nint f(void) { return V; }".into()),
            ("ukernels/v.h", "#define V 1\n".into()),
            ("data", "abcd".into()),
            ("flags", "@nested".into()),
            ("nested", "-O2".into()),
            (
                "k.c",
                kernel("#include \"ukernels/v.h\"", r#"({ __asm__(".incbin \"data\""); V; })"#),
            ),
            ("broken.c", "#include \"ukernels/v.h\"\nint f(".into()),
        ];
        files.iter().for_each(|(name, text)| folder.write(name, text));
        fs::hard_link(folder.file("ukernels/v.h"), folder.file("link")).unwrap();
        folder.ukforge("profile --arch gfx942 k.c --save saved.json").exits(0);
        for command in [
            "compile --arch gfx942 k.c -o ukernels/v.h",
            "compile --arch gfx942 k.c -o link",
            "compile --arch gfx942 k.c -o data",
            "compile --arch gfx942 k.c -o flags -- @flags",
            "compile --arch gfx942 k.c -o nested -- @flags",
            "build --stamp arch.toml",
            "build --stamp ukernels/v.h",
            "build --stamp s --depfile ukernels/f.c",
            "compile --arch gfx942 --from ukforge-out k.c -o ukforge-out/gfx942/f.bc",
            "profile --arch gfx942 k.c --diagnose --trace ukernels/v.h",
            "profile --arch gfx942 broken.c --save ukernels/v.h",
            "profile --manifest arch.toml --save ukernels/f.c",
            "profile --arch gfx942 k.c --baseline saved.json --save saved.json",
        ] {
            folder.ukforge(command).exits(2).complains("or another input");
        }
        files.iter().for_each(|(name, text)| assert_eq!(folder.read(name), text.as_bytes()));
    }
}

#[test]
fn no_output_replaces_the_cache_a_link_or_another_output() {
    let folder = Folder::new().env("UKFORGE_CACHE", "cache.db");
    folder.write("k.c", &kernel("", "i"));
    folder.ukforge("init .").exits(0);
    folder.shell("ln -s new/k.hsaco link; ln -s loop loop");
    folder.ukforge("compile --arch gfx942 k.c -o link").exits(0);
    assert!(folder.file("link").is_symlink() && folder.read("new/k.hsaco").starts_with(b"\x7fELF"));
    folder.ukforge("compile --arch gfx942 k.c -o loop").exits(2).complains("links loop");
    folder.ukforge("compile --arch gfx942 k.c -o cache.db").exits(2).complains("or a cache");
    assert_eq!(entries(&folder), 1);
    for command in
        ["build --stamp x --depfile new/../x", "profile --arch gfx942 k.c --save x --trace x"]
    {
        folder.ukforge(command).exits(2).complains("named for two outputs");
        assert!(!folder.file("x").exists());
    }
}

#[test]
fn a_replaced_output_keeps_its_mode_and_a_new_one_follows_the_umask() {
    let folder = Folder::new().env("UKFORGE", crate::UKFORGE);
    folder.write("k.c", &kernel("", "i"));
    folder.shell(
        r#"umask 027; touch old; chmod 604 old
           for name in old new; do "$UKFORGE" compile --arch gfx942 k.c -o $name; done"#,
    );
    let mode = |name| folder.file(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("old"), mode("new")], [0o604, 0o640]);
}
