//! LLVM's disassembler, set up for one target.

use std::{ffi::c_char, ptr};

use ukforge_worker::protocol::{Disassembled, Machine};

use super::{borrowed_text, c_string, llvm, llvm_sys as sys, machine::TRIPLE};

/// Instructions are made of words of this size.
const WORD_BYTES: usize = 4;

pub(crate) struct Disassembler(sys::LLVMDisasmContextRef);

impl Disassembler {
    /// LLVM must know the processor.
    pub(crate) fn new(machine: &Machine) -> Option<Self> {
        llvm!(LLVMInitializeAMDGPUDisassembler());
        let (processor, features) =
            (c_string(&machine.processor), c_string(machine.features.join(",")));
        let context = llvm!(LLVMCreateDisasmCPUFeatures(
            TRIPLE.as_ptr(),
            processor.as_ptr(),
            features.as_ptr(),
            ptr::null_mut(),
            0,
            None,
            None,
        ));
        (!context.is_null()).then(|| Self(context))
    }

    /// The instructions of `code`, which is not changed.
    pub(crate) fn all(&self, code: &mut [u8]) -> Vec<Disassembled> {
        let (mut offset, mut lines) = (0, Vec::new());
        while offset < code.len() {
            let line = self.first(&mut code[offset..]);
            offset += line.size as usize;
            lines.push(line);
        }
        lines
    }

    fn first(&self, code: &mut [u8]) -> Disassembled {
        let mut text: [c_char; 512] = [0; 512];
        let size = llvm!(LLVMDisasmInstruction(
            self.0,
            code.as_mut_ptr(),
            code.len() as u64,
            0,
            text.as_mut_ptr(),
            text.len()
        ));
        Disassembled {
            size: size.max(WORD_BYTES) as u32,
            text: borrowed_text(text.as_ptr()).trim_start().into(),
        }
    }
}

impl Drop for Disassembler {
    fn drop(&mut self) {
        llvm!(LLVMDisasmDispose(self.0));
    }
}
