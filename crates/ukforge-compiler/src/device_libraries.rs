//! Finds ROCm's device libraries, for kernels that call into them.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use ukforge_engine::Hash;
use ukforge_llvm::{Toolchain, job::NamedModule};
use ukforge_toc::{Target, WaveSize};

use crate::options::Settings;

/// Where the libraries are below a ROCm root, or below LLVM's.
const BELOW_ROOT: [&str; 3] = ["amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/llvm/amdgcn/bitcode"];
const USUAL_ROOTS: [&str; 4] = [
    "/opt/rocm",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64/rocm/llvm",
];

/// The library that defines `symbol`, if it is one of ROCm's.
pub(crate) fn library_of(symbol: &str) -> Option<&'static str> {
    // Clang's builtins read this one, and the link defines it.
    if symbol == "__oclc_ABI_version" {
        return None;
    }
    let libraries = [
        ("__ocml_", "ocml.bc"),
        ("__ockl_", "ockl.bc"),
        ("__oclc_ISA_", "oclc_isa_version_*.bc"),
        ("__oclc_", "oclc_*.bc"),
    ];
    libraries.iter().find(|(prefix, _)| symbol.starts_with(prefix)).map(|&(_, library)| library)
}

/// The libraries in link order, and then the modules that set their modes. Empty if there are none.
pub(crate) fn load(settings: &Settings, toolchain: &Toolchain) -> Vec<NamedModule> {
    let Some(folder) =
        folders(settings, toolchain).into_iter().find(|folder| folder.join("ocml.bc").is_file())
    else {
        return Vec::new();
    };
    let read = |name: String| {
        let bytes = fs::read(folder.join(&name)).ok()?;
        Some(NamedModule { name, bytes, name_expressions: Vec::new() })
    };
    // Releases differ in which modes they have. One that is needed and absent shows as undefined.
    file_names(settings.target, &settings.clang_flags).into_iter().filter_map(read).collect()
}

pub(crate) fn hash(libraries: &[NamedModule]) -> Hash {
    Hash::of_parts(libraries.iter().map(|library| Hash::of(&library.bytes).0))
}

/// A place that the user names is the only one.
fn folders(settings: &Settings, toolchain: &Toolchain) -> Vec<PathBuf> {
    let below = |root: &Path| BELOW_ROOT.map(|folder| root.join(folder));
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let named = |folder: Option<PathBuf>, root: Option<PathBuf>| {
        folder.map(|folder| vec![folder]).or_else(|| Some(below(&root?).into()))
    };
    named(settings.device_library_path.clone(), settings.rocm_path.clone())
        .or_else(|| named(variable("HIP_DEVICE_LIB_PATH"), variable("ROCM_PATH")))
        .unwrap_or_else(|| {
            let resources = toolchain.resource_dir();
            let own = [resources.join("lib")]
                .into_iter()
                .chain(resources.ancestors().skip(2).take(2).map(Path::to_owned));
            own.chain(USUAL_ROOTS.map(PathBuf::from)).flat_map(|root| below(&root)).collect()
        })
}

fn file_names(target: Target, flags: &[String]) -> Vec<String> {
    // The last of `-fname` and `-fno-name` counts.
    let setting = |names: &[&str]| {
        flags.iter().rev().find_map(|flag| {
            let flag = if flag == "-Ofast" { "fast-math" } else { flag.strip_prefix("-f")? };
            let name = flag.trim_start_matches("no-");
            names.contains(&name).then_some(name == flag)
        })
    };
    let has = |names: &[&str]| setting(names) == Some(true);
    let modes = [
        ("finite_only", has(&["fast-math", "finite-math-only"])),
        ("unsafe_math", has(&["fast-math", "unsafe-math-optimizations"])),
        ("daz_opt", has(&["gpu-flush-denormals-to-zero"])),
        (
            "correctly_rounded_sqrt",
            setting(&["hip-fp32-correctly-rounded-divide-sqrt"]) != Some(false),
        ),
        ("wavefrontsize64", target.wave_size() == WaveSize::Wave64),
    ];
    let modes = modes.map(|(mode, on)| format!("oclc_{mode}_{}.bc", if on { "on" } else { "off" }));
    let isa = format!("oclc_isa_version_{}.bc", target.arch().name().trim_start_matches("gfx"));
    ["ocml.bc".into(), "ockl.bc".into(), isa].into_iter().chain(modes).collect()
}
