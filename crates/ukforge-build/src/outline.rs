//! What a build would read and write, for build systems that must know before it runs.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use ukforge_engine::{Cache, Hash, toolchain_hash};
use ukforge_llvm::{DeviceLibraries, Toolchain};

use crate::{
    Build, Emit, Platform,
    emit::Names,
    error::Result,
    plan::Plan,
    sources::{self, Sources},
};

const FORMAT_VERSION: u32 = 1;

impl Build {
    /// The JSON of `ukforge plan`, which `docs/formats.md` describes. It compiles nothing.
    #[doc(hidden)]
    pub fn outline(&self) -> Result<Value> {
        let (manifest, selected) = self.load_manifest()?;
        let sources = Sources::find(&manifest, &self.sources)?;
        let plan = Plan::new(self, &manifest, &sources, selected, &Cache::off())?;
        let (headers, folders) = sources::headers_and_folders(&manifest, &sources)?;
        let toolchains: Vec<Value> =
            plan.pools.iter().map(|pool| toolchain(pool.toolchain())).collect();
        let names = Names { prefix: &manifest.c_prefix };
        let platform = self
            .emit
            .iter()
            .find_map(|form| if let Emit::C(platform) = form { Some(*platform) } else { None });
        let platform = platform.or(Platform::host().ok());

        let archs = plan.pool_of_arch.iter().map(|&(arch, pool)| {
            let units = plan.units.iter().filter(|unit| unit.setup.target.arch() == arch);
            json!({
                "arch": arch.name(),
                "sources": units.map(|unit| &unit.file).collect::<BTreeSet<_>>(),
                "toolchain": toolchains[pool],
                "device_libraries": plan.device_libraries.get(&arch).map(device_libraries),
                "c_header": names.arch_header(arch),
                "c_define": names.selector(arch),
                "c_library": platform.map(|platform| names.library(arch, platform)),
                "c_source": names.source_file(arch),
            })
        });
        Ok(json!({
            "version": FORMAT_VERSION,
            "archs": archs.collect::<Value>(),
            "headers": headers,
            "folders": folders,
            "c_prefix": manifest.c_prefix,
            "c_header": names.umbrella_header(),
        }))
    }
}

/// The hash is of content, so that machines with the same toolchain can share results.
fn toolchain(toolchain: &Toolchain) -> Value {
    let (files, hash) = (toolchain.files(), toolchain_hash(toolchain));
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    json!({ "clang": toolchain.clang().to_string_lossy(), "files": files, "blake3": hash })
}

fn device_libraries(libraries: &DeviceLibraries) -> Value {
    let files = libraries.files();
    let hash = Hash::of_parts(files.iter().filter_map(|file| Some(Hash::of_file(file)?.0)));
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    json!({ "folder": libraries.folder.to_string_lossy(), "files": files, "blake3": hash })
}
