//! Shows each executed instruction to the caller.

use std::{
    fmt,
    panic::{RefUnwindSafe, UnwindSafe},
};

use half::{bf16, f16};

use crate::{
    Buffer, Location,
    isa::{
        Action,
        operation::{Kind, Type},
        record::{Operand, Roles},
    },
    memory::Memory,
    observer::{Event, Findings, Observer},
    state::{Register, join, lanes_of},
    workgroup::Dispatch,
};

pub(crate) type Tracer<'a> = dyn FnMut(&Step<'_>) + 'a;

/// Of a vector register, a line shows this many active lanes unless it is told which.
const LANES_SHOWN: usize = 4;

/// An instruction that has just been executed. It displays as a line, with what it wrote.
#[non_exhaustive]
pub struct Step<'a> {
    /// The workgroup.
    pub group: [u32; 3],
    /// The wave, within its workgroup.
    pub wave: u32,
    /// The instruction's address, as `llvm-objdump` shows it.
    pub address: u64,
    /// Its disassembly.
    pub instruction: &'a str,
    /// The lanes that are active after it.
    pub exec: u64,
    event: &'a Event<'a, 'a>,
    context: &'a dyn Context,
}

// A step only reads, so a panic cannot leave anything half changed through it.
impl UnwindSafe for Step<'_> {}
impl RefUnwindSafe for Step<'_> {}

/// A [`Step`] that displays with chosen lanes. [`Step::lanes`] makes one.
#[derive(Debug)]
pub struct StepLanes<'a> {
    step: &'a Step<'a>,
    lanes: u64,
}

/// What a step can look up. As a trait, it keeps the launch's lifetimes out of [`Step`], and its
/// bound lets a step be shared between threads.
trait Context: Sync {
    fn source_line(&self, index: usize) -> Option<&(String, u32)>;
    fn address_of(&self, buffer: &Buffer) -> Option<u64>;
}

impl Context for (&Dispatch<'_>, &Memory<'_>) {
    fn source_line(&self, index: usize) -> Option<&(String, u32)> {
        self.0.program.source_line(&self.0.code.slots[index])
    }

    fn address_of(&self, buffer: &Buffer) -> Option<u64> {
        self.1.address_of(buffer)
    }
}

pub(crate) struct Trace<'a, 'tracer> {
    dispatch: &'a Dispatch<'a>,
    memory: &'a Memory<'a>,
    tracer: &'a mut Tracer<'tracer>,
    group: [u32; 3],
}

impl<'a, 'tracer> Trace<'a, 'tracer> {
    pub(crate) fn new(
        dispatch: &'a Dispatch<'a>,
        memory: &'a Memory<'a>,
        tracer: &'a mut Tracer<'tracer>,
    ) -> Self {
        Self { dispatch, memory, tracer, group: [0; 3] }
    }
}

impl<'code> Observer<'code> for Trace<'_, '_> {
    fn start_group(&mut self, group: [u32; 3]) {
        self.group = group;
    }

    fn after(&mut self, event: &Event<'code, '_>, _: &mut Findings) {
        let slot = &self.dispatch.code.slots[event.index];
        (self.tracer)(&Step {
            group: self.group,
            wave: event.wave as u32,
            address: slot.address,
            instruction: &slot.text,
            exec: event.state.exec(),
            event,
            context: &(self.dispatch, self.memory),
        });
    }
}

impl Step<'_> {
    /// Its source file and line, if the code has debug information.
    pub fn source(&self) -> Option<(&str, u32)> {
        self.context.source_line(self.event.index).map(|(file, line)| (file.as_str(), *line))
    }

    /// Where it is, as a fault would say.
    pub fn location(&self) -> Location {
        let source = self.context.source_line(self.event.index).cloned();
        Location { address: self.address, instruction: self.instruction.into(), source }
    }

    /// The lane that has just written the byte at `offset` of `buffer`, if one has. What a wave
    /// stores as a whole counts as lane 0's.
    pub fn lane_that_stored(&self, buffer: &Buffer, offset: usize) -> Option<u32> {
        let writes = match &self.event.instruction.action {
            Action::Access(access) => access.writes_memory(),
            Action::Copy(copy) => !copy.fills_lds,
            _ => false,
        };
        let address = writes.then(|| self.context.address_of(buffer))??.wrapping_add(offset as u64);
        let mut footprint = crate::isa::access::Footprint::default();
        footprint.set(self.event.instruction, self.event.located);
        let span = footprint.global.iter().rfind(|span| span.range().contains(&address))?;
        Some(span.lane_at(address) as u32)
    }

    /// Displays it with the lanes whose bits are set in `lanes`, in place of the first four active ones.
    pub fn lanes(&self, lanes: u64) -> StepLanes<'_> {
        StepLanes { step: self, lanes: lanes & self.event.state.all_lanes() }
    }

    fn write_values(
        &self,
        f: &mut fmt::Formatter<'_>,
        operand: &Operand,
        lanes: u64,
    ) -> fmt::Result {
        let words = operand.of.map_or(1, Type::words).min(operand.count);
        for register in operand.registers().step_by(words) {
            write!(f, " {register}=")?;
            for (place, lane) in lanes_of(if register.is_vector() { lanes } else { 1 }).enumerate()
            {
                let word = |register| self.event.state.word(register, lane);
                let bits =
                    join(word(register), if words == 2 { word(register.plus(1)) } else { 0 });
                f.write_str(if place == 0 { "" } else { "," })?;
                match (operand.of, operand.bits) {
                    (Some(of @ Type { bits: 16, .. }), u32::MAX) => {
                        write!(f, "{}|{}", Shown(bits, Some(of)), Shown(bits >> 16, Some(of)))?;
                    }
                    (of @ Some(_), field) => {
                        write!(f, "{}", Shown(bits >> field.trailing_zeros(), of))?
                    }
                    (None, _) => write!(f, "{}", Shown(bits, None))?,
                }
            }
        }
        Ok(())
    }
}

/// Bits, as a value of their type. What is unsigned is often no number, so is shown in hexadecimal.
struct Shown(u64, Option<Type>);

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(bits, of) = *self;
        let unused = 64 - of.map_or(64, |of| of.bits);
        match of.map(|of| (of.kind, of.bits)) {
            Some((Kind::Float, 16)) => write!(f, "{:?}", f16::from_bits(bits as u16).to_f32()),
            Some((Kind::Float, 32)) => write!(f, "{:?}", f32::from_bits(bits as u32)),
            Some((Kind::Float, _)) => write!(f, "{:?}", f64::from_bits(bits)),
            Some((Kind::BFloat, _)) => write!(f, "{:?}", bf16::from_bits(bits as u16).to_f32()),
            Some((Kind::Signed, _)) => write!(f, "{}", (bits << unused) as i64 >> unused),
            _ => match bits << unused >> unused {
                digit @ 0..10 => write!(f, "{digit}"),
                bits => write!(f, "{bits:#x}"),
            },
        }
    }
}

impl fmt::Display for StepLanes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Step { group: [x, y, z], wave, address, instruction, exec, event, .. } = *self.step;
        let width = event.state.lanes / 4;
        write!(f, "{x},{y},{z} wave {wave} exec {exec:0width$x} {address:#x}: {instruction}")?;
        let results = event.instruction.record.operands_in(Roles::RESULT | Roles::SCALAR_RESULT);
        for (place, operand) in results.filter(|it| it.first != Register::DISCARD).enumerate() {
            f.write_str(if place == 0 { "  ;" } else { "" })?;
            self.step.write_values(f, operand, self.lanes)?;
        }
        Ok(())
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lanes(lanes_of(self.exec).take(LANES_SHOWN).map(|lane| 1 << lane).sum()).fmt(f)
    }
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
