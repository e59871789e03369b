use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;
use ukforge_compiler::{Compiler, Emit, Input, Options, Toolchain};

use crate::{
    arguments::TargetArguments,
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
    /// A .c, .ll or .bc file
    source: PathBuf,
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
    if arguments
        .source
        .canonicalize()
        .is_ok_and(|source| arguments.output.canonicalize().is_ok_and(|out| out == source))
    {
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
    let mut tocs = arguments.from.iter().map(ukforge_build::open).collect::<Result<Vec<_>, _>>()?;
    tocs.push(ukforge_embedded::TOC.clone());

    let input = Input::file(arguments.source)?;
    let compiled = Compiler::new(Toolchain::find()?, tocs).compile(&input, &options)?;
    output::note(&compiled.log);
    output::write_file(&arguments.output, &compiled.bytes)?;
    if !arguments.json {
        return Ok(());
    }
    output::print_json(&json!({
        "arch": target.arch().name(),
        "target": target.to_string(),
        "output": arguments.output.to_string_lossy(),
        "bytes": compiled.bytes.len(),
        "ukernels": compiled.ukernels,
        "log": compiled.log,
        "cache": "off",
    }))
}
