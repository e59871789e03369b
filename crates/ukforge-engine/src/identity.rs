//! What makes two toolchains the same: the content of their files, and not their paths, their
//! times or what they say of their version.

use std::path::PathBuf;

use ukforge_cache::Cache;
use ukforge_llvm::{
    FileStamp, Installation, WORKER_HASH, device_headers, job::Language, stamps_as_text,
    ukernel_arguments,
};
use ukforge_toc::Arch;

use crate::Hash;

#[derive(Debug)]
pub(crate) struct Identity {
    pub(crate) ukforge: Hash,
    /// Of the toolchain and ukforge together.
    pub(crate) hash: Hash,
    stamp: String,
}

impl Identity {
    pub(crate) fn of(installation: &Installation, cache: &Cache) -> Self {
        let stamp = installation.stamp();
        let files = noted(cache, &stamp, &installation.files(), || toolchain_hash(installation));
        let ukforge = ukforge_hash();
        Self { ukforge, hash: Hash::of_parts([files.as_bytes(), &ukforge.0]), stamp }
    }

    pub(crate) fn still_holds(&self, installation: &Installation) -> bool {
        installation.stamp() == self.stamp
    }
}

/// The hash of the content of some large files.
pub fn files_hash(files: &[PathBuf], cache: &Cache) -> String {
    let hashes = files.iter().filter_map(|file| Some(Hash::of_file(file)?.0));
    noted(cache, &format!("files{}", stamps_as_text(files)), files, || Hash::of_parts(hashes))
}

/// A toolchain's files are some 200 MB, so their hash is kept in the cache, under their stamp.
fn noted(cache: &Cache, stamp: &str, files: &[PathBuf], hash: impl FnOnce() -> Hash) -> String {
    cache.note(stamp).unwrap_or_else(|| {
        let is_settled =
            files.iter().filter_map(|file| FileStamp::of(file)).all(FileStamp::is_settled);
        let hash = hash().to_string();
        if is_settled {
            cache.put_note(stamp, &hash);
        }
        hash
    })
}

/// The hash of the toolchain's files, and of what else decides its output.
pub fn toolchain_hash(installation: &Installation) -> Hash {
    let files = installation.files().into_iter().filter_map(|file| Hash::of_file(&file));
    Hash::of_parts(files.chain([Hash::of(installation.environment_key())]).map(|hash| hash.0))
}

/// The hash of this ukforge's version, its worker, its headers and the arguments that it adds.
pub fn ukforge_hash() -> Hash {
    let arguments = Arch::all().take(1).flat_map(|arch| {
        [Language::C, Language::Cpp, Language::Hip].map(|own| ukernel_arguments(own, arch.into()))
    });
    let own = format!("{} {WORKER_HASH} {}", env!("CARGO_PKG_VERSION"), device_headers_hash());
    Hash::of_parts(arguments.flatten().chain([own]))
}

/// The hash of the headers inside the tool.
pub fn device_headers_hash() -> Hash {
    let headers = device_headers();
    Hash::of_parts(
        headers
            .iter()
            .flat_map(|header| [header.name.as_os_str().as_encoded_bytes(), &header.text]),
    )
}
