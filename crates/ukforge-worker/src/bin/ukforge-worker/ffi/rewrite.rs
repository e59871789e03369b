//! Changes to a module that replace instructions, callees or metadata.

use std::ptr;

use super::{Module, Type, Value, c_string, counted_text, llvm, llvm_sys as sys};

/// What says which memory a fence orders.
const FENCE_METADATA: &str = "mmra";

impl Module<'_> {
    /// Makes each integer comparison anew, without the flags that the C API cannot clear.
    pub(crate) fn clear_comparison_flags(&mut self) {
        let instructions = self.definitions().flat_map(Value::instructions);
        let comparisons: Vec<_> =
            instructions.filter(|value| value.opcode() == Some(sys::LLVMICmp)).collect();
        for old in comparisons {
            let predicate = llvm!(LLVMGetICmpPredicate(old.raw));
            let [left, right] = [0, 1].map(|index| llvm!(LLVMGetOperand(old.raw, index)));
            self.replace(old, |builder| {
                llvm!(LLVMBuildICmp(builder, predicate, left, right, c"".as_ptr()))
            });
        }
    }

    /// Has each call of the function `name`, which takes one pointer, pass a size of -1 before it.
    pub(crate) fn add_size_parameter(&mut self, name: &str) {
        let Some(old) = self.function(name) else { return };
        let parts = old.function_type().map(Type::parts).unwrap_or_default();
        let [result, pointer] = parts[..] else { return };
        let int64 = llvm!(LLVMInt64TypeInContext(self.context.raw));
        let type_ = llvm!(LLVMFunctionType(result.raw, [int64, pointer.raw].as_mut_ptr(), 2, 0));
        old.rename("");
        let new = llvm!(LLVMAddFunction(self.raw, c_string(name).as_ptr(), type_));
        let calls: Vec<_> = old.users().filter(|user| user.callee() == Some(old)).collect();
        for call in calls {
            let mut arguments =
                [llvm!(LLVMConstAllOnes(int64)), llvm!(LLVMGetOperand(call.raw, 0))];
            self.replace(call, |builder| {
                llvm!(LLVMBuildCall2(builder, type_, new, arguments.as_mut_ptr(), 2, c"".as_ptr()))
            });
        }
        self.delete_if_unused(old);
    }

    /// Has all that uses the declared function `from` use `to`, which is declared if it is new.
    pub(crate) fn redirect_calls(&mut self, from: &str, to: &str) {
        let Some(old) = self.function(from).filter(|old| old.is_declaration()) else { return };
        let type_ = llvm!(LLVMGlobalGetValueType(old.raw));
        let new = match self.function(to) {
            Some(known) => known.raw,
            None => llvm!(LLVMAddFunction(self.raw, c_string(to).as_ptr(), type_)),
        };
        if new != old.raw {
            llvm!(LLVMReplaceAllUsesWith(old.raw, new));
            self.delete_if_unused(old);
        }
    }

    /// Gives each fence with a tag of one of the `prefixes` that tag under all of them.
    pub(crate) fn respell_fence_tags(&self, prefixes: &[&str]) {
        let context = self.context.raw;
        let (name, length) = (FENCE_METADATA.as_ptr().cast(), FENCE_METADATA.len() as u32);
        let kind = llvm!(LLVMGetMDKindIDInContext(context, name, length));
        let node = |mut parts: Vec<sys::LLVMMetadataRef>| {
            llvm!(LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len()))
        };
        let string =
            |text: &str| llvm!(LLVMMDStringInContext2(context, text.as_ptr().cast(), text.len()));
        let instructions = self.definitions().flat_map(Value::instructions);
        for fence in instructions.filter(|value| value.opcode() == Some(sys::LLVMFence)) {
            let Some(marks) = Value::new(llvm!(LLVMGetMetadata(fence.raw, kind))) else { continue };
            // A tag is a pair of strings. The node is one, or a list of them.
            let strings = marks.node_parts().into_iter().flat_map(|part| match part.node_parts() {
                inner if inner.is_empty() => vec![part],
                inner => inner,
            });
            let strings: Vec<String> = strings.map(Value::metadata_text).collect();
            let mut tags = Vec::new();
            for [prefix, suffix] in strings.as_chunks().0 {
                let own = [prefix.as_str()];
                let spellings = if prefixes.contains(&own[0]) { prefixes } else { &own };
                for tag in spellings.iter().map(|prefix| node(vec![string(prefix), string(suffix)]))
                {
                    if !tags.contains(&tag) {
                        tags.push(tag);
                    }
                }
            }
            let list = llvm!(LLVMMetadataAsValue(context, node(tags)));
            llvm!(LLVMSetMetadata(fence.raw, kind, list));
        }
    }

    /// The C API cannot remove a module flag, so it becomes one that nothing reads.
    pub(crate) fn disable_flag(&self, key: &str) {
        let (context, list) = (self.context.raw, c"llvm.module.flags".as_ptr());
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.raw, list));
        let mut flags = vec![ptr::null_mut(); count as usize];
        llvm!(LLVMGetNamedMetadataOperands(self.raw, list, flags.as_mut_ptr()));
        for flag in flags.into_iter().filter_map(Value::new) {
            if matches!(flag.node_parts()[..], [_, name, _] if name.metadata_text() == key) {
                let unused = format!("ukforge.ignored.{key}");
                let name =
                    llvm!(LLVMMDStringInContext2(context, unused.as_ptr().cast(), unused.len()));
                // The value too, since all modules of a link must agree on it.
                for index in [1, 2] {
                    llvm!(LLVMReplaceMDNodeOperandWith(flag.raw, index, name));
                }
            }
        }
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        llvm!(LLVMGetNamedMetadataNumOperands(self.raw, c"llvm.dbg.cu".as_ptr())) > 0
    }

    pub(crate) fn set_data_layout(&mut self, layout: &str) {
        llvm!(LLVMSetDataLayout(self.raw, c_string(layout).as_ptr()));
    }

    /// Deletes `old`, so only a method that has the module to itself may call this.
    fn replace(
        &self,
        old: Value<'_>,
        build: impl FnOnce(sys::LLVMBuilderRef) -> sys::LLVMValueRef,
    ) {
        let builder = llvm!(LLVMCreateBuilderInContext(self.context.raw));
        llvm!(LLVMPositionBuilderBefore(builder, old.raw));
        let new = build(builder);
        llvm!(LLVMDisposeBuilder(builder));
        llvm!(LLVMReplaceAllUsesWith(old.raw, new));
        llvm!(LLVMInstructionEraseFromParent(old.raw));
    }

    /// The same holds for this.
    fn delete_if_unused(&self, function: Value<'_>) {
        if function.users().next().is_none() {
            llvm!(LLVMDeleteFunction(function.raw));
        }
    }
}

impl Value<'_> {
    /// Empty unless this is a string of metadata.
    pub(super) fn metadata_text(self) -> String {
        counted_text(|length| llvm!(LLVMGetMDString(self.raw, length)))
    }
}
