//! What differs between archs, as far as instructions can tell.

use ukforge_toc::Arch;

/// Archs that share an instruction set.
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
}

/// An instruction set and a wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub(crate) family: Family,
    pub(crate) lanes: usize,
}

impl Family {
    pub(crate) fn of(arch: Arch) -> Option<Self> {
        let prefixes = [
            ("gfx908", Self::Gfx908),
            ("gfx90a", Self::Gfx90a),
            ("gfx942", Self::Gfx942),
            ("gfx9-4", Self::Gfx942),
            ("gfx950", Self::Gfx950),
            ("gfx9", Self::Gfx900),
            ("gfx10", Self::Gfx10),
            ("gfx110", Self::Gfx11),
            ("gfx115", Self::Gfx11),
            ("gfx11-generic", Self::Gfx11),
            ("gfx120", Self::Gfx12),
            ("gfx12-generic", Self::Gfx12),
        ];
        prefixes.iter().find(|(prefix, _)| arch.name().starts_with(prefix)).map(|found| found.1)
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
    /// The scalar registers in a lane mask.
    pub(crate) fn mask_words(self) -> usize {
        self.lanes / 32
    }
}
