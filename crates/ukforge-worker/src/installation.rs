//! Finds the files of an LLVM installation. `build.rs` shares this file.
//!
//! A build with nothing to do comes through here, so the usual case starts no process and loads
//! no library.

use std::{
    env,
    ffi::OsStr,
    fmt,
    fs::{self, File},
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
};

/// The oldest LLVM that ukforge can drive.
pub const OLDEST_MAJOR: u32 = 19;
/// Where the search for `clang-N` starts. A newer one can still be named.
const NEWEST_SEARCHED_MAJOR: u32 = 32;
/// The archives that make lld resident, in link order.
pub const LLD_ARCHIVES: [&str; 2] = ["liblldELF.a", "liblldCommon.a"];

/// A clang, and the LLVM that it belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Installation {
    /// The program to run.
    pub clang: PathBuf,
    /// Whether `clang` is a script or the like, which may add arguments and so has to be run.
    pub is_wrapper: bool,
    /// The major version.
    pub major: u32,
    /// The folder that holds `bin` and `include`.
    pub root: PathBuf,
    /// The folder that holds the libraries.
    pub library_dir: PathBuf,
    /// Where clang keeps its own headers.
    pub resources: PathBuf,
    /// LLVM's shared library.
    pub libllvm: PathBuf,
    /// Clang's shared library, unless clang is linked statically.
    pub libclang_cpp: Option<PathBuf>,
}

/// Why a clang cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unusable {
    /// There is no such program.
    NotFound,
    /// It did not say where its files are.
    NotClang,
    /// It has this major version.
    TooOld(u32),
    /// This folder has no shared libLLVM of this major version.
    NoLibrary(PathBuf, u32),
}

impl Installation {
    /// The installations on this machine: `clang-N` from the newest down, then other usual names.
    pub fn search() -> impl Iterator<Item = Self> {
        let majors = (OLDEST_MAJOR..=NEWEST_SEARCHED_MAJOR).rev();
        let versioned = majors.flat_map(|major| {
            [format!("clang-{major}"), format!("/usr/lib/llvm-{major}/bin/clang")]
        });
        let others = ["clang", "/opt/rocm/llvm/bin/clang"].map(String::from);
        versioned.chain(others).filter_map(|name| Self::named(name.as_ref()).ok())
    }

    /// The installation of `name`, which is a path or a program on `PATH`.
    pub fn named(name: &OsStr) -> Result<Self, Unusable> {
        let program = find_program(name).ok_or(Unusable::NotFound)?;
        let real = program.canonicalize().map_err(|_| Unusable::NotFound)?;
        let (clang, is_wrapper, resources) = match resources_beside(&real) {
            Some(resources) => (real, false, resources),
            None => {
                let resources = ask_for_resources(&program).ok_or(Unusable::NotClang)?;
                (program, true, resources)
            }
        };
        // The resource folder is ROOT/lib/clang/MAJOR.
        let major = major_of(&resources).ok_or(Unusable::NotClang)?;
        if major < OLDEST_MAJOR {
            return Err(Unusable::TooOld(major));
        }
        let library_dir = resources.ancestors().nth(2).ok_or(Unusable::NotClang)?.to_owned();
        let root = library_dir.parent().ok_or(Unusable::NotClang)?.to_owned();
        let libllvm = find_library(&library_dir, "libLLVM", major)
            .ok_or_else(|| Unusable::NoLibrary(library_dir.clone(), major))?;
        let libclang_cpp = find_library(&library_dir, "libclang-cpp", major);
        Ok(Self { clang, is_wrapper, major, root, library_dir, resources, libllvm, libclang_cpp })
    }

    /// The linker of the same version.
    pub fn lld(&self) -> Option<PathBuf> {
        find_program(self.root.join("bin/ld.lld").as_os_str())
            .or_else(|| find_program(format!("ld.lld-{}", self.major).as_ref()))
    }

    /// The first file that the resident shim needs and that is not installed.
    pub fn missing_development_file(&self) -> Option<PathBuf> {
        let headers = ["llvm/IR/Module.h", "clang/Driver/Driver.h", "lld/Common/Driver.h"];
        let headers = headers.map(|header| self.root.join("include").join(header));
        let archives = LLD_ARCHIVES.map(|archive| self.library_dir.join(archive));
        let missing = headers.into_iter().chain(archives).find(|path| !path.exists());
        let no_library = self.libclang_cpp.is_none();
        missing.or_else(|| no_library.then(|| self.library_dir.join("libclang-cpp.so")))
    }

    /// Tells builds of the shared libraries apart, by version and exact sizes, wherever they are.
    pub fn library_fingerprint(&self) -> String {
        let size = |path: &PathBuf| fs::metadata(path).map_or(0, |metadata| metadata.len());
        let clang_size = self.libclang_cpp.as_ref().map_or(0, size);
        format!("{}-{}-{clang_size}", self.major, size(&self.libllvm))
    }
}

fn find_program(name: &OsStr) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found = if name.as_encoded_bytes().contains(&b'/') {
        Some(PathBuf::from(name)).filter(is_program)
    } else {
        env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(name)).find(is_program)
    };
    path::absolute(found?).ok()
}

/// The resource folder of a real clang binary, if its place leaves no doubt.
fn resources_beside(program: &Path) -> Option<PathBuf> {
    if !program.file_name()?.as_encoded_bytes().starts_with(b"clang") || !is_elf(program) {
        return None;
    }
    let versions = fs::read_dir(program.parent()?.parent()?.join("lib/clang")).ok()?;
    let mut versions: Vec<_> = versions.flatten().map(|entry| entry.path()).collect();
    versions.retain(|path| major_of(path).is_some());
    let named_major = program.to_str()?.rsplit_once("/clang-").and_then(|(_, n)| n.parse().ok());
    if named_major.is_some() {
        versions.retain(|path| major_of(path) == named_major);
    }
    <[PathBuf; 1]>::try_from(versions).ok().map(|[only]| only)
}

fn ask_for_resources(program: &Path) -> Option<PathBuf> {
    let mut command = Command::new(program);
    let output = command.arg("-print-resource-dir").stdin(Stdio::null()).output().ok()?;
    Path::new(str::from_utf8(&output.stdout).ok()?.trim_end()).canonicalize().ok()
}

fn major_of(resources: &Path) -> Option<u32> {
    resources.file_name()?.to_str()?.split('.').next()?.parse().ok()
}

fn find_library(dir: &Path, stem: &str, major: u32) -> Option<PathBuf> {
    let suffixes = [
        format!(".so.{major}.1"),
        format!(".so.{major}.0git"),
        format!("-{major}.so"),
        format!(".so.{major}"),
        ".so".to_owned(),
    ];
    let mut candidates = suffixes.iter().map(|suffix| dir.join(format!("{stem}{suffix}")));
    // A linker script can have a library's name.
    let own = candidates.find(|path| is_elf(path))?;
    // The loader would give a spawned clang this one first.
    let preferred = env::var_os("LD_LIBRARY_PATH").and_then(|folders| {
        env::split_paths(&folders)
            .filter_map(|folder| path::absolute(folder.join(own.file_name()?)).ok())
            .find(|path| is_elf(path))
    });
    Some(preferred.unwrap_or(own))
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && &magic == b"\x7fELF"
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound => f.write_str("there is no such program"),
            Self::NotClang => f.write_str("it does not answer `-print-resource-dir` as clang does"),
            Self::TooOld(major) => {
                write!(f, "it is version {major}, and ukforge needs {OLDEST_MAJOR} or later")
            }
            Self::NoLibrary(dir, major) => {
                write!(f, "{} has no shared libLLVM {major}", dir.display())
            }
        }
    }
}
