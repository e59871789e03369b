//! A build's files by their cost, as text.

use std::{env, path::Path};

use ukforge_compiler::profile::{Cause, Finding};
use ukforge_wrap::{JobRecord, Ranking, Record, Status};

use crate::{
    failure::Outcome,
    output,
    table::{row, table},
};

/// Shows the `top` slowest files, and then any of the `top` largest that are not among them.
pub(crate) fn print(ranking: &Ranking, as_json: bool, top: usize) -> Outcome {
    let (runs, here) = (&ranking.runs, env::current_dir().unwrap_or_default());
    if as_json {
        return output::print_json(ranking);
    } else if runs.is_empty() {
        return output::print("There is no HIP file to rank.");
    }
    let mut largest: Vec<usize> = (0..runs.len()).collect();
    largest.sort_by_key(|&at| std::cmp::Reverse(runs[at].cost.peak_bytes));
    largest.truncate(top);
    let shown =
        || (0..runs.len()).filter(|at| *at < top || largest.contains(at)).map(|at| &runs[at]);
    let header = row!["Source", "CPU s", "Peak MiB", "Worst job", "Diagnosis", "Cure"];
    let rows: Vec<_> = [header].into_iter().chain(shown().map(|run| line(run, &here))).collect();
    let total: f64 = runs.iter().map(|run| run.cost.cpu_seconds).sum();
    let mut text =
        format!("{}\n\nFiles: {}, with {total:.0} CPU s in all.", table(&rows, true), runs.len());

    let mut explained = Vec::new();
    for run in shown() {
        let finding = worst(run).and_then(|job| job.findings.first());
        if let Some(finding) = finding.filter(|own| !explained.contains(&own.cause)) {
            explained.push(finding.cause);
            text += &format!("\n\n{}: {}", name(run, &here), finding.message);
        }
    }
    output::print(text)
}

/// The first finding, in a few words.
pub(crate) fn cause(findings: &[Finding]) -> &'static str {
    match findings.first().map(|finding| finding.cause) {
        None => "nothing is wrong",
        Some(Cause::RolledLoops) => "rolled loops",
        Some(Cause::RegisterPressure) => "register pressure",
        Some(Cause::Inlining) => "excessive inlining",
        Some(Cause::FrontEnd) => "slow front end",
        Some(_) => "no known cause",
    }
}

fn worst(run: &Record) -> Option<&JobRecord> {
    let is_at_fault = |job: &&JobRecord| job.status == Status::Failed || !job.findings.is_empty();
    run.jobs.iter().find(is_at_fault).or(run.jobs.first())
}

fn name(run: &Record, here: &Path) -> String {
    run.source.strip_prefix(here).unwrap_or(&run.source).display().to_string()
}

fn line(run: &Record, here: &Path) -> Vec<String> {
    let mut cells =
        row![name(run, here), format!("{:.1}", run.cost.cpu_seconds), run.cost.peak_bytes >> 20];
    if let Some(job) = worst(run) {
        let diagnosis = match job.status {
            Status::Failed => "does not compile".into(),
            Status::OverBudget => format!("over budget: {}", cause(&job.findings)),
            _ => cause(&job.findings).into(),
        };
        let applied = job.remedy.as_ref().map(|flags| format!("{} (applied)", flags.join(" ")));
        let cure = applied.or_else(|| Some(job.cure.as_ref()?.join(" "))).unwrap_or_default();
        cells.extend(row![job.target, diagnosis, cure]);
    }
    cells
}
