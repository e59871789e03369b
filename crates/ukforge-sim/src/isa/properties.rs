//! What the checks and a timing model need to know about an instruction, apart from what it does.

use super::{Machine, Uses, syntax::Syntax};

#[derive(Default)]
pub(crate) struct Properties {
    pub(crate) text: String,
}

impl Properties {
    /// `halves` holds the instruction, or both of a dual-issue pair.
    pub(super) fn of(_halves: &[Syntax<'_>], _uses: &Uses, _machine: Machine) -> Self {
        Self::default()
    }
}
