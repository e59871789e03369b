//! How to compile.

use std::{num::NonZeroUsize, time::Duration};

use ukforge_engine::Limits;
use ukforge_llvm::{Emit, LibrarySearch, Resource, job};
use ukforge_toc::{Target, WaveSize};

const ARCH_FLAGS: [&str; 3] = ["-march=", "--offload-arch=", "--gpu-architecture="];

/// The target, the form of output and clang's flags.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) target: Target,
    pub(crate) emit: Emit,
    pub(crate) allow_undefined: bool,
    pub(crate) explain_miss: bool,
    pub(crate) split_kernels: bool,
    pub(crate) jobs: Option<NonZeroUsize>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) max_memory: Option<u64>,
    pub(crate) limits: Limits,
    pub(crate) fallback: bool,
    pub(crate) trace: Option<job::Trace>,
    code_object_version: Option<u32>,
    pub(crate) flags: Vec<String>,
}

/// [`Options`], with the flags sorted by who acts on them.
pub(crate) struct Settings {
    pub(crate) target: Target,
    pub(crate) code_object_version: Option<u32>,
    pub(crate) opt_level: String,
    pub(crate) llvm_options: Vec<String>,
    /// Whether the loops of IR input lose their marks against unrolling.
    pub(crate) unrolls_ir: bool,
    pub(crate) inline_limit: Option<u64>,
    pub(crate) library_search: LibrarySearch,
    pub(crate) clang_flags: Vec<String>,
    /// The flags that do nothing for IR input.
    pub(crate) front_end_only: Vec<String>,
}

impl Options {
    /// A code object for `target`, at `-O3`.
    pub fn new(target: Target) -> Self {
        let emit = Emit::default();
        Self {
            target,
            emit,
            allow_undefined: false,
            explain_miss: false,
            split_kernels: false,
            jobs: None,
            timeout: None,
            max_memory: None,
            limits: Limits::default(),
            fallback: false,
            trace: None,
            code_object_version: None,
            flags: Vec::new(),
        }
    }

    /// Gives this form of output.
    pub fn emit(self, emit: Emit) -> Self {
        Self { emit, ..self }
    }

    /// Adds flags in clang's syntax. `-O`, `-mllvm`, `-mwavefrontsize64`, `-mcode-object-version=`,
    /// `-funroll-loops`, `-finline-limit=` and the `-fno-[slp-]vectorize` flags also apply to IR
    /// input; the rest only to sources.
    /// `--rocm-path=` and `--rocm-device-lib-path=` say where the device libraries are.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Makes a code object of this version. The default is the input's, or else the one in the
    /// first TOC that states one, or else the oldest that the arch has.
    pub fn code_object_version(self, version: u32) -> Self {
        Self { code_object_version: Some(version), ..self }
    }

    /// Leaves symbols that no TOC knows for a later link, in bitcode or assembly; those of device
    /// libraries too. A ukernel that is known but refused is still an error.
    pub fn allow_undefined(self) -> Self {
        Self { allow_undefined: true, ..self }
    }

    /// Says in [`Output::miss_reason`](crate::Output::miss_reason) why the cache did not have the
    /// result. Finding that out reads the whole cache.
    pub fn explain_miss(self) -> Self {
        Self { explain_miss: true, ..self }
    }

    /// Stops a compilation that takes longer than this, from source to output, with
    /// [`Fault::OverBudget`](crate::Fault::OverBudget). The default is 30 minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Likewise stops a compilation whose processes hold more than this. The default is 16 GiB.
    pub fn max_memory(self, bytes: u64) -> Self {
        Self { max_memory: Some(bytes), ..self }
    }

    /// Optimises and generates each kernel alone, in parallel, and caches it alone, so that an edit
    /// to one kernel regenerates one. The log says what had to stay together. Only for code objects.
    pub fn split_kernels(self) -> Self {
        Self { split_kernels: true, ..self }
    }

    /// Generates at most this many [split](Self::split_kernels) kernels at once. The default is the
    /// number of cores. The output does not depend on it.
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Fails with [`Fault::OverLimit`](crate::Fault::OverLimit) if a kernel takes more than `most`,
    /// on a cache hit too. For bitcode or assembly, a code object is made as well, to be measured.
    pub fn limit(mut self, resource: Resource, most: u64) -> Self {
        self.limits.set(resource, most);
        self
    }

    /// When a compilation is over its budget, finds out why, and tries again with flags that may
    /// cure that, each time with a whole budget. [`Output::fallback`](crate::Output::fallback) and
    /// the log say which it took. The cache keeps that choice for as long as the budget is the same.
    pub fn fallback(self) -> Self {
        Self { fallback: true, ..self }
    }

    pub(crate) fn settings(&self) -> Result<Settings, String> {
        if self.split_kernels && self.emit != Emit::CodeObject {
            return Err("bitcode and assembly are one module, so their kernels cannot be split; \
                        emit a code object, or do not split"
                .into());
        }
        if self.allow_undefined && self.emit == Emit::CodeObject {
            return Err(
                "a code object cannot have undefined symbols; emit bitcode or assembly".into()
            );
        }
        if self.allow_undefined && !self.limits.is_empty() {
            return Err("code with undefined symbols cannot be measured; drop the limits".into());
        }
        let mut settings = Settings {
            target: self.target,
            code_object_version: self.code_object_version,
            opt_level: "3".into(),
            llvm_options: Vec::new(),
            unrolls_ir: false,
            inline_limit: None,
            library_search: LibrarySearch::default(),
            clang_flags: Vec::new(),
            front_end_only: Vec::new(),
        };
        let mut flags = self.flags.iter();
        while let Some(flag) = flags.next() {
            if flag.contains('\0') {
                return Err(format!("the flag {flag:?} holds a NUL"));
            } else if flag == "-mllvm" {
                settings.llvm_options.push(flags.next().ok_or("`-mllvm` needs a value")?.clone());
            } else if let Some(option) = flag.strip_prefix("-mllvm=") {
                settings.llvm_options.push(option.into());
            } else if let Some(version) = flag.strip_prefix("-mcode-object-version=") {
                let version = version.parse().map_err(|_| format!("`{flag}` needs a number"))?;
                settings.code_object_version = Some(version);
            } else if let Some(limit) = flag.strip_prefix("-finline-limit=") {
                let limit = limit.parse().map_err(|_| format!("`{flag}` needs a number"))?;
                settings.inline_limit = Some(limit);
            } else if let Some(path) = flag.strip_prefix("--rocm-path=") {
                settings.library_search.root = Some(path.into());
            } else if let Some(path) =
                value_of(flag, &["--rocm-device-lib-path=", "--hip-device-lib-path="])
            {
                settings.library_search.folder = Some(path.into());
            } else if let Some(arch) = value_of(flag, &ARCH_FLAGS) {
                // Code written for hipRTC passes one, which does no harm if it agrees.
                let named = arch.parse::<Target>().map(|named| named.to_string());
                if named.ok() != Some(self.target.to_string()) {
                    return Err(format!(
                        "`{flag}` is not supported for {}: give the arch to ukforge, as the target",
                        self.target
                    ));
                }
            } else if flag == "-mwavefrontsize64" {
                let target = settings.target.with_wave_size(WaveSize::Wave64);
                settings.target = target.map_err(|error| error.to_string())?;
            } else if let Some(reason) = why_unsupported(flag) {
                return Err(format!("`{flag}` is not supported: {reason}"));
            } else {
                match flag.as_str() {
                    // A named pipeline takes no other word on these.
                    "-fno-vectorize" => settings.llvm_options.push("-vectorize-loops=false".into()),
                    "-fno-slp-vectorize" => {
                        settings.llvm_options.push("-vectorize-slp=false".into())
                    }
                    "-funroll-loops" => settings.unrolls_ir = true,
                    "-fno-unroll-loops" => {
                        settings.unrolls_ir = false;
                        settings.front_end_only.push(flag.clone());
                    }
                    _ if flag.starts_with("-O") => settings.opt_level = opt_level(flag)?.into(),
                    _ => settings.front_end_only.push(flag.clone()),
                }
                settings.clang_flags.push(flag.clone());
            }
        }
        Ok(settings)
    }
}

fn value_of<'a>(flag: &'a str, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| flag.strip_prefix(name))
}

/// Flags that clang would accept, and that would then do nothing.
fn why_unsupported(flag: &str) -> Option<&'static str> {
    if matches!(flag, "-E" | "-fsyntax-only")
        || flag.trim_start_matches('-').starts_with("save-temps")
    {
        Some("ukforge writes one output: a code object, bitcode or assembly")
    } else if flag.starts_with("-M") {
        Some("ukforge writes no dependency file for a kernel")
    } else if flag.starts_with("-Rpass") {
        Some("for a kernel's resources, use `ukforge inspect`")
    } else {
        None
    }
}

/// The pipeline that clang runs for an `-O` flag.
fn opt_level(flag: &str) -> Result<&str, String> {
    match &flag[2..] {
        level @ ("0" | "1" | "2" | "3" | "s" | "z") => Ok(level),
        "" | "g" => Ok("1"),
        "4" | "fast" => Ok("3"),
        _ => Err(format!("`{flag}` is not an optimisation level")),
    }
}
