//! Basic blocks, and what their instructions do.

use std::ptr;

use super::{Value, linked_list, llvm_sys::*};

const PRIVATE_ADDRESS_SPACE: u32 = 5;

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

// The opcodes keep the names that they have in C.
#[allow(non_upper_case_globals)]
impl Value<'_> {
    /// A function's basic blocks.
    pub(crate) fn basic_blocks(self) -> impl Iterator<Item = Self> {
        // SAFETY: only a function is asked, and its blocks live as long as it does.
        unsafe {
            let first = self.is_function().then(|| LLVMGetFirstBasicBlock(self.raw));
            linked_list(first.unwrap_or(ptr::null_mut()), |block| LLVMGetNextBasicBlock(block))
                .filter_map(|block| Self::new(LLVMBasicBlockAsValue(block)))
        }
    }

    /// A basic block's instructions.
    pub(crate) fn body(self) -> impl Iterator<Item = Self> {
        // SAFETY: only a block is asked, and its instructions live as long as it does.
        unsafe {
            let block = self.is_basic_block().then(|| LLVMValueAsBasicBlock(self.raw));
            let first = block.map_or(ptr::null_mut(), |block| LLVMGetFirstInstruction(block));
            Self::list(first, LLVMGetNextInstruction)
        }
    }

    /// A function's instructions.
    pub(crate) fn instructions(self) -> impl Iterator<Item = Self> {
        self.basic_blocks().flat_map(Self::body)
    }

    /// What a function calls, once for each call.
    pub(crate) fn callees(self) -> impl Iterator<Item = Self> {
        self.instructions().filter_map(Self::callee)
    }

    pub(super) fn opcode(self) -> Option<LLVMOpcode> {
        // SAFETY: only an instruction is asked.
        self.is_instruction().then(|| unsafe { LLVMGetInstructionOpcode(self.raw) })
    }

    /// An instruction's operands, among which are the blocks that it branches to.
    pub(crate) fn inputs(self) -> impl Iterator<Item = Self> {
        self.is_instruction().then(|| self.operands()).into_iter().flatten()
    }

    /// For a phi, the block that each operand comes from.
    pub(crate) fn incoming_blocks(self) -> impl Iterator<Item = Self> {
        // SAFETY: only a phi is asked, and only for the blocks that it counts.
        unsafe {
            let count =
                if self.opcode() == Some(LLVMPHI) { LLVMCountIncoming(self.raw) } else { 0 };
            let blocks = (0..count).map(move |index| LLVMGetIncomingBlock(self.raw, index));
            blocks.filter_map(|block| Self::new(LLVMBasicBlockAsValue(block)))
        }
    }

    pub(crate) fn operation(self) -> Operation {
        match self.opcode() {
            Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze) => Operation::Forward,
            Some(LLVMStore) => Operation::Store,
            Some(LLVMAddrSpaceCast) => Operation::AddressSpaceCast,
            Some(LLVMPtrToInt) => Operation::PointerToInteger,
            _ => Operation::Other,
        }
    }

    /// Whether an instruction's opcode, atomic operation or type came after the bindings' headers.
    pub(crate) fn is_newer_than_bindings(self) -> bool {
        let is_new_operation = match self.opcode() {
            Some(LLVMAtomicRMW) => {
                // SAFETY: it is an `atomicrmw`.
                LLVMAtomicRMWBinOpUDecWrap < unsafe { LLVMGetAtomicRMWBinOp(self.raw) }
            }
            // LLVM 23 numbers its branches anew, so their opcodes cannot tell.
            opcode => opcode > Some(LLVMFreeze) && !self.is_terminator(),
        };
        is_new_operation || self.own_type().element().kind() > LLVMTargetExtTypeKind
    }

    pub(crate) fn is_alloca(self) -> bool {
        self.opcode() == Some(LLVMAlloca)
    }

    pub(crate) fn is_integer_comparison(self) -> bool {
        self.opcode() == Some(LLVMICmp)
    }

    /// Whether it is a binary operator, or calls an intrinsic or assembly for a value.
    pub(crate) fn is_arithmetic(self) -> bool {
        let is_opaque = |callee: Self| callee.basic_blocks().next().is_none();
        matches!(self.opcode(), Some(LLVMAdd..=LLVMXor))
            || (self.callee().is_some_and(is_opaque) && !self.own_type().is_void())
    }

    /// Whether it adds a constant to an address, which a load or a store does for free.
    pub(crate) fn is_constant_offset(self) -> bool {
        self.opcode() == Some(LLVMGetElementPtr) && self.inputs().skip(1).all(Self::is_constant)
    }

    /// Whether it picks an element of a local array with a variable. LLVM makes vectors of some.
    pub(crate) fn indexes_local_array(self) -> bool {
        match self.opcode() {
            Some(LLVMGetElementPtr) => {
                self.own_type().address_space() == Some(PRIVATE_ADDRESS_SPACE)
                    && !self.is_constant_offset()
            }
            Some(LLVMExtractElement | LLVMInsertElement) => {
                self.inputs().last().is_some_and(|index| !index.is_constant())
            }
            _ => false,
        }
    }
}
