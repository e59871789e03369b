//! Finds the hipRTC that the program would have used, without loading it.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use ukforge_llvm::HIPRTC_BUILTINS;

use crate::ffi::own_path;

const OWN_NAME: &str = "libukforge_hiprtc.so";
const USUAL_FOLDERS: [&str; 5] = [
    "/opt/rocm/lib",
    "/usr/lib64",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib",
];

/// The real hipRTC.
pub(crate) struct Installed {
    pub(crate) library: PathBuf,
    /// The root of its ROCm, if the library that holds its header is beside it.
    pub(crate) root: Option<PathBuf>,
}

impl Installed {
    /// A ROCm that the process has loaded comes first, and then the dynamic loader's own order.
    pub(crate) fn find() -> Option<Self> {
        let named = |variable| env::var_os(variable).filter(|value| !value.is_empty());
        let search_path = named("LD_LIBRARY_PATH").unwrap_or_default();
        let roots = ["ROCM_PATH", "CONDA_PREFIX"].into_iter().filter_map(named);
        (loaded_folders().into_iter())
            .chain(env::split_paths(&search_path).filter(|folder| folder.is_dir()))
            .chain(roots.map(|root| Path::new(&root).join("lib")))
            .chain(USUAL_FOLDERS.map(PathBuf::from))
            .find_map(|folder| Self::in_folder(&folder))
    }

    fn in_folder(folder: &Path) -> Option<Self> {
        let own = own_path().and_then(|path| path.canonicalize().ok());
        let is_real = |path: &PathBuf| !path.ends_with(OWN_NAME) && Some(path) != own.as_ref();
        let library = files(folder, "libhiprtc.so*").find(is_real)?;
        let folder = library.parent()?;
        let is_of_libraries = |path: &&Path| path.ends_with("lib") || path.ends_with("lib64");
        let root = folder.ancestors().take(2).find(is_of_libraries).and_then(Path::parent);
        let has_header = files(folder, HIPRTC_BUILTINS).next().is_some();
        Some(Self { root: has_header.then(|| root.unwrap_or(folder).to_owned()), library })
    }
}

/// The real paths of what matches `pattern`.
fn files(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    let matches = glob::glob(&pattern).into_iter().flatten().flatten();
    matches.filter_map(|path| path.canonicalize().ok())
}

fn loaded_folders() -> Vec<PathBuf> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let lines =
        maps.lines().filter(|line| line.contains("/libhiprtc.") || line.contains("/libamdhip64."));
    let mut folders: Vec<PathBuf> = lines
        .filter_map(|line| Some(Path::new(&line[line.find('/')?..]).parent()?.into()))
        .collect();
    folders.dedup();
    folders
}
