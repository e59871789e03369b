//! Runs the command line as somebody would.

use std::{
    fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::PathBuf,
    process::{Command, Output},
    sync::Arc,
};

use serde_json::Value;
use tempfile::TempDir;

const NOBODY: u32 = 65534;
const KERNEL: &str = "__attribute__((amdgpu_kernel)) void fill(int *out) { *out = VALUE; }\n";

/// Somebody with a folder of their own, and no environment but what a test gives them.
#[derive(Clone)]
pub(crate) struct User {
    folder: Arc<TempDir>,
    pub(crate) cache: String,
    env: Vec<(&'static str, String)>,
    /// What runs `ukforge`, and the program itself.
    launcher: Vec<String>,
    uid: Option<u32>,
}

impl User {
    pub(crate) fn new(cache: &str, resident: &str) -> Self {
        let user = Self::without_cache().env("UKFORGE_RESIDENT", resident);
        let cache = format!("missing/parent/{cache}");
        Self { cache: cache.clone(), ..user.env("UKFORGE_CACHE", &cache) }
    }

    pub(crate) fn without_cache() -> Self {
        let folder = TempDir::with_prefix("ukforge storage ").unwrap();
        fs::write(folder.path().join("kernel.c"), KERNEL).unwrap();
        let env =
            vec![("PATH", std::env::var("PATH").unwrap()), ("UKFORGE_CLANG", "clang-22".into())];
        let launcher = vec![env!("CARGO_BIN_EXE_ukforge").into()];
        Self { folder: folder.into(), cache: String::new(), env, launcher, uid: None }
    }

    pub(crate) fn env(&self, name: &'static str, value: &str) -> Self {
        let mut user = self.clone();
        user.env.push((name, value.into()));
        user
    }

    pub(crate) fn through(&self, wrapper: &[&str]) -> Self {
        let launcher =
            wrapper.iter().map(|&word| word.into()).chain(self.launcher.clone()).collect();
        Self { launcher, ..self.clone() }
    }

    /// Root may write anywhere, so it becomes nobody, who may not be able to reach the build folder.
    pub(crate) fn unprivileged(&self) -> Self {
        if self.path("").metadata().unwrap().uid() != 0 {
            return self.clone();
        }
        self.shell(&format!("cp '{}' ukforge && chmod -R a+rX .", self.launcher[0]));
        Self { launcher: vec![self.absolute("ukforge")], uid: Some(NOBODY), ..self.clone() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn absolute(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        let output =
            Command::new("sh").args(["-c", script]).current_dir(self.path("")).output().unwrap();
        assert!(output.status.success(), "{script}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.launcher[0]);
        command.args(&self.launcher[1..]).args(arguments.split_whitespace());
        command.current_dir(self.path("")).env_clear().envs(self.env.clone());
        if let Some(uid) = self.uid {
            command.uid(uid).gid(uid);
        }
        command
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &str, status: i32) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(status),
            "{}: {}",
            output.status,
            text(&output.stderr)
        );
        output
    }

    #[track_caller]
    pub(crate) fn chore(&self, arguments: &str, status: i32) -> Value {
        serde_json::from_slice(&self.run(&format!("cache {arguments} --json"), status).stdout)
            .unwrap()
    }

    /// `value` may be followed by more flags.
    #[track_caller]
    pub(crate) fn compile(&self, value: &str) -> Compiled {
        let output = self
            .run(&format!("compile --arch gfx942 kernel.c -o - --why-miss -- -DVALUE={value}"), 0);
        let stderr = text(&output.stderr);
        let warnings =
            stderr.lines().filter(|line| line.starts_with("warning:")).map(Into::into).collect();
        Compiled { bytes: output.stdout, is_hit: !stderr.contains("cache miss:"), warnings }
    }

    pub(crate) fn uncached(&self, value: &str) -> Vec<u8> {
        let bytes = self.env("UKFORGE_CACHE", "").compile(value).bytes;
        assert!(bytes.starts_with(b"\x7fELF"));
        bytes
    }

    /// The value of each entry, most recently used first.
    pub(crate) fn values(&self) -> String {
        let list = self.chore("list", 0).to_string();
        list.split("-DVALUE=").skip(1).map(|rest| &rest[..1]).collect()
    }
}

pub(crate) struct Compiled {
    pub(crate) bytes: Vec<u8>,
    is_hit: bool,
    pub(crate) warnings: Vec<String>,
}

impl Compiled {
    #[track_caller]
    pub(crate) fn quietly(self, is_hit: bool) -> Vec<u8> {
        assert_eq!((self.is_hit, self.warnings), (is_hit, vec![]));
        self.bytes
    }

    #[track_caller]
    pub(crate) fn warns(self, part: &str) -> Vec<u8> {
        assert!(matches!(&self.warnings[..], [only] if only.contains(part)), "{:?}", self.warnings);
        self.bytes
    }
}

pub(crate) const HIT: bool = true;
pub(crate) const MISS: bool = false;

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
