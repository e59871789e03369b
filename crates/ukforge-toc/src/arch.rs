//! What is known about each AMDGPU processor. Which of them get built is up to `arch.toml`.

use core::fmt;

use crate::Feature;

/// An AMDGPU processor such as `gfx942`, or a generic one such as `gfx11-generic`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch(u8);

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    /// 32 lanes.
    Wave32,
    /// 64 lanes.
    Wave64,
}

struct Processor {
    name: &'static str,
    /// The default comes first.
    wave_sizes: &'static [WaveSize],
    features: &'static [Feature],
    generic: Option<Arch>,
    oldest_llvm: u32,
}

const GCN: &[WaveSize] = &[WaveSize::Wave64];
const RDNA: &[WaveSize] = &[WaveSize::Wave32, WaveSize::Wave64];
const WAVE32_ONLY: &[WaveSize] = &[WaveSize::Wave32];

const NEITHER: &[Feature] = &[];
const XNACK: &[Feature] = &[Feature::Xnack];
const SRAMECC: &[Feature] = &[Feature::Sramecc];
const BOTH: &[Feature] = &[Feature::Sramecc, Feature::Xnack];

macro_rules! processors {
    ($($name:literal: $llvm:literal, $wave_sizes:ident, $features:ident $(, runs $generic:literal)?;)*) => {
        const NAMES: &[&str] = &[$($name),*];
        static PROCESSORS: [Processor; NAMES.len()] = [$(Processor {
            name: $name,
            wave_sizes: $wave_sizes,
            features: $features,
            generic: processors!(@generic $($generic)?),
            oldest_llvm: $llvm,
        }),*];
    };
    (@generic) => { None };
    (@generic $name:literal) => { Some(Arch::from_name($name).expect("a name in this table")) };
}

// The number is the oldest supported LLVM that knows the processor.
processors! {
    "gfx900": 19, GCN, XNACK, runs "gfx9-generic";
    "gfx902": 19, GCN, XNACK, runs "gfx9-generic";
    "gfx904": 19, GCN, XNACK, runs "gfx9-generic";
    "gfx906": 19, GCN, BOTH, runs "gfx9-generic";
    "gfx908": 19, GCN, BOTH;
    "gfx909": 19, GCN, XNACK, runs "gfx9-generic";
    "gfx90a": 19, GCN, BOTH;
    "gfx90c": 19, GCN, XNACK, runs "gfx9-generic";
    "gfx942": 19, GCN, BOTH, runs "gfx9-4-generic";
    "gfx950": 20, GCN, BOTH, runs "gfx9-4-generic";
    "gfx1010": 19, RDNA, XNACK, runs "gfx10-1-generic";
    "gfx1011": 19, RDNA, XNACK, runs "gfx10-1-generic";
    "gfx1012": 19, RDNA, XNACK, runs "gfx10-1-generic";
    "gfx1013": 19, RDNA, XNACK, runs "gfx10-1-generic";
    "gfx1030": 19, RDNA, NEITHER, runs "gfx10-3-generic";
    "gfx1031": 19, RDNA, NEITHER, runs "gfx10-3-generic";
    "gfx1032": 19, RDNA, NEITHER, runs "gfx10-3-generic";
    "gfx1033": 19, RDNA, NEITHER, runs "gfx10-3-generic";
    "gfx1034": 19, RDNA, NEITHER, runs "gfx10-3-generic";
    "gfx1035": 19, RDNA, NEITHER, runs "gfx10-3-generic";
    "gfx1036": 19, RDNA, NEITHER, runs "gfx10-3-generic";
    "gfx1100": 19, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1101": 19, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1102": 19, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1103": 19, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1150": 19, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1151": 19, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1152": 19, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1153": 20, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1154": 23, RDNA, NEITHER, runs "gfx11-generic";
    "gfx1170": 23, RDNA, NEITHER, runs "gfx11-7-generic";
    "gfx1171": 23, RDNA, NEITHER, runs "gfx11-7-generic";
    "gfx1172": 23, RDNA, NEITHER, runs "gfx11-7-generic";
    "gfx1200": 19, RDNA, NEITHER, runs "gfx12-generic";
    "gfx1201": 19, RDNA, NEITHER, runs "gfx12-generic";
    "gfx1250": 21, WAVE32_ONLY, SRAMECC, runs "gfx12-5-generic";
    "gfx1251": 22, WAVE32_ONLY, SRAMECC, runs "gfx12-5-generic";
    "gfx1310": 23, WAVE32_ONLY, NEITHER, runs "gfx13-generic";
    "gfx9-generic": 19, GCN, XNACK;
    "gfx9-4-generic": 20, GCN, BOTH;
    "gfx10-1-generic": 19, RDNA, XNACK;
    "gfx10-3-generic": 19, RDNA, NEITHER;
    "gfx11-generic": 19, RDNA, NEITHER;
    "gfx11-7-generic": 23, RDNA, NEITHER;
    "gfx12-generic": 19, RDNA, NEITHER;
    "gfx12-5-generic": 23, WAVE32_ONLY, NEITHER;
    "gfx13-generic": 23, WAVE32_ONLY, NEITHER;
}

const _: () = assert!(NAMES.len() <= u64::BITS as usize, "widen ArchSet");

impl Arch {
    /// The arch with LLVM's name `name`, in any letter case. To take product names and target
    /// features too, parse a [`Target`](crate::Target).
    pub const fn from_name(name: &str) -> Option<Self> {
        let mut index = 0;
        while index < NAMES.len() {
            if NAMES[index].as_bytes().eq_ignore_ascii_case(name.as_bytes()) {
                return Some(Self(index as u8));
            }
            index += 1;
        }
        None
    }

    /// Every arch that ukforge knows: oldest first, generic ones last.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..NAMES.len() as u8).map(Self)
    }

    /// LLVM's name for this arch.
    pub const fn name(self) -> &'static str {
        self.processor().name
    }

    /// Whether this stands for a family of processors.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// The generic arch whose code also runs on this one.
    pub const fn generic(self) -> Option<Self> {
        self.processor().generic
    }

    /// The wave sizes that this arch can run, LLVM's default first.
    pub const fn wave_sizes(self) -> &'static [WaveSize] {
        self.processor().wave_sizes
    }

    /// The features that a target id may set for this arch.
    pub const fn features(self) -> &'static [Feature] {
        self.processor().features
    }

    /// The oldest major version of LLVM that knows this arch, among those that ukforge supports.
    pub const fn oldest_llvm(self) -> u32 {
        self.processor().oldest_llvm
    }

    /// The code object versions that ukforge can link for this arch, the default first. Older
    /// ones lay the hidden kernel arguments out differently, so the same bitcode cannot serve them.
    pub fn code_object_versions(self) -> &'static [u32] {
        if self.is_generic() { &[6] } else { &[5, 6] }
    }

    const fn processor(self) -> &'static Processor {
        &PROCESSORS[self.0 as usize]
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl WaveSize {
    /// The wave size with this many lanes.
    pub const fn from_lanes(lanes: u32) -> Option<Self> {
        match lanes {
            32 => Some(Self::Wave32),
            64 => Some(Self::Wave64),
            _ => None,
        }
    }

    /// 32 or 64.
    pub const fn lanes(self) -> u32 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }
}

impl fmt::Display for WaveSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wave{}", self.lanes())
    }
}

/// A set of archs that needs no allocation. It displays as a comma-separated list.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ArchSet(u64);

impl ArchSet {
    /// Whether `arch` is in the set.
    pub const fn contains(self, arch: Arch) -> bool {
        self.0 & (1 << arch.0) != 0
    }

    /// Whether the set has no archs.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The archs, in the order of [`Arch::all`].
    pub fn iter(self) -> impl Iterator<Item = Arch> + Clone {
        Arch::all().filter(move |&arch| self.contains(arch))
    }
}

impl FromIterator<Arch> for ArchSet {
    fn from_iter<I: IntoIterator<Item = Arch>>(archs: I) -> Self {
        Self(archs.into_iter().fold(0, |bits, arch| bits | 1 << arch.0))
    }
}

impl fmt::Display for ArchSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("none");
        }
        for (index, arch) in self.iter().enumerate() {
            write!(f, "{}{arch}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

impl fmt::Debug for ArchSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
