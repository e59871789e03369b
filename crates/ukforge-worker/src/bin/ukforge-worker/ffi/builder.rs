//! Writes the small functions with which the worker tries things out.

use std::ptr;

use super::{Module, Type, Value, c_string, llvm, llvm_sys as sys};

const GLOBAL_ADDRESS_SPACE: u32 = 1;

/// Appends instructions to a new function that has no parameters and one block.
pub(crate) struct Builder<'module> {
    raw: sys::LLVMBuilderRef,
    module: &'module Module<'module>,
}

impl<'module> Builder<'module> {
    /// Starts a function that returns `result`, or a kernel if there is none.
    pub(crate) fn new(
        module: &'module Module<'_>,
        name: &str,
        result: Option<Type<'module>>,
    ) -> Self {
        let context = module.context.raw;
        let returned =
            result.map_or_else(|| llvm!(LLVMVoidTypeInContext(context)), |type_| type_.raw);
        let type_ = llvm!(LLVMFunctionType(returned, ptr::null_mut(), 0, 0));
        let function = llvm!(LLVMAddFunction(module.raw, c_string(name).as_ptr(), type_));
        if result.is_none() {
            llvm!(LLVMSetFunctionCallConv(function, sys::LLVMAMDGPUKERNELCallConv));
        }
        let block = llvm!(LLVMAppendBasicBlockInContext(context, function, c"".as_ptr()));
        let raw = llvm!(LLVMCreateBuilderInContext(context));
        llvm!(LLVMPositionBuilderAtEnd(raw, block));
        Self { raw, module }
    }

    /// Calls `function`, whose parameters have the types of `arguments`.
    pub(crate) fn call(
        &self,
        function: Value<'module>,
        arguments: &[Value<'module>],
    ) -> Option<Value<'module>> {
        let mut arguments: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
        let (type_, count) = (function.function_type()?.raw, arguments.len() as u32);
        let (arguments, name) = (arguments.as_mut_ptr(), c"".as_ptr());
        Value::new(llvm!(LLVMBuildCall2(self.raw, type_, function.raw, arguments, count, name)))
    }

    /// Repeats a call from another function, with stand-ins for the arguments that are not
    /// constant, and keeps its result alive.
    pub(crate) fn repeat_call(
        &self,
        call: Value<'module>,
        stand_in: impl Fn(&Self, Type<'module>) -> Option<Value<'module>>,
    ) -> Option<()> {
        call.callee()?;
        let copy = llvm!(LLVMInstructionClone(call.raw));
        for index in 0..llvm!(LLVMGetNumArgOperands(copy)) {
            let argument = Value::new(llvm!(LLVMGetOperand(copy, index)))?;
            if !argument.is_constant() {
                let replacement = stand_in(self, argument.own_type())?;
                llvm!(LLVMSetOperand(copy, index, replacement.raw));
            }
        }
        llvm!(LLVMInstructionSetDebugLoc(copy, ptr::null_mut()));
        llvm!(LLVMInsertIntoBuilder(self.raw, copy));
        self.keep(Value::new(copy)?);
        Some(())
    }

    /// Stops LLVM from dropping a result as unused.
    pub(crate) fn keep(&self, result: Value<'module>) {
        if !result.own_type().is_void() {
            let address = self.some_address();
            let store = llvm!(LLVMBuildStore(self.raw, result.raw, address));
            llvm!(LLVMSetVolatile(store, 1));
        }
    }

    pub(crate) fn zero(&self, type_: Type<'module>) -> Option<Value<'module>> {
        Value::new(llvm!(LLVMConstNull(type_.raw)))
    }

    /// A value that LLVM cannot know.
    pub(crate) fn unknown(&self, type_: Type<'module>) -> Option<Value<'module>> {
        let address = self.some_address();
        let load = llvm!(LLVMBuildLoad2(self.raw, type_.raw, address, c"".as_ptr()));
        llvm!(LLVMSetVolatile(load, 1));
        Value::new(load)
    }

    /// Ends the function.
    pub(crate) fn finish(self, result: Option<Value<'module>>) {
        match result {
            Some(result) => llvm!(LLVMBuildRet(self.raw, result.raw)),
            None => llvm!(LLVMBuildRetVoid(self.raw)),
        };
    }

    fn some_address(&self) -> sys::LLVMValueRef {
        let pointer =
            llvm!(LLVMPointerTypeInContext(self.module.context.raw, GLOBAL_ADDRESS_SPACE));
        llvm!(LLVMConstNull(pointer))
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}
