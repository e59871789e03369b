use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;
use ukforge_compiler::{Compiler, Emit, Input, Options, Toolchain};

use crate::{
    arguments::{OnDemandArguments, TargetArguments},
    failure::{Failure, Outcome},
    output,
};

/// Compile a kernel, with the ukernels that it calls linked in and inlined
#[derive(Args)]
#[command(
    after_help = "Example:\n  ukforge compile --arch gfx942 kernel.c -o kernel.hsaco -- -DTILE=4"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    /// C (.c), HIP (.hip, .cpp, .cu) or LLVM IR (.ll, .bc); several are linked together
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_name = "FORM", default_value = "hsaco")]
    emit: Form,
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
    /// Say why the result did not come from the cache
    #[arg(long)]
    why_miss: bool,
    /// 5 or 6 [default: the input's, the TOC's, or the oldest that the arch has]
    #[arg(long, value_name = "N")]
    code_object_version: Option<u32>,
    /// Leave symbols that are no ukernels for a later link; not for hsaco
    #[arg(long)]
    allow_undefined: bool,
    /// Print an object that describes the result
    #[arg(long)]
    json: bool,
    /// Flags for clang
    #[arg(last = true, value_name = "CLANG FLAGS")]
    flags: Vec<String>,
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

pub(crate) fn run(arguments: Arguments) -> Outcome {
    let target = arguments.target.target()?;
    if arguments.json && output::is_standard_output(&arguments.output) {
        return Err(Failure::Broken("`--json` and `-o -` both need standard output".into()));
    }
    let is_output = |source: &PathBuf| {
        source
            .canonicalize()
            .is_ok_and(|source| arguments.output.canonicalize().is_ok_and(|out| out == source))
    };
    if arguments.sources.iter().any(is_output) {
        return Err(Failure::Broken(format!(
            "{} would overwrite the source",
            arguments.output.display()
        )));
    }
    let mut options = Options::new(target).flags(arguments.flags).emit(match arguments.emit {
        Form::Hsaco => Emit::CodeObject,
        Form::Bitcode => Emit::Bitcode,
        Form::Asm => Emit::Assembly,
    });
    if let Some(version) = arguments.code_object_version {
        options = options.code_object_version(version);
    }
    if arguments.allow_undefined {
        options = options.allow_undefined();
    }
    if arguments.why_miss {
        options = options.explain_miss();
    }
    let mut tocs = arguments.from.iter().map(ukforge_build::open).collect::<Result<Vec<_>, _>>()?;
    tocs.push(arguments.on_demand.built_in(target)?);

    let mut inputs = arguments.sources.iter().map(Input::file).collect::<Result<Vec<_>, _>>()?;
    inputs[0] = arguments.name_expression.iter().fold(inputs[0].clone(), Input::name_expression);
    let compiled = Compiler::new(Toolchain::find()?, tocs).link(&inputs, &options)?;
    output::note(&compiled.log);
    output::write_file(&arguments.output, &compiled.bytes)?;
    if let Some(reason) = &compiled.miss_reason {
        output::note(&format!("cache miss: {reason}"));
    }
    if !arguments.json {
        for (expression, symbol) in &compiled.lowered_names {
            let line = format!("{expression} = {symbol}");
            if output::is_standard_output(&arguments.output) {
                output::note(&line)
            } else {
                output::print(line)?
            }
        }
        return Ok(());
    }
    output::print_json(&json!({
        "arch": target.arch().name(),
        "target": target.to_string(),
        "output": arguments.output.to_string_lossy(),
        "bytes": compiled.bytes.len(),
        "ukernels": compiled.ukernels,
        "log": compiled.log,
        "lowered_names": compiled.lowered_names.into_iter().collect::<serde_json::Value>(),
        "cache": compiled.cache.to_string(),
        "miss_reason": compiled.miss_reason,
    }))
}
