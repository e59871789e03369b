//! Turns a manifest and its sources into units of work.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    path::{self, PathBuf},
    sync::Arc,
};

use ukforge_engine::{Cache, Engine, Hash, UkernelSettings, ukforge_hash};
use ukforge_llvm::{
    DeviceLibraries, LibrarySearch, Toolchain, job::Language, without_building_a_shim,
};
use ukforge_toc::Arch;

use crate::{
    Build,
    bounds::Bounds,
    error::{Error, Result, cannot},
    family,
    manifest::{ArchEntry, Layers, Manifest},
    sources::Sources,
};

/// All that a build has to bring up to date.
pub(crate) struct Workload {
    pub(crate) manifest: Manifest,
    pub(crate) sources: Sources,
    /// The manifest's folder, in which clang runs, so that it sees relative paths only.
    pub(crate) root: PathBuf,
    /// They are sorted by source and then by arch, so that a broken source fails early.
    pub(crate) units: Vec<Unit>,
    /// There is one for each toolchain.
    pub(crate) engines: Vec<Engine>,
    pub(crate) engine_of_arch: Vec<(Arch, usize)>,
    /// Only the archs that have them linked in are here.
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
    pub(crate) settings: UkernelSettings,
    pub(crate) bounds: Bounds,
    /// An index into [`Workload::engines`].
    pub(crate) engine: usize,
    /// Covers all of this that decides a result, and ukforge and the toolchain.
    key: Hash,
}

impl Workload {
    pub(crate) fn new(build: &Build, cache: &Cache, mut warn: impl FnMut(&str)) -> Result<Self> {
        let manifest = build.load_manifest()?;
        let mut sources = Sources::find(&manifest, &build.sources)?;
        let families = sources.files.iter().map(|(file, _)| family::of_source(file));
        family::check(&build.left_out, families.collect())?;
        sources.files.retain(|(file, _)| !build.left_out.contains(&family::of_source(file)));
        sources.warnings.iter().chain(&manifest.warnings()).for_each(|message| warn(message));
        let root = path::absolute(manifest.root()).map_err(cannot("find", manifest.root()))?;

        let (mut engines, mut engine_by_name, mut engine_of_arch) =
            (Vec::new(), HashMap::new(), Vec::new());
        for entry in manifest.selected_archs() {
            if !engine_by_name.contains_key(&entry.toolchain) {
                engine_by_name.insert(&entry.toolchain, engines.len());
                engines.push(Engine::new(toolchain(build, &manifest, entry)?, cache.clone()));
            }
            engine_of_arch.push((entry.target.arch(), engine_by_name[&entry.toolchain]));
        }
        let ukforge = ukforge_hash().to_string();
        let identity = |engine: &Engine| Hash::of_parts([&ukforge, &engine.installation().stamp()]);
        let identities: Vec<Hash> = engines.iter().map(identity).collect();

        // Sources of one kind share their settings, and a build with nothing to do has no time to
        // work those out for each.
        let (mut units, mut shared, mut device_libraries) =
            (Vec::new(), HashMap::new(), BTreeMap::new());
        for (file, group) in &sources.files {
            let (group, language) =
                (group.as_deref(), Language::of(file.as_ref()).unwrap_or_default());
            let label =
                group.map_or_else(|| file.clone(), |g| format!("{file} (group {})", g.name));
            for (entry, &(arch, engine)) in manifest.selected_archs().zip(&engine_of_arch) {
                if group.and_then(|group| group.archs).is_some_and(|only| !only.contains(arch)) {
                    continue;
                }
                let setup = match shared.entry((arch, group.map(|own| &own.name), language as u8)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(place) => {
                        let layers = Layers { manifest: &manifest, entry, group };
                        let (toolchain, bounds) = (engines[engine].toolchain(), layers.bounds());
                        let settings =
                            settings(layers, language, toolchain, &mut device_libraries)?;
                        let key = key(&settings, identities[engine]);
                        place.insert(Arc::new(Setup { settings, bounds, engine, key }))
                    }
                };
                let key = Hash::of_parts([file.as_bytes(), &setup.key.0]);
                let (file, label, setup) = (file.clone(), label.clone(), Arc::clone(setup));
                units.push(Unit { file, label, setup, key });
            }
        }
        Ok(Self { manifest, sources, root, units, engines, engine_of_arch, device_libraries })
    }
}

impl Setup {
    pub(crate) fn arch(&self) -> Arch {
        self.settings.target.arch()
    }
}

/// Notes in `device_libraries` those that the settings have linked in.
fn settings(
    layers: Layers<'_>,
    language: Language,
    toolchain: &Toolchain,
    device_libraries: &mut BTreeMap<Arch, DeviceLibraries>,
) -> Result<UkernelSettings> {
    let (target, flags) = (layers.entry.target, layers.arguments());
    let (arch, mut recipe) = (target.arch(), layers.recipe(language));
    if layers.narrowest(|layer| layer.links_device_libraries) == Some(true) {
        let search = LibrarySearch::default();
        let found = device_libraries.remove(&arch).or_else(|| search.find(toolchain, arch));
        let found = found.filter(|found| found.know_arch).ok_or_else(|| {
            let (manifest, advice) = (layers.manifest.path.clone(), search.advice(arch));
            Error::NoDeviceLibraries { manifest, arch, advice }
        })?;
        recipe.libraries = found.load(target, &flags);
        device_libraries.insert(arch, found);
    }
    Ok(UkernelSettings { target, flags, recipe, limits: layers.bounds().limits })
}

/// `identity` is that of ukforge and the toolchain.
fn key(settings: &UkernelSettings, identity: Hash) -> Hash {
    let UkernelSettings { target, flags, limits, .. } = settings;
    // What passed under other limits has to be checked again.
    let rest = format!("{target} {} {limits:?} {identity}", target.wave_size());
    let recipe = settings.key_inputs().map(|(_, value)| value);
    Hash::of_parts(flags.iter().chain(&recipe).chain([&rest]))
}

/// The arch's own choice, the caller's, the environment's, the manifest's, or the newest.
fn toolchain(build: &Build, manifest: &Manifest, entry: &ArchEntry) -> Result<Toolchain> {
    let named = |name: &String| {
        Toolchain::named(if name.contains('/') { manifest.root().join(name) } else { name.into() })
    };
    let chosen = entry.toolchain.as_ref().map(named);
    let chosen = chosen.or_else(|| build.toolchain.clone().map(Ok)).or_else(Toolchain::from_env);
    let chosen = chosen.or_else(|| manifest.toolchain.as_ref().map(named));
    let toolchain = chosen.unwrap_or_else(Toolchain::find)?;
    Ok(if build.stateless { without_building_a_shim(toolchain) } else { toolchain })
}
