//! The commands as scripts call them: what they print, and how they exit.

mod budgets;
mod compatibility;
mod compile;
mod debugging;
mod embedded;
mod environment;
mod external;
mod iree;
mod kept_inputs;
mod languages;
mod lookup;
mod no_op;
mod odd_input;
mod older_llvm;
mod profile;
mod recorded_inputs;
mod run;
mod run_formats;
mod short_supply;
mod split;
mod test;
mod test_setup;
mod test_values;
mod timing;
mod toolchains;
mod tutorial;
mod waiting;
mod wrap;

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use serde_json::Value;
use tempfile::TempDir;

const UKFORGE: &str = env!("CARGO_BIN_EXE_ukforge");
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

    /// Sets a variable to a path in this folder.
    fn env_inside(self, name: &'static str, path: &str) -> Self {
        let path = self.file(path);
        self.env(name, path.to_str().unwrap())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.path.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        fs::write(self.file(name), text).unwrap();
    }

    fn write_program(&self, name: &str, text: &str) {
        self.write(name, text);
        fs::set_permissions(self.file(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs a script that must succeed.
    #[track_caller]
    fn shell(&self, script: &str) -> Run {
        self.write(".script", &format!("set -eu\n{script}"));
        self.tool("bash", ".script").exits(0)
    }

    /// What a kernel `k(out)` of one wave of 64 writes to 64 words, after `compile` with `arguments`.
    #[track_caller]
    fn words_from(&self, arguments: &str) -> Vec<u32> {
        self.ukforge(&format!("compile -o k.hsaco {arguments}")).exits(0);
        let mut run =
            self.command(UKFORGE, "run k.hsaco --kernel k --groups 1 --threads 64 out=y:256");
        // The toolchain under test may have no disassembler.
        run.env("UKFORGE_CLANG", "clang-22").env_remove("LD_LIBRARY_PATH");
        let output = run.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        self.read("y").as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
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
        self.tool(UKFORGE, arguments)
    }
}

/// A kernel `k` that gives each thread `i` the word `value`.
fn kernel(declarations: &str, value: &str) -> String {
    format!(
        "#include <ukforge/device.h>\n{declarations}\n\
         UK_KERNEL void k(UK_GLOBAL int *out) {{ int i = uk_thread_id_x(); out[i] = {value}; }}"
    )
}

fn for_each_thread(value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..64).map(value).collect()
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
