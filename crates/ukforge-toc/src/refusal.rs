//! Why a ukernel cannot be lowered.

use core::fmt;

use crate::{Arch, ArchSet, Feature, LlvmVersion, WaveSize, target::sign};

/// Why a ukernel cannot be used. This is a normal answer: the caller falls back to its own code.
///
/// It displays as a clause that follows the ukernel's name, which the caller already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// No arch has a ukernel of this name.
    UnknownUkernel,
    /// The ukernel exists, but for other archs.
    NotOnArch {
        /// The arch that was asked for.
        arch: Arch,
        /// The archs that have the ukernel.
        available_on: ArchSet,
    },
    /// Nothing at all was built for the arch, or for its generic arch.
    ArchNotEmbedded {
        /// The arch that was asked for.
        arch: Arch,
        /// The archs that were built.
        embedded: ArchSet,
    },
    /// The ukernel was built for the other wave size.
    WaveSize {
        /// The ukernel's wave size.
        built_for: WaveSize,
        /// The consumer's wave size.
        wanted: WaveSize,
    },
    /// The ukernel was built for a mode that the consumer does not promise.
    TargetFeature {
        /// The feature that differs.
        feature: Feature,
        /// Whether the ukernel needs it on.
        built_for: bool,
        /// The consumer's setting; `None` if its code must run either way.
        wanted: Option<bool>,
    },
    /// The consumer's LLVM is too old to read the bitcode.
    NewerBitcode {
        /// The LLVM that wrote the bitcode, or that it was written for.
        producer: LlvmVersion,
        /// The consumer's major version.
        consumer_major: u32,
    },
}

impl Refusal {
    /// A stable name for the kind of refusal, such as `not-on-arch`, for logs and scripts.
    pub const fn code(&self) -> &'static str {
        match self {
            Self::UnknownUkernel => "unknown-ukernel",
            Self::NotOnArch { .. } => "not-on-arch",
            Self::ArchNotEmbedded { .. } => "arch-not-embedded",
            Self::WaveSize { .. } => "wave-size",
            Self::TargetFeature { .. } => "target-feature",
            Self::NewerBitcode { .. } => "newer-bitcode",
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::UnknownUkernel => f.write_str("no arch has a ukernel of this name"),
            Self::NotOnArch { arch, available_on } => {
                write!(f, "not available on {arch}, only on {available_on}")
            }
            Self::ArchNotEmbedded { arch, embedded } => {
                write!(f, "{arch} is not among the archs that were built ({embedded})")
            }
            Self::WaveSize { built_for, wanted } => {
                write!(f, "built for {built_for}, but the target is {wanted}")
            }
            Self::TargetFeature { feature, built_for, wanted } => {
                write!(f, "built for {feature}{}, but the target ", sign(built_for))?;
                match wanted {
                    Some(on) => write!(f, "has {feature}{}", sign(on)),
                    None => write!(f, "leaves {feature} open"),
                }
            }
            Self::NewerBitcode { producer, consumer_major } if producer.major == consumer_major => {
                write!(
                    f,
                    "written for LLVM {producer}, which a snapshot of that version may not read"
                )
            }
            Self::NewerBitcode { producer, consumer_major } => {
                write!(f, "written for LLVM {producer}, which LLVM {consumer_major} cannot read")
            }
        }
    }
}

impl core::error::Error for Refusal {}
