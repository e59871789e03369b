//! Runs the benchmarks, with the peers that a distribution does not have in the right version.

use std::path::{self, Path};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

const PACKAGES: [&str; 2] = ["ccache=4.14", "hip-runtime-amd=6.3.3"];
const FILES: [&str; 2] = ["bin/ccache", "lib/libhiprtc.so"];
/// The benchmarks that use them.
const USERS: [&str; 3] = ["cache-rebuild", "cache-command", "cache-in-process"];

pub(crate) fn run(shell: &Shell, cargo: &str, filters: &[String]) -> Result<()> {
    let target = shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    let peers = path::absolute(target)?.join("peers");
    let selects_user = |filter: &String| USERS.iter().any(|name| name.contains(filter));
    let is_needed = filters.is_empty() || filters.iter().any(selects_user);
    if is_needed && !FILES.iter().all(|file| peers.join(file).exists()) {
        install(shell, &peers)?;
    }
    let bench = cmd!(shell, "{cargo} bench --quiet -p ukforge -- {filters...}");
    Ok(bench.env("UKFORGE_BENCH_PEERS", peers).env("UKFORGE_CACHE", "").quiet().run()?)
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
    let create = cmd!(shell, "micromamba create --yes --quiet --prefix {peers} {PACKAGES...}");
    let create = create.args(["--override-channels", "--channel", "conda-forge"]);
    create.quiet().run().with_context(|| format!("cannot install {packages}"))
}
