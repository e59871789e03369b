//! Holds the rules against LLVM's hazard pass, for every pair from a list of instructions.

use std::{collections::BTreeSet, fmt::Write, process::Command};

use super::{Hazards, RULES, Triggers};
use crate::isa::{Instruction, Machine, Variant};

/// Each line has the first and last arch, and an instruction in LLVM's machine IR.
const INSTRUCTIONS: &str = include_str!("instructions.txt");
const ARCHS: [&str; 4] = ["908", "90a", "942", "950"];

/// Turns `v[0:1]` into `$vgpr0_vgpr1`.
fn machine_ir(line: &str) -> String {
    let expand = |word: &str| {
        let (file, rest) = word.split_once('[')?;
        let (range, comma) = rest.split_once(']')?;
        let (first, last) = range.split_once(':').unwrap_or((range, range));
        let numbers = first.parse::<u32>().ok()?..=last.parse().ok()?;
        let names: Vec<_> = numbers.map(|number| format!("{file}gpr{number}")).collect();
        Some(format!("${}{comma}", names.join("_")))
    };
    let words = line.split(' ').map(|word| expand(word).unwrap_or_else(|| word.into()));
    words.collect::<Vec<_>>().join(" ")
}

/// Each pair as assembly, and the wait states that `llc` puts between.
fn spaced_pairs(llc: &str, arch: &str) -> Vec<(String, String, u64)> {
    let lines = INSTRUCTIONS.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines = lines.filter(|line| (&line[..3]..=&line[4..7]).contains(&arch));
    let instructions: Vec<_> = lines.map(|line| machine_ir(&line[8..])).collect();
    let mut text = String::from("---\nname: pairs\nbody: |\n  bb.0:\n");
    for earlier in &instructions {
        for later in &instructions {
            writeln!(text, "    {earlier}\n    {later}\n    S_SLEEP 0\n    S_NOP 15\n    S_NOP 15")
                .unwrap();
        }
    }
    let file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
    std::fs::write(&file, text + "    S_ENDPGM 0\n").unwrap();
    let output = Command::new(llc)
        .args(["-mtriple=amdgcn-amd-amdhsa", "-start-before=post-RA-hazard-rec", "-o", "-"])
        .args([format!("-mcpu=gfx{arch}").as_ref(), file.path()])
        .output()
        .unwrap_or_else(|error| panic!("this test needs {llc}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let assembly = String::from_utf8(output.stdout).unwrap();
    let pairs = assembly.split("s_sleep 0").take(instructions.len().pow(2)).map(|part| {
        let lines = part.lines().map(|line| line.split(';').next().unwrap().trim());
        let lines =
            lines.filter(|line| line.starts_with(char::is_alphabetic) && line.contains(' '));
        let lines: Vec<_> = lines.skip_while(|line| line.starts_with("s_nop")).collect();
        let [earlier, nops @ .., later] = &lines[..] else { panic!("{part}") };
        let states = nops.iter().map(|nop| nop["s_nop ".len()..].parse::<u64>().unwrap() + 1);
        ((*earlier).into(), (*later).into(), states.sum())
    });
    pairs.collect()
}

/// Where LLVM pads a pair that no rule here covers.
fn is_left_out(earlier: &str, later: &str) -> bool {
    let both = |first, second| earlier.starts_with(first) && later.starts_with(second);
    let accesses_memory = later.starts_with("global_") || later.starts_with("buffer_");
    // LLVM counts the mask, and a result's old value, among the sources.
    earlier.starts_with("v_cmpx") && accesses_memory
        || earlier.contains(" v40,") && later.starts_with("v_mov_b32_dpp v40,")
        || earlier.split([' ', '[', ':', ',']).skip(1).take(2).any(|it| it == "v0" || it == "0")
            && later.starts_with("v_writelane_b32 v0,")
        || both("v_accvgpr_write", "v_accvgpr_write")
        // A carry or a mask is forwarded.
        || later.starts_with("v_cndmask")
        // These lack a wait for the load, which is another report.
        || earlier.starts_with("global_load")
        // LLVM 19 does not pad a write after a write to a part of a register.
        || (earlier.contains("dst_sel") || earlier.contains("op_sel"))
            && (later.contains(" v0, ") || later.contains(" v[0:1], "))
        || both("v_dot", "v_dot")
        // LLVM takes the `op_sel_hi` of a packed source for such a write.
        || both("v_dot", "v_mfma")
}

/// Fails unless `agrees` holds for the wait states that each pair needs here, and gets from `llc`.
/// Gives the rules that were met.
fn compare(
    llc: &str,
    archs: &[&str],
    agrees: impl Fn(u64, u64, bool) -> bool,
) -> BTreeSet<&'static str> {
    let (mut wrong, mut met) = (Vec::new(), BTreeSet::new());
    for &arch in archs {
        let machine = Machine::named(&format!("gfx{arch}"));
        let decode = |text: &str| Instruction::decode(text, machine, Variant::default(), 0);
        for (earlier, later, padded) in spaced_pairs(llc, arch) {
            let (first, second) = (decode(&earlier), decode(&later));
            let mut hazards = Hazards::new(machine, 1);
            hazards.start_wave(1024);
            assert!(hazards.issue(0, &first, 0).is_ok());
            let violation =
                hazards.waves[0].worst_violation(&Triggers::new(&second, machine), machine);
            let needed = violation.as_ref().map_or(0, |violation| violation.needed);
            // Only where it leaves too few may LLVM be blamed, and there it must be.
            let is_blamed = violation.as_ref().is_some_and(|found| {
                padded < needed && found.rule.compiler_bug(found.pair, padded).is_some()
            });
            met.extend(violation.map(|violation| violation.rule.what));
            if !is_blamed && !agrees(needed, padded, is_left_out(&earlier, &later)) {
                wrong.push(format!("gfx{arch}: {needed}, not {padded}: {earlier} / {later}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{} pairs differ:\n{}", wrong.len(), wrong.join("\n"));
    met
}

#[test]
fn every_distance_is_the_one_that_llvm_keeps() {
    let met = compare("llc-22", &ARCHS, |needed, padded, is_left_out| {
        needed == padded || needed < padded && is_left_out
    });
    for rule in RULES.iter().filter(|rule| rule.families.start().is_gfx9()) {
        assert!(met.contains(rule.what), "no pair meets: {}", rule.what);
    }
}

#[test]
#[ignore = "needs LLVM 19"]
fn no_distance_is_more_than_the_oldest_llvm_keeps() {
    compare("llc-19", &ARCHS[..3], |needed, padded, _| needed <= padded);
}
