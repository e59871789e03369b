//! How many waves of a kernel fit on one SIMD. The tests hold this against LLVM's own figure.

use std::fmt;

use serde::Serialize;
use ukforge_toc::{Arch, Isa, Target, WaveSize};

use crate::Kernel;

/// The waves that one SIMD can hold at once, when workgroups have their largest allowed size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// For this kernel.
    pub waves: u32,
    /// For a kernel that takes next to nothing.
    pub max_waves: u32,
    /// What keeps `waves` below `max_waves`.
    pub limited_by: Option<Limit>,
}

/// A resource that bounds occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// Vector registers.
    Vgprs,
    /// Scalar registers.
    Sgprs,
    /// LDS.
    Lds,
    /// Only whole workgroups can be resident.
    WorkgroupSize,
}

/// A workgroup of several waves takes one of these.
const BARRIERS_PER_COMPUTE_UNIT: u32 = 16;

impl Occupancy {
    pub(crate) fn of(kernel: &Kernel, target: Target, in_cu_mode: bool) -> Self {
        let (hardware, lanes) = (target.arch().hardware(), target.wave_size().lanes());
        let default_lanes = target.arch().wave_sizes()[0].lanes();
        let max_waves = hardware.max_waves_per_simd;

        // A wave of twice the default size fills a granule with half as many registers.
        let granules = kernel.vgprs.max(1).div_ceil(hardware.vgpr_granule * default_lanes / lanes);
        let by_vgprs = hardware.vgprs_per_simd / hardware.vgpr_granule / granules;
        let by_sgprs = match kernel.sgprs {
            // From gfx10 on, where waves have 32 lanes by default, each has its own scalar registers.
            _ if default_lanes == 32 => max_waves,
            ..=80 => 10,
            81..=88 => 9,
            89..=100 => 8,
            _ => 7,
        };

        // The SIMDs and compute units over which one workgroup is spread.
        let (simds, units) = match (hardware.has_workgroup_processors, in_cu_mode) {
            (false, _) => (4, 1),
            (true, false) => (4, 2),
            (true, true) => (2, 1),
        };
        let group_waves = kernel.max_workgroup_size.max(1).div_ceil(lanes);
        let barriers = if group_waves > 1 { BARRIERS_PER_COMPUTE_UNIT * units } else { u32::MAX };
        let groups = (max_waves * simds / group_waves).min(barriers);
        let lds_bytes =
            kernel.lds_bytes.min(u32::MAX.into()).next_multiple_of(lds_granule(hardware.isa));
        let lds_groups = (u64::from(hardware.lds_bytes * units) / lds_bytes.max(1)) as u32;
        let waves_of = |groups: u32| groups.saturating_mul(group_waves).div_ceil(simds);

        let bounds = [
            (by_vgprs, Limit::Vgprs),
            (by_sgprs, Limit::Sgprs),
            (waves_of(groups), Limit::WorkgroupSize),
            (waves_of(lds_groups), Limit::Lds),
        ];
        match bounds.into_iter().min_by_key(|&(waves, _)| waves) {
            Some((waves, limit)) if waves < max_waves => {
                Self { waves, max_waves, limited_by: Some(limit) }
            }
            _ => Self { waves: max_waves, max_waves, limited_by: None },
        }
    }
}

/// That of `kernel` as its fields are now, which a launch may have changed.
pub fn occupancy_of(kernel: &Kernel, arch: Arch) -> Option<Occupancy> {
    let target = Target::new(arch).with_wave_size(WaveSize::from_lanes(kernel.wave_size)?).ok()?;
    Some(Occupancy::of(kernel, target, false))
}

/// A workgroup gets LDS in multiples of this. LLVM 22 leaves that out of its own figure
/// (llvm/llvm-project#205637 and #219495).
fn lds_granule(isa: Isa) -> u64 {
    match isa {
        Isa::Gfx900 | Isa::Gfx908 | Isa::Gfx90a | Isa::Gfx942 | Isa::Gfx1010 => 512,
        Isa::Gfx950 => 1280,
        Isa::Gfx1250 => 2048,
        _ => 1024,
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::WorkgroupSize => "workgroup-size",
        })
    }
}
