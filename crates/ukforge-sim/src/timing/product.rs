//! A GPU, as far as the model knows it.

use ukforge_toc::Arch;

use super::constants::{Constants, PRODUCTS, has_evidence};

/// A GPU whose times can be estimated, such as the MI300X.
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    name: &'static str,
    arch: Arch,
    pub(super) units: u64,
    pub(super) dies: u64,
    pub(super) hertz: f64,
    /// Of its memory, for each cycle at that clock.
    pub(super) bytes_per_cycle: f64,
    pub(super) constants: Constants,
}

impl Product {
    /// All that are modelled.
    pub fn all() -> impl Iterator<Item = Self> {
        PRODUCTS.into_iter().filter_map(|(name, arch, units, dies, megahertz, gigabytes)| {
            let (arch, hertz) = (Arch::from_name(arch)?, megahertz * 1e6);
            let (units, dies, bytes_per_cycle) =
                (units.into(), dies.into(), gigabytes * 1e9 / hertz);
            Some(Self {
                name,
                arch,
                units,
                dies,
                hertz,
                bytes_per_cycle,
                constants: Constants::of(arch)?,
            })
        })
    }

    /// The one with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|product| product.name.eq_ignore_ascii_case(name))
    }

    /// The best known one that runs code for `arch`.
    pub fn for_arch(arch: Arch) -> Option<Self> {
        Self::all().find(|product| product.runs(arch))
    }

    /// Such as `MI300X`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its compute units, or on RDNA its workgroup processors.
    pub fn compute_units(&self) -> u64 {
        self.units
    }

    /// The share by which two estimates must differ to be told apart.
    pub fn error(&self) -> f64 {
        self.constants.error
    }

    /// Whether that error was measured against hardware, and is not a guess.
    pub fn has_evidence(&self) -> bool {
        has_evidence(self.arch)
    }

    /// One of the model's numbers, to see what another value would give. Their names, such as
    /// `memory_latency`, may change with the model.
    pub fn constant_mut(&mut self, name: &str) -> Option<&mut f64> {
        self.constants.get_mut(name)
    }

    /// Whether it runs code for `arch`.
    pub fn runs(&self, arch: Arch) -> bool {
        arch == self.arch || self.arch.generic() == Some(arch)
    }
}
