//! The arguments that say what to compile, for `compile` and `profile`.

use std::{
    env,
    path::PathBuf,
    time::{Duration, Instant},
};

use clap::{Arg, Args, ValueEnum};
use ukforge_compiler::{Cache, Emit, HipHeaders, Input, Options, Toolchain};
use ukforge_profile::KernelSources;
use ukforge_toc::Target;
use ukforge_tools::lookup;
use ukforge_wrap::{DeviceIr, Invocation};

use crate::{
    arguments::{OnDemandArguments, TargetArguments, open_folder},
    commands::wrap,
    failure::{Failure, Outcome},
    limits::BudgetArguments,
    output,
};

#[derive(Args)]
pub(crate) struct KernelArguments {
    #[command(flatten)]
    pub(crate) target: Option<TargetArguments>,
    /// C (.c), HIP (.hip, .cpp, .cu) or LLVM IR (.ll, .bc); several are linked together
    #[arg(value_name = "SOURCE", requires = "arch", required_unless_present = "flags")]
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
    /// Flags for clang. With no SOURCE, a whole command of hipcc or clang++, which names the archs
    #[arg(last = true, value_name = "CLANG FLAGS")]
    pub(crate) flags: Vec<String>,
}

/// What to compile, for each target.
pub(crate) struct Opened {
    pub(crate) kernels: Vec<KernelSources>,
    /// For a whole command: its own compiler if that will do, and the file that it names.
    toolchain: Option<Toolchain>,
    pub(crate) output: Option<PathBuf>,
}

impl Opened {
    pub(crate) fn toolchain(&self) -> Outcome<Toolchain> {
        Ok(self.toolchain.clone().map_or_else(Toolchain::find, Ok)?)
    }
}

/// A whole command names its own archs.
pub(crate) fn relax_arch(argument: Arg) -> Arg {
    if argument.get_id() == "arch" { argument.required(false) } else { argument }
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
    /// `cache` serves the front end of a whole command.
    pub(crate) fn open(&self, start: Instant, cache: Cache) -> Outcome<Opened> {
        if self.sources.is_empty() {
            return self.open_command(start, cache);
        }
        let target =
            self.target.as_ref().ok_or(Failure::Broken("give `--arch`".into()))?.target()?;
        let mut kernel = self.settings(target, &self.flags, start)?;
        kernel.inputs = self.sources.iter().map(Input::file).collect::<Result<Vec<_>, _>>()?;
        if let Some(first) = kernel.inputs.first_mut() {
            *first = self.name_expression.iter().fold(first.clone(), Input::name_expression);
        }
        let names: Vec<_> = self.sources.iter().map(|path| path.to_string_lossy()).collect();
        kernel.name = names.join(", ");
        Ok(Opened { kernels: vec![kernel], toolchain: None, output: None })
    }

    fn open_command(&self, start: Instant, cache: Cache) -> Outcome<Opened> {
        let (program, arguments) = match self.flags.split_first() {
            Some((program, arguments))
                if !program.starts_with('-')
                    && self.target.is_none()
                    && self.name_expression.is_empty() =>
            {
                (program.clone(), arguments.to_vec())
            }
            _ => {
                let usage = "give a SOURCE and `--arch`, or else only a whole command, as in `-- hipcc --offload-arch=gfx942 -c k.hip`";
                return Err(Failure::Broken(usage.into()));
            }
        };
        let directory = env::current_dir().map_err(Failure::broken)?;
        let (modules, output) = wrap::foreground(&self.budget, cache).lower(&Invocation {
            program,
            arguments,
            directory,
        })?;
        let mut opened =
            Opened { kernels: Vec::new(), toolchain: None, output: Some(output.into()) };
        for DeviceIr { source, target_id, bitcode, flags, toolchain, log, cost } in modules {
            output::note(&log);
            let mut kernel =
                self.settings(target_id.parse().map_err(Failure::broken)?, &flags, start)?;
            let front_end = kernel.front_end.insert(Default::default());
            (front_end.cpu_seconds, front_end.wall_seconds) = (cost.cpu_seconds, cost.wall_seconds);
            front_end.peak_bytes = cost.peak_bytes;
            kernel.inputs.push(Input::ir(&source, bitcode));
            opened.kernels.push(KernelSources { name: source, ..kernel });
            opened.toolchain = toolchain;
        }
        Ok(opened)
    }

    /// All but the inputs and their name.
    fn settings(&self, target: Target, flags: &[String], start: Instant) -> Outcome<KernelSources> {
        let mut options = Options::new(target).flags(flags).emit(match self.emit {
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
        let (name, inputs) = Default::default();
        Ok(KernelSources { name, target, inputs, options, tocs, front_end: None })
    }

    pub(crate) fn emits_code_object(&self) -> bool {
        matches!(self.emit, Form::Hsaco)
    }

    /// The files that `kernel` was opened from.
    pub(crate) fn files(&self, kernel: &KernelSources) -> Vec<PathBuf> {
        let built =
            self.from.iter().zip(&kernel.tocs).flat_map(|(from, toc)| lookup::files(from, toc));
        let of_command = self.sources.is_empty().then(|| kernel.name.clone().into());
        built.chain(self.sources.iter().cloned()).chain(of_command).collect()
    }
}
