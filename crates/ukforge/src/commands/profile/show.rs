//! A profile as text.

use serde_json::Value;
use ukforge_compiler::profile::{Cause, Code, Cost, Finding, Profile, Status, Trial, Tuning};
use ukforge_llvm::{FlagKind, memory_size, parse_flags};
use ukforge_profile::{Change, Comparison, Event, Report};

use crate::{
    failure::Outcome,
    output, ranking,
    table::{row, table},
};

const COST: [&str; 3] = ["CPU s", "Wall s", "Peak MiB"];
const CODE: [&str; 5] = ["VGPRs", "SGPRs", "Spills", "Scratch B", "Code B"];
const WIDTH: usize = 100;

/// Prints each part of a run as it comes.
pub(super) struct Page {
    /// Until it has been printed.
    title: Option<String>,
    is_json: bool,
    /// One of a manifest's, which are shown only if something is wrong.
    is_of_manifest: bool,
    top: usize,
    causes_shown: Vec<Cause>,
}

impl Page {
    pub(super) fn new(is_json: bool, is_of_manifest: bool, top: usize) -> Self {
        Self { title: None, is_json, is_of_manifest, top, causes_shown: Vec::new() }
    }

    pub(super) fn show(&mut self, event: Event<'_>) -> Outcome {
        match event {
            Event::Started { kernel, toolchain } => {
                let (name, target, major) = (&kernel.name, kernel.target, toolchain.llvm_major());
                self.title = Some(format!("{name} for {target}, with LLVM {major}"));
                self.causes_shown.clear();
            }
            Event::Diagnosed(findings) => self.findings(findings)?,
            Event::Running { kernel, flags, activity, time, memory } => {
                let with = if flags.is_empty() {
                    String::new()
                } else {
                    format!(" with `{}`", flags.join(" "))
                };
                let (name, target, seconds) = (&kernel.name, kernel.target, time.as_secs());
                output::note(&format!(
                    "still running: {name} for {target}{with}: {activity}, {seconds} s, {}",
                    memory_size(memory)
                ));
            }
            Event::Measured(run) => self.measured(run)?,
            Event::Tuned(run, tuning) => self.tuning(run, tuning)?,
            Event::Compared(run, comparison) => self.comparison(run, comparison)?,
            Event::Warning(text) => output::warn(text),
        }
        Ok(())
    }

    fn print(&mut self, paragraph: &str) -> Outcome {
        if self.is_json {
            return Ok(());
        }
        let title = self.title.take().map(|title| title + "\n\n").unwrap_or_default();
        output::print(format_args!("{title}{paragraph}\n"))
    }

    /// Prints those that are new, one for each cause. Beside JSON they are diagnostics, so that they
    /// still come early.
    fn findings(&mut self, findings: &[Finding]) -> Outcome {
        for finding in findings {
            if self.causes_shown.contains(&finding.cause) {
                continue;
            }
            self.causes_shown.push(finding.cause);
            let message = match findings.iter().filter(|other| other.cause == finding.cause).count()
            {
                ..=1 => finding.message.clone(),
                all => format!("{} This is the worst of {all} such functions.", finding.message),
            };
            if self.is_json {
                output::note(&message);
            }
            self.print(&wrap(&message))?;
        }
        Ok(())
    }

    fn measured(&mut self, run: &Profile) -> Outcome {
        self.findings(&run.findings)?;
        if run.status == Status::Failed || self.is_of_manifest && run.findings.is_empty() {
            return Ok(());
        } else if run.findings.is_empty() {
            self.print(match run.status {
                Status::Diagnosed => "Nothing is wrong with the optimised IR.",
                _ => "Nothing is wrong.",
            })?;
        }
        let total = if run.status == Status::OverBudget { "until stopped" } else { "total" };
        let phases = run.phases.iter().map(|phase| (phase.name.as_str(), phase.cost));
        let phases =
            phases.chain([(total, run.cost)]).map(|(name, c)| [row![name], cost(c)].concat());
        self.table(&[&["Phase"], &COST], phases)?;

        // Only passes tell one function's cost from another's.
        let known = if run.passes.is_empty() { 0 } else { COST.len() };
        let functions = run.functions.iter().take(self.top).map(|f| {
            let shape = row![f.instructions, f.blocks, f.loops, f.allocas, f.live_registers];
            [row![f.short_name], cost(f.cost)[..known].to_vec(), shape, code(f.code)].concat()
        });
        let shape = ["Instructions", "Blocks", "Loops", "Allocas", "Live"];
        let has_code = run.functions.iter().any(|function| function.code.is_some());
        self.table(
            &[&["Function"], &COST[..known], &shape, if has_code { &CODE } else { &[] }],
            functions,
        )?;

        let passes = run.passes.iter().take(self.top).map(|pass| {
            let function = run.short_name(pass.function.as_deref().unwrap_or("(module)"));
            [row![pass.name, pass.phase, function], cost(pass.cost)].concat()
        });
        self.table(&[&["Pass", "Phase", "Function"], &COST], passes)
    }

    fn tuning(&mut self, run: &Profile, tuning: Option<&Tuning>) -> Outcome {
        let Some(tuning) = tuning else {
            let is_quiet = self.is_of_manifest && run.findings.is_empty();
            return if is_quiet { Ok(()) } else { self.print("There is no remedy to try.") };
        };
        let line = |trial: &Trial| {
            let flags =
                if trial.flags.is_empty() { "(none)".into() } else { trial.flags.join(" ") };
            [row![flags, status(trial.status)], cost(trial.cost), code(trial.code)].concat()
        };
        if let Some(kernel) = &tuning.kernel {
            self.print(&format!(
                "Trials on the worst kernel alone, `{}`:",
                run.short_name(kernel)
            ))?;
        }
        self.table(&[&["Added flags", "Result"], &COST, &CODE], tuning.trials.iter().map(line))?;
        let (Some(keep), Some(speedup)) = (&tuning.keep, tuning.speedup) else {
            return self.print("No remedy helps: keep the flags as they are.");
        };
        let given = &tuning.trials[0];
        let mut text = match given.status {
            Status::Finished => format!("Best: {speedup:.1} times as fast"),
            _ if speedup > 1.0 => format!("Best: more than {speedup:.1} times as fast"),
            _ => "Best: within the budget".into(),
        };
        let winner = tuning.trials.iter().find(|trial| trial.flags == *keep);
        match (given.code, winner.and_then(|trial| trial.code)) {
            (Some(old), Some(new)) => {
                text += &format!(
                    ", with {} spills (from {}) and {} bytes of scratch (from {})",
                    spills(new),
                    spills(old),
                    new.scratch_bytes,
                    old.scratch_bytes
                );
            }
            (_, new) => text.extend(new.map(|code| format!(", with {code}"))),
        }
        match tuning.whole.as_ref().map(|whole| (whole.cost, whole.code, &whole.error)) {
            Some((_, _, Some(error))) => text += &format!(".\nThe whole file still fails: {error}"),
            Some((Cost { cpu_seconds, .. }, Some(code), _)) => {
                text += &format!(
                    ".\nAfter its front end, the whole file then takes {cpu_seconds:.1} s, and has {code}"
                );
            }
            _ => {}
        }
        let is_lost = |kind| matches!(kind, FlagKind::InlineLimit | FlagKind::Llvm);
        text += &if !self.is_of_manifest {
            format!(".\nAdd to the end of the flags:\n  {}", keep.join(" "))
        } else if parse_flags(keep).iter().any(|flag| is_lost(flag.kind)) {
            format!(
                ".\nA ukernel's bitcode does not keep these, so add them to the flags of the \
                 kernels that call it:\n  {}",
                keep.join(" ")
            )
        } else {
            let quoted: Vec<_> = keep.iter().map(|flag| Value::from(&**flag).to_string()).collect();
            format!(".\n{}", manifest_lines(&run.source, &quoted.join(", ")))
        };
        self.print(&text)
    }

    fn comparison(&mut self, run: &Profile, comparison: &Comparison) -> Outcome {
        if self.is_of_manifest && !comparison.regressed {
            return Ok(());
        }
        let line = |change: &Change, unit: f64| {
            let Change { name, before, after, regressed } = change;
            let ratio = if *before > 0.0 { format!("{:.2}", after / before) } else { "-".into() };
            let [before, after] = [before, after].map(|figure| format!("{:.2}", figure / unit));
            row![name, before, after, ratio, if *regressed { "REGRESSED" } else { "" }]
        };
        let times = comparison.phases.iter().chain([&comparison.cpu_seconds]);
        let times =
            times.chain(comparison.passes.iter().take(self.top)).map(|time| line(time, 1.0));
        let memory = line(&comparison.peak_bytes, f64::from(1 << 20));
        let before = format!("Baseline (LLVM {})", comparison.baseline_llvm_major);
        let after = format!("Now (LLVM {})", run.llvm_major);
        self.table(&[&["CPU s, or MiB", &before, &after, "Ratio"]], times.chain([memory]))?;
        if comparison.regressed { Ok(()) } else { self.print("No regression.") }
    }

    fn table(&mut self, header: &[&[&str]], rows: impl Iterator<Item = Vec<String>>) -> Outcome {
        let header = header.concat().into_iter().map(String::from).collect();
        let rows: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
        if rows.len() > 1 { self.print(&table(&rows, true)) } else { Ok(()) }
    }
}

/// `label` is a file, and its group if it has one.
fn manifest_lines(label: &str, flags: &str) -> String {
    if let Some((_, group)) = label.strip_suffix(')').and_then(|l| l.rsplit_once(" (group ")) {
        return format!("Add to the end of `flags` in the manifest's [group.{group}]:\n  {flags}");
    }
    let name = label.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let pattern =
        label.chars().map(|c| if "*?[]".contains(c) { format!("[{c}]") } else { c.into() });
    let pattern = Value::from(pattern.collect::<String>());
    format!("Add to the manifest:\n  [group.{name}]\n  sources = [{pattern}]\n  flags = [{flags}]")
}

/// A line for each of a manifest's runs, the slowest first.
pub(super) fn summary(report: &Report) -> String {
    let mut runs: Vec<&Profile> = report.runs.iter().map(|run| &run.profile).collect();
    runs.sort_by(|a, b| b.cost.cpu_seconds.total_cmp(&a.cost.cpu_seconds));
    let line = |run: &Profile| {
        let cause = if run.status == Status::Failed { "" } else { ranking::cause(&run.findings) };
        [row![run.source, run.target, status(run.status)], cost(run.cost), row![cause]].concat()
    };
    let header = [&["Source", "Target", "Result"][..], &COST, &["Diagnosis"]].concat();
    let header = header.into_iter().map(String::from).collect();
    table(&[header].into_iter().chain(runs.into_iter().map(line)).collect::<Vec<_>>(), true)
}

fn status(status: Status) -> &'static str {
    match status {
        Status::Finished => "finished",
        Status::Diagnosed => "diagnosed",
        Status::CutOff => "cut off",
        Status::OverBudget => "over budget",
        _ => "failed",
    }
}

fn cost(Cost { cpu_seconds, wall_seconds, peak_bytes, .. }: Cost) -> Vec<String> {
    row![format!("{cpu_seconds:.2}"), format!("{wall_seconds:.2}"), peak_bytes >> 20]
}

fn code(code: Option<Code>) -> Vec<String> {
    code.map(|c| row![c.vgprs, c.sgprs, spills(c), c.scratch_bytes, c.code_bytes])
        .unwrap_or_default()
}

fn spills(code: Code) -> u64 {
    u64::from(code.vgpr_spills) + u64::from(code.sgpr_spills)
}

fn wrap(text: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
