//! Why a job gave no result.

use std::{fmt, time::Duration};

use super::{Excess, ocml_function, wire::messages};

messages! {
    /// What is wrong with a source or module, or what went wrong while LLVM worked on it.
    ///
    /// The variants and their fields are stable, and only those that say so may gain fields. Names of
    /// functions and symbols are exact; any other text is for people, and its wording may change.
    #[non_exhaustive]
    pub enum Fault {
        /// Clang reported errors, which are in the log.
        DoesNotCompile,
        /// The bitcode or textual IR cannot be read, or breaks LLVM's rules.
        InvalidModule { message: String },
        /// This LLVM cannot generate code for the processor.
        UnknownProcessor { processor: String, llvm_major: u32 },
        /// A function was compiled for another processor, mode or wave size.
        WrongTarget { function: String, found: String, wanted: String },
        /// A ukernel uses a symbol that its source does not define.
        UndefinedInUkernel { ukernel: String, symbol: String },
        /// Splitting would give each of the ukernels its own copy of a variable.
        SharedVariable { variable: String, ukernels: Vec<String> },
        /// The source uses something that cannot be split per function.
        CannotSplit { construct: String },
        /// A ukernel calls itself.
        Recursive { ukernel: String },
        /// A ukernel's inline assembly or math cannot become machine code. The log says why.
        DoesNotAssemble { ukernel: String },
        /// A call's type differs from the ukernel's.
        SignatureMismatch { ukernel: String, called_as: String, defined_as: String },
        /// After optimisation, the module still uses symbols that nothing defines.
        Undefined { symbols: Vec<String> },
        /// A ukernel was not inlined everywhere.
        CallRemains { ukernel: String },
        /// LLVM's linker, back end or lld reported errors, which are in the log.
        Backend { stage: String },
        /// A name expression stands for no kernel or variable that the source defines.
        NameExpression { expression: String },
        /// A query cannot take the given arguments.
        QueryArguments { query: String, signature: String },
        /// A query's result is not a constant for the given arguments.
        NotConstant { query: String },
        /// LLVM crashed or stopped with a fatal error. Only this job is affected.
        Crashed { how: String },
        /// The toolchain or the system failed, and not the input.
        Environment { message: String },
        /// The job was stopped. The pass and function are those that LLVM was in, if it said.
        #[non_exhaustive]
        OverBudget {
            exceeded: Exceeded,
            time: Duration,
            peak_memory: u64,
            phase: Box<str>,
            pass: Option<Box<str>>,
            function: Option<Box<str>>,
        },
        /// The job was stopped, since its result was no longer wanted.
        Cancelled,
        /// The generated code takes more than it may.
        OverLimit { excesses: Vec<Excess> },
        /// A ukernel has limits, but no code can be generated for it alone. The log says why.
        CannotMeasure { ukernel: String },
        /// A ukernel has something that the LLVM of the manifest's `llvm-version` lacks.
        #[non_exhaustive]
        TooNewForReader { ukernel: String, construct: String, llvm_major: u32 },
        /// A function in assembly has no signature, or does what only a real call allows.
        #[non_exhaustive]
        CannotInlineAssembly { function: String, problem: String },
    }

    /// The limit for which a job was stopped.
    #[derive(Copy)]
    #[non_exhaustive]
    pub enum Exceeded {
        /// Time on the wall clock.
        Time { limit: Duration },
        /// Resident memory.
        Memory { bytes: u64 },
    }
}

impl Fault {
    #[doc(hidden)]
    pub fn too_new_for_reader(ukernel: &str, construct: String, llvm_major: u32) -> Self {
        Self::TooNewForReader { ukernel: ukernel.into(), construct, llvm_major }
    }

    #[doc(hidden)]
    pub fn cannot_inline_assembly(function: &str, problem: impl Into<String>) -> Self {
        Self::CannotInlineAssembly { function: function.into(), problem: problem.into() }
    }

    #[doc(hidden)]
    pub fn over_budget(
        exceeded: Exceeded,
        time: Duration,
        peak_memory: u64,
        phase: Box<str>,
        pass: Option<Box<str>>,
        function: Option<Box<str>>,
    ) -> Self {
        Self::OverBudget { exceeded, time, peak_memory, phase, pass, function }
    }
}

/// Bytes of memory, as messages show them.
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes @ ..0x10_0000 => write!(f, "{bytes} bytes"),
            bytes @ ..0x8000_0000 => write!(f, "{} MiB", bytes >> 20),
            bytes => write!(f, "{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DoesNotCompile => write!(f, "the source does not compile"),
            Self::InvalidModule { message } => write!(f, "not a valid AMDGPU module: {message}"),
            Self::UnknownProcessor { processor, llvm_major } => write!(
                f,
                "LLVM {llvm_major} does not know {processor}; name a newer clang in UKFORGE_CLANG, \
                 or as this arch's `toolchain` in arch.toml"
            ),
            Self::WrongTarget { function, found, wanted } => write!(
                f,
                "`{function}` is compiled for {found}, but the target is {wanted}; make \
                 them agree, by giving ukforge that target id and wave size or by dropping the flag"
            ),
            Self::UndefinedInUkernel { ukernel, symbol } => {
                write!(f, "`{ukernel}` uses `{symbol}`, which is undefined; ")?;
                match device_library_prefix(symbol) {
                    Some(prefix) => write!(f, "{}", ToUseDeviceLibraries(prefix)),
                    None => write!(
                        f,
                        "a ukernel is linked with no other source, so define it in this source or \
                         in a header, or leave it to the consumer with `external` in the manifest"
                    ),
                }
            }
            Self::SharedVariable { variable, ukernels } => write!(
                f,
                "the writable variable `{variable}` is used by {}, and each would get its own copy; \
                 make it const, or pass a pointer to it",
                quoted(ukernels)
            ),
            Self::CannotSplit { construct } => write!(
                f,
                "{construct} cannot be split into a file per function; use plain functions, with \
                 any assembly inside them"
            ),
            Self::Recursive { ukernel } => {
                write!(f, "`{ukernel}` calls itself, so it cannot be inlined; write it as a loop")
            }
            Self::DoesNotAssemble { ukernel } => write!(
                f,
                "the inline assembly or math in `{ukernel}` does not assemble; correct it, or \
                 leave it out for this arch with `#if`. For math that the arch lacks, {}",
                ToUseDeviceLibraries("__ocml_")
            ),
            Self::SignatureMismatch { ukernel, called_as, defined_as } => write!(
                f,
                "`{ukernel}` is called as `{called_as}`, but its signature is `{defined_as}`; \
                 correct the declaration"
            ),
            Self::Undefined { symbols } => write!(f, "nothing defines {}", quoted(symbols)),
            Self::CallRemains { ukernel } => write!(
                f,
                "`{ukernel}` could not be inlined; call it directly, not through a pointer or with \
                 `noinline`"
            ),
            Self::NameExpression { expression } => write!(
                f,
                "`{expression}` names nothing that the source defines; give a kernel, or the \
                 address of a variable in device memory"
            ),
            Self::Backend { stage } => write!(f, "{stage} failed"),
            Self::QueryArguments { query, signature } => write!(
                f,
                "`{query}` is `{signature}`; give one integer for each parameter, within its range"
            ),
            Self::NotConstant { query } => write!(
                f,
                "`{query}` has no constant result for these arguments; a query must be integer \
                 arithmetic with no undefined behaviour, and with no intrinsic if it loops"
            ),
            Self::Crashed { how } => {
                write!(
                    f,
                    "LLVM stopped ({how}); if its message names no builtin or math that this arch \
                 lacks, try another clang"
                )
            }
            Self::OverBudget { exceeded, time, peak_memory, phase, pass, function } => {
                let setting = match *exceeded {
                    Exceeded::Time { limit } => {
                        write!(f, "over the time budget of {} s", limit.as_secs_f64())?;
                        "timeout"
                    }
                    Exceeded::Memory { bytes } => {
                        write!(f, "over the memory budget of {}", Size(bytes))?;
                        "max-memory"
                    }
                };
                write!(f, ": stopped in {phase}")?;
                function.iter().try_for_each(|function| write!(f, " of `{function}`"))?;
                pass.iter().try_for_each(|pass| write!(f, ", in the pass `{pass}`"))?;
                write!(
                    f,
                    ", after {:.1} s and with a peak memory of {}; find the cause with `ukforge \
                     profile`, or raise `{setting}`",
                    time.as_secs_f64(),
                    Size(*peak_memory)
                )
            }
            Self::OverLimit { excesses } => {
                write!(f, "over a limit: ")?;
                excesses.iter().try_for_each(|excess| write!(f, "{excess}; "))?;
                write!(f, "find the cause with `ukforge profile`, or raise the limit")
            }
            Self::CannotMeasure { ukernel } => write!(
                f,
                "`{ukernel}` has limits, but no code can be generated for it with unknown \
                 arguments; set them to inf in its group, and limit the kernels that call it"
            ),
            Self::TooNewForReader { ukernel, construct, llvm_major } => write!(
                f,
                "`{ukernel}` has {construct}, which LLVM {llvm_major} may not read; do without it, \
                 or raise `llvm-version` for this arch or group"
            ),
            Self::CannotInlineAssembly { function, problem } => {
                write!(f, "`{function}` cannot be made a ukernel: {problem}")
            }
            Self::Cancelled => write!(f, "the job was cancelled"),
            Self::Environment { message } => write!(f, "{message}; see `ukforge doctor`"),
        }
    }
}

/// How the symbols start of the device library that has `symbol`, or its equal.
fn device_library_prefix(symbol: &str) -> Option<&'static str> {
    let symbol = ocml_function(symbol).unwrap_or_else(|| symbol.into());
    ["__ocml_", "__ockl_", "__oclc_"].into_iter().find(|prefix| symbol.starts_with(prefix))
}

struct ToUseDeviceLibraries(&'static str);

impl fmt::Display for ToUseDeviceLibraries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "add `external = [\"{}*\"]` to the manifest to leave it to the consumer, or \
             `link-device-libraries = true` to link it in",
            self.0
        )
    }
}

fn quoted(names: &[String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

impl std::error::Error for Fault {}
