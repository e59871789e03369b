//! Tables of contents: of one arch, and of several.

use core::fmt;

use crate::{Arch, ArchSet, Function, Target, Ukernel, store::Store};

/// Comparing this many names costs less than hashing one, since most differ in length.
const MAX_LINEAR_SCAN: usize = 32;

/// The ukernels that work on one arch. Cloning it does not copy them.
#[derive(Clone)]
pub struct ArchToc {
    target: Target,
    code_object_version: Option<u32>,
    /// Sorted by name.
    ukernels: Store<[Ukernel]>,
    /// Positions in `ukernels`. A table without them is searched by bisection.
    positions: Option<&'static phf::Map<&'static str, u32>>,
}

impl ArchToc {
    #[doc(hidden)]
    pub const fn generated(
        target: Target,
        code_object_version: Option<u32>,
        ukernels: &'static [Ukernel],
        positions: &'static phf::Map<&'static str, u32>,
    ) -> Self {
        let (ukernels, positions) = (Store::Embedded(ukernels), Some(positions));
        Self { target, code_object_version, ukernels, positions }
    }

    /// With some families left out, the positions no longer hold.
    #[doc(hidden)]
    pub const fn generated_part(
        target: Target,
        code_object_version: Option<u32>,
        ukernels: &'static [Ukernel],
    ) -> Self {
        Self { target, code_object_version, ukernels: Store::Embedded(ukernels), positions: None }
    }

    /// A table that is read at run time.
    #[cfg(feature = "alloc")]
    pub fn new(
        target: Target,
        code_object_version: Option<u32>,
        mut ukernels: alloc::vec::Vec<Ukernel>,
    ) -> Self {
        ukernels.sort_by(|left, right| left.name().cmp(right.name()));
        let ukernels = Store::Shared(ukernels.into());
        Self { target, code_object_version, ukernels, positions: None }
    }

    /// The arch that this table is for.
    #[inline]
    pub fn arch(&self) -> Arch {
        self.target.arch()
    }

    /// What the ukernels were built for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The code object version that the manifest asks kernels to be linked to. The bitcode itself
    /// suits any.
    pub fn code_object_version(&self) -> Option<u32> {
        self.code_object_version
    }

    /// The ukernels, sorted by name.
    pub fn ukernels(&self) -> &[Ukernel] {
        &self.ukernels
    }

    /// The ukernel called `name`. Unlike [`Toc::lookup`], this does not ask who will use it.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Ukernel> {
        if self.ukernels.len() <= MAX_LINEAR_SCAN {
            return self.ukernels.iter().find(|ukernel| ukernel.name() == name);
        }
        let position = match self.positions {
            Some(positions) => *positions.get(name)? as usize,
            None => self.ukernels.binary_search_by(|ukernel| ukernel.name().cmp(name)).ok()?,
        };
        self.ukernels.get(position)
    }
}

impl fmt::Debug for ArchToc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ArchToc")
            .field("target", &self.target)
            .field("ukernels", &self.ukernels())
            .finish_non_exhaustive()
    }
}

/// A set of ukernels: one [`ArchToc`] per arch. Cloning it does not copy them.
#[derive(Clone)]
pub struct Toc {
    embedded: &'static [&'static ArchToc],
    loaded: Store<[ArchToc]>,
}

impl Toc {
    /// A set of embedded tables, such as the `TOC`s of some generated per-arch crates.
    pub const fn embedded(tables: &'static [&'static ArchToc]) -> Self {
        Self { embedded: tables, loaded: Store::Embedded(&[]) }
    }

    /// The table of each arch.
    #[inline]
    pub fn tables(&self) -> impl Iterator<Item = &ArchToc> + Clone {
        self.embedded.iter().copied().chain(self.loaded.iter())
    }

    /// The table that was built for exactly `arch`.
    #[inline]
    pub fn table(&self, arch: Arch) -> Option<&ArchToc> {
        self.tables().find(|table| table.arch() == arch)
    }

    /// The tables whose code runs on `arch`: its own first, then that of its generic arch.
    #[inline]
    pub fn tables_for(&self, arch: Arch) -> impl Iterator<Item = &ArchToc> {
        [Some(arch), arch.generic()].into_iter().filter_map(|arch| self.table(arch?))
    }

    /// The name of every ukernel and query, once for each arch that has it.
    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.tables().flat_map(ArchToc::ukernels).flat_map(|ukernel| {
            [ukernel.name()].into_iter().chain(ukernel.queries().iter().map(Function::name))
        })
    }

    /// The archs that have a table.
    pub fn archs(&self) -> ArchSet {
        self.tables().map(ArchToc::arch).collect()
    }
}

impl Default for Toc {
    fn default() -> Self {
        Self::embedded(&[])
    }
}

#[cfg(feature = "alloc")]
impl FromIterator<ArchToc> for Toc {
    fn from_iter<I: IntoIterator<Item = ArchToc>>(tables: I) -> Self {
        Self { embedded: &[], loaded: Store::Shared(tables.into_iter().collect()) }
    }
}

impl fmt::Debug for Toc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.tables()).finish()
    }
}
