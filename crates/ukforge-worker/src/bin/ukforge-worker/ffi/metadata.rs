//! Metadata: marks on loops and fences, and a module's flags.

use std::{ffi::CStr, ptr};

use super::{Context, Module, Value, counted_text, handles, llvm_sys::*};

const LOOP_METADATA: &str = "llvm.loop";
/// What says which memory a fence orders.
const FENCE_METADATA: &str = "mmra";

impl Value<'_> {
    /// LLVM's number for a kind of metadata, if this is an instruction and so can have some.
    fn metadata_kind(self, name: &str) -> Option<u32> {
        let (context, length) = (self.own_type().context(), name.len() as u32);
        // SAFETY: the context is this value's, and the pointer and length are those of one string.
        self.is_instruction()
            .then(|| unsafe { LLVMGetMDKindIDInContext(context, name.as_ptr().cast(), length) })
    }

    fn metadata(self, kind: &str) -> Option<Self> {
        // SAFETY: only an instruction has a kind, and the context owns the result.
        unsafe { Self::new(LLVMGetMetadata(self.raw, self.metadata_kind(kind)?)) }
    }

    pub(crate) fn has_metadata(self, kind: &str) -> bool {
        self.metadata(kind).is_some()
    }

    /// Removes an instruction's metadata of one kind.
    pub(crate) fn remove_metadata(self, kind: &str) {
        if let Some(kind) = self.metadata_kind(kind) {
            // SAFETY: only an instruction has a kind.
            unsafe { LLVMSetMetadata(self.raw, kind, ptr::null_mut()) }
        }
    }

    fn node_parts(self) -> Vec<Self> {
        if !self.is_metadata_node() {
            return Vec::new();
        }
        // SAFETY: it is a node, and the array has room for each of its operands.
        unsafe {
            let count = LLVMGetMDNodeNumOperands(self.raw);
            let parts = handles(count, |array| LLVMGetMDNodeOperands(self.raw, array));
            parts.into_iter().filter_map(|raw| Self::new(raw)).collect()
        }
    }

    /// Empty unless this is a string of metadata.
    fn metadata_text(self) -> String {
        // SAFETY: this takes any value, and gives a length of 0 for one that is no such string.
        unsafe { counted_text(|length| LLVMGetMDString(self.raw, length)) }
    }

    /// Whether it is the branch back of a loop that LLVM is told not to unroll.
    pub(crate) fn forbids_unrolling(self) -> bool {
        let marks = self.is_terminator().then(|| self.metadata(LOOP_METADATA)).flatten();
        let mut parts = marks.into_iter().flat_map(Self::node_parts).flat_map(Self::node_parts);
        parts.any(|part| part.metadata_text() == "llvm.loop.unroll.disable")
    }

    /// Removes all marks from a loop that [`Self::forbids_unrolling`]. They are only hints.
    pub(crate) fn allow_unrolling(self) {
        if self.forbids_unrolling() {
            self.remove_metadata(LOOP_METADATA);
        }
    }
}

impl Context {
    fn metadata_string(&self, text: &str) -> LLVMMetadataRef {
        // SAFETY: LLVM copies the text into this context.
        unsafe { LLVMMDStringInContext2(self.raw, text.as_ptr().cast(), text.len()) }
    }
}

impl Module<'_> {
    /// Gives each fence with a tag of one of the `prefixes` that tag under all of them.
    pub(crate) fn respell_fence_tags(&self, prefixes: &[&str]) {
        for fence in self.instructions().filter(|value| value.opcode() == Some(LLVMFence)) {
            let found = fence.metadata(FENCE_METADATA).zip(fence.metadata_kind(FENCE_METADATA));
            let Some((marks, kind)) = found else { continue };
            // A tag is a pair of strings. The node is one, or a list of them.
            let strings = marks.node_parts().into_iter().flat_map(|part| match part.node_parts() {
                inner if inner.is_empty() => vec![part],
                inner => inner,
            });
            let strings: Vec<String> = strings.map(Value::metadata_text).collect();
            let mut tags = Vec::new();
            for [prefix, suffix] in strings.as_chunks().0 {
                let own = [prefix.as_str()];
                for prefix in if prefixes.contains(&own[0]) { prefixes } else { &own } {
                    let tag =
                        [prefix, suffix.as_str()].map(|text| self.context.metadata_string(text));
                    if !tags.contains(&tag) {
                        tags.push(tag);
                    }
                }
            }
            // SAFETY: each node is made of this context's metadata, and goes on an instruction.
            unsafe {
                let context = self.context.raw;
                let node = |parts: &mut [_]| {
                    LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len())
                };
                let mut tags: Vec<_> = tags.iter_mut().map(|tag| node(tag)).collect();
                LLVMSetMetadata(fence.raw, kind, LLVMMetadataAsValue(context, node(&mut tags)));
            }
        }
    }

    fn named_metadata(&self, name: &CStr) -> Vec<Value<'_>> {
        // SAFETY: the array has room for each node, and the context owns them.
        unsafe {
            let count = LLVMGetNamedMetadataNumOperands(self.raw, name.as_ptr());
            let fill = |array| LLVMGetNamedMetadataOperands(self.raw, name.as_ptr(), array);
            handles(count, fill).into_iter().filter_map(|raw| Value::new(raw)).collect()
        }
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        !self.named_metadata(c"llvm.dbg.cu").is_empty()
    }

    /// Each module flag called `key`, as its node of three operands and its value.
    fn flags(&self, key: &str) -> impl Iterator<Item = (Value<'_>, Value<'_>)> {
        let nodes = self.named_metadata(c"llvm.module.flags").into_iter();
        nodes.filter_map(move |node| match node.node_parts()[..] {
            [_, name, value] if name.metadata_text() == key => Some((node, value)),
            _ => None,
        })
    }

    pub(crate) fn integer_flag(&self, key: &str) -> Option<i64> {
        self.flags(key).next().and_then(|(_, value)| value.as_integer(true))
    }

    /// Adds a flag on which all modules of a link must agree.
    pub(crate) fn add_integer_flag(&self, key: &str, value: u32) {
        let (key, length) = (key.as_ptr().cast(), key.len());
        // SAFETY: the constant is of this module's context, and LLVM copies the key.
        unsafe {
            let constant = LLVMConstInt(LLVMInt32TypeInContext(self.context.raw), value.into(), 0);
            let metadata = LLVMValueAsMetadata(constant);
            LLVMAddModuleFlag(self.raw, LLVMModuleFlagBehaviorError, key, length, metadata);
        }
    }

    /// The C API cannot remove a module flag, so it becomes one that nothing reads.
    pub(crate) fn disable_flag(&self, key: &str) {
        for (node, _) in self.flags(key) {
            let name = self.context.metadata_string(&format!("ukforge.ignored.{key}"));
            // The value is replaced too, since all modules of a link must agree on it.
            for index in [1, 2] {
                // SAFETY: the node has three operands, and the name is of its context.
                unsafe { LLVMReplaceMDNodeOperandWith(node.raw, index, name) }
            }
        }
    }
}
