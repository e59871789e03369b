//! The arguments that say what to compile, for `compile` and `profile`.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use clap::{Args, ValueEnum};
use ukforge_compiler::{Emit, HipHeaders, Input, Options};
use ukforge_profile::KernelSources;
use ukforge_tools::lookup;

use crate::{
    arguments::{OnDemandArguments, TargetArguments, open_folder},
    failure::{Failure, Outcome},
    limits::BudgetArguments,
};

#[derive(Args)]
pub(crate) struct KernelArguments {
    #[command(flatten)]
    pub(crate) target: Option<TargetArguments>,
    /// C (.c), HIP (.hip, .cpp, .cu) or LLVM IR (.ll, .bc); several are linked together
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "hsaco")]
    emit: Form,
    /// The headers that HIP is compiled with. ROCm is found by `-- --rocm-path=DIR` or ROCM_PATH
    #[arg(long, value_name = "HEADERS", default_value = "builtin")]
    hip: Headers,
    /// Also take ukernels from a folder that `ukforge build` wrote. It overrides later ones, and
    /// the built-in ukernels
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    on_demand: OnDemandArguments,
    /// Instantiate a kernel or variable of the first source, such as `saxpy<float>` or `&table`, and
    /// print its symbol; may be repeated
    #[arg(long, value_name = "EXPRESSION")]
    name_expression: Vec<String>,
    /// 5 or 6 [default: the input's, the TOC's, or the oldest that the arch has]
    #[arg(long, value_name = "N")]
    code_object_version: Option<u32>,
    /// Leave symbols that are no ukernels for a later link; not for hsaco
    #[arg(long)]
    allow_undefined: bool,
    #[command(flatten)]
    pub(crate) budget: BudgetArguments,
    /// Flags for clang
    #[arg(last = true, value_name = "CLANG FLAGS")]
    pub(crate) flags: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// An HSA code object
    Hsaco,
    /// Optimised LLVM bitcode
    Bitcode,
    /// Assembly text
    Asm,
}

#[derive(Clone, Copy, ValueEnum)]
enum Headers {
    /// ukforge's own implicit header, which follows hipRTC 6.3
    Builtin,
    /// The implicit header of the installed hipRTC
    Hiprtc,
    /// ROCm's include folder and the host's C++ library, for a source written for hipcc
    Rocm,
    /// No implicit header, as with comgr
    None,
}

impl KernelArguments {
    /// Waiting for folders and building ukernels share one `--timeout`, which began at `start`.
    pub(crate) fn open(&self, start: Instant) -> Outcome<KernelSources> {
        let target =
            self.target.as_ref().ok_or(Failure::Broken("give `--arch`".into()))?.target()?;
        let mut options = Options::new(target).flags(&self.flags).emit(match self.emit {
            Form::Hsaco => Emit::CodeObject,
            Form::Bitcode => Emit::Bitcode,
            Form::Asm => Emit::Assembly,
        });
        options = options.hip(match self.hip {
            Headers::Builtin => HipHeaders::Builtin,
            Headers::Hiprtc => HipHeaders::Hiprtc,
            Headers::Rocm => HipHeaders::Rocm,
            Headers::None => HipHeaders::None,
        });
        if let Some(version) = self.code_object_version {
            options = options.code_object_version(version);
        }
        if self.allow_undefined {
            options = options.allow_undefined();
        }
        let options = self.budget.apply(options);
        let timeout = self.budget.timeout.unwrap_or(Duration::MAX);
        let open = |folder: &PathBuf| open_folder(folder, timeout.saturating_sub(start.elapsed()));
        let mut tocs = self.from.iter().map(open).collect::<Outcome<Vec<_>>>()?;
        tocs.push(self.on_demand.built_in(target, &options.clone().started_at(start))?);

        let mut inputs = self.sources.iter().map(Input::file).collect::<Result<Vec<_>, _>>()?;
        if let Some(first) = inputs.first_mut() {
            *first = self.name_expression.iter().fold(first.clone(), Input::name_expression);
        }
        let names: Vec<_> = self.sources.iter().map(|path| path.to_string_lossy()).collect();
        Ok(KernelSources { name: names.join(", "), target, inputs, options, tocs })
    }

    /// The files that `kernel` was opened from.
    pub(crate) fn files(&self, kernel: &KernelSources) -> Vec<PathBuf> {
        let built =
            self.from.iter().zip(&kernel.tocs).flat_map(|(from, toc)| lookup::files(from, toc));
        built.chain(self.sources.iter().cloned()).collect()
    }
}
