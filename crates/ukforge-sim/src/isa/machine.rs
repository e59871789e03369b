//! What differs between archs, as far as instructions can tell.

use ukforge_toc::{Arch, Feature, Isa, Target};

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

/// An arch, with the settings that change what its instructions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub(crate) arch: Arch,
    pub(crate) family: Family,
    pub(crate) lanes: usize,
    /// Whether registers are protected by ECC, so that a `d16` load writes a whole one.
    pub(crate) has_sramecc: bool,
}

impl Family {
    /// `None` if the arch's instruction set is not simulated.
    fn of(arch: Arch) -> Option<Self> {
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
    /// `None` if the arch is not simulated.
    pub(crate) fn new(target: Target) -> Option<Self> {
        use Family::{Gfx90a, Gfx942, Gfx950, Gfx1250};

        let (arch, lanes) = (target.arch(), target.wave_size().lanes() as usize);
        let family = Family::of(arch)?;
        // Code that does not say is run as on the family's products.
        let by_default = matches!(family, Gfx90a | Gfx942 | Gfx950 | Gfx1250);
        let has_sramecc = target.feature(Feature::Sramecc).unwrap_or(by_default);
        Some(Self { arch, family, lanes, has_sramecc })
    }

    #[cfg(any(test, fuzzing))]
    pub(crate) fn named(target: &str) -> Self {
        target.parse().ok().and_then(Self::new).expect(target)
    }

    /// The newest family that runs the code. `gfx9-4-generic` must also keep gfx950's distances.
    pub(crate) fn strictest_family(self) -> Family {
        if self.arch.name() == "gfx9-4-generic" { Family::Gfx950 } else { self.family }
    }

    /// The scalar registers in a lane mask.
    pub(crate) fn mask_words(self) -> usize {
        self.lanes / 32
    }
}
