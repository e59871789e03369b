//! Real older LLVMs link the built-in bitcode, and the result runs.

use ukforge_compiler::{Cache, Compiler, Input, Options, Toolchain};
use ukforge_embedded::TOC;
use ukforge_llvm::clang_arguments;
use ukforge_sim::{Buffer, Simulator};
use ukforge_toc::{LlvmVersion, Ukernel};

use super::*;

/// The built-in folder with only these archs. `--arch` would still build the others, to look for
/// the ukernels that are declared and missing.
fn built_in_for(archs: &[&str]) -> Folder {
    let (root, folder) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../.."), Folder::new());
    let manifest = fs::read_to_string(format!("{root}/arch.toml")).unwrap();
    let mut tables = manifest.split("\n[");
    let top = tables.next().unwrap().to_owned();
    let chosen =
        tables.filter(|it| archs.iter().any(|arch| it.starts_with(&format!("arch.{arch}]"))));
    folder.write("arch.toml", &chosen.fold(top, |text, table| text + "\n[" + table));
    std::os::unix::fs::symlink(format!("{root}/ukernels"), folder.file("ukernels")).unwrap();
    folder
}

/// Runs the built-in ukernels' declared tests, which compare with references in C.
#[track_caller]
fn passes_the_declared_tests(writer: &str, reader: &str, archs: &[&str]) {
    let folder = built_in_for(archs).env("UKFORGE_CLANG", writer);
    let mut command = folder.command(UKFORGE, "test --json --case SLOW=0");
    let output = command.args(["--reader", reader]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}{printed}", String::from_utf8_lossy(&output.stderr));
    let tables = TOC.tables().filter(|table| archs.contains(&table.arch().name()));
    let all = tables.flat_map(|table| table.ukernels()).count();
    let [passed, slow] = ["passed", "untested"]
        .map(|status| printed.matches(&format!(r#""status": "{status}""#)).count());
    // Those with only slow cases count as untested.
    assert!(passed > 0 && passed + slow == all, "{printed}");
}

/// The archs whose ukernels a look-up gives to this LLVM, and not to the one before it.
fn archs_promised_from(major: u32) -> Vec<&'static str> {
    let is_given =
        |u: &Ukernel, major| TOC.lookup(u.target().read_by_llvm(major), u.name()).is_ok();
    let is_new = |ukernel: &Ukernel| is_given(ukernel, major) && !is_given(ukernel, major - 1);
    let tables = TOC.tables().filter(|table| table.ukernels().iter().all(is_new));
    tables.map(|table| table.arch().name()).collect()
}

#[test]
fn all_archs_but_three_are_promised_to_llvm_19() {
    assert_eq!(archs_promised_from(20), ["gfx908", "gfx950"]);
    assert_eq!(archs_promised_from(22), ["gfx1250"]);
    assert_eq!(archs_promised_from(19).len() + 3, TOC.tables().count());
}

#[test]
#[ignore = "slow: runs the ukernels' tests again"]
fn llvm_19_reads_what_it_is_promised() {
    let mut archs = archs_promised_from(19);
    archs.retain(|&arch| arch != "gfx1201");
    passes_the_declared_tests("clang-22", "clang-19", &archs);
}

#[test]
#[ignore = "slow: runs the ukernels' tests again"]
fn llvm_19_is_right_on_gfx1201_but_for_a_hazard_that_it_does_not_know() {
    let test = "test --case SLOW=0 --reader clang-19";
    let folder = built_in_for(&["gfx1201"]).env("UKFORGE_CLANG", "clang-22");
    let run = folder.ukforge(&format!("{test} argmax_f32i32")).exits(1);
    assert!((run.stdout + &run.stderr).contains("AMDGPUWaitSGPRHazards"));
    folder.ukforge(&format!("{test} --skip-check hazard")).exits(0);
}

#[test]
#[ignore = "needs other toolchains"]
fn llvm_20_reads_the_rest() {
    passes_the_declared_tests("clang-22", &conda_clang(20), &archs_promised_from(20));
}

#[test]
#[ignore = "needs other toolchains"]
fn the_other_clangs_write_for_llvm_19_too() {
    for (major, arch) in [(20, "gfx1030"), (21, "gfx1100"), (23, "gfx942")] {
        passes_the_declared_tests(&conda_clang(major), "clang-19", &[arch]);
    }
}

/// C for `call(a, b, c, n)`, which uses `ukernel` so that no two threads write to one place.
/// The families here stand for all others.
fn caller(ukernel: &Ukernel) -> Option<String> {
    let name = ukernel.name();
    // WMMA on gfx11 needs the same operands in lanes that are 16 apart.
    let mma =
        "(void *)a + lane % 16 * 64, 0, (void *)b + lane % 16 * 64, 0, (void *)c + lane * 64, 0";
    // The first is the tile that IREE picks most.
    let tile = if name.ends_with("16x16x32_i8") { "4, 2, 4, 2, 2" } else { "2, 2, 1, 2, 2" };
    let call = match name.split('_').nth(2).unwrap() {
        "argmax" => format!(
            "void {name}(void *, long, void *, long, void *, long, long, bool);
             {name}((void *)a, 0, (void *)c, 0, (void *)c, 2, 3000 * n, true)"
        ),
        "wave" if name.ends_with("wave_sum_f32") => format!("float {name}(float); ((float *)c)[lane] = {name}(lane * n)"),
        "multi" => format!(
            "void {name}(void *, long, void *, long, void *, long, long, void *, long, int, int, int, int, int, int, int);
             static __attribute__((address_space(3), loader_uninitialized, aligned(16))) char lds[32768];
             {name}({mma}, 16384, (void *)lds, 0, sizeof lds, n, {tile})"
        ),
        _ => return None,
    };
    Some(format!(
        "typedef __attribute__((address_space(1))) char *Global;
         __attribute__((always_inline)) void call(Global a, Global b, Global c, int n) {{
           int lane = __builtin_amdgcn_workitem_id_x();\n{call};\n}}"
    ))
}

/// The other tests hold ukforge's own link against the references, so here it is the reference.
#[test]
#[ignore = "needs Triton 3.5.1"]
fn triton_3_5_1_reads_every_arch_that_it_knows() {
    let (folder, mut jobs) = (Folder::new(), String::new());
    let tables = TOC.tables().filter(|table| table.arch().name() != "gfx1250");
    let ukernels = tables.flat_map(|table| table.ukernels());
    let ukernels: Vec<&Ukernel> = ukernels.filter(|ukernel| caller(ukernel).is_some()).collect();
    for (index, ukernel) in ukernels.iter().enumerate() {
        let (target, snapshot) = (ukernel.target(), LlvmVersion { major: 22, minor: 0, patch: 0 });
        assert!(TOC.lookup(target.read_by_llvm_version(snapshot), ukernel.name()).is_ok());
        fs::write(folder.file(&format!("{index}.bc")), ukernel.bitcode()).unwrap();
        folder.write("caller.c", &caller(ukernel).unwrap());
        let flags = clang_arguments(target).join(" ");
        folder
            .tool(&conda_clang(20), &format!("{flags} -emit-llvm -c caller.c -o {index}.call.bc"))
            .exits(0);
        let lanes = target.wave_size().lanes();
        jobs += &format!("{target} {lanes} {index}.hsaco {index}.call.bc {index}.bc\n");
    }
    folder.write("jobs", &jobs);
    folder.write("link.py", include_str!("link_with_triton.py"));
    folder.shell(&format!("{} link.py <jobs", installed("triton-3.5.1/bin/python")));

    let toolchain = Toolchain::named("clang-22").unwrap();
    let compiler = Compiler::new(toolchain.clone(), [TOC.clone()]).with_cache(Cache::off());
    let (simulator, mut random) = (Simulator::new(toolchain), fastrand::Rng::with_seed(1));
    // As floats of any width, these are small and finite.
    let operand =
        Buffer::new(&Vec::from_iter((0..1 << 18).map(|_| random.u8(0x30..0x40)))).read_only();
    for (index, ukernel) in ukernels.iter().enumerate() {
        let waves = if ukernel.name().contains("multi_mma") { 4 } else { 1 };
        let run = |code: &[u8]| {
            let (program, out) = (simulator.load(code).unwrap(), Buffer::zeroed(1 << 21));
            let launch = program.launch("k").threads([waves * ukernel.wave_size().lanes(), 1, 1]);
            let result = launch.arg(&operand).arg(&operand).arg(&out).arg(3_u32).run();
            result.unwrap_or_else(|error| panic!("{ukernel:?}: {error}"));
            out.to_vec::<u8>()
        };
        let kernel = "__attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(1, 256)))
                      void k(Global a, Global b, Global c, int n) { call(a, b, c, n); }";
        let own = compiler.compile(
            &Input::c("k.c", caller(ukernel).unwrap() + kernel),
            &Options::new(ukernel.target()),
        );
        let expected = run(&own.unwrap().bytes);
        assert!(expected.iter().any(|&byte| byte != 0), "{ukernel:?}");
        assert!(run(&folder.read(&format!("{index}.hsaco"))) == expected, "{ukernel:?}");
    }
}
