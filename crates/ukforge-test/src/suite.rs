//! A run of a folder's tests from start to end.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use ukforge_build::{
    Build, Event,
    for_tests::{self, Setup},
};
use ukforge_compiler::Compiler;
use ukforge_llvm::{Toolchain, in_parallel};
use ukforge_sim::Simulator;
use ukforge_toc::{Arch, Toc, nearest};

use crate::{
    Error, Failure, FailureKind, Report, Verdict,
    cases::{Job, Subject},
    declaration::{Declaration, Variant},
    host::HostCompiler,
    runner::Runner,
};

/// Which tests to run, and how.
#[derive(Debug)]
pub struct Suite {
    /// The ukernels, and the archs to test them on.
    pub build: Build,
    /// Whether `build` leaves out some of its manifest's archs.
    pub skips_archs: bool,
    /// A ukernel's whole name selects it alone, and other text each name that holds it. None
    /// selects all.
    pub names: Vec<String>,
    /// Only this declaration is used.
    pub declaration: Option<PathBuf>,
    /// Only the cases with these parameters are run.
    pub case: Vec<(String, i64)>,
    /// The toolchain that links the ukernels, if not the one that built them.
    pub reader: Option<Toolchain>,
    /// With a case's parameters, it decides the inputs.
    pub seed: u64,
    /// How many kernels are compiled or run at once.
    pub jobs: NonZero<usize>,
    /// How long a reference may take for one case.
    pub reference_seconds: NonZero<u32>,
}

/// One build of the ukernels, and a compiler for each toolchain that links with it.
struct Built {
    toc: Toc,
    compilers: Vec<Compiler>,
}

/// A job, and where its result and its tools are.
struct Task<'a> {
    job: Job<'a>,
    verdict: usize,
    variant: usize,
    toolchain: usize,
}

impl Suite {
    /// Builds the ukernels, of which `observe` is told, and tests them.
    pub fn run(&self, observe: impl FnMut(Event<'_>)) -> Result<Report, Error> {
        let setup = for_tests::setup(&self.build)?;
        let declarations = self.load_declarations(&setup)?;
        let variants: Vec<(&Declaration, &Variant)> = declarations
            .iter()
            .flat_map(|declaration| declaration.variants.iter().map(move |v| (declaration, v)))
            .collect();
        let folder = tempfile::Builder::new().prefix("ukforge-test-").tempdir()?;
        let built =
            self.built(self.build.clone(), &setup, &folder.path().join("plain"), observe)?;
        let mut verdicts = self.select(&built.toc)?;
        let tasks = self.plan(&verdicts, &variants, &setup, &built)?;

        let simulators: Vec<_> = setup.toolchains.iter().cloned().map(Simulator::new).collect();
        let host = HostCompiler::new(setup.toolchains[0].clang(), folder.path());
        let references = in_parallel(variants.len(), self.jobs, |index| {
            let (declaration, variant) = variants[index];
            let is_needed = tasks.iter().any(|task| task.variant == index);
            if is_needed { host.program(index, declaration, variant) } else { Err(String::new()) }
        });
        let run = |task: &Task<'_>, built: &Built, cases, with_lines| {
            let runner = Runner {
                compiler: &built.compilers[task.toolchain],
                simulator: &simulators[task.toolchain],
                reference: references[task.variant].as_deref().map_err(String::as_str),
                reference_seconds: self.reference_seconds.get(),
                seed: self.seed,
                with_lines,
            };
            runner.run(&task.job, cases)
        };
        // The bitcode that is tested is the one that ships. Only a fault is run again, in a build
        // that knows source lines.
        let with_lines = OnceLock::new();
        let build_with_lines = || {
            let build = for_tests::with_line_tables(self.build.clone());
            self.built(build, &setup, &folder.path().join("lines"), |_| {}).ok()
        };
        let outcomes = in_parallel(tasks.len(), self.jobs, |index| {
            let task = &tasks[index];
            let (passed, mut failure) = run(task, &built, &task.job.cases[..], false);
            if let Some(Failure { kind: FailureKind::Fault(fault), .. }) = &failure
                && let Some(built) = with_lines.get_or_init(build_with_lines)
                && let (_, Some(again)) = run(task, built, &task.job.cases[passed..=passed], true)
                && matches!(&again.kind, FailureKind::Fault(same) if same.kind == fault.kind)
            {
                failure = Some(again);
            }
            (passed, failure)
        });
        for (task, (passed, failure)) in tasks.iter().zip(outcomes) {
            let verdict = &mut verdicts[task.verdict];
            verdict.passed += passed;
            verdict.failure = verdict.failure.take().or(failure);
        }
        let strays = variants.iter().filter_map(|(d, variant)| stray(d, variant, &built.toc));
        Ok(Report { verdicts, warnings: strays.filter(|_| !self.skips_archs).collect() })
    }

    fn load_declarations(&self, setup: &Setup) -> Result<Vec<Declaration>, Error> {
        match &self.declaration {
            Some(only) => Ok(vec![Declaration::load(only)?]),
            None => setup.declarations.iter().map(|path| Declaration::load(path)).collect(),
        }
    }

    fn built(
        &self,
        build: Build,
        setup: &Setup,
        out: &Path,
        observe: impl FnMut(Event<'_>),
    ) -> Result<Built, Error> {
        build.out(out).jobs(self.jobs).run_with(observe)?;
        let toc = ukforge_build::open(out)?;
        let compiler =
            |own| Compiler::new(self.reader.as_ref().unwrap_or(own).clone(), [toc.clone()]);
        Ok(Built { compilers: setup.toolchains.iter().map(compiler).collect(), toc })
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
        if let Some(idle) = self.names.iter().find(|f| !names().any(|name| selects(f, name))) {
            let message = format!("no ukernel on {} has `{idle}` in its name", toc.archs());
            return Err(Error::NothingSelected(message + &suggestion(idle, toc)));
        }
        let is_selected =
            |name| self.names.is_empty() || self.names.iter().any(|f| selects(f, name));
        let blank = |&(name, arch): &(&str, Arch)| Verdict {
            ukernel: name.into(),
            arch,
            passed: 0,
            failure: None,
        };
        Ok(all.iter().filter(|(name, _)| is_selected(name)).map(blank).collect())
    }

    fn plan<'a>(
        &self,
        verdicts: &[Verdict],
        variants: &[(&'a Declaration, &'a Variant)],
        setup: &Setup,
        built: &Built,
    ) -> Result<Vec<Task<'a>>, Error> {
        let mut tasks = Vec::new();
        for &(arch, toolchain) in &setup.toolchain_of_arch {
            let Some(table) = built.toc.table(arch) else { continue };
            for (index, &(declaration, variant)) in variants.iter().enumerate() {
                let is_own = |v: &Verdict| v.arch == arch && v.ukernel == variant.ukernel;
                let Some(verdict) = verdicts.iter().position(is_own) else { continue };
                let (target, compiler) = (table.target(), &built.compilers[toolchain]);
                let jobs = Subject { declaration, variant, target, compiler }.jobs();
                for mut job in jobs.map_err(|problem| declaration.error(problem))? {
                    job.cases.retain(|case| {
                        self.case.iter().all(|(name, value)| case.value(name) == Some(*value))
                    });
                    if !job.cases.is_empty() {
                        tasks.push(Task { job, verdict, variant: index, toolchain });
                    }
                }
            }
        }
        if tasks.is_empty() && !self.case.is_empty() {
            let message = "no declared case has the values that `--case` gives";
            return Err(Error::NothingSelected(message.into()));
        }
        Ok(tasks)
    }
}

/// This is no error, so that removing an arch from a manifest stays a one-line edit.
fn stray(declaration: &Declaration, variant: &Variant, toc: &Toc) -> Option<String> {
    let (path, name) = (declaration.path.display(), &variant.ukernel);
    let is_built = toc.tables().any(|table| table.get(name).is_some());
    (!is_built).then(|| format!("{path}: no arch has a ukernel `{name}`{}", suggestion(name, toc)))
}

fn suggestion(name: &str, toc: &Toc) -> String {
    nearest(name, toc.symbols()).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
