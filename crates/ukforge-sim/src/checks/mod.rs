//! Finds what hardware lets pass. No check changes a result.

mod shadow;
mod waits;

use shadow::{Shadow, Twins};
use waits::Waits;

use crate::{
    error::Stop,
    isa::{Instruction, access::Located},
    state::State,
};

/// What is known about one wave.
pub(crate) struct WaveChecks {
    pub(crate) shadow: Shadow,
    waits: Waits,
}

/// What is known about a workgroup's LDS.
pub(crate) struct GroupChecks {
    pub(crate) lds: Twins<Vec<u8>>,
}

impl WaveChecks {
    /// `filled` makes a wave's state in which every byte is the given one.
    pub(crate) fn new(filled: impl Fn(u8) -> State) -> Self {
        let shadow = Shadow::new(shadow::TWIN_BYTES.map(filled));
        Self { waits: Waits::new(shadow.registers()), shadow }
    }

    pub(crate) fn before(&mut self, instruction: &Instruction) -> Result<(), Box<Stop>> {
        self.waits.check(instruction)
    }

    /// `located` is from the last access, which may be this instruction.
    pub(crate) fn after(&mut self, instruction: &Instruction, index: usize, located: &Located) {
        self.waits.record(instruction, index, located);
    }
}

impl GroupChecks {
    pub(crate) fn new(lds_bytes: usize) -> Self {
        Self { lds: shadow::TWIN_BYTES.map(|byte| vec![byte; lds_bytes]) }
    }
}
