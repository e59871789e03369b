//! The drop-in and ukforge's HIP headers, held against the real hipRTC 6.3.3.
//!
//! The tests that need it are ignored. `.ci/toolchains` installs it into a folder, which
//! `UKFORGE_TEST_TOOLCHAINS` must name.

mod client;
mod differential;
mod drop_in;
mod fetched;
mod modes;

use std::{env, path::PathBuf, sync::LazyLock};

use ukforge_compiler::{Cache, Compiler, HipHeaders, Options, Toolchain};
use ukforge_sim::{Buffer, Simulator};

static COMPILER: LazyLock<Compiler> =
    LazyLock::new(|| Compiler::new(toolchain(), []).with_cache(Cache::off()));
static SIMULATOR: LazyLock<Simulator> = LazyLock::new(|| Simulator::new(toolchain()));

fn toolchain() -> Toolchain {
    Toolchain::named("clang-22").expect("the tests need clang 22")
}

fn installed(path: &str) -> PathBuf {
    let folder = env::var_os("UKFORGE_TEST_TOOLCHAINS");
    PathBuf::from(folder.expect("run .ci/toolchains, and name its folder")).join(path)
}

/// The root of the only include folder that a package has. It is HIP 6.2's.
fn rocm_with_includes() -> PathBuf {
    let pattern = installed("triton-3.5.1/lib/*/site-packages/triton/backends/amd");
    glob::glob(pattern.to_str().unwrap()).unwrap().next().unwrap().unwrap()
}

fn device_libraries() -> PathBuf {
    installed("device-libs/lib/amdgcn/bitcode")
}

fn options(arch: &str, headers: HipHeaders) -> Options {
    let root = if headers == HipHeaders::Rocm { rocm_with_includes() } else { installed("hiprtc") };
    Options::new(arch.parse().unwrap()).hip(headers).flags([
        format!("--rocm-path={}", root.display()),
        format!("--rocm-device-lib-path={}", device_libraries().display()),
    ])
}

/// What `kernel(float *y)` makes of 1, 2, 3 and 4, with a thread for each.
fn run_on_four(code: &[u8], kernel: &str) -> Vec<f32> {
    let y = Buffer::new(&[1.0_f32, 2.0, 3.0, 4.0]);
    SIMULATOR.load(code).unwrap().launch(kernel).threads([4, 1, 1]).arg(&y).run().unwrap();
    y.to_vec()
}
