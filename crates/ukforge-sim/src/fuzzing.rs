//! Ways in for `fuzz/` that need no LLVM. Whatever they are given, they must return.

use ukforge_hsaco::CodeObject;
use ukforge_llvm::job::Disassembled;

use crate::{
    code::Code,
    image::{self, Elf, Image},
    isa::{Family::*, Machine},
};

/// Decodes `text` as an instruction of each family, and prepares its checks.
pub fn instruction(text: &str) {
    for family in [Gfx900, Gfx908, Gfx90a, Gfx942, Gfx950, Gfx10, Gfx11, Gfx12, Gfx1250] {
        let machine = Machine::new(family, if family.is_gfx9() { 64 } else { 32 });
        let code = Code::new(machine, 0, vec![Disassembled { size: 4, text: text.into() }]);
        code.instruction(0).map(|instruction| code.traits(0, instruction));
    }
}

/// Reads all that loading and reporting read, short of the instructions.
pub fn code_object(bytes: &[u8]) {
    let kernels = CodeObject::parse(bytes).map(|object| object.kernels).unwrap_or_default();
    let Ok(file) = Elf::parse(bytes) else { return };
    let Ok(image) = Image::load(&file) else { return };
    for kernel in kernels {
        image.descriptor(&file, &kernel.name).map(|descriptor| descriptor.lanes());
    }
    if let Ok((start, _)) = image::code(&file) {
        image::source_line(bytes, start);
    }
}
