//! LLVM's interpreter.

use std::{mem::ManuallyDrop, ptr};

use super::{Module, c_string, llvm, llvm_sys as sys, take_message};

/// Runs a function that has no parameters and returns an integer. LLVM ends the process if it
/// meets an intrinsic or inline assembly.
pub(crate) fn interpret(module: Module<'_>, function: &str, signed: bool) -> Option<i64> {
    let function = llvm!(LLVMGetNamedFunction(module.raw, c_string(function).as_ptr()));
    if function.is_null() {
        return None;
    }
    // The engine owns it from here on, whatever the outcome.
    let module = ManuallyDrop::new(module);
    let (mut engine, mut message): (sys::LLVMExecutionEngineRef, _) =
        (ptr::null_mut(), ptr::null_mut());
    llvm!(LLVMLinkInInterpreter());
    if llvm!(LLVMCreateInterpreterForModule(&mut engine, module.raw, &mut message)) != 0 {
        take_message(message);
        return None;
    }
    let result = llvm!(LLVMRunFunction(engine, function, 0, ptr::null_mut()));
    let value = llvm!(LLVMGenericValueToInt(result, signed.into()));
    llvm!(LLVMDisposeGenericValue(result));
    llvm!(LLVMDisposeExecutionEngine(engine));
    Some(value as i64)
}
