use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Args, ValueEnum};
use ukforge_build::{Build, Emit, Platform, Report, progress};
use ukforge_toc::Target;

use crate::{
    failure::{Failure, Outcome},
    limits::{self, BudgetArguments, LimitArguments},
    output,
};

/// Build a folder of ukernels for each arch in its arch.toml
#[derive(Args)]
#[command(
    after_help = "Example:\n  ukforge build --manifest kernels/arch.toml --out built --emit rust,c"
)]
pub(crate) struct Arguments {
    #[command(flatten)]
    manifest: ManifestArguments,
    #[command(flatten)]
    output: OutputArguments,
    /// How many compilations to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// After a compilation fails, go on with the others, cache them, and show every error
    #[arg(short, long)]
    keep_going: bool,
    #[command(flatten)]
    budget: BudgetArguments,
    /// Keep all compilations together under this [default: what is available]
    #[arg(long, value_name = "SIZE", value_parser = limits::parse_memory, help_heading = limits::HEADING)]
    max_total_memory: Option<u64>,
    #[command(flatten)]
    limits: LimitArguments,
    /// Change nothing: build afresh, and exit with 1 if the output folder differs
    #[arg(long, conflicts_with_all = ["arch", "stamp"])]
    check: bool,
    /// Say why each source that is compiled did not come from the cache
    #[arg(long)]
    why_miss: bool,
    /// Also write compile_commands.json for editors, beside the manifest or in DIR
    #[arg(long, value_name = "DIR", require_equals = true, conflicts_with = "check")]
    compile_commands: Option<Option<PathBuf>>,
    /// Build as if this were the only source; relative to the manifest, and may be repeated
    #[arg(long, value_name = "FILE", help_heading = FOR_BUILD_SYSTEMS)]
    source: Vec<String>,
    /// Write this empty file after each build that succeeds
    #[arg(long, value_name = "FILE", help_heading = FOR_BUILD_SYSTEMS)]
    stamp: Option<PathBuf>,
    /// Write what the stamp depends on, in Make's syntax
    #[arg(long, value_name = "FILE", requires = "stamp", help_heading = FOR_BUILD_SYSTEMS)]
    depfile: Option<PathBuf>,
}

const FOR_BUILD_SYSTEMS: &str = "For build systems";

#[derive(Args)]
pub(super) struct ManifestArguments {
    /// The manifest
    #[arg(long, value_name = "FILE", default_value = "arch.toml")]
    manifest: PathBuf,
    /// Only this arch of the manifest; may be repeated
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Target>,
    /// Act as if the manifest also listed this arch; may be repeated
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    add_arch: Vec<Target>,
}

#[derive(Args)]
pub(super) struct OutputArguments {
    /// The output folder [default: ukforge-out, beside the manifest]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What to write; bitcode is always among it
    #[arg(long, value_name = "FORMS", value_delimiter = ',', default_value = "bitcode")]
    emit: Vec<Form>,
    /// The platform that `--emit c` is for, such as aarch64-linux-gnu [default: this machine]
    #[arg(long, value_name = "TRIPLE")]
    c_target: Option<Platform>,
    /// Leave out the ukernels of these sources, such as softmax,norm
    #[arg(long, value_name = "FAMILIES", value_delimiter = ',')]
    without: Vec<String>,
    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    /// Leave only the outputs in the folder, so that the next build starts afresh
    #[arg(long, help_heading = FOR_BUILD_SYSTEMS)]
    stateless: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    /// ARCH/FUNCTION.bc and toc.json
    Bitcode,
    /// A crate for each arch, and a registry crate with a feature for each
    Rust,
    /// toc.rs, to include in a crate
    RustModule,
    /// A static library and a header for each arch, and a header for them all
    C,
    /// The same headers, with portable C source for each arch
    CSource,
}

impl ManifestArguments {
    pub(super) fn build(&self) -> Build {
        let only = self.arch.iter().copied().map(Target::arch);
        Build::new(&self.manifest).archs(only).add_archs(self.add_arch.iter().copied())
    }
}

impl OutputArguments {
    pub(super) fn apply(&self, mut build: Build) -> Outcome<Build> {
        let platform = || self.c_target.map_or_else(Platform::host, Ok);
        for form in &self.emit {
            build = build.emit(match form {
                Form::Bitcode => Emit::Bitcode,
                Form::Rust => Emit::Rust,
                Form::RustModule => Emit::RustModule,
                Form::C => Emit::C(platform().map_err(Failure::broken)?),
                Form::CSource => Emit::CSource,
            });
        }
        if let Some(out) = &self.out {
            build = build.out(out);
        }
        build = build.without(&self.without);
        Ok(if self.stateless { build.stateless() } else { build })
    }

    pub(super) fn show(&self, report: &Report) -> Outcome {
        if self.quiet { Ok(()) } else { output::print(report) }
    }
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let mut build = arguments.output.apply(arguments.manifest.build())?.sources(&arguments.source);
    if let Some(jobs) = arguments.jobs {
        build = build.jobs(jobs);
    }
    build = arguments.budget.timeout.into_iter().fold(build, Build::timeout);
    build = arguments.budget.max_memory.into_iter().fold(build, Build::max_memory);
    build = arguments.max_total_memory.into_iter().fold(build, Build::max_total_memory);
    for (resource, max) in arguments.limits.given() {
        build = build.limit(resource, max);
    }
    if arguments.keep_going {
        build = build.keep_going();
    }
    if arguments.why_miss {
        build = build.explain_misses();
    }
    let progress = progress(arguments.output.quiet);
    if arguments.check {
        return report_stale(&build.check(progress)?);
    }
    // First, since a source that does not compile is the one that needs an editor.
    if let Some(folder) = &arguments.compile_commands {
        let beside_manifest = arguments.manifest.manifest.with_file_name("");
        build.write_compile_commands(folder.as_ref().unwrap_or(&beside_manifest))?;
    }
    let report = build.run_with(progress)?;
    if let Some(stamp) = &arguments.stamp {
        let mut outputs = arguments.depfile.iter().chain([stamp]);
        outputs.try_for_each(|path| output::protect(path, &report.watched))?;
        let depfile = arguments.depfile.as_deref().map(|path| (path, report.depfile(stamp)));
        output::write_files(&Vec::from_iter(depfile.into_iter().chain([(&**stamp, Vec::new())])))?;
    }
    arguments.output.show(&report)
}

fn report_stale(stale: &[PathBuf]) -> Outcome {
    if stale.is_empty() {
        return output::print("The output is up to date");
    }
    let files: String = stale.iter().map(|path| format!("  {}\n", path.display())).collect();
    Err(Failure::No(format!(
        "these are stale:\n{files}run the same `ukforge build` without `--check`"
    )))
}
