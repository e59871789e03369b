//! A run of a folder's tests from start to end.

mod compare;

use std::{
    cell::LazyCell,
    collections::{HashMap, HashSet},
    num::NonZero,
    path::{Path, PathBuf},
    slice,
    sync::OnceLock,
};

use ukforge_build::{Build, Event, Plan};
use ukforge_compiler::Compiler;
use ukforge_engine::schedule::Scheduler;
use ukforge_llvm::Toolchain;
use ukforge_sim::{FaultKind, Simulator};
use ukforge_toc::{Arch, Toc, nearest};
use ukforge_tools::lookup::suggestion;

use crate::{
    Error, Report, TestStatus, Verdict,
    cases::{Case, Job, Planner},
    declaration::{Declaration, Variant},
    host::HostCompiler,
    repeat,
    runner::{Run, Runner, Stop},
};

/// Which tests to run, and how.
#[derive(Debug)]
pub struct Suite {
    /// The manifest of the ukernels.
    pub manifest: PathBuf,
    /// Which of its archs to test on. None selects all.
    pub archs: Vec<Arch>,
    /// A ukernel's whole name selects it alone, and other text each name that holds it. None
    /// selects all.
    pub names: Vec<String>,
    /// Only this declaration is used.
    pub declaration: Option<PathBuf>,
    /// Only the cases with these parameters are run.
    pub case: Vec<(String, i64)>,
    /// The clang whose LLVM links the ukernels, if not the one that built them.
    pub reader: Option<PathBuf>,
    /// With a case's parameters, it decides the inputs.
    pub seed: u64,
    /// How many kernels are compiled or run at once.
    pub jobs: NonZero<usize>,
    /// How long a reference may take for one case.
    pub reference_seconds: NonZero<u32>,
    /// The kinds of fault to pass over, and whether a case goes on after one of the others.
    pub skipped: Vec<FaultKind>,
    pub keeps_going: bool,
    /// The folder for which each failure is given its files.
    pub save: Option<PathBuf>,
}

/// One build of the ukernels, and a runner for each toolchain, by the path of its clang.
struct Built<'a> {
    toc: Toc,
    runners: HashMap<&'a Path, Runner<'a>>,
}

/// A job, and where its result and its tools are.
struct Task<'a> {
    job: Job<'a>,
    verdict: usize,
    variant: usize,
    clang: &'a Path,
}

impl Suite {
    /// The manifest that `ukforge test` reads unless it is given another.
    pub const DEFAULT_MANIFEST: &str = "arch.toml";
    /// The time that `ukforge test` allows a reference unless it is given another.
    pub const DEFAULT_REFERENCE_SECONDS: NonZero<u32> = NonZero::new(10).unwrap();

    /// All of a manifest's tests, with every check, on each core.
    pub fn new(manifest: PathBuf) -> Self {
        Self {
            manifest,
            archs: Vec::new(),
            names: Vec::new(),
            declaration: None,
            case: Vec::new(),
            reader: None,
            seed: 0,
            jobs: std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            reference_seconds: Self::DEFAULT_REFERENCE_SECONDS,
            skipped: Vec::new(),
            keeps_going: false,
            save: None,
        }
    }

    /// Builds the ukernels, of which `observe` is told, and tests them. `warn` hears of each
    /// declaration that tests nothing, or too little.
    pub fn run(
        &self,
        observe: impl FnMut(Event<'_>),
        mut warn: impl FnMut(&str),
    ) -> Result<Report, Error> {
        let plan = self.builder().plan()?;
        let paths = self.declaration.as_ref().map_or(&plan.test_declarations[..], slice::from_ref);
        let declarations = paths.iter().map(|path| Declaration::load(path));
        let declarations = declarations.collect::<Result<Vec<_>, _>>()?;
        let variants: Vec<(&Declaration, &Variant)> = declarations
            .iter()
            .flat_map(|declaration| declaration.variants.iter().map(move |v| (declaration, v)))
            .collect();
        let folder = ukforge_llvm::temp_dir()?;
        let out = folder.path().join("plain");
        let built = self.build(&plan, &out, false, observe)?;
        self.report_unmatched(&declarations, &built.toc, &out, &mut warn);
        let mut verdicts = self.select(&built.toc)?;
        let tasks = self.tasks(&verdicts, &variants, &plan, &built, &mut warn)?;

        let host = HostCompiler::new(plan.archs[0].toolchain().clang(), folder.path());
        let scheduler = Scheduler { jobs: Some(self.jobs), ..Scheduler::default() };
        let references = scheduler.map(variants.len(), |index| {
            let (declaration, variant) = variants[index];
            let is_needed = tasks.iter().any(|task| task.variant == index);
            if is_needed { host.program(index, declaration, variant) } else { Err(String::new()) }
        });
        // The bitcode that is tested is the one that ships. Only a failure is run again, in a build
        // that knows source lines.
        let with_lines = OnceLock::new();
        let build_with_lines = || self.build(&plan, &folder.path().join("lines"), true, |_| {});
        let runs = scheduler.map(tasks.len(), |index| {
            let Task { job, clang, variant, .. } = &tasks[index];
            let reference = &references[*variant];
            let mut run = built.runners[clang].run(job, &job.cases, reference);
            if let Some(stop @ (Stop::Fault(_) | Stop::Mismatch(..))) = &run.stop
                && let Some(built) = with_lines.get_or_init(|| build_with_lines().ok())
                && let again =
                    built.runners[clang].run(job, &job.cases[run.passed..=run.passed], reference)
                && again.stop.as_ref().is_some_and(|again| again.is_like(stop))
            {
                (run.stop, run.saved) = (again.stop, again.saved);
            }
            run
        });
        report_loose(&tasks, &runs, warn);
        for (task, Run { passed, stop, saved, printed, .. }) in tasks.iter().zip(runs) {
            let verdict = &mut verdicts[task.verdict];
            verdict.cases_passed += passed;
            verdict.printed += &printed;
            if verdict.failure.is_none() {
                verdict.status = match stop {
                    None => TestStatus::Passed,
                    Some(Stop::Broken(_)) => TestStatus::Error,
                    Some(_) => TestStatus::Failed,
                };
                verdict.failure =
                    stop.map(|stop| repeat::failure(self, &task.job, passed, stop, saved));
            }
        }
        Ok(Report(verdicts))
    }

    /// Warns of each declaration with ukernels that no arch has. This is no error, so that removing
    /// an arch from a manifest stays a one-line edit. `toc` is what has been built in `out`.
    fn report_unmatched(
        &self,
        declarations: &[Declaration],
        toc: &Toc,
        out: &Path,
        mut warn: impl FnMut(&str),
    ) {
        // Only a build of the other archs tells a typo from a ukernel that they alone have.
        let all_archs = LazyCell::new(|| {
            Build::new(&self.manifest).allow_printf().out(out).jobs(self.jobs).run()?;
            ukforge_build::open(out)
        });
        for declaration in declarations {
            let path = declaration.path.display();
            if declaration.variants.is_empty() {
                warn(&format!("{path}: its table `[ukernels]` is empty"));
            }
            if unmatched(declaration, toc).is_none() {
                continue;
            }
            let widest = all_archs.as_ref().unwrap_or(toc);
            let Some((names, advice)) = unmatched(declaration, widest) else { continue };
            let archs = toc.archs();
            warn(&match *all_archs {
                Ok(_) => format!("{path}: no arch has a ukernel {names}{advice}"),
                Err(_) => format!(
                    "{path}: there is no ukernel {names} on {archs}, and the other archs do not build{advice}"
                ),
            });
        }
    }

    fn builder(&self) -> Build {
        Build::new(&self.manifest).allow_printf().archs(self.archs.iter().copied()).jobs(self.jobs)
    }

    fn build<'a>(
        &'a self,
        plan: &'a Plan,
        out: &Path,
        with_lines: bool,
        observe: impl FnMut(Event<'_>),
    ) -> Result<Built<'a>, Error> {
        let build = self.builder().out(out);
        if with_lines { build.line_tables() } else { build }.run_with(observe)?;
        let toc = ukforge_build::open(out)?;
        let reader = self.reader.as_ref().map(Toolchain::named).transpose()?;
        let mut runners = HashMap::new();
        for own in plan.archs.iter().map(|arch| arch.toolchain()) {
            runners.entry(own.clang()).or_insert_with(|| Runner {
                suite: self,
                compiler: Compiler::new(reader.as_ref().unwrap_or(own).clone(), [toc.clone()]),
                simulator: Simulator::new(own.clone()),
                with_lines,
            });
        }
        Ok(Built { toc, runners })
    }

    /// A blank verdict for each ukernel and arch that the names select.
    fn select(&self, toc: &Toc) -> Result<Vec<Verdict>, Error> {
        let mut all: Vec<(&str, Arch)> = toc
            .tables()
            .flat_map(|table| table.ukernels().iter().map(|ukernel| (ukernel.name(), table.arch())))
            .collect();
        all.sort_unstable();
        let names = || all.iter().map(|(name, _)| *name);
        let selects = |filter: &str, name: &str| {
            name == filter || (name.contains(filter) && names().all(|other| other != filter))
        };
        if let Some(unmatched) = self.names.iter().find(|f| !names().any(|name| selects(f, name))) {
            let message = format!("no ukernel on {} has `{unmatched}` in its name", toc.archs());
            return Err(Error::NothingSelected(message + &suggestion(toc, unmatched)));
        }
        let is_selected =
            |name| self.names.is_empty() || self.names.iter().any(|f| selects(f, name));
        let blank = |&(name, arch): &(&str, Arch)| Verdict {
            name: name.into(),
            arch,
            status: TestStatus::Untested,
            cases_passed: 0,
            failure: None,
            printed: String::new(),
        };
        Ok(all.iter().filter(|(name, _)| is_selected(name)).map(blank).collect())
    }

    fn tasks<'a>(
        &self,
        verdicts: &[Verdict],
        variants: &[(&'a Declaration, &'a Variant)],
        plan: &'a Plan,
        built: &Built<'_>,
        mut warn: impl FnMut(&str),
    ) -> Result<Vec<Task<'a>>, Error> {
        let is_wanted = |case: &Case<'_>| {
            self.case.iter().all(|(name, value)| case.value(name) == Some(*value))
        };
        let mut tasks = Vec::new();
        for (index, &(declaration, variant)) in variants.iter().enumerate() {
            let (name, mut has_cases) = (&variant.ukernel, false);
            for planned in &plan.archs {
                let is_own = |v: &Verdict| v.arch == planned.arch && v.name == *name;
                let Some(verdict) = verdicts.iter().position(is_own) else { continue };
                let Some(table) = built.toc.table(planned.arch) else { continue };
                let clang = planned.toolchain().clang();
                let (target, compiler) = (table.target(), &built.runners[clang].compiler);
                let jobs = Planner { declaration, variant, target, compiler, pinned: &[] }.jobs();
                for mut job in jobs.map_err(|problem| declaration.error(problem))? {
                    has_cases = true;
                    job.cases.retain(is_wanted);
                    if !job.cases.is_empty() {
                        tasks.push(Task { job, verdict, variant: index, clang });
                    }
                }
            }
            if !has_cases && verdicts.iter().any(|verdict| verdict.name == *name) {
                let (path, archs) = (declaration.path.display(), built.toc.archs());
                warn(&format!(
                    "{path}: `where` or an empty sweep leaves `{name}` no case on {archs}"
                ));
            }
        }
        if tasks.is_empty() && !self.case.is_empty() {
            let message = "no declared case has the values that `--case` gives";
            return Err(Error::NothingSelected(message.into()));
        }
        Ok(tasks)
    }
}

/// Warns once of each output of a ukernel for which zeros would have passed.
fn report_loose(tasks: &[Task<'_>], runs: &[Run], mut warn: impl FnMut(&str)) {
    let mut known = HashSet::new();
    for (Task { job, variant, .. }, run) in tasks.iter().zip(runs) {
        for &(argument, case) in run.loose.iter().filter(|loose| known.insert((*variant, loose.0)))
        {
            let values = job
                .name_of(&job.cases[case])
                .into_iter()
                .map(|(name, value)| format!("{name}={value}"));
            let values = values.collect::<Vec<_>>().join(",");
            let when = if values.is_empty() { values } else { format!(" when {values}") };
            warn(&format!(
                "{}: `{}` would pass{when} if it wrote zeros to `{}`; give `rtol` or `ulps`, and \
                 no `tolerance` or `atol` that is above the expected values",
                job.declaration.path.display(),
                job.variant.ukernel,
                job.variant.arguments[argument].name
            ));
        }
    }
}

/// A declaration may have dozens of ukernels that no arch of this manifest has.
const MAX_NAMED: usize = 3;

/// Lists the first ukernels of `declaration` that `toc` lacks, if any, and advises on those that look
/// misspelt.
fn unmatched(declaration: &Declaration, toc: &Toc) -> Option<(String, String)> {
    let declared = declaration.variants.iter().map(|variant| variant.ukernel.as_str());
    let built = toc.tables().flat_map(|table| table.ukernels()).map(|ukernel| ukernel.name());
    let (present, absent): (Vec<_>, Vec<_>) =
        declared.partition(|name| built.clone().any(|own| own == *name));
    let (named, others) = absent.split_at(absent.len().min(MAX_NAMED));
    let mut advice = String::new();
    for name in named {
        // A ukernel that is declared beside it is a sibling, and not what was meant.
        if let Some(meant) = nearest(name, built.clone().filter(|own| !present.contains(own))) {
            let instead = if absent.len() > 1 { format!(" for `{name}`") } else { String::new() };
            advice += &format!("; did you mean `{meant}`{instead}?");
        }
    }
    let more =
        if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    (!absent.is_empty()).then(|| (format!("`{}`{more}", named.join("`, `")), advice))
}
