//! The price of a remedy: what it does to the generated code.

use std::fmt;

use serde::{Deserialize, Serialize};
use ukforge_hsaco::Kernel;

/// This much scratch, or this many spills, is not worth a slower compilation to avoid.
const SMALL_SCRATCH_BYTES: u64 = 256;
const FEW_SPILLS: u64 = 64;

/// The quality of generated code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Code {
    pub vgprs: u32,
    pub sgprs: u32,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    pub scratch_bytes: u64,
    pub code_bytes: u64,
}

/// Of several kernels: the largest need for registers and scratch, and all spills and code.
pub fn code_of<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> Option<Code> {
    kernels.into_iter().fold(None, |so_far: Option<Code>, kernel| {
        let so_far = so_far.unwrap_or_default();
        Some(Code {
            vgprs: so_far.vgprs.max(kernel.vgprs),
            sgprs: so_far.sgprs.max(kernel.sgprs),
            vgpr_spills: so_far.vgpr_spills.saturating_add(kernel.vgpr_spills),
            sgpr_spills: so_far.sgpr_spills.saturating_add(kernel.sgpr_spills),
            scratch_bytes: so_far.scratch_bytes.max(kernel.scratch_bytes),
            code_bytes: so_far.code_bytes + kernel.code_bytes,
        })
    })
}

/// Whether it has over twice the scratch or the vector spills of `other`, and not just a few more.
pub fn is_much_worse(code: Option<Code>, other: Option<Code>) -> bool {
    code.zip(other).is_some_and(|(code, other)| {
        code.scratch_bytes > 2 * other.scratch_bytes + SMALL_SCRATCH_BYTES
            || u64::from(code.vgpr_spills) > 2 * u64::from(other.vgpr_spills) + FEW_SPILLS
    })
}

/// Whether no other code could be much better.
pub fn is_clean(code: Option<Code>) -> bool {
    !is_much_worse(code, Some(Code::default()))
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spills = u64::from(self.vgpr_spills) + u64::from(self.sgpr_spills);
        write!(f, "{spills} spills and {} bytes of scratch", self.scratch_bytes)
    }
}
