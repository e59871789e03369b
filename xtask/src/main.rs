//! This repository's chores, run as `cargo xtask`.
//!
//! It is a thin driver: the work is done by the crates that third parties use too. It never knows
//! the embedded crates, which it generates.

mod bench;
mod capi;
mod hiprtc;
mod isa_header;
mod ukernels;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

/// This repository's chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build `ukernels/` for each arch in `arch.toml`, into `crates/generated`
    BuildUkernels {
        /// Change nothing, and fail if the generated crates are stale
        #[arg(long)]
        check: bool,
    },
    /// Write `<ukforge/isa.h>` from the table of processors
    IsaHeader,
    /// Build the C API, and install its header, libraries and pkg-config file
    InstallCapi {
        /// The folder that gets `include` and `lib`
        #[arg(long, value_name = "DIR", value_parser = |text: &str| std::path::absolute(text))]
        prefix: PathBuf,
        /// Cargo's profile
        #[arg(long, default_value = "release")]
        profile: String,
    },
    /// Build the drop-in hipRTC, and install it under hipRTC's sonames
    InstallHiprtc {
        /// The folder that gets `lib`; not ROCm's own
        #[arg(long, value_name = "DIR", value_parser = |text: &str| std::path::absolute(text))]
        prefix: PathBuf,
        /// Cargo's profile
        #[arg(long, default_value = "release")]
        profile: String,
    },
    /// Measure ukforge against its peers, installing ccache and hipRTC under `target` if need be
    Bench {
        /// Run only the benchmarks whose names contain one of these
        filters: Vec<String>,
        /// Put their rows in docs/performance.md, and draw its chart again
        #[arg(long)]
        write: bool,
    },
}

fn main() -> ExitCode {
    let Err(error) = run(Task::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    let is_in_sources = error.downcast_ref().is_some_and(ukforge_build::Error::is_in_sources);
    ExitCode::from(if is_in_sources || error.is::<ukernels::Stale>() { 1 } else { 2 })
}

fn run(task: Task) -> Result<()> {
    // Cargo's value at run time stays right when a checkout is moved or shares its target folder.
    let own_folder =
        std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    std::env::set_current_dir(Path::new(&own_folder).join(".."))?;
    let shell = Shell::new()?;
    let cargo = shell.var("CARGO").unwrap_or_else(|_| "cargo".into());
    match task {
        Task::BuildUkernels { check: true } => ukernels::check(),
        Task::BuildUkernels { check: false } => {
            ukernels::build()?;
            // Adding or removing an arch adds or removes a crate.
            Ok(cmd!(shell, "{cargo} update --quiet --workspace --offline").quiet().run()?)
        }
        Task::IsaHeader => Ok(shell.write_file(isa_header::PATH, isa_header::text())?),
        Task::InstallCapi { prefix, profile } => capi::install(&shell, &cargo, &prefix, &profile),
        Task::InstallHiprtc { prefix, profile } => {
            hiprtc::install(&shell, &cargo, &prefix, &profile)
        }
        Task::Bench { filters, write } => bench::run(&shell, &cargo, &filters, write),
    }
}
