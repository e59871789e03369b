//! Plays the sampled workgroups on one compute unit.
//!
//! The wave that can issue soonest goes next; among equals, the highest priority and then the oldest.
//! It either issues, or learns how long it has to wait and for what.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    Activity, Pipe, Product, Sample, Span, Stall, WaveTimeline,
    caches::{Caches, Server},
    constants::Constants,
    operation::{Kind, Operation},
    wave::{Counter, Wave, later},
};

pub(super) const SIMDS: usize = 4;
/// Timelines end after this many spans in all.
const MAX_SPANS: usize = 60_000;

/// What one operation took, over all waves.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) count: u64,
    pub(super) issue: f64,
    pub(super) stalls: [f64; Stall::ALL.len()],
}

/// What the unit did.
pub(super) struct Played {
    pub(super) cycles: f64,
    /// The share of those in which each pipe was busy.
    pub(super) pipes: Vec<(Pipe, f64)>,
    pub(super) tallies: Vec<Tally>,
    pub(super) timelines: Vec<WaveTimeline>,
}

#[derive(Clone, Copy, Default)]
struct Simd {
    vector: Server,
    matrix: Server,
    scalar: Server,
    /// When it can next send an access to LDS, and to L1.
    lds_port: f64,
    memory_port: f64,
}

#[derive(Default)]
struct Group {
    /// Its place among those that are resident.
    seat: usize,
    running: usize,
    /// The waves at its barrier, each with its operation and the time that it came.
    waiting: Vec<(usize, usize, f64)>,
    end: f64,
}

struct Unit<'a> {
    sample: &'a Sample,
    constants: &'a Constants,
    registers: usize,
    simds: [Simd; SIMDS],
    lds: Server,
    caches: Caches<'a>,
    groups: Vec<Group>,
    waves: Vec<Wave<'a>>,
    /// The cycle at which each wave is next looked at, its priority, and its place in `waves`.
    agenda: BinaryHeap<(Reverse<u64>, u8, Reverse<usize>)>,
    played: Played,
    spans: usize,
}

pub(super) fn play(sample: &Sample, product: &Product) -> Played {
    let ranges = sample.operations.iter().flat_map(|own| own.reads.iter().chain(&own.writes));
    let tallies = vec![Tally::default(); sample.operations.len()];
    let mut unit = Unit {
        sample,
        constants: &product.constants,
        registers: ranges.map(|range| range.end.into()).max().unwrap_or(0),
        simds: Default::default(),
        lds: Server::default(),
        caches: Caches::new(product, sample),
        groups: Vec::new(),
        waves: Vec::new(),
        agenda: BinaryHeap::new(),
        played: Played { cycles: 0.0, pipes: Vec::new(), tallies, timelines: Vec::new() },
        spans: 0,
    };
    (0..sample.resident as usize).for_each(|seat| unit.start_group(seat, 0.0));
    while let Some((Reverse(now), _, Reverse(wave))) = unit.agenda.pop() {
        unit.visit(wave, now as f64);
    }
    let of_simds = |pipe: fn(&Simd) -> Server| {
        unit.simds.iter().map(|own| pipe(own).busy).sum::<f64>() / SIMDS as f64
    };
    let (memory, Caches { l1, l2, .. }) = (unit.caches.memory_cycles(), unit.caches);
    let busy = [
        (Pipe::Matrix, of_simds(|simd| simd.matrix)),
        (Pipe::Vector, of_simds(|simd| simd.vector)),
        (Pipe::Scalar, of_simds(|simd| simd.scalar)),
        (Pipe::Lds, unit.lds.busy),
        (Pipe::L1, l1.busy),
        (Pipe::Bandwidth, l2.busy.max(memory)),
    ];
    let cycles = unit.played.cycles.max(memory).max(1.0);
    Played {
        cycles,
        pipes: busy.map(|(pipe, busy)| (pipe, (busy / cycles).min(1.0))).into(),
        ..unit.played
    }
}

impl Unit<'_> {
    fn start_group(&mut self, seat: usize, now: f64) {
        let Some(log) = self.sample.groups.get(self.groups.len()) else { return };
        for (index, wave) in log.waves.iter().enumerate() {
            let simd = (seat * log.waves.len() + index) % SIMDS;
            self.waves.push(Wave::new(wave, self.groups.len(), simd, self.registers));
            let timeline = WaveTimeline {
                group: log.id,
                wave: index as u32,
                simd: simd as u32,
                spans: Vec::new(),
            };
            self.played.timelines.push(timeline);
            self.plan(self.waves.len() - 1, now);
        }
        self.groups.push(Group { seat, running: log.waves.len(), ..Group::default() });
    }

    /// Gives the wave's first turn from `time` on.
    fn plan(&mut self, wave: usize, time: f64) -> f64 {
        let turn = (time / self.constants.issue).ceil() * self.constants.issue;
        self.agenda.push((Reverse(turn as u64), self.waves[wave].priority, Reverse(wave)));
        turn
    }

    fn visit(&mut self, wave: usize, now: f64) {
        let Some(index) = self.waves[wave].next() else { return self.end_wave(wave, now) };
        let operation = &self.sample.operations[index];
        let (earliest, cause) = self.earliest(&self.waves[wave], operation);
        if earliest > now {
            let turn = self.plan(wave, earliest);
            return self.note(wave, index, Activity::Stall(cause), now, turn);
        }
        let (pipe, end) =
            (self.issue(wave, operation, now), now + operation.issue_cycles(self.constants));
        let is_first = self.played.tallies[index].count == 0;
        self.played.tallies[index].count += 1;
        // The compiler puts a no-op where an operand is not yet there.
        let activity = match operation.kind {
            Kind::Idle(_) => Activity::Stall(Stall::Dependency),
            _ => Activity::Issue(pipe),
        };
        self.note(wave, index, activity, now, end);
        if matches!(operation.kind, Kind::Barrier) {
            let group = self.waves[wave].group;
            self.groups[group].waiting.push((wave, index, end));
            return self.release_if_all_wait(group, end);
        }
        let next = self.waves[wave].next().map(|next| self.sample.operations[next].slot);
        let jumps = next.is_some_and(|next| next != operation.slot + 1);
        let mut fetch = if jumps { self.constants.taken_branch } else { 0.0 };
        // An instruction takes less than a turn to fetch, so each few pay for all.
        let batch = (self.constants.issue * 8.0) as usize;
        if is_first && operation.slot.is_multiple_of(batch) {
            fetch += self.constants.first_fetch * batch as f64;
        }
        let turn = self.plan(wave, end + fetch);
        self.note(wave, index, Activity::Stall(Stall::Fetch), end, turn);
    }

    /// When the wave can issue `operation`, and what keeps it longest.
    fn earliest(&self, wave: &Wave<'_>, operation: &Operation) -> (f64, Stall) {
        let (simd, constants) = (&self.simds[wave.simd], self.constants);
        let in_unit = match operation.kind {
            Kind::Wait(wait) => return wave.wait_ends(&wait),
            Kind::Barrier | Kind::Priority(_) | Kind::Idle(_) => return (0.0, Stall::Issue),
            Kind::Scalar | Kind::ScalarMemory => {
                later((simd.scalar.free, Stall::Issue), (wave.scalars_ready, Stall::Dependency))
            }
            Kind::Vector(_) if operation.waits_for_matrix => {
                later((simd.matrix.free, Stall::MatrixPipe), (simd.vector.free, Stall::Issue))
            }
            Kind::Vector(_) => (simd.vector.free, Stall::Issue),
            Kind::Matrix { .. } => {
                // Waiting for its own accumulator is waiting for the pipe, unless that takes longer.
                later((simd.matrix.free, Stall::MatrixPipe), (simd.vector.free, Stall::Issue))
            }
            Kind::Lds { .. } => {
                (simd.lds_port.max(self.lds.free - constants.lds_backlog), Stall::LdsPipe)
            }
            Kind::Load | Kind::Store | Kind::Atomic | Kind::Copy => {
                let has_room = (self.caches.l1.free - constants.l1_backlog).max(simd.memory_port);
                let counter = if operation.counts_as_load { &wave.loads } else { &wave.stores };
                (has_room.max(counter.at_most(Counter::MAX - 1)), Stall::MemoryPipe)
            }
        };
        later(in_unit, (wave.operands_ready(operation), Stall::Dependency))
    }

    /// Gives the pipe that it goes to, if any.
    fn issue(&mut self, wave: usize, operation: &Operation, now: f64) -> Option<Pipe> {
        let (wave, constants) = (&mut self.waves[wave], self.constants);
        let (simd, cycles) = (&mut self.simds[wave.simd], operation.issue_cycles(constants));
        let (step, lines) = wave.advance();
        let lds_cycles = f64::from(step.lds_cycles);
        Some(match operation.kind {
            Kind::Wait(_) | Kind::Barrier | Kind::Idle(_) => return None,
            Kind::Priority(level) => {
                wave.priority = level;
                return None;
            }
            Kind::Scalar => {
                simd.scalar.serve(now, cycles);
                wave.produce(operation, now + constants.scalar_latency);
                Pipe::Scalar
            }
            Kind::ScalarMemory => {
                simd.scalar.serve(now, cycles);
                wave.scalar_loads.add(now + constants.scalar_load_latency);
                Pipe::Scalar
            }
            Kind::Vector(_) => {
                let end = simd.vector.serve(now, cycles);
                wave.produce(operation, end - constants.issue + constants.vector_latency);
                if operation.writes_scalar {
                    wave.scalars_ready = end + constants.scalar_after_vector;
                }
                Pipe::Vector
            }
            Kind::Matrix { blocks_vectors, .. } => {
                let end = simd.matrix.serve(now, operation.matrix_cycles(constants));
                simd.vector.free = if blocks_vectors { end } else { now + cycles };
                wave.produce(operation, end + constants.matrix_latency);
                Pipe::Matrix
            }
            Kind::Lds { .. } => {
                simd.lds_port = now + cycles;
                wave.lds.add(self.lds.serve(now, lds_cycles.max(2.0)) + constants.lds_latency);
                Pipe::Lds
            }
            Kind::Load | Kind::Store | Kind::Atomic | Kind::Copy => {
                simd.memory_port = now + cycles;
                let done = self.caches.access(now, operation.kind, lines, step.bytes.into());
                let in_lds = if lds_cycles > 0.0 { self.lds.serve(now, lds_cycles) } else { now };
                if operation.counts_as_load { &mut wave.loads } else { &mut wave.stores }.add(done);
                if operation.is_flat {
                    wave.lds.add(done.max(in_lds));
                }
                Pipe::L1
            }
        })
    }

    fn release_if_all_wait(&mut self, group: usize, now: f64) {
        let Group { running, waiting, .. } = &mut self.groups[group];
        if waiting.len() == *running {
            for (wave, index, since) in std::mem::take(waiting) {
                let turn = self.plan(wave, now.max(since) + self.constants.barrier);
                self.note(wave, index, Activity::Stall(Stall::Barrier), since, turn);
            }
        }
    }

    fn end_wave(&mut self, wave: usize, now: f64) {
        let (end, place) = (self.waves[wave].drained().max(now), self.waves[wave].group);
        if let Some(last) = self.waves[wave].log.steps.last() {
            self.note(wave, last.operation as usize, Activity::Stall(Stall::Memory), now, end);
        }
        let group = &mut self.groups[place];
        (group.running, group.end) = (group.running - 1, group.end.max(end));
        let (seat, end, is_last) = (group.seat, group.end, group.running == 0);
        self.release_if_all_wait(place, now);
        if is_last {
            self.played.cycles = self.played.cycles.max(end);
            self.start_group(seat, end + self.constants.group_start);
        }
    }

    fn note(&mut self, wave: usize, index: usize, activity: Activity, start: f64, end: f64) {
        if end <= start {
            return;
        }
        let tally = &mut self.played.tallies[index];
        match activity {
            Activity::Issue(_) => tally.issue += end - start,
            Activity::Stall(cause) => tally.stalls[cause as usize] += end - start,
        }
        if self.spans < MAX_SPANS {
            let (spans, start, end) =
                (&mut self.played.timelines[wave].spans, start as u64, end as u64);
            match spans.last_mut().filter(|last| last.activity == activity && last.end == start) {
                Some(last) => last.end = end,
                None => {
                    spans.push(Span {
                        start,
                        end,
                        activity,
                        address: self.sample.locations[index].address,
                    });
                    self.spans += 1;
                }
            }
        }
    }
}
