//! Why a build failed.

use std::{
    io,
    path::{Path, PathBuf},
};

use ukforge_engine::SymbolError;
use ukforge_llvm::{JobError, ToolchainError};
use ukforge_toc::{Arch, ArchSet};
use ukforge_toml::FileError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a build failed, or why its output cannot be read. A failed build changes no output.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum Error {
    /// The manifest is wrong.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    /// An arch was asked for that the manifest does not list.
    #[error("{} has no {arch}, only {listed}; add the line `[arch.{arch}]`", manifest.display())]
    #[non_exhaustive]
    ArchNotListed { manifest: PathBuf, arch: Arch, listed: ArchSet },
    /// A family is to be left out that is not there.
    #[error("there is no family `{}` to leave out; choose from: {}", family.escape_debug(), known.join(", "))]
    #[non_exhaustive]
    NoSuchFamily { family: String, known: Vec<String> },
    /// There is no usable clang.
    #[error(transparent)]
    Toolchain(#[from] ToolchainError),
    /// The manifest has the device libraries linked in, and none that know the arch are installed.
    #[error("{} links ROCm's device libraries, and none that know {arch} were found; {advice}", manifest.display())]
    #[non_exhaustive]
    NoDeviceLibraries { manifest: PathBuf, arch: Arch, advice: String },
    /// A source did not compile, or did not pass a check.
    #[error("{file} for {arch}: {cause}")]
    #[non_exhaustive]
    Compile { file: String, arch: Arch, cause: Box<JobError> },
    /// More than one compilation failed, after [`Build::keep_going`](crate::Build::keep_going).
    #[error("{} compilations failed{}", errors.len(), errors.iter().map(|error| format!("\nerror: {error}")).collect::<String>())]
    #[non_exhaustive]
    Several { errors: Vec<Error> },
    /// A symbol cannot stand beside another, or cannot name a file.
    #[error("{file} for {arch}: `{}` {problem}", symbol.escape_debug())]
    #[non_exhaustive]
    Symbol { file: String, arch: Arch, symbol: String, problem: String },
    /// An output would overwrite a file that ukforge did not write.
    #[error("{} is in the way, and ukforge did not write it; move it, or build into another folder", path.display())]
    #[non_exhaustive]
    ForeignFile { path: PathBuf },
    /// An output would replace or remove a file that the build reads, or would become a source.
    #[error("{} would be both an output and an input of this build; build into a folder that holds no inputs", path.display())]
    #[non_exhaustive]
    OutputIsInput { path: PathBuf },
    /// A built folder is damaged, or is of a newer format.
    #[error("cannot read {}: {problem}", path.display())]
    #[non_exhaustive]
    Unreadable { path: PathBuf, problem: String },
    /// The system refused.
    #[error("cannot {action} {}: {cause}", path.display())]
    #[non_exhaustive]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
}

/// A mistake in `arch.toml`. It displays with the line that it is on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ManifestError(pub(crate) FileError);

impl ManifestError {
    /// The line that is wrong, counted from 1, unless the file is wrong as a whole.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }
}

impl Error {
    /// Whether the ukernels' sources are at fault, and not the set-up or the system.
    pub fn is_in_sources(&self) -> bool {
        match self {
            Self::Compile { cause, .. } => !cause.is_environment(),
            Self::Several { errors } => errors.iter().all(Self::is_in_sources),
            _ => matches!(self, Self::Symbol { .. }),
        }
    }
}

/// The internal type stays out of the public API, so this is no `From`.
pub(crate) fn unreadable(ukforge_folder::Error { path, problem }: ukforge_folder::Error) -> Error {
    Error::Unreadable { path, problem }
}

/// Likewise.
pub(crate) fn bad_symbol(SymbolError { file, arch, symbol, problem }: SymbolError) -> Error {
    Error::Symbol { file, arch, symbol, problem }
}

/// For `map_err`: "cannot `action` `path`".
pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { action, path: path.to_owned(), cause }
}
