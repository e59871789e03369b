//! The attributes that say how a function's or a call's values are passed.

use super::{Type, Value, llvm, llvm_sys as sys, value::flag_kind};

#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Result,
    Parameter(usize),
}

impl<'module> Value<'module> {
    pub(crate) fn slot_has_flag(self, slot: Slot, name: &str) -> bool {
        self.slot_attribute(slot, name).is_some()
    }

    /// The type in an attribute such as `byref(<type>)`.
    pub(crate) fn slot_type(self, slot: Slot, name: &str) -> Option<Type<'module>> {
        let attribute = self.slot_attribute(slot, name)?;
        (llvm!(LLVMIsTypeAttribute(attribute)) != 0)
            .then(|| Type::new(llvm!(LLVMGetTypeAttributeValue(attribute))))
    }

    /// A call that says nothing follows its callee's declaration.
    fn slot_attribute(self, slot: Slot, name: &str) -> Option<sys::LLVMAttributeRef> {
        let index = match slot {
            Slot::Result => 0,
            Slot::Parameter(position) => position as u32 + 1,
        };
        let attribute = if self.is_function() {
            llvm!(LLVMGetEnumAttributeAtIndex(self.raw, index, flag_kind(name)))
        } else if self.is_call() {
            llvm!(LLVMGetCallSiteEnumAttribute(self.raw, index, flag_kind(name)))
        } else {
            return None;
        };
        if attribute.is_null() {
            self.callee()?.slot_attribute(slot, name)
        } else {
            Some(attribute)
        }
    }
}
