//! Finds every opcode that LLVM can disassemble, and writes the manual's table of those simulated.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    fmt::Write,
    fs,
    path::Path,
};

use ukforge_llvm::{Toolchain, Workers, job, machine};
use ukforge_toc::Target;

use super::{Action, Instruction, Machine, Variant, syntax::Syntax, unknown};

const ARCHS: [&str; 5] = ["gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"];
/// gfx1250 has no public guide, so only what compilers emit is promised.
const PROMISED_SHARE: f64 = 0.98;

/// What a compute kernel has no use for, by parts of mnemonics.
const LEFT_OUT: [(&str, &[&str]); 3] = [
    (
        "Graphics: images, formatted buffers, interpolation, exports and ray tracing",
        &[
            "image_",
            "_format_",
            "v_interp",
            "_param_load",
            "_direct_load",
            "bvh",
            "_gs_reg",
            "s_wait_event",
            "screen_partition",
        ],
    ),
    ("The global data share, which HSA does not offer", &["ds_gws_", "ordered_"]),
    (
        "Trap handlers and debuggers",
        &[
            "s_rfe",
            "s_sethalt",
            "s_setkill",
            "s_sendmsghalt",
            "cbranch_cdbg",
            "s_endpgm_saved",
            "s_code_end",
            "v_illegal",
        ],
    ),
];

/// The fixed bits of each encoding of any arch, and the first bit and the width of its opcode.
#[rustfmt::skip]
const ENCODINGS: [(u32, u32, u32); 24] = [
    // VOP2, VOP1 from an SGPR and from a VGPR, and VOPC.
    (0x0000_0100, 25, 6), (0x7e00_0000, 9, 8), (0x7e00_0100, 9, 8), (0x7c00_0100, 17, 8),
    // SOP2 and SOPK, SOPC and SOPP, and SOP1, some with the operands of a barrier or a message.
    (0x8000_0000, 23, 7), (0x8000_f801, 23, 7), (0xbf00_0000, 16, 8), (0xbf00_ffff, 16, 8),
    (0xbf00_0001, 16, 8), (0xbe80_0000, 8, 8), (0xbe80_00c1, 8, 8), (0xbe80_0083, 8, 8),
    // SMEM.
    (0xc000_0000, 18, 8), (0xf400_0000, 13, 13),
    // VOP3, VOP3P and VOPD.
    (0xd000_0000, 16, 11), (0xd380_4000, 16, 7), (0xcc00_0000, 14, 10), (0xc800_0100, 17, 9), (0xcf00_0100, 12, 12),
    // DS, FLAT and MUBUF.
    (0xd800_0000, 17, 9), (0xdc00_0000, 14, 11), (0xec00_007c, 14, 12), (0xe000_0000, 18, 8), (0xc400_0000, 14, 8),
];

/// Words that between them hold every opcode, with operands that it can take.
fn candidates() -> Vec<[u32; 4]> {
    const NOP: u32 = 0xbf80_0000;
    // Nothing; no scalar base; one, two and three VGPRs; the same for packed forms; a literal.
    const SECONDS: [u32; 9] = [
        0,
        0x7f_0000,
        0x7c_0000,
        0x101,
        0x2_0100,
        0x0402_0100,
        0x1c02_0100,
        0x1802_0100,
        0x80_0000,
    ];
    let mut all = Vec::new();
    for (fixed, shift, width) in ENCODINGS {
        let firsts = (0..1 << width).map(|opcode| fixed | opcode << shift);
        all.extend(firsts.flat_map(|first| SECONDS.map(|second| [first, second, 0, NOP])));
    }
    all.extend((0..256).map(|opcode| [0xee00_0000 | opcode << 14, 0, 0, NOP]));
    // A scaled matrix instruction is a plain one after a prefix.
    for (prefix, opcodes) in [
        ([0xd3ac_0000, 0x0002_0100], [0xd3ad_0800, 0xd3ae_0800]),
        ([0xcc35_0000, 0x0402_0100], [0xcc33_0000, 0xcc88_4000]),
        ([0xcc3a_0000, 0x0402_0100], [0xcc33_0000, 0xcc88_4000]),
    ] {
        for (opcode, last) in
            opcodes.into_iter().flat_map(|it| [(it, 0x0402_0100), (it, 0x1c02_0100)])
        {
            all.push([prefix[0], prefix[1], opcode, last]);
        }
    }
    // A tensor copy has four groups of SGPRs.
    all.extend([0xd071_0001, 0xd071_4001].map(|first| [first, 0x7c00_0000, 0x100c_0400, NOP]));
    all
}

/// The text of each candidate that is an instruction. Some crash LLVM, and are found by halving.
fn disassemble(workers: &Workers, target: Target, candidates: &[[u32; 4]]) -> Vec<String> {
    let mut machine = machine(target);
    machine.features.extend((target.arch().isa_version()[0] >= 11).then(|| "+real-true16".into()));
    // The padding brings the disassembler back in step after any candidate.
    let words = candidates.iter().flat_map(|words| words.iter().chain(&[0xbf80_0000; 2]));
    let code = words.flat_map(|word| word.to_le_bytes()).collect();
    match (workers.run(job::Disassemble { machine, code }), candidates.len()) {
        (Ok(done), _) => done.output.into_iter().map(|line| line.text).collect(),
        (Err(_), 1) => Vec::new(),
        (Err(_), len) => candidates
            .chunks(len.div_ceil(2))
            .flat_map(|it| disassemble(workers, target, it))
            .collect(),
    }
}

/// Each mnemonic of `arch`, and whether some instruction with it is simulated.
fn opcodes(workers: &Workers, arch: &str) -> BTreeMap<String, bool> {
    let (target, machine, mut opcodes) =
        (arch.parse().unwrap(), Machine::named(arch), BTreeMap::new());
    let chunks = candidates();
    let texts: BTreeSet<_> =
        chunks.chunks(1 << 11).flat_map(|it| disassemble(workers, target, it)).collect();
    for text in texts {
        for half in text.split(" :: ").filter(|half| !half.is_empty()) {
            let name = half.split(' ').next().unwrap();
            if opcodes.get(Syntax::parse(name).name) != Some(&true) {
                let action = Instruction::decode(&text, machine, Variant::default(), 0).action;
                opcodes.insert(
                    Syntax::parse(name).name.to_owned(),
                    !matches!(action, Action::Fail(..)),
                );
            }
        }
    }
    let is_compute = |name: &str| {
        !matches!(name, "exp" | "export")
            && !LEFT_OUT.iter().flat_map(|it| it.1).any(|part| name.contains(part))
    };
    opcodes.retain(|name, _| is_compute(name));
    opcodes
}

#[test]
#[ignore = "takes a minute, and needs LLVM 22"]
fn the_manual_says_which_opcodes_are_simulated() {
    let workers = Workers::new(Toolchain::find().unwrap());
    let (mut table, mut lists) = (String::new(), String::new());
    let mut shares = Vec::new();
    for arch in ARCHS {
        let opcodes = opcodes(&workers, arch);
        let missing: Vec<_> =
            opcodes.iter().filter(|it| !it.1).map(|it| format!("`{}`", it.0)).collect();
        let (all, known) = (opcodes.len(), opcodes.len() - missing.len());
        let share = known as f64 / all as f64;
        writeln!(table, "| {arch} | {all} | {known} | {:.1}% |", 100.0 * share).unwrap();
        let lines: Vec<_> = missing.chunks(3).map(|names| names.join(", ")).collect();
        write!(lists, "\n### {arch}\n\n{}\n", lines.join(",\n")).unwrap();
        shares.push(share);
    }
    let left_out =
        LEFT_OUT.map(|(what, parts)| format!("- {what}: `{}`\n", parts.join("`, `"))).concat();
    let page = format!(
        "# Simulated instructions\n\n\
         <!-- Generated by crates/ukforge-sim/src/isa/coverage.rs. -->\n\n\
         An opcode is a mnemonic that LLVM 22 disassembles. It counts as simulated if the\n\
         [simulator](simulator.md) decodes an instruction with it, operands and all.\n\n\
         | Arch | Compute opcodes | Simulated | Share |\n| --- | --- | --- | --- |\n{table}\n\
         Mnemonics with these parts are not compute opcodes:\n\n{left_out}\n\
         ## Not simulated\n{lists}"
    );
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/instructions.md");
    if env::var_os("UKFORGE_REFRESH").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), page, "run this test with UKFORGE_REFRESH=1");
    assert!(shares[..4].iter().all(|&share| share >= PROMISED_SHARE), "{table}");
}

/// With no operands, a known instruction fails for the lack of them, and not for its name.
fn is_known(name: &str, machine: Machine) -> bool {
    let action = Instruction::decode(name, machine, Variant::default(), 0).action;
    !matches!(action, Action::Fail(_, why) if why == unknown(name))
}

#[test]
#[ignore = "needs opcodes.txt in the folder that UKFORGE_TEST_DATA names"]
fn every_listed_mnemonic_is_known() {
    let folder = env::var_os("UKFORGE_TEST_DATA").expect("UKFORGE_TEST_DATA is not set");
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let list = fs::read_to_string(root.join(folder).join("opcodes.txt")).unwrap();
    let (mut machine, mut missing) = (None, Vec::new());
    for word in list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
        if let Some(arch) = word.strip_suffix(':') {
            machine = Some(Machine::named(arch));
        } else if !is_known(word, machine.unwrap()) {
            missing.push(word);
        }
    }
    assert!(!is_known("v_no_such_f32", machine.unwrap()));
    assert!(missing.is_empty(), "{}", missing.join(" "));
}

/// These need a checkout that is not ours, so CI skips them.
mod fetched {
    use super::*;

    /// What is not simulated in a code object, each by its mnemonic.
    fn unknown_in(simulator: &crate::Simulator, path: &Path) -> BTreeSet<String> {
        let program = simulator
            .load(&fs::read(path).unwrap())
            .unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let code = &program.codes[0];
        let texts: BTreeSet<_> = code.slots.iter().map(|slot| slot.text.as_str()).collect();
        let is_unknown = |text: &&str| {
            matches!(
                Instruction::decode(text, code.machine, Variant::default(), 0).action,
                Action::Fail(..)
            )
        };
        let names =
            texts.into_iter().filter(is_unknown).map(|text| Syntax::parse(text).name.to_owned());
        // It pads the end of the code, and is never reached.
        names.filter(|name| name != "s_code_end").collect()
    }

    #[test]
    #[ignore = "needs a checkout of ROCm/aiter in UKFORGE_TEST_AITER"]
    fn every_object_of_aiter_loads_and_nearly_all_hold_only_known_instructions() {
        let root = env::var_os("UKFORGE_TEST_AITER").expect("UKFORGE_TEST_AITER is not set");
        let simulator = crate::Simulator::new(Toolchain::find().unwrap());
        for arch in ["gfx942", "gfx950"] {
            let files = walkdir::WalkDir::new(Path::new(&root).join("hsa").join(arch))
                .into_iter()
                .map(Result::unwrap);
            let objects = files.filter(|file| file.path().extension().is_some_and(|it| it == "co"));
            let unknown: Vec<_> = objects.map(|file| unknown_in(&simulator, file.path())).collect();
            let (all, known) = (unknown.len(), unknown.iter().filter(|it| it.is_empty()).count());
            let names: BTreeSet<_> = unknown.iter().flatten().collect();
            println!(
                "{arch}: {all} load, and {known} hold only known instructions; the rest have {names:?}"
            );
            assert!(all > 0 && 100 * known >= 99 * all);
        }
    }
}
