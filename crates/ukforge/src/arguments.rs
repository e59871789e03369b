//! Arguments that several commands share.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use ukforge_compiler::{Compiler, Options, Toolchain};
use ukforge_folder::Snapshot;
use ukforge_sim::FaultKind;
use ukforge_toc::{Target, Toc, WaveSize};
use ukforge_tools::lookup;

use crate::{
    failure::{Failure, Outcome},
    output,
};

#[derive(Args)]
pub(crate) struct TargetArguments {
    /// An arch, target id or product, such as gfx942, gfx90a:xnack- or MI300X
    #[arg(long, value_name = "ARCH")]
    arch: Target,
    /// 32 or 64 [default: the arch's own]
    #[arg(long, value_name = "LANES", value_parser = parse_wave_size)]
    wave_size: Option<WaveSize>,
}

impl TargetArguments {
    pub(crate) fn target(&self) -> Outcome<Target> {
        let target = self.wave_size.map_or(Ok(self.arch), |lanes| self.arch.with_wave_size(lanes));
        target.map_err(Failure::broken)
    }
}

/// The default of `--jobs`.
pub(crate) fn cores() -> NonZeroUsize {
    thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

fn parse_wave_size(lanes: &str) -> Result<WaveSize, &'static str> {
    lanes.parse().ok().and_then(WaveSize::from_lanes).ok_or("a wave has 32 or 64 lanes")
}

#[derive(Args)]
pub(crate) struct TocArguments {
    /// Read a folder that `ukforge build` wrote, and not the built-in ukernels
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

impl TocArguments {
    pub(crate) fn toc(&self) -> Outcome<Toc> {
        let built_in = || Ok(ukforge_embedded::TOC.clone());
        self.from.as_ref().map_or_else(built_in, |folder| open_folder(folder, Duration::MAX))
    }
}

/// Reads a built folder, and says so if it has to wait for a build there.
pub(crate) fn open_folder(folder: &Path, timeout: Duration) -> Outcome<Toc> {
    let on_wait = || output::note(&format!("Waiting for a build in {}", folder.display()));
    let toc = Snapshot::take(folder, timeout, on_wait).and_then(|snapshot| snapshot.toc());
    toc.map_err(Failure::broken)
}

#[derive(Args)]
pub(crate) struct OnDemandArguments {
    /// If the built-in ukernels do not suit the target, build the portable ones for it
    #[arg(long)]
    on_demand: bool,
}

impl OnDemandArguments {
    /// The built-in ukernels for `target`. Building them keeps to the budget of `options`.
    pub(crate) fn built_in(&self, target: Target, options: &Options) -> Outcome<Toc> {
        let embedded = &ukforge_embedded::TOC;
        if self.on_demand {
            let compiler = Compiler::new(Toolchain::find()?, [embedded.clone()]);
            if embedded.symbols().all(|name| compiler.lookup(target, name).is_err()) {
                return Ok(compiler.build_ukernels_for(options, ukforge_embedded::SOURCES)?);
            }
        }
        Ok(embedded.clone())
    }
}

/// What `query`, `extract` and `iree attach` look in.
#[derive(Args)]
pub(crate) struct LookupArguments {
    #[command(flatten)]
    toc: TocArguments,
    #[command(flatten)]
    on_demand: OnDemandArguments,
}

impl LookupArguments {
    pub(crate) fn is_built_in(&self) -> bool {
        self.toc.from.is_none()
    }

    /// Fails if writing `path` would replace a file that `toc` was read from.
    pub(crate) fn protect(&self, path: &Path, toc: &Toc) -> Outcome {
        let Some(folder) = &self.toc.from else { return Ok(()) };
        let what = format!("a file of {}", folder.display());
        output::protect_named(path, &lookup::files(folder, toc), &what)
    }

    pub(crate) fn toc(&self, target: Target) -> Outcome<Toc> {
        match (&self.toc.from, self.on_demand.on_demand) {
            (Some(_), true) => Err(Failure::Broken(
                "`--on-demand` is for the built-in ukernels, not for `--from`".into(),
            )),
            (Some(_), false) => self.toc.toc(),
            (None, _) => self.on_demand.built_in(target, &Options::new(target)),
        }
    }
}

/// What the simulator does about a fault.
#[derive(Args)]
pub(crate) struct CheckArguments {
    /// Go on after a fault, and list each distinct one once
    #[arg(long)]
    pub(crate) keep_going: bool,
    /// Pass over one kind of fault; may be repeated
    #[arg(long = "skip-check", value_name = "KIND", value_delimiter = ',', value_parser = check_parser())]
    pub(crate) skipped: Vec<FaultKind>,
}

fn check_parser() -> impl TypedValueParser<Value = FaultKind> {
    let checks = || FaultKind::CHECKS.iter().copied();
    PossibleValuesParser::new(checks().map(FaultKind::name))
        .try_map(move |name| checks().find(|kind| kind.name() == name).ok_or("unknown kind"))
}
