//! The output folder: changed as a whole or not at all, and only where ukforge owns the files.
//!
//! New files are first written under `.ukforge/staging`. Renaming the new ledger to
//! `.ukforge/pending` commits them; they are then moved into place. If the process dies in
//! between, readers look in the staging folder first, and the next build finishes the move.

mod ledger;
mod transaction;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

pub(crate) use ledger::Ledger;
pub(crate) use transaction::Transaction;

use serde::{Deserialize, Serialize};
use ukforge_engine::Hash;

const LEDGER: &str = ".ukforge-ledger";
const PRIVATE: &str = ".ukforge";
pub(crate) const HISTORY: &str = ".ukforge/history";
const LOCK: &str = ".ukforge/lock";
const PENDING: &str = ".ukforge/pending";
const STAGING: &str = ".ukforge/staging";
const STATE: &str = ".ukforge/state";
pub(crate) const SUMMARY: &str = ".ukforge/summary";

pub(crate) fn is_output_folder(folder: &Path) -> bool {
    folder.join(LEDGER).exists()
}

/// Keeps builds out of `root`, unless one is running there, or has died and left work behind.
pub(crate) fn lock_if_at_rest(root: &Path) -> Option<File> {
    let lock = File::open(root.join(LOCK)).ok().filter(|lock| lock.try_lock_shared().is_ok())?;
    [PENDING, STAGING].iter().all(|name| !root.join(name).exists()).then_some(lock)
}

/// Writes a private file: `header`, a checksum and a `postcard` body. One that cannot be saved only
/// makes the next build slower.
pub(crate) fn save(path: &Path, header: &[u8], content: &impl Serialize) {
    let partial = path.with_extension("partial");
    if let Ok(body) = postcard::to_allocvec(content) {
        let bytes = [header, &Hash::of(&body).0, &body].concat();
        let _ = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path));
    }
}

/// Reads what [`save`] wrote, unless it is damaged or has another header.
pub(crate) fn decode<'a, T: Deserialize<'a>>(header: &[u8], bytes: &'a [u8]) -> Option<T> {
    let (checksum, body) = bytes.strip_prefix(header)?.split_first_chunk()?;
    (Hash::of(body) == Hash(*checksum)).then(|| postcard::from_bytes(body).ok())?
}

/// Staged files are named by a hash, so that one flat folder holds them all.
fn staged_path(root: &Path, name: &str) -> PathBuf {
    root.join(STAGING).join(Hash::of(name).to_string())
}

/// One consistent view of an output folder, which may be read-only.
pub(crate) struct Snapshot<'a> {
    root: &'a Path,
    is_pending: bool,
    _lock: Option<File>,
}

impl<'a> Snapshot<'a> {
    /// Waits for a build that is running in `root`.
    pub(crate) fn take(root: &'a Path) -> Self {
        let lock = File::open(root.join(LOCK)).ok().filter(|lock| lock.lock_shared().is_ok());
        Self { root, is_pending: root.join(PENDING).exists(), _lock: lock }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let staged = self.is_pending.then(|| fs::read(staged_path(self.root, name)).ok()).flatten();
        staged.map_or_else(|| fs::read(self.root.join(name)), Ok)
    }
}
