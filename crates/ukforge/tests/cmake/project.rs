//! A copy of `examples/cmake` in `acme`, beside a copy of ukforge in `checkout`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use tempfile::TempDir;

pub(crate) const UKFORGE: &str = env!("CARGO_BIN_EXE_ukforge");

#[derive(Clone, Copy)]
pub(crate) enum Generator {
    Ninja,
    Make,
}

pub(crate) struct Project {
    folder: TempDir,
    generator: Generator,
}

impl Project {
    pub(crate) fn example(generator: Generator) -> Self {
        let project = Self { folder: TempDir::with_prefix("with spaces ").unwrap(), generator };
        copy_checkout(&project.path("checkout"), &["Cargo.lock", "crates/generated"]);
        let example = repository().join("examples/cmake");
        run(Command::new("cp").arg("-R").arg(example).arg(project.path("acme"))).unwrap();
        let checkout = "${PROJECT_SOURCE_DIR}/../checkout";
        project.replace("acme/CMakeLists.txt", "${PROJECT_SOURCE_DIR}/../..", checkout);
        project
    }

    /// The example with no ukernels of its own.
    pub(crate) fn prebuilt_example(generator: Generator) -> Self {
        let project = Self::example(generator);
        project.replace("acme/CMakeLists.txt", "ukforge_add_ukernels(", "# (");
        project.replace(
            "acme/CMakeLists.txt",
            "acme_ukernels ukforge::embedded",
            "ukforge::prebuilt",
        );
        project.replace("acme/main.cpp", "#include <acme.h>", "#define acme_find(...) nullptr");
        project
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, text: &str) {
        // Build tools cannot order times within one tick of the file system's clock.
        let tick = Duration::from_millis(20);
        thread::sleep(tick);
        fs::write(self.path(name), text).unwrap();
        thread::sleep(tick);
    }

    pub(crate) fn append(&self, name: impl AsRef<Path>, text: &str) {
        self.write(&name, &(fs::read_to_string(self.path(&name)).unwrap() + text));
    }

    pub(crate) fn replace(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{name} lacks {old}");
        self.write(name, &text.replace(old, new));
    }

    pub(crate) fn cmake(&self) -> Command {
        let mut cmake = Command::new("cmake");
        cmake
            .current_dir(self.folder.path())
            .env_remove("UKFORGE_CLANG")
            .env_remove("VERBOSE")
            .env("UKFORGE_CACHE", "");
        cmake.env("CARGO_TERM_COLOR", "never");
        cmake
    }

    pub(crate) fn configuration(&self, source: &str, build: &str) -> Command {
        let generator = match self.generator {
            Generator::Ninja => "Ninja",
            Generator::Make => "Unix Makefiles",
        };
        let mut cmake = self.cmake();
        cmake.args(["-S", source, "-B", build, "-G", generator, "-Werror=dev"]);
        if !self.path(build).exists() {
            cmake.arg(format!("-DUKFORGE_CLI={UKFORGE}"));
        }
        let strict = "-Wall -Wextra -Wpedantic -Werror";
        cmake.env("CFLAGS", strict).env("CXXFLAGS", strict);
        cmake
    }

    pub(crate) fn configure(&self, options: &[&str]) -> Result<String, String> {
        run(self.configuration("acme", "build").args(options))
    }

    pub(crate) fn build(&self) -> Result<String, String> {
        run(self.cmake().args(["--build", "build", "--parallel", "2"]))
    }

    /// What the example program finds.
    pub(crate) fn bitcode(&self, arch: &str, name: &str) -> Option<Vec<u8>> {
        let output = Command::new(self.path("build/acme")).args([arch, name]).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
        output.status.success().then_some(output.stdout)
    }

    /// The program has every built-in ukernel of `archs`, and none of the other built-in archs.
    #[track_caller]
    pub(crate) fn assert_embeds_cargos_bytes(&self, archs: &[&str]) {
        for (arch, name, bitcode) in cargos_ukernels() {
            let expected = archs.contains(&arch).then_some(bitcode);
            assert!(self.bitcode(arch, name).as_deref() == expected, "{name} for {arch}");
        }
    }

    #[track_caller]
    pub(crate) fn assert_idle(&self) {
        let log = self.build().unwrap();
        let is_idle = |line: &str| line == "ninja: no work to do." || line.contains("Built target");
        assert!(log.lines().all(is_idle), "{log}");
    }
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Replaces `to` with what CMake reads of a checkout, and `more`. Files keep their times.
pub(crate) fn copy_checkout(to: &Path, more: &[&str]) {
    if to.exists() {
        fs::remove_dir_all(to).unwrap();
    }
    fs::create_dir_all(to).unwrap();
    let mut copy = Command::new("cp");
    copy.current_dir(repository()).args(["-a", "--parents"]);
    copy.args(["CMakeLists.txt", "Cargo.toml", "LICENSE", "arch.toml", "cmake", "ukernels"]);
    run(copy.args(more).arg(to)).unwrap();
}

/// The arch, name and bitcode of each ukernel in the Rust crates.
pub(crate) fn cargos_ukernels() -> impl Iterator<Item = (&'static str, &'static str, &'static [u8])>
{
    ukforge_embedded::TOC.tables().flat_map(|toc| {
        toc.ukernels()
            .iter()
            .map(move |ukernel| (toc.arch().name(), ukernel.name(), ukernel.bitcode()))
    })
}

/// Both streams, as an error if the command fails.
pub(crate) fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(log) } else { Err(log) }
}

/// The sorted `ARCH SOURCE` of each progress line, such as `[1/2] gfx942 ukernels/a.c (4 ms)`.
pub(crate) fn compiled(log: &str) -> Vec<&str> {
    let units = log.lines().filter_map(|line| Some(line.split_once("] ")?.1.rsplit_once(" (")?.0));
    let mut units: Vec<&str> = units.filter(|unit| unit.starts_with("gfx")).collect();
    units.sort_unstable();
    units
}
