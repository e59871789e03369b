//! What makes two toolchains the same: the content of their files, and not their paths, their
//! times or what they say of their version.

use std::{fs, os::unix::fs::MetadataExt, time::SystemTime};

use ukforge_cache::Cache;
use ukforge_llvm::{Toolchain, WORKER_HASH, device_headers};

use crate::{Hash, hashes::TICK};

#[derive(Debug)]
pub(crate) struct Identity {
    pub(crate) hash: Hash,
    stamp: String,
}

impl Identity {
    /// The files are some 200 MB, so their hash is kept in the cache, under their stamp.
    pub(crate) fn of(toolchain: &Toolchain, cache: &Cache) -> Self {
        let stamp = toolchain.programs_stamp();
        let files = cache.note(&stamp).unwrap_or_else(|| {
            let is_settled = is_settled(toolchain);
            let hash = toolchain_hash(toolchain).to_string();
            if is_settled {
                cache.put_note(&stamp, &hash);
            }
            hash
        });
        let own = format!("{} {WORKER_HASH} {}", env!("CARGO_PKG_VERSION"), device_headers_hash());
        Self { hash: Hash::of_parts([files, own]), stamp }
    }

    pub(crate) fn still_holds(&self, toolchain: &Toolchain) -> bool {
        toolchain.programs_stamp() == self.stamp
    }
}

/// Whether any later change is sure to give another stamp.
fn is_settled(toolchain: &Toolchain) -> bool {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let age = |file: fs::Metadata| now - file.ctime() as f64 - file.ctime_nsec() as f64 / 1e9;
    toolchain
        .files()
        .iter()
        .all(|file| fs::metadata(file).is_ok_and(|file| age(file).abs() > TICK.as_secs_f64()))
}

/// The hash of the toolchain's files, and of its surroundings.
pub fn toolchain_hash(toolchain: &Toolchain) -> Hash {
    let files = toolchain.files().into_iter().filter_map(|file| Hash::of_file(&file));
    Hash::of_parts(files.chain([Hash::of(toolchain.surroundings())]).map(|hash| hash.0))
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
