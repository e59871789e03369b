//! Runs the benchmarks, with the peers that a distribution does not have in the right version.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const PACKAGES: [&str; 2] = ["ccache=4.14", "hip-runtime-amd=6.3.3"];
/// For the drop-in. Its dependencies are another LLVM, which nothing here needs.
const DEVICE_LIBRARIES: &str = "rocm-device-libs=6.4.3";
const FILES: [&str; 3] = ["bin/ccache", "lib/libhiprtc.so", "lib/amdgcn/bitcode/ocml.bc"];
/// The benchmarks that use them.
const USERS: [&str; 5] =
    ["cache-rebuild", "cache-command", "cache-headers", "hiprtc-own", "hiprtc-other"];

/// `.ci/run` installs the same version in the same place.
const IREE_VERSION: &str = "3.14.0";
const IREE_USERS: [&str; 3] = ["iree-argmax", "iree-matmul", "rows"];

pub(crate) fn run(shell: &Shell, cargo: &str, filters: &[String], write: bool) -> Result<()> {
    let target = path::absolute(shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))?;
    let selects = |names: &[&str]| {
        let selects_one = |filter: &String| names.iter().any(|name| name.contains(filter));
        filters.is_empty() || filters.iter().any(selects_one)
    };
    if selects(&IREE_USERS) && shell.var_os("UKFORGE_TEST_IREE").is_none() {
        shell.set_var("UKFORGE_TEST_IREE", iree_compile(shell, &target)?);
    }
    let peers = target.join("peers");
    if selects(&USERS) && !FILES.iter().all(|file| peers.join(file).exists()) {
        install(shell, &peers)?;
    }
    if selects(&["simulator"]) && shell.var_os("UKFORGE_BENCH_RELEASED").is_none() {
        shell.set_var("UKFORGE_BENCH_RELEASED", released_program(shell, cargo, &target)?);
    }
    if selects(&["python", "rows"]) && shell.var_os("UKFORGE_BENCH_PYTHON").is_none() {
        let venv = target.join("python");
        cmd!(shell, "python3 -m venv --clear {venv}").run()?;
        cmd!(shell, "{venv}/bin/pip install --quiet . triton==3.9.0 ml_dtypes").run()?;
        shell.set_var("UKFORGE_BENCH_PYTHON", venv.join("bin/python"));
    }
    let write = write.then_some("--write");
    // Both commands name all packages, so that Cargo picks the same features and compiles once.
    let what = [
        "--quiet",
        "--package=ukforge",
        "--package=ukforge-hiprtc",
        "--package=ukforge-bench",
        "--bench=peers",
    ];
    cmd!(shell, "{cargo} build --release {what...} --bin=ukforge --lib").quiet().run()?;
    let bench = cmd!(shell, "{cargo} bench {what...} -- {write...} {filters...}");
    Ok(bench.env("UKFORGE_BENCH_PEERS", peers).env("UKFORGE_CACHE", "").quiet().run()?)
}

/// Builds the last release's `ukforge` from this repository's history, if it is not there.
fn released_program(shell: &Shell, cargo: &str, target: &Path) -> Result<PathBuf> {
    let commit = cmd!(shell, "bash -c 'source scripts/setup; released_commit'").read()?;
    let tree = target.join(format!("release-{commit}"));
    let program = tree.join("target/release/ukforge");
    if !program.exists() {
        let script = r#"source scripts/setup; extract_released "$1""#;
        cmd!(shell, "bash -c {script} bash {tree}").run()?;
        let _folder = shell.push_dir(&tree);
        cmd!(shell, "{cargo} build --quiet --release --package=ukforge --target-dir=target")
            .run()?;
    }
    Ok(program)
}

/// Installs it if it is not there.
fn iree_compile(shell: &Shell, target: &Path) -> Result<PathBuf> {
    let venv = target.join(format!("iree-{IREE_VERSION}"));
    let (compiler, pip) = (venv.join("bin/iree-compile"), venv.join("bin/pip"));
    if cmd!(shell, "{compiler} --version").ignore_stderr().read().is_err() {
        let package = format!("iree-base-compiler=={IREE_VERSION}");
        eprintln!("Installing {package} from PyPI into {}", venv.display());
        let create = cmd!(shell, "python3 -m venv --clear {venv}").quiet();
        let install = cmd!(shell, "{pip} install --quiet --no-compile --no-deps {package}").quiet();
        create.run().and_then(|()| install.run()).with_context(|| {
            format!("cannot install {package}; set UKFORGE_TEST_IREE, or name other benchmarks")
        })?;
    }
    Ok(compiler)
}

fn install(shell: &Shell, peers: &Path) -> Result<()> {
    let packages = PACKAGES.join(" and ");
    cmd!(shell, "micromamba --version").read().with_context(|| {
        format!(
            "{} need {packages} from conda-forge; put micromamba on PATH, or name other benchmarks",
            USERS.join(", ")
        )
    })?;
    eprintln!("Installing {packages} from conda-forge into {} (about 500 MB)", peers.display());
    // An interrupted installation leaves a folder that micromamba refuses.
    shell.remove_path(peers)?;
    let flags = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
    let create = cmd!(shell, "micromamba create {flags...} --prefix {peers} {PACKAGES...}");
    create.quiet().run().with_context(|| format!("cannot install {packages}"))?;
    let add =
        cmd!(shell, "micromamba install {flags...} --prefix {peers} --no-deps {DEVICE_LIBRARIES}");
    add.quiet().run().with_context(|| format!("cannot install {DEVICE_LIBRARIES}"))
}
