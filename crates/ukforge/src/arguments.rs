//! Arguments that several commands share.

use std::path::PathBuf;

use clap::Args;
use ukforge_toc::{Target, Toc, WaveSize};

use crate::failure::{Failure, Outcome};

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
        target.map_err(|error| Failure::Broken(error.to_string()))
    }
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
        Ok(self
            .from
            .as_ref()
            .map_or_else(|| Ok(ukforge_embedded::TOC.clone()), ukforge_build::open)?)
    }
}
