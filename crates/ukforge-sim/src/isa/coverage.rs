//! Checks that the mnemonics in a list from real kernels are all known.

use std::{env, fs, path::Path};

use super::{Action, Family, Instruction, Machine, unknown};

/// With no operands, a known instruction fails for the lack of them, and not for its name.
fn is_known(name: &str, machine: Machine) -> bool {
    let action = Instruction::decode(name, machine, 0).action;
    !matches!(action, Action::Unsupported(why) if why == unknown(name))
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
            let family = Family::of(arch.parse::<ukforge_toc::Target>().unwrap().arch()).unwrap();
            machine = Some(Machine::new(family, if family.is_gfx9() { 64 } else { 32 }));
        } else if !is_known(word, machine.unwrap()) {
            missing.push(word);
        }
    }
    assert!(!is_known("v_no_such_f32", machine.unwrap()));
    assert!(missing.is_empty(), "{}", missing.join(" "));
}
