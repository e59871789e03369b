//! What a host needs to start a worker.

/// The worker program.
pub static PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ukforge-worker"));

/// Changes whenever the sources of [`PROGRAM`] or of the shim do.
pub const PROGRAM_HASH: &str = env!("UKFORGE_WORKER_HASH");

/// The names and contents of the shim's sources, the one to compile first. The shim keeps clang and
/// lld resident. C++ has no stable ABI, so the host builds one for each LLVM.
pub static SHIM_SOURCES: [(&str, &str); 2] = [
    ("resident.cpp", include_str!("../shim/resident.cpp")),
    ("resident.h", include_str!("../shim/resident.h")),
];
