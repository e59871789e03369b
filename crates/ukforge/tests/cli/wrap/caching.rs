//! The compiler's own results, from the cache wherever that is sound.

use super::*;

const MISS: &str = "gfx90a: miss, the host: miss";
const HIT: &str = "gfx90a: hit, the host: hit";

#[test]
fn results_are_the_compilers_own_on_a_miss_and_on_a_hit() {
    let folder = folder();
    for flags in [
        "-O3",
        "-O0 -g",
        "-O1 -fPIC --offload-compress -MP -MT target",
        "-O2 -ffast-math -Rpass-analysis=kernel-resource-usage",
        "-O2 -fgpu-rdc",
        "-O2 --offload-new-driver -foffload-lto",
        "-O2 -cuid=own -Wmissing-prototypes -lm",
    ] {
        let flags = format!("--offload-arch=gfx90a {flags}");
        assert_eq!([wrapped(&folder, &flags), wrapped(&folder, &flags)], [MISS, HIT], "{flags}");
    }
    assert_eq!(litter(&folder), "");
}

#[test]
fn another_arch_or_host_code_regenerates_no_device_code() {
    let folder = folder();
    assert_eq!(wrapped(&folder, "-O3 --offload-arch=gfx90a"), MISS);
    let both = "-O3 --offload-arch=gfx90a,gfx942:xnack-";
    assert_eq!(wrapped(&folder, both), "gfx90a: hit, gfx942:xnack-: miss, the host: miss");
    // The offsets of the header's inline assembly move with this.
    folder.write("k.hip", &SOURCE.replace("return 1;", "\n\nreturn 12345;"));
    let reused = "gfx90a: hit after the front end, gfx942:xnack-: hit after the front end";
    assert_eq!(wrapped(&folder, both), format!("{reused}, the host: miss"));
}

#[test]
fn nothing_is_stale_even_if_accesses_cannot_be_recorded() {
    for compiler in [CLANG, "./driver"] {
        let folder = folder();
        let run = || wrapped_as(&folder, compiler, &command("-O2 --offload-arch=gfx90a"));
        assert_eq!([run(), run()], [MISS, HIT], "{compiler}");
        folder.write("include/k.h", &HEADER.replace("FACTOR 3", "FACTOR 4"));
        assert_eq!(run(), MISS);
        folder.write("early/k.h", &HEADER.replace("FACTOR 3", "FACTOR 5"));
        assert_eq!([run(), run()], [MISS, HIT]);

        folder.write("k.hip", &format!("{SOURCE}\nasm(\".incbin \\\"data\\\"\");"));
        for data in ["1234", "5678"] {
            folder.write("data", data);
            assert!(run().ends_with("the host: miss"), "{compiler}");
        }
    }
}

#[test]
fn the_time_of_day_is_never_stored() {
    let folder = folder();
    folder.write("k.hip", &format!("{SOURCE}\nconst char *built = __TIMESTAMP__;"));
    let run = || wrapped(&folder, "-O2 --offload-arch=gfx90a");
    assert_eq!([run(), run()], [MISS, "gfx90a: hit after the front end, the host: miss"]);
}

#[test]
fn errors_and_warnings_of_each_step_are_the_compilers_own() {
    let only = |side: &str, text: &str| format!("#if{side} __HIP_DEVICE_COMPILE__\n{text}\n#endif");
    let kernel =
        |body: &str| format!("__attribute__((global)) void k(int *p, int n) {{\n{body}\n}}");
    for addition in [
        only("def", "#error for a GPU"),
        only("ndef", "#error for the host"),
        only("ndef", "#include <missing.h>"),
        "#warning everywhere".into(),
        kernel("#pragma unroll\nwhile (p[n]) n = p[n];\n*p = n;"),
        kernel("asm(\"no_such_instruction\");"),
        "__attribute__((device)) void missing();\n".to_owned() + &kernel("missing();"),
    ] {
        let folder = folder();
        folder.write("k.hip", &format!("{SOURCE}\n{addition}\n"));
        for _ in 0..2 {
            wrapped(&folder, "-O2 --offload-arch=gfx90a,gfx1100 -Wall -fuse-cuid=none");
        }
        assert_eq!(litter(&folder), "");
    }
}

#[test]
fn what_is_not_understood_runs_unchanged() {
    let folder = folder();
    for (flags, reason) in [
        ("--offload-arch=gfx90a -fstack-usage", "`-stack-usage-file`"),
        ("--offload-arch=gfx90a -save-temps", "temporary files"),
        ("--offload-arch=gfx90a --offload-host-only", "no HIP for a GPU"),
        ("--offload-arch=gfx90a --no-such-flag", "error: "),
    ] {
        let said = wrapped(&folder, flags);
        assert!(said.starts_with("the command runs unchanged") && said.contains(reason), "{said}");
    }
    for line in [
        "clang++-22 --version",
        "clang++-22 -x hip -nogpuinc -nogpulib -Iinclude -E k.hip",
        "false -c",
    ] {
        let (program, arguments) = line.split_once(' ').unwrap();
        let (plain, own) =
            (folder.tool(program, arguments), folder.ukforge(&format!("wrap {line}")));
        assert_eq!((own.status, own.stdout), (plain.status, plain.stdout));
    }
    folder.ukforge("wrap no-such-compiler -c k.hip").exits(2).complains("no-such-compiler");
}
