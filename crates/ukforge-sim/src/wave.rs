//! Executes the instructions of one wave.

use crate::{
    Class, FaultKind,
    descriptor::Allocation,
    error::{Outcome, Stop},
    isa::{Action, Instruction, Variant, control::Control, matrix},
    observer::{Event, Findings, Observer},
    state::{LANES, Register, RegisterCounts, State},
    workgroup::{Dispatch, Runner, Stopped},
};

/// What memory and registers hold before they are written: a large number in every format.
pub(crate) const UNWRITTEN_BYTE: u8 = 0x7b;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaveStatus {
    Running,
    /// It has given up the rest of its turn.
    Sleeping,
    AtBarrier,
    Ended,
}

pub(crate) struct Wave {
    pub(crate) index: usize,
    pub(crate) status: WaveStatus,
    /// The index of the instruction that it is at.
    pub(crate) next: usize,
    pub(crate) state: State,
    /// Whether gfx9's indexing by M0 is on.
    is_indexing: bool,
    skips_vectors: bool,
    /// gfx1250's banks of VGPRs, as in `Variant`.
    banks: u8,
    has_signalled: bool,
}

impl Dispatch<'_> {
    /// A wave's state in which every byte is `byte`.
    pub(crate) fn filled_state(&self, byte: u8) -> State {
        let (word, lanes) = (u32::from_ne_bytes([byte; 4]), self.code.machine.lanes);
        State {
            lanes,
            mode: self.descriptor.mode(),
            clock: 0,
            scalars: [word; Register::SCALARS],
            vectors: aligned_vec::avec![[word; LANES]; self.allocation.rows],
            scratch: vec![byte; self.scratch_bytes * lanes],
        }
    }
}

impl Wave {
    pub(crate) fn new(dispatch: &Dispatch<'_>, index: usize) -> Self {
        Self {
            index,
            status: WaveStatus::Running,
            next: dispatch.entry,
            state: dispatch.filled_state(UNWRITTEN_BYTE),
            is_indexing: false,
            skips_vectors: false,
            banks: 0,
            has_signalled: false,
        }
    }

    pub(crate) fn pass_barrier(&mut self) {
        if self.status == WaveStatus::AtBarrier {
            (self.status, self.next) = (WaveStatus::Running, self.next + 1);
        }
    }
}

impl<'a> Runner<'a> {
    /// Executes up to `limit` instructions, and says how many.
    #[inline(never)]
    pub(crate) fn run_wave(&mut self, wave: &mut Wave, limit: u64) -> Result<u64, Stopped> {
        let mut executed = 0;
        while executed < limit && wave.status == WaveStatus::Running {
            let index = wave.next;
            let instruction = match self.fetch(wave) {
                Ok(instruction) => instruction,
                Err(stop) => {
                    return self.report(*stop.fatal(), wave.index, index).map(|()| executed);
                }
            };
            // A copy is done at once here, and takes long on a GPU. So the other waves catch up
            // first, and a kernel that counts on that delay gets the answer that it does there.
            if executed > 0 && matches!(instruction.action, Action::Copy(_)) {
                break;
            }
            self.step(wave, instruction)?;
            executed += 1;
        }
        Ok(executed)
    }

    /// The instruction that the wave is at.
    #[inline]
    fn fetch(&self, wave: &Wave) -> Outcome<&'a Instruction> {
        let (code, Allocation { counts: allocation, first_agpr, .. }) =
            (self.dispatch.code, self.dispatch.allocation);
        let fetch = |index| {
            let past_end = "the wave runs past the last instruction";
            code.instruction(wave.next, Variant { index, banks: wave.banks, first_agpr })
                .ok_or_else(|| Stop::new(FaultKind::OutOfBounds, past_end))
        };
        let mut instruction = fetch(None)?;
        if wave.skips_vectors
            && matches!(
                instruction.class,
                Class::Vector | Class::Matrix | Class::Memory | Class::Lds
            )
        {
            return Ok(&code.skipped);
        }
        if instruction.is_relative() || wave.is_indexing && instruction.class == Class::Vector {
            instruction = fetch(Some(wave.state.scalar(Register::M0)))?;
        }
        if !allocation.holds(instruction.record.extent) {
            return Err(beyond_allocation(instruction.record.extent, allocation));
        }
        Ok(instruction)
    }

    #[inline]
    fn step(&mut self, wave: &mut Wave, instruction: &'a Instruction) -> Result<(), Stopped> {
        let index = wave.next;
        let located = match &instruction.action {
            Action::Access(access) => access.locate(&wave.state, &mut self.located),
            Action::Copy(copy) => copy.locate(&wave.state, &mut self.located),
            _ => Ok(()),
        };
        if let Err(stop) = located {
            return self.report(*stop.fatal(), wave.index, index);
        }
        self.observe(wave, index, instruction, |observer, event, findings| {
            observer.before(event, findings)
        })?;
        if let Err(stop) = self.execute(wave, instruction) {
            self.report(*stop, wave.index, index)?;
        }
        wave.state.clock += 1;
        self.findings.counts.0[index].executions += 1;
        self.observe(wave, index, instruction, |observer, event, findings| {
            observer.after(event, findings)
        })
    }

    #[inline]
    fn observe(
        &mut self,
        wave: &Wave,
        index: usize,
        instruction: &'a Instruction,
        tell: impl Fn(&mut dyn Observer<'a>, &Event<'a, '_>, &mut Findings),
    ) -> Result<(), Stopped> {
        if self.observers.is_empty() {
            return Ok(());
        }
        let (state, lds, located) = (&wave.state, &self.lds[..], &*self.located);
        let event = Event { wave: wave.index, index, instruction, state, lds, located };
        self.observers
            .iter_mut()
            .for_each(|observer| tell(&mut **observer, &event, &mut self.findings));
        self.settle(wave.index, index)
    }

    /// After a fault that is not fatal, it has done all that can be done.
    #[inline]
    fn execute(&mut self, wave: &mut Wave, instruction: &Instruction) -> Outcome {
        wave.next += 1;
        let state = &mut wave.state;
        match &instruction.action {
            Action::Compute(compute) => {
                let outcome = match instruction.class {
                    Class::Matrix => matrix::check(self.dispatch.code.machine, instruction, state),
                    _ => Ok(()),
                };
                compute(state, &mut self.workspace);
                outcome
            }
            Action::Access(access) => {
                access.execute(&self.located, state, &mut self.lds, Some(self.memory))
            }
            Action::Copy(copy) => copy.execute(&self.located, &mut self.lds, self.memory),
            Action::Control(control) => self.control(wave, control),
            Action::Fail(kind, why) => Err(Stop::new(*kind, why).fatal()),
        }
    }

    /// The wave has been moved on to the instruction that follows.
    fn control(&mut self, wave: &mut Wave, control: &Control) -> Outcome {
        let state = &mut wave.state;
        match *control {
            Control::Nothing | Control::Wait(_) => {}
            Control::Sleep => {
                wave.status = WaveStatus::Sleeping;
                self.host.serve()?;
            }
            Control::Branch { target, condition } => {
                if condition.is_none_or(|condition| condition.holds(state)) {
                    wave.next = self.jump(target)?;
                }
            }
            Control::Jump { target, link } => {
                wave.next = self.jump(target.value(state, 0))?;
                link.into_iter().for_each(|(register, address)| state.set_pair(register, address));
            }
            Control::Signal { tells_first } => {
                wave.has_signalled = true;
                let is_first = !std::mem::replace(&mut self.is_signalled, true);
                if tells_first {
                    state.set_scalar(Register::SCC, is_first.into());
                }
            }
            Control::Barrier { needs_signal } => {
                (wave.status, wave.next) = (WaveStatus::AtBarrier, wave.next - 1);
                if needs_signal && !std::mem::take(&mut wave.has_signalled) {
                    let message = "the wave waits at a barrier that it has not signalled";
                    return Err(Stop::new(FaultKind::Barrier, message));
                }
            }
            Control::SetMode { value, offset, mask, banks } => {
                state.mode.0 = state.mode.0 & !(mask << offset)
                    | (value.value(state, 0) as u32 & mask) << offset;
                wave.banks = banks.unwrap_or(wave.banks);
                if !state.mode.rounds_to_nearest() {
                    return Err(Stop::unsupported("only rounding to nearest is simulated"));
                }
            }
            Control::Index { is_on, index, operands } => {
                wave.is_indexing = is_on.unwrap_or(wave.is_indexing);
                if is_on != Some(false) {
                    let m0 = state.scalar(Register::M0);
                    let index = index.map_or(m0, |index| index.value(state, 0) as u32) & 0xff;
                    state.set_scalar(Register::M0, operands.unwrap_or(m0 >> 12) << 12 | index);
                }
            }
            Control::SkipVectors { value, bit } => {
                wave.skips_vectors = value.value(state, 0) >> (bit.value(state, 0) & 31) & 1 != 0;
            }
            Control::SetBanks(banks) => wave.banks = banks,
            Control::Trap(code) => {
                let message = format!("the kernel traps, with code {code}");
                return Err(Stop::new(FaultKind::Trap, message));
            }
            Control::End => wave.status = WaveStatus::Ended,
        }
        Ok(())
    }

    fn jump(&self, address: u64) -> Outcome<usize> {
        self.dispatch.code.find(address).ok_or_else(|| {
            let message = format!("jumps to {address:#x}, where no instruction starts");
            Stop::new(FaultKind::OutOfBounds, message).fatal()
        })
    }
}

#[cold]
fn beyond_allocation(needed: RegisterCounts, given: RegisterCounts) -> Box<Stop> {
    let (letter, file, needed, given) = if needed.vgprs > given.vgprs {
        ('v', "VGPRs", needed.vgprs, given.vgprs)
    } else if needed.agprs > given.agprs {
        ('a', "AGPRs", needed.agprs, given.agprs)
    } else {
        ('s', "SGPRs", needed.sgprs, given.sgprs)
    };
    let message = format!(
        "uses {letter}{}, but the kernel's descriptor gives a wave {given} {file}; \
         inline assembly must list every register that it uses",
        needed - 1
    );
    Stop::new(FaultKind::OutOfBounds, message)
}
