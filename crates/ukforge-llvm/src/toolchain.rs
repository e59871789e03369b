//! Chooses a clang, and how to run it.

use std::{
    env,
    ffi::OsStr,
    fmt::{self, Write},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use ukforge_worker::protocol::Fault;

use crate::installation::{Installation, OLDEST_MAJOR, Unusable};

const INSTALL_ADVICE: &str = "on Debian, `apt install clang-22 lld-22`; anywhere, `micromamba \
                              install -c conda-forge clang=22 lld=22`";
/// How the front end's flags that lead it to further files start.
const FILE_FLAGS: [&str; 9] = [
    "-I",
    "-i",
    "-c-isystem",
    "-cxx-isystem",
    "--embed-dir",
    "-mlink-",
    "-load",
    "-fpass-plugin",
    "-fmodule",
];
/// How the names of clang's headers for freestanding GPU code start.
const FREESTANDING_HEADERS: [&str; 8] =
    ["std", "__std", "float", "inttypes", "iso646", "limits", "gpuintrin", "amdgpuintrin"];

/// A clang of version 19 or later, with its LLVM. Finding one neither runs nor loads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    pub(crate) installation: Installation,
    pub(crate) shim_policy: ShimPolicy,
}

/// How far a toolchain goes to keep clang and lld resident.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ShimPolicy {
    Never,
    /// A shim that was built earlier is used, but none is built.
    IfKept,
    /// A shim is built, unless that has failed a short while ago.
    Build,
    BuildEvenAfterFailure,
}

/// How clang and lld are run. Both ways give the same bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrontEnd {
    /// As functions inside the worker, which is several times as fast for small sources.
    Resident,
    /// As a process for each job.
    Spawned(SpawnReason),
}

/// Why the front end is not resident. It displays with the way to change that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpawnReason(pub(crate) String);

/// There is no usable clang.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ToolchainError(String);

impl Toolchain {
    /// The clang that `UKFORGE_CLANG` names, or else the newest one that is installed. One with a
    /// shared libLLVM comes before any without.
    pub fn find() -> Result<Self, ToolchainError> {
        Self::from_env().unwrap_or_else(|| {
            let found = newest_with_library().or_else(|| Installation::search().next());
            found.map(Self::new).ok_or_else(|| {
                ToolchainError(format!(
                    "found no clang of version {OLDEST_MAJOR} or later; install one \
                     ({INSTALL_ADVICE}), or name it in UKFORGE_CLANG"
                ))
            })
        })
    }

    /// The clang that `UKFORGE_CLANG` names, if it is set.
    pub fn from_env() -> Option<Result<Self, ToolchainError>> {
        let name = env::var_os("UKFORGE_CLANG").filter(|name| !name.is_empty())?;
        Some(Self::named(name).map_err(|error| ToolchainError(format!("UKFORGE_CLANG: {error}"))))
    }

    /// The clang with this path, or this name on `PATH`.
    pub fn named(clang: impl AsRef<OsStr>) -> Result<Self, ToolchainError> {
        let explain = |cause: Unusable| {
            let name = clang.as_ref().display();
            ToolchainError(format!(
                "cannot use `{name}` as clang: {cause}; install one ({INSTALL_ADVICE}), or name \
                 another in UKFORGE_CLANG"
            ))
        };
        Installation::named(clang.as_ref()).map(Self::new).map_err(explain)
    }

    fn new(installation: Installation) -> Self {
        let is_off = env::var_os("UKFORGE_RESIDENT").is_some_and(|value| value == "0");
        Self {
            installation,
            shim_policy: if is_off { ShimPolicy::Never } else { ShimPolicy::Build },
        }
    }

    /// This toolchain with clang and lld spawned for each job, as with `UKFORGE_RESIDENT=0`.
    #[must_use]
    pub fn spawned(self) -> Self {
        Self { shim_policy: ShimPolicy::Never, ..self }
    }

    /// This toolchain for a sandbox that keeps nothing, where a shim would be built by each run.
    #[doc(hidden)]
    #[must_use]
    pub fn without_building_a_shim(self) -> Self {
        Self { shim_policy: self.shim_policy.min(ShimPolicy::IfKept), ..self }
    }

    /// Whether it has a shared libLLVM, which all but the plainest compilation needs.
    #[doc(hidden)]
    pub fn has_library(&self) -> bool {
        self.installation.libllvm.is_some()
    }

    /// Says that `work` cannot be done without a shared libLLVM, and how to get one.
    #[doc(hidden)]
    pub fn needs_library(&self, work: &str) -> Fault {
        let remedy = match newest_with_library() {
            Some(other) => format!("set UKFORGE_CLANG={}, which has one", other.clang.display()),
            None => format!("install a clang that has one ({INSTALL_ADVICE})"),
        };
        let clang = self.clang().display();
        let message = format!("{work} needs a shared libLLVM, and {clang} has none; {remedy}");
        Fault::Environment { message }
    }

    /// The clang program.
    pub fn clang(&self) -> &Path {
        &self.installation.clang
    }

    /// LLVM's major version.
    pub fn llvm_major(&self) -> u32 {
        self.installation.major
    }

    /// Where clang keeps its own headers.
    #[doc(hidden)]
    pub fn resource_dir(&self) -> &Path {
        &self.installation.resources
    }

    /// The programs and libraries that decide what this toolchain produces.
    #[doc(hidden)]
    pub fn files(&self) -> Vec<PathBuf> {
        let Installation { clang, wrapped, libllvm, libclang_cpp, .. } = &self.installation;
        let wrapped = wrapped.as_ref().filter(|clang| clang.exists());
        let own = [clang].into_iter().chain(libllvm).chain(libclang_cpp).chain(wrapped);
        own.cloned().chain(self.installation.lld()).collect()
    }

    /// What decides the output besides [`files`](Self::files). Usually empty.
    #[doc(hidden)]
    pub fn surroundings(&self) -> String {
        // LLVM writes this into bitcode.
        let producer = env::var_os("LLVM_OVERRIDE_PRODUCER").map(|name| format!("{name:?}"));
        self.wrapped_command() + &producer.unwrap_or_default()
    }

    /// A flag with which a wrapper has clang look at files of the wrapper's choice.
    #[doc(hidden)]
    pub fn hidden_file_flag(&self) -> Option<String> {
        let command = self.wrapped_command();
        let mut flags = command.split('"').filter(|flag| !flag.starts_with("-internal-"));
        flags.find(|flag| FILE_FLAGS.iter().any(|start| flag.starts_with(start))).map(String::from)
    }

    /// What a wrapper makes of a command line, which shows the flags that it adds and the compiler
    /// behind it. Empty for a real clang.
    fn wrapped_command(&self) -> String {
        let ask = || {
            let mut wrapper = Command::new(self.clang());
            wrapper.args([
                "-###",
                "--target=amdgcn-amd-amdhsa",
                "-nogpulib",
                "--no-default-config",
                "-fsyntax-only",
                "-xc",
                "/dev/null",
            ]);
            // These never reach a compilation.
            for name in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"] {
                wrapper.env_remove(name);
            }
            let output =
                wrapper.arg("-ffile-compilation-dir=.").stdin(Stdio::null()).output().ok()?;
            Some(String::from_utf8_lossy(&output.stderr).into_owned())
        };
        self.installation.wrapped.is_some().then(ask).flatten().unwrap_or_default()
    }

    /// Text that changes whenever the toolchain does, and also when its files are only touched.
    #[doc(hidden)]
    pub fn stamp(&self) -> String {
        let folder = self.resource_dir().join("include");
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let is_freestanding = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            FREESTANDING_HEADERS.iter().any(|start| name.to_string_lossy().starts_with(start))
        };
        // The folder's own stamp tells of any other header that is added or replaced.
        let mut headers: Vec<PathBuf> =
            entries.filter(is_freestanding).map(|entry| entry.path()).chain([folder]).collect();
        headers.sort();
        self.programs_stamp() + &stamp_of(&headers)
    }

    /// Like [`stamp`](Self::stamp), less clang's headers.
    #[doc(hidden)]
    pub fn programs_stamp(&self) -> String {
        self.surroundings() + &stamp_of(&self.files())
    }
}

fn newest_with_library() -> Option<Installation> {
    Installation::search().find(|installation| installation.libllvm.is_some())
}

pub(crate) fn stamp_of(files: &[PathBuf]) -> String {
    let mut stamp = String::new();
    for file in files.iter().filter_map(|path| fs::metadata(path).ok()) {
        let (changed, modified) =
            ((file.ctime(), file.ctime_nsec()), (file.mtime(), file.mtime_nsec()));
        let _ = write!(stamp, " {}:{}:{changed:?}:{modified:?}", file.ino(), file.len());
    }
    stamp
}

impl fmt::Display for SpawnReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
