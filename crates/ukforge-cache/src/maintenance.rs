//! Looking into a cache, and tidying it.

use std::{
    cmp::Reverse,
    collections::HashSet,
    path::Path,
    time::{Duration, SystemTime},
};

use crate::{
    Cache,
    cache::Layer,
    entry::{Entry, address_of},
    error::{Error, Problem},
    store::{Limits, Place, Stored},
};

const ENTRIES_PER_COPY: usize = 128;

/// The chores on a cache's writable layer. Unlike compiling, they report what goes wrong.
#[derive(Clone, Copy)]
pub struct Maintenance<'a> {
    layer: &'a Layer,
    limits: Limits,
}

/// One stored result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntryInfo {
    /// The name of the source.
    pub name: String,
    /// The target.
    pub device: String,
    /// The options.
    pub options: Vec<String>,
    /// The toolchain's identity, as a hash.
    pub toolchain: String,
    /// The toolchain's version.
    pub version: String,
    /// Where the toolchain was.
    pub toolchain_path: String,
    /// The space that the result takes.
    pub bytes: u64,
    /// When it was last stored or hit.
    pub last_used: SystemTime,
}

/// Which entries [`Maintenance::prune`] removes, besides damaged ones and those over the cache's
/// own limits. Each condition removes by itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Prune {
    /// The least recently used, until the rest fit in this many bytes.
    pub max_bytes: Option<u64>,
    /// Those that have not been used for this long.
    pub older_than: Option<Duration>,
    /// Those of a toolchain: a version such as `19` or `19.1.7`, or at least eight digits of its
    /// identity.
    pub toolchain: Option<String>,
}

/// What was removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removed {
    /// How many entries.
    pub entries: u64,
    /// The space that they took.
    pub bytes: u64,
}

/// What [`Maintenance::verify`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// The entries that are whole.
    pub whole: u64,
    /// The entries whose checksum or place is wrong. They are never served.
    pub damaged: u64,
    /// What is wrong with the database as a whole.
    pub fault: Option<String>,
}

impl Cache {
    /// Fails if the cache is off.
    pub fn maintenance(&self) -> Result<Maintenance<'_>, Error> {
        let off = || Error { path: None, problem: Problem::Off };
        Ok(Maintenance { layer: self.writable.as_ref().ok_or_else(off)?, limits: self.limits })
    }
}

impl Maintenance<'_> {
    /// Where the cache is.
    pub fn path(&self) -> &Path {
        &self.layer.path
    }

    /// The bound on its size.
    pub fn max_bytes(&self) -> u64 {
        self.limits.bytes
    }

    /// The bound on its number of entries.
    pub fn max_entries(&self) -> u64 {
        self.limits.entries
    }

    /// The entries that are whole, most recently used first.
    pub fn list(&self) -> Result<Vec<EntryInfo>, Error> {
        Ok(self.survey()?.into_iter().filter_map(|found| found.info).collect())
    }

    /// Reads and checks everything, and changes nothing.
    pub fn verify(&self) -> Result<Verified, Error> {
        if let Err(problem @ (Problem::Damaged(_) | Problem::UnexpectedSchema)) =
            self.layer.store.check()
        {
            return Ok(Verified { fault: Some(problem.to_string()), ..Verified::default() });
        }
        let found = self.survey()?;
        let whole = found.iter().filter(|found| found.info.is_some()).count() as u64;
        Ok(Verified { whole, damaged: found.len() as u64 - whole, fault: None })
    }

    /// Removes entries.
    pub fn prune(&self, prune: &Prune) -> Result<Removed, Error> {
        let limits = Limits {
            bytes: prune.max_bytes.unwrap_or(u64::MAX).min(self.limits.bytes),
            ..self.limits
        };
        let (mut bytes, mut entries) = (0, 0);
        let (mut doomed, kept): (Vec<_>, Vec<_>) = self.survey()?.into_iter().partition(|found| {
            if found.info.as_ref().is_none_or(|info| prune.condemns(info)) {
                return true;
            }
            (bytes, entries) = (bytes + found.size, entries + 1);
            !limits.allow(bytes, entries)
        });
        let places: Vec<Place> = doomed.iter().map(|found| found.place).collect();
        self.layer.store.remove(&places).map_err(|problem| self.layer.error(problem))?;
        if !kept.is_empty() {
            // A database is larger than its entries, and only the store knows by how much.
            self.layer.store.save(&[], limits).map_err(|problem| self.layer.error(problem))?;
            let left: HashSet<Place> = self.survey()?.iter().map(|found| found.place).collect();
            doomed.extend(kept.into_iter().filter(|found| !left.contains(&found.place)));
        }
        Ok(total(&doomed))
    }

    /// Removes every entry, and mends a database that is damaged.
    pub fn clear(&self) -> Result<Removed, Error> {
        let removed = total(&self.survey().unwrap_or_default());
        self.layer.store.clear().map_err(|problem| self.layer.error(problem))?;
        Ok(removed)
    }

    /// Adds the whole entries to `other`, within its limits, and returns how many it has kept.
    pub fn copy_to(&self, other: &Maintenance<'_>) -> Result<u64, Error> {
        let (mut chunk, mut sent, mut saved) = (Vec::new(), HashSet::new(), Ok(()));
        let mut flush = |chunk: &mut Vec<_>| {
            if saved.is_ok() {
                saved = other.layer.store.save(chunk, other.limits);
            }
            chunk.clear();
        };
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if real(self.path()) == real(other.path()) {
            return Err(self.layer.error(Problem::Other("it cannot be copied onto itself".into())));
        }
        self.scan(|stored, entry| {
            let Some(entry) = entry else { return };
            sent.insert(address_of(&stored.bytes));
            chunk.push((entry, stored.last_used));
            if chunk.len() == ENTRIES_PER_COPY {
                flush(&mut chunk);
            }
        })?;
        flush(&mut chunk);
        saved.map_err(|problem| other.layer.error(problem))?;
        let mut kept = 0;
        other.scan(|stored, _| kept += u64::from(sent.remove(&address_of(&stored.bytes))))?;
        Ok(kept)
    }

    fn scan(&self, mut visit: impl FnMut(&Stored, Option<Entry>)) -> Result<(), Error> {
        let scanned = self.layer.store.scan(&mut |stored| {
            let entry = Entry::decode(&stored.bytes);
            visit(&stored, entry.filter(|entry| entry.key.address() == stored.place.address));
        });
        scanned.map_err(|problem| self.layer.error(problem))
    }

    /// Every entry without its payload, most recently used first.
    fn survey(&self) -> Result<Vec<Found>, Error> {
        let mut found = Vec::new();
        self.scan(|&Stored { place, size, last_used, .. }, entry| {
            let info = entry.map(|Entry { key, provenance, .. }| EntryInfo {
                name: key.name,
                device: key.device,
                options: key.options,
                toolchain: key.toolchain,
                version: provenance.version,
                toolchain_path: provenance.path,
                bytes: size,
                last_used,
            });
            found.push(Found { place, size, info });
        })?;
        found.sort_by_key(|found| Reverse(found.info.as_ref().map(|info| info.last_used)));
        Ok(found)
    }
}

struct Found {
    place: Place,
    size: u64,
    /// `None` if it is damaged.
    info: Option<EntryInfo>,
}

fn total(found: &[Found]) -> Removed {
    Removed { entries: found.len() as u64, bytes: found.iter().map(|found| found.size).sum() }
}

impl Prune {
    fn condemns(&self, info: &EntryInfo) -> bool {
        let is_named = |name: &String| {
            let is_version = info
                .version
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
            is_version || (name.len() >= 8 && info.toolchain.starts_with(name))
        };
        self.older_than
            .is_some_and(|age| info.last_used.elapsed().is_ok_and(|unused| unused >= age))
            || self.toolchain.as_ref().is_some_and(is_named)
    }
}
