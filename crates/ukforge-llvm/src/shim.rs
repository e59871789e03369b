//! Builds the shim that keeps clang and lld resident, and keeps it for later runs.
//!
//! A store is a folder with this in it:
//!
//! ```text
//! IDENTITY/shim.so       for the libraries whose content has this hash
//! IDENTITY/failure.log   why it did not build
//! IDENTITY/lock          held while it is built
//! STAMP.so               a link to the shim, by the libraries' inodes and times
//! ```
//!
//! The link spares each run the hashing of 200 MB.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use ukforge_worker::embedded::SHIM_SOURCES;

use crate::{
    Budget, Toolchain,
    environment::{find_program, private_temp_folder, user_folder},
    installation::{Installation, library_paths},
    process::HIDDEN_INPUTS,
    stamp::stamps_as_text,
    toolchain::ShimPolicy,
};

/// The name of a store, with the version of its layout.
const STORE: &str = "ukforge-shims-v1";
const SHIM: &str = "shim.so";
/// Building takes seconds even when it fails, so it is not tried again for this long.
const RETRY_INTERVAL: Duration = Duration::from_secs(60 * 60);
/// The most time that a build is expected to take. It is the longest wait for another process's,
/// and a job with less time left does without a shim.
const BUILD_TIMEOUT: Duration = Duration::from_secs(120);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(50);

const HEADERS: [&str; 3] = ["llvm/IR/Module.h", "clang/Driver/Driver.h", "lld/Common/Driver.h"];
/// In link order.
const LLD_ARCHIVES: [&str; 2] = ["liblldELF.a", "liblldCommon.a"];
/// The shim only passes calls on, so optimising it would buy nothing.
const FLAGS: &str = "-std=c++17 -O0 -w -shared -fPIC -fno-rtti -fno-exceptions -DNDEBUG -s \
                     -fvisibility=hidden -Wl,--exclude-libs,ALL -Wl,--gc-sections";

/// The shim that suits `toolchain`, or why there is none.
pub(crate) fn find_or_build(toolchain: &Toolchain, budget: &Budget) -> Result<PathBuf, String> {
    let policy = match toolchain.shim_policy {
        ShimPolicy::Never => {
            return Err("the resident front end is turned off; unset UKFORGE_RESIDENT".into());
        }
        _ if budget.time_left() < BUILD_TIMEOUT => ShimPolicy::IfKept,
        policy => policy,
    };
    ShimSources::new(&toolchain.installation)?.find_or_build(policy, budget)
}

/// What a shim is made from.
struct ShimSources<'a> {
    installation: &'a Installation,
    /// In link order.
    libraries: Vec<PathBuf>,
}

impl<'a> ShimSources<'a> {
    fn new(installation: &'a Installation) -> Result<Self, String> {
        let Installation { wrapped, root, major, libllvm, libclang_cpp, .. } = installation;
        if let Some(real) = wrapped {
            return Err(format!("this clang is a wrapper; name {} instead", real.display()));
        }
        let (Some(libllvm), Some(libclang_cpp)) = (libllvm, libclang_cpp) else {
            return Err("this clang is linked statically; use one with shared libraries".into());
        };
        let missing = |name: &str| {
            format!(
                "{} has no {name}; install LLVM's development files (on Debian, `apt install \
                 llvm-{major}-dev libclang-{major}-dev liblld-{major}-dev`; with conda, \
                 `llvmdev clangdev clangxx lld`)",
                root.display()
            )
        };
        if let Some(header) = HEADERS.iter().find(|h| !root.join("include").join(h).exists()) {
            return Err(missing(header));
        }
        let archive = |name| {
            library_paths(root, name).into_iter().find(|path| path.exists()).ok_or(missing(name))
        };
        let mut libraries: Vec<_> =
            LLD_ARCHIVES.into_iter().map(archive).collect::<Result<_, _>>()?;
        libraries.extend([libclang_cpp.clone(), libllvm.clone()]);
        Ok(Self { installation, libraries })
    }

    fn find_or_build(&self, policy: ShimPolicy, budget: &Budget) -> Result<PathBuf, String> {
        let stamp = stamps_as_text(&self.libraries);
        let link = format!("{:.32}.so", hasher().update(stamp.as_bytes()).finalize().to_hex());
        if let Some(shim) = stores().find_map(|store| store.join(&link).canonicalize().ok()) {
            return Ok(shim);
        }
        if policy == ShimPolicy::IfKept {
            return Err("no shim has been built for this clang; run `ukforge doctor`".into());
        }
        budget.begin("the set-up of the resident front end, which is done once");
        let identity = self.identity().map_err(|error| format!("cannot read LLVM: {error}"))?;
        let kept =
            stores().map(|store| store.join(&identity).join(SHIM)).find(|shim| shim.exists());
        let shim = match kept {
            Some(shim) => shim,
            None => self.build_in_a_store(&identity, policy)?,
        };
        if stamps_as_text(&self.libraries) != stamp {
            return Err("LLVM's libraries are being changed; run ukforge again".into());
        }
        // Without a link, the next run only has to hash again.
        let _ = stores().any(|store| {
            let _ = fs::remove_file(store.join(&link));
            symlink(&shim, store.join(&link)).is_ok()
        });
        Ok(shim)
    }

    fn identity(&self) -> io::Result<String> {
        let mut hasher = hasher();
        for library in &self.libraries {
            hasher.update_reader(File::open(library)?)?;
        }
        Ok(format!("{}-{:.32}", self.installation.major, hasher.finalize().to_hex()))
    }

    fn build_in_a_store(&self, identity: &str, policy: ShimPolicy) -> Result<PathBuf, String> {
        let writable = stores().find_map(|store| create_lock_file(store.join(identity)).ok());
        let (folder, lock) = writable.ok_or(
            "no folder can be written to keep its C++ shim in; set XDG_CACHE_HOME or TMPDIR",
        )?;
        // The system frees the lock of a process that dies, but not of one that is stopped.
        let (shim, deadline) = (folder.join(SHIM), Instant::now() + BUILD_TIMEOUT);
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && !shim.exists() {
            if Instant::now() > deadline {
                return Err(format!("another process is still building {}", shim.display()));
            }
            thread::sleep(LOCK_POLL_INTERVAL);
        }
        let log = folder.join("failure.log");
        let age = || log.metadata().ok()?.modified().ok()?.elapsed().ok();
        let has_just_failed = age().is_some_and(|age| age < RETRY_INTERVAL);
        if !shim.exists() && (!has_just_failed || policy == ShimPolicy::BuildEvenAfterFailure) {
            let built = self.build(&shim, &log);
            built.map_err(|error| format!("cannot build {}: {error}", shim.display()))?;
        }
        if !shim.exists() {
            return Err(format!(
                "its C++ shim does not build, for the reason in {}; mend that, and run `ukforge \
                 doctor` again",
                log.display()
            ));
        }
        Ok(shim)
    }

    /// Writes `shim`, whole or not at all, or else `log`.
    fn build(&self, shim: &Path, log: &Path) -> io::Result<()> {
        let work = tempfile::tempdir_in(shim.with_file_name(""))?;
        for (name, text) in SHIM_SOURCES {
            fs::write(work.path().join(name), text)?;
        }
        let mut failures = Vec::new();
        for mut compiler in self.compilers() {
            let output = self.with_arguments(&mut compiler).current_dir(&work).output()?;
            if output.status.success() {
                let built = work.path().join(SHIM);
                // A library that a power cut has left short would crash every worker.
                File::open(&built)?.sync_all()?;
                let _ = fs::remove_file(log);
                return fs::rename(built, shim);
            }
            if output.status.code().is_none() {
                return Err(io::Error::other(format!("the compiler got {}", output.status)));
            }
            failures.extend([format!("$ {compiler:?}\n").into_bytes(), output.stderr].concat());
        }
        fs::write(log, failures)
    }

    /// The toolchain's own clang is always there, but may lack a C++ library's headers.
    fn compilers(&self) -> impl Iterator<Item = Command> {
        let mut own = Command::new(&self.installation.clang);
        own.arg("--driver-mode=g++");
        [own].into_iter().chain(find_program("c++").map(Command::new))
    }

    fn with_arguments<'c>(&self, compiler: &'c mut Command) -> &'c mut Command {
        for name in HIDDEN_INPUTS {
            compiler.env_remove(name);
        }
        compiler.env("TMPDIR", ".").args(FLAGS.split_whitespace()).stdin(Stdio::null());
        // Unlike `-isystem`, this leaves `/usr/include` where the C++ library expects it.
        compiler.arg("-I").arg(self.installation.root.join("include"));
        compiler.arg(SHIM_SOURCES[0].0).args(&self.libraries).args(["-o", SHIM])
    }
}

/// Starts a hash that changes with the shim's own sources and flags.
fn hasher() -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    for text in SHIM_SOURCES.map(|(_, text)| text).into_iter().chain([FLAGS]) {
        hasher.update(text.as_bytes());
    }
    hasher
}

/// The store in the user's cache folder, and then one for when that cannot be written.
fn stores() -> impl Iterator<Item = PathBuf> {
    let own = user_folder("XDG_CACHE_HOME", ".cache").map(|cache| cache.join(STORE));
    // Anybody can write to the temporary folder, and a shim is code that this user will run.
    own.into_iter().chain(std::iter::once_with(|| private_temp_folder(STORE)).flatten())
}

fn create_lock_file(folder: PathBuf) -> io::Result<(PathBuf, File)> {
    fs::create_dir_all(&folder)?;
    File::create(folder.join("lock")).map(|file| (folder, file))
}
