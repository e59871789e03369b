//! One request: answered from the cache, or computed and stored.

use std::{fmt, sync::OnceLock};

use serde::{Serialize, de::DeserializeOwned};
use ukforge_cache::{Cache, Entry, Key, Provenance};
use ukforge_llvm::{Toolchain, Workers, job::Wire};

use crate::{flight, identity::Identity};

/// Workers for one toolchain, behind a cache.
#[derive(Debug)]
pub struct Engine {
    workers: Workers,
    cache: Cache,
    identity: OnceLock<Identity>,
    wrappers_flag: OnceLock<Option<String>>,
}

/// Where a result came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheStatus {
    /// From the cache, with no LLVM involved.
    Hit,
    /// It was compiled, since the cache did not have it.
    Miss,
    /// It was compiled, and there is no cache.
    Off,
}

/// What [`Engine::cached`] gives.
#[derive(Debug)]
pub struct Cached<T> {
    /// The result.
    pub value: T,
    /// Where it came from.
    pub status: CacheStatus,
    /// Why it was a miss, if that was asked for.
    pub reason: Option<String>,
}

/// A result that has just been computed.
pub struct Fresh<T, D> {
    /// The result.
    pub value: T,
    /// What it depends on beyond its key, or why that is not known, and so it is not stored.
    pub dependencies: Result<D, String>,
}

impl Engine {
    /// Nothing is started or opened until it is needed.
    pub fn new(toolchain: Toolchain, cache: Cache) -> Self {
        let (identity, wrappers_flag) = Default::default();
        Self { workers: Workers::new(toolchain), cache, identity, wrappers_flag }
    }

    /// For jobs that are not worth caching.
    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    /// The toolchain.
    pub fn toolchain(&self) -> &Toolchain {
        self.workers.toolchain()
    }

    /// The cache.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Gives the result for `key`, whose toolchain is filled in here. `change` says how the world
    /// differs from some stored dependencies, if it does. Errors are never stored.
    pub fn cached<T: Wire, D: Serialize + DeserializeOwned, E>(
        &self,
        key: Key,
        explain: bool,
        change: impl Fn(&D) -> Option<String>,
        compute: impl FnOnce() -> Result<Fresh<T, D>, E>,
    ) -> Result<Cached<T>, E> {
        if self.cache.is_off() {
            let (value, reason) = (compute()?.value, explain.then(|| "the cache is off".into()));
            return Ok(Cached { value, status: CacheStatus::Off, reason });
        }
        let identity = self.identity.get_or_init(|| Identity::of(self.toolchain(), &self.cache));
        let key = Key { toolchain: identity.hash.to_string(), ..key };
        let mut changed = None;
        let mut accept = |entry: &Entry| {
            let dependencies = postcard::from_bytes(&entry.dependencies).ok()?;
            if let Some(how) = change(&dependencies) {
                changed.get_or_insert(how);
                return None;
            }
            let value = T::decode(&mut entry.payload.as_slice())?;
            Some(Cached { value, status: CacheStatus::Hit, reason: None })
        };

        let flight = flight::join(&key);
        if let Some(hit) = self.cache.get(&key, &mut accept) {
            return Ok(hit);
        }
        let mut turn = flight.wait_for_turn();
        if let Some(hit) = turn.as_ref().and_then(&mut accept) {
            return Ok(hit);
        }
        let reason = explain.then(|| changed.unwrap_or_else(|| self.explain_absence(&key)));
        let Fresh { value, dependencies } = compute()?;
        let reason = match self.entry(key, identity, &value, &dependencies) {
            Ok(entry) => {
                *turn = Some(entry.clone());
                self.cache.put(entry);
                reason
            }
            Err(gap) => explain.then(|| format!("it is not stored, since {gap}")),
        };
        Ok(Cached { value, status: CacheStatus::Miss, reason })
    }

    /// The worker does not see the flags that a wrapper adds, so cannot follow where they lead.
    pub(crate) fn wrapper_gap(&self) -> Option<String> {
        let flag = self.wrappers_flag.get_or_init(|| self.toolchain().hidden_file_flag());
        Some(format!("the wrapper around clang adds `{}`", flag.as_ref()?))
    }

    fn entry<D: Serialize>(
        &self,
        key: Key,
        identity: &Identity,
        value: &impl Wire,
        dependencies: &Result<D, String>,
    ) -> Result<Entry, String> {
        let dependencies =
            postcard::to_allocvec(dependencies.as_ref()?).map_err(|error| error.to_string())?;
        if !identity.still_holds(self.toolchain()) {
            return Err("the toolchain has changed while this program ran".into());
        }
        let version =
            self.workers.llvm_version().map(|version| version.to_string()).unwrap_or_default();
        let provenance =
            Provenance { version, path: self.toolchain().clang().display().to_string() };
        let mut payload = Vec::new();
        value.encode(&mut payload);
        Ok(Entry { key, provenance, dependencies, payload })
    }

    fn explain_absence(&self, key: &Key) -> String {
        match self.cache.nearest_key(key) {
            Some(nearest) if nearest != *key => key.differences(&nearest).join("; "),
            _ => format!("nothing is stored for `{}`", key.name),
        }
    }
}

impl fmt::Display for CacheStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Hit => "hit",
            Self::Miss => "miss",
            Self::Off => "off",
        })
    }
}
