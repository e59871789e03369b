//! Target ids: an arch, and the modes that its code is built for.

use core::{fmt, str::FromStr};

use crate::{Arch, WaveSize, nearest};

/// A mode of the GPU that code can be specialised for, as in `gfx942:sramecc+:xnack-`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// Error correction of on-chip memory.
    Sramecc,
    /// Replay of memory accesses after a page fault.
    Xnack,
}

impl Feature {
    /// In the order of a canonical target id.
    const ALL: [Self; 2] = [Self::Sramecc, Self::Xnack];

    /// The name in a target id.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sramecc => "sramecc",
            Self::Xnack => "xnack",
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What code is built for: an arch, its features and a wave size.
///
/// It parses from a target id (`gfx942:sramecc+:xnack-`, also after `amdgcn-amd-amdhsa--`), in
/// which a product name (`MI300X`) may stand for the arch. It displays as the canonical target id,
/// which leaves out the wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    arch: Arch,
    wave_size: WaveSize,
    settings: [Option<bool>; Feature::ALL.len()],
}

impl Target {
    /// `arch` at its default wave size, with code that runs in any mode.
    pub const fn new(arch: Arch) -> Self {
        Self { arch, wave_size: arch.wave_sizes()[0], settings: [None; Feature::ALL.len()] }
    }

    /// A target that the generator has already checked.
    #[doc(hidden)]
    pub const fn generated(
        arch: &str,
        wave_size: WaveSize,
        sramecc: Option<bool>,
        xnack: Option<bool>,
    ) -> Self {
        let arch = Arch::from_name(arch).expect("this arch needs a newer ukforge-toc");
        Self { arch, wave_size, settings: [sramecc, xnack] }
    }

    /// This target at another wave size, if the arch has it.
    pub fn with_wave_size(self, wave_size: WaveSize) -> Result<Self, TargetError> {
        if !self.arch.wave_sizes().contains(&wave_size) {
            return Err(TargetError::UnsupportedWaveSize(self.arch, wave_size));
        }
        Ok(Self { wave_size, ..self })
    }

    /// This target with `feature` on or off, if the arch has it.
    pub fn with_feature(mut self, feature: Feature, on: bool) -> Result<Self, TargetError> {
        if !self.arch.features().contains(&feature) {
            return Err(TargetError::UnsupportedFeature(self.arch, feature));
        }
        self.settings[feature as usize] = Some(on);
        Ok(self)
    }

    /// The processor.
    pub const fn arch(self) -> Arch {
        self.arch
    }

    /// The wave size.
    pub const fn wave_size(self) -> WaveSize {
        self.wave_size
    }

    /// Whether `feature` is on or off; `None` if the code must run either way.
    pub const fn feature(self, feature: Feature) -> Option<bool> {
        self.settings[feature as usize]
    }

    /// The features that are set, and whether each is on.
    pub fn features(self) -> impl Iterator<Item = (Feature, bool)> {
        Feature::ALL.into_iter().filter_map(move |feature| Some((feature, self.feature(feature)?)))
    }
}

impl From<Arch> for Target {
    fn from(arch: Arch) -> Self {
        Self::new(arch)
    }
}

impl FromStr for Target {
    type Err = TargetError;

    fn from_str(id: &str) -> Result<Self, TargetError> {
        let id = id.trim();
        let mut parts = without_triple(id).split(':');
        let name = parts.next().unwrap_or_default();
        let arch = Arch::from_name(name).or_else(|| Arch::from_product(name));
        let mut target = Self::new(arch.ok_or_else(|| unknown_arch(name))?);
        for setting in parts {
            let (feature, on) = parse_setting(setting).ok_or(TargetError::MalformedFeature)?;
            if target.feature(feature).is_some() {
                return Err(TargetError::RepeatedFeature(feature));
            }
            target = target.with_feature(feature, on)?;
        }
        Ok(target)
    }
}

/// The triple is `amdgcn-amd-amdhsa-` up to LLVM 22, and like `amdgpu9.42-amd-amdhsa-unknown` in 24.
fn without_triple(id: &str) -> &str {
    let has_triple = id.starts_with("amdgcn-") || id.starts_with("amdgpu");
    id.splitn(5, '-').nth(4).filter(|_| has_triple).unwrap_or(id)
}

/// Real processors, for which the nearest name would be bad advice.
const RETIRED: [&str; 16] = [
    "gfx600", "gfx601", "gfx602", "gfx700", "gfx701", "gfx702", "gfx703", "gfx704", "gfx705",
    "gfx801", "gfx802", "gfx803", "gfx805", "gfx810", "gfx940", "gfx941",
];

fn unknown_arch(name: &str) -> TargetError {
    if RETIRED.iter().any(|retired| retired.eq_ignore_ascii_case(name)) {
        return TargetError::RetiredArch;
    }
    let products = Arch::all().flat_map(Arch::products).copied();
    TargetError::UnknownArch { nearest: nearest(name, products.chain(Arch::all().map(Arch::name))) }
}

fn parse_setting(setting: &str) -> Option<(Feature, bool)> {
    let name = setting.strip_suffix(['+', '-'])?;
    let feature = Feature::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name))?;
    Some((feature, setting.ends_with('+')))
}

pub(crate) const fn sign(on: bool) -> char {
    if on { '+' } else { '-' }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.arch.name())?;
        self.features().try_for_each(|(feature, on)| write!(f, ":{feature}{}", sign(on)))
    }
}

/// Why a target does not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetError {
    /// The name is neither an arch nor a product.
    UnknownArch {
        /// The known name that is most like it.
        nearest: Option<&'static str>,
    },
    /// The arch is older than gfx9, or was withdrawn from LLVM.
    RetiredArch,
    /// Something after a `:` is not a known feature followed by `+` or `-`.
    MalformedFeature,
    /// The feature is set twice.
    RepeatedFeature(Feature),
    /// The arch does not have the feature.
    UnsupportedFeature(Arch, Feature),
    /// The arch cannot run the wave size.
    UnsupportedWaveSize(Arch, WaveSize),
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownArch { nearest: Some(name) } => {
                write!(f, "unknown arch; did you mean `{name}`?")
            }
            Self::UnknownArch { nearest: None } => {
                f.write_str("unknown arch; give a name such as `gfx942` or `MI300X`")
            }
            Self::RetiredArch => {
                f.write_str("archs before gfx9, gfx940 and gfx941 are not supported")
            }
            Self::MalformedFeature => {
                f.write_str("a target feature is one of `sramecc+`, `sramecc-`, `xnack+`, `xnack-`")
            }
            Self::RepeatedFeature(feature) => write!(f, "`{feature}` is set twice"),
            Self::UnsupportedFeature(arch, feature) => {
                write!(f, "{arch} has no `{feature}` setting; leave it out")
            }
            Self::UnsupportedWaveSize(arch, wave_size) => {
                write!(f, "{arch} cannot run {wave_size}, only {}", arch.wave_sizes()[0])
            }
        }
    }
}

impl core::error::Error for TargetError {}
