//! Contexts and modules.

use std::{cell::RefCell, ffi::c_void, mem::ManuallyDrop, ptr, rc::Rc};

use ukforge_worker::protocol::Fault;

use super::{
    TargetMachine, Value, c_string, copy_text, counted_text, llvm_sys::*, take_buffer, take_message,
};

/// Owns types and constants. Each job has its own, so that no job can tell what ran before it.
pub(crate) struct Context {
    pub(super) raw: LLVMContextRef,
    /// LLVM keeps a pointer to this.
    diagnostics: Rc<RefCell<Diagnostics>>,
}

#[derive(Default)]
struct Diagnostics {
    saw_error: bool,
    is_muted: bool,
}

impl Context {
    pub(crate) fn new() -> Self {
        let diagnostics = Rc::<RefCell<Diagnostics>>::default();
        // SAFETY: the diagnostics do not move, and are dropped after the context is.
        unsafe {
            let raw = LLVMContextCreate();
            let shared = Rc::as_ptr(&diagnostics).cast_mut().cast();
            LLVMContextSetDiagnosticHandler(raw, Some(report), shared);
            Self { raw, diagnostics }
        }
    }

    pub(crate) fn empty_module(&self) -> Module<'_> {
        // SAFETY: the name is a C string, and the new module borrows this context.
        let raw = unsafe { LLVMModuleCreateWithNameInContext(c"".as_ptr(), self.raw) };
        Module { raw, context: self }
    }

    /// Reads bitcode or textual IR.
    pub(crate) fn parse(&self, bytes: &[u8], name: &str) -> Result<Module<'_>, String> {
        let (start, name) = (bytes.as_ptr().cast(), c_string(name));
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the buffer is a copy, which the parser takes over. It sets a module or a message.
        unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), name.as_ptr());
            match LLVMParseIRInContext(self.raw, buffer, &mut raw, &mut message) {
                0 => Ok(Module { raw, context: self }),
                _ => Err(take_message(message)),
            }
        }
    }

    /// Reads bitcode but for the bodies of its functions. A link reads those that it needs.
    pub(crate) fn parse_lazily(&self, bytes: &[u8], name: &str) -> Option<Module<'_>> {
        let (start, name, mut raw) = (bytes.as_ptr().cast(), c_string(name), ptr::null_mut());
        // SAFETY: the buffer is a copy, which the module takes over. Without a module it is freed.
        let failed = self.muted(|| unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), name.as_ptr());
            let failed = LLVMGetBitcodeModuleInContext2(self.raw, buffer, &mut raw) != 0;
            if failed {
                LLVMDisposeMemoryBuffer(buffer);
            }
            failed
        });
        self.check(failed, "reading").ok().map(|()| Module { raw, context: self })
    }

    /// Runs `action` with LLVM's diagnostics kept out of the log.
    pub(crate) fn muted<T>(&self, action: impl FnOnce() -> T) -> T {
        self.diagnostics.borrow_mut().is_muted = true;
        let result = action();
        self.diagnostics.borrow_mut().is_muted = false;
        result
    }

    /// Fails if `stage` has `failed`, or if LLVM has reported an error since the last check.
    pub(super) fn check(&self, failed: bool, stage: &str) -> Result<(), Fault> {
        let saw_error = std::mem::take(&mut self.diagnostics.borrow_mut().saw_error);
        if failed || saw_error { Err(Fault::Backend { stage: stage.into() }) } else { Ok(()) }
    }
}

/// Without a handler, LLVM ends the process at the first error.
unsafe extern "C" fn report(info: LLVMDiagnosticInfoRef, diagnostics: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `Context::new` gave it.
    unsafe {
        let mut diagnostics = (*diagnostics.cast::<RefCell<Diagnostics>>()).borrow_mut();
        let severity = match LLVMGetDiagInfoSeverity(info) {
            self::LLVMDSError => "error",
            self::LLVMDSWarning => "warning",
            self::LLVMDSNote => "note",
            _ => return,
        };
        diagnostics.saw_error |= severity == "error";
        if !diagnostics.is_muted {
            eprintln!("{severity}: {}", take_message(LLVMGetDiagInfoDescription(info)));
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this is the context's one owner, and each module that borrowed it is gone.
        unsafe { LLVMContextDispose(self.raw) }
    }
}

pub(crate) struct Module<'context> {
    pub(super) raw: LLVMModuleRef,
    pub(crate) context: &'context Context,
}

impl Module<'_> {
    pub(crate) fn functions(&self) -> impl Iterator<Item = Value<'_>> {
        // SAFETY: this walks the module's own functions.
        unsafe { Value::list(LLVMGetFirstFunction(self.raw), LLVMGetNextFunction) }
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = Value<'_>> {
        // SAFETY: this walks the module's own variables.
        unsafe { Value::list(LLVMGetFirstGlobal(self.raw), LLVMGetNextGlobal) }
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().chain(self.variables())
    }

    /// The functions that have a body.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().filter(|function| !function.is_declaration())
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().flat_map(Value::instructions)
    }

    pub(crate) fn function(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: the name is a C string, and the result is null or the module's own.
        unsafe { Value::new(LLVMGetNamedFunction(self.raw, c_string(name).as_ptr())) }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: the name is a C string, and the result is null or the module's own.
        unsafe { Value::new(LLVMGetNamedGlobal(self.raw, c_string(name).as_ptr())) }
    }

    pub(crate) fn first_alias(&self) -> Option<Value<'_>> {
        // SAFETY: the result is null or the module's own.
        unsafe { Value::new(LLVMGetFirstGlobalAlias(self.raw)) }
    }

    pub(crate) fn file_scope_assembly(&self) -> String {
        // SAFETY: the text has the length that LLVM gives.
        unsafe { counted_text(|length| LLVMGetModuleInlineAsm(self.raw, length)) }
    }

    pub(crate) fn triple(&self) -> String {
        // SAFETY: the triple is a C string that the module keeps.
        unsafe { copy_text(LLVMGetTarget(self.raw)) }
    }

    pub(crate) fn set_source_name(&self, name: &str) {
        // SAFETY: the pointer and the length are those of one string, which LLVM copies.
        unsafe {
            LLVMSetSourceFileName(self.raw, name.as_ptr().cast(), name.len());
            LLVMSetModuleIdentifier(self.raw, name.as_ptr().cast(), name.len());
        }
    }

    pub(crate) fn set_data_layout(&mut self, layout: &str) {
        // SAFETY: the layout is a C string, which LLVM copies.
        unsafe { LLVMSetDataLayout(self.raw, c_string(layout).as_ptr()) }
    }

    pub(crate) fn verify(&self) -> Result<(), Fault> {
        let mut message = ptr::null_mut();
        // SAFETY: this only reads the module, and always hands over a message.
        unsafe {
            let is_broken = LLVMVerifyModule(self.raw, LLVMReturnStatusAction, &mut message) != 0;
            let message = take_message(message);
            if is_broken { Err(Fault::InvalidModule { message }) } else { Ok(()) }
        }
    }

    pub(crate) fn to_bitcode(&self) -> Vec<u8> {
        // SAFETY: LLVM hands the buffer over.
        unsafe { take_buffer(LLVMWriteBitcodeToMemoryBuffer(self.raw)) }
    }

    /// Unlike bitcode, this holds nothing of the other modules in the context.
    pub(crate) fn to_text(&self) -> String {
        // SAFETY: LLVM hands the text over.
        let text = unsafe { take_message(LLVMPrintModuleToString(self.raw)) };
        text + "\n"
    }

    pub(crate) fn strip_debug_info(&mut self) {
        // SAFETY: `&mut self` rules out handles to what this deletes.
        unsafe { LLVMStripModuleDebugInfo(self.raw) };
    }

    /// Moves `other` into this module. On failure the fault names `stage`, and the log says why.
    pub(crate) fn link(&mut self, other: Self, stage: &str) -> Result<(), Fault> {
        assert_eq!(self.context.raw, other.context.raw);
        // SAFETY: they share a context. LLVM frees `other` whatever the outcome, so Rust must not.
        let failed = unsafe { LLVMLinkModules2(self.raw, ManuallyDrop::new(other).raw) } != 0;
        self.context.check(failed, stage)
    }

    /// Runs a pipeline in the syntax of `opt -passes`. On failure the log says why.
    pub(crate) fn run_passes(
        &mut self,
        passes: &str,
        machine: Option<&TargetMachine>,
    ) -> Result<(), Fault> {
        self.run_passes_logged(passes, machine, false)
    }

    /// The same, and if `is_logged`, each pass prints a line as it starts.
    pub(crate) fn run_passes_logged(
        &mut self,
        passes: &str,
        machine: Option<&TargetMachine>,
        is_logged: bool,
    ) -> Result<(), Fault> {
        let machine = machine.map_or(ptr::null_mut(), |machine| machine.0);
        // SAFETY: `&mut self` rules out handles to what the passes delete, and the machine may be
        // null. The options and the message are each freed once, after their last use.
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            LLVMPassBuilderOptionsSetDebugLogging(options, is_logged.into());
            let error = LLVMRunPasses(self.raw, c_string(passes).as_ptr(), machine, options);
            LLVMDisposePassBuilderOptions(options);
            if !error.is_null() {
                let message = LLVMGetErrorMessage(error);
                eprintln!("error: {}", copy_text(message));
                LLVMDisposeErrorMessage(message);
            }
            self.context.check(!error.is_null(), "optimisation")
        }
    }

    /// Removes every function that is neither `wanted`, by its name, nor needed by what stays.
    pub(crate) fn retain_functions(&mut self, wanted: impl Fn(&str) -> bool) {
        let others = self.definitions().filter(|function| !wanted(&function.name()));
        others.for_each(Value::internalize);
        self.remove_unreachable();
    }

    /// Removes every symbol that is neither exported nor reached from an exported one.
    pub(crate) fn remove_unreachable(&mut self) {
        let _ = self.run_passes("globaldce", None);
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        // SAFETY: the copy is a new module in the same context.
        Self { raw: unsafe { LLVMCloneModule(self.raw) }, context: self.context }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the module's one owner, and each value that borrowed it is gone.
        unsafe { LLVMDisposeModule(self.raw) }
    }
}
