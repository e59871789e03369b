//! One compilation: its key, what else it depends on, and the jobs that it takes.

mod fallback;

use std::{collections::BTreeSet, env, path::Path};

use serde::{Deserialize, Serialize};
use ukforge_engine::{Cached, Engine, Footprint, Fresh, Hash, Key, key_for};
use ukforge_llvm::{Budget, Done, Fault, JobError, job, machine};
use ukforge_toc::Ukernel;

use crate::{
    Emit, Error, Input, Options, Output,
    device_libraries::{self, library_of},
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

#[derive(PartialEq, Serialize, Deserialize)]
enum Supply {
    Ukernel(Hash),
    Refused,
    Unknown,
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
            let is_same = old.libraries?
                == device_libraries::hash(&device_libraries::load(&self.settings, toolchain));
            (!is_same).then(|| "the device libraries have changed".into())
        };
        in_files.or_else(in_tocs).or_else(in_libraries)
    }

    fn supply(&self, symbol: &str) -> Supply {
        match self.tocs.resolve(self.settings.target, symbol) {
            Ok(ukernel) => Supply::Ukernel(Hash::of(ukernel.bitcode())),
            Err(_) if self.tocs.is_known(symbol) => Supply::Refused,
            Err(_) => Supply::Unknown,
        }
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
        let (undefined, declared_version, has_kernel) = self.survey(&modules)?;
        let symbols: Vec<(String, Supply)> =
            undefined.into_iter().map(|symbol| (symbol.clone(), self.supply(&symbol))).collect();
        let link = self.link_job(modules, &symbols, declared_version)?;
        let libraries =
            self.wants_libraries(&symbols).then(|| device_libraries::hash(&link.libraries));

        let (mut linked, pieces) = self.run_link(link).map_err(|error| self.explain(error))?;
        *generated = pieces.generated;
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
                symbols,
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
        let trace = self.options.trace.clone();
        let job = job::Compile { source: unit.source(target), machine: machine(target), trace };
        let result = self
            .engine
            .run_tracked(job, &self.budget, &unit.directory, |compiled| &mut compiled.inputs);
        let (done, footprint) = result.map_err(|mut cause| {
            cause.log = unit.translate_log(&cause.log);
            Error::job(&unit.input.name(), Some(target))(cause)
        })?;
        Ok((done.output.bitcode, done.log, footprint.map(Some)))
    }

    /// The symbols that no input defines, the code object version that one declares, and whether
    /// one has a kernel.
    fn survey(
        &self,
        modules: &[job::NamedModule],
    ) -> Result<(BTreeSet<String>, Option<u32>, bool), Error> {
        let describe = |(unit, module): (&Unit<'_>, &job::NamedModule)| {
            let name = unit.input.name();
            let done = self.engine.workers().run_within(
                job::Describe { name: name.clone(), module: module.bytes.clone() },
                &self.budget,
            );
            Ok(done.map_err(Error::job(&name, Some(self.settings.target)))?.output)
        };
        let summaries: Vec<job::Summary> =
            self.units.iter().zip(modules).map(describe).collect::<Result<_, Error>>()?;
        let definitions = || summaries.iter().flat_map(|summary| &summary.definitions);
        let mut undefined: BTreeSet<String> =
            summaries.iter().flat_map(|summary| summary.undefined.clone()).collect();
        for definition in definitions() {
            undefined.remove(&definition.export.name);
        }
        let declared_version = summaries.iter().find_map(|summary| summary.code_object_version);
        Ok((undefined, declared_version, definitions().any(|definition| definition.is_kernel)))
    }

    fn wants_libraries(&self, symbols: &[(String, Supply)]) -> bool {
        !self.options.allow_undefined
            && symbols
                .iter()
                .any(|(symbol, supply)| *supply == Supply::Unknown && library_of(symbol).is_some())
    }

    /// A refusal only counts if its call survives optimisation, so it is not an error yet.
    fn link_job(
        &self,
        inputs: Vec<job::NamedModule>,
        symbols: &[(String, Supply)],
        declared_version: Option<u32>,
    ) -> Result<job::Link, Error> {
        let Self { settings, options, .. } = self;
        let mut ukernels: Vec<&Ukernel> = symbols
            .iter()
            .filter_map(|(symbol, _)| self.tocs.resolve(settings.target, symbol).ok())
            .collect();
        ukernels.sort_by_key(|ukernel| ukernel.name());
        ukernels.dedup_by_key(|ukernel| ukernel.name());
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
            libraries: if self.wants_libraries(symbols) {
                device_libraries::load(settings, self.engine.toolchain())
            } else {
                Vec::new()
            },
            machine: machine(settings.target),
            code_object_version: self.code_object_version(declared_version).map_err(usage)?,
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

    /// Turns "undefined" into the reason why nothing supplied the symbol.
    fn explain(&self, error: JobError) -> Error {
        let (input, target) = (self.name.clone(), self.settings.target);
        if let Fault::Undefined { symbols } = &error.fault
            && let Some(symbol) = symbols.first()
            && let Err(refusal) = self.tocs.resolve(target, symbol)
        {
            return match library_of(symbol) {
                Some(library) => {
                    Error::DeviceLibrary { input, target, symbol: symbol.clone(), library }
                }
                None => self.tocs.refused(&input, target, symbol, refusal),
            };
        }
        Error::job(&input, Some(target))(error)
    }
}
