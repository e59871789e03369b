//! A project in a temporary folder.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, SystemTime},
};

use tempfile::TempDir;
use ukforge_build::{Build, Cache, Error, Event, Toolchain};
use walkdir::WalkDir;

pub(crate) const ONE_ARCH: &str = "[arch.gfx90a]\n";
pub(crate) const TWO_ARCHS: &str = "[arch.gfx90a]\n[arch.gfx1100]\n";

pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn new(manifest: impl AsRef<[u8]>, files: &[(&str, &str)]) -> Self {
        Self::named("project", manifest, files)
    }

    /// A project whose only source is `ukernels/a.c`.
    pub(crate) fn of(manifest: impl AsRef<[u8]>, source: &str) -> Self {
        Self::new(manifest, &[("ukernels/a.c", source)])
    }

    pub(crate) fn named(folder: &str, manifest: impl AsRef<[u8]>, files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::with_prefix(folder).unwrap());
        project.write("arch.toml", manifest);
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// A build into `out`.
    pub(crate) fn plan(&self) -> Build {
        // A file that is younger than a tick of the file system's clock is compiled twice.
        thread::sleep(Duration::from_millis(11));
        Build::new(self.path("arch.toml"))
            .cache(Cache::off())
            .out(self.path("out"))
            .toolchain(clang(22))
    }

    /// Builds, and returns how many compilations that took.
    #[track_caller]
    pub(crate) fn build(&self) -> usize {
        compilations(&self.plan())
    }

    #[track_caller]
    pub(crate) fn error(&self) -> Error {
        self.plan().run().expect_err("the build should fail")
    }

    /// Builds, and returns the warnings of ukforge and of clang.
    #[track_caller]
    pub(crate) fn warnings(&self) -> String {
        let mut warnings = String::new();
        let result = self.plan().run_with(|event| match event {
            Event::Warning { message: text, .. } | Event::Finished { log: text, .. } => {
                warnings += text;
            }
            _ => {}
        });
        result.unwrap_or_else(|error| panic!("{error}"));
        warnings
    }

    /// The content of the files in `out`, except for ukforge's private folder.
    pub(crate) fn outputs(&self) -> BTreeMap<String, Vec<u8>> {
        self.each_output(|path| fs::read(path).unwrap())
    }

    pub(crate) fn mtimes(&self) -> BTreeMap<String, SystemTime> {
        self.each_output(|path| path.metadata().unwrap().modified().unwrap())
    }

    /// The bitcode files, as `arch/name`.
    pub(crate) fn ukernels(&self) -> Vec<String> {
        self.outputs().keys().filter_map(|name| Some(name.strip_suffix(".bc")?.into())).collect()
    }

    /// The textual IR of `arch/name`.
    pub(crate) fn ir(&self, ukernel: &str) -> String {
        self.tool(&format!("llvm-dis-22 out/{ukernel}.bc -o -"))
    }

    /// The constant that `arch/name` returns.
    #[track_caller]
    pub(crate) fn returned(&self, ukernel: &str) -> i32 {
        let ir = self.ir(ukernel);
        let value = ir.lines().find_map(|line| line.trim().strip_prefix("ret i32 ")?.parse().ok());
        value.unwrap_or_else(|| panic!("no constant is returned in {ir}"))
    }

    /// Runs a command in the project's folder, and returns its standard output.
    #[track_caller]
    pub(crate) fn tool(&self, command: &str) -> String {
        let mut words = command.split(' ');
        succeed(Command::new(words.next().unwrap()).args(words).current_dir(self.path("")))
    }

    fn each_output<T>(&self, look: impl Fn(&Path) -> T) -> BTreeMap<String, T> {
        let out = self.path("out");
        let entries = WalkDir::new(&out).into_iter().filter_entry(|e| e.file_name() != ".ukforge");
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        let name = |path: &Path| path.strip_prefix(&out).unwrap().to_str().unwrap().to_owned();
        files.map(|file| (name(file.path()), look(file.path()))).collect()
    }
}

pub(crate) fn clang(major: u32) -> Toolchain {
    Toolchain::named(format!("clang-{major}")).unwrap()
}

#[track_caller]
pub(crate) fn compilations(build: &Build) -> usize {
    match build.run() {
        Ok(report) => report.archs.iter().map(|row| row.compiled).sum(),
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub(crate) fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
