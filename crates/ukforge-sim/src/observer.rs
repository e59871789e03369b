//! How checks and traces watch a workgroup. An observer never changes a result.

use crate::{
    error::{Outcome, Stop},
    isa::{Instruction, access::Located},
    state::{Register, State},
    statistics::Counts,
};

/// One for each thread, which sees that thread's workgroups one after another.
pub(crate) trait Observer<'code> {
    fn start_group(&mut self, _group: [u32; 3]) {}

    /// `written` are the registers that the hardware has set.
    fn start_wave(&mut self, _state: &State, _written: &[Register]) {}

    /// An access has been located by now, but nothing has changed.
    fn before(&mut self, _event: &Event<'code, '_>, _findings: &mut Findings) {}

    fn after(&mut self, event: &Event<'code, '_>, findings: &mut Findings);

    /// All waves have met at a barrier, or ended.
    fn barrier(&mut self, _findings: &mut Findings) {}
}

/// One wave at one instruction.
pub(crate) struct Event<'code, 'now> {
    pub(crate) wave: usize,
    /// The instruction's place in the code.
    pub(crate) index: usize,
    pub(crate) instruction: &'code Instruction,
    pub(crate) state: &'now State,
    pub(crate) lds: &'now [u8],
    /// Where it points, if it is an access or a copy.
    pub(crate) located: &'now Located,
}

/// What has been found, and not yet dealt with.
pub(crate) struct Findings {
    pub(crate) counts: Counts,
    pub(crate) stops: Vec<Stop>,
}

impl Findings {
    #[inline]
    pub(crate) fn note(&mut self, outcome: Outcome) {
        if let Err(stop) = outcome {
            self.stops.push(*stop);
        }
    }
}
