//! Turns a manifest and its sources into compilations.

use std::{collections::HashMap, path, path::PathBuf};

use ukforge_engine::{Cache, Engine, Hash, device_headers_hash};
use ukforge_llvm::{Toolchain, WORKER_HASH, clang_arguments};
use ukforge_toc::{Arch, ArchSet, Target};

use crate::{
    bounds::Bounds,
    error::{Result, cannot},
    manifest::{ArchEntry, Group, Manifest},
    sources::{DEFAULT_FOLDER, Sources},
};

pub(crate) struct Plan {
    /// The manifest's folder, in which clang runs, so that it sees relative paths only.
    pub(crate) root: PathBuf,
    /// By source, then by arch: a broken source then fails early.
    pub(crate) units: Vec<Unit>,
    /// One pool for each toolchain.
    pub(crate) pools: Vec<Engine>,
    pub(crate) pool_of_arch: Vec<(Arch, usize)>,
}

/// One run of clang.
pub(crate) struct Unit {
    pub(crate) file: String,
    /// The file, and its group if it has one.
    pub(crate) label: String,
    pub(crate) target: Target,
    /// What the manifest adds to ukforge's own.
    pub(crate) arguments: Vec<String>,
    pub(crate) bounds: Bounds,
    /// An index into [`Plan::pools`].
    pub(crate) pool: usize,
    /// Covers everything that decides the result, except the content of files.
    pub(crate) key: Hash,
}

impl Plan {
    pub(crate) fn new(
        manifest: &Manifest,
        sources: &Sources<'_>,
        archs: ArchSet,
        default_toolchain: Option<&Toolchain>,
        cache: &Cache,
    ) -> Result<Self> {
        let root = path::absolute(manifest.root()).map_err(cannot("find", manifest.root()))?;
        let mut plan =
            Self { root, units: Vec::new(), pools: Vec::new(), pool_of_arch: Vec::new() };
        let mut pool_by_name = HashMap::new();
        let mut entries = Vec::new();
        for entry in manifest.archs.iter().filter(|entry| archs.contains(entry.target.arch())) {
            if !pool_by_name.contains_key(&entry.toolchain) {
                pool_by_name.insert(&entry.toolchain, plan.pools.len());
                plan.pools.push(Engine::new(
                    toolchain(manifest, entry, default_toolchain)?,
                    cache.clone(),
                ));
            }
            entries.push((entry, pool_by_name[&entry.toolchain]));
        }
        plan.pool_of_arch.extend(entries.iter().map(|&(entry, pool)| (entry.target.arch(), pool)));
        let tool = format!("{} {WORKER_HASH} {}", env!("CARGO_PKG_VERSION"), device_headers_hash());
        let identities: Vec<String> = plan.pools.iter().map(|p| p.toolchain().stamp()).collect();
        // A stamp has kilobytes, and hashing it for each unit would slow a build with nothing to do.
        let arch_key = |&(entry, pool): &(&ArchEntry, usize)| {
            let own = clang_arguments(entry.target);
            Hash::of_parts([&tool, &identities[pool]].into_iter().chain(&own))
        };
        let arch_keys: Vec<Hash> = entries.iter().map(arch_key).collect();

        for &(ref file, group) in &sources.files {
            let only = group.and_then(|group| group.archs);
            for (&(entry, pool), arch_key) in entries.iter().zip(&arch_keys) {
                if only.is_some_and(|only| !only.contains(entry.target.arch())) {
                    continue;
                }
                let arguments = arguments(manifest, entry, group);
                let narrower = [&entry.settings].into_iter().chain(group.map(|g| &g.settings));
                let bounds = narrower
                    .map(|layer| &layer.bounds)
                    .chain([&manifest.overrides])
                    .fold(manifest.settings.bounds.clone(), Bounds::overlaid);
                // What passed under other limits has to be checked again.
                let limits = (!bounds.limits.is_empty()).then(|| format!("{:?}", bounds.limits));
                let parts =
                    [file].into_iter().chain(&arguments).chain(&limits).map(String::as_bytes);
                let key = Hash::of_parts(parts.chain([arch_key.0.as_slice()]));
                let label =
                    group.map_or_else(|| file.clone(), |g| format!("{file} (group {})", g.name));
                let (file, target) = (file.clone(), entry.target);
                plan.units.push(Unit { file, label, target, arguments, bounds, pool, key });
            }
        }
        Ok(plan)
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

fn arguments(manifest: &Manifest, entry: &ArchEntry, group: Option<&Group>) -> Vec<String> {
    let layers =
        [&manifest.settings, &entry.settings].into_iter().chain(group.map(|g| &g.settings));
    let mut arguments = Vec::new();
    // The narrower setting wins: it comes first among folders, and last among the rest.
    let folders = layers.clone().rev().flat_map(|layer| &layer.include_dirs).map(String::as_str);
    arguments
        .extend(folders.chain([DEFAULT_FOLDER]).flat_map(|folder| ["-I".into(), folder.into()]));
    for layer in layers {
        for define in &layer.defines {
            let name = define.split('=').next().unwrap_or_default();
            arguments.extend([format!("-U{name}"), format!("-D{define}")]);
        }
        arguments.extend(layer.flags.iter().cloned());
    }
    arguments
}
