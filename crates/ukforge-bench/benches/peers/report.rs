//! Results, their targets, and the Markdown table that shows them.

const HEADER: [&str; 8] =
    ["Benchmark", "What", "ukforge", "Peer", "Its figure", "Ratio", "Target", "Result"];

/// A row's cells.
pub(crate) type Line = [String; HEADER.len()];

#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Seconds,
    Bytes,
    /// Executed by waves on the simulator.
    Instructions,
    /// As the timing model estimates them.
    Cycles,
    /// Instructions that the simulator executes in a second.
    PerSecond,
    /// Of an error, from 0 to 1.
    Share,
}

#[derive(Clone, Copy)]
pub(crate) enum Goal {
    /// The peer takes at least this many times as long, or as many instructions.
    Speedup(f64),
    /// At most this many times the peer's figure.
    Within(f64),
    /// Below this figure, whatever the peer's.
    Under(f64),
    AtMost(f64),

    /// At least the peer's figure.
    NoLower,
}

pub(crate) struct Row {
    name: String,
    unit: Unit,
    ours: f64,
    peer: Option<(String, f64)>,
    goal: Option<Goal>,
}

impl Row {
    pub(crate) fn new(name: impl Into<String>, unit: Unit, ours: f64) -> Self {
        Self { name: name.into(), unit, ours, peer: None, goal: None }
    }

    pub(crate) fn against(self, peer: impl Into<String>, figure: f64) -> Self {
        Self { peer: Some((peer.into(), figure)), ..self }
    }

    pub(crate) fn goal(self, goal: Goal) -> Self {
        Self { goal: Some(goal), ..self }
    }

    pub(crate) fn line(&self, benchmark: &str) -> Line {
        let (peer, figure, ratio) = match &self.peer {
            Some((name, theirs)) => (name.clone(), self.unit.show(*theirs), self.ratio(*theirs)),
            None => Default::default(),
        };
        let (goal, verdict) = self.goal.map(|goal| self.judge(goal)).unwrap_or_default();
        let ours = self.unit.show(self.ours);
        [benchmark.into(), self.name.clone(), ours, peer, figure, ratio, goal, verdict.into()]
    }

    fn ratio(&self, theirs: f64) -> String {
        match self.unit {
            Unit::Seconds if self.ours <= theirs => format!("{:.2}x as fast", theirs / self.ours),
            Unit::Seconds => format!("{:.2}x as long", self.ours / theirs),
            Unit::Bytes => format!("{:.2}x as much", self.ours / theirs),
            Unit::Instructions | Unit::Cycles if self.ours <= theirs => {
                format!("{:.2}x fewer", theirs / self.ours)
            }
            Unit::Instructions | Unit::Cycles => format!("{:.2}x as many", self.ours / theirs),
            Unit::PerSecond => format!("{:.2}x as fast", self.ours / theirs),
            Unit::Share => String::new(),
        }
    }

    fn judge(&self, goal: Goal) -> (String, &'static str) {
        // With no peer, no goal that needs one is met.
        let theirs = self.peer.as_ref().map_or(f64::NAN, |&(_, figure)| figure);
        let better = if matches!(self.unit, Unit::Instructions | Unit::Cycles) {
            "fewer"
        } else {
            "as fast"
        };
        let (text, is_met) = match goal {
            Goal::Speedup(times) if matches!(self.unit, Unit::PerSecond) => {
                (format!("{times}x as fast"), self.ours >= theirs * times)
            }
            Goal::Speedup(times) => (format!("{times}x {better}"), theirs >= self.ours * times),
            Goal::Within(times) => (format!("within {times}x"), self.ours <= theirs * times),
            Goal::Under(limit) => (format!("under {}", self.unit.show(limit)), self.ours < limit),
            Goal::AtMost(limit) => {
                (format!("at most {}", self.unit.show(limit)), self.ours <= limit)
            }

            Goal::NoLower => ("no lower".into(), self.ours >= theirs),
        };
        (text, if is_met { "met" } else { "MISSED" })
    }
}

impl Unit {
    fn show(self, figure: f64) -> String {
        match self {
            Self::Bytes => format!("{:.1} MB", figure / 1e6),
            Self::Instructions if figure >= 1000.0 => format!("{figure:.0}"),
            Self::Instructions => ((figure * 10.0).round() / 10.0).to_string(),
            Self::Cycles => format!("{:.1}k cycles, estimated", figure / 1e3),
            Self::Share => format!("{:.1}%", figure * 100.0),
            Self::PerSecond => format!("{:.2} million/s", figure / 1e6),
            Self::Seconds if figure >= 1.0 => format!("{figure:.2} s"),
            Self::Seconds if figure >= 1e-3 => format!("{:.1} ms", figure * 1e3),
            Self::Seconds if figure >= 1e-6 => format!("{:.1} µs", figure * 1e6),
            Self::Seconds => format!("{:.1} ns", figure * 1e9),
        }
    }
}

/// A Markdown table. It is aligned for a terminal, but not for a file, where one wider cell would
/// change every line.
pub(crate) fn table(lines: &[Line], is_aligned: bool) -> String {
    let header = HEADER.map(String::from);
    let width = |column: usize| {
        let cells = lines.iter().chain([&header]).map(|line| line[column].chars().count());
        cells.max().filter(|_| is_aligned).unwrap_or_default()
    };
    let widths: [usize; HEADER.len()] = std::array::from_fn(width);
    let rule = widths.map(|width| "-".repeat(width.max(3)));
    let show = |line: &Line| {
        let cells = line.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} "));
        cells.chain(["|\n".into()]).collect::<String>()
    };
    [&header, &rule].into_iter().chain(lines).map(show).collect()
}

/// The lines of the [`table`] in `text`.
pub(crate) fn parse(text: &str) -> Vec<Line> {
    let rows = text.lines().filter_map(|row| row.strip_prefix('|')?.strip_suffix('|'));
    let cells = |row: &str| row.split('|').map(|cell| cell.trim().into()).collect::<Vec<_>>();
    rows.skip(2).filter_map(|row| cells(row).try_into().ok()).collect()
}
