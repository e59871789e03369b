//! Turns a catalog into files for build systems and compilers.

mod rust;

use crate::{catalog, catalog::Catalog, manifest::Manifest};

/// A form of output. The bitcode files and `toc.json` are always written, since the others refer
/// to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Emit {
    /// `<arch>/<function>.bc` and `toc.json`.
    Bitcode,
    /// A crate in each `<arch>` folder, and a registry crate with a feature per arch in `embedded`.
    Rust,
    /// `toc.rs`, to `include!` in a crate of one's own.
    RustModule,
}

/// A file to write, relative to the output folder.
pub(crate) struct File {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
}

impl File {
    fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }
}

impl Emit {
    pub(crate) fn files(self, manifest: &Manifest, catalog: &Catalog) -> Vec<File> {
        match self {
            Self::Bitcode => vec![File::new(catalog::FILE_NAME, catalog.to_json())],
            Self::Rust => rust::crates(&manifest.rust, catalog),
            Self::RustModule => vec![rust::module(catalog)],
        }
    }
}
