//! What a compiler can be asked.

use std::{path::PathBuf, slice, sync::Arc};

use serde::{Serialize, Serializer};
use ukforge_engine::{Cache, CacheStatus, Engine};
use ukforge_llvm::{Budget, Toolchain, job};
use ukforge_toc::{Refusal, Target, Toc, Ukernel};

use crate::{
    Emit, Error, Input, ModuleSummary, Options, Pieces, input, on_demand,
    profile::{Depth, Profile, ProfiledCompilation, Progress, Tuning},
    request::Request,
    tocs::Tocs,
};

/// Compiles kernels that call ukernels.
///
/// Keep one for the life of the program: its workers stay alive between calls, which is what makes
/// them fast. It can be shared between threads, whose calls then run in parallel.
#[derive(Debug)]
pub struct Compiler {
    engine: Engine,
    tocs: Tocs,
}

/// What a compilation gave. Only `cache`, `miss_reason` and `pieces` tell a hit from a miss.
///
/// It serialises as `ukforge compile --json` prints it, with `bytes` as their number.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The code object, bitcode or assembly text.
    #[serde(serialize_with = "serialize_length")]
    pub bytes: Vec<u8>,
    /// The warnings of clang and LLVM, and once in a process, any about the cache.
    pub log: String,
    /// The ukernels that the inputs name, sorted.
    pub ukernels: Vec<String>,
    /// Each name expression, and its symbol.
    #[serde(serialize_with = "serialize_as_map")]
    pub lowered_names: Vec<(String, String)>,
    /// Whether it came from the cache.
    pub cache: CacheStatus,
    /// Why it did not, after [`Options::explain_miss`].
    pub miss_reason: Option<String>,
    /// How many pieces were generated and cached, after [`Options::split_kernels`].
    pub pieces: Option<Pieces>,
    /// The flags that [`Options::fallback`] added, if it had to.
    pub fallback: Option<Vec<String>>,
    /// The sources, headers, data and device libraries that were read from disk, less clang's own.
    /// One that several inputs read is listed for each.
    #[serde(skip)]
    pub files_read: Vec<PathBuf>,
}

fn serialize_length<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    bytes.len().serialize(to)
}

fn serialize_as_map<S: Serializer>(pairs: &[(String, String)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

impl Output {
    /// The symbol for an expression that was given to [`Input::name_expression`].
    pub fn lowered_name(&self, expression: &str) -> Option<&str> {
        self.lowered_names
            .iter()
            .find(|(own, _)| own == expression)
            .map(|(_, symbol)| symbol.as_str())
    }
}

impl Compiler {
    /// A compiler that takes ukernels from `tocs`, of which earlier ones override later ones, and
    /// uses [`Cache::from_env`]. Nothing is started, loaded or opened until it is needed.
    pub fn new(toolchain: Toolchain, tocs: impl IntoIterator<Item = Toc>) -> Self {
        let tocs = Tocs { layers: tocs.into_iter().collect(), llvm_major: toolchain.llvm_major() };
        Self { engine: Engine::new(toolchain, Cache::from_env()), tocs }
    }

    /// Uses `cache`, and not the environment's.
    #[must_use]
    pub fn with_cache(self, cache: Cache) -> Self {
        Self { engine: Engine::new(self.engine.toolchain().clone(), cache), ..self }
    }

    /// The lowering decision: the ukernel that [`compile`](Self::compile) would link for a call to
    /// `name`, or why there is none. It never compiles.
    pub fn lookup(&self, target: Target, name: &str) -> Result<&Ukernel, Refusal> {
        self.tocs.lookup(target, name)
    }

    /// What `query`, a `<ukernel>_query_*` function, returns for these arguments.
    pub fn evaluate(&self, target: Target, query: &str, arguments: &[i64]) -> Result<i64, Error> {
        let ukernel = self.tocs.resolve(target, query);
        let ukernel =
            ukernel.map_err(|refusal| self.tocs.refused("a query", target, query, refusal))?;
        let bitcode = ukernel.bitcode().to_vec();
        let job = job::Evaluate { bitcode, function: query.into(), arguments: arguments.to_vec() };
        Ok(self.engine.workers().run(job).map_err(Error::job(ukernel.name(), Some(target)))?.output)
    }

    /// Links the ukernels that `input` calls, inlines them, optimises, and generates code.
    pub fn compile(&self, input: &Input, options: &Options) -> Result<Output, Error> {
        self.link(slice::from_ref(input), options)
    }

    /// Like [`compile`](Self::compile), for several inputs that may call each other.
    pub fn link(&self, inputs: &[Input], options: &Options) -> Result<Output, Error> {
        let budget = Arc::new(options.budget());
        let mut output = self.answer(inputs, options, Arc::clone(&budget))?;
        if !options.limits.is_empty() {
            self.check_limits(inputs, options, &output, budget)?;
        }
        let warning = self.engine.cache().take_warning();
        output.log.extend(warning.map(|text| format!("warning: {text}\n")));
        Ok(output)
    }

    /// Measures what [`link`](Self::link) does, past the cache, and names why it is slow. `observe`
    /// hears of each cause as soon as it is known.
    ///
    /// A compilation that fails or is over its budget still has a profile, with that status.
    pub fn profile(
        &self,
        inputs: &[Input],
        options: &Options,
        depth: Depth,
        observe: impl Fn(Progress<'_>) + Sync,
    ) -> Result<Profile, Error> {
        self.compilation(inputs, options, &observe).profile(depth)
    }

    /// Races the remedies for what `profile` found in these inputs, if there are any.
    pub fn tune(
        &self,
        inputs: &[Input],
        options: &Options,
        profile: &Profile,
        observe: impl Fn(Progress<'_>) + Sync,
    ) -> Result<Option<Tuning>, Error> {
        self.compilation(inputs, options, &observe).tune(profile)
    }

    /// Builds ukernels for a target that no TOC serves, through the cache, and returns them for a
    /// `Compiler` to use. `sources` are names and contents, such as `ukforge_embedded::SOURCES`:
    /// each `.c` file is compiled, and the others can be included.
    pub fn build_ukernels(&self, target: Target, sources: &[(&str, &[u8])]) -> Result<Toc, Error> {
        on_demand::build(&self.engine, target, sources, &Budget::default())
    }

    /// Like [`build_ukernels`](Self::build_ukernels), for the target of `options` and within its
    /// timeout and memory. Its other settings are not used.
    pub fn build_ukernels_for(
        &self,
        options: &Options,
        sources: &[(&str, &[u8])],
    ) -> Result<Toc, Error> {
        on_demand::build(&self.engine, options.target, sources, &options.budget())
    }

    /// The functions in some bitcode or textual IR, and what they were built for. `name` is for
    /// messages.
    pub fn describe(&self, name: &str, module: &[u8]) -> Result<ModuleSummary, Error> {
        let module = input::without_byte_order_mark(module.to_vec());
        let job = job::Describe { name: name.into(), module };
        Ok(ModuleSummary::new(
            self.engine.workers().run(job).map_err(Error::job(name, None))?.output,
        ))
    }

    fn answer(
        &self,
        inputs: &[Input],
        options: &Options,
        budget: Arc<Budget>,
    ) -> Result<Output, Error> {
        Request::new(&self.engine, &self.tocs, inputs, options, budget)?.answer()
    }

    fn compilation<'a>(
        &'a self,
        inputs: &'a [Input],
        options: &'a Options,
        observe: &'a (dyn Fn(Progress<'_>) + Sync),
    ) -> ProfiledCompilation<'a> {
        ProfiledCompilation {
            toolchain: self.engine.toolchain(),
            tocs: &self.tocs,
            inputs,
            options,
            observe,
        }
    }

    /// Bitcode and assembly are measured by a code object that is made with the same flags.
    fn check_limits(
        &self,
        inputs: &[Input],
        options: &Options,
        output: &Output,
        budget: Arc<Budget>,
    ) -> Result<(), Error> {
        let check = |code_object| {
            let checked = options.limits.check(code_object);
            checked.map_err(Error::job(&input::names(inputs), Some(options.target)))
        };
        if options.emit == Emit::CodeObject {
            return check(&output.bytes);
        }
        // With a fallback, each attempt has a whole budget.
        let budget = if options.fallback { options.budget().into() } else { budget };
        let options =
            options.clone().emit(Emit::CodeObject).flags(output.fallback.iter().flatten());
        check(&self.answer(inputs, &options, budget)?.bytes)
    }
}
