//! One compilation: its key, what else it depends on, and the jobs that it takes.

mod fallback;
mod symbols;

use std::{collections::HashSet, env, path::Path};

use serde::{Deserialize, Serialize};
use symbols::{Supply, Survey};
use ukforge_engine::{Cached, Engine, Footprint, Fresh, Hash, Key, key_for, libraries_hash};
use ukforge_llvm::{Budget, Done, JobError, job, machine};
use ukforge_toc::Ukernel;

use crate::{
    CodeObject, Emit, Error, Input, Options, Output,
    input::Language,
    options::Settings,
    pieces::{Pieces, SplitLink},
    tocs::Tocs,
    unit::Unit,
};

pub(crate) struct Request<'a> {
    engine: &'a Engine,
    tocs: &'a Tocs,
    inputs: &'a [Input],
    options: &'a Options,
    settings: Settings,
    budget: Budget,
    units: Vec<Unit<'a>>,
    /// What messages call the inputs.
    name: String,
}

/// What only comes to light while compiling.
#[derive(Serialize, Deserialize)]
struct Dependencies {
    /// For each input, unless it is IR.
    files: Vec<Option<Footprint>>,
    /// Each symbol that the inputs leave undefined, and what the TOCs had for it.
    symbols: Vec<(String, Supply)>,
    /// Of the device libraries, if they were called for.
    libraries: Option<Hash>,
}

/// An input as IR, its log, and the files that it came from or why those are not known.
type Lowered = (Vec<u8>, String, Result<Option<Footprint>, String>);

/// What is stored: the result and its number of pieces, and a log for each input and for the link.
type Stored = ((job::Linked, usize), Vec<String>);

impl<'a> Request<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        tocs: &'a Tocs,
        inputs: &'a [Input],
        options: &'a Options,
    ) -> Result<Self, Error> {
        if inputs.is_empty() {
            return Err(Error::Usage {
                input: "a link".into(),
                problem: "it needs an input".into(),
            });
        }
        let name = inputs.iter().map(Input::name).collect::<Vec<_>>().join(", ");
        let settings =
            options.settings().map_err(|problem| Error::Usage { input: name.clone(), problem })?;
        let mut units: Vec<Unit<'_>> =
            inputs.iter().map(|input| Unit::new(input, &settings)).collect::<Result<_, _>>()?;
        for (position, unit) in units.iter_mut().enumerate() {
            unit.position = options.split_kernels.then_some(position);
        }
        let budget = Budget::new(options.timeout, options.max_memory);
        Ok(Self { engine, tocs, inputs, options, settings, budget, units, name })
    }

    pub(crate) fn answer(&self) -> Result<Output, Error> {
        if self.options.fallback {
            return self.answer_with_fallback();
        }
        let mut generated = 0;
        let cached = self.engine.cached(
            self.key(),
            self.options.explain_miss,
            |old| self.change(old),
            || self.compute(&mut generated),
        )?;
        Ok(self.output(cached, generated))
    }

    fn output(&self, cached: Cached<Stored>, generated: usize) -> Output {
        let ((job::Linked { bytes, lowered_names, ukernels, .. }, pieces), mut logs) = cached.value;
        for (unit, log) in self.units.iter().zip(&mut logs) {
            *log = unit.translate_log(log);
        }
        let expressions =
            self.units.iter().flat_map(|unit| unit.input.name_expressions.iter().cloned());
        Output {
            bytes,
            log: self.unused_flags() + &logs.concat(),
            ukernels,
            lowered_names: expressions.zip(lowered_names).collect(),
            cache: cached.status,
            miss_reason: cached.reason,
            pieces: self
                .options
                .split_kernels
                .then(|| Pieces { generated, cached: pieces - generated }),
            fallback: None,
        }
    }

    /// These warnings are not stored, since they spell the flags as the user did.
    fn unused_flags(&self) -> String {
        let has_source = self.units.iter().any(|unit| unit.input.language != Language::Ir);
        let unused = self.settings.front_end_only.iter().filter(|_| !has_source);
        unused.map(|flag| format!("warning: `{flag}` does nothing for IR input\n")).collect()
    }

    fn key(&self) -> Key {
        let Settings { target, code_object_version, .. } = self.settings;
        let mut options: Vec<String> =
            self.units.iter().flat_map(|unit| unit.flags.clone()).collect();
        options.extend(self.settings.llvm_options.iter().map(|option| format!("-mllvm={option}")));
        options
            .extend(code_object_version.map(|version| format!("-mcode-object-version={version}")));
        options.extend(self.settings.inline_limit.map(|limit| format!("-finline-limit={limit}")));
        let own_arguments: Vec<String> =
            self.units.iter().flat_map(|unit| unit.own_arguments(target)).collect();
        let mut key = key_for(target, &self.file_names(), options, &own_arguments);
        let kind = format!("{:?}, {}", self.options.emit, self.options.allow_undefined);
        let from_toc = format!("{:?}", self.tocs.code_object_version(target.arch()));
        key.inputs.extend([
            ("the kind of output".into(), kind),
            ("the TOC's code object version".into(), from_toc),
        ]);
        key.inputs
            .push(("whether kernels are split".into(), self.options.split_kernels.to_string()));
        key.inputs.extend(self.units.iter().flat_map(Unit::key_inputs));
        key
    }

    fn file_names(&self) -> String {
        self.units.iter().map(|unit| unit.input.file_name()).collect::<Vec<_>>().join(", ")
    }

    fn change(&self, old: &Dependencies) -> Option<String> {
        let toolchain = self.engine.toolchain();
        let mut files = self.units.iter().zip(&old.files);
        let in_files =
            files.find_map(|(unit, files)| files.as_ref()?.change(&unit.directory, toolchain));
        let in_tocs = || {
            let (symbol, _) =
                old.symbols.iter().find(|(symbol, supply)| self.supply(symbol) != *supply)?;
            Some(format!("the ukernel `{symbol}` has changed"))
        };
        let in_libraries = || {
            let is_same = old.libraries? == libraries_hash(&self.libraries());
            (!is_same).then(|| "the device libraries have changed".into())
        };
        in_files.or_else(in_tocs).or_else(in_libraries)
    }

    fn compute(&self, generated: &mut usize) -> Result<Fresh<Stored, Dependencies>, Error> {
        let (mut modules, mut logs, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for unit in &self.units {
            let (bytes, log, footprint) = self.lower_to_ir(unit)?;
            let name_expressions = unit.input.name_expressions.clone();
            modules.push(job::NamedModule {
                name: unit.input.file_name(),
                bytes,
                name_expressions,
            });
            logs.push(log);
            files.push(footprint);
        }
        let survey = self.survey(&modules)?;
        let link = self.link_job(modules, &survey)?;
        let libraries = survey.wants_libraries.then(|| libraries_hash(&link.libraries));

        let (mut linked, pieces) = self.run_link(link).map_err(|error| self.explain(error))?;
        *generated = pieces.generated;
        linked.output.ukernels.sort();
        let has_kernel = survey.has_kernel.unwrap_or_else(|| {
            CodeObject::parse(&linked.output.bytes).is_ok_and(|code| !code.kernels.is_empty())
        });
        if self.options.emit == Emit::CodeObject && !has_kernel {
            linked.log += &format!(
                "warning: {} has no kernel to launch; mark one with UK_KERNEL or __global__\n",
                self.file_names()
            );
        }
        logs.push(linked.log);
        let dependencies = match self.untracked(&linked.output) {
            Some(gap) => Err(gap),
            None => files.into_iter().collect::<Result<_, _>>().map(|files| Dependencies {
                files,
                symbols: survey.symbols,
                libraries,
            }),
        };
        Ok(Fresh { value: ((linked.output, pieces.generated + pieces.cached), logs), dependencies })
    }

    fn run_link(&self, link: job::Link) -> Result<(Done<job::Linked>, Pieces), JobError> {
        let Self { engine, budget, options, .. } = self;
        if !options.split_kernels {
            return Ok((engine.workers().run_within(link, budget)?, Pieces::default()));
        }
        let (target, untracked) = (self.settings.target, &|linked: &_| self.untracked(linked));
        SplitLink { engine, budget, target, jobs: options.jobs, untracked }.run(link)
    }

    fn lower_to_ir(&self, unit: &Unit<'_>) -> Result<Lowered, Error> {
        let target = self.settings.target;
        if unit.input.language == Language::Ir {
            return Ok((unit.content.clone(), String::new(), Ok(None)));
        }
        let (mut source, trace) = (unit.source(target), self.options.trace.clone());
        if unit.input.language == Language::C && !self.engine.toolchain().has_library() {
            // Clang hides a kernel in C by default, and only libLLVM could undo that later.
            source.arguments.push("-fvisibility=protected".into());
        }
        let job = job::Compile { source, machine: machine(target), trace };
        let result = self
            .engine
            .run_tracked(job, &self.budget, &unit.directory, |compiled| &mut compiled.inputs);
        let (done, footprint) = result.map_err(|mut cause| {
            cause.log = unit.translate_log(&cause.log);
            Error::job(&unit.input.name(), Some(target))(cause)
        })?;
        Ok((done.output.bitcode, done.log, footprint.map(Some)))
    }

    /// A refusal only counts if its call survives optimisation, so it is not an error yet.
    fn link_job(&self, inputs: Vec<job::NamedModule>, survey: &Survey) -> Result<job::Link, Error> {
        let Survey { symbols, declared_version, .. } = survey;
        let Self { settings, options, .. } = self;
        let mut ukernels: Vec<&Ukernel> = symbols
            .iter()
            .filter_map(|(symbol, _)| self.tocs.resolve(settings.target, symbol).ok())
            .collect();
        let mut seen = HashSet::new();
        ukernels.retain(|ukernel| seen.insert(ukernel.name()));
        let module = |ukernel: &Ukernel| job::NamedModule {
            name: ukernel.name().into(),
            bytes: ukernel.bitcode().into(),
            name_expressions: Vec::new(),
        };
        let unknown = symbols
            .iter()
            .filter(|(_, supply)| options.allow_undefined && *supply == Supply::Unknown);
        let usage = |problem| Error::Usage { input: self.name.clone(), problem };
        Ok(job::Link {
            directory: env::current_dir().map_err(|cause| Error::Io { path: ".".into(), cause })?,
            inputs,
            ukernels: ukernels.into_iter().map(module).collect(),
            libraries: if survey.wants_libraries { self.libraries() } else { Vec::new() },
            machine: machine(settings.target),
            code_object_version: self.code_object_version(*declared_version).map_err(usage)?,
            opt_level: settings.opt_level.clone(),
            llvm_options: settings.llvm_options.clone(),
            may_stay_undefined: unknown.map(|(symbol, _)| symbol.clone()).collect(),
            emit: options.emit,
            // For a source, clang has done it, and has kept what `#pragma nounroll` says.
            inputs_to_unroll: (0..self.units.len())
                .filter(|&at| settings.unrolls_ir && self.units[at].input.language == Language::Ir)
                .collect(),
            inline_limit: settings.inline_limit,
            trace: options.trace.clone(),
        })
    }

    fn code_object_version(&self, declared: Option<u32>) -> Result<u32, String> {
        let (arch, asked) = (self.settings.target.arch(), self.settings.code_object_version);
        if let (Some(asked), Some(declared)) = (asked, declared)
            && asked != declared
        {
            return Err(format!("it declares code object version {declared}, not {asked}"));
        }
        let supported = arch.code_object_versions();
        let version =
            asked.or(declared).or(self.tocs.code_object_version(arch)).unwrap_or(supported[0]);
        if !supported.contains(&version) {
            return Err(format!(
                "{arch} cannot have code object version {version}; use {}",
                supported[0]
            ));
        }
        Ok(version)
    }

    /// Why the result may depend on something that is neither in its key nor among its dependencies.
    fn untracked(&self, linked: &job::Linked) -> Option<String> {
        let may_name_file = |option: &&String| {
            let value = option.split_once('=').map_or(option.as_str(), |(_, value)| value);
            value.parse::<f64>().is_err()
                && (value.contains(['/', '.', '@']) || Path::new(value).exists())
        };
        if linked.assembly_reads_files {
            Some("its inline assembly reads a file".into())
        } else if let Some(option) = self.settings.llvm_options.iter().find(may_name_file) {
            Some(format!("`-mllvm {option}` may name a file"))
        } else {
            let unit = self.units.iter().find(|unit| !unit.is_unchanged())?;
            Some(format!("`{}` was changing while it was compiled", unit.input.name()))
        }
    }
}
