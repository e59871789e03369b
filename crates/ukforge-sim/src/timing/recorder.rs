//! The observer that notes what each wave of a workgroup executes, and which lines it touches.

use std::{cell::RefCell, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::operation::{Kind, Operation};
use crate::{
    checks::banks,
    code::Code,
    isa::{Action, access::Footprint},
    observer::{Event, Findings, Observer},
    state::lanes_of,
};

/// A wave is followed for this many instructions. Its loops are taken to go on as they began.
const MAX_STEPS: usize = 1 << 15;
/// No buffer has lines with this bit.
pub(super) const SCRATCH_LINE: u64 = 1 << 62;
/// The bytes that LDS takes in a cycle from a copy.
const LDS_COPY_RATE: u64 = 128;

/// One executed instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    pub(super) operation: u32,
    /// How many of its wave's `lines` are its own.
    pub(super) lines: u16,
    /// What its lanes move through L1.
    pub(super) bytes: u16,
    pub(super) lds_cycles: u16,
}

#[derive(Clone, Default)]
pub(super) struct WaveLog {
    pub(super) steps: Vec<Step>,
    pub(super) lines: Vec<u64>,
}

#[derive(Clone, Default)]
pub(super) struct GroupLog {
    pub(super) id: [u32; 3],
    pub(super) waves: Vec<WaveLog>,
    /// With those that were not followed.
    pub(super) instructions: u64,
    /// The lines that it reads in its first instructions.
    pub(super) early_lines: FxHashSet<u64>,
}

/// What the recorder shares with whoever runs the workgroups.
#[derive(Default)]
pub(super) struct Log {
    pub(super) operations: Vec<Operation>,
    pub(super) group: GroupLog,
    /// Whether this workgroup's steps are wanted, and not only its early lines.
    pub(super) keeps_steps: bool,
}

pub(super) struct Recorder<'a> {
    code: &'a Code,
    log: Rc<RefCell<Log>>,
    line_bytes: u64,
    /// How many instructions of a workgroup are early.
    early: u64,
    /// Each slot's place in `operations`.
    known: FxHashMap<usize, u32>,
    footprint: Footprint,
    lines: Vec<u64>,
    groups: u64,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(code: &'a Code, log: Rc<RefCell<Log>>, line_bytes: u64, early: u64) -> Self {
        let (known, footprint, lines) = Default::default();
        Self { code, log, line_bytes, early, known, footprint, lines, groups: 0 }
    }

    /// Leaves the access's distinct lines in `lines`.
    fn access(&mut self, event: &Event<'_, '_>) -> Step {
        self.footprint.set(event.instruction, event.located);
        let (size, mut bytes, mut lds_cycles) = (self.line_bytes, 0, 0);
        for span in &self.footprint.global {
            bytes += u64::from(span.bytes);
            for line in span.start / size..span.range().end.div_ceil(size) {
                if !self.lines.iter().rev().any(|&known| known == line) {
                    self.lines.push(line);
                }
            }
        }
        if let Action::Access(access) = &event.instruction.action {
            let family = self.code.machine.family;
            if event.located.lds != 0 {
                lds_cycles = banks::passes(family, access, event.located);
            }
            // The lanes' words of one offset lie side by side.
            let (wave, word_bytes) =
                (self.groups << 5 | event.wave as u64, 4 * event.state.lanes as u64);
            for lane in lanes_of(event.located.scratch) {
                bytes += access.bytes as u64;
                for word in 0..access.bytes.div_ceil(4) as u64 {
                    let place =
                        (event.located.addresses[lane] / 4 + word) * word_bytes + 4 * lane as u64;
                    let line = SCRATCH_LINE | wave << 24 | place / size;
                    self.lines.extend((!self.lines.contains(&line)).then_some(line));
                }
            }
        } else {
            lds_cycles = bytes.div_ceil(LDS_COPY_RATE);
        }
        self.lines.truncate(u16::MAX.into());
        let narrow = |count: u64| count.min(u16::MAX.into()) as u16;
        Step {
            operation: 0,
            lines: self.lines.len() as u16,
            bytes: narrow(bytes),
            lds_cycles: narrow(lds_cycles),
        }
    }
}

impl<'a> Observer<'a> for Recorder<'a> {
    fn start_group(&mut self, id: [u32; 3]) {
        self.groups += 1;
        self.log.borrow_mut().group = GroupLog { id, ..GroupLog::default() };
    }

    fn after(&mut self, event: &Event<'a, '_>, _: &mut Findings) {
        let log = Rc::clone(&self.log);
        let Log { operations, group, keeps_steps } = &mut *log.borrow_mut();
        group.instructions += 1;
        group.waves.resize_with(group.waves.len().max(event.wave + 1), WaveLog::default);
        let is_followed = *keeps_steps && group.waves[event.wave].steps.len() < MAX_STEPS;
        let is_early = group.instructions <= self.early;
        if !is_followed && !is_early {
            return;
        }
        let operation = *self.known.entry(event.index).or_insert_with(|| {
            let text = &self.code.slots[event.index].text;
            operations.push(Operation::new(
                event.index,
                event.instruction,
                text,
                self.code.machine,
            ));
            operations.len() as u32 - 1
        });
        self.lines.clear();
        let kind = operations[operation as usize].kind;
        let has_addresses = matches!(event.instruction.action, Action::Access(_) | Action::Copy(_));
        let step = match kind {
            Kind::ScalarMemory => Step::default(),
            _ if has_addresses => self.access(event),
            _ => Step::default(),
        };
        if is_early && matches!(kind, Kind::Load | Kind::Copy) {
            group.early_lines.extend(self.lines.iter().filter(|&line| line & SCRATCH_LINE == 0));
        }
        if is_followed {
            let wave = &mut group.waves[event.wave];
            wave.steps.push(Step { operation, ..step });
            wave.lines.extend(&self.lines);
        }
    }
}
