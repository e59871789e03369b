//! Compiles MLIR with the real `iree-compile`, and runs the result in the simulator.
//!
//! The compiler stops at the HAL dialect, where a function's host code says which dispatches run,
//! with which grids, constants and bindings. `host` interprets that, so nothing here knows a kernel.

mod host;
mod syntax;

use std::{env, fs, process::Command, sync::LazyLock};

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use ukforge_sim::{Program, Simulator, Statistics, Toolchain};

pub(crate) struct Module {
    host_code: String,
    programs: Vec<Program>,
}

/// Dense, and row-major.
#[derive(Clone)]
pub(crate) struct Tensor {
    pub(crate) shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// What a call returned, and what each of its dispatches executed, in order.
pub(crate) struct Outcome {
    pub(crate) results: Vec<Tensor>,
    pub(crate) dispatches: Vec<(String, Statistics)>,
}

impl Tensor {
    pub(crate) fn new<T: Pod>(shape: &[usize], values: &[T]) -> Self {
        Self { shape: shape.into(), bytes: bytemuck::cast_slice(values).into() }
    }

    pub(crate) fn values<T: Pod>(&self) -> Vec<T> {
        self.bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }
}

impl Module {
    /// Runs `UKFORGE_TEST_IREE`, or else the `iree-compile` on `PATH`.
    pub(crate) fn compile(mlir: &str, arch: &str, flags: &[&str]) -> Result<Self> {
        static SIMULATOR: LazyLock<Simulator> =
            LazyLock::new(|| Simulator::new(Toolchain::find().unwrap()));
        let folder = tempfile::tempdir()?;
        let (input, binaries) = (folder.path().join("input.mlir"), folder.path().join("binaries"));
        fs::write(&input, mlir)?;
        let compiler = env::var_os("UKFORGE_TEST_IREE").unwrap_or("iree-compile".into());
        let output = Command::new(&compiler)
            .args(["--iree-hal-target-device=hip", &format!("--iree-rocm-target={arch}")])
            .args(["--compile-to=hal", "--mlir-elide-elementsattrs-if-larger=16"])
            // These two keep a function's dispatches in its own body. They change no kernel.
            .args(["--iree-hal-indirect-command-buffers=false", "--iree-hal-memoization=false"])
            .arg(format!("--iree-hal-dump-executable-binaries-to={}", binaries.display()))
            .args(flags)
            .arg(&input)
            .output()
            .with_context(|| format!("cannot run {compiler:?}; set UKFORGE_TEST_IREE"))?;
        ensure!(output.status.success(), "{arch}: {}", String::from_utf8_lossy(&output.stderr));
        let load = |file: fs::DirEntry| Ok(SIMULATOR.load(&fs::read(file.path())?)?);
        let programs = fs::read_dir(binaries)?.map(|file| load(file?)).collect::<Result<_>>()?;
        Ok(Self { host_code: String::from_utf8(output.stdout)?, programs })
    }

    /// Calls a public function, with every check on. Any report is an error.
    pub(crate) fn call(&self, function: &str, inputs: &[Tensor]) -> Result<Outcome> {
        let operations = syntax::function(&self.host_code, function)?;
        host::run(&self.programs, &operations, inputs).with_context(|| format!("in @{function}"))
    }
}
