//! Profiles, tunes and compares, for one kernel or for each source of a manifest.

use std::{fs, time::Duration};

use ukforge_build::{Build, Compilation};
use ukforge_compiler::{
    Compiler, Input, Options, Toolchain,
    profile::{Cost, Depth, Finding, Profile, Progress, Status, Tuning},
};
use ukforge_llvm::{CPP_ARGUMENTS, job::Language};
use ukforge_toc::{Target, Toc};

use crate::{Comparison, Error, Gate, Report, Run, compare::compare};

/// What to find out.
pub struct Profiler {
    pub goal: Goal,
    pub baseline: Option<Baseline>,
    /// What counts as a regression against the baseline.
    pub gate: Gate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// The cost of every phase, pass and function.
    Measure,
    /// Only what the IR shows, so the back end does not run.
    Diagnose,
    /// The cause, and a race of its remedies.
    Tune,
}

pub enum Baseline {
    Saved(Report),
    /// A profile that is taken now, with this toolchain.
    Toolchain(Toolchain),
}

/// What to compile.
pub struct KernelSources {
    /// What the report calls it.
    pub name: String,
    pub target: Target,
    pub inputs: Vec<Input>,
    pub options: Options,
    pub tocs: Vec<Toc>,
    /// What it took to make the inputs, if they are a front end's output.
    pub front_end: Option<Cost>,
}

/// A part of a run, as soon as it is known.
pub enum Event<'a> {
    Started {
        kernel: &'a KernelSources,
        toolchain: &'a Toolchain,
    },
    /// All that the IR has shown so far.
    Diagnosed(&'a [Finding]),
    /// A trial has `flags` of its own.
    Running {
        kernel: &'a KernelSources,
        flags: &'a [String],
        activity: &'a str,
        time: Duration,
        memory: u64,
    },
    Measured(&'a Profile),
    /// There is no tuning if there was no remedy to try.
    Tuned(&'a Profile, Option<&'a Tuning>),
    Compared(&'a Profile, &'a Comparison),
    Warning(&'a str),
}

impl Profiler {
    /// Profiles the same sources for one target or several.
    pub fn kernels(
        &self,
        kernels: &[KernelSources],
        toolchain: &Toolchain,
        observe: impl Fn(Event<'_>) + Sync,
    ) -> Result<Report, Error> {
        let runs = kernels.iter().map(|kernel| self.run(kernel, toolchain, false, &observe));
        Ok(Report::new(runs.collect::<Result<_, _>>()?))
    }

    /// Profiles what `build` would compile, with what `adjust` adds to the manifest's options.
    /// Assembly is left out, since no optimiser works on it.
    pub fn manifest(
        &self,
        build: &Build,
        adjust: impl Fn(Options) -> Options,
        observe: impl Fn(Event<'_>) + Sync,
    ) -> Result<Report, Error> {
        let (plan, mut runs) = (build.plan()?, Vec::new());
        for Compilation { file, label, target, flags, toolchain, timeout, max_memory, .. } in
            plan.compilations
        {
            let options = Options::new(target).directory(&plan.directory);
            let (input, options) = match Language::of(&file) {
                Some(Language::Assembly) => continue,
                // A kernel with this extension would be HIP.
                Some(Language::Cpp) => {
                    let text = fs::read(&file)
                        .map_err(|cause| Error::Source { path: file.clone(), cause })?;
                    (Input::c(file, text), options.flags(CPP_ARGUMENTS))
                }
                _ => (Input::file(file)?, options),
            };
            let options = timeout.into_iter().fold(options.flags(flags), Options::timeout);
            let options = adjust(max_memory.into_iter().fold(options, Options::max_memory));
            let kernel = KernelSources {
                name: label,
                target,
                inputs: vec![input],
                options,
                tocs: Vec::new(),
                front_end: None,
            };
            runs.push(self.run(&kernel, &toolchain, true, &observe)?);
        }
        Ok(Report::new(runs))
    }

    fn run(
        &self,
        kernel: &KernelSources,
        toolchain: &Toolchain,
        is_of_manifest: bool,
        observe: &(dyn Fn(Event<'_>) + Sync),
    ) -> Result<Run, Error> {
        let KernelSources { inputs, options, tocs, .. } = kernel;
        let compiler = Compiler::new(toolchain.clone(), tocs.clone());
        let depth = match self.goal {
            Goal::Measure => Depth::Whole,
            Goal::Diagnose => Depth::Diagnosis,
            Goal::Tune => Depth::Cause,
        };
        observe(Event::Started { kernel, toolchain });
        let relay = |progress: Progress<'_>| match progress {
            Progress::Diagnosed(findings) => observe(Event::Diagnosed(findings)),
            Progress::Running { flags, activity, time, memory, .. } => {
                observe(Event::Running { kernel, flags, activity, time, memory });
            }
            _ => {}
        };
        let mut profile = compiler.profile(inputs, options, depth, relay)?;
        if depth == Depth::Cause
            && profile.findings.is_empty()
            && profile.status == Status::Diagnosed
        {
            // The timings may show what the IR does not.
            profile = compiler.profile(inputs, options, Depth::Whole, relay)?;
        }
        kernel.front_end.into_iter().for_each(|cost| profile.add_front_end(cost));
        let path = std::mem::replace(&mut profile.source, kernel.name.clone());
        let rename = |error: &mut String| *error = error.replacen(&path, &kernel.name, 1);
        profile.error.iter_mut().for_each(rename);
        observe(Event::Measured(&profile));
        let (mut tuning, mut comparison) = (None, None);
        if profile.status == Status::Failed {
            return Ok(Run { profile, tuning, comparison });
        } else if self.goal == Goal::Tune {
            tuning = compiler.tune(inputs, options, &profile, relay)?;
            let trials = tuning.iter_mut().flat_map(|tuning| &mut tuning.trials);
            trials.filter_map(|trial| trial.error.as_mut()).for_each(rename);
            observe(Event::Tuned(&profile, tuning.as_ref()));
        }

        let (name, target, taken) = (profile.source.clone(), profile.target.clone(), &mut None);
        let before = match &self.baseline {
            None => return Ok(Run { profile, tuning, comparison }),
            Some(Baseline::Saved(report)) => report.counterpart(&profile, !is_of_manifest),
            Some(Baseline::Toolchain(other)) => {
                let compiler = Compiler::new(other.clone(), tocs.clone());
                Some(&*taken.insert(compiler.profile(inputs, options, depth, |_| {})?))
            }
        };
        match before.map(|before| compare(before, &profile, self.gate)) {
            Some(Ok(compared)) => observe(Event::Compared(&profile, comparison.insert(compared))),
            Some(Err(problem)) => return Err(Error::Incomparable { name, target, problem }),
            // A manifest may have gained sources.
            None if is_of_manifest => {
                observe(Event::Warning(&Error::NotInBaseline { name, target }.to_string()))
            }
            None => return Err(Error::NotInBaseline { name, target }),
        }
        Ok(Run { profile, tuning, comparison })
    }
}
