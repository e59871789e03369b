//! Finds instructions that are closer together than the hardware allows.
//!
//! Where the hardware has no interlock, a program must keep the distance itself. On gfx9, distance
//! is counted in wait states: one for each instruction in between, and more for `s_nop`. On later
//! archs only vector instructions count. `errata` has what no distance cures.

mod errata;
mod forwarding;
mod mfma;
mod rules;
#[cfg(test)]
mod tests;

use errata::Errata;
use rules::{Pair, RULES, Rule};
use smallvec::SmallVec;

use crate::{
    FaultKind,
    error::{Outcome, Stop},
    isa::{
        Action, Instruction, Machine,
        control::Control,
        record::{Kinds, Operand, Record, Roles},
    },
    state::{Register, lanes_of},
};

/// No rule looks further back.
const MAX_RECENT: usize = 32;

pub(super) struct Hazards<'code> {
    machine: Machine,
    /// For each instruction of the code that has been reached.
    triggers: Vec<Option<Box<Triggers<'code>>>>,
    waves: Vec<History<'code>>,
}

/// An instruction of any of `kinds` and none of `except`, with an operand in any of `roles`.
#[derive(Clone, Copy)]
struct Side {
    kinds: Kinds,
    except: Kinds,
    roles: Roles,
}

/// The rules in which an instruction can take part, worked out once.
struct Triggers<'code> {
    instruction: &'code Instruction,
    /// Registers, with a bit for each rule in which they are the earlier operand, and the later.
    starts: SmallVec<[(usize, u64); 2]>,
    ends: SmallVec<[(usize, u64); 4]>,
    /// All the bits of each.
    all_starts: u64,
    all_ends: u64,
    is_call: bool,
    /// The most that any rule asks for after it.
    reach: u8,
    /// What it adds to the distance between the instructions around it.
    wait_states: u8,
}

struct History<'code> {
    /// The wait states so far, and when there was last a call or a return.
    clock: u64,
    last_call: u64,
    /// A ring of the last instructions that start a rule, and how many there have been.
    recent: [Option<Issued<'code>>; MAX_RECENT],
    count: usize,
    /// The same as `armed`, for all registers together.
    any_armed: (u64, u64),
    /// For each register, until when those may matter, and in which rules. It only saves searching.
    armed: Vec<(u64, u64)>,
    errata: Option<Errata>,
}

#[derive(Clone, Copy)]
struct Issued<'code> {
    record: &'code Record,
    index: usize,
    /// The clock just after it.
    time: u64,
}

/// A rule that is broken.
struct Violation<'code> {
    rule: &'static Rule,
    pair: Pair<'code>,
    register: Register,
    earlier: usize,
    passed: u64,
    needed: u64,
}

impl Side {
    const fn new(kinds: Kinds, roles: Roles) -> Self {
        Self { kinds, except: Kinds::empty(), roles }
    }

    const fn except(self, except: Kinds) -> Self {
        Self { except, ..self }
    }

    fn fits(self, record: &Record) -> bool {
        record.is(self.kinds) && !record.is(self.except)
    }

    fn operands(self, record: &Record) -> impl Iterator<Item = &Operand> {
        record.operands_in(if self.fits(record) { self.roles } else { Roles::empty() })
    }
}

impl<'code> Hazards<'code> {
    pub(super) fn new(machine: Machine, instructions: usize) -> Self {
        Self { machine, triggers: (0..instructions).map(|_| None).collect(), waves: Vec::new() }
    }

    pub(super) fn start_group(&mut self) {
        self.waves.clear();
    }

    pub(super) fn start_wave(&mut self, registers: usize) {
        self.waves.push(History {
            clock: 0,
            last_call: 0,
            recent: [None; MAX_RECENT],
            count: 0,
            any_armed: (0, 0),
            armed: vec![(0, 0); registers],
            errata: Errata::new(self.machine, registers),
        });
    }

    #[inline]
    pub(super) fn issue(
        &mut self,
        wave: usize,
        instruction: &'code Instruction,
        index: usize,
    ) -> Outcome {
        let (machine, history) = (self.machine, &mut self.waves[wave]);
        let triggers = match &mut self.triggers[index] {
            Some(known) if std::ptr::eq(known.instruction, instruction) => known,
            slot => slot.insert(Triggers::new(instruction, machine)),
        };
        let violation = history.worst_violation(triggers, machine);
        let outcome = violation.map_or(Ok(()), |violation| Err(history.report(&violation)));
        history.add(triggers, index);
        outcome
            .and(history.errata.as_mut().map_or(Ok(()), |errata| errata.issue(instruction, index)))
    }
}

impl<'code> Triggers<'code> {
    #[cold]
    fn new(instruction: &'code Instruction, machine: Machine) -> Box<Self> {
        let (record, family) = (&instruction.record, machine.strictest_family());
        let rules = || RULES.iter().zip(0..).filter(|(rule, _)| rule.families.contains(&family));
        let sides = |pick: fn(&Rule) -> Side| {
            let with_rules = record.operands.iter().map(|operand| {
                let takes_part =
                    |side: Side| side.fits(record) && side.roles.intersects(operand.roles);
                let own = rules().filter(|(rule, _)| takes_part(pick(rule)));
                (operand.indices(), own.fold(0, |all, (_, number)| all | 1 << number))
            });
            let with_rules = with_rules.filter(|(_, rules)| *rules != 0);
            with_rules
                .flat_map(|(indices, rules)| indices.map(move |index| (index, rules)))
                .collect::<Vec<_>>()
        };
        let (starts, ends) = (sides(|rule| rule.earlier), sides(|rule| rule.later));
        let [all_starts, all_ends] =
            [&starts, &ends].map(|it| it.iter().fold(0, |all, (_, rules)| all | rules));
        let started = lanes_of(all_starts);
        let reach = started.map(|number| RULES[number].distance.reach(record)).max().unwrap_or(0);
        let wait_states = match family.is_gfx9() {
            true => 1 + record.idle_slots,
            false => record.is(Kinds::VALU | Kinds::WMMA | Kinds::VECTOR_NOP).into(),
        };
        let is_call = matches!(instruction.action, Action::Control(Control::Jump { .. }));
        Box::new(Self {
            instruction,
            starts: SmallVec::from_slice(&starts),
            ends: SmallVec::from_slice(&ends),
            all_starts,
            all_ends,
            is_call,
            reach,
            wait_states,
        })
    }
}

impl<'code> History<'code> {
    #[inline]
    fn add(&mut self, triggers: &Triggers<'code>, index: usize) {
        self.clock += u64::from(triggers.wait_states);
        if triggers.is_call {
            self.last_call = self.clock;
        }
        if triggers.reach == 0 {
            return;
        }
        let end = self.clock + u64::from(triggers.reach);
        let arm = |(until, rules): &mut (u64, u64), started: u64| {
            *rules = started | if *until > self.clock { *rules } else { 0 };
            *until = end.max(*until);
        };
        arm(&mut self.any_armed, triggers.all_starts);
        triggers
            .starts
            .iter()
            .for_each(|&(register, started)| arm(&mut self.armed[register], started));
        let issued = Issued { record: &triggers.instruction.record, index, time: self.clock };
        self.recent[self.count % MAX_RECENT] = Some(issued);
        self.count += 1;
    }

    #[inline]
    fn worst_violation(
        &self,
        later: &Triggers<'code>,
        machine: Machine,
    ) -> Option<Violation<'code>> {
        let live = |(until, rules): (u64, u64)| if until > self.clock { rules } else { 0 };
        if live(self.any_armed) & later.all_ends == 0 {
            return None;
        }
        let suspects = later
            .ends
            .iter()
            .fold(0, |all, &(register, ended)| all | live(self.armed[register]) & ended);
        if suspects == 0 { None } else { self.search(suspects, &later.instruction.record, machine) }
    }

    #[inline(never)]
    fn search(
        &self,
        suspects: u64,
        later: &'code Record,
        machine: Machine,
    ) -> Option<Violation<'code>> {
        let violations = lanes_of(suspects).map(|number| &RULES[number]).flat_map(|rule| {
            let operands = rule.later.operands(later);
            operands.filter_map(move |operand| self.violation(rule, later, operand, machine))
        });
        violations.max_by_key(|violation| violation.needed - violation.passed)
    }

    /// As in LLVM, only the latest instruction that shares a register with `operand` counts.
    fn violation(
        &self,
        rule: &'static Rule,
        later: &'code Record,
        operand: &Operand,
        machine: Machine,
    ) -> Option<Violation<'code>> {
        let mut latest_first = (1..=MAX_RECENT)
            .map_while(|age| self.recent[self.count.wrapping_sub(age) % MAX_RECENT]);
        let (issued, shared, register) = latest_first.find_map(|issued| {
            let mut operands = rule.earlier.operands(issued.record);
            operands.find_map(|other| Some((issued, other, other.first_shared(operand)?)))
        })?;
        let is_whole = shared.indices() == operand.indices();
        let pair = Pair { earlier: issued.record, later, is_whole, machine };
        let needed = rule.distance.between(pair, machine.strictest_family()).into();
        let (passed, earlier) = (self.clock - issued.time, issued.index);
        (passed < needed).then_some(Violation { rule, pair, register, earlier, passed, needed })
    }

    #[cold]
    fn report(&self, violation: &Violation<'_>) -> Box<Stop> {
        let Violation { rule, pair, register, earlier, passed, needed } = *violation;
        let (what, missing) = (rule.what.replace("{}", &register.to_string()), needed - passed);
        let distance = if pair.machine.family.is_gfx9() {
            format!("with {passed} of the {needed} wait states between; add {missing} with `s_nop`")
        } else if needed == 1 {
            "with no vector instruction between; add a `v_nop`".into()
        } else {
            format!(
                "with {passed} of the {needed} vector instructions between; add {missing} of `v_nop`"
            )
        };
        let crosses_call = self.last_call > self.clock - passed;
        let bug = rule.compiler_bug(pair, passed).or(crosses_call.then_some(rules::ACROSS_CALLS));
        let blame = bug.map_or_else(String::new, |bug| format!("\n  note   {bug}"));
        let message = format!("{what}, {distance}{blame}\n  rule   {}", rule.source);
        Stop::new(FaultKind::Hazard, message).after(earlier)
    }
}
