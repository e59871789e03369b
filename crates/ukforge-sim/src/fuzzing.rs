//! Ways in for `fuzz/` that need no LLVM. Whatever they are given, they must return.

use ukforge_hsaco::{Bundle, CodeObject};
use ukforge_llvm::job::Disassembled;

use crate::{
    code::Code,
    image::{self, Elf, Image},
    isa::{Machine, Variant},
};

/// Decodes `text` as an instruction of each family, in each sort of variant.
pub fn instruction(text: &str) {
    let archs = [
        "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201",
        "gfx1250",
    ];
    for machine in archs.map(Machine::named) {
        let code = Code::new(machine, 0, vec![Disassembled { size: 4, text: text.into() }]);
        for (index, banks) in [(None, 0), (Some(0xf0ff), 0), (None, 0xff)] {
            code.instruction(0, Variant { index, banks, first_agpr: 4 });
        }
    }
}

/// Unpacks `bytes` as an offload bundle.
pub fn bundle(bytes: &[u8]) {
    let _any_outcome =
        Bundle::open(bytes).map(|bundle| bundle.code_objects().map(|found| found.len()));
}

/// Prints `bytes` as a kernel's message for `printf`.
pub fn printf(bytes: &[u8]) {
    crate::host::Output::default().print_message(bytes);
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
