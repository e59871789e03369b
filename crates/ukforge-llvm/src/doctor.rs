//! Tries a toolchain out.

use std::path::PathBuf;

use ukforge_toc::{Arch, ArchSet, LlvmVersion};
use ukforge_worker::protocol::Probe;

use crate::{FrontEnd, JobError, SpawnReason, Toolchain, Workers, llvm_version, machine};

/// What a toolchain turned out to be, once it was loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The version that libLLVM reports.
    pub llvm_version: LlvmVersion,
    /// LLVM's shared library.
    pub libllvm: PathBuf,
    /// The linker that is spawned when it is not resident.
    pub lld: Option<PathBuf>,
    /// How clang and lld are run.
    pub front_end: FrontEnd,
    /// The archs that ukforge knows and this LLVM does not.
    pub unknown_archs: ArchSet,
}

impl Toolchain {
    /// Starts a worker, and reports what it found.
    #[doc(hidden)]
    pub fn diagnose(&self) -> Result<Diagnosis, JobError> {
        let machines = Arch::all().map(|arch| machine(arch.into())).collect();
        let status = Workers::new(self.clone()).run(Probe { machines })?.output;
        let front_end = match (self.shim(), status.shim_error) {
            (Ok(_), None) => FrontEnd::Resident,
            (Ok(_), Some(error)) => FrontEnd::Spawned(SpawnReason(format!(
                "its C++ shim does not load ({error}); build ukforge again on this machine"
            ))),
            (Err(reason), _) => FrontEnd::Spawned(reason),
        };
        let unknown = status.unknown_processors.iter().filter_map(|name| Arch::from_name(name));
        Ok(Diagnosis {
            llvm_version: llvm_version(status.version),
            libllvm: self.installation.libllvm.clone(),
            lld: self.installation.lld(),
            front_end,
            unknown_archs: unknown.collect(),
        })
    }
}
