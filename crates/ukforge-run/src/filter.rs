//! Which steps of a trace to show.

use std::{ops::RangeInclusive, path::Path, str::FromStr};

use ukforge_sim::Step;

/// A step is shown if it passes all that is given.
#[derive(Clone, Debug, Default)]
pub struct TraceFilter {
    pub group: Option<[u32; 3]>,
    pub waves: Option<Numbers>,
    pub lanes: Option<Numbers>,
    pub lines: Vec<SourceLines>,
}

/// Such as `0,4-7`.
#[derive(Clone, Debug)]
pub struct Numbers(Vec<RangeInclusive<u32>>);

/// Such as `axpy.c:10-20`, or `10-20` for those lines of any file.
#[derive(Clone, Debug)]
pub struct SourceLines {
    file: Option<String>,
    lines: Numbers,
}

impl TraceFilter {
    /// The line for `step`, if it is to be shown.
    pub fn line(&self, step: &Step<'_>) -> Option<String> {
        let is_in_lines = || {
            let has = |(file, line)| self.lines.iter().any(|own| own.contains(file, line));
            self.lines.is_empty() || step.source().is_some_and(has)
        };
        let is_shown = self.group.is_none_or(|group| group == step.group)
            && self.waves.as_ref().is_none_or(|waves| waves.contains(step.wave))
            && is_in_lines();
        let line = match is_shown.then_some(&self.lanes)? {
            Some(lanes) => step
                .lanes((0..64).filter(|&lane| lanes.contains(lane)).map(|lane| 1 << lane).sum())
                .to_string(),
            None => step.to_string(),
        };
        Some(
            step.source()
                .iter()
                .fold(line, |line, (file, number)| format!("{line}  ({file}:{number})")),
        )
    }
}

impl Numbers {
    fn contains(&self, number: u32) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }
}

impl SourceLines {
    fn contains(&self, file: &str, line: u32) -> bool {
        self.lines.contains(line)
            && self.file.as_ref().is_none_or(|own| Path::new(file).ends_with(own))
    }
}

impl FromStr for Numbers {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
                .filter(|range| !range.is_empty())
        };
        text.split(',')
            .map(range)
            .collect::<Option<_>>()
            .map(Self)
            .ok_or("expected numbers and ranges, such as 0,4-7")
    }
}

impl FromStr for SourceLines {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (file, lines) =
            text.rsplit_once(':').map_or((None, text), |(file, lines)| (Some(file), lines));
        let lines =
            lines.parse().map_err(|_| "expected lines such as 12, 10-20 or axpy.c:10-20")?;
        Ok(Self { file: file.map(|file| file.trim_start_matches("./").into()), lines })
    }
}
