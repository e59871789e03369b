//! Basic blocks, operands and loop marks.

use std::{iter, ptr};

use super::{Module, Type, Value, llvm, llvm_sys as sys};

const PRIVATE_ADDRESS_SPACE: u32 = 5;
const LOOP_METADATA: &str = "llvm.loop";

/// What an instruction does, as far as following a pointer has to know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    /// It gives one of its operands, perhaps with an offset.
    Forward,
    Store,
    AddressSpaceCast,
    PointerToInteger,
    Other,
}

impl<'module> Value<'module> {
    /// A function's basic blocks.
    pub(crate) fn basic_blocks(self) -> impl Iterator<Item = Self> {
        let present = |block: sys::LLVMBasicBlockRef| (!block.is_null()).then_some(block);
        let first = self.is_function().then(|| llvm!(LLVMGetFirstBasicBlock(self.raw)));
        let next = move |&block: &_| present(llvm!(LLVMGetNextBasicBlock(block)));
        iter::successors(first.and_then(present), next)
            .filter_map(|block| Self::new(llvm!(LLVMBasicBlockAsValue(block))))
    }

    /// A basic block's instructions.
    pub(crate) fn body(self) -> impl Iterator<Item = Self> {
        let block = (llvm!(LLVMValueIsBasicBlock(self.raw)) != 0)
            .then(|| llvm!(LLVMValueAsBasicBlock(self.raw)));
        let first = block.and_then(|block| Self::new(llvm!(LLVMGetFirstInstruction(block))));
        iter::successors(first, |value| Self::new(llvm!(LLVMGetNextInstruction(value.raw))))
    }

    pub(super) fn opcode(self) -> Option<sys::LLVMOpcode> {
        Self::new(llvm!(LLVMIsAInstruction(self.raw)))?;
        Some(llvm!(LLVMGetInstructionOpcode(self.raw)))
    }

    /// An instruction's operands, among which are the blocks that it branches to.
    pub(crate) fn inputs(self) -> impl Iterator<Item = Self> {
        let count = self.opcode().map_or(0, |_| llvm!(LLVMGetNumOperands(self.raw)) as u32);
        (0..count).filter_map(move |index| Self::new(llvm!(LLVMGetOperand(self.raw, index))))
    }

    /// For a phi, the block that each operand comes from.
    pub(crate) fn incoming_blocks(self) -> impl Iterator<Item = Self> {
        let is_phi = self.opcode() == Some(sys::LLVMPHI);
        let count = if is_phi { llvm!(LLVMCountIncoming(self.raw)) } else { 0 };
        (0..count).filter_map(move |index| {
            let block = llvm!(LLVMGetIncomingBlock(self.raw, index));
            Self::new(llvm!(LLVMBasicBlockAsValue(block)))
        })
    }

    pub(crate) fn operation(self) -> Operation {
        match self.opcode() {
            Some(sys::LLVMGetElementPtr | sys::LLVMPHI | sys::LLVMSelect | sys::LLVMFreeze) => {
                Operation::Forward
            }
            Some(sys::LLVMStore) => Operation::Store,
            Some(sys::LLVMAddrSpaceCast) => Operation::AddressSpaceCast,
            Some(sys::LLVMPtrToInt) => Operation::PointerToInteger,
            _ => Operation::Other,
        }
    }

    /// LLVM 23 numbers its branches anew, so their opcodes cannot tell.
    fn is_terminator(self) -> bool {
        self.opcode().is_some() && !llvm!(LLVMIsATerminatorInst(self.raw)).is_null()
    }

    /// Whether an instruction's opcode, atomic operation or type came after the bindings' headers.
    pub(crate) fn is_newer_than_bindings(self) -> bool {
        let has_new_type =
            llvm!(LLVMGetTypeKind(self.own_type().element().raw)) > sys::LLVMTargetExtTypeKind;
        has_new_type
            || match self.opcode() {
                Some(sys::LLVMAtomicRMW) => {
                    llvm!(LLVMGetAtomicRMWBinOp(self.raw)) > sys::LLVMAtomicRMWBinOpUDecWrap
                }
                opcode => opcode > Some(sys::LLVMFreeze) && !self.is_terminator(),
            }
    }

    pub(crate) fn is_alloca(self) -> bool {
        self.opcode() == Some(sys::LLVMAlloca)
    }

    /// Whether it adds a constant to an address, which a load or a store does for free.
    pub(crate) fn is_constant_offset(self) -> bool {
        self.opcode() == Some(sys::LLVMGetElementPtr)
            && self.inputs().skip(1).all(Self::is_constant)
    }

    /// Whether it picks an element of a local array with a variable. LLVM makes vectors of some.
    pub(crate) fn indexes_local_array(self) -> bool {
        match self.opcode() {
            Some(sys::LLVMGetElementPtr) => {
                llvm!(LLVMGetTypeKind(self.own_type().raw)) == sys::LLVMPointerTypeKind
                    && llvm!(LLVMGetPointerAddressSpace(self.own_type().raw))
                        == PRIVATE_ADDRESS_SPACE
                    && !self.is_constant_offset()
            }
            Some(sys::LLVMExtractElement | sys::LLVMInsertElement) => {
                self.inputs().last().is_some_and(|index| !index.is_constant())
            }
            _ => false,
        }
    }

    /// Whether it is the branch back of a loop that LLVM is told not to unroll.
    pub(crate) fn forbids_unrolling(self) -> bool {
        if !self.is_terminator() {
            return false;
        }
        let context = llvm!(LLVMGetTypeContext(self.own_type().raw));
        let (name, length) = (LOOP_METADATA.as_ptr().cast(), LOOP_METADATA.len() as u32);
        let kind = llvm!(LLVMGetMDKindIDInContext(context, name, length));
        let marks = Self::new(llvm!(LLVMGetMetadata(self.raw, kind))).map(Self::node_parts);
        marks
            .into_iter()
            .flatten()
            .flat_map(Self::node_parts)
            .any(|part| part.metadata_text() == "llvm.loop.unroll.disable")
    }

    /// Removes all marks from a loop that [`Self::forbids_unrolling`]. They are only hints.
    pub(crate) fn allow_unrolling(self) {
        if self.forbids_unrolling() {
            self.remove_metadata(LOOP_METADATA);
        }
    }

    pub(super) fn node_parts(self) -> Vec<Self> {
        if llvm!(LLVMIsAMDNode(self.raw)).is_null() {
            return Vec::new();
        }
        let mut parts = vec![ptr::null_mut(); llvm!(LLVMGetMDNodeNumOperands(self.raw)) as usize];
        llvm!(LLVMGetMDNodeOperands(self.raw, parts.as_mut_ptr()));
        parts.into_iter().filter_map(Self::new).collect()
    }
}

impl Module<'_> {
    /// The bits in a value of this type, which is 0 for one with no size.
    pub(crate) fn bits_in(&self, type_: Type<'_>) -> u64 {
        if llvm!(LLVMTypeIsSized(type_.raw)) == 0 {
            return 0;
        }
        let layout = llvm!(LLVMGetModuleDataLayout(self.raw));
        llvm!(LLVMSizeOfTypeInBits(layout, type_.raw))
    }
}
