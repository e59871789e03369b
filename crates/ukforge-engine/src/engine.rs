//! One request: answered from the cache, or computed and stored.

use std::{fmt, path::Path, sync::OnceLock, thread};

use serde::{Serialize, de::DeserializeOwned};
use ukforge_cache::{Cache, Entry, Key, Provenance};
use ukforge_llvm::{
    Budget, Done, FileStamp, Installation, JobError, Toolchain, Workers,
    job::{Job, Wire},
};

use crate::{
    FileHashes, InputFiles, KnownHashes, flight, identity::Identity, precompiled::RecentHeaders,
};

/// The label of the input that each key has for ukforge's own version.
const UKFORGE: &str = "ukforge itself";

/// Workers for one toolchain, behind a cache.
#[derive(Debug)]
pub struct Engine {
    workers: Workers,
    cache: Cache,
    identity: OnceLock<Identity>,
    wrappers_uncacheable_reason: OnceLock<Option<String>>,
    pub(crate) recent_headers: RecentHeaders,
}

/// Where a result came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CacheStatus {
    /// From the cache, with no LLVM involved.
    Hit,
    /// It was compiled, since the cache did not have it.
    Miss,
    /// It was compiled, and there is no cache.
    Off,
}

/// What to look up, and how.
pub struct Lookup<'a> {
    /// Its toolchain is filled in by the engine.
    pub key: Key,
    /// Whether to say why it is a miss.
    pub explain: bool,
    /// It bounds the wait for another thread, as well as the jobs.
    pub budget: &'a Budget,
}

/// A result that has just been computed.
pub struct Fresh<T, D> {
    /// The result.
    pub value: T,
    /// What it depends on beyond its key.
    pub dependencies: D,
    /// Why that may not be all, so that it is not stored.
    pub uncacheable_reason: Option<String>,
}

/// What [`Engine::cached`] gives.
#[derive(Debug)]
pub struct Cached<T, D> {
    /// The result.
    pub value: T,
    /// What it depends on beyond its key.
    pub dependencies: D,
    /// Where it came from.
    pub status: CacheStatus,
    /// Why it was a miss, if that was asked for.
    pub miss_reason: Option<String>,
}

/// The result of one job, through the cache.
pub type CachedJob<T> = Cached<Done<T>, InputFiles>;

impl Engine {
    /// Nothing is started or opened until it is needed.
    pub fn new(toolchain: Toolchain, cache: Cache) -> Self {
        let (identity, wrappers_uncacheable_reason, recent_headers) = Default::default();
        Self {
            workers: Workers::new(toolchain),
            cache,
            identity,
            wrappers_uncacheable_reason,
            recent_headers,
        }
    }

    /// For jobs that are not worth caching.
    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    /// The toolchain.
    pub fn toolchain(&self) -> &Toolchain {
        self.workers.toolchain()
    }

    /// The toolchain's files.
    pub fn installation(&self) -> &Installation {
        self.workers.installation()
    }

    /// The cache.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Runs a job whose relative paths start at `directory`, and records the files that it used.
    pub fn run_recorded<J: Job + Clone>(
        &self,
        job: J,
        directory: &Path,
        budget: &Budget,
    ) -> Result<(Done<J::Output>, InputFiles), JobError> {
        let run = |job| {
            let mut done = self.workers.run_within(job, budget)?;
            let inputs = std::mem::take(&mut done.inputs);
            let files =
                InputFiles::record(inputs, &done.log, directory, &self.installation().resources);
            Ok::<_, JobError>((done, files))
        };
        let again = (!self.cache.is_off()).then(|| job.clone());
        let (mut done, mut files) = run(job)?;
        // A file that was saved just before cannot be told from one that was saved meanwhile.
        if let Some(job) = again.filter(|_| files.was_changing) {
            thread::sleep(FileStamp::TICK);
            (done, files) = run(job)?;
        }
        let of_wrapper = || self.installation().uncacheable_reason();
        let of_wrapper = self.wrappers_uncacheable_reason.get_or_init(of_wrapper).clone();
        files.uncacheable_reason = of_wrapper.or(files.uncacheable_reason);
        Ok((done, files))
    }

    /// How the files differ from those of a job that ran in `directory`, if they do.
    pub fn change(&self, files: &InputFiles, directory: &Path) -> Option<String> {
        let mut now = FileHashes::new(directory, KnownHashes::default());
        files.change(&mut now, &self.installation().resources)
    }

    /// Like [`run_recorded`](Self::run_recorded), through the cache.
    pub fn run_cached<J: Job + Clone>(
        &self,
        lookup: Lookup<'_>,
        job: J,
        directory: &Path,
        uncacheable_reason: Option<String>,
    ) -> Result<CachedJob<J::Output>, JobError> {
        let budget = lookup.budget;
        self.cached(
            lookup,
            |files| self.change(files, directory),
            || {
                let (value, mut dependencies) = self.run_recorded(job, directory, budget)?;
                let uncacheable_reason = uncacheable_reason.or(dependencies.uncacheable_reason);
                dependencies.uncacheable_reason = uncacheable_reason.clone();
                Ok(Fresh { value, dependencies, uncacheable_reason })
            },
        )
    }

    /// Gives the stored result, or else computes and stores it. `change` says how the world differs
    /// from some stored dependencies, if it does. Errors are never stored.
    pub fn cached<T: Wire, D: Serialize + DeserializeOwned, E>(
        &self,
        Lookup { mut key, explain, budget }: Lookup<'_>,
        change: impl Fn(&D) -> Option<String>,
        compute: impl FnOnce() -> Result<Fresh<T, D>, E>,
    ) -> Result<Cached<T, D>, E> {
        if self.cache.is_off() {
            let Fresh { value, dependencies, .. } = compute()?;
            let miss_reason = explain.then(|| "the cache is off".into());
            return Ok(Cached { value, dependencies, status: CacheStatus::Off, miss_reason });
        }
        let identity = self.identity(budget);
        key.toolchain = identity.hash.to_string();
        key.inputs.push((UKFORGE.into(), identity.ukforge.to_string()));
        let mut changed = None;
        let mut accept = |entry: &Entry| {
            let dependencies = postcard::from_bytes(&entry.dependencies).ok()?;
            if let Some(how) = change(&dependencies) {
                changed.get_or_insert(how);
                return None;
            }
            let value = T::decode(&mut entry.payload.as_slice())?;
            Some(Cached { value, dependencies, status: CacheStatus::Hit, miss_reason: None })
        };

        let flight = flight::join(&key);
        if let Some(hit) = self.cache.get(&key, &mut accept) {
            return Ok(hit);
        }
        let turn = flight.wait_for_turn(budget);
        if let Some(hit) = turn.result().as_ref().and_then(&mut accept) {
            return Ok(hit);
        }
        let mut miss_reason =
            explain.then(|| changed.unwrap_or_else(|| self.explain_absence(&key)));
        let fresh = compute()?;
        match self.entry(key, identity, &fresh) {
            Ok(entry) => {
                *turn.result() = Some(entry.clone());
                self.cache.put(entry);
            }
            Err(reason) => {
                miss_reason = explain.then(|| format!("it is not stored, since {reason}"))
            }
        }
        let Fresh { value, dependencies, .. } = fresh;
        Ok(Cached { value, dependencies, status: CacheStatus::Miss, miss_reason })
    }

    /// Threads take turns in a flight, since a fork would never see a `OnceLock` finish.
    fn identity(&self, budget: &Budget) -> &Identity {
        if self.identity.get().is_none() {
            let flight = flight::join(&Key::default());
            let _turn = flight.wait_for_turn(budget);
            if let Some(identity) = self.identity.get() {
                return identity;
            }
            let _ = self.identity.set(Identity::of(self.installation(), &self.cache));
        }
        self.identity.wait()
    }

    fn entry<T: Wire, D: Serialize>(
        &self,
        key: Key,
        identity: &Identity,
        fresh: &Fresh<T, D>,
    ) -> Result<Entry, String> {
        if let Some(reason) = &fresh.uncacheable_reason {
            return Err(reason.clone());
        } else if !identity.still_holds(self.installation()) {
            return Err("the toolchain has changed while this program ran".into());
        }
        let dependencies = postcard::to_allocvec(&fresh.dependencies).map_err(|e| e.to_string())?;
        let version = self.workers.llvm_version().map(|own| own.to_string()).unwrap_or_default();
        let provenance =
            Provenance { version, path: self.toolchain().clang().display().to_string() };
        let mut payload = Vec::new();
        fresh.value.encode(&mut payload);
        Ok(Entry { key, provenance, dependencies, payload })
    }

    fn explain_absence(&self, key: &Key) -> String {
        let ukforge = |key: &Key| key.inputs.iter().find(|(label, _)| label == UKFORGE).cloned();
        match self.cache.nearest_key(key).filter(|nearest| nearest != key) {
            None => format!("nothing is stored for `{}`", key.name),
            // The other parts of a key follow from these two, and would only seem to differ.
            Some(nearest) if ukforge(&nearest) != ukforge(key) => format!("{UKFORGE} has changed"),
            Some(nearest) if nearest.device != key.device => {
                format!("the target was {}", nearest.device)
            }
            Some(nearest) => key.differences(&nearest).join("; "),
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
