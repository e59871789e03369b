mod show;

use std::{
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Instant,
};

use clap::{Arg, Args};
use ukforge_build::Build;
use ukforge_compiler::{Options, Toolchain};
use ukforge_profile::{Event, Gate, Goal, Profiler, Report};

use crate::{
    failure::{Failure, Outcome},
    kernel::KernelArguments,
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
const ONLY_FOR_SOURCES: [&str; 9] = [
    "sources",
    "hip",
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

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let Arguments { kernel: given, manifest, save, trace, against, .. } = arguments;
    let outputs = || save.iter().chain(trace);
    if outputs().any(|path| output::is_standard_output(path)) {
        return Err(Failure::Broken(
            "cannot write -: give a file; `--json` prints the profile".into(),
        ));
    }
    let protect = |inputs: &[PathBuf]| outputs().try_for_each(|path| output::protect(path, inputs));
    protect(&Vec::from_iter(manifest.iter().chain(&against.baseline).cloned()))?;

    let profiler = arguments.profiler()?;
    let adjust = |options| arguments.jobs.into_iter().fold(options, Options::jobs);
    let mut page = show::Page::new(arguments.json, manifest.is_some(), arguments.top);
    let mut shown = Ok(());
    let show = |event: Event<'_>| {
        if shown.is_ok() {
            shown = page.show(event);
        }
    };
    let report = if let Some(manifest) = manifest {
        let only = given.target.as_ref().map(|target| target.target()).transpose()?;
        let build = Build::new(manifest).archs(only.map(|target| target.arch()));
        let options = |own: Options| adjust(given.budget.apply(own.flags(&given.flags)));
        profiler.manifest(&build, options, show)?
    } else {
        let mut kernel = given.open(Instant::now())?;
        kernel.options = adjust(kernel.options);
        protect(&given.files(&kernel))?;
        profiler.kernel(&kernel, &Toolchain::find()?, show)?
    };
    shown?;

    for profile in report.runs.iter().map(|run| &run.profile) {
        protect(&profile.files_read)?;
        // A front end that stopped early has not said what it read, but that is hardly JSON.
        if profile.error.is_some() {
            protect(&Vec::from_iter(outputs().filter(|path| holds_other_text(path)).cloned()))?;
        }
    }
    let mut files = Vec::new();
    if let Some(path) = save {
        files.push((path.as_path(), output::json(&report)? + "\n"));
    }
    if let Some(path) = trace {
        files.push((path, serde_json::to_string(&report.chrome_trace()).map_err(Failure::broken)?));
    }
    output::write_files(&files)?;
    if arguments.json || manifest.is_some() {
        output::print_either(arguments.json, &report, show::summary(&report))?;
    }
    let problems = report.problems();
    if problems.is_empty() { Ok(()) } else { Err(Failure::No(problems.join("\nerror: "))) }
}

fn holds_other_text(path: &Path) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|old| !old.is_empty() && !old.starts_with(b"{"))
}

impl Arguments {
    fn profiler(&self) -> Outcome<Profiler> {
        let goal = match (self.tune, self.diagnose) {
            (true, _) => Goal::Tune,
            (false, true) => Goal::Diagnose,
            (false, false) => Goal::Measure,
        };
        let baseline = match (&self.against.baseline, &self.against.baseline_clang) {
            (Some(path), _) => Some(ukforge_profile::Baseline::Saved(Report::read(path)?)),
            (_, Some(name)) => Some(ukforge_profile::Baseline::Toolchain(Toolchain::named(name)?)),
            (None, None) => None,
        };
        let gate = Gate { percent: self.threshold, floor_seconds: self.noise_floor };
        Ok(Profiler { goal, baseline, gate })
    }
}
