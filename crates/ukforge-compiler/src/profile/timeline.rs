//! A worker's events, as stretches of time.

use ukforge_engine::diagnosis;
use ukforge_llvm::{
    ShortNames,
    job::{Event, Expansion, Sample, Shape},
};
use ukforge_toc::Target;

use super::{Cost, Finding};

pub(super) const FRONT_END: &str = "front end";

/// A stretch in which one pass ran on one function. Either name may be empty.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    pub phase: String,
    pub pass: String,
    pub function: String,
    /// Microseconds since the Unix epoch.
    pub start: u64,
    pub cost: Cost,
}

#[derive(Default)]
pub(super) struct Timeline {
    pub(super) spans: Vec<Span>,
    pub(super) total: Cost,
    /// Known once the optimiser starts.
    pub(super) expansions: Vec<Expansion>,
    pub(super) names: ShortNames,
    /// Known once the optimiser is done.
    pub(super) shapes: Option<Vec<Shape>>,
    /// While a job runs, how far the last span reaches.
    last: Option<Sample>,
}

impl Timeline {
    pub(super) fn add(&mut self, event: Event) {
        match event {
            Event::Phase { at, name } => self.begin(at, name, String::new(), String::new()),
            Event::Pass { at, name, function } => {
                let phase = self.spans.last().map(|span| span.phase.clone()).unwrap_or_default();
                self.begin(at, phase, name, function);
            }
            Event::Tick { at } if self.last.is_some() => self.extend(at),
            Event::Tick { .. } => {}
            Event::End { at } => {
                self.extend(at);
                self.last = None;
            }
            Event::Linked { functions } => {
                self.names = ShortNames::new(functions.iter().map(|function| &*function.name));
                self.expansions = functions;
            }
            Event::Optimised { functions } => self.shapes = Some(functions),
        }
    }

    /// What the IR shows, as far as it is known, for the worst function first.
    pub(super) fn findings(&self, target: Target) -> Vec<Finding> {
        let Self { expansions, names, .. } = self;
        match &self.shapes {
            Some(shapes) => diagnosis::after_optimiser(expansions, shapes, target, names),
            None => diagnosis::without_optimiser(expansions, names),
        }
    }

    /// Such as "in the phase `optimiser`, in the pass `GVNPass`, on `k`".
    pub(super) fn activity(&self) -> String {
        let Some(Span { phase, pass, function, .. }) = self.spans.last() else {
            return "before its first phase".into();
        };
        let mut text = format!("in the phase `{phase}`");
        for (what, name) in [("in the pass", pass), ("on", &self.names.of(function))] {
            text.extend((!name.is_empty()).then(|| format!(", {what} `{name}`")));
        }
        text
    }

    fn begin(&mut self, at: Sample, phase: String, pass: String, function: String) {
        self.extend(at);
        self.spans.push(Span { phase, pass, function, start: at.wall, cost: Cost::default() });
    }

    fn extend(&mut self, to: Sample) {
        if let (Some(from), Some(span)) = (self.last.replace(to), self.spans.last_mut()) {
            let cost = Cost {
                cpu_seconds: to.cpu.saturating_sub(from.cpu) as f64 / 1e6,
                wall_seconds: to.wall.saturating_sub(from.wall) as f64 / 1e6,
                peak_bytes: to.memory,
            };
            span.cost = span.cost + cost;
            self.total = self.total + cost;
        }
    }

    /// The cost of each distinct `key`, in the order of first appearance.
    pub(super) fn costs<'a, K: Ord + Copy>(
        &'a self,
        key: impl Fn(&'a Span) -> K,
    ) -> Vec<(K, Cost)> {
        let (mut places, mut costs) = (std::collections::BTreeMap::new(), Vec::new());
        for span in &self.spans {
            let place = *places.entry(key(span)).or_insert(costs.len());
            if place == costs.len() {
                costs.push((key(span), Cost::default()));
            }
            costs[place].1 = costs[place].1 + span.cost;
        }
        costs
    }
}
