//! Turns a manifest and its sources into compilations.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    path::{self, PathBuf},
    sync::Arc,
};

use ukforge_engine::{Cache, Engine, Hash, device_headers_hash, recipe_inputs};
use ukforge_llvm::{
    DeviceLibraries, LibrarySearch, Toolchain, WORKER_HASH,
    job::{Language, Recipe},
    ukernel_arguments,
};
use ukforge_toc::{Arch, ArchSet, Target};

use crate::{
    Build,
    bounds::Bounds,
    error::{Error, Result, cannot},
    manifest::{ArchEntry, Layers, Manifest},
    sources::Sources,
};

#[derive(Default)]
pub(crate) struct Plan {
    /// The manifest's folder, in which clang runs, so that it sees relative paths only.
    pub(crate) root: PathBuf,
    /// By source, then by arch: a broken source then fails early.
    pub(crate) units: Vec<Unit>,
    /// One pool for each toolchain.
    pub(crate) pools: Vec<Engine>,
    pub(crate) pool_of_arch: Vec<(Arch, usize)>,
    /// For the archs that have them linked in.
    pub(crate) device_libraries: BTreeMap<Arch, DeviceLibraries>,
}

/// One source for one arch.
pub(crate) struct Unit {
    pub(crate) file: String,
    /// The file, and its group if it has one.
    pub(crate) label: String,
    pub(crate) setup: Arc<Setup>,
    /// Covers everything that decides the result, except the content of files.
    pub(crate) key: Hash,
}

/// How the sources of one group and language are built for one arch.
pub(crate) struct Setup {
    pub(crate) target: Target,
    /// What the manifest adds to ukforge's own.
    pub(crate) arguments: Vec<String>,
    pub(crate) recipe: Recipe,
    pub(crate) bounds: Bounds,
    /// An index into [`Plan::pools`].
    pub(crate) pool: usize,
}

impl Plan {
    pub(crate) fn new(
        build: &Build,
        manifest: &Manifest,
        sources: &Sources<'_>,
        archs: ArchSet,
        cache: &Cache,
    ) -> Result<Self> {
        let root = path::absolute(manifest.root()).map_err(cannot("find", manifest.root()))?;
        let mut plan = Self { root, ..Self::default() };
        let mut pool_by_name = HashMap::new();
        let mut entries = Vec::new();
        for entry in manifest.archs.iter().filter(|entry| archs.contains(entry.target.arch())) {
            if !pool_by_name.contains_key(&entry.toolchain) {
                pool_by_name.insert(&entry.toolchain, plan.pools.len());
                let toolchain = toolchain(manifest, entry, build.toolchain.as_ref())?;
                let toolchain =
                    if build.stateless { toolchain.without_building_a_shim() } else { toolchain };
                plan.pools.push(Engine::new(toolchain, cache.clone()));
            }
            entries.push((entry, pool_by_name[&entry.toolchain]));
        }
        plan.pool_of_arch.extend(entries.iter().map(|&(entry, pool)| (entry.target.arch(), pool)));
        let tool = format!("{} {WORKER_HASH} {}", env!("CARGO_PKG_VERSION"), device_headers_hash());
        let identity = |pool: &Engine| Hash::of_parts([&tool, &pool.toolchain().stamp()]);
        let identities: Vec<Hash> = plan.pools.iter().map(identity).collect();

        // Sources of one kind share their settings, and a build with nothing to do has no time to
        // work those out for each.
        let mut shared = HashMap::new();
        for &(ref file, group) in &sources.files {
            let language = Language::of(file.as_ref()).unwrap_or_default();
            let label =
                group.map_or_else(|| file.clone(), |g| format!("{file} (group {})", g.name));
            for &(entry, pool) in &entries {
                let arch = entry.target.arch();
                if group.and_then(|group| group.archs).is_some_and(|only| !only.contains(arch)) {
                    continue;
                }
                let setup =
                    match shared.entry((arch, group.map(|group| &group.name), language as u8)) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(place) => {
                            let setup =
                                plan.setup(Layers { manifest, entry, group }, language, pool)?;
                            let key = setup.key(identities[pool]);
                            place.insert((Arc::new(setup), key))
                        }
                    };
                let key = Hash::of_parts([file.as_bytes(), &setup.1.0]);
                let (file, label, setup) = (file.clone(), label.clone(), Arc::clone(&setup.0));
                plan.units.push(Unit { file, label, setup, key });
            }
        }
        Ok(plan)
    }

    fn setup(&mut self, layers: Layers<'_>, language: Language, pool: usize) -> Result<Setup> {
        let (target, arguments) = (layers.entry.target, layers.arguments());
        let mut recipe = layers.recipe(language);
        if layers.narrowest(|layer| layer.links_device_libraries) == Some(true) {
            let (search, arch) = (LibrarySearch::default(), target.arch());
            let found = search.find(self.pools[pool].toolchain(), arch);
            let found = found.filter(|found| found.know_arch).ok_or_else(|| {
                let (manifest, advice) = (layers.manifest.path.clone(), search.advice(arch));
                Error::NoDeviceLibraries { manifest, arch, advice }
            })?;
            recipe.libraries = found.load(target, &arguments);
            self.device_libraries.insert(arch, found);
        }
        Ok(Setup { target, arguments, recipe, bounds: layers.bounds(), pool })
    }
}

impl Setup {
    /// Covers all of it that decides a result. `identity` is that of ukforge and the toolchain.
    fn key(&self, identity: Hash) -> Hash {
        let own = ukernel_arguments(self.recipe.language, self.target);
        let recipe = recipe_inputs(&self.recipe).map(|(_, value)| value);
        // What passed under other limits has to be checked again.
        let limits = format!("{:?}", self.bounds.limits);
        let parts = own.iter().chain(&self.arguments).chain(&recipe).chain([&limits]);
        Hash::of_parts(parts.map(String::as_bytes).chain([identity.0.as_slice()]))
    }
}

/// The arch's own choice, the caller's, the environment's, the manifest's, or the newest.
fn toolchain(
    manifest: &Manifest,
    entry: &ArchEntry,
    default: Option<&Toolchain>,
) -> Result<Toolchain> {
    let named = |name: &String| {
        if name.contains('/') {
            Toolchain::named(manifest.root().join(name))
        } else {
            Toolchain::named(name)
        }
    };
    let chosen = entry.toolchain.as_ref().map(named);
    let chosen = chosen.or_else(|| default.cloned().map(Ok)).or_else(Toolchain::from_env);
    Ok(chosen.or_else(|| manifest.toolchain.as_ref().map(named)).unwrap_or_else(Toolchain::find)?)
}
