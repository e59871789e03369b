//! The commands as scripts call them: what they print, and how they exit.

mod budgets;
mod compatibility;
mod compile;
mod embedded;
mod environment;
mod iree;
mod lookup;
mod odd_input;
mod profile;
mod run;
mod split;
mod test;

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;
use tempfile::TempDir;

const ARGMAX: &str = "uk_amdgpu_argmax_f32i32";
const MMA: &str = "uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8";

/// A folder in which `ukforge` is run.
struct Folder {
    path: TempDir,
    env: Vec<(&'static str, String)>,
}

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self { path: TempDir::with_prefix("ukforge cli ").unwrap(), env: Vec::new() }
    }

    fn env(mut self, name: &'static str, value: &str) -> Self {
        self.env.push((name, value.to_owned()));
        self
    }

    fn file(&self, name: &str) -> PathBuf {
        self.path.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        fs::write(self.file(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.file(name)).unwrap()
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.path.path());
        command
            .env_remove("UKFORGE_RESIDENT")
            .env("UKFORGE_CLANG", "clang-22")
            .env("UKFORGE_CACHE", "")
            .envs(self.env.clone());
        command
    }

    fn tool(&self, program: &str, arguments: &str) -> Run {
        let output = self.command(program, arguments).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().expect("no signal");
        Run { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    fn ukforge(&self, arguments: &str) -> Run {
        self.tool(env!("CARGO_BIN_EXE_ukforge"), arguments)
    }
}

impl Run {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn prints(self, part: &str) -> Self {
        assert!(self.stdout.contains(part), "expected {part:?} in: {}", self.stdout);
        self
    }

    #[track_caller]
    fn complains(self, part: &str) -> Self {
        assert!(self.stderr.contains(part), "expected {part:?} in: {}", self.stderr);
        self
    }

    fn json(self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
