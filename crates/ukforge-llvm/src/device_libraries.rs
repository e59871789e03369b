//! Finds ROCm's device libraries, and defines the constants that configure them.

use std::{
    fs, iter,
    path::{Path, PathBuf},
    process::Command,
};

use ukforge_toc::{Arch, Target, WaveSize};
use ukforge_worker::protocol::NamedModule;

use crate::{
    Toolchain,
    environment::{find_program, output_of, user_folder, variable},
    parse_flags, switch,
};

/// In link order.
const FILES: [&str; 2] = ["ocml.bc", "ockl.bc"];
/// Where the libraries are below the root of ROCm, of LLVM or of a Python's packages.
const BELOW_ROOT: [&str; 7] = [
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/clang/*/amdgcn/bitcode",
    "lib/clang/*/lib/amdgcn/bitcode",
    "triton/backends/amd/lib",
    // Within that, `triton/backends/amd` is a root with HIP's headers.
    "lib",
];
const SYSTEM_ROOTS: [&str; 7] = [
    "/opt/rocm",
    "/opt/rocm/lib/llvm",
    "/usr/lib64/rocm/llvm",
    "/usr/lib/llvm-*",
    "/usr",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
];
/// conda-forge's release knows the archs of this LLVM.
const LLVM_OF_CONDA_RELEASE: u32 = 20;

/// The library that defines `symbol`, if it is one of ROCm's.
pub fn library_of(symbol: &str) -> Option<&'static str> {
    // Clang's builtins read this one, and the link defines it.
    if symbol == "__oclc_ABI_version" {
        return None;
    }
    let libraries = [
        ("__ocml_", "ocml.bc"),
        ("__ockl_", "ockl.bc"),
        // A buffered `printf` calls this.
        ("__printf_alloc", "ockl.bc"),
        ("__oclc_ISA_", "oclc_isa_version_*.bc"),
        ("__oclc_", "oclc_*.bc"),
    ];
    libraries.iter().find(|(prefix, _)| symbol.starts_with(prefix)).map(|&(_, library)| library)
}

/// The place that the user has named. It is then the only one that is searched.
#[derive(Clone, Debug, Default)]
pub struct LibrarySearch {
    /// The folder that holds `ocml.bc`.
    pub folder: Option<PathBuf>,
    /// The root of an installation.
    pub root: Option<PathBuf>,
    /// The ROCm that supplies HIP's headers. It comes first, and the usual places follow.
    pub beside_headers: Option<PathBuf>,
}

/// One release of the libraries, as found for one arch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceLibraries {
    /// Where they are.
    pub folder: PathBuf,
    /// If not, only the functions that do not ask for the arch can be linked.
    pub know_arch: bool,
}

impl LibrarySearch {
    /// The variables that stand for [`folder`](Self::folder) and [`root`](Self::root).
    pub const VARIABLES: [&str; 2] = ["HIP_DEVICE_LIB_PATH", "ROCM_PATH"];

    /// The first libraries that know `arch`, or else the first of all.
    pub fn find(&self, toolchain: &Toolchain, arch: Arch) -> Option<DeviceLibraries> {
        let mut first = None;
        for folder in self.folders(toolchain).filter(|folder| folder.join(FILES[0]).is_file()) {
            let found = DeviceLibraries { know_arch: knows(&folder, arch), folder };
            if found.know_arch {
                return Some(found);
            }
            first.get_or_insert(found);
        }
        first
    }

    /// How to get libraries that know `arch`.
    pub fn advice(&self, arch: Arch) -> String {
        let install = install_command(arch);
        let Some(place) = self.named_place() else {
            return format!("get them with `{install}`, or name the root of yours in ROCM_PATH");
        };
        format!(
            "only {} was searched, since it is named by a flag, ROCM_PATH or HIP_DEVICE_LIB_PATH; \
             name another place, or none and run `{install}`",
            place.folder.or(place.root).unwrap_or_default().display(),
        )
    }

    fn named_place(&self) -> Option<Self> {
        let [folder, root] = Self::VARIABLES.map(variable);
        // Such a root was named for its headers, and may have nothing else.
        let is_binding = |place: &Self| {
            place.folder.is_some() || place.root.is_some() && self.beside_headers.is_none()
        };
        [self.clone(), Self { folder, root, beside_headers: None }].into_iter().find(is_binding)
    }

    fn folders(&self, toolchain: &Toolchain) -> Box<dyn Iterator<Item = PathBuf>> {
        match self.named_place() {
            Some(Self { folder: Some(folder), .. }) => Box::new(iter::once(folder)),
            Some(Self { root, .. }) => Box::new(with_llvm(root).flat_map(below)),
            None => {
                let roots = with_llvm(self.beside_headers.clone()).chain(usual_roots(toolchain));
                Box::new(roots.flat_map(below))
            }
        }
    }
}

impl DeviceLibraries {
    /// The files that [`load`](Self::load) reads.
    pub fn files(&self) -> Vec<PathBuf> {
        FILES.map(|name| self.folder.join(name)).into()
    }

    /// The libraries in link order, and then the constants that clang's `flags` ask for.
    pub fn load(&self, target: Target, flags: &[String]) -> Vec<NamedModule> {
        let module = |name, bytes| NamedModule { name, bytes, name_expressions: Vec::new() };
        // What is needed and cannot be read shows as undefined.
        let read = |name: &str| Some(module(name.into(), fs::read(self.folder.join(name)).ok()?));
        let constants = module("oclc.ll".into(), self.constants(target, flags).into());
        FILES.into_iter().filter_map(read).chain([constants]).collect()
    }

    /// What ROCm keeps in its `oclc_*.bc` files, as textual IR. Triton's wheel has no such files.
    fn constants(&self, target: Target, flags: &[String]) -> String {
        let flags = parse_flags(flags);
        let setting = |names: &[&str]| switch(&flags, names);
        let has = |names: &[&str]| setting(names) == Some(true);
        let rounds_sqrt = setting(&["hip-fp32-correctly-rounded-divide-sqrt"]) != Some(false);
        let modes = [
            ("finite_only_opt", has(&["fast-math", "finite-math-only"])),
            ("unsafe_math_opt", has(&["fast-math", "unsafe-math-optimizations"])),
            ("daz_opt", has(&["gpu-flush-denormals-to-zero", "cuda-flush-denormals-to-zero"])),
            ("correctly_rounded_sqrt32", rounds_sqrt),
            ("wavefrontsize64", target.wave_size() == WaveSize::Wave64),
        ];
        let define = |name, type_, value: u32| {
            format!("@__oclc_{name} = linkonce_odr hidden addrspace(4) constant {type_} {value}\n")
        };
        let mut text = modes.map(|(name, on)| define(name, "i8", on.into())).concat();
        text += &define("wavefrontsize_log2", "i32", target.wave_size().lanes().ilog2());
        if self.know_arch {
            // The libraries compare this with thresholds: it is 9010 for gfx90a.
            let [major, minor, stepping] = target.arch().isa_version();
            text += &define("ISA_version", "i32", major * 1000 + minor * 100 + stepping);
        }
        text
    }
}

/// A release lists its archs as files. Triton's copy has no list, and Triton uses it for all archs.
fn knows(folder: &Path, arch: Arch) -> bool {
    let own = format!("oclc_isa_version_{}.bc", arch.name().trim_start_matches("gfx"));
    folder.join(own).exists() || matching(folder, "oclc_isa_version_*.bc").is_empty()
}

/// The toolchain's own come first, since it is sure to read them.
fn usual_roots(toolchain: &Toolchain) -> impl Iterator<Item = PathBuf> + use<> {
    let installation = &toolchain.installation;
    let mut roots = vec![installation.resources.clone(), installation.root.clone()];
    // ROCm has its LLVM in `llvm` or `lib/llvm`.
    roots.extend(installation.root.parent().map(Path::to_owned));
    roots.extend(["ROCM_PATH", "CONDA_PREFIX"].into_iter().filter_map(variable));
    roots.extend(["conda", "pip"].map(download_folder));
    let system = SYSTEM_ROOTS.into_iter().flat_map(|root| matching("/".as_ref(), &root[1..]));
    roots.into_iter().chain(system).chain(iter::once_with(python_packages).flatten())
}

fn with_llvm(root: Option<PathBuf>) -> impl Iterator<Item = PathBuf> {
    root.into_iter().flat_map(|root| [root.clone(), root.join("lib/llvm")])
}

fn below(root: PathBuf) -> impl Iterator<Item = PathBuf> {
    BELOW_ROOT.into_iter().flat_map(move |pattern| matching(&root, pattern))
}

/// The paths that `pattern` matches below `folder`. Of several versions, the highest comes first.
pub(crate) fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    let mut paths: Vec<PathBuf> = glob::glob(&pattern).into_iter().flatten().flatten().collect();
    paths.reverse();
    paths
}

/// The folder from which `python3` would import Triton. It is asked last, since that is slow.
fn python_packages() -> Option<PathBuf> {
    let script = "import importlib.util as u; print(u.find_spec('triton').origin)";
    let mut python = Command::new(find_program("python3")?);
    // Python would otherwise import from the user's working folder.
    let file = output_of(python.args(["-c", script]).current_dir("/"))?;
    Some(Path::new(&file).parent()?.parent()?.to_owned())
}

/// A command that puts libraries that know `arch` where they are found.
fn install_command(arch: Arch) -> String {
    let quoted = |folder: PathBuf| {
        shlex::try_quote(&folder.to_string_lossy()).map(String::from).unwrap_or_default()
    };
    let mut managers = ["micromamba", "mamba", "conda"].into_iter();
    match managers.find(|name| find_program(name).is_some()) {
        // This is under a megabyte, and the wheel has hundreds.
        Some(manager) if arch.oldest_llvm() <= LLVM_OF_CONDA_RELEASE => format!(
            "{manager} create -y -p {} --no-deps -c conda-forge rocm-device-libs=6.4.3",
            quoted(download_folder("conda"))
        ),
        _ => format!(
            "python3 -m pip install --no-deps --target {} triton==3.9.0",
            quoted(download_folder("pip"))
        ),
    }
}

fn download_folder(source: &str) -> PathBuf {
    let data = user_folder("XDG_DATA_HOME", ".local/share").unwrap_or("/.local/share".into());
    data.join("ukforge").join(format!("device-libs-{source}"))
}
