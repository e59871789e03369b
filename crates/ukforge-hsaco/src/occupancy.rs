//! How many waves of a kernel fit on one SIMD. The tests hold this against LLVM's own figure.

use std::fmt;

use ukforge_toc::Target;

use crate::Kernel;

/// The waves that one SIMD can hold at once, when workgroups have their largest allowed size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

struct Simd {
    max_waves: u32,
    /// Per lane of a wave64; a wave32 has twice as many, in blocks twice as large.
    vgprs: u32,
    vgpr_block: u32,
    /// For each compute unit.
    lds_bytes: u64,
}

impl Simd {
    fn of(target: Target) -> Option<Self> {
        let arch = target.arch();
        let family = arch.generic().unwrap_or(arch).name();
        let (max_waves, vgprs, vgpr_block) = match (arch.name(), family) {
            ("gfx90a", _) | (_, "gfx9-4-generic") => (8, 512, 8),
            ("gfx908", _) | (_, "gfx9-generic") => (10, 256, 4),
            (_, "gfx10-1-generic") => (20, 512, 4),
            ("gfx1100" | "gfx1101" | "gfx1151", _) | (_, "gfx12-generic") => (16, 768, 12),
            (_, "gfx10-3-generic" | "gfx11-generic") => (16, 512, 8),
            _ => return None,
        };
        let lds_bytes = if arch.name() == "gfx950" { 160 << 10 } else { 64 << 10 };
        Some(Self { max_waves, vgprs, vgpr_block, lds_bytes })
    }
}

impl Occupancy {
    pub(crate) fn of(kernel: &Kernel, target: Target, in_cu_mode: bool) -> Option<Self> {
        let simd = Simd::of(target)?;
        let is_rdna = target.arch().wave_sizes().len() > 1;
        let scale = 64 / kernel.wave_size;
        let by_vgprs =
            (simd.vgprs / simd.vgpr_block) / kernel.vgprs.max(1).div_ceil(simd.vgpr_block * scale);
        let by_sgprs = match kernel.sgprs {
            _ if is_rdna => simd.max_waves,
            ..=80 => 10,
            81..=88 => 9,
            89..=100 => 8,
            _ => 7,
        };

        // RDNA's compute units have two SIMDs, and work in pairs unless they are in CU mode.
        let (simds, units) = match (is_rdna, in_cu_mode) {
            (false, _) => (4, 1),
            (true, false) => (4, 2),
            (true, true) => (2, 1),
        };
        let group_waves = kernel.max_workgroup_size.max(1).div_ceil(kernel.wave_size);
        // A workgroup of several waves takes one of 16 barriers per compute unit.
        let barriers = if group_waves > 1 { 16 * units } else { u32::MAX };
        let groups = (simd.max_waves * simds / group_waves).min(barriers);
        let lds_groups = (simd.lds_bytes * u64::from(units) / kernel.lds_bytes.max(1)) as u32;
        let waves_of = |groups: u32| groups.saturating_mul(group_waves).div_ceil(simds);

        let bounds = [
            (by_vgprs, Limit::Vgprs),
            (by_sgprs, Limit::Sgprs),
            (waves_of(groups), Limit::WorkgroupSize),
            (waves_of(lds_groups), Limit::Lds),
        ];
        let tightest =
            bounds.into_iter().filter(|&(waves, _)| waves < simd.max_waves).min_by_key(|b| b.0);
        Some(Self {
            waves: tightest.map_or(simd.max_waves, |(waves, _)| waves),
            max_waves: simd.max_waves,
            limited_by: tightest.map(|(_, limit)| limit),
        })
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
