use std::{
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    time::Instant,
};

use clap::Args;
use serde::Serialize;
use ukforge_compiler::{Cache, Compiler, Output, Toolchain};
use ukforge_hsaco::write_bundle;
use ukforge_profile::KernelSources;

use crate::{
    failure::{Failure, Outcome},
    kernel::{KernelArguments, relax_arch},
    limits::{HEADING, LimitArguments},
    output,
};

/// Compile a kernel, with the ukernels that it calls linked in and inlined
#[derive(Args)]
#[command(
    mut_args(relax_arch),
    after_help = "\
Examples:
  ukforge compile --arch gfx942 kernel.c -o kernel.hsaco -- -DTILE=4
  ukforge compile -o kernels.hipfb -- hipcc --offload-arch=gfx90a,gfx942 -O3 -c kernels.hip"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    kernel: KernelArguments,
    /// The file to write, or - for standard output. For a whole command, the default is its own output
    /// with the extension .hsaco, or .hipfb for an offload bundle of several archs
    #[arg(short, long, value_name = "FILE", required_unless_present = "flags")]
    output: Option<PathBuf>,
    /// Say why the result did not come from the cache
    #[arg(long)]
    why_miss: bool,
    #[command(flatten)]
    limits: LimitArguments,
    /// Generate the kernels in parallel and cache each alone, so that an edit to one regenerates one;
    /// only for hsaco
    #[arg(long)]
    split_kernels: bool,
    /// How many split kernels to generate at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// If it is over --timeout or --max-memory, try flags that may cure that; says which, and the
    /// cache keeps the choice
    #[arg(long, help_heading = HEADING)]
    fallback: bool,
    /// Print an object that describes the result
    #[arg(long)]
    json: bool,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Written {
    arch: &'static str,
    target: String,
    output: String,
    #[serde(flatten)]
    compiled: Output,
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    if arguments.json && arguments.output.as_deref().is_some_and(output::is_standard_output) {
        return Err(Failure::Broken("`--json` and `-o -` both need standard output".into()));
    }
    let start = Instant::now();
    let opened = arguments.kernel.open(start, Cache::from_env())?;
    let extension = if opened.kernels.len() > 1 { "hipfb" } else { "hsaco" };
    let path = arguments
        .output
        .clone()
        .or_else(|| Some(opened.output.as_ref()?.with_extension(extension)));
    let path = path.ok_or(Failure::Broken("give the file to write, with `-o`".into()))?;
    if opened.kernels.len() > 1 && !arguments.kernel.emits_code_object() {
        return Err(Failure::Broken("only code objects can be bundled; name one arch".into()));
    }
    let mut results = Vec::new();
    for kernel in &opened.kernels {
        output::protect(&path, &arguments.kernel.files(kernel))?;
        let compiled = compile(arguments, kernel, opened.toolchain()?, start)?;
        let (arch, target) = (kernel.target.arch().name(), kernel.target.to_string());
        results.push(Written { arch, target, output: path.display().to_string(), compiled });
    }
    write(&path, &results)?;
    for Written { compiled, .. } in &results {
        if let Some(reason) = &compiled.miss_reason {
            output::note(&format!("cache miss: {reason}"));
        }
        for (expression, symbol) in compiled.lowered_names.iter().filter(|_| !arguments.json) {
            let line = format!("{expression} = {symbol}");
            if output::is_standard_output(&path) {
                output::note(&line)
            } else {
                output::print(line)?
            }
        }
    }
    match &results[..] {
        _ if !arguments.json && arguments.output.is_none() => output::print(path.display()),
        _ if !arguments.json => Ok(()),
        [only] => output::print_json(only),
        several => output::print_json(&several),
    }
}

fn compile(
    arguments: &Arguments,
    kernel: &KernelSources,
    toolchain: Toolchain,
    start: Instant,
) -> Outcome<Output> {
    let mut options = kernel.options.clone();
    // Each arch of a whole command has a budget of its own.
    if kernel.front_end.is_none() {
        options = options.started_at(start);
    }
    if arguments.fallback {
        options = options.fallback();
    }
    if arguments.split_kernels {
        options = options.split_kernels();
    }
    if let Some(jobs) = arguments.jobs {
        options = options.jobs(jobs);
    }
    for (resource, max) in arguments.limits.given() {
        options = options.limit(resource, max);
    }
    if arguments.why_miss {
        options = options.explain_miss();
    }
    let compiled = Compiler::new(toolchain, kernel.tocs.clone()).link(&kernel.inputs, &options)?;
    output::note(&compiled.log);
    Ok(compiled)
}

fn write(path: &Path, results: &[Written]) -> Outcome {
    let [Written { compiled, .. }] = results else {
        let entries: Vec<_> =
            results.iter().map(|own| (&*own.target, &*own.compiled.bytes)).collect();
        return output::write_file(path, &write_bundle(&entries));
    };
    // Looking at every header again takes a while, and writing a file's own bytes loses nothing.
    if !(path.is_file() && fs::read(path).is_ok_and(|old| old == compiled.bytes)) {
        output::protect(path, &compiled.files_read)?;
    }
    output::write_file(path, &compiled.bytes)
}
