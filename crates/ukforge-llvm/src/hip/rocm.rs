//! Finds an installed HIP release: its version, its include folder and hipRTC's header.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use object::{Object, ObjectSection, ObjectSymbol};

use crate::{device_libraries::matching, environment::variable};

/// The names of the library that holds hipRTC's header.
pub const HIPRTC_BUILTINS: &str = "libhiprtc-builtins.so*";
const LIBRARY_FOLDERS: [&str; 4] = ["lib", "lib64", "lib/*-linux-gnu", "."];
const RUNTIME_HEADER: &str = "include/hip/hip_runtime.h";
const VERSION_HEADER: &str = "include/hip/hip_version.h";

/// One installation of HIP.
#[derive(Debug)]
pub struct Release {
    /// The folder that holds `include` and `lib`.
    pub root: PathBuf,
    /// HIP's major, minor and patch version.
    pub version: [u32; 3],
    /// hipRTC's header, if that was asked for.
    pub(super) hiprtc_header: Vec<u8>,
}

impl Release {
    pub(super) fn with_hiprtc(named: Option<&Path>) -> Result<Self, String> {
        let (root, library) = search(named, "hiprtc", "libhiprtc-builtins.so", |root| {
            let mut patterns = LIBRARY_FOLDERS.iter().map(|own| format!("{own}/{HIPRTC_BUILTINS}"));
            patterns.find_map(|pattern| matching(root, &pattern).first()?.canonicalize().ok())
        })?;
        let name = library.display();
        let bytes = fs::read(&library).map_err(|cause| format!("cannot read {name}: {cause}"))?;
        let header = header_in(&bytes)
            .ok_or_else(|| format!("{name} does not hold hipRTC's header; install ROCm again"))?;
        // A file's name may end in ROCm's build number, so the header is asked first.
        let version = declared_version(&root).or_else(|| version_in_name(&library));
        let version = version.ok_or_else(|| no_version(&root))?;
        Ok(Self { root, version, hiprtc_header: header.to_vec() })
    }

    pub(super) fn with_includes(named: Option<&Path>) -> Result<Self, String> {
        let has_header = |root: &Path| root.join(RUNTIME_HEADER).is_file().then_some(());
        let (root, ()) = search(named, "rocm", RUNTIME_HEADER, has_header)?;
        let version = declared_version(&root).ok_or_else(|| no_version(&root))?;
        Ok(Self { root, version, hiprtc_header: Vec::new() })
    }

    pub(super) fn identity(&self) -> String {
        let header = blake3::hash(&self.hiprtc_header);
        format!("{:?} in {}, with the header {header}", self.version, self.root.display())
    }
}

/// The first root in which `find` finds `what`. A root that is named is the only one.
fn search<T>(
    named: Option<&Path>,
    choice: &str,
    what: &str,
    find: impl Fn(&Path) -> Option<T>,
) -> Result<(PathBuf, T), String> {
    let roots: Vec<PathBuf> = match named.map(Path::to_owned).or_else(|| variable("ROCM_PATH")) {
        Some(root) => vec![root],
        None => variable("CONDA_PREFIX")
            .into_iter()
            .chain(["/opt/rocm".into(), "/usr".into()])
            .collect(),
    };
    let found = roots.iter().find_map(|root| Some((path::absolute(root).ok()?, find(root)?)));
    found.ok_or_else(|| {
        let searched: Vec<_> = roots.iter().map(|root| root.to_string_lossy()).collect();
        format!(
            "`--hip {choice}` needs ROCm's {what}, which is not in {}; name the root of yours \
             with `--rocm-path=` or ROCM_PATH, or use `--hip builtin`",
            searched.join(" or ")
        )
    })
}

/// The library is read, not loaded, so it may be for any host.
fn header_in(library: &[u8]) -> Option<&[u8]> {
    let file = object::File::parse(library).ok()?;
    let bytes_at = |name: &str, size: u64| {
        let symbol = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(name))?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        section.data_range(symbol.address(), size).ok()?
    };
    let size = u32::from_le_bytes(bytes_at("__hipRTC_header_size", 4)?.try_into().ok()?);
    bytes_at("__hipRTC_header", size.into())
}

fn declared_version(root: &Path) -> Option<[u32; 3]> {
    let text = fs::read_to_string(root.join(VERSION_HEADER)).ok()?;
    let number = |part| {
        let (_, rest) = text.split_once(&format!("#define HIP_VERSION_{part}"))?;
        rest.split_whitespace().next()?.parse().ok()
    };
    Some([number("MAJOR")?, number("MINOR")?, number("PATCH")?])
}

/// Such as `libhiprtc-builtins.so.6.3.42134-9a63ab0`.
fn version_in_name(library: &Path) -> Option<[u32; 3]> {
    let (_, version) = library.file_name()?.to_str()?.split_once(".so.")?;
    let mut numbers = version.split(['.', '-']).map_while(|number| number.parse().ok());
    Some([numbers.next()?, numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)])
}

fn no_version(root: &Path) -> String {
    format!("cannot tell HIP's version, since {} is missing", root.join(VERSION_HEADER).display())
}

/// Clang takes the C++ library of the newest GCC, and finds that by listing folders.
pub(super) fn installed_gccs() -> String {
    let patterns = ["usr/lib/gcc/*/*", "usr/lib64/gcc/*/*", "usr/lib/gcc-cross/*/*", "opt/rh/*"];
    format!("{:?}", patterns.map(|pattern| matching("/".as_ref(), pattern)))
}
