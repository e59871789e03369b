use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Args, ValueEnum};
use ukforge_build::{Build, Emit, progress};
use ukforge_toc::Target;

use crate::{
    failure::{Failure, Outcome},
    output,
};

/// Build a folder of ukernels for each arch in its arch.toml
#[derive(Args)]
#[command(
    after_help = "Example:\n  ukforge build --manifest kernels/arch.toml --out built --emit rust"
)]
pub(crate) struct Arguments {
    /// The manifest
    #[arg(long, value_name = "FILE", default_value = "arch.toml")]
    manifest: PathBuf,
    /// The output folder [default: ukforge-out, beside the manifest]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Build only this arch of the manifest, and keep the others' outputs; may be repeated
    #[arg(long, value_name = "ARCH", value_delimiter = ',', conflicts_with = "check")]
    arch: Vec<Target>,
    /// What to write; bitcode is always among it
    #[arg(long, value_name = "FORMS", value_delimiter = ',', default_value = "bitcode")]
    emit: Vec<Form>,
    /// How many compilations to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Change nothing: build afresh, and exit with 1 if the output folder differs
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// ARCH/FUNCTION.bc and toc.json
    Bitcode,
    /// A crate for each arch, and a registry crate with a feature for each
    Rust,
    /// toc.rs, to include in a crate
    RustModule,
}

pub(crate) fn run(arguments: Arguments) -> Outcome {
    let mut build =
        Build::new(arguments.manifest).archs(arguments.arch.into_iter().map(Target::arch));
    for form in arguments.emit {
        build = build.emit(match form {
            Form::Bitcode => Emit::Bitcode,
            Form::Rust => Emit::Rust,
            Form::RustModule => Emit::RustModule,
        });
    }
    if let Some(out) = arguments.out {
        build = build.out(out);
    }
    if let Some(jobs) = arguments.jobs {
        build = build.jobs(jobs);
    }
    if !arguments.check {
        return output::print(build.run_with(progress())?);
    }
    let stale = build.check(progress())?;
    if stale.is_empty() {
        return output::print("The output is up to date");
    }
    let files: String = stale.iter().map(|path| format!("  {}\n", path.display())).collect();
    Err(Failure::No(format!(
        "these are stale:\n{files}run the same `ukforge build` without `--check`"
    )))
}
