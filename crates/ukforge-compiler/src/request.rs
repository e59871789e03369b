//! One compilation: its key, what else it depends on, and the jobs that it takes.

mod fallback;
mod front_end;
mod plain_hip;
mod symbols;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use serde::{Deserialize, Serialize};
use symbols::{Supply, Survey};
use ukforge_engine::{
    Cached, Engine, Fresh, Hash, InputFiles, Key, Lookup, key_for, libraries_hash,
};
use ukforge_llvm::{
    Budget, DeviceLibraries, Done, Flag, HipHeaders, HipSetup, job, machine, messages, parse_flags,
};
use ukforge_toc::Ukernel;

use crate::{
    CodeObject, Emit, Error, Input, Options, Output,
    input::{self, Language},
    pieces::{Linker, Pieces},
    prepared::PreparedInput,
    settings::Settings,
    tocs::Tocs,
};

pub(crate) struct Request<'a> {
    engine: &'a Engine,
    tocs: &'a Tocs,
    inputs: &'a [Input],
    options: &'a Options,
    settings: Settings,
    /// There is none if nothing concerns HIP.
    hip: Option<HipSetup>,
    budget: Arc<Budget>,
    prepared: Vec<PreparedInput<'a>>,
    /// The canonical folder at which the user's relative paths start.
    directory: PathBuf,
    /// What messages call the inputs.
    name: String,
    /// They are searched for on first use.
    device_libraries: OnceLock<Option<DeviceLibraries>>,
    /// What clang read for each input that it has finished.
    lowered: Mutex<Vec<InputFiles>>,
}

/// What only comes to light while compiling.
#[derive(Serialize, Deserialize)]
struct Dependencies {
    /// What clang read for each input, and then what each job of the link did.
    files: Vec<InputFiles>,
    /// Each symbol that the inputs leave undefined, and what the TOCs had for it.
    symbols: Vec<(String, Supply)>,
    /// Of the device libraries, if they were called for.
    libraries: Option<Hash>,
}

messages! {
    /// What the cache keeps of a compilation.
    struct Stored {
        linked: job::Linked,
        pieces: usize,
        /// One for each input, and then the link's.
        logs: Vec<String>,
        /// The flags that a fallback added.
        fallback: Option<Vec<String>>,
    }
}

struct Computed {
    fresh: Fresh<Stored, Dependencies>,
    generated_pieces: usize,
}

impl<'a> Request<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        tocs: &'a Tocs,
        inputs: &'a [Input],
        options: &'a Options,
        budget: Arc<Budget>,
    ) -> Result<Self, Error> {
        if inputs.is_empty() {
            let problem = "it needs an input".into();
            return Err(Error::Usage { input: "a link".into(), problem });
        }
        let name = input::names(inputs);
        let usage = |problem| Error::Usage { input: name.clone(), problem };
        let mut settings = Settings::new(options).map_err(usage)?;
        let search = &mut settings.library_search;
        // A ROCm's headers bring its device libraries, which a link of their bitcode needs too.
        let has_hip = inputs.iter().any(|input| input.language == Language::Hip)
            || matches!(options.hip, HipHeaders::Hiprtc | HipHeaders::Rocm);
        let hip = has_hip.then(|| HipSetup::find(options.hip, search.root.as_deref()));
        let hip = hip.transpose().map_err(usage)?;
        search.beside_headers = hip.as_ref().and_then(|hip| Some(hip.release()?.root.clone()));
        let directory = Path::new(".").join(options.directory.as_deref().unwrap_or("".as_ref()));
        let directory =
            directory.canonicalize().map_err(|cause| Error::Io { path: directory, cause })?;
        let prepare = |(position, input)| {
            let mut prepared = PreparedInput::new(input, &settings, &directory)?;
            prepared.position = options.split_kernels.then_some(position);
            Ok(prepared)
        };
        let prepared = inputs.iter().enumerate().map(prepare).collect::<Result<_, Error>>()?;
        let (device_libraries, lowered) = Default::default();
        Ok(Self {
            engine,
            tocs,
            inputs,
            options,
            settings,
            hip,
            budget,
            prepared,
            directory,
            name,
            device_libraries,
            lowered,
        })
    }

    pub(crate) fn answer(&self) -> Result<Output, Error> {
        let mut generated_pieces = 0;
        let lookup =
            Lookup { key: self.key(), explain: self.options.explain_miss, budget: &self.budget };
        let compute = || {
            let computed = self.compute().or_else(|error| match error.exceeded() {
                Some(_) if self.options.fallback => self.fall_back(error),
                _ => Err(error),
            })?;
            generated_pieces = computed.generated_pieces;
            Ok::<_, Error>(computed.fresh)
        };
        let cached = self.engine.cached(lookup, |old| self.change(old), compute)?;
        Ok(self.output(cached, generated_pieces))
    }

    /// What the front end has read so far. A profile asks this of a compilation that it stops.
    pub(crate) fn files_read_so_far(&self) -> Vec<PathBuf> {
        self.files_read(&self.lowered.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The paths that `jobs` read, and the device libraries.
    fn files_read(&self, jobs: &[InputFiles]) -> Vec<PathBuf> {
        let paths = jobs
            .iter()
            .zip(self.directories())
            .flat_map(|(files, directory)| files.read().map(|(name, _)| directory.join(name)));
        let libraries = self.device_libraries.get().into_iter().flatten();
        paths.chain(libraries.flat_map(DeviceLibraries::files)).collect()
    }

    /// The folder in which each job of [`Dependencies::files`] ran.
    fn directories(&self) -> impl Iterator<Item = &PathBuf> {
        self.prepared.iter().map(|input| &input.directory).chain(std::iter::repeat(&self.directory))
    }

    fn output(&self, cached: Cached<Stored, Dependencies>, generated: usize) -> Output {
        let Stored { linked, pieces, mut logs, fallback } = cached.value;
        for (input, log) in self.prepared.iter().zip(&mut logs) {
            *log = input.translate_log(log);
        }
        logs.extend(fallback.as_deref().map(|flags| self.fallback_warning(flags, &linked.bytes)));
        let expressions = self.inputs.iter().flat_map(|input| input.name_expressions.clone());
        Output {
            bytes: linked.bytes,
            log: self.unused_flags() + &logs.concat(),
            ukernels: linked.ukernels,
            lowered_names: expressions.zip(linked.lowered_names).collect(),
            cache: cached.status,
            miss_reason: cached.miss_reason,
            pieces: (self.options.split_kernels)
                .then(|| Pieces { generated, cached: pieces - generated }),
            fallback,
            files_read: self.files_read(&cached.dependencies.files),
        }
    }

    fn has_source(&self) -> bool {
        self.inputs.iter().any(|input| input.language != Language::Ir)
    }

    /// These warnings are not stored, since they spell the flags as the user did.
    fn unused_flags(&self) -> String {
        let unused = self.settings.front_end_only.iter().filter(|_| !self.has_source());
        unused.map(|flag| format!("warning: `{flag}` does nothing for IR input\n")).collect()
    }

    fn key(&self) -> Key {
        let Settings { target, code_object_version, inline_limit, .. } = self.settings;
        let Options { emit, allow_undefined, split_kernels, fallback, timeout, max_memory, .. } =
            *self.options;
        let mut flags: Vec<String> =
            self.prepared.iter().flat_map(|own| own.flags.clone()).collect();
        flags.extend(self.settings.llvm_options.iter().map(|option| format!("-mllvm={option}")));
        flags.extend(code_object_version.map(|version| format!("-mcode-object-version={version}")));
        flags.extend(inline_limit.map(|limit| format!("-finline-limit={limit}")));
        let mut key = key_for(target, &self.file_names(), flags, &format!("{emit:?}"));
        let from_toc = self.tocs.code_object_version(target.arch());
        let settings = [
            ("whether symbols may stay undefined", allow_undefined.to_string()),
            ("whether kernels are split", split_kernels.to_string()),
            ("the TOC's code object version", format!("{from_toc:?}")),
            (
                "the budget for a fallback",
                format!("{:?}", fallback.then_some((timeout, max_memory))),
            ),
        ];
        key.inputs.extend(settings.map(|(label, value)| (label.into(), value)));
        key.inputs.extend(self.hip.iter().flat_map(HipSetup::key_inputs));
        key.inputs.extend(self.prepared.iter().flat_map(PreparedInput::key_inputs));
        key
    }

    fn file_names(&self) -> String {
        self.inputs.iter().map(Input::file_name).collect::<Vec<_>>().join(", ")
    }

    fn change(&self, old: &Dependencies) -> Option<String> {
        let mut jobs = old.files.iter().zip(self.directories());
        let in_tocs = || {
            let (symbol, _) =
                old.symbols.iter().find(|(symbol, supply)| self.supply(symbol) != *supply)?;
            Some(format!("the ukernel `{symbol}` has changed"))
        };
        let in_libraries = || {
            let is_same = old.libraries? == self.libraries_hash();
            (!is_same).then(|| "the device libraries have changed".into())
        };
        let in_files = jobs.find_map(|(files, directory)| self.engine.change(files, directory));
        in_files.or_else(in_tocs).or_else(in_libraries)
    }

    fn libraries_hash(&self) -> Hash {
        libraries_hash(&self.libraries())
    }

    fn compute(&self) -> Result<Computed, Error> {
        self.compile_and_link().or_else(|error| self.retry_as_plain_hip(error))
    }

    fn compile_and_link(&self) -> Result<Computed, Error> {
        let (mut modules, mut logs, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for prepared in &self.prepared {
            let (Done { output: bytes, log, .. }, read) = self.lower_to_ir(prepared)?;
            self.lowered.lock().unwrap_or_else(PoisonError::into_inner).push(read.clone());
            let (name, name_expressions) =
                (prepared.input.file_name(), prepared.input.name_expressions.clone());
            modules.push(job::NamedModule { name, bytes, name_expressions });
            logs.push(log);
            files.push(read);
        }
        if let Some(kept) = &self.options.keep_modules {
            let as_ir =
                |(own, module): (&Input, &job::NamedModule)| Input::ir(&own.path, &*module.bytes);
            *kept.lock().unwrap_or_else(PoisonError::into_inner) =
                self.inputs.iter().zip(&modules).map(as_ir).collect();
        }
        let survey = self.survey(&modules)?;
        let link = self.link_job(modules, &survey)?;
        let libraries = survey.wants_libraries.then(|| libraries_hash(&link.libraries));

        let Self { engine, options, ref budget, .. } = *self;
        let linker = Linker { engine, budget, options, target: self.settings.target };
        let result = linker.run(link).map_err(|error| self.explain(error))?;
        let (Done { output: mut linked, mut log, .. }, pieces) = (result.done, result.pieces);
        linked.ukernels.sort();
        let has_kernel = survey.has_kernel.unwrap_or_else(|| {
            CodeObject::parse(&linked.bytes).is_ok_and(|code| !code.kernels.is_empty())
        });
        if options.emit == Emit::CodeObject && !has_kernel {
            log += &format!(
                "warning: {} has no kernel to launch; mark one with UK_KERNEL or __global__\n",
                self.file_names()
            );
        }
        logs.push(log);
        files.extend(result.files);
        let fresh = Fresh {
            value: Stored {
                linked,
                pieces: pieces.generated + pieces.cached,
                logs,
                fallback: None,
            },
            uncacheable_reason: self.uncacheable_reason(&files),
            dependencies: Dependencies { files, symbols: survey.symbols, libraries },
        };
        Ok(Computed { fresh, generated_pieces: pieces.generated })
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
            directory: self.directory.clone(),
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
            inputs_to_unroll: (0..self.inputs.len())
                .filter(|&at| settings.unrolls_ir && self.inputs[at].language == Language::Ir)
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
    fn uncacheable_reason(&self, files: &[InputFiles]) -> Option<String> {
        let flags = parse_flags(&self.settings.clang_flags);
        let of_flags =
            flags.iter().filter(|_| self.has_source()).find_map(Flag::uncacheable_reason);
        of_flags.or_else(|| files.iter().find_map(|own| own.uncacheable_reason.clone())).or_else(
            || {
                let changed = self.prepared.iter().find(|input| !input.is_unchanged())?;
                Some(format!("`{}` was changing while it was compiled", changed.input.name()))
            },
        )
    }
}
