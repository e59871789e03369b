//! One wave's progress through its log, and what it has in flight.

use std::collections::VecDeque;

use super::{Stall, operation::Operation, recorder::WaveLog};
use crate::isa::wait::Wait;

pub(super) struct Wave<'a> {
    pub(super) log: &'a WaveLog,
    /// Its workgroup's place in the sample.
    pub(super) group: usize,
    pub(super) simd: usize,
    pub(super) priority: u8,
    next_step: usize,
    next_line: usize,
    /// When each register's value is there.
    ready: Vec<f64>,
    /// When it can next issue a scalar instruction, after a vector one with a scalar result.
    pub(super) scalars_ready: f64,
    pub(super) loads: Counter,
    pub(super) stores: Counter,
    pub(super) lds: Counter,
    pub(super) scalar_loads: Counter,
}

/// When each outstanding operation is done. They are counted off in order.
#[derive(Default)]
pub(super) struct Counter(VecDeque<f64>);

impl Counter {
    /// A counter has six bits.
    pub(super) const MAX: u64 = 63;

    pub(super) fn add(&mut self, done: f64) {
        self.0.push_back(done.max(self.at_most(0)));
        if self.0.len() as u64 > Self::MAX + 1 {
            self.0.pop_front();
        }
    }

    /// When no more than `left` are outstanding.
    pub(super) fn at_most(&self, left: u64) -> f64 {
        self.0.len().checked_sub(left as usize + 1).map_or(0.0, |place| self.0[place])
    }
}

impl<'a> Wave<'a> {
    pub(super) fn new(log: &'a WaveLog, group: usize, simd: usize, registers: usize) -> Self {
        let (loads, stores, lds, scalar_loads) = Default::default();
        let ready = vec![0.0; registers];
        Self {
            log,
            group,
            simd,
            priority: 0,
            next_step: 0,
            next_line: 0,
            ready,
            scalars_ready: 0.0,
            loads,
            stores,
            lds,
            scalar_loads,
        }
    }

    /// The operation that is next, unless the wave has ended.
    pub(super) fn next(&self) -> Option<usize> {
        self.log.steps.get(self.next_step).map(|step| step.operation as usize)
    }

    /// Moves past the next step, and gives it with its lines.
    pub(super) fn advance(&mut self) -> (super::recorder::Step, &'a [u64]) {
        let step = self.log.steps[self.next_step];
        let lines = &self.log.lines[self.next_line..][..step.lines.into()];
        (self.next_step, self.next_line) = (self.next_step + 1, self.next_line + lines.len());
        (step, lines)
    }

    pub(super) fn operands_ready(&self, operation: &Operation) -> f64 {
        // A run of registers mostly comes from one instruction, so its ends will do.
        let ends = operation.reads.iter().flat_map(|range| [range.start, range.end - 1]);
        ends.map(|register| self.ready[usize::from(register)]).fold(0.0, f64::max)
    }

    pub(super) fn produce(&mut self, operation: &Operation, at: f64) {
        for range in &operation.writes {
            self.ready[range.start.into()..range.end.into()].fill(at);
        }
    }

    /// When a wait is over, and for what it waits longest.
    pub(super) fn wait_ends(&self, wait: &Wait) -> (f64, Stall) {
        let ends = [
            (wait.memory, &self.loads, Stall::Memory),
            (wait.stores, &self.stores, Stall::Memory),
            (wait.lds, &self.lds, Stall::Lds),
            (wait.scalar, &self.scalar_loads, Stall::ScalarMemory),
        ];
        let ends = ends
            .map(|(left, counter, cause)| (left.map_or(0.0, |left| counter.at_most(left)), cause));
        ends.into_iter().fold((0.0, Stall::Memory), later)
    }

    /// A wave keeps its place until its accesses are done.
    pub(super) fn drained(&self) -> f64 {
        self.loads.at_most(0).max(self.stores.at_most(0))
    }
}

pub(super) fn later(a: (f64, Stall), b: (f64, Stall)) -> (f64, Stall) {
    if b.0 > a.0 { b } else { a }
}
