//! Finds what hardware lets pass. No check changes a result.

pub(crate) mod banks;
mod hazards;
mod pending_lds;
mod races;
mod shadow;
mod waits;

use hazards::Hazards;
use pending_lds::PendingLds;

use races::Races;
use shadow::Shadow;
use waits::Waits;

use crate::{
    FaultKind,
    error::Stop,
    isa::{
        Action,
        access::{Footprint, Use},
        control::Control,
        record::Queue,
    },
    memory::Memory,
    observer::{Event, Findings, Observer},
    state::{Register, State},
    workgroup::Dispatch,
};

/// All checks, for one workgroup at a time.
pub(crate) struct Checks<'a> {
    dispatch: &'a Dispatch<'a>,
    /// That of the access or copy that is under way.
    footprint: Footprint,
    shadow: Shadow<'a>,
    pending_lds: PendingLds,
    /// A wave that is alone cannot race.
    races: Option<Races<'a>>,
    /// This workgroup's first load that raced, if that only counts once its value is used.
    doubtful_load: Option<Stop>,
    hazards: Hazards<'a>,
    /// One for each wave.
    waits: Vec<Waits>,
}

impl<'a> Checks<'a> {
    pub(crate) fn new(dispatch: &'a Dispatch<'a>, memory: &'a Memory<'a>) -> Self {
        Self {
            dispatch,
            footprint: Footprint::default(),
            shadow: Shadow::new(dispatch, memory),
            pending_lds: PendingLds::new(0, 0),
            races: (dispatch.waves() > 1).then(|| Races::new(memory)),
            doubtful_load: None,
            waits: Vec::new(),
            hazards: Hazards::new(dispatch.code.machine, dispatch.code.slots.len()),
        }
    }

    /// Triton gives a small tensor to several waves. All load it, and one stores the result, so in
    /// place the others race for a value that they drop.
    #[cold]
    fn note_race(&mut self, event: &Event<'_, '_>, race: Stop, findings: &mut Findings) {
        let is_load = matches!(event.instruction.action, Action::Access(_))
            && event.located.lds == 0
            && self.footprint.global_use == Use::Read;
        if !(is_load && self.dispatch.program.is_tritons) {
            findings.stops.push(race);
        } else if !self.dispatch.skipped.contains(&FaultKind::Race) {
            self.shadow.spoil_results(event);
            self.doubtful_load
                .get_or_insert(Stop { place: Some((event.wave, event.index)), ..race });
        }
    }
}

impl<'a> Observer<'a> for Checks<'a> {
    fn start_group(&mut self, _: [u32; 3]) {
        self.shadow.start_group();
        self.pending_lds = PendingLds::new(self.dispatch.lds_bytes, self.dispatch.waves());
        self.races.iter_mut().for_each(Races::start_group);
        self.doubtful_load = None;
        self.waits.clear();
        self.hazards.start_group();
    }

    fn start_wave(&mut self, state: &State, written: &[Register]) {
        let (machine, registers) =
            (self.dispatch.code.machine, Register::SCALARS + state.vectors.len());
        self.shadow.start_wave(written);
        self.waits.push(Waits::new(machine.family, registers));
        self.hazards.start_wave(registers);
    }

    fn before(&mut self, event: &Event<'a, '_>, findings: &mut Findings) {
        findings.note(self.waits[event.wave].check(event));
        findings.note(self.hazards.issue(event.wave, event.instruction, event.index));
        if matches!(event.instruction.action, Action::Access(_) | Action::Copy(_)) {
            self.footprint.set(event.instruction, event.located);
            findings.note(self.pending_lds.check(event, &self.footprint, &self.waits));
            self.races.iter_mut().for_each(|races| races.prepare(event, &self.footprint));
        }
        let outcome = self.shadow.before(event, &self.footprint);
        // Garbage that is used after a load has raced is taken to be that load's.
        findings.note(outcome.map_err(|stop| self.doubtful_load.clone().map_or(stop, Box::new)));
    }

    fn after(&mut self, event: &Event<'a, '_>, findings: &mut Findings) {
        let masks_lanes = self.shadow.after(event, &self.footprint);
        // Functions such as `tanh` mask lanes by a value, even if their result is then dropped.
        if self.doubtful_load.is_none() {
            findings.note(masks_lanes);
        }
        let waits = &mut self.waits[event.wave];
        waits.record(event);
        match &event.instruction.action {
            Action::Compute(_) | Action::Fail(..) => return,
            Action::Control(control) => {
                if matches!(
                    control,
                    Control::Signal { .. }
                        | Control::Barrier { needs_signal: false }
                        | Control::End
                ) {
                    waits.arrive();
                    if !matches!(control, Control::End) {
                        self.pending_lds.arrive(event.wave, waits);
                    }
                    self.races.iter_mut().for_each(|races| races.arrive(event.wave));
                }
                return;
            }
            Action::Copy(_) => self.pending_lds.record(event, &self.footprint, waits),
            Action::Access(access) if event.located.lds != 0 => {
                if self.races.is_some() && event.instruction.record.queue == Some(Queue::Lds) {
                    self.pending_lds.record(event, &self.footprint, waits);
                }
                let family = self.dispatch.code.machine.family;
                findings.counts.0[event.index].bank_conflicts +=
                    banks::conflicts(family, access, event.located);
            }
            Action::Access(_) => {}
        }
        let race = self.races.as_mut().and_then(|races| races.record(event, &self.footprint));
        race.into_iter().for_each(|race| self.note_race(event, *race, findings));
    }

    fn barrier(&mut self, findings: &mut Findings) {
        self.waits.iter_mut().for_each(Waits::publish);
        self.races.iter_mut().for_each(|races| races.finish_period(findings));
    }
}
