//! What generated code may be limited in.

use std::fmt;

use super::wire::messages;

messages! {
    /// Something that a kernel's code takes, and that can be limited.
    #[derive(Copy, PartialOrd, Ord)]
    #[non_exhaustive]
    pub enum Resource {
        /// Vector registers per lane, accumulation registers included.
        Vgprs,
        /// Scalar registers.
        Sgprs,
        /// Spilt registers, vector and scalar.
        Spills,
        /// Bytes of scratch memory per lane. A stack that is sized at run time is over any limit.
        Scratch,
        /// Bytes of machine code, less any functions that are not inlined.
        CodeSize,
    }

    /// One limit that one kernel or ukernel is over.
    #[non_exhaustive]
    pub struct Excess {
        /// The kernel or ukernel.
        pub function: String,
        /// What it takes too much of.
        pub resource: Resource,
        /// How much it takes, or `u64::MAX` if that has no bound.
        pub used: u64,
        /// How much it may take.
        pub limit: u64,
    }
}

impl Resource {
    #[doc(hidden)]
    pub const ALL: [Self; 5] =
        [Self::Vgprs, Self::Sgprs, Self::Spills, Self::Scratch, Self::CodeSize];

    /// Its limit's key in `arch.toml`, and flag on the command line.
    pub fn setting(self) -> &'static str {
        self.words().0
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Vgprs => ("max-vgprs", "VGPRs"),
            Self::Sgprs => ("max-sgprs", "SGPRs"),
            Self::Spills => ("max-spills", "spills"),
            Self::Scratch => ("max-scratch", "bytes of scratch"),
            Self::CodeSize => ("max-code-size", "bytes of code"),
        }
    }
}

impl Excess {
    #[doc(hidden)]
    pub fn new(function: String, resource: Resource, used: u64, limit: u64) -> Self {
        Self { function, resource, used, limit }
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { function, used, limit, .. }, (setting, unit)) = (self, self.resource.words());
        match used {
            &u64::MAX => write!(f, "`{function}` has a stack that is sized at run time")?,
            _ => write!(f, "`{function}` has {used} {unit}")?,
        }
        write!(f, ", and `{setting}` is {limit}")
    }
}
