//! A build from start to end.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
    num::NonZeroUsize,
    path::PathBuf,
    time::{Duration, Instant},
};

use ukforge_engine::{Cache, FileHashes, Hash, device_headers_hash, sort_and_check};
use ukforge_llvm::{DeviceLibraries, Resource, Toolchain};
use ukforge_toc::{Arch, Target};

use crate::{
    ArchReport, Emit, Event, Report,
    bounds::Bounds,
    catalog::{self, Catalog},
    compile::compile,
    emit,
    error::{Error, Result, bad_symbol},
    family,
    manifest::Manifest,
    output::{Ledger, Transaction},
    report::{Cost, Outcome},
    state::{Record, Records, State, are_intact},
    summary,
    workload::{Unit, Workload},
};

/// What to build, and where to.
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    pub(crate) manifest: PathBuf,
    pub(crate) out: Option<PathBuf>,
    pub(crate) jobs: Option<NonZeroUsize>,
    pub(crate) jobserver: Option<jobserver::Client>,
    pub(crate) archs: Vec<Arch>,
    pub(crate) added_archs: Vec<Target>,
    pub(crate) sources: Vec<String>,
    pub(crate) left_out: BTreeSet<String>,
    pub(crate) stateless: bool,
    pub(crate) cache: Option<Cache>,
    pub(crate) explain_misses: bool,
    pub(crate) emit: BTreeSet<Emit>,
    pub(crate) toolchain: Option<Toolchain>,
    pub(crate) line_tables: bool,
    pub(crate) allows_printf: bool,
    pub(crate) bounds: Bounds,
    pub(crate) max_total_memory: Option<u64>,
    pub(crate) keep_going: bool,
}

impl Build {
    /// Builds bitcode for every arch in `manifest`, into `ukforge-out` beside it, on all cores.
    pub fn new(manifest: impl Into<PathBuf>) -> Self {
        Self {
            manifest: manifest.into(),
            out: None,
            jobs: None,
            jobserver: None,
            archs: Vec::new(),
            added_archs: Vec::new(),
            sources: Vec::new(),
            left_out: BTreeSet::new(),
            stateless: false,
            cache: None,
            explain_misses: false,
            emit: BTreeSet::from([Emit::Bitcode]),
            toolchain: None,
            line_tables: false,
            allows_printf: false,
            bounds: Bounds::default(),
            max_total_memory: None,
            keep_going: false,
        }
    }

    /// Writes into `folder`. Other files in it are left alone.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: Some(folder.into()), ..self }
    }

    /// Builds only these of the manifest's archs. The outputs of the others stay as they are.
    pub fn archs(mut self, archs: impl IntoIterator<Item = Arch>) -> Self {
        self.archs.extend(archs);
        self
    }

    /// Acts as if the manifest also listed these, with default settings. One that it lists already
    /// keeps its own.
    pub fn add_archs(mut self, targets: impl IntoIterator<Item = Target>) -> Self {
        self.added_archs.extend(targets);
        self
    }

    /// Builds as if these were the only sources, for a later [`merge`](Self::merge). They are
    /// relative to the manifest, and the others need not exist.
    pub fn sources(mut self, sources: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.sources.extend(sources.into_iter().map(Into::into));
        self
    }

    /// Leaves out these families. A family is the ukernels of one source, and has its name with no
    /// folder or extension, such as `softmax`.
    pub fn without(mut self, families: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.left_out.extend(families.into_iter().map(|name| family::of_source(name.as_ref())));
        self
    }

    /// Leaves nothing in the output folder that differs between machines, for build systems that
    /// cache it. The next build there starts afresh.
    pub fn stateless(self) -> Self {
        Self { stateless: true, ..self }
    }

    /// Writes this form of output too.
    pub fn emit(mut self, form: Emit) -> Self {
        self.emit.insert(form);
        self
    }

    /// Runs at most this many compilations at once.
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Stops a compilation that takes longer than this, whatever the manifest says. The default is
    /// 30 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.bounds.timeout = Some(timeout);
        self
    }

    /// Likewise stops a compilation whose processes hold more than this. The default is 16 GiB.
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.bounds.max_memory = Some(bytes);
        self
    }

    /// Fails if a ukernel takes more than `max`, whatever the manifest says. It is measured inlined
    /// into a kernel that only calls it, with arguments that LLVM cannot know.
    pub fn limit(mut self, resource: Resource, max: u64) -> Self {
        self.bounds.limits.set(resource, max);
        self
    }

    /// Keeps all workers together under this, as well as under what the system has available.
    /// `u64::MAX` turns both off.
    pub fn max_total_memory(self, bytes: u64) -> Self {
        Self { max_total_memory: Some(bytes), ..self }
    }

    /// Runs the other compilations after one has failed, so that they are cached and every error is
    /// reported. The output still does not change.
    pub fn keep_going(self) -> Self {
        Self { keep_going: true, ..self }
    }

    /// Uses `toolchain` for the archs that name none of their own.
    pub fn toolchain(self, toolchain: Toolchain) -> Self {
        Self { toolchain: Some(toolchain), ..self }
    }

    /// Uses `cache`. The default is [`Cache::from_env`], or for a build script or a
    /// [`stateless`](Self::stateless) build, [`Cache::from_env_if_named`].
    pub fn cache(self, cache: Cache) -> Self {
        Self { cache: Some(cache), ..self }
    }

    /// Says in each [`Event::Finished`] why the cache did not have the result. Finding that out
    /// reads the whole cache.
    pub fn explain_misses(self) -> Self {
        Self { explain_misses: true, ..self }
    }

    /// Keeps source lines in the bitcode, so that the simulator can name the line of a fault.
    pub fn line_tables(self) -> Self {
        Self { line_tables: true, ..self }
    }

    /// Brings the output up to date.
    pub fn run(&self) -> Result<Report> {
        self.run_with(|_| {})
    }

    /// Like [`run`](Self::run), and tells `observe` how it goes, on the calling thread.
    pub fn run_with(&self, mut observe: impl FnMut(Event<'_>)) -> Result<Report> {
        let start = Instant::now();
        let default_cache = if self.stateless { Cache::from_env_if_named } else { Cache::from_env };
        let cache = self.cache.clone().unwrap_or_else(default_cache);
        let work = Workload::new(self, &cache, |message| observe(Event::Warning { message }))?;

        let (out, key) = (self.out_folder(), summary::key(self, &work));
        let unchanged = key.and_then(|key| summary::if_unchanged(&out, &work.root, key));
        let Outcome { archs, read, changed_files } = match unchanged {
            Some(outcome) => {
                observe(Event::Planned { compilations: 0 });
                outcome
            }
            None => self.update(&work, &cache, key, observe)?,
        };
        let watched = watched_paths(&work, &read);
        Ok(Report { out, archs, changed_files, elapsed: start.elapsed(), watched })
    }

    /// Compiles what is stale, and commits the outputs. `key` is for the summary that it leaves.
    fn update(
        &self,
        work: &Workload,
        cache: &Cache,
        key: Option<Hash>,
        mut observe: impl FnMut(Event<'_>),
    ) -> Result<Outcome> {
        let (out, manifest) = (self.out_folder(), &work.manifest);
        let (mut transaction, State { mut records, inputs, .. }) =
            Transaction::begin(&out, || observe(Event::Waiting { folder: &out }))?;
        let mut inputs = FileHashes::new(&work.root, inputs);
        let stale = stale_units(work, &records, &mut inputs, &mut transaction.hashes);
        observe(Event::Planned { compilations: stale.len() });
        let batch = cache.batch();
        let compiled = compile(self, work, &stale, &mut transaction, &mut observe);
        drop(batch);
        if let Some(message) = (!stale.is_empty()).then(|| cache.take_warning()).flatten() {
            observe(Event::Warning { message: &message });
        }
        let (compiled, costs): (Vec<Record>, Vec<Cost>) = compiled?.into_iter().unzip();
        records.extend(stale.iter().map(|unit| unit.key).zip(compiled));

        let catalog = catalog(work, &records, &mut transaction)?;
        let read = input_hashes(work, &records, &mut inputs);
        let names: Vec<String> = read.keys().cloned().collect();
        transaction.protect(read.keys().map(|name| work.root.join(name)));
        // Archs that were passed over may be stale or missing, so only a whole build vouches.
        if manifest.passed_over().is_empty() {
            transaction.next.inputs = read;
        }
        emit::stage(&self.emit, manifest, &catalog, &mut transaction)?;
        let changed_files = transaction.commit()?;
        let tables = catalog.archs.iter().filter(|table| manifest.selected.contains(table.arch()));
        let archs = tables.map(|table| ArchReport::new(table, &costs)).collect();
        let outcome = Outcome { archs, read: names, changed_files };

        // A compilation whose inputs are not all known is stale again at once.
        if let Some(key) = key
            && stale_units(work, &records, &mut inputs, &mut transaction.hashes).is_empty()
        {
            summary::save(&out, key, &outcome, &inputs, &transaction.hashes);
        }
        if self.stateless {
            transaction.leave_no_state();
        } else if !stale.is_empty() || inputs.has_learnt() || transaction.hashes.has_learnt() {
            forget_unused(&mut records, work);
            transaction.save_state(records, inputs);
        }
        Ok(outcome)
    }

    pub(crate) fn out_folder(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| self.manifest.with_file_name("ukforge-out"))
    }

    /// Lets ukernels leave `printf` undefined, since `ukforge test` defines it.
    #[doc(hidden)]
    pub fn allow_printf(self) -> Self {
        Self { allows_printf: true, ..self }
    }

    /// The manifest, with what the caller has asked for.
    pub(crate) fn load_manifest(&self) -> Result<Manifest> {
        let mut manifest = Manifest::load(&self.manifest)?;
        self.added_archs.iter().for_each(|&target| manifest.add_arch(target));
        manifest.overrides = self.bounds.clone();
        manifest.line_tables = self.line_tables;
        if self.line_tables {
            manifest.settings.flags.push("-gline-tables-only".into());
        }
        if self.allows_printf {
            manifest.settings.external.push("printf".into());
        }
        let listed = manifest.arch_set();
        if let Some(&arch) = self.archs.iter().find(|&&arch| !listed.contains(arch)) {
            return Err(Error::ArchNotListed { manifest: self.manifest.clone(), arch, listed });
        }
        manifest.selected =
            if self.archs.is_empty() { listed } else { self.archs.iter().copied().collect() };
        Ok(manifest)
    }
}

fn stale_units<'a>(
    work: &'a Workload,
    records: &Records,
    inputs: &mut FileHashes,
    outputs: &mut FileHashes,
) -> Vec<&'a Unit> {
    let is_stale = |unit: &&Unit| {
        let resources = &work.engines[unit.setup.engine].installation().resources;
        records.get(&unit.key).is_none_or(|record| {
            record.files.change(inputs, resources).is_some()
                || !are_intact(&record.entries, outputs)
        })
    };
    work.units.iter().filter(is_stale).collect()
}

/// New tables for the selected archs, and the last build's for the manifest's other archs.
fn catalog(work: &Workload, records: &Records, transaction: &mut Transaction) -> Result<Catalog> {
    let mut tables = work.manifest.empty_tables();
    for table in &mut tables {
        let arch = table.arch();
        let units = work.units.iter().filter(|unit| unit.setup.arch() == arch);
        for record in units.filter_map(|unit| records.get(&unit.key)) {
            table.ukernels.extend_from_slice(&record.entries);
            table.variables.extend_from_slice(&record.variables);
        }
        sort_and_check(table).map_err(bad_symbol)?;
    }
    let passed_over = work.manifest.passed_over();
    if !passed_over.is_empty() && transaction.previous.outputs.contains_key(catalog::FILE_NAME) {
        let path = transaction.root.join(catalog::FILE_NAME);
        let previous = fs::read(&path).ok().and_then(|json| Catalog::from_json(&json, &path).ok());
        for table in previous.into_iter().flat_map(|catalog| catalog.archs) {
            if are_intact(&table.ukernels, &mut transaction.hashes)
                && passed_over.contains(table.arch())
            {
                tables.push(table);
            }
        }
    }
    Ok(Catalog::new(tables))
}

fn input_hashes(
    work: &Workload,
    records: &Records,
    inputs: &mut FileHashes,
) -> BTreeMap<String, Hash> {
    let records = work.units.iter().filter_map(|unit| records.get(&unit.key));
    let read =
        records.flat_map(|record| record.files.read()).map(|(name, hash)| (name.into(), hash));
    let name = work.manifest.file_name();
    let manifest = inputs.get(&name).map(|hash| (name, hash));
    read.chain(manifest).chain([(Ledger::DEVICE_HEADERS.into(), device_headers_hash())]).collect()
}

/// Drops the records that no later build can use, so that the state does not grow.
fn forget_unused(records: &mut Records, work: &Workload) {
    let planned: HashSet<Hash> = work.units.iter().map(|unit| unit.key).collect();
    let passed_over = work.manifest.passed_over();
    records.retain(|key, record| {
        planned.contains(key) || passed_over.iter().any(|arch| arch.name() == record.arch)
    });
}

fn watched_paths(work: &Workload, inputs: &[String]) -> Vec<PathBuf> {
    let inputs = inputs.iter().filter(|name| *name != Ledger::DEVICE_HEADERS);
    let relative = inputs.chain(work.manifest.include_dirs());
    let toolchains = work.engines.iter().flat_map(|engine| engine.installation().files());
    relative
        .map(|path| work.manifest.root().join(path))
        .chain(work.sources.folders.iter().cloned())
        .chain(toolchains)
        .chain(work.device_libraries.values().flat_map(DeviceLibraries::files))
        .collect()
}
