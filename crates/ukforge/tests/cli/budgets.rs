//! Budgets and limits. No assertion depends on how fast the machine is.

use std::{
    fs,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use crate::Folder;

const ROLLED_TILES: &str = include_str!("../inputs/rolled_tiles.c");
const HEAVY_KERNEL: &str = include_str!("../inputs/heavy_kernel.c");
/// Keeps the preprocessor busy for hours, in little memory.
pub(crate) const ENDLESS: &str = "#define A(x) x + x + x + x + x + x + x + x + x + x\n\
    #define B A(1)\n#define C A(B)\n#define D A(C)\n#define E A(D)\n\
    #if __INCLUDE_LEVEL__ < 40\n#if E\n#endif\n\
    #include __FILE_NAME__\n#include __FILE_NAME__\n#endif\n";

/// Its processes can be told from those of other tests by their environment.
fn on_both_front_ends(test: impl Fn(Folder) + Sync) {
    thread::scope(|scope| {
        for resident in ["1", "0"] {
            let folder = Folder::new().env("UKFORGE_RESIDENT", resident);
            let mark = folder.file("").display().to_string();
            let folder = folder.env("TMPDIR", &mark);
            scope.spawn(|| test(folder));
        }
    });
}

/// The command lines of the live processes that were started for `folder`.
fn processes(folder: &Folder) -> Vec<String> {
    let mark = format!("TMPDIR={}", folder.file("").display());
    let text = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let own = all.filter(|process| text(process.join("environ")).contains(&mark));
    own.map(|process| text(process.join("cmdline"))).collect()
}

#[track_caller]
fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened that {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_job_that_takes_too_long_is_stopped_with_its_children() {
    on_both_front_ends(|folder| {
        folder.write("endless.c", ENDLESS);
        folder.write("heavy.c", HEAVY_KERNEL);
        for source in ["endless.c", "heavy.c -- -O1 -DN=1000"] {
            folder
                .ukforge(&format!("compile --arch gfx90a --timeout 0.3 -o out {source}"))
                .exits(1)
                .complains(".c for gfx90a: over the time budget of 0.3 s")
                .complains("`ukforge profile`");
        }
        wait_until("no process is left", || processes(&folder).is_empty());
        let left: Vec<_> = fs::read_dir(folder.file("")).unwrap().collect();
        assert_eq!(left.len(), 2, "no output, core or temporary file: {left:?}");
    });
}

#[test]
fn ukernels_on_demand_are_built_within_the_budget() {
    let folder = Folder::new();
    folder.write("k.c", "");
    folder
        .ukforge("compile --arch gfx1034 --on-demand --timeout 0.001 k.c -o k.hsaco")
        .exits(1)
        .complains("argmax.c for gfx1034: over the time budget");
}

/// Unlike time, memory runs out in the same place however loaded the machine is. The budget is
/// well above what LLVM's libraries take, which varies between runs and can pass 200 MiB.
#[test]
fn a_job_that_grows_too_large_is_told_by_its_pass_and_kernel() {
    on_both_front_ends(|folder| {
        folder.write(
            "grows.c",
            "__attribute__((amdgpu_kernel)) void grows(volatile int *p) {\n\
             #pragma clang loop unroll_count(4000000)\n\
             for (int i = 0; i < 4000000; ++i) p[i] = i; }",
        );
        let run = folder
            .ukforge("compile --arch gfx90a --max-memory 500M grows.c -o out")
            .exits(1)
            .complains("grows.c for gfx90a: over the memory budget of 500 MiB")
            .complains("stopped in optimisation of `grows`, in the pass `")
            .complains("loop-unroll");
        assert!(!run.stderr.contains("Stack dump"), "{}", run.stderr);
    });
}

#[test]
fn nothing_outlives_a_parent_that_is_killed() {
    on_both_front_ends(|folder| {
        folder.write("arch.toml", "[arch.gfx90a]");
        folder.write("ukernels/endless.c", ENDLESS);
        // Clang opens its output before it reads the source.
        let is_compiling = || {
            let mut scratch = fs::read_dir(folder.file("")).unwrap().flatten();
            scratch.any(|entry| entry.path().join("out").exists())
        };
        for signal in ["INT", "KILL"] {
            // Tests that are started in the background inherit an ignored SIGINT.
            let mut command = folder.command("env", "--default-signal=INT");
            command.args([env!("CARGO_BIN_EXE_ukforge"), "build", "--timeout=60"]);
            let mut parent = command.stderr(Stdio::null()).spawn().unwrap();
            wait_until("it compiles", is_compiling);
            assert!(processes(&folder).iter().any(|line| line.contains("ukforge-worker")));
            let mut kill = folder.command("sh", "-c");
            assert!(
                kill.arg(format!("kill -{signal} {}", parent.id())).status().unwrap().success()
            );
            assert!(!parent.wait().unwrap().success());
            wait_until("no process is left", || processes(&folder).is_empty());
        }
    });
}

#[test]
fn a_build_that_keeps_going_shows_every_error_and_caches_the_rest() {
    let folder = Folder::new().env("UKFORGE_CACHE", "cache");
    folder.write(
        "arch.toml",
        "timeout = 0.001\n[arch.gfx90a]\ntimeout = 600\n\
         [group.slow]\nsources = ['ukernels/b*.c']\ntimeout = 0.3",
    );
    folder.write("ukernels/b.c", "");
    folder.write("ukernels/c.c", "int c(void) { return 1; }");
    folder.ukforge("build --timeout 600").exits(0);
    let before = folder.read("ukforge-out/gfx90a/c.bc");

    folder.write("ukernels/a.c", "oops");
    folder.write("ukernels/b.c", ENDLESS);
    folder.write("ukernels/c.c", "int c(void) { return 2; }");
    folder
        .ukforge("build -j1 --keep-going")
        .exits(1)
        .complains("2 compilations failed")
        .complains("a.c for gfx90a: the source does not compile")
        .complains("b.c (group slow) for gfx90a: over the time budget of 0.3 s");
    assert_eq!(folder.read("ukforge-out/gfx90a/c.bc"), before);

    folder.write("ukernels/a.c", "");
    folder.write("ukernels/b.c", "");
    folder.ukforge("build --timeout 500").exits(0).complains("c.c (cached)");
}

#[test]
fn limits_hold_for_each_kernel_on_a_hit_too() {
    let folder = Folder::new().env("UKFORGE_CACHE", "cache");
    folder.write("heavy.c", HEAVY_KERNEL);
    let compile = |flags: &str| {
        folder.ukforge(&format!("compile --arch gfx90a heavy.c {flags} -- -O1 -DN=20"))
    };
    compile("--emit asm -o heavy.s").exits(0);
    let assembly = String::from_utf8(folder.read("heavy.s")).unwrap();
    let stated = |name: &str| -> u64 {
        assembly
            .lines()
            .find_map(|line| line.trim().strip_prefix(name)?.trim().parse().ok())
            .unwrap()
    };
    for (flag, used) in [
        ("max-vgprs", stated(".vgpr_count:")),
        ("max-sgprs", stated(".sgpr_count:")),
        ("max-spills", stated(".vgpr_spill_count:") + stated(".sgpr_spill_count:")),
        ("max-scratch", stated(".private_segment_fixed_size:")),
        ("max-code-size", stated("; codeLenInByte =")),
    ] {
        compile(&format!("--{flag} {used} -o fits")).exits(0);
        compile(&format!("--{flag} {} -o over", used - 1))
            .exits(1)
            .complains(&format!("heavy.c for gfx90a: over a limit: `heavy` has {used} "))
            .complains(flag);
    }
    compile("--max-spills 0 --emit bitcode -o over").exits(1).complains("`max-spills` is 0");
    assert!(!folder.file("over").exists());
    assert_eq!(compile("--timeout 99 --max-memory 9G --json -o fits").json()["cache"], "hit");
}

#[test]
fn limits_hold_for_each_ukernel_of_a_build_that_is_up_to_date() {
    let folder = Folder::new();
    folder.write("arch.toml", "[arch.gfx90a]");
    folder.write(
        "ukernels/two.c",
        "int lean(int x) { return x + 1; }
         int stacked(int at) { volatile int table[100]; table[at] = 1; return table[7]; }",
    );
    folder.ukforge("build").exits(0);
    folder.write("arch.toml", "max-scratch = 399\n[arch.gfx90a]");
    let run = folder.ukforge("build").exits(1).complains("over a limit: `stacked` has 40");
    assert!(!run.stderr.contains("lean"), "{}", run.stderr);
    folder.ukforge("build --max-scratch 1K").exits(0);
    folder.write("arch.toml", "max-scratch = 0\n[arch.gfx90a]\nmax-scratch = inf");
    folder.ukforge("build").exits(0);

    folder
        .write("ukernels/two.c", r#"void nap(int n) { __asm__ volatile("s_nop %0" :: "n"(n)); }"#);
    folder.ukforge("build --max-vgprs 9").exits(1).complains("`nap` has limits, but no code");
}

#[test]
fn a_limit_that_makes_no_sense_is_wrong_usage() {
    let folder = Folder::new();
    for (key, value) in
        [("timeout", "0"), ("timeout", "nan"), ("max-memory", "0"), ("max-vgprs", "-1")]
    {
        folder.write("arch.toml", &format!("{key} = {value}\n[arch.gfx90a]"));
        folder.ukforge("build").exits(2).complains("give a number");
        folder.ukforge(&format!("build --{key}={value}")).exits(2).complains("invalid value");
    }
}

#[test]
fn a_slow_job_says_what_it_is_doing() {
    let folder = Folder::new();
    folder.write("arch.toml", "[arch.gfx90a]");
    folder.write("ukernels/endless.c", ENDLESS);
    let mut command = folder.command(env!("CARGO_BIN_EXE_ukforge"), "build --timeout 60");
    let mut build = command.stderr(fs::File::create(folder.file("log")).unwrap()).spawn().unwrap();
    let log = || String::from_utf8(folder.read("log")).unwrap();
    wait_until("a line is printed", || log().contains('\n'));
    build.kill().and_then(|()| build.wait()).unwrap();
    let start = "still running: gfx90a ukernels/endless.c: in the front end, ";
    assert!(log().starts_with(start) && log().contains(" MiB\n"), "{}", log());
}

#[test]
fn jobs_that_do_not_fit_together_take_turns_and_are_remembered() {
    let folder = Folder::new();
    let tiles = |name: &str| format!("#define rolled_tiles {name}\n{ROLLED_TILES}");
    folder.write("arch.toml", "defines = { STEPS = 4 }\n[arch.gfx90a]");
    // Each comes to hold about 350 MiB, most of it this text.
    let ballast = "#define A(x) x x x x x x x x\n#define DROP(x)\n#define EXPAND(x) DROP(x)\n\
                   EXPAND(A(A(A(A(A(A(A(1))))))))\n";
    let write = |name: &str, edit: &str| {
        folder.write(&format!("ukernels/{name}.c"), &format!("{ballast}{}{edit}", tiles(name)));
    };
    for name in ["x", "y"] {
        write(name, "");
    }
    let build = "build -j2 --max-total-memory 450M";
    folder.ukforge(build).exits(0).complains("postponed: gfx90a ukernels/y.c");

    for name in ["x", "y"] {
        write(name, "// An edit\n");
    }
    let run = folder.ukforge(build).exits(0);
    assert!(!run.stderr.contains("postponed"), "{}", run.stderr);
    folder.ukforge("build --out other --max-total-memory 150M").exits(1).complains("of 150 MiB");
}

/// LLVM 22's allocator never returns if assembly needs more VGPRs than the kernel may have.
#[test]
fn a_back_end_that_never_returns_is_told_by_its_pass_and_kernel() {
    let folder = Folder::new();
    folder.write(
        "stuck.c",
        r#"typedef float wide __attribute__((ext_vector_type(16)));
        __attribute__((amdgpu_kernel)) void stuck(__attribute__((address_space(1))) volatile wide *p) {
          #define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)
          #define DECLARE(i) wide a##i = {};
          #define OPERAND(i) "+v"(a##i),
          #define STORE(i) p[i] = a##i;
          for (int k = 0; k < 2; k++) {
            EACH(DECLARE) int z = 0;
            __asm__ volatile("" : EACH(OPERAND) "+v"(z) : "v"((wide){}), "v"(1));
            EACH(STORE)
          }
        }"#,
    );
    // A loaded machine needs longer to get there.
    let mut errors = [0.5, 2.0, 8.0, 32.0].into_iter().map(|seconds| {
        folder
            .ukforge(&format!("compile --arch gfx942 --timeout {seconds} stuck.c -o out"))
            .exits(1)
    });
    let place = "code generation of `stuck`, in the pass `Greedy Register Allocator`";
    assert!(errors.any(|run| run.stderr.contains(place)));
}
