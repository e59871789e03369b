//! Content hashes, and a memory of them that spares reading files that have not changed.

use std::{
    collections::HashMap,
    fmt,
    fs::{self, File, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    str::FromStr,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

/// File times move in ticks of at most this length, except where they have no fractions.
pub(crate) const TICK: Duration = Duration::from_millis(10);

/// As many as Linux follows.
const MOST_LINKS: u32 = 40;

/// A BLAKE3 hash. As text, it is in hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    /// The hash of some bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()).into())
    }

    /// Unlike the hash of their concatenation, this tells where one part ends.
    pub fn of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut joined = Vec::with_capacity(1024);
        for part in parts {
            joined.extend((part.as_ref().len() as u64).to_le_bytes());
            joined.extend(part.as_ref());
        }
        Self::of(joined)
    }

    /// The hash of a regular file, if it can be read.
    pub fn of_file(path: &Path) -> Option<Self> {
        // Opening a pipe would wait for a writer.
        if !path.is_file() {
            return None;
        }
        let mut hasher = blake3::Hasher::new();
        Some(Self(hasher.update_reader(File::open(path).ok()?).ok()?.finalize().into()))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&blake3::Hash::from(self.0).to_hex())
    }
}

impl FromStr for Hash {
    type Err = blake3::HexError;

    fn from_str(hex: &str) -> Result<Self, Self::Err> {
        blake3::Hash::from_hex(hex).map(|hash| Self(hash.into()))
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            self.0.serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
        } else {
            Deserialize::deserialize(deserializer).map(Self)
        }
    }
}

/// Changes whenever a file does. Unlike the modification time, the change time cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: Duration,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().filter(Metadata::is_file).map(|file| Self::new(&file))
    }

    fn new(file: &Metadata) -> Self {
        let changed = Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec() as u32);
        Self { inode: file.ino(), size: file.len(), changed }
    }

    /// A file from the future was stamped by another machine's clock.
    fn is_unchanged_since(self, moment: Duration) -> bool {
        self.predates(moment) || self.changed > now() + Duration::from_secs(1)
    }

    /// Whether a change after `moment` would certainly have given another stamp.
    fn predates(self, moment: Duration) -> bool {
        let tick = if self.changed.subsec_nanos() == 0 { Duration::from_secs(2) } else { TICK };
        self.changed + tick < moment
    }
}

/// The hashes that an earlier build saw, by path.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownHashes(HashMap<String, (Stamp, Hash)>);

/// The stamps of some files below one folder, of which some may be known not to exist.
#[derive(Serialize, Deserialize)]
pub struct Stamps<'a>(#[serde(borrow)] Vec<(&'a str, Option<Stamp>)>);

impl Stamps<'_> {
    /// Whether no file has changed, come or gone. It reads none.
    pub fn still_hold(&self, root: &Path) -> bool {
        self.0.iter().all(|(name, stamp)| Stamp::of(&root.join(name)) == *stamp)
    }
}

/// The content of the files below one folder, each looked at once per build.
pub struct FileHashes {
    root: PathBuf,
    known: KnownHashes,
    seen: HashMap<String, Option<Hash>>,
    has_learnt: bool,
}

impl FileHashes {
    /// Starts from what an earlier build knew.
    pub fn new(root: &Path, known: KnownHashes) -> Self {
        Self { root: root.to_owned(), known, seen: HashMap::new(), has_learnt: false }
    }

    /// The file's hash, or `None` if there is no such file.
    pub fn get(&mut self, name: &str) -> Option<Hash> {
        if let Some(&seen) = self.seen.get(name) {
            return seen;
        }
        let hash = self.look(name).map(|(_, hash)| hash);
        self.seen.insert(name.to_owned(), hash);
        hash
    }

    /// The hash that the file had at `moment`, unless it may have changed since.
    pub fn get_as_of(&mut self, name: &str, moment: Duration) -> Option<Hash> {
        let (stamp, hash) = self.look(name)?;
        self.seen.insert(name.to_owned(), Some(hash));
        let is_same_file = is_route_unchanged(&self.root.join(name), moment, MOST_LINKS);
        (stamp.is_unchanged_since(moment) && is_same_file).then_some(hash)
    }

    /// Takes note of a file that this build has just written.
    pub fn learn(&mut self, name: &str, hash: Hash) {
        if let Some(stamp) = Stamp::of(&self.root.join(name)) {
            self.remember(name, stamp, hash);
            self.seen.insert(name.to_owned(), Some(hash));
        }
    }

    /// The stamps of the files that were asked about, unless one is too new to be trusted.
    pub fn stamps(&self) -> Option<Stamps<'_>> {
        let stamp = |name: &String, hash: Hash| {
            self.known.0.get(name).filter(|known| known.1 == hash).map(|known| known.0)
        };
        let all = self.seen.iter().map(|(name, hash)| match hash {
            Some(hash) => Some((name.as_str(), Some(stamp(name, *hash)?))),
            None => Some((name.as_str(), None)),
        });
        all.collect::<Option<_>>().map(Stamps)
    }

    /// Whether there is anything new to keep.
    pub fn has_learnt(&self) -> bool {
        self.has_learnt
    }

    /// What the next build should know: the files that this one asked about.
    pub fn into_known(mut self) -> KnownHashes {
        self.known.0.retain(|name, _| self.seen.contains_key(name));
        self.known
    }

    fn look(&mut self, name: &str) -> Option<(Stamp, Hash)> {
        let path = self.root.join(name);
        let stamp = Stamp::of(&path)?;
        if let Some(&known) = self.known.0.get(name).filter(|known| known.0 == stamp) {
            return Some(known);
        }
        let before_reading = now();
        let hash = Hash::of_file(&path)?;
        if stamp.predates(before_reading) {
            self.remember(name, stamp, hash);
        }
        // Stamped again, so that a change during the read is not dated before it.
        Some((Stamp::of(&path)?, hash))
    }

    fn remember(&mut self, name: &str, stamp: Stamp, hash: Hash) {
        self.known.0.insert(name.to_owned(), (stamp, hash));
        self.has_learnt = true;
    }
}

/// Whether `path` still leads where it did at `moment`. An old file takes another's place when a
/// link is pointed at it, or when its folder is renamed.
fn is_route_unchanged(path: &Path, moment: Duration, links_left: u32) -> bool {
    path.ancestors().filter(|step| step.file_name().is_some()).all(|step| {
        let Ok(file) = fs::symlink_metadata(step) else { return false };
        let is_old = Stamp::new(&file).is_unchanged_since(moment);
        match (fs::read_link(step), links_left.checked_sub(1)) {
            (Ok(target), Some(left)) => {
                is_old && is_route_unchanged(&step.with_file_name(target), moment, left)
            }
            (Ok(_), None) => false,
            // A new entry sets both of a folder's times, and a rename only one.
            _ => is_old || (file.ctime(), file.ctime_nsec()) == (file.mtime(), file.mtime_nsec()),
        }
    })
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
