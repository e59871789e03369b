//! What a host and a worker say to each other.
//!
//! A worker starts with a socket as its standard input, the preloaded library as its standard
//! output, and a log file as its standard error. It reads one [`Request`] at a time and answers
//! with a [`Reply`]. Whatever LLVM and its tools print lands in the log, which the host can still
//! read after a crash. The first request is [`Start`].

#![allow(missing_docs, reason = "a field has a comment only if its name does not say it all")]

mod fault;
mod math;
mod pieces;
mod trace;
mod ukernels;
mod wire;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

pub use fault::Fault;
pub use math::ocml_function;
pub use pieces::{GeneratePiece, JoinPieces, KernelPiece, Partition, Partitioned};
pub use trace::{Event, Expansion, Sample, Shape, Trace};
pub use ukernels::{BuildUkernels, BuiltSource, Language, Recipe, UkernelModule};
pub use wire::{Wire, receive, send};

use crate::messages;

/// The file in a worker's scratch folder to which the preloaded library appends.
pub const ACCESS_LOG: &str = "accesses";
/// The file there that holds a [`Fault`] for as long as that is what a crash would mean.
pub const CRASH_FAULT: &str = "crash-fault";

/// Where sources from memory are put there. It is deep, so that `#include "../../a.h"` cannot find a
/// stranger's file in the system's temporary folder.
pub const SOURCE_FOLDER: &str = "source/1/2/3/4/5/6/7/8/9/10/11/12";

/// In a source's arguments, these stand for the folders of [`Start::headers`] and of its own.
pub const BUILT_IN_FOLDER: &str = "<built-in>";
pub const IN_MEMORY_FOLDER: &str = "<in-memory>";
/// A source's header of this name is ukforge's own. It names no file, so no times are compared.
pub const PRECOMPILED_HEADER: &str = "ukforge-prelude.pch";

/// `argument`, with the real folder in the place of `stand_in` if that is the start of its path.
pub fn with_folder(argument: &str, stand_in: &str, folder: &Path) -> Option<OsString> {
    let (flag, rest) = argument.split_once(stand_in)?;
    let takes_path = ["", "-I", "-idirafter", "-include"].contains(&flag) && rest.starts_with('/');
    takes_path.then(|| [flag.as_ref(), folder.as_os_str(), rest.as_ref()].into_iter().collect())
}

/// What a job gave, and the files on which that depends.
pub type Reply<T> = Result<(T, Inputs), Fault>;

/// Something that a worker can be asked to do.
pub trait Job: Into<Request> {
    type Output: Wire;
}

/// The ukernels that `function` would be a query of, by its name: the shortest first.
pub fn query_owners(function: &str) -> impl Iterator<Item = &str> {
    function.match_indices("_query_").map(|(end, _)| &function[..end])
}

/// How each [`name_variable`] starts.
pub const NAME_VARIABLE_PREFIX: &str = "__ukforge_name_";

/// The variable in which a source stores the value of a name expression.
pub fn name_variable(index: usize) -> String {
    format!("{NAME_VARIABLE_PREFIX}{index}")
}

macro_rules! jobs {
    ($($job:ident -> $output:ty,)*) => {
        messages! {
            pub enum Request {
                $($job { job: $job },)*
                /// Ends the worker in the middle of a job, with LLVM's "Stack dump" in the log.
                Interrupt,
            }
        }
        $(
            impl Job for $job {
                type Output = $output;
            }

            impl From<$job> for Request {
                fn from(job: $job) -> Self {
                    Self::$job { job }
                }
            }
        )*
    };
}

jobs! {
    Start -> Version,
    Probe -> Probed,
    Compile -> Vec<u8>,
    BuildUkernels -> BuiltSource,
    Describe -> Summary,
    Examine -> Examined,
    KeepKernel -> Vec<u8>,
    Link -> Linked,
    Partition -> Partitioned,
    GeneratePiece -> Linked,
    JoinPieces -> Vec<u8>,
    Instantiate -> Vec<u8>,
    Evaluate -> i64,
    Disassemble -> Vec<Disassembled>,
    Rename -> Vec<u8>,
    FindDemands -> Demands,
}

messages! {
    /// Loads LLVM.
    pub struct Start {
        /// Clang's major version.
        pub major: u32,
        /// LLVM's shared library. Without one, the worker can only spawn clang and lld.
        pub libllvm: Option<PathBuf>,
        pub libclang_cpp: Option<PathBuf>,
        /// The shim that keeps clang and lld resident.
        pub shim: Option<PathBuf>,
        pub clang: PathBuf,
        /// The real clang, if `clang` is a wrapper.
        pub wrapped: Option<PathBuf>,
        pub resources: PathBuf,
        pub lld: Option<PathBuf>,
        /// A folder for this worker alone, which it removes if the host dies.
        pub scratch: PathBuf,
        /// Headers that every source can include.
        pub headers: Vec<Header>,
    }

    /// Loads the resident shim, to see whether that works.
    pub struct Probe {
        /// Targets to try too.
        pub machines: Vec<Machine>,
    }

    /// Runs clang, and gives its bitcode as it is.
    pub struct Compile {
        pub source: Source,
        pub machine: Machine,
        pub trace: Option<Trace>,
    }

    /// Lists what a module defines and needs.
    pub struct Describe {
        /// What messages call the module.
        pub name: String,
        /// Bitcode or textual IR.
        pub module: Vec<u8>,
    }

    /// Looks at bitcode that is not yet optimised.
    pub struct Examine {
        pub bitcode: Vec<u8>,
    }

    /// The answer to [`Examine`].
    pub struct Examined {
        pub functions: Vec<Expansion>,
        /// The bitcode without its offsets into the source, if it had any.
        pub without_offsets: Option<Vec<u8>>,
    }

    /// Gives bitcode with one kernel of a module, and what that needs.
    pub struct KeepKernel {
        pub module: Vec<u8>,
        pub kernel: String,
    }

    /// Links ukernels into a module, inlines them, optimises, and generates code.
    pub struct Link {
        /// Where `.incbin` and `.include` start from.
        pub directory: PathBuf,
        /// The callers. The output is named after the first.
        pub inputs: Vec<NamedModule>,
        /// The ukernels that they call.
        pub ukernels: Vec<NamedModule>,
        /// Device libraries, in link order.
        pub libraries: Vec<NamedModule>,
        pub machine: Machine,
        /// The version to declare, if the module declares none.
        pub code_object_version: u32,
        /// What follows `-O`: `0` to `3`, `s` or `z`.
        pub opt_level: String,
        /// LLVM's own options, as after `-mllvm`.
        pub llvm_options: Vec<String>,
        /// The symbols that may be left for a later link.
        pub may_stay_undefined: Vec<String>,
        pub emit: Emit,
        /// The places of the inputs whose loops may be unrolled, however they are marked.
        pub inputs_to_unroll: Vec<usize>,
        /// The most instructions that a function of the inputs may have, to be inlined repeatedly.
        pub inline_limit: Option<u64>,
        pub trace: Option<Trace>,
    }

    /// Gives a relocatable code object of a kernel that only calls a ukernel, with arguments that
    /// LLVM cannot know.
    pub struct Instantiate {
        pub bitcode: Vec<u8>,
        pub function: String,
        pub machine: Machine,
    }

    /// Works out what a module's function returns for constant arguments.
    pub struct Evaluate {
        pub bitcode: Vec<u8>,
        pub function: String,
        pub arguments: Vec<i64>,
    }

    /// Puts a prefix before the names of some functions, and gives the new bitcode.
    pub struct Rename {
        /// What messages call the module.
        pub name: String,
        pub bitcode: Vec<u8>,
        pub functions: Vec<String>,
        pub prefix: String,
    }

    /// Finds what a function does that not every consumer can cope with.
    pub struct FindDemands {
        pub bitcode: Vec<u8>,
        pub function: String,
    }

    /// The answer to [`FindDemands`].
    pub struct Demands {
        /// The positions of pointer parameters that it does more with than offset and access, and
        /// what that is, such as "is cast to another address space".
        pub pointers: Vec<(usize, String)>,
        /// What it has that LLVM's interpreter cannot run, such as "calls `llvm.smax.i32`".
        pub uninterpretable: Option<String>,
    }

    /// Turns machine code into text.
    pub struct Disassemble {
        pub machine: Machine,
        pub code: Vec<u8>,
    }

    /// One instruction.
    pub struct Disassembled {
        /// In bytes.
        pub size: u32,
        /// Its text, which is empty for a word that is no instruction.
        pub text: String,
    }

    /// Bitcode or textual IR.
    pub struct NamedModule {
        /// What messages call it.
        pub name: String,
        pub bytes: Vec<u8>,
        /// The expressions whose values it holds, in the variables of [`name_variable`].
        pub name_expressions: Vec<String>,
    }

    /// The answer to [`Link`].
    pub struct Linked {
        /// The code object, bitcode or assembly.
        pub bytes: Vec<u8>,
        pub ukernels: Vec<String>,
        /// The symbol for each name expression, in order.
        pub lowered_names: Vec<String>,
    }

    /// A file that is included from memory.
    pub struct Header {
        /// What follows `#include`.
        pub name: PathBuf,
        pub text: Vec<u8>,
    }

    /// A source, and how to compile it.
    pub struct Source {
        /// The folder that relative paths start from.
        pub directory: PathBuf,
        /// The file, or if `text` is given, a relative name with no `..`.
        pub path: PathBuf,
        /// The content, if it is not on disk.
        pub text: Option<Vec<u8>>,
        /// What it can include from memory.
        pub headers: Vec<Header>,
        /// Clang's arguments, less those for input and output.
        pub arguments: Vec<String>,
    }

    /// A target, in LLVM's terms.
    #[derive(Hash)]
    pub struct Machine {
        /// Such as `gfx942`.
        pub processor: String,
        /// Such as `gfx942:xnack-`.
        pub target_id: String,
        /// Such as `+wavefrontsize64` and `-xnack`.
        pub features: Vec<String>,
        pub wave_size: u32,
    }

    /// The form of a linked module.
    #[derive(Copy, Default)]
    #[non_exhaustive]
    pub enum Emit {
        /// An HSA code object, ready to be loaded.
        #[default]
        CodeObject,
        /// Optimised LLVM bitcode.
        Bitcode,
        /// Assembly text.
        Assembly,
    }

    /// The version of the loaded LLVM.
    #[derive(Copy)]
    pub struct Version {
        pub major: u32,
        pub minor: u32,
        pub patch: u32,
    }

    /// The answer to [`Probe`].
    pub struct Probed {
        pub version: Version,
        /// Why the shim that the worker was handed does not load.
        pub shim_error: Option<String>,
        pub unknown_processors: Vec<String>,
    }

    /// A function with external linkage.
    pub struct Export {
        pub name: String,
        /// Its type, such as `void (ptr, i64)`.
        pub signature: String,
    }

    /// The paths that a job used, less those of what came with it. They may repeat. Relative ones
    /// start at the job's `directory`.
    #[derive(Default)]
    pub struct Inputs {
        /// The files that were read or found, and the folders that were found.
        pub found: Vec<PathBuf>,
        /// The paths that were tried in vain.
        pub absent: Vec<PathBuf>,
        /// When the job started, since the Unix epoch.
        pub started: Duration,
        /// Why these paths may not be all that decides the result.
        pub uncacheable_reason: Option<String>,
    }

    /// The answer to [`Describe`].
    pub struct Summary {
        /// The functions that the module exports.
        pub definitions: Vec<Definition>,
        /// The symbols that it uses and does not define.
        pub undefined: Vec<String>,
        pub code_object_version: Option<u32>,
    }

    /// An exported function, and what it says it was built for.
    pub struct Definition {
        pub export: Export,
        pub is_kernel: bool,
        pub target_id: Option<String>,
        pub wave_size: Option<u32>,
    }
}
