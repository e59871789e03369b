//! Compiles MLIR with the real `iree-compile`, and runs the result in the simulator.
//!
//! The compiler stops at the HAL dialect, where a function's host code says which dispatches run,
//! with which grids, constants and bindings. `host` interprets that, so nothing here knows a kernel.

pub mod data;
mod host;
mod syntax;
mod ukernels;

use std::{env, ffi::OsString, fs, process::Command, sync::LazyLock};

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
pub use ukernels::{Call, attach};
use ukforge_sim::{Program, Simulator, Statistics, Toolchain, timing::Product};

pub const UKERNELS: &str = "--iree-rocm-enable-ukernels=all";
pub const NO_UKERNELS: &str = "--iree-rocm-enable-ukernels=none";
pub const DATA_TILING: [&str; 2] =
    ["--iree-opt-data-tiling", "--iree-rocm-encoding-layout-resolver=data-tiling"];

static SIMULATOR: LazyLock<Simulator> =
    LazyLock::new(|| Simulator::new(Toolchain::find().unwrap()));

pub struct Module {
    host_code: String,
    programs: Vec<Program>,
    /// The kernels' LLVM IR, just after their ukernels were linked in.
    linked: String,
    assembly: String,
    /// Whether the simulator's checks are on, as they are at first.
    pub has_checks: bool,
    /// If it is set, dispatches are estimated for this product, and not run.
    pub estimates_for: Option<Product>,
    pub code_objects: Vec<Vec<u8>>,
}

/// Dense, and row-major.
#[derive(Clone)]
pub struct Tensor {
    pub shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// What a call returned, and what each of its dispatches executed, in order.
pub struct Outcome {
    pub results: Vec<Tensor>,
    pub dispatches: Vec<(String, Statistics)>,
    /// In place of those, if the module only estimates.
    pub cycles: Vec<(String, u64)>,
}

/// `UKFORGE_TEST_IREE`, or else the `iree-compile` on `PATH`.
pub fn iree_compile() -> OsString {
    env::var_os("UKFORGE_TEST_IREE").unwrap_or("iree-compile".into())
}

impl Tensor {
    pub fn new<T: Pod>(shape: &[usize], values: &[T]) -> Self {
        Self { shape: shape.into(), bytes: bytemuck::cast_slice(values).into() }
    }

    pub fn values<T: Pod>(&self) -> Vec<T> {
        self.bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }
}

impl Module {
    pub fn compile(mlir: &str, arch: &str, flags: &[&str]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let input = folder.path().join("input.mlir");
        fs::write(&input, mlir)?;
        let compiler = iree_compile();
        let dump =
            |what| format!("--iree-hal-dump-executable-{what}-to={}", folder.path().display());
        let output = Command::new(&compiler)
            .args(["--iree-hal-target-device=hip", &format!("--iree-rocm-target={arch}")])
            .args(["--compile-to=hal", "--mlir-elide-elementsattrs-if-larger=16"])
            // These two keep a function's dispatches in its own body. They change no kernel.
            .args(["--iree-hal-indirect-command-buffers=false", "--iree-hal-memoization=false"])
            .args(["binaries", "intermediates"].map(dump))
            .args(flags)
            .arg(&input)
            .output()
            .with_context(|| format!("cannot run {compiler:?}; set UKFORGE_TEST_IREE"))?;
        // MLIR quotes source lines, and one may hold all the bitcode.
        let log = String::from_utf8_lossy(&output.stderr);
        let log: String = log.lines().take(12).map(|line| format!("{line:.400}\n")).collect();
        ensure!(output.status.success() && !log.contains("warning"), "{arch}: {log}");
        let dumped = |ending: &str| -> Result<Vec<Vec<u8>>> {
            let paths = fs::read_dir(&folder)?.flatten().map(|file| file.path());
            paths
                .filter(|path| path.to_string_lossy().ends_with(ending))
                .map(|path| Ok(fs::read(path)?))
                .collect()
        };
        let code_objects = dumped(".hsaco")?;
        Ok(Self {
            host_code: String::from_utf8(output.stdout)?,
            programs: code_objects
                .iter()
                .map(|code| SIMULATOR.load(code))
                .collect::<Result<_, _>>()?,
            linked: String::from_utf8(dumped(".linked.ll")?.concat())?,
            assembly: String::from_utf8(dumped(".rocmasm")?.concat())?,
            has_checks: true,
            estimates_for: None,
            code_objects,
        })
    }

    /// Runs this from now on, in place of the only code object.
    pub fn replace_code(&mut self, code_object: &[u8]) -> Result<()> {
        ensure!(self.programs.len() == 1, "there are several code objects");
        self.programs[0] = SIMULATOR.load(code_object)?;
        Ok(())
    }

    /// Calls a public function. Any report is an error.
    pub fn call(&self, function: &str, inputs: &[Tensor]) -> Result<Outcome> {
        let operations = syntax::function(&self.host_code, function)?;
        host::run(self, &operations, inputs).with_context(|| format!("in @{function}"))
    }
}
