//! The lowering decision.

use crate::{Arch, ArchSet, ArchToc, LlvmVersion, Refusal, Target, Toc, Ukernel};

/// Who asks for a ukernel. A plain [`Target`] or [`Arch`] converts into a consumer that can read
/// any bitcode; [`Target::read_by_llvm`] makes one that cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Consumer {
    target: Target,
    /// The major and the minor version.
    llvm: (u32, u32),
}

impl Target {
    /// A consumer that compiles for this target with a release of LLVM version `major`.
    pub const fn read_by_llvm(self, major: u32) -> Consumer {
        Consumer { target: self, llvm: (major, u32::MAX) }
    }

    /// Like [`read_by_llvm`](Self::read_by_llvm), for an LLVM that may be a snapshot. `22.0.0git`
    /// lacks some of what LLVM 22.1 has, so it only gets bitcode for LLVM 21 or older.
    pub const fn read_by_llvm_version(self, version: LlvmVersion) -> Consumer {
        Consumer { target: self, llvm: (version.major, version.minor) }
    }
}

impl From<Target> for Consumer {
    fn from(target: Target) -> Self {
        target.read_by_llvm(u32::MAX)
    }
}

impl From<Arch> for Consumer {
    fn from(arch: Arch) -> Self {
        Target::new(arch).into()
    }
}

impl Toc {
    /// The ukernel called `name`, if `consumer` can use it.
    #[inline]
    pub fn lookup(&self, consumer: impl Into<Consumer>, name: &str) -> Result<&Ukernel, Refusal> {
        lookup_in(core::slice::from_ref(self), consumer, name)
    }
}

/// Looks `name` up in several TOCs, of which earlier ones override later ones.
///
/// The first TOC that has the ukernel for the consumer's arch decides. If its ukernel does not
/// suit the consumer, that is a refusal: an override is never passed over silently.
#[inline]
pub fn lookup_in<'toc>(
    tocs: &'toc [Toc],
    consumer: impl Into<Consumer>,
    name: &str,
) -> Result<&'toc Ukernel, Refusal> {
    let consumer = consumer.into();
    let arch = consumer.target.arch();
    for toc in tocs {
        let mut first_refusal = None;
        for ukernel in toc.tables_for(arch).filter_map(|table| table.get(name)) {
            match check(ukernel, consumer) {
                Ok(()) => return Ok(ukernel),
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        if let Some(refusal) = first_refusal {
            return Err(refusal);
        }
    }
    Err(explain_absence(tocs, arch, name))
}

/// Like [`lookup_in`], for a symbol that may also be a query: gives the ukernel that defines it.
pub fn lookup_symbol_in<'toc>(
    tocs: &'toc [Toc],
    consumer: impl Into<Consumer>,
    symbol: &str,
) -> Result<&'toc Ukernel, Refusal> {
    let consumer = consumer.into();
    for (end, _) in symbol.match_indices("_query_") {
        match lookup_in(tocs, consumer, &symbol[..end]) {
            Ok(owner) if owner.queries().iter().any(|query| query.name() == symbol) => {
                return Ok(owner);
            }
            Ok(_) | Err(Refusal::UnknownUkernel) => {}
            Err(refusal) => return lookup_in(tocs, consumer, symbol).or(Err(refusal)),
        }
    }
    lookup_in(tocs, consumer, symbol)
}

#[inline]
fn check(ukernel: &Ukernel, consumer: Consumer) -> Result<(), Refusal> {
    let (built_for, wanted) = (ukernel.target(), consumer.target);
    if built_for.wave_size() != wanted.wave_size() {
        return Err(Refusal::WaveSize {
            built_for: built_for.wave_size(),
            wanted: wanted.wave_size(),
        });
    }
    for (feature, on) in built_for.features() {
        if wanted.feature(feature) != Some(on) {
            return Err(Refusal::TargetFeature {
                feature,
                built_for: on,
                wanted: wanted.feature(feature),
            });
        }
    }
    // Two snapshots of one major version may be months apart, in either order.
    let (producer, (consumer_major, consumer_minor)) = (ukernel.llvm_version(), consumer.llvm);
    if producer.major > consumer_major || (producer.major, 0) == (consumer_major, consumer_minor) {
        return Err(Refusal::NewerBitcode { producer, consumer_major });
    }
    Ok(())
}

#[cold]
fn explain_absence(tocs: &[Toc], arch: Arch, name: &str) -> Refusal {
    let tables = tocs.iter().flat_map(Toc::tables);
    if tocs.iter().all(|toc| toc.tables_for(arch).next().is_none()) {
        return Refusal::ArchNotEmbedded { arch, embedded: tables.map(ArchToc::arch).collect() };
    }
    let available_on: ArchSet =
        tables.filter(|table| table.get(name).is_some()).map(ArchToc::arch).collect();
    if available_on.is_empty() {
        Refusal::UnknownUkernel
    } else {
        Refusal::NotOnArch { arch, available_on }
    }
}
