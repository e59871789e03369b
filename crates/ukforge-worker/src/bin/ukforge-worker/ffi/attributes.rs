//! All of LLVM's own attributes on a function or a call, its result and its parameters.

use std::ptr;

use super::{Value, llvm, llvm_sys as sys, value::flag_kind};

/// This LLVM's number for an attribute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct AttributeKind(u32);

impl AttributeKind {
    /// Gives nothing if this LLVM has no such attribute.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(Self(flag_kind(name))).filter(|kind| kind.0 != 0)
    }
}

/// An attribute, and where it stands.
#[derive(Clone, Copy)]
pub(crate) struct Attribute<'module> {
    owner: Value<'module>,
    index: u32,
    raw: sys::LLVMAttributeRef,
}

impl<'module> Value<'module> {
    /// Those that are strings are left out, since any LLVM reads them.
    pub(crate) fn attributes(self) -> Vec<Attribute<'module>> {
        let is_function = self.is_function();
        let parameters = match () {
            () if is_function => llvm!(LLVMCountParams(self.raw)),
            () if self.is_call() => llvm!(LLVMGetNumArgOperands(self.raw)),
            () => return Vec::new(),
        };
        let mut found = Vec::new();
        // The result is 0, the parameters follow, and the function itself is the last of all.
        for index in (0..=parameters).chain([u32::MAX]) {
            let count = match is_function {
                true => llvm!(LLVMGetAttributeCountAtIndex(self.raw, index)),
                false => llvm!(LLVMGetCallSiteAttributeCount(self.raw, index)),
            };
            let mut all = vec![ptr::null_mut(); count as usize];
            match is_function {
                true => llvm!(LLVMGetAttributesAtIndex(self.raw, index, all.as_mut_ptr())),
                false => llvm!(LLVMGetCallSiteAttributes(self.raw, index, all.as_mut_ptr())),
            }
            all.retain(|&raw| llvm!(LLVMIsStringAttribute(raw)) == 0);
            found.extend(all.into_iter().map(|raw| Attribute { owner: self, index, raw }));
        }
        found
    }
}

impl Attribute<'_> {
    pub(crate) fn kind(self) -> AttributeKind {
        AttributeKind(llvm!(LLVMGetEnumAttributeKind(self.raw)))
    }

    /// The value of an attribute that holds an integer.
    pub(crate) fn integer(self) -> Option<u64> {
        (llvm!(LLVMIsEnumAttribute(self.raw)) != 0)
            .then(|| llvm!(LLVMGetEnumAttributeValue(self.raw)))
    }

    pub(crate) fn remove(self) {
        let (Self { owner, index, .. }, AttributeKind(kind)) = (self, self.kind());
        if owner.is_function() {
            llvm!(LLVMRemoveEnumAttributeAtIndex(owner.raw, index, kind));
        } else {
            llvm!(LLVMRemoveCallSiteEnumAttribute(owner.raw, index, kind));
        }
    }
}
