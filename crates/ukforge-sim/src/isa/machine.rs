//! What differs between archs, as far as instructions can tell.

use ukforge_toc::{Arch, Isa};

/// The instruction sets that are simulated, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Gfx900,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

/// An instruction set and a wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub(crate) family: Family,
    pub(crate) lanes: usize,
    /// Whether registers are protected by ECC, so that a `d16` load writes a whole one.
    pub(crate) has_sramecc: bool,
}

impl Family {
    /// `None` if the arch's instruction set is not simulated.
    pub(crate) fn of(arch: Arch) -> Option<Self> {
        Some(match arch.hardware().isa {
            Isa::Gfx900 => Self::Gfx900,
            Isa::Gfx908 => Self::Gfx908,
            Isa::Gfx90a => Self::Gfx90a,
            Isa::Gfx942 => Self::Gfx942,
            Isa::Gfx950 => Self::Gfx950,
            Isa::Gfx1010 | Isa::Gfx1030 => Self::Gfx10,
            Isa::Gfx1100 => Self::Gfx11,
            Isa::Gfx1200 => Self::Gfx12,
            Isa::Gfx1250 => Self::Gfx1250,
            _ => return None,
        })
    }

    pub(crate) fn is_gfx9(self) -> bool {
        self < Self::Gfx10
    }

    /// Whether `ds_bpermute` crosses between the halves of a wave of 64.
    pub(crate) fn reaches_whole_wave(self) -> bool {
        !matches!(self, Self::Gfx10 | Self::Gfx11)
    }

    /// Whether a thread's three indices arrive in one register.
    pub(crate) fn packs_thread_ids(self) -> bool {
        self >= Self::Gfx90a && self != Self::Gfx10
    }
}

impl Machine {
    /// With SRAM ECC as the family's products have it by default.
    pub(crate) fn new(family: Family, lanes: usize) -> Self {
        use Family::{Gfx90a, Gfx942, Gfx950, Gfx1250};
        Self { family, lanes, has_sramecc: matches!(family, Gfx90a | Gfx942 | Gfx950 | Gfx1250) }
    }

    /// The scalar registers in a lane mask.
    pub(crate) fn mask_words(self) -> usize {
        self.lanes / 32
    }
}
