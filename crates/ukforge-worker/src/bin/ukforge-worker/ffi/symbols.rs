//! How symbols refer to each other, and the changes that moving them between modules takes.

use std::{iter, ptr};

use super::{Module, Value, llvm, llvm_sys as sys, take_message};

impl<'module> Value<'module> {
    /// What an instruction or a constant is made of. For a variable, its initial value.
    pub(crate) fn operands(self) -> impl Iterator<Item = Self> {
        let is_user = !llvm!(LLVMIsAUser(self.raw)).is_null();
        let count = if is_user { llvm!(LLVMGetNumOperands(self.raw)) as u32 } else { 0 };
        (0..count).filter_map(move |index| Self::new(llvm!(LLVMGetOperand(self.raw, index))))
    }

    pub(crate) fn parameters(self) -> impl Iterator<Item = Self> {
        let first = self.is_function().then(|| Self::new(llvm!(LLVMGetFirstParam(self.raw))));
        iter::successors(first.flatten(), |value| Self::new(llvm!(LLVMGetNextParam(value.raw))))
    }

    pub(crate) fn to_text(self) -> String {
        take_message(llvm!(LLVMPrintValueToString(self.raw))).trim().into()
    }

    /// Whether a program could tell a variable outside the LDS from a copy of it.
    pub(crate) fn has_identity(self) -> bool {
        let is_only_a_value = || {
            !self.is_writable()
                && !self.is_exported()
                && llvm!(LLVMGetUnnamedAddress(self.raw)) == sys::LLVMGlobalUnnamedAddr
        };
        self.is_variable() && !self.is_declaration() && !self.is_in_lds() && !is_only_a_value()
    }

    /// Lets other objects refer to a definition, and shows the host no more than before.
    pub(crate) fn pin(self) {
        if !(self.is_function() || self.is_variable()) || self.is_declaration() {
            return;
        }
        let was_local = self.is_local();
        llvm!(LLVMSetLinkage(self.raw, sys::LLVMExternalLinkage));
        llvm!(LLVMSetComdat(self.raw, ptr::null_mut()));
        if was_local {
            llvm!(LLVMSetVisibility(self.raw, sys::LLVMHiddenVisibility));
        }
    }

    /// Leaves a pinned variable for another object to define. A constant's value stays known.
    pub(crate) fn define_elsewhere(self) {
        if !self.is_variable() || self.is_declaration() {
            return;
        }
        llvm!(LLVMGlobalClearMetadata(self.raw));
        if self.is_writable() || llvm!(LLVMIsExternallyInitialized(self.raw)) != 0 {
            llvm!(LLVMSetInitializer(self.raw, ptr::null_mut()));
        } else {
            llvm!(LLVMSetLinkage(self.raw, sys::LLVMAvailableExternallyLinkage));
        }
    }
}

impl Module<'_> {
    pub(crate) fn symbols(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().chain(self.variables())
    }

    /// Gives `take` a copy of this module for each of `parts`, and the part's index. Of the
    /// functions that the parts name, a copy defines only its own part's and those that are used.
    ///
    /// The C API can only copy a whole module, so the other bodies are taken out for the while.
    pub(crate) fn copy_parts<E>(
        &mut self,
        parts: &[Vec<&str>],
        mut take: impl FnMut(usize, Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let body = |function: Value<'_>| {
            let blocks =
                function.basic_blocks().map(|block| llvm!(LLVMValueAsBasicBlock(block.raw)));
            (function.raw, blocks.collect::<Vec<_>>())
        };
        let bodies = |names: &Vec<&str>| {
            let functions = names.iter().filter_map(|name| self.function(name));
            functions.filter(|function| function.users().next().is_none()).map(body).collect()
        };
        let parts: Vec<Vec<_>> = parts.iter().map(bodies).collect();
        let set_attached = |part: &[(sys::LLVMValueRef, Vec<_>)], is_attached| {
            for (function, blocks) in part {
                blocks.iter().for_each(|&block| match is_attached {
                    true => llvm!(LLVMAppendExistingBasicBlock(*function, block)),
                    false => llvm!(LLVMRemoveBasicBlockFromParent(block)),
                });
            }
        };
        parts.iter().for_each(|part| set_attached(part, false));
        let result = parts.iter().enumerate().try_for_each(|(index, part)| {
            set_attached(part, true);
            let copy = self.clone();
            set_attached(part, false);
            take(index, copy)
        });
        parts.iter().for_each(|part| set_attached(part, true));
        result
    }

    /// Unlike bitcode, this holds nothing of the other modules in the context.
    pub(crate) fn to_text(&self) -> String {
        take_message(llvm!(LLVMPrintModuleToString(self.raw))) + "\n"
    }

    /// The C API cannot move a variable, so a new one takes its place.
    pub(crate) fn move_variable_to_end(&mut self, name: &str) {
        let Some(Value { raw: old, .. }) = self.variable(name) else { return };
        let type_ = llvm!(LLVMGlobalGetValueType(old));
        let pointer = llvm!(LLVMTypeOf(old));
        let space = llvm!(LLVMGetPointerAddressSpace(pointer));
        let new = llvm!(LLVMAddGlobalInAddressSpace(self.raw, type_, c"".as_ptr(), space));
        macro_rules! copy {
            ($($get:ident => $set:ident,)*) => {$(
                let property = llvm!($get(old));
                llvm!($set(new, property));
            )*};
        }
        copy! {
            LLVMGetInitializer => LLVMSetInitializer,
            LLVMGetLinkage => LLVMSetLinkage,
            LLVMGetVisibility => LLVMSetVisibility,
            LLVMGetUnnamedAddress => LLVMSetUnnamedAddress,
            LLVMGetAlignment => LLVMSetAlignment,
            LLVMGetSection => LLVMSetSection,
            LLVMGetThreadLocalMode => LLVMSetThreadLocalMode,
            LLVMIsGlobalConstant => LLVMSetGlobalConstant,
            LLVMIsExternallyInitialized => LLVMSetExternallyInitialized,
        }
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(old, &mut count));
        for index in 0..count as u32 {
            let kind = llvm!(LLVMValueMetadataEntriesGetKind(entries, index));
            let metadata = llvm!(LLVMValueMetadataEntriesGetMetadata(entries, index));
            llvm!(LLVMGlobalSetMetadata(new, kind, metadata));
        }
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        llvm!(LLVMReplaceAllUsesWith(old, new));
        llvm!(LLVMDeleteGlobal(old));
        llvm!(LLVMSetValueName2(new, name.as_ptr().cast(), name.len()));
    }
}
