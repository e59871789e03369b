//! Tells that a file has not changed, without reading it.

use std::{
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, SystemTime},
};

use nix::sys::statfs::{
    BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC, XFS_SUPER_MAGIC,
    statfs,
};
use serde::{Deserialize, Serialize};

/// Changes whenever a file does. Unlike the modification time, the change time cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStamp {
    /// The device and the inode, which are the same for all names of one file.
    pub identity: (u64, u64),
    size: u64,
    changed: Duration,
    /// Some read-only images have no change times.
    modified: i64,
}

impl FileStamp {
    /// File times move in ticks of at most this length, except where they have no fractions.
    pub const TICK: Duration = Duration::from_millis(10);

    /// The stamp of whatever is at `path`.
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::from)
    }

    /// Whether any change from now on is sure to give another stamp.
    pub fn is_settled(self) -> bool {
        self.is_unchanged_since(now())
    }

    /// Whether its time has fractions of a second, and so tells it from another machine's file.
    pub fn is_precise(self) -> bool {
        self.changed.subsec_nanos() != 0
    }

    /// Whether the file was like this at `moment`, which counts from the Unix epoch.
    pub fn is_unchanged_since(self, moment: Duration) -> bool {
        let tick = if self.is_precise() { Self::TICK } else { Duration::from_secs(2) };
        // A file from the future was stamped by another machine's clock.
        self.changed + tick < moment || self.changed > now() + Duration::from_secs(1)
    }
}

impl From<&Metadata> for FileStamp {
    fn from(file: &Metadata) -> Self {
        Self {
            identity: (file.dev(), file.ino()),
            size: file.len(),
            changed: Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec() as u32),
            modified: file.mtime(),
        }
    }
}

/// Whether the stamp of `path` is sure to be up to date. A network file system's may lag by a minute.
pub fn is_on_local_disk(path: &Path) -> bool {
    let local =
        [BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC, XFS_SUPER_MAGIC];
    statfs(path).is_ok_and(|found| local.contains(&found.filesystem_type()))
}

/// Text that changes when one of `files` does, or is only touched.
pub fn stamps_as_text(files: &[impl AsRef<Path>]) -> String {
    // A device's number changes from one container to the next.
    let text = |FileStamp { identity: (_, inode), size, changed, modified }| {
        format!(" {inode}:{size}:{changed:?}:{modified}")
    };
    files.iter().filter_map(|file| FileStamp::of(file.as_ref())).map(text).collect()
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
