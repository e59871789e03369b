//! What `build.rs` made.

/// The worker program.
pub static PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/ukforge-worker"));

/// Changes whenever the sources of [`PROGRAM`] or of the shim do.
pub const PROGRAM_HASH: &str = env!("UKFORGE_WORKER_HASH");

/// One shim per LLVM whose development files were installed at build time.
pub static SHIMS: &[Shim] = include!(concat!(env!("OUT_DIR"), "/shims.rs"));

/// A shared library that keeps clang and lld resident. C++ has no stable ABI, so it only suits the
/// libraries that it was built against.
pub struct Shim {
    /// The [`library_fingerprint`](crate::installation::Installation::library_fingerprint) that
    /// it suits.
    pub fingerprint: &'static str,
    /// The library, or why it did not build.
    pub library: Result<&'static [u8], &'static str>,
}
