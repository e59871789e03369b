//! The AMDGPU back end, set up for one target.

use std::{ffi::CStr, ptr};

use ukforge_worker::protocol::Machine;

use super::{Module, c_string, llvm, llvm_sys as sys, process, take_buffer, take_message};

pub(super) const TRIPLE: &CStr = c"amdgcn-amd-amdhsa";

/// How hard the back end tries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(u32)]
pub(crate) enum Effort {
    None = sys::LLVMCodeGenLevelNone,
    Less = sys::LLVMCodeGenLevelLess,
    Default = sys::LLVMCodeGenLevelDefault,
    Aggressive = sys::LLVMCodeGenLevelAggressive,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum FileType {
    Assembly = sys::LLVMAssemblyFile,
    Object = sys::LLVMObjectFile,
}

pub(crate) struct TargetMachine(pub(super) sys::LLVMTargetMachineRef);

impl TargetMachine {
    /// Returns nothing if this LLVM does not know the processor.
    pub(crate) fn new(machine: &Machine, effort: Effort) -> Option<Self> {
        let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
        if llvm!(LLVMGetTargetFromTriple(TRIPLE.as_ptr(), &mut target, &mut message)) != 0 {
            take_message(message);
            return None;
        }
        let (processor, features) =
            (c_string(&machine.processor), c_string(machine.features.join(",")));
        // LLVM's only answer to an unknown processor is a printed warning.
        let created = process::if_silent(|| {
            Self(llvm!(LLVMCreateTargetMachine(
                target,
                TRIPLE.as_ptr(),
                processor.as_ptr(),
                features.as_ptr(),
                effort as u32,
                sys::LLVMRelocPIC,
                sys::LLVMCodeModelDefault,
            )))
        })?;
        llvm!(LLVMSetTargetMachineAsmVerbosity(created.0, 1));
        Some(created)
    }

    /// Gives `module` this machine's triple and data layout.
    pub(crate) fn adopt(&self, module: &mut Module<'_>) {
        let layout = llvm!(LLVMCreateTargetDataLayout(self.0));
        llvm!(LLVMSetTarget(module.raw, TRIPLE.as_ptr()));
        llvm!(LLVMSetModuleDataLayout(module.raw, layout));
        llvm!(LLVMDisposeTargetData(layout));
    }

    /// Generates code. On failure the log says why.
    pub(crate) fn emit(&self, module: Module<'_>, file_type: FileType) -> Option<Vec<u8>> {
        let (mut buffer, mut message) = (ptr::null_mut(), ptr::null_mut());
        let failed = llvm!(LLVMTargetMachineEmitToMemoryBuffer(
            self.0,
            module.raw,
            file_type as u32,
            &mut message,
            &mut buffer,
        )) != 0;
        if failed {
            eprintln!("error: {}", take_message(message));
        }
        let (bytes, reported_error) = (take_buffer(buffer), module.context.take_error());
        (!failed && !reported_error).then_some(bytes)
    }
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetMachine(self.0));
    }
}
