mod show;

use std::{
    collections::BTreeMap,
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::Instant,
};

use clap::{Arg, Args};
use ukforge_build::Build;
use ukforge_compiler::{Cache, Options, Toolchain};
use ukforge_engine::schedule::Scheduler;
use ukforge_profile::{Event, Gate, Goal, Profiler, Report};
use ukforge_wrap::{Outcome as Measured, Parallelism, Ranking, read_compile_commands};

use crate::{
    commands::wrap,
    failure::{Failure, Outcome},
    kernel::{KernelArguments, relax_arch},
    output, ranking,
};

/// Show where a compilation's time and memory go, name the cause, and find flags that cure it
#[derive(Args)]
#[command(
    mut_args(relax_arch),
    mut_args(relax_sources),
    after_help = "\
Examples:
  ukforge profile --arch gfx90a slow.hip -- -O1 -Iinclude
  ukforge profile --arch gfx90a slow.hip --tune --timeout 60 -- -O1 -Iinclude
  ukforge profile --tune -- hipcc --offload-arch=gfx90a -O1 -c slow.hip
  ukforge profile --compile-commands build/compile_commands.json
  ukforge profile --manifest arch.toml --baseline before.json"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    kernel: KernelArguments,
    /// Profile each source of a manifest for each arch, or for --arch
    #[arg(long, value_name = "FILE", conflicts_with_all = ONLY_FOR_SOURCES)]
    manifest: Option<PathBuf>,
    /// Compile each HIP file of a build with its own command, and rank them
    #[arg(long, value_name = "FILE", conflicts_with_all = ONLY_FOR_SOURCES)]
    #[arg(conflicts_with_all = ["manifest", "arch", "flags", "tune", "trace", "save", "Baseline"])]
    compile_commands: Option<PathBuf>,
    /// Stop at the diagnosis, before the back end
    #[arg(long)]
    diagnose: bool,
    /// Race the remedies that the diagnosis suggests, and print the flags to keep
    #[arg(long, conflicts_with_all = ["diagnose", "Baseline"])]
    tune: bool,
    /// How many remedies, or files of a build, to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How many passes, functions or files the tables show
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

fn relax_sources(argument: Arg) -> Arg {
    let others = ["manifest", "compile_commands"];
    if argument.get_id() == "sources" {
        argument.required_unless_present_any(others)
    } else {
        argument
    }
}

fn parse_amount(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&amount| amount >= 0.0).ok_or("give a number that is 0 or more")
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let Arguments { kernel: given, manifest, save, trace, against, .. } = arguments;
    if let Some(path) = &arguments.compile_commands {
        return rank(arguments, path);
    }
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
    let page =
        Mutex::new((show::Page::new(arguments.json, manifest.is_some(), arguments.top), Ok(())));
    let show = |event: Event<'_>| {
        let (page, shown) = &mut *page.lock().unwrap_or_else(PoisonError::into_inner);
        if shown.is_ok() {
            *shown = page.show(event);
        }
    };
    let report = if let Some(manifest) = manifest {
        let only = given.target.as_ref().map(|target| target.target()).transpose()?;
        let build = Build::new(manifest).archs(only.map(|target| target.arch()));
        let options = |own: Options| adjust(given.budget.apply(own.flags(&given.flags)));
        profiler.manifest(&build, options, show)?
    } else {
        let mut opened = given.open(Instant::now(), Cache::off())?;
        for kernel in &mut opened.kernels {
            kernel.options = adjust(kernel.options.clone());
            protect(&given.files(kernel))?;
        }
        profiler.kernels(&opened.kernels, &opened.toolchain()?, show)?
    };
    page.into_inner().unwrap_or_else(PoisonError::into_inner).1?;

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

/// A build's other files, such as plain C++, are passed over.
fn rank(arguments: &Arguments, path: &Path) -> Outcome {
    let commands = read_compile_commands(path)?;
    let mut wrapper = wrap::foreground(&arguments.kernel.budget, Cache::from_env());
    wrapper.parallelism = Parallelism::of(Some(NonZeroUsize::MIN));
    let scheduler =
        Scheduler { jobs: arguments.jobs, max_memory: Some(u64::MAX), ..Scheduler::default() };
    let outcomes = scheduler
        .map(commands.len(), |index| wrapper.measure(&commands[index], arguments.diagnose));
    let (mut records, mut failures, mut reasons) =
        (Vec::new(), Vec::new(), BTreeMap::<_, usize>::new());
    for outcome in outcomes {
        match outcome {
            Measured::Unchanged { reason } => *reasons.entry(reason).or_default() += 1,
            Measured::Ran { log, failure, record } => {
                let in_log = || {
                    format!(
                        "{} does not compile:\n{}",
                        record.source.display(),
                        String::from_utf8_lossy(&log)
                    )
                };
                failures.extend(
                    failure.map(|message| if message.is_empty() { in_log() } else { message }),
                );
                records.push(record);
            }
        }
    }
    for (reason, count) in reasons {
        output::note(&format!(
            "note: {count} of {} commands left out, since {reason}",
            commands.len()
        ));
    }
    ranking::print(&Ranking::new(records), arguments.json, arguments.top)?;
    if failures.is_empty() { Ok(()) } else { Err(Failure::No(failures.join("\nerror: "))) }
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
