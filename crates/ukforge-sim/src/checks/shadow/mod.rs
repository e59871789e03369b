//! Finds values that depend on registers, LDS or scratch that were never written.
//!
//! A wave has two twins, which start with other garbage than it does. Where a twin's value differs
//! from the real one, that value depends on the garbage. So there is no rule for any instruction,
//! and no false report: masking, packing and selecting defined bits just give equal results.
//!
//! The twins only execute an instruction if one of its sources differs, or it uses scratch.

mod lds;
mod registers;

use std::fmt;

use lds::LdsTwins;
use registers::WaveTwins;

use crate::{
    FaultKind,
    error::{Outcome, Stop},
    isa::{
        Action, Workspace,
        access::{Access, Footprint, LdsCopy, Use},
        control::{Condition, Control},
    },
    memory::Memory,
    observer::Event,
    state::{Register, State},
    workgroup::Dispatch,
};

/// Two more copies of some state, which start with different garbage.
type Twins<T> = [T; 2];

/// What fills each twin. Every bit differs: one reads as zero, and the other as -1 or NaN.
const TWIN_BYTES: Twins<u8> = [0x00, 0xff];

pub(super) struct Shadow<'a> {
    dispatch: &'a Dispatch<'a>,
    memory: &'a Memory<'a>,
    waves: Vec<WaveTwins>,
    lds: LdsTwins,
    workspace: Box<Workspace>,
    /// If the twins have executed the instruction that is under way, the garbage that made them.
    suspect: Option<Origin>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Register(Register),
    Lds,
    Scratch,
}

impl<'a> Shadow<'a> {
    pub(super) fn new(dispatch: &'a Dispatch<'a>, memory: &'a Memory<'a>) -> Self {
        let (waves, lds, workspace, suspect) = Default::default();
        Self { dispatch, memory, waves, lds, workspace, suspect }
    }

    pub(super) fn start_group(&mut self) {
        self.waves.clear();
        self.lds.reset(self.dispatch.lds_bytes);
        self.suspect = None;
    }

    pub(super) fn start_wave(&mut self, written: &[Register]) {
        let twins = TWIN_BYTES.map(|byte| self.dispatch.filled_state(byte));
        self.waves.push(WaveTwins::new(twins, written));
    }

    /// Runs the instruction on the twins if they could come out differently.
    #[inline]
    pub(super) fn before(&mut self, event: &Event<'_, '_>, footprint: &Footprint) -> Outcome {
        let (state, record) = (event.state, &event.instruction.record);
        let wave = &mut self.waves[event.wave];
        let index = match event.instruction.is_relative() {
            true => wave.require(state, Register::M0, u32::MAX, state.exec(), "a register's index"),
            false => Ok(()),
        };
        index.and(match &event.instruction.action {
            Action::Compute(compute) => {
                let lanes = if record.ignores_exec { state.all_lanes() } else { state.exec() };
                self.suspect = wave.origin_of_sources(record, lanes);
                if self.suspect.is_some() {
                    wave.update(record, state);
                    wave.twins.iter_mut().for_each(|twin| compute(twin, &mut self.workspace));
                } else {
                    wave.define_results(record, lanes);
                }
                Ok(())
            }
            Action::Access(access) => self.access(event, access, footprint),
            Action::Copy(copy) => self.copy(event, copy, footprint),
            Action::Control(control) => self.control(event, control),
            Action::Fail(..) => Ok(()),
        })
    }

    #[inline]
    pub(super) fn after(&mut self, event: &Event<'_, '_>, footprint: &Footprint) -> Outcome {
        let Some(origin) = self.suspect.take() else { return Ok(()) };
        let (state, record) = (event.state, &event.instruction.record);
        let wave = &mut self.waves[event.wave];
        wave.compare_results(record, state, origin);
        if matches!(&event.instruction.action, Action::Access(access) if access.writes_memory()) {
            self.lds.compare(&footprint.lds, event.lds);
            wave.define_results(record, event.located.global);
        }
        let differs = |twin: &State| twin.pair(Register::EXEC) ^ state.pair(Register::EXEC);
        let Some(lanes) = wave.twins.iter().map(differs).find(|&lanes| lanes != 0) else {
            return Ok(());
        };
        Err(uninitialised("a branch", None, origin).in_lane(lanes.trailing_zeros() as usize))
    }

    /// Treats what a load has just given as never written.
    pub(super) fn spoil_results(&mut self, event: &Event<'_, '_>) {
        self.waves[event.wave].spoil_results(&event.instruction.record, event.state);
    }

    fn access(&mut self, event: &Event<'_, '_>, access: &Access, footprint: &Footprint) -> Outcome {
        let (state, record, located) = (event.state, &event.instruction.record, event.located);
        let (wave, lanes) = (&mut self.waves[event.wave], located.lanes());
        let from_registers = wave.origin_of_sources(record, lanes);
        let mut outcome = Ok(());
        if from_registers.is_some() {
            // The device libraries fill what a message to the host does not use with anything.
            let is_for_host =
                footprint.global.first().is_some_and(|span| self.memory.is_hosts(span.start));
            let stored_lanes = if is_for_host { 0 } else { located.global & !located.clipped };
            let addresses =
                access.addressing.registers.iter().map(|&it| (it, u32::MAX, lanes, "an address"));
            let data = access.stored_bits().map(|(it, bits)| (it, bits, stored_lanes, "a result"));
            outcome = addresses.chain(data).try_for_each(|(register, bits, lanes, what)| {
                wave.require(state, register, bits, lanes, what)
            });
        }
        let reads_garbage =
            footprint.lds_use != Use::Write && self.lds.garbage_in(&footprint.lds).is_some();
        self.suspect = (reads_garbage.then_some(Origin::Lds))
            .or((located.scratch != 0).then_some(Origin::Scratch))
            .or(from_registers);
        if self.suspect.is_none() {
            wave.define_results(record, state.exec());
            if access.writes_memory() {
                self.lds.define(&footprint.lds);
            }
            return outcome;
        }
        wave.update(record, state);
        self.lds.update(&footprint.lds, event.lds);
        // There is only one global memory, which the twins must not write.
        let memory = (!access.writes_memory()).then_some(self.memory);
        for (twin, lds) in wave.twins.iter_mut().zip(&mut self.lds.twins) {
            let _same_as_the_waves = access.execute(located, twin, lds, memory);
        }
        outcome
    }

    fn copy(&mut self, event: &Event<'_, '_>, copy: &LdsCopy, footprint: &Footprint) -> Outcome {
        let (wave, state) = (&self.waves[event.wave], event.state);
        if copy.fills_lds {
            self.lds.define(&footprint.lds);
        } else if let Some(span) = self.lds.garbage_in(&footprint.lds) {
            return Err(
                uninitialised("a result", None, Origin::Lds).in_lane(span.lane_at(span.start))
            );
        }
        let mut registers = copy.registers.iter();
        registers.try_for_each(|&it| wave.require(state, it, u32::MAX, state.exec(), "an address"))
    }

    fn control(&mut self, event: &Event<'_, '_>, control: &Control) -> Outcome {
        let (state, record) = (event.state, &event.instruction.record);
        let wave = &mut self.waves[event.wave];
        let origin = wave.origin_of_sources(record, u64::MAX);
        wave.define_results(record, u64::MAX);
        let Some(origin) = origin else { return Ok(()) };
        wave.update(record, state);
        let agree = |condition: &Condition| {
            wave.twins.iter().all(|twin| condition.holds(twin) == condition.holds(state))
        };
        let what = match control {
            // LLVM 19 sets up scratch from an unset register in a kernel that has none.
            Control::Nothing => return Ok(()),
            Control::Branch { condition: Some(condition), .. } if agree(condition) => return Ok(()),
            Control::Index { .. } => "a register's index",
            _ => "a branch",
        };
        Err(uninitialised(what, record.reads.first().copied(), origin))
    }
}

#[cold]
fn uninitialised(what: &str, holder: Option<Register>, origin: Origin) -> Box<Stop> {
    let through = holder.filter(|&holder| Origin::Register(holder) != origin);
    let through = through.map_or_else(String::new, |holder| format!(", through {holder},"));
    let message = format!("{what} depends{through} on {origin} that was never written");
    Stop::new(FaultKind::Uninitialised, message)
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => write!(f, "a value in {register}"),
            Self::Lds => f.write_str("a value from LDS"),
            Self::Scratch => f.write_str("a value from scratch"),
        }
    }
}
