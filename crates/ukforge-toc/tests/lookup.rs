//! The lowering decision.

use ukforge_toc::*;

const LLVM_22: LlvmVersion = LlvmVersion { major: 22, minor: 1, patch: 8 };

fn target(id: &str) -> Target {
    match id.strip_suffix("/64") {
        Some(id) => target(id).with_wave_size(WaveSize::Wave64).unwrap(),
        None => id.parse().unwrap(),
    }
}

/// Each ukernel has a query, and its "bitcode" says which table it is from.
fn toc(tag: &str, tables: &[(&str, &[&str])]) -> Toc {
    let table = |&(id, names): &(&str, &[&str])| {
        let ukernel = |name: &&str| {
            let query = Function::new(&format!("{name}_query_lds"), "i32 ()");
            let (function, bitcode) = (Function::new(name, "void ()"), format!("{tag} {id}"));
            Ukernel::new(function, &[query], target(id), LLVM_22, [0; 32], bitcode.as_bytes())
        };
        ArchToc::new(target(id), None, names.iter().map(ukernel).collect())
    };
    tables.iter().map(table).collect()
}

fn answer(result: Result<&Ukernel, Refusal>) -> String {
    match result {
        Ok(ukernel) => String::from_utf8_lossy(ukernel.bitcode()).into_owned(),
        Err(refusal) => format!("{}: {refusal}", refusal.code()),
    }
}

fn built_in() -> Toc {
    toc(
        "built-in",
        &[
            ("gfx90a:xnack-", &["argmax"]),
            ("gfx942", &["mma", "argmax"]),
            ("gfx1100/64", &["argmax", "tuned"]),
            ("gfx11-generic", &["argmax"]),
        ],
    )
}

#[test]
fn each_refusal_says_why() {
    let toc = built_in();
    for (id, name, expected) in [
        ("gfx942", "mma", "built-in gfx942"),
        ("MI300X:sramecc+:xnack-", "argmax", "built-in gfx942"),
        ("gfx90a:sramecc+:xnack-", "argmax", "built-in gfx90a:xnack-"),
        ("gfx1100/64", "argmax", "built-in gfx1100/64"),
        ("gfx1100", "argmax", "built-in gfx11-generic"),
        ("gfx1151", "argmax", "built-in gfx11-generic"),
        ("gfx942", "mm", "unknown-ukernel: no arch has a ukernel of this name"),
        ("gfx1151", "mma", "not-on-arch: not available on gfx1151, only on gfx942"),
        ("gfx11-generic", "tuned", "not-on-arch: not available on gfx11-generic, only on gfx1100"),
        (
            "gfx950",
            "mma",
            "arch-not-embedded: gfx950 is not among the archs that were built \
             (gfx90a, gfx942, gfx1100, gfx11-generic)",
        ),
        ("gfx1100", "tuned", "wave-size: built for wave64, but the target is wave32"),
        ("gfx90a:xnack+", "argmax", "target-feature: built for xnack-, but the target has xnack+"),
        ("gfx90a", "argmax", "target-feature: built for xnack-, but the target leaves xnack open"),
    ] {
        assert_eq!(answer(toc.lookup(target(id), name)), expected, "{name} on {id}");
    }
}

#[test]
fn bitcode_needs_a_reader_at_least_as_new() {
    let toc = built_in();
    let read_by = |major| answer(toc.lookup(target("gfx942").read_by_llvm(major), "mma"));
    assert_eq!(read_by(21), "newer-bitcode: written for LLVM 22.1.8, which LLVM 21 cannot read");
    assert_eq!([read_by(22), read_by(24)], ["built-in gfx942"; 2]);
}

#[test]
fn an_override_wins_and_is_never_passed_over() {
    let tocs = [toc("user", &[("gfx942:xnack+", &["argmax"]), ("gfx950", &["mma"])]), built_in()];
    for (id, name, expected) in [
        ("gfx942:xnack+", "argmax", "user gfx942:xnack+"),
        ("gfx942:xnack+", "mma", "built-in gfx942"),
        ("gfx942:xnack-", "argmax", "target-feature: built for xnack+, but the target has xnack-"),
        ("gfx1100", "mma", "not-on-arch: not available on gfx1100, only on gfx942, gfx950"),
    ] {
        assert_eq!(answer(lookup_in(&tocs, target(id), name)), expected, "{name} on {id}");
    }
}

#[test]
fn a_query_is_found_through_its_ukernel() {
    let tocs = [toc("built-in", &[("gfx90a", &["run_query_plan"]), ("gfx942", &["mma"])])];
    for (id, symbol, expected) in [
        ("gfx942", "mma_query_lds", "built-in gfx942"),
        ("gfx942", "mma_query_other", "unknown-ukernel: no arch has a ukernel of this name"),
        ("gfx90a", "mma_query_lds", "not-on-arch: not available on gfx90a, only on gfx942"),
        ("gfx90a", "run_query_plan", "built-in gfx90a"),
        ("gfx90a", "run_query_plan_query_lds", "built-in gfx90a"),
    ] {
        assert_eq!(answer(lookup_symbol_in(&tocs, target(id), symbol)), expected, "{symbol}");
    }
}
