//! The target that an ELF header's `e_flags` name, for a code object whose metadata does not.

/// `EF_AMDGPU_MACH`, from LLVM's user guide for AMDGPU. A test holds it against the assembler.
#[rustfmt::skip]
const MACHINES: [(u8, &str); 43] = [
    (0x2c, "gfx900"), (0x2d, "gfx902"), (0x2e, "gfx904"), (0x2f, "gfx906"), (0x30, "gfx908"),
    (0x31, "gfx909"), (0x3f, "gfx90a"), (0x32, "gfx90c"), (0x4c, "gfx942"), (0x4f, "gfx950"),
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"), (0x36, "gfx1030"),
    (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"), (0x3e, "gfx1034"), (0x3d, "gfx1035"),
    (0x45, "gfx1036"), (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"), (0x48, "gfx1200"),
    (0x4e, "gfx1201"), (0x49, "gfx1250"), (0x5a, "gfx1251"),
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x52, "gfx10-1-generic"),
    (0x53, "gfx10-3-generic"), (0x54, "gfx11-generic"), (0x59, "gfx12-generic"),
    (0x28, "gfx801"), (0x29, "gfx802"), (0x2a, "gfx803"), (0x2b, "gfx810"),
];

/// Such as `gfx942:xnack-`.
pub(crate) fn target_id(flags: u32) -> Option<String> {
    let (_, arch) = MACHINES.iter().find(|(number, _)| *number == flags as u8)?;
    let feature = |name: &str, shift: u32| match (flags >> shift) & 3 {
        2 => format!(":{name}-"),
        3 => format!(":{name}+"),
        _ => String::new(),
    };
    Some(format!("{arch}{}{}", feature("sramecc", 10), feature("xnack", 8)))
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    fn flags_of(arch: &str, features: &str) -> u32 {
        let output = Command::new("llvm-mc-22")
            .args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "--amdhsa-code-object-version=6"])
            .args([format!("-mcpu={arch}"), format!("-mattr={features}")])
            .stdin(Stdio::null())
            .output()
            .expect("this test needs llvm-mc-22");
        u32::from_le_bytes(output.stdout[48..52].try_into().unwrap())
    }

    #[test]
    fn every_arch_is_the_one_that_the_assembler_was_given() {
        for (_, arch) in MACHINES {
            assert_eq!(target_id(flags_of(arch, "")).unwrap(), arch);
        }
        assert_eq!(
            target_id(flags_of("gfx942", "+xnack,-sramecc")).unwrap(),
            "gfx942:sramecc-:xnack+"
        );
    }
}
