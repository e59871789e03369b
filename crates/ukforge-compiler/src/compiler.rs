//! From a caller's kernel to code.

use std::env;

use ukforge_llvm::{
    Done, Fault, JobError, Toolchain, Workers, clang_arguments,
    job::{self, Job},
    machine,
};
use ukforge_toc::{ArchToc, Refusal, Target, Toc, Ukernel, lookup_in, lookup_symbol_in, nearest};

use crate::{Emit, Error, Input, ModuleSummary, Options, input::Content, options::Settings};

/// Compiles kernels that call ukernels.
///
/// Keep one for the life of the program: its workers stay alive between calls, which is what makes
/// them fast. It can be shared between threads, whose calls then run in parallel.
#[derive(Debug)]
pub struct Compiler {
    workers: Workers,
    tocs: Vec<Toc>,
}

/// What a compilation gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The code object, bitcode or assembly text.
    pub bytes: Vec<u8>,
    /// The warnings of clang and LLVM.
    pub log: String,
    /// The ukernels that were linked, sorted by name.
    pub ukernels: Vec<String>,
}

impl Compiler {
    /// A compiler that takes ukernels from `tocs`, of which earlier ones override later ones.
    /// Nothing is started or loaded until it is needed.
    pub fn new(toolchain: Toolchain, tocs: impl IntoIterator<Item = Toc>) -> Self {
        Self { workers: Workers::new(toolchain), tocs: tocs.into_iter().collect() }
    }

    /// The lowering decision: the ukernel that [`compile`](Self::compile) would link for a call to
    /// `name`, or why there is none.
    pub fn lookup(&self, target: Target, name: &str) -> Result<&Ukernel, Refusal> {
        lookup_in(&self.tocs, target.read_by_llvm(self.llvm_major()), name)
    }

    /// What `query`, a `<ukernel>_query_*` function, returns for these arguments.
    pub fn evaluate(&self, target: Target, query: &str, arguments: &[i64]) -> Result<i64, Error> {
        let ukernel = self.resolve(target, query);
        let ukernel = ukernel.map_err(|refusal| self.refused("a query", target, query, refusal))?;
        let bitcode = ukernel.bitcode().to_vec();
        let job = job::Evaluate { bitcode, function: query.into(), arguments: arguments.to_vec() };
        Ok(self.run(job, ukernel.name(), Some(target))?.output)
    }

    /// Links the ukernels that `input` calls, inlines them, optimises, and generates code.
    pub fn compile(&self, input: &Input, options: &Options) -> Result<Output, Error> {
        let name = input.name();
        let usage = |problem| Error::Usage { input: name.clone(), problem };
        let settings = options.settings().map_err(usage)?;
        let target = settings.target;
        let Done { output: module, mut log } = self.lower_to_ir(input, &settings)?;
        let describe = job::Describe { name: name.clone(), module: module.clone() };
        let summary = self.run(describe, &name, Some(target))?.output;
        let code_object_version =
            self.code_object_version(&settings, summary.code_object_version).map_err(usage)?;

        if options.emit == Emit::CodeObject && !summary.definitions.iter().any(|f| f.is_kernel) {
            log += &format!("warning: {name} has no kernel to launch; mark one with UK_KERNEL\n");
        }

        // A refusal only counts if its call survives optimisation, so it is not an error yet.
        let (mut ukernels, mut may_stay_undefined) = (Vec::new(), Vec::new());
        for symbol in summary.undefined {
            match self.resolve(target, &symbol) {
                Ok(ukernel) => ukernels.push(ukernel),
                Err(_) if options.allow_undefined && !self.is_known(&symbol) => {
                    may_stay_undefined.push(symbol)
                }
                Err(_) => {}
            }
        }
        ukernels.sort_by_key(|ukernel| ukernel.name());
        ukernels.dedup_by_key(|ukernel| ukernel.name());

        let link = job::Link {
            name: input.file_name(),
            module,
            ukernels: ukernels.iter().map(|ukernel| ukernel.bitcode().to_vec()).collect(),
            machine: machine(target),
            code_object_version,
            opt_level: settings.opt_level,
            llvm_options: settings.llvm_options,
            may_stay_undefined,
            emit: options.emit,
        };
        let linked = self.workers.run(link).map_err(|error| self.explain(error, &name, target))?;
        Ok(Output {
            bytes: linked.output,
            log: log + &linked.log,
            ukernels: ukernels.iter().map(|ukernel| ukernel.name().to_owned()).collect(),
        })
    }

    /// The functions in some bitcode or textual IR, and what they were built for. `name` is for
    /// messages.
    pub fn describe(&self, name: &str, module: &[u8]) -> Result<ModuleSummary, Error> {
        let job = job::Describe { name: name.into(), module: module.to_vec() };
        Ok(ModuleSummary::new(self.run(job, name, None)?.output))
    }

    fn llvm_major(&self) -> u32 {
        self.workers.toolchain().llvm_major()
    }

    fn resolve(&self, target: Target, symbol: &str) -> Result<&Ukernel, Refusal> {
        lookup_symbol_in(&self.tocs, target.read_by_llvm(self.llvm_major()), symbol)
    }

    fn symbols(&self) -> impl Iterator<Item = &str> {
        self.tocs.iter().flat_map(Toc::symbols)
    }

    fn is_known(&self, symbol: &str) -> bool {
        self.symbols().any(|known| known == symbol)
    }

    fn run<J: Job>(
        &self,
        job: J,
        input: &str,
        target: Option<Target>,
    ) -> Result<Done<J::Output>, Error> {
        let result = self.workers.run(job);
        result.map_err(|cause| Error::Job { input: input.into(), target, cause: cause.into() })
    }

    fn lower_to_ir(&self, input: &Input, settings: &Settings) -> Result<Done<Vec<u8>>, Error> {
        let text = match &input.content {
            Content::Ir(module) => {
                let unused = |flag| format!("warning: `{flag}` does nothing for IR input\n");
                let log = settings.front_end_only.iter().map(unused).collect();
                return Ok(Done { output: module.clone(), log });
            }
            Content::C(text) => Some(text.clone()),
            Content::CFile => None,
        };
        let mut arguments = clang_arguments(settings.target);
        // The optimiser runs once, after the ukernels are in.
        arguments.extend(["-Xclang".into(), "-disable-llvm-passes".into()]);
        arguments.extend(settings.clang_flags.iter().cloned());
        let directory =
            env::current_dir().map_err(|cause| Error::Io { path: ".".into(), cause })?;
        let source = job::Source { directory, path: input.path.clone(), text, arguments };
        let job = job::Compile { source, machine: machine(settings.target) };
        self.run(job, &input.name(), Some(settings.target))
    }

    fn code_object_version(
        &self,
        settings: &Settings,
        declared: Option<u32>,
    ) -> Result<u32, String> {
        let (arch, asked) = (settings.target.arch(), settings.code_object_version);
        if let (Some(asked), Some(declared)) = (asked, declared)
            && asked != declared
        {
            return Err(format!("it declares code object version {declared}, not {asked}"));
        }
        let supported = arch.code_object_versions();
        let mut tables = self.tocs.iter().flat_map(|toc| toc.tables_for(arch));
        let from_toc = || tables.find_map(ArchToc::code_object_version);
        let version = asked.or(declared).or_else(from_toc).unwrap_or(supported[0]);
        if !supported.contains(&version) {
            let oldest = supported[0];
            return Err(format!("{arch} cannot have code object version {version}; use {oldest}"));
        }
        Ok(version)
    }

    /// Turns "undefined" into the reason why no TOC supplied the symbol.
    fn explain(&self, error: JobError, input: &str, target: Target) -> Error {
        if let Fault::Undefined { symbols } = &error.fault
            && let Some(symbol) = symbols.first()
            && let Err(refusal) = self.resolve(target, symbol)
        {
            return self.refused(input, target, symbol, refusal);
        }
        Error::Job { input: input.into(), target: Some(target), cause: error.into() }
    }

    fn refused(&self, input: &str, target: Target, symbol: &str, refusal: Refusal) -> Error {
        // A ukernel and its queries come from one file, so an override hides the queries that it lacks.
        if refusal == Refusal::UnknownUkernel && self.is_known(symbol) {
            let problem = format!(
                "the ukernel that is used on {target} has no `{symbol}`; add the query to its source"
            );
            return Error::Usage { input: input.into(), problem };
        }
        // That the arch has no table is beside the point for something that is no ukernel anywhere.
        let (refusal, nearest) = if self.is_known(symbol) {
            (refusal, None)
        } else {
            (Refusal::UnknownUkernel, nearest(symbol, self.symbols()).map(String::from))
        };
        Error::Refused { input: input.into(), target, symbol: symbol.into(), refusal, nearest }
    }
}
