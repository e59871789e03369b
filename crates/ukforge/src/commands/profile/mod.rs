mod saved;
mod show;

use std::{
    env, fs,
    num::NonZeroUsize,
    path::{self, PathBuf},
};

use clap::{Arg, Args};
use serde_json::json;
use ukforge_build::{Build, for_profile};
use ukforge_compiler::{Compiler, Input, Options, Toolchain};
use ukforge_profile::{
    Depth, Gate, Report, Run, Status, VERSION, chrome_trace, compare, profile, tune,
};

use crate::{
    arguments::cores,
    failure::{Failure, Outcome},
    kernel::{Kernel, KernelArguments},
    output,
};

/// Show where a compilation's time and memory go, name the cause, and find flags that cure it
#[derive(Args)]
#[command(
    mut_args(relax_for_manifest),
    after_help = "\
Examples:
  ukforge profile --arch gfx90a slow.hip -- -O1 -Iinclude
  ukforge profile --arch gfx90a slow.hip --tune --timeout 60 -- -O1 -Iinclude
  ukforge profile --manifest arch.toml --baseline before.json"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    kernel: KernelArguments,
    /// Profile each source of a manifest for each arch, or for --arch
    #[arg(long, value_name = "FILE", conflicts_with_all = ONLY_FOR_SOURCES)]
    manifest: Option<PathBuf>,
    /// Stop at the diagnosis, before the back end
    #[arg(long)]
    diagnose: bool,
    /// Race the remedies that the diagnosis suggests, and print the flags to keep
    #[arg(long, conflicts_with_all = ["diagnose", "Baseline"])]
    tune: bool,
    /// How many remedies to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N", requires = "tune")]
    jobs: Option<NonZeroUsize>,
    /// How many passes and functions the tables show
    #[arg(long, value_name = "N", default_value_t = 8)]
    top: usize,
    /// Print the profile as JSON
    #[arg(long)]
    json: bool,
    /// Write that JSON to a file, for --baseline
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write a Chrome trace, for Perfetto or chrome://tracing
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    against: Baseline,
    /// A regression is growth by more than this
    #[arg(long, value_name = "PERCENT", default_value = "20", value_parser = parse_amount)]
    #[arg(requires = "Baseline", help_heading = COMPARING)]
    threshold: f64,
    /// And for a time, by more than this
    #[arg(long, value_name = "SECONDS", default_value = "0.25", value_parser = parse_amount)]
    #[arg(requires = "Baseline", help_heading = COMPARING)]
    noise_floor: f64,
}

#[derive(Args)]
#[group(multiple = false)]
struct Baseline {
    /// Compare with a saved profile, and exit with 1 on a regression
    #[arg(long, value_name = "FILE", help_heading = COMPARING)]
    baseline: Option<PathBuf>,
    /// The same, with a profile that is taken now with this clang
    #[arg(long, value_name = "CLANG", help_heading = COMPARING)]
    baseline_clang: Option<PathBuf>,
}

const COMPARING: &str = "Comparing";
const ONLY_FOR_SOURCES: [&str; 8] = [
    "sources",
    "wave_size",
    "emit",
    "from",
    "on_demand",
    "name_expression",
    "code_object_version",
    "allow_undefined",
];

fn relax_for_manifest(argument: Arg) -> Arg {
    match argument.get_id().as_str() {
        "arch" | "sources" => argument.required(false).required_unless_present("manifest"),
        _ => argument,
    }
}

fn parse_amount(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&amount| amount >= 0.0).ok_or("give a number that is 0 or more")
}

/// What a profile is compared with.
enum Before {
    Nothing,
    Saved(Report),
    Toolchain(Toolchain),
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    // A manifest's sources are compiled in its folder.
    let (save, trace) = (arguments.file(&arguments.save)?, arguments.file(&arguments.trace)?);
    let before = match &arguments.against {
        Baseline { baseline: Some(path), .. } => Before::Saved(saved::read(path)?),
        Baseline { baseline_clang: Some(name), .. } => Before::Toolchain(Toolchain::named(name)?),
        _ => Before::Nothing,
    };
    let runs = match &arguments.manifest {
        Some(manifest) => arguments.whole_manifest(Build::new(manifest), &before)?,
        None => {
            vec![arguments.one(&arguments.kernel.open()?, Toolchain::find()?, None, &before)?]
        }
    };
    let report = Report { version: VERSION, runs };
    let files = [
        save.map(|path| (path, format!("{:#}\n", json!(report)))),
        trace.map(|path| (path, json!(chrome_trace(&report.runs)).to_string())),
    ];
    let files: Vec<_> = files.iter().flatten().map(|(path, text)| (&**path, text)).collect();
    output::write_files(&files)?;
    if arguments.json {
        output::print_json(&json!(report))?;
    } else if arguments.manifest.is_some() {
        output::print(show::summary(&report.runs))?;
    }
    verdict(&report.runs)
}

fn verdict(runs: &[Run]) -> Outcome {
    let problem = |run: &Run| match (&run.tuning, &run.comparison) {
        (Some(tuning), _) if tuning.keep.is_some() => None,
        (Some(tuning), _) => tuning.trials[0].error.clone(),
        (_, Some(comparison)) if comparison.regressed && run.error.is_none() => {
            Some(format!("{} for {} has regressed", run.source, run.target))
        }
        _ => run.error.clone(),
    };
    let problems: Vec<String> = runs.iter().filter_map(problem).collect();
    if problems.is_empty() { Ok(()) } else { Err(Failure::No(problems.join("\nerror: "))) }
}

impl Arguments {
    fn file(&self, path: &Option<PathBuf>) -> Outcome<Option<PathBuf>> {
        let Some(path) = path else { return Ok(None) };
        let refuse = |why: &str| Failure::Broken(format!("cannot write {}: {why}", path.display()));
        if output::is_standard_output(path) {
            return Err(refuse("give a file; `--json` prints the profile"));
        }
        if output::would_overwrite(path, self.kernel.sources.iter().chain(&self.manifest)) {
            return Err(refuse("it is an input"));
        }
        path::absolute(path).map(Some).map_err(|error| refuse(&error.to_string()))
    }

    fn whole_manifest(&self, build: Build, before: &Before) -> Outcome<Vec<Run>> {
        let only = self.kernel.target.as_ref().map(|target| target.target()).transpose()?;
        let (root, units) = for_profile::compilations(&build.archs(only.map(|t| t.arch())))?;
        env::set_current_dir(&root).map_err(|error| {
            Failure::Broken(format!("cannot enter {}: {error}", root.display()))
        })?;
        let run = |unit: for_profile::Compilation| {
            let options = Options::new(unit.target).flags(unit.flags).flags(&self.kernel.flags);
            let options = unit.timeout.into_iter().fold(options, Options::timeout);
            let options = unit.max_memory.into_iter().fold(options, Options::max_memory);
            let input = match unit.is_cpp {
                true => fs::read(&unit.file).map(|text| Input::c(&unit.file, text)).map_err(
                    |error| Failure::Broken(format!("cannot read {}: {error}", unit.file)),
                )?,
                false => Input::file(&unit.file)?,
            };
            let kernel = Kernel {
                target: unit.target,
                inputs: vec![input],
                options: self.kernel.budget.apply(options),
                tocs: Vec::new(),
            };
            self.one(&kernel, unit.toolchain, Some(unit.label), before)
        };
        units.into_iter().map(run).collect()
    }

    /// Profiles, tunes and compares, and prints each part as soon as it is known. Of a manifest's
    /// sources, which have a `label`, only those with something wrong are shown.
    fn one(
        &self,
        kernel: &Kernel,
        toolchain: Toolchain,
        label: Option<String>,
        before: &Before,
    ) -> Outcome<Run> {
        let depth = match (self.tune, self.diagnose) {
            (true, _) => Depth::Cause,
            (false, true) => Depth::Diagnosis,
            (false, false) => Depth::Whole,
        };
        let compiler = Compiler::new(toolchain, kernel.tocs.clone());
        let mut subject = compiler.subject(&kernel.inputs, &kernel.options);
        subject.name = label.clone().unwrap_or(subject.name);
        let mut page = show::Page::new(&subject, self.json, label.is_some(), self.top);
        let mut early = Ok(());
        let mut run = profile(&subject, depth, |findings| early = page.findings(findings))?;
        if self.tune && run.findings.is_empty() && run.status == Status::Diagnosed {
            // The timings may show what the IR does not.
            run = profile(&subject, Depth::Whole, |_| {})?;
        }
        early?;
        page.run(&run)?;
        if self.tune && run.status != Status::Failed {
            run.tuning = tune(&subject, &run.findings, self.jobs.unwrap_or_else(cores))?;
            page.tuning(&run)?;
        }
        let taken;
        let baseline = match before {
            Before::Nothing => None,
            Before::Saved(report) => saved::counterpart(report, &run, label.is_some())?,
            Before::Toolchain(toolchain) => {
                let compiler = Compiler::new(toolchain.clone(), kernel.tocs.clone());
                taken = profile(&compiler.subject(&kernel.inputs, &kernel.options), depth, |_| {})?;
                Some(&taken)
            }
        };
        if let Some(baseline) = baseline.filter(|_| run.status != Status::Failed) {
            let gate = Gate { percent: self.threshold, floor_seconds: self.noise_floor };
            let comparison = compare(baseline, &run, gate).map_err(|why| {
                Failure::Broken(format!("cannot compare {} for {}: {why}", run.source, run.target))
            })?;
            page.comparison(&run, &comparison)?;
            run.comparison = Some(comparison);
        }
        Ok(run)
    }
}
