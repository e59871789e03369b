//! The linkage of functions and variables, and the changes that moving them between modules takes.

use std::{collections::HashSet, ptr};

use super::{Module, Type, Value, llvm_sys::*};

const LDS_ADDRESS_SPACE: u32 = 3;

impl Value<'_> {
    fn linkage(self) -> Option<LLVMLinkage> {
        // SAFETY: only a symbol is asked.
        self.is_symbol().then(|| unsafe { LLVMGetLinkage(self.raw) })
    }

    /// Also takes the symbol out of its comdat, with which a linker could still drop it.
    fn set_linkage_alone(self, linkage: LLVMLinkage) {
        assert!(self.is_symbol());
        // SAFETY: it is a symbol, and of those only functions and variables have a comdat.
        unsafe {
            LLVMSetLinkage(self.raw, linkage);
            if self.is_function() || self.is_variable() {
                LLVMSetComdat(self.raw, ptr::null_mut());
            }
        }
    }

    pub(crate) fn is_declaration(self) -> bool {
        // SAFETY: only a symbol is asked.
        self.is_symbol() && unsafe { LLVMIsDeclaration(self.raw) } != 0
    }

    /// Whether this is a definition that other modules can count on.
    pub(crate) fn is_exported(self) -> bool {
        let kept = [LLVMExternalLinkage, LLVMWeakAnyLinkage, LLVMWeakODRLinkage, LLVMCommonLinkage];
        kept.map(Some).contains(&self.linkage()) && !self.is_declaration()
    }

    pub(crate) fn is_local(self) -> bool {
        [LLVMInternalLinkage, LLVMPrivateLinkage].map(Some).contains(&self.linkage())
    }

    /// Whether it may stay undefined.
    pub(crate) fn is_weak_reference(self) -> bool {
        self.linkage() == Some(LLVMExternalWeakLinkage)
    }

    pub(crate) fn is_hidden(self) -> bool {
        // SAFETY: only a symbol is asked.
        self.is_symbol() && unsafe { LLVMGetVisibility(self.raw) } == LLVMHiddenVisibility
    }

    pub(crate) fn is_writable(self) -> bool {
        // SAFETY: only a variable is asked.
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.raw) } == 0
    }

    pub(crate) fn is_in_lds(self) -> bool {
        self.is_variable() && self.own_type().address_space() == Some(LDS_ADDRESS_SPACE)
    }

    /// Whether a program could tell a variable outside the LDS from a copy of it.
    pub(crate) fn has_identity(self) -> bool {
        if !self.is_variable() || self.is_declaration() || self.is_in_lds() {
            return false;
        }
        // SAFETY: it is a variable.
        let address_matters = unsafe { LLVMGetUnnamedAddress(self.raw) } != LLVMGlobalUnnamedAddr;
        address_matters || self.is_writable() || self.is_exported()
    }

    /// Makes a definition local to its module.
    pub(crate) fn internalize(self) {
        if self.linkage().is_some_and(|old| old != LLVMPrivateLinkage) && !self.is_declaration() {
            self.set_linkage_alone(LLVMInternalLinkage);
        }
    }

    /// Makes a definition visible to other modules and to the host.
    pub(crate) fn export(self) {
        if self.is_symbol() {
            // SAFETY: it is a symbol.
            unsafe {
                LLVMSetLinkage(self.raw, LLVMExternalLinkage);
                LLVMSetVisibility(self.raw, LLVMProtectedVisibility);
            }
        }
    }

    /// Lets other objects refer to a definition, and shows the host no more than before.
    pub(crate) fn pin(self) {
        if !(self.is_function() || self.is_variable()) || self.is_declaration() {
            return;
        }
        let was_local = self.is_local();
        self.set_linkage_alone(LLVMExternalLinkage);
        if was_local {
            // SAFETY: it is a symbol.
            unsafe { LLVMSetVisibility(self.raw, LLVMHiddenVisibility) }
        }
    }

    /// Turns the declaration of an integer variable into a local constant.
    pub(crate) fn define_as(self, value: i64) {
        if !self.is_variable() {
            return;
        }
        // SAFETY: it is a variable, and the constant is made of its own type.
        unsafe {
            if let Some(constant) = Type::new(LLVMGlobalGetValueType(self.raw)).integer(value) {
                LLVMSetInitializer(self.raw, constant.raw);
                LLVMSetGlobalConstant(self.raw, 1);
                self.internalize();
            }
        }
    }

    /// Leaves a pinned variable for another object to define. A constant's value stays known.
    pub(crate) fn define_elsewhere(self) {
        if !self.is_variable() || self.is_declaration() {
            return;
        }
        // SAFETY: it is a variable. The constant that it loses is not deleted.
        unsafe {
            LLVMGlobalClearMetadata(self.raw);
            if self.is_writable() || LLVMIsExternallyInitialized(self.raw) != 0 {
                LLVMSetInitializer(self.raw, ptr::null_mut());
            } else {
                LLVMSetLinkage(self.raw, LLVMAvailableExternallyLinkage);
            }
        }
    }
}

impl Module<'_> {
    /// Gives `take` a copy of this module for each of `parts`, and the part's index. Of the
    /// functions that the parts name, a copy defines only its own part's and those that are used.
    /// No function may be named twice.
    ///
    /// The C API can only copy a whole module, so the other bodies are detached meanwhile.
    pub(crate) fn copy_parts<E>(
        &mut self,
        parts: &[Vec<&str>],
        mut take: impl FnMut(usize, Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut named = HashSet::new();
        assert!(parts.iter().flatten().all(|name| named.insert(name)));
        // Each block of a part, with its function.
        let blocks_of = |names: &Vec<&str>| -> Vec<(Value<'_>, Value<'_>)> {
            let functions = names.iter().filter_map(|name| self.function(name));
            let unused = functions.filter(|function| function.users().next().is_none());
            unused.flat_map(|owner| owner.basic_blocks().map(move |block| (owner, block))).collect()
        };
        let parts: Vec<_> = parts.iter().map(blocks_of).collect();
        let set_attached = |part: &[(Value<'_>, Value<'_>)], is_attached| {
            for (function, block) in part {
                // SAFETY: a block is in one part only, and the calls below detach and attach each
                // part by turns. A detached block stays alive, and `take` cannot reach this module.
                unsafe {
                    let block = LLVMValueAsBasicBlock(block.raw);
                    match is_attached {
                        true => LLVMAppendExistingBasicBlock(function.raw, block),
                        false => LLVMRemoveBasicBlockFromParent(block),
                    }
                }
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

    /// The C API cannot move a variable, so a new one takes its place.
    pub(crate) fn move_variable_to_end(&mut self, name: &str) {
        let Some(Value { raw: old, .. }) = self.variable(name) else { return };
        // SAFETY: both are variables of one type, and each entry's index is below the count. The
        // old one has no uses left when it is deleted, and `&mut self` rules out other handles.
        unsafe {
            let type_ = LLVMGlobalGetValueType(old);
            let space = LLVMGetPointerAddressSpace(LLVMTypeOf(old));
            let new = LLVMAddGlobalInAddressSpace(self.raw, type_, c"".as_ptr(), space);
            LLVMSetInitializer(new, LLVMGetInitializer(old));
            LLVMSetLinkage(new, LLVMGetLinkage(old));
            LLVMSetVisibility(new, LLVMGetVisibility(old));
            LLVMSetUnnamedAddress(new, LLVMGetUnnamedAddress(old));
            LLVMSetAlignment(new, LLVMGetAlignment(old));
            LLVMSetSection(new, LLVMGetSection(old));
            LLVMSetThreadLocalMode(new, LLVMGetThreadLocalMode(old));
            LLVMSetGlobalConstant(new, LLVMIsGlobalConstant(old));
            LLVMSetExternallyInitialized(new, LLVMIsExternallyInitialized(old));
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(old, &mut count);
            for index in 0..count as u32 {
                let kind = LLVMValueMetadataEntriesGetKind(entries, index);
                let metadata = LLVMValueMetadataEntriesGetMetadata(entries, index);
                LLVMGlobalSetMetadata(new, kind, metadata);
            }
            LLVMDisposeValueMetadataEntries(entries);
            LLVMReplaceAllUsesWith(old, new);
            LLVMDeleteGlobal(old);
            LLVMSetValueName2(new, name.as_ptr().cast(), name.len());
        }
    }
}
