//! The jobs of a link whose kernels are generated apart.

use super::{Link, messages};

messages! {
    /// Does a link up to the optimiser, or for some modules through it, and cuts the result into pieces.
    pub struct Partition {
        pub link: Link,
    }

    /// The answer to [`Partition`].
    pub struct Partitioned {
        /// In link order. There are none if the module has to stay whole.
        pub pieces: Vec<KernelPiece>,
        /// The symbol for each name expression, in order.
        pub lowered_names: Vec<String>,
        /// What was not split, and why.
        pub notes: Vec<String>,
    }

    /// A kernel with what it reaches, or what the kernels have in common.
    pub struct KernelPiece {
        pub kernels: Vec<String>,
        /// The ukernel functions in it, to which no call may remain.
        pub called: Vec<String>,
        /// The variables that it leaves to the common piece.
        pub shared: Vec<String>,
        pub is_optimised: bool,
        /// Textual IR, which does not depend on the other pieces' code.
        pub text: String,
    }

    /// Optimises a piece if need be, and gives a relocatable object.
    pub struct GeneratePiece {
        /// The link, without its modules.
        pub link: Link,
        pub piece: KernelPiece,
    }

    /// Makes a code object of relocatable ones.
    pub struct JoinPieces {
        /// In link order.
        pub objects: Vec<Vec<u8>>,
    }
}
