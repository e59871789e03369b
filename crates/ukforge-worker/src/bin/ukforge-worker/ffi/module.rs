//! Contexts and modules.

use std::{cell::RefCell, ffi::c_void, iter, mem::ManuallyDrop, ptr};

use super::{
    TargetMachine, Value, borrowed_text, c_string, counted_text, llvm, llvm_sys as sys,
    take_buffer, take_message,
};

/// Owns types and constants. Each job has its own, so that no job can tell what ran before it.
pub(crate) struct Context {
    pub(super) raw: sys::LLVMContextRef,
    /// Boxed because LLVM keeps its address.
    diagnostics: Box<RefCell<Diagnostics>>,
}

#[derive(Default)]
struct Diagnostics {
    saw_error: bool,
    is_muted: bool,
}

impl Context {
    pub(crate) fn new() -> Self {
        let context = Self { raw: llvm!(LLVMContextCreate()), diagnostics: Box::default() };
        let diagnostics = ptr::from_ref(&*context.diagnostics).cast_mut().cast();
        llvm!(LLVMContextSetDiagnosticHandler(context.raw, Some(report), diagnostics));
        context
    }

    pub(crate) fn empty_module(&self) -> Module<'_> {
        Module {
            raw: llvm!(LLVMModuleCreateWithNameInContext(c"".as_ptr(), self.raw)),
            context: self,
        }
    }

    /// Reads bitcode or textual IR.
    pub(crate) fn parse(&self, bytes: &[u8], name: &str) -> Result<Module<'_>, String> {
        let (start, name) = (bytes.as_ptr().cast(), c_string(name));
        let buffer =
            llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), name.as_ptr()));
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        // This takes the buffer over.
        if llvm!(LLVMParseIRInContext(self.raw, buffer, &mut raw, &mut message)) != 0 {
            return Err(take_message(message));
        }
        Ok(Module { raw, context: self })
    }

    /// Runs `action` with LLVM's diagnostics kept out of the log.
    pub(crate) fn muted<T>(&self, action: impl FnOnce() -> T) -> T {
        self.diagnostics.borrow_mut().is_muted = true;
        let result = action();
        self.diagnostics.borrow_mut().is_muted = false;
        result
    }

    /// Whether LLVM has reported an error since the last call.
    pub(super) fn take_error(&self) -> bool {
        std::mem::take(&mut self.diagnostics.borrow_mut().saw_error)
    }
}

/// Without a handler, LLVM ends the process at the first error.
unsafe extern "C" fn report(info: sys::LLVMDiagnosticInfoRef, diagnostics: *mut c_void) {
    // SAFETY: this is the box that `Context::new` registered, which lives as long as the context.
    let mut diagnostics = unsafe { &*diagnostics.cast::<RefCell<Diagnostics>>() }.borrow_mut();
    let severity = match llvm!(LLVMGetDiagInfoSeverity(info)) {
        sys::LLVMDSError => "error",
        sys::LLVMDSWarning => "warning",
        sys::LLVMDSNote => "note",
        _ => return,
    };
    diagnostics.saw_error |= severity == "error";
    if !diagnostics.is_muted {
        eprintln!("{severity}: {}", take_message(llvm!(LLVMGetDiagInfoDescription(info))));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        llvm!(LLVMContextDispose(self.raw));
    }
}

pub(crate) struct Module<'context> {
    pub(super) raw: sys::LLVMModuleRef,
    pub(crate) context: &'context Context,
}

impl Module<'_> {
    pub(crate) fn functions(&self) -> impl Iterator<Item = Value<'_>> {
        let first = Value::new(llvm!(LLVMGetFirstFunction(self.raw)));
        iter::successors(first, |function| Value::new(llvm!(LLVMGetNextFunction(function.raw))))
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = Value<'_>> {
        let first = Value::new(llvm!(LLVMGetFirstGlobal(self.raw)));
        iter::successors(first, |variable| Value::new(llvm!(LLVMGetNextGlobal(variable.raw))))
    }

    /// The functions that have a body.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().filter(|function| !function.is_declaration())
    }

    pub(crate) fn function(&self, name: &str) -> Option<Value<'_>> {
        Value::new(llvm!(LLVMGetNamedFunction(self.raw, c_string(name).as_ptr())))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<Value<'_>> {
        Value::new(llvm!(LLVMGetNamedGlobal(self.raw, c_string(name).as_ptr())))
    }

    pub(crate) fn first_alias(&self) -> Option<Value<'_>> {
        Value::new(llvm!(LLVMGetFirstGlobalAlias(self.raw)))
    }

    pub(crate) fn file_scope_assembly(&self) -> String {
        counted_text(|length| llvm!(LLVMGetModuleInlineAsm(self.raw, length)))
    }

    pub(crate) fn triple(&self) -> String {
        borrowed_text(llvm!(LLVMGetTarget(self.raw)))
    }

    pub(crate) fn set_source_name(&self, name: &str) {
        llvm!(LLVMSetSourceFileName(self.raw, name.as_ptr().cast(), name.len()));
        llvm!(LLVMSetModuleIdentifier(self.raw, name.as_ptr().cast(), name.len()));
    }

    pub(crate) fn integer_flag(&self, key: &str) -> Option<i64> {
        let metadata = llvm!(LLVMGetModuleFlag(self.raw, key.as_ptr().cast(), key.len()));
        let is_constant = !metadata.is_null()
            && llvm!(LLVMGetMetadataKind(metadata)) == sys::LLVMConstantAsMetadataMetadataKind;
        if !is_constant {
            return None;
        }
        let mut constant = ptr::null_mut();
        let wrapped = llvm!(LLVMMetadataAsValue(self.context.raw, metadata));
        llvm!(LLVMGetMDNodeOperands(wrapped, &mut constant));
        Value::new(constant)?.as_integer(true)
    }

    /// Adds a flag on which all modules of a link must agree.
    pub(crate) fn add_integer_flag(&self, key: &str, value: u32) {
        let int32 = llvm!(LLVMInt32TypeInContext(self.context.raw));
        let constant = llvm!(LLVMConstInt(int32, value.into(), 0));
        let metadata = llvm!(LLVMValueAsMetadata(constant));
        let behavior = sys::LLVMModuleFlagBehaviorError;
        llvm!(LLVMAddModuleFlag(self.raw, behavior, key.as_ptr().cast(), key.len(), metadata));
    }

    pub(crate) fn verify(&self) -> Result<(), String> {
        let mut message = ptr::null_mut();
        let broken = llvm!(LLVMVerifyModule(self.raw, sys::LLVMReturnStatusAction, &mut message));
        let message = take_message(message);
        if broken != 0 { Err(message) } else { Ok(()) }
    }

    pub(crate) fn to_bitcode(&self) -> Vec<u8> {
        take_buffer(llvm!(LLVMWriteBitcodeToMemoryBuffer(self.raw)))
    }

    pub(crate) fn strip_debug_info(&mut self) {
        llvm!(LLVMStripModuleDebugInfo(self.raw));
    }

    /// Moves `other` into this module. On failure the log says why.
    pub(crate) fn link(&mut self, other: Self) -> bool {
        // LLVM frees it, whatever the outcome.
        let other = ManuallyDrop::new(other);
        let failed = llvm!(LLVMLinkModules2(self.raw, other.raw)) != 0;
        !self.context.take_error() && !failed
    }

    /// Runs a pipeline in the syntax of `opt -passes`. On failure the log says why.
    pub(crate) fn run_passes(&mut self, passes: &str, machine: Option<&TargetMachine>) -> bool {
        self.run_passes_logged(passes, machine, false)
    }

    /// The same, and if `is_logged`, each pass prints a line as it starts.
    pub(crate) fn run_passes_logged(
        &mut self,
        passes: &str,
        machine: Option<&TargetMachine>,
        is_logged: bool,
    ) -> bool {
        let options = llvm!(LLVMCreatePassBuilderOptions());
        llvm!(LLVMPassBuilderOptionsSetDebugLogging(options, is_logged.into()));
        let machine = machine.map_or(ptr::null_mut(), |machine| machine.0);
        let error = llvm!(LLVMRunPasses(self.raw, c_string(passes).as_ptr(), machine, options));
        llvm!(LLVMDisposePassBuilderOptions(options));
        if !error.is_null() {
            let message = llvm!(LLVMGetErrorMessage(error));
            eprintln!("error: {}", borrowed_text(message));
            llvm!(LLVMDisposeErrorMessage(message));
        }
        !self.context.take_error() && error.is_null()
    }

    /// Removes every symbol that is neither exported nor reached from an exported one.
    pub(crate) fn remove_unreachable(&mut self) {
        self.run_passes("globaldce", None);
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        Self { raw: llvm!(LLVMCloneModule(self.raw)), context: self.context }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeModule(self.raw));
    }
}
