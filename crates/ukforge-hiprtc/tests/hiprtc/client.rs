//! Builds and runs the programs of `c/`, with one library or the other.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use tempfile::TempDir;

use crate::*;

/// How a program gets hipRTC's functions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Library {
    Real,
    Preloaded,
    /// The drop-in comes first on the loader's path, under hipRTC's soname.
    Installed,
    /// The drop-in, on a machine with no ROCm.
    Alone,
}

/// A program in a folder of its own, which also holds its cache.
pub(crate) struct Client {
    folder: TempDir,
    library: Library,
}

/// Cargo puts it beside the test program.
pub(crate) fn drop_in() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libukforge_hiprtc.so")
}

impl Client {
    pub(crate) fn new(program: &str, library: Library) -> Self {
        let client = Self { folder: TempDir::new().unwrap(), library };
        fs::create_dir(client.path("lib")).unwrap();
        let linked = match library {
            Library::Alone => drop_in(),
            _ => installed("hiprtc/lib/libhiprtc.so"),
        };
        if library == Library::Installed {
            for name in ["lib/libhiprtc.so", "lib/libhiprtc.so.6"] {
                symlink(drop_in(), client.path(name)).unwrap();
            }
        }
        let flags = ["-pthread", "-Wl,--allow-shlib-undefined", linked.to_str().unwrap()];
        client.build(program, "client", &flags);
        let flags = ["-shared", "-fPIC", "-Wl,-soname,libamdhip64.so"];
        client.build("mock_runtime", "mock.so", &flags);
        client
    }

    fn build(&self, name: &str, output: &str, flags: &[&str]) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/hiprtc/c/{name}.c"));
        let mut cc = Command::new("cc");
        cc.args(["-Wall", "-Werror", "-o"]).arg(self.path(output)).arg(source).args(flags);
        succeeded(cc.output().unwrap());
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn command(&self) -> Command {
        self.command_for(self.path("client"))
    }

    pub(crate) fn command_for(&self, program: PathBuf) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().env("PATH", env::var_os("PATH").unwrap());
        command.env("UKFORGE_CLANG", "clang-22").env("UKFORGE_CACHE", self.path("cache"));
        command.env("UKFORGE_HIPRTC_LOG", self.path("log"));
        // The shim that is built for the toolchain is kept below these.
        command.envs(env::vars_os().filter(|(name, _)| name == "HOME" || name == "XDG_CACHE_HOME"));
        let mut folders = vec![self.path("lib")];
        if self.library != Library::Alone {
            folders.push(installed("hiprtc/lib"));
            // Unlike HIP_DEVICE_LIB_PATH, this leaves the real library with its own.
            command.env("CONDA_PREFIX", installed("device-libs"));
        }
        // The real library would otherwise take the runtime that is beside it.
        let preloaded = (self.library == Library::Preloaded).then(drop_in);
        let preloaded = preloaded.into_iter().chain([self.path("mock.so")]);
        command.env("LD_PRELOAD", env::join_paths(preloaded).unwrap());
        command.env("LD_LIBRARY_PATH", env::join_paths(folders).unwrap());
        command
    }

    /// The command for the program `compile`.
    pub(crate) fn compile(&self, source: &str) -> Command {
        let mut file = tempfile::tempfile().unwrap();
        std::io::Write::write_all(&mut file, source.as_bytes()).unwrap();
        std::io::Seek::rewind(&mut file).unwrap();
        let mut command = self.command();
        command.stdin(file);
        command
    }

    /// The lines that the drop-in has logged since the last call, less its own name.
    pub(crate) fn take_log(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("log")).unwrap_or_default();
        fs::write(self.path("log"), "").unwrap();
        log.lines().map(|line| line.strip_prefix("ukforge-hiprtc: ").unwrap().into()).collect()
    }

    /// The first words of those lines.
    pub(crate) fn take_outcomes(&self) -> String {
        let log = self.take_log();
        log.iter().filter_map(|line| line.split(' ').next()).collect::<Vec<_>>().join(" ")
    }

    /// Each file of the cache, with its size.
    pub(crate) fn cache_files(&self) -> Vec<(PathBuf, u64)> {
        let paths = glob::glob(self.path("cache/**/*").to_str().unwrap()).unwrap().flatten();
        let files = paths.filter(|path| path.is_file());
        files.map(|path| (path.clone(), path.metadata().unwrap().len())).collect()
    }
}

/// Its standard output.
#[track_caller]
pub(crate) fn succeeded(output: Output) -> Vec<u8> {
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    assert!(output.status.success(), "{}\n{stdout}\n{stderr}", output.status);
    output.stdout
}
