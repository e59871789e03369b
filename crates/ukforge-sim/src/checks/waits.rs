//! Finds registers that are used while a load into them may still be under way.
//!
//! The simulator completes a load at once, so this keeps the books that `s_waitcnt` settles.

use crate::{
    FaultKind,
    error::{Outcome, Stop},
    isa::{
        Action, Family,
        control::Control,
        record::{Kinds, Operand, Queue, Roles},
        wait::Wait,
    },
    observer::Event,
    state::Register,
};

/// Within each of the first four lines, operations are done in order. The others keep no order,
/// so only a wait for all of them proves anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Line {
    Memory,
    Lds,
    Async,
    Tensor,
    Scalar,
    /// gfx9's flat accesses, as each of the two counters sees them.
    FlatMemory,
    FlatLds,
}

const LINES: usize = 7;

/// A number for each line. Those that wrap would take a wave of over four billion instructions.
type Numbers = [u32; LINES];

/// An operation's place in its line, from one.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub(super) line: Line,
    pub(super) number: u32,
}

pub(super) struct Waits {
    family: Family,
    /// How many operations have entered each line, and how many are known to be done.
    issued: Numbers,
    done: Numbers,
    /// The same when the wave last came to a barrier, and to the last that has been passed.
    arrived: Progress,
    published: Progress,
    loads: Vec<Load>,
    /// For each register, whether its load may be pending. It is small, so is quick to look in.
    is_loaded: Vec<bool>,
    /// The registers for which that is set.
    loaded: Vec<u16>,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    issued: Numbers,
    done: Numbers,
}

/// The last loads into a register.
#[derive(Clone, Copy, Default)]
struct Load {
    /// Their number in each line that they must leave; zero in the others.
    numbers: Numbers,
    instruction: u32,
    /// What they write.
    bits: u32,
    lanes: u64,
}

impl Waits {
    pub(super) fn new(family: Family, registers: usize) -> Self {
        let (issued, done, arrived, published) = Default::default();
        Self {
            family,
            issued,
            done,
            arrived,
            published,
            loads: Vec::new(),
            is_loaded: vec![false; registers],
            loaded: Vec::new(),
        }
    }

    /// The ticket of the last operation to enter `queue`, which keeps its order.
    pub(super) fn last_ticket(&self, queue: Option<Queue>) -> Ticket {
        let line = match queue {
            Some(Queue::Lds) => Line::Lds,
            Some(Queue::Async) => Line::Async,
            Some(Queue::Tensor) => Line::Tensor,
            _ => Line::Memory,
        };
        Ticket { line, number: self.issued[line as usize] }
    }

    pub(super) fn is_pending(&self, ticket: Ticket) -> bool {
        ticket.number > self.done[ticket.line as usize]
    }

    /// Whether it began before the last barrier, and the wave had not waited for it by then.
    pub(super) fn was_pending_at_barrier(&self, Ticket { line, number }: Ticket) -> bool {
        let Progress { issued, done } = &self.published;
        number > done[line as usize] && number <= issued[line as usize]
    }

    pub(super) fn arrive(&mut self) {
        self.arrived = Progress { issued: self.issued, done: self.done };
    }

    pub(super) fn publish(&mut self) {
        self.published = self.arrived;
    }

    #[inline]
    pub(super) fn check(&self, event: &Event<'_, '_>) -> Outcome {
        let record = &event.instruction.record;
        let is_loaded = |register: &Register| self.is_loaded[register.index()];
        if self.loaded.is_empty()
            || !record.reads.iter().any(is_loaded) && !record.writes.iter().any(is_loaded)
        {
            return Ok(());
        }
        // Results that arrive in order may have the same register. gfx12 counts its loads in order,
        // but does not write them so (llvm/llvm-project#105549).
        let ordered = match record.queue {
            Some(Queue::Memory) if self.family < Family::Gfx12 => Some(Line::Memory),
            Some(Queue::Lds) => Some(Line::Lds),
            _ => None,
        };
        let reads = Roles::SOURCE | Roles::ACCUMULATOR | Roles::SCALAR_SOURCE | Roles::LANE_MASK;
        for operand in record.operands_in(reads) {
            // Only a store is known to leave the other half of a `d16` load alone.
            let bits = if record.is(Kinds::VMEM | Kinds::LDS) { operand.bits } else { u32::MAX };
            self.check_operand(event, operand, bits, None, "reads")?;
        }
        let mut results = record.operands_in(Roles::RESULT | Roles::SCALAR_RESULT);
        results.try_for_each(|operand| {
            self.check_operand(event, operand, u32::MAX, ordered, "overwrites")
        })
    }

    fn check_operand(
        &self,
        event: &Event<'_, '_>,
        operand: &Operand,
        bits: u32,
        except: Option<Line>,
        verb: &str,
    ) -> Outcome {
        let is_masked = operand.first.is_vector() && !event.instruction.record.ignores_exec;
        let lanes = if is_masked { event.state.exec() } else { u64::MAX };
        for register in operand.registers().filter(|it| self.is_loaded[it.index()]) {
            let load = &self.loads[register.index()];
            let pending = load.pending_lines(&self.done);
            if pending & !except.map_or(0, |line| 1 << line as u8) != 0
                && load.lanes & lanes != 0
                && load.bits & bits != 0
            {
                return Err(report(verb, register, load, pending));
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn record(&mut self, event: &Event<'_, '_>) {
        if let Action::Control(Control::Wait(wait)) = &event.instruction.action {
            self.wait(wait);
        } else if let Some(queue) = event.instruction.record.queue {
            self.enter(queue, event);
        }
    }

    fn enter(&mut self, queue: Queue, event: &Event<'_, '_>) {
        let (record, located) = (&event.instruction.record, event.located);
        let (is_far, is_near) = (located.global | located.scratch != 0, located.lds != 0);
        // A flat access enters two lines, and brings its result through those that its lanes use.
        let lines: &[(Line, bool)] = match queue {
            Queue::Memory => &[(Line::Memory, true)],
            Queue::Lds => &[(Line::Lds, true)],
            Queue::Scalar => &[(Line::Scalar, true)],
            Queue::Async => &[(Line::Async, true)],
            Queue::Tensor => &[(Line::Tensor, true)],
            Queue::Flat if self.family.is_gfx9() => {
                &[(Line::FlatMemory, is_far), (Line::FlatLds, is_near)]
            }
            Queue::Flat => &[(Line::Memory, is_far), (Line::Lds, is_near)],
        };
        let is_store = matches!(&event.instruction.action, Action::Access(access) if access.writes_memory())
            && record.writes.is_empty();
        let mut numbers = Numbers::default();
        for &(line, brings_result) in lines {
            // From gfx10 on, what brings no result back has a counter of its own.
            if line == Line::Memory && is_store && !self.family.is_gfx9() {
                continue;
            }
            self.issued[line as usize] = self.issued[line as usize].wrapping_add(1);
            numbers[line as usize] = if brings_result { self.issued[line as usize] } else { 0 };
        }
        for operand in record.operands_in(Roles::RESULT | Roles::SCALAR_RESULT) {
            let lanes = if operand.first.is_vector() { event.state.exec() } else { u64::MAX };
            self.loads.resize(self.loads.len().max(operand.indices().end), Load::default());
            for index in operand.indices().filter(|_| lanes != 0) {
                let load = &mut self.loads[index];
                if !std::mem::replace(&mut self.is_loaded[index], true) {
                    *load = Load::default();
                    self.loaded.push(index as u16);
                }
                load.numbers = std::array::from_fn(|line| load.numbers[line].max(numbers[line]));
                load.instruction = event.index as u32;
                (load.bits, load.lanes) = (load.bits | operand.bits, load.lanes | lanes);
            }
        }
    }

    fn wait(&mut self, wait: &Wait) {
        let before = self.done;
        let all = |left: Option<u64>| left.filter(|&left| left == 0);
        let lines = [
            (Line::Memory, wait.memory),
            (Line::Lds, wait.lds),
            (Line::Async, wait.copies),
            (Line::Tensor, wait.tensors),
            (Line::Scalar, all(wait.scalar)),
            (Line::FlatMemory, all(wait.memory)),
            (Line::FlatLds, all(wait.lds)),
        ];
        for (line, left) in lines {
            let (done, issued) = (&mut self.done[line as usize], self.issued[line as usize]);
            *done = left.map_or(*done, |left| issued.saturating_sub(left as u32).max(*done));
        }
        if self.done == before {
            return;
        }
        self.loaded.retain(|&index| {
            let is_pending = self.loads[usize::from(index)].is_pending(&self.done);
            self.is_loaded[usize::from(index)] = is_pending;
            is_pending
        });
    }
}

impl Load {
    #[inline]
    fn is_pending(&self, done: &Numbers) -> bool {
        self.numbers.iter().zip(done).any(|(number, done)| number > done)
    }
    /// A bit for each line that it has yet to leave.
    #[inline]
    fn pending_lines(&self, done: &Numbers) -> u8 {
        (0..LINES).fold(0, |all, line| all | u8::from(self.numbers[line] > done[line]) << line)
    }
}

#[cold]
fn report(verb: &str, register: Register, load: &Load, pending: u8) -> Box<Stop> {
    let hint = match pending >> Line::Scalar as u8 {
        0 => "",
        1 => "; scalar loads finish in any order, so only a count of 0 covers one",
        _ => "; flat loads finish in any order, so only a count of 0 covers one",
    };
    let message = format!("{verb} {register} with no wait for the load into it{hint}");
    Stop::new(FaultKind::MissingWait, message).after(load.instruction as usize)
}
