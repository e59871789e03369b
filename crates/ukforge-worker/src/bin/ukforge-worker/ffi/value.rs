//! Values and types. A question that does not suit a value's kind gets a neutral answer.

use std::{fmt, iter, marker::PhantomData, ptr};

use super::{c_string, counted_text, llvm, llvm_sys as sys, take_message};

const FUNCTION_INDEX: u32 = u32::MAX;
const LDS_ADDRESS_SPACE: u32 = 3;

/// A function, variable, constant or instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Value<'module> {
    pub(super) raw: sys::LLVMValueRef,
    module: PhantomData<&'module ()>,
}

impl<'module> Value<'module> {
    pub(super) fn new(raw: sys::LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self { raw, module: PhantomData })
    }

    pub(crate) fn name(self) -> String {
        counted_text(|length| llvm!(LLVMGetValueName2(self.raw, length)))
    }

    pub(crate) fn rename(self, name: &str) {
        llvm!(LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()));
    }

    pub(crate) fn own_type(self) -> Type<'module> {
        Type::new(llvm!(LLVMTypeOf(self.raw)))
    }

    pub(crate) fn users(self) -> impl Iterator<Item = Self> {
        let present = |edge: sys::LLVMUseRef| (!edge.is_null()).then_some(edge);
        let first = present(llvm!(LLVMGetFirstUse(self.raw)));
        let edges = iter::successors(first, move |&edge| present(llvm!(LLVMGetNextUse(edge))));
        edges.filter_map(|edge| Self::new(llvm!(LLVMGetUser(edge))))
    }

    pub(crate) fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.raw)) != 0
    }

    /// Whether it is `undef` or `poison`.
    pub(crate) fn is_undefined(self) -> bool {
        llvm!(LLVMIsUndef(self.raw)) != 0
    }

    /// The value of an integer constant. A `bool` is never signed.
    pub(crate) fn as_integer(self, signed: bool) -> Option<i64> {
        Self::new(llvm!(LLVMIsAConstantInt(self.raw)))?;
        match self.own_type().integer_bits()? {
            2..=64 if signed => Some(llvm!(LLVMConstIntGetSExtValue(self.raw))),
            ..=64 => Some(llvm!(LLVMConstIntGetZExtValue(self.raw)) as i64),
            _ => None,
        }
    }

    pub(crate) fn is_symbol(self) -> bool {
        !llvm!(LLVMIsAGlobalValue(self.raw)).is_null()
    }

    pub(crate) fn is_variable(self) -> bool {
        !llvm!(LLVMIsAGlobalVariable(self.raw)).is_null()
    }

    pub(crate) fn is_function(self) -> bool {
        !llvm!(LLVMIsAFunction(self.raw)).is_null()
    }

    pub(super) fn is_call(self) -> bool {
        !llvm!(LLVMIsACallInst(self.raw)).is_null()
    }
}

/// Functions and variables.
impl Value<'_> {
    pub(crate) fn is_declaration(self) -> bool {
        self.is_symbol() && llvm!(LLVMIsDeclaration(self.raw)) != 0
    }

    /// Whether this is a definition that other modules can count on.
    pub(crate) fn is_exported(self) -> bool {
        self.is_symbol()
            && !self.is_declaration()
            && matches!(
                llvm!(LLVMGetLinkage(self.raw)),
                sys::LLVMExternalLinkage
                    | sys::LLVMWeakAnyLinkage
                    | sys::LLVMWeakODRLinkage
                    | sys::LLVMCommonLinkage
            )
    }

    pub(crate) fn is_local(self) -> bool {
        self.is_symbol()
            && matches!(
                llvm!(LLVMGetLinkage(self.raw)),
                sys::LLVMInternalLinkage | sys::LLVMPrivateLinkage
            )
    }

    pub(crate) fn is_hidden(self) -> bool {
        self.is_symbol() && llvm!(LLVMGetVisibility(self.raw)) == sys::LLVMHiddenVisibility
    }

    /// The function or variable whose address a variable starts out with.
    pub(crate) fn initial_symbol(self) -> Option<Self> {
        let mut value =
            self.is_variable().then(|| Self::new(llvm!(LLVMGetInitializer(self.raw))))??;
        while !llvm!(LLVMIsAConstantExpr(value.raw)).is_null()
            && llvm!(LLVMGetConstOpcode(value.raw)) == sys::LLVMAddrSpaceCast
        {
            value = Self::new(llvm!(LLVMGetOperand(value.raw, 0)))?;
        }
        value.is_symbol().then_some(value)
    }

    /// Makes a definition local to its module.
    pub(crate) fn internalize(self) {
        let is_definition = self.is_symbol() && !self.is_declaration();
        if is_definition && llvm!(LLVMGetLinkage(self.raw)) != sys::LLVMPrivateLinkage {
            llvm!(LLVMSetLinkage(self.raw, sys::LLVMInternalLinkage));
            if self.is_function() || self.is_variable() {
                llvm!(LLVMSetComdat(self.raw, ptr::null_mut()));
            }
        }
    }

    /// Makes a definition visible to other modules and to the host.
    pub(crate) fn export(self) {
        if self.is_symbol() {
            llvm!(LLVMSetLinkage(self.raw, sys::LLVMExternalLinkage));
            llvm!(LLVMSetVisibility(self.raw, sys::LLVMProtectedVisibility));
        }
    }

    pub(crate) fn is_writable(self) -> bool {
        self.is_variable() && llvm!(LLVMIsGlobalConstant(self.raw)) == 0
    }

    pub(crate) fn is_in_lds(self) -> bool {
        self.is_variable()
            && llvm!(LLVMGetPointerAddressSpace(self.own_type().raw)) == LDS_ADDRESS_SPACE
    }

    /// Turns the declaration of an integer variable into a local constant.
    pub(crate) fn define_as(self, value: i64) {
        if !self.is_variable() {
            return;
        }
        if let Some(constant) = Type::new(llvm!(LLVMGlobalGetValueType(self.raw))).integer(value) {
            llvm!(LLVMSetInitializer(self.raw, constant.raw));
            llvm!(LLVMSetGlobalConstant(self.raw, 1));
            self.internalize();
        }
    }
}

/// Functions and calls.
impl<'module> Value<'module> {
    /// The type that a function has, or that a call gives its callee.
    pub(crate) fn function_type(self) -> Option<Type<'module>> {
        if self.is_function() {
            return Some(Type::new(llvm!(LLVMGlobalGetValueType(self.raw))));
        }
        self.is_call().then(|| Type::new(llvm!(LLVMGetCalledFunctionType(self.raw))))
    }

    /// LLVM's number for the calling convention, which is 0 for C's.
    pub(crate) fn calling_convention(self) -> u32 {
        if self.is_function() {
            llvm!(LLVMGetFunctionCallConv(self.raw))
        } else if self.is_call() {
            llvm!(LLVMGetInstructionCallConv(self.raw))
        } else {
            sys::LLVMCCallConv
        }
    }

    pub(crate) fn is_kernel(self) -> bool {
        self.calling_convention() == sys::LLVMAMDGPUKERNELCallConv
    }

    pub(crate) fn instructions(self) -> impl Iterator<Item = Self> {
        let present = |block: sys::LLVMBasicBlockRef| (!block.is_null()).then_some(block);
        let first = self.is_function().then(|| llvm!(LLVMGetFirstBasicBlock(self.raw)));
        let next = move |&block: &_| present(llvm!(LLVMGetNextBasicBlock(block)));
        iter::successors(first.and_then(present), next).flat_map(|block| {
            let first = Self::new(llvm!(LLVMGetFirstInstruction(block)));
            iter::successors(first, |value| Self::new(llvm!(LLVMGetNextInstruction(value.raw))))
        })
    }

    pub(crate) fn callee(self) -> Option<Self> {
        self.is_call().then(|| Self::new(llvm!(LLVMGetCalledValue(self.raw))))?
    }

    /// An intrinsic's name, without the types that it is overloaded on.
    pub(crate) fn intrinsic_name(self) -> Option<String> {
        let id = self
            .is_function()
            .then(|| llvm!(LLVMGetIntrinsicID(self.raw)))
            .filter(|&id| id != 0)?;
        let name = self.name();
        let mut starts = name.match_indices('.').map(|(end, _)| &name[..end]).chain([&*name]);
        let is_own =
            |start: &&str| llvm!(LLVMLookupIntrinsicID(start.as_ptr().cast(), start.len())) == id;
        starts.find(is_own).map(String::from)
    }

    pub(crate) fn is_inline_assembly(self) -> bool {
        !llvm!(LLVMIsAInlineAsm(self.raw)).is_null()
    }

    pub(crate) fn assembly_text(self) -> Option<String> {
        self.is_inline_assembly()
            .then(|| counted_text(|length| llvm!(LLVMGetInlineAsmAsmString(self.raw, length))))
    }

    /// Removes an instruction's metadata of one kind.
    pub(crate) fn remove_metadata(self, kind: &str) {
        if !llvm!(LLVMIsAInstruction(self.raw)).is_null() {
            let (context, length) = (self.own_type().context(), kind.len() as u32);
            let kind = llvm!(LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), length));
            llvm!(LLVMSetMetadata(self.raw, kind, ptr::null_mut()));
        }
    }

    /// What a `ret` returns.
    pub(crate) fn returned_value(self) -> Option<Self> {
        Self::new(llvm!(LLVMIsAReturnInst(self.raw)))?;
        (llvm!(LLVMGetNumOperands(self.raw)) == 1)
            .then(|| Self::new(llvm!(LLVMGetOperand(self.raw, 0))))?
    }

    pub(crate) fn attribute(self, key: &str) -> Option<String> {
        let (key, length) = (key.as_ptr().cast(), key.len() as u32);
        let found = self
            .is_function()
            .then(|| llvm!(LLVMGetStringAttributeAtIndex(self.raw, FUNCTION_INDEX, key, length)))
            .filter(|found| !found.is_null())?;
        Some(counted_text(|length| llvm!(LLVMGetStringAttributeValue(found, length))))
    }

    /// Sets a string attribute of a function, or removes it.
    pub(crate) fn set_attribute(self, key: &str, value: Option<&str>) {
        if !self.is_function() {
            return;
        }
        let (key, key_length) = (key.as_ptr().cast(), key.len() as u32);
        llvm!(LLVMRemoveStringAttributeAtIndex(self.raw, FUNCTION_INDEX, key, key_length));
        if let Some(value) = value {
            let (context, length) = (self.own_type().context(), value.len() as u32);
            let value = value.as_ptr().cast();
            let attribute =
                llvm!(LLVMCreateStringAttribute(context, key, key_length, value, length));
            llvm!(LLVMAddAttributeAtIndex(self.raw, FUNCTION_INDEX, attribute));
        }
    }

    /// Whether a function has one of LLVM's own attributes, such as `noinline`.
    pub(crate) fn has_flag(self, name: &str) -> bool {
        self.is_function()
            && !llvm!(LLVMGetEnumAttributeAtIndex(self.raw, FUNCTION_INDEX, flag_kind(name)))
                .is_null()
    }

    pub(crate) fn set_flag(self, name: &str, on: bool) {
        if !self.is_function() {
            return;
        }
        if on {
            let flag =
                llvm!(LLVMCreateEnumAttribute(self.own_type().context(), flag_kind(name), 0));
            llvm!(LLVMAddAttributeAtIndex(self.raw, FUNCTION_INDEX, flag));
        } else {
            llvm!(LLVMRemoveEnumAttributeAtIndex(self.raw, FUNCTION_INDEX, flag_kind(name)));
        }
    }
}

pub(super) fn flag_kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(c_string(name).as_ptr(), name.len()))
}

#[derive(Clone, Copy)]
pub(crate) struct Type<'module> {
    pub(super) raw: sys::LLVMTypeRef,
    module: PhantomData<&'module ()>,
}

impl<'module> Type<'module> {
    pub(super) fn new(raw: sys::LLVMTypeRef) -> Self {
        Self { raw, module: PhantomData }
    }

    fn context(self) -> sys::LLVMContextRef {
        llvm!(LLVMGetTypeContext(self.raw))
    }

    fn kind(self) -> sys::LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.raw))
    }

    /// A vector's element type. Any other type is its own.
    pub(crate) fn element(self) -> Self {
        let is_vector = self.kind() == sys::LLVMVectorTypeKind;
        if is_vector { Self::new(llvm!(LLVMGetElementType(self.raw))) } else { self }
    }

    pub(crate) fn is_pointer(self) -> bool {
        self.kind() == sys::LLVMPointerTypeKind
    }

    pub(crate) fn is_aggregate(self) -> bool {
        matches!(self.kind(), sys::LLVMStructTypeKind | sys::LLVMArrayTypeKind)
    }

    pub(crate) fn is_void(self) -> bool {
        self.kind() == sys::LLVMVoidTypeKind
    }

    pub(crate) fn integer_bits(self) -> Option<u32> {
        (self.kind() == sys::LLVMIntegerTypeKind).then(|| llvm!(LLVMGetIntTypeWidth(self.raw)))
    }

    /// A constant of this type, if it is an integer type that holds `value`, signed or unsigned.
    pub(crate) fn integer(self, value: i64) -> Option<Value<'module>> {
        let bits = self.integer_bits().filter(|&bits| bits <= 64)?;
        let fits = (-(1_i128 << (bits - 1))..1 << bits).contains(&value.into());
        fits.then(|| Value::new(llvm!(LLVMConstInt(self.raw, value as u64, (value < 0).into()))))?
    }

    pub(crate) fn is_variadic(self) -> bool {
        self.kind() == sys::LLVMFunctionTypeKind && llvm!(LLVMIsFunctionVarArg(self.raw)) != 0
    }

    /// For a function type, the result and then the parameters. For a struct, its fields.
    pub(crate) fn parts(self) -> Vec<Self> {
        let mut parts = vec![ptr::null_mut(); llvm!(LLVMGetNumContainedTypes(self.raw)) as usize];
        llvm!(LLVMGetSubtypes(self.raw, parts.as_mut_ptr()));
        parts.into_iter().map(Self::new).collect()
    }
}

/// LLVM's notation, with structs spelt out, since their names differ between modules.
impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = self.parts().iter().map(ToString::to_string).collect();
        match self.kind() {
            sys::LLVMStructTypeKind => write!(f, "{{ {} }}", parts.join(", ")),
            sys::LLVMArrayTypeKind => {
                write!(f, "[{} x {}]", llvm!(LLVMGetArrayLength2(self.raw)), parts[0])
            }
            _ => f.write_str(&take_message(llvm!(LLVMPrintTypeToString(self.raw)))),
        }
    }
}
