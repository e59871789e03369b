//! What a table of contents says about one ukernel.

use core::fmt;

use crate::{Target, WaveSize, store::Store};

/// A version of LLVM. One whose `minor` is 0 is a snapshot, such as `22.0.0git`, from before the
/// first release of its major version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LlvmVersion {
    /// The first part.
    pub major: u32,
    /// The second part.
    pub minor: u32,
    /// The third part.
    pub patch: u32,
}

impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// A function that a ukernel's bitcode exports.
#[derive(Clone)]
pub struct Function {
    name: Store<str>,
    signature: Store<str>,
}

impl Function {
    #[doc(hidden)]
    pub const fn generated(name: &'static str, signature: &'static str) -> Self {
        Self { name: Store::Embedded(name), signature: Store::Embedded(signature) }
    }

    /// A function that is described at run time.
    #[cfg(feature = "alloc")]
    pub fn new(name: &str, signature: &str) -> Self {
        Self { name: Store::Shared(name.into()), signature: Store::Shared(signature.into()) }
    }

    /// The symbol.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type in LLVM's notation, such as `void (ptr, i64)`.
    pub fn signature(&self) -> &str {
        &self.signature
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.signature())
    }
}

/// One ukernel, built for one target. Cloning it does not copy the bitcode.
#[derive(Clone)]
pub struct Ukernel {
    function: Function,
    queries: Store<[Function]>,
    /// Names, each followed by a NUL.
    external: Store<str>,
    target: Target,
    llvm_version: LlvmVersion,
    hash: [u8; 32],
    bitcode: Store<[u8]>,
}

impl Ukernel {
    #[doc(hidden)]
    pub const fn generated(
        function: Function,
        queries: &'static [Function],
        target: Target,
        llvm_version: LlvmVersion,
        hash: [u8; 32],
        bitcode: &'static [u8],
    ) -> Self {
        Self::generated_with_external(function, queries, target, llvm_version, hash, bitcode, "")
    }

    /// Like `generated`, with `external` names that are each followed by a NUL.
    #[doc(hidden)]
    pub const fn generated_with_external(
        function: Function,
        queries: &'static [Function],
        target: Target,
        llvm_version: LlvmVersion,
        hash: [u8; 32],
        bitcode: &'static [u8],
        external: &'static str,
    ) -> Self {
        let (queries, bitcode) = (Store::Embedded(queries), Store::Embedded(bitcode));
        let external = Store::Embedded(external);
        Self { function, queries, external, target, llvm_version, hash, bitcode }
    }

    /// A ukernel that is read at run time. `hash` is the BLAKE3 hash of `bitcode`.
    #[cfg(feature = "alloc")]
    pub fn new(
        function: Function,
        queries: &[Function],
        target: Target,
        llvm_version: LlvmVersion,
        hash: [u8; 32],
        bitcode: &[u8],
    ) -> Self {
        let (queries, bitcode) = (Store::Shared(queries.into()), Store::Shared(bitcode.into()));
        Self {
            function,
            queries,
            external: Store::Embedded(""),
            target,
            llvm_version,
            hash,
            bitcode,
        }
    }

    /// This ukernel, with bitcode that leaves `symbols` to the consumer.
    #[cfg(feature = "alloc")]
    #[must_use]
    pub fn with_external(self, symbols: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut names = alloc::string::String::new();
        symbols.into_iter().for_each(|symbol| names.extend([symbol.as_ref(), "\0"]));
        Self { external: Store::Shared(names.into()), ..self }
    }

    /// The symbol to call.
    #[inline]
    pub fn name(&self) -> &str {
        self.function.name()
    }

    /// The function's type in LLVM's notation, such as `void (ptr, i64)`.
    pub fn signature(&self) -> &str {
        self.function.signature()
    }

    /// The `<name>_query_*` functions in the same bitcode.
    pub fn queries(&self) -> &[Function] {
        &self.queries
    }

    /// The symbols that the bitcode uses and that the consumer must define, such as those of ROCm's
    /// device libraries. There are none unless the manifest allows them with `external`.
    pub fn external(&self) -> impl Iterator<Item = &str> + Clone {
        self.external.split_terminator('\0')
    }

    /// An LLVM module that defines the ukernel and its queries, and needs no other symbols than
    /// the [`external`](Self::external) ones.
    #[inline]
    pub fn bitcode(&self) -> &[u8] {
        &self.bitcode
    }

    /// What the bitcode was built for.
    #[inline]
    pub fn target(&self) -> Target {
        self.target
    }

    /// The wave size that the bitcode was built for.
    pub fn wave_size(&self) -> WaveSize {
        self.target.wave_size()
    }

    /// The oldest LLVM that is sure to read the bitcode: the one that wrote it, or the one that the
    /// manifest had it written for.
    #[inline]
    pub fn llvm_version(&self) -> LlvmVersion {
        self.llvm_version
    }

    /// The BLAKE3 hash of the bitcode.
    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }
}

impl fmt::Debug for Ukernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ukernel")
            .field("function", &self.function)
            .field("target", &self.target)
            .field("bytes", &self.bitcode.len())
            .finish_non_exhaustive()
    }
}
