//! `ukforge wrap` against the compiler alone, in CPU time.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};
use tempfile::TempDir;
use ukforge_compiler::Toolchain;

use crate::{
    measure::{self, medians, run},
    report::{Goal, Row, Unit},
};

/// Each holds a command to measure instead, with absolute paths and no `-o`.
const OTHER_HEALTHY: &str = "UKFORGE_BENCH_HEALTHY_COMMAND";
const OTHER_SLOW: &str = "UKFORGE_BENCH_SLOW_COMMAND";
/// They stand in for HIP's own headers, which no package has and which take about as long.
const HEADERS: &str = "-include algorithm -include iostream -include random -include vector";

struct Build {
    folder: TempDir,
    name: String,
    command: Vec<String>,
}

impl Build {
    fn new(variable: &str, toolchain: &Toolchain, flags: &str) -> Result<Self> {
        let source =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../ukforge/tests/inputs/tile_library.hip");
        let own = format!("-nogpuinc -nogpulib --offload-arch=gfx90a {flags} -c");
        let mut command: Vec<String> = own.split(' ').map(String::from).collect();
        command.insert(0, toolchain.clang().display().to_string());
        command.push(source.display().to_string());
        if let Ok(other) = env::var(variable) {
            command = other.split_whitespace().map(String::from).collect();
        }
        let name =
            command.last().and_then(|last| last.rsplit('/').next()).unwrap_or_default().into();
        Ok(Self { folder: TempDir::new()?, name, command })
    }

    fn plain(&self) -> Result<f64> {
        Ok(self.time(measure::command(&self.command[0]).args(&self.command[1..]))?.0)
    }

    /// What the wrapper says must hold `expected`.
    fn wrapped(&self, flags: &[&str], expected: &str) -> Result<f64> {
        let mut command = measure::ukforge();
        command.env("UKFORGE_CACHE", self.folder.path().join("cache"));
        command.env("XDG_CACHE_HOME", self.folder.path()).args(["wrap", "--verbose"]);
        let (seconds, said) = self.time(command.args(flags).args(&self.command))?;
        ensure!(said.contains(expected), "expected `{expected}` in: {said}");
        Ok(seconds)
    }

    fn time(&self, command: &mut Command) -> Result<(f64, String)> {
        let used = || {
            let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
            anyhow::Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
        };
        let before = used()?;
        let printed = run(command.args(["-o", "out.o"]).current_dir(&self.folder))?;
        Ok((used()? - before, printed))
    }

    fn object(&self) -> Result<Vec<u8>> {
        Ok(fs::read(self.folder.path().join("out.o"))?)
    }
}

pub(crate) fn healthy(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let build = Build::new(OTHER_HEALTHY, toolchain, &format!("-O3 -DDEPTH=3 {HEADERS}"))?;
    build.plain()?;
    let expected = build.object()?;
    // The cache keeps its hash of the toolchain, as it would in a build.
    let mut miss = || {
        let cache = ukforge_cache::Cache::at(build.folder.path().join("cache"));
        let mut everything = ukforge_cache::Prune::default();
        everything.max_bytes = Some(0);
        cache.maintenance()?.prune(&everything)?;
        let seconds = build.wrapped(&[], "host: miss")?;
        ensure!(build.object()? == expected, "the objects differ");
        Ok(seconds)
    };
    let [miss, plain] = medians(11, [&mut miss, &mut || build.plain()])?;
    let [hit] = medians(11, [&mut || build.wrapped(&[], "host: hit")])?;
    let row = |kind, ours| {
        Row::new(format!("{}, {kind}", build.name), Unit::Seconds, ours).against("clang", plain)
    };
    Ok(vec![row("miss", miss).goal(Goal::Within(1.05)), row("hit", hit)])
}

pub(crate) fn remedy(toolchain: &Toolchain) -> Result<Vec<Row>> {
    let build = Build::new(OTHER_SLOW, toolchain, "-O1 -DDEPTH=11")?;
    let plain = build.plain()?;
    let cured = build.wrapped(&["--remedy"], "so it is compiled with")?;
    let hit = build.wrapped(&["--remedy"], "host: hit")?;
    let row = |kind, ours| {
        Row::new(format!("{}, {kind}", build.name), Unit::Seconds, ours).against("clang", plain)
    };
    Ok(vec![
        row("`--remedy`", cured).goal(Goal::Speedup(4.0)),
        row("hit", hit).goal(Goal::Speedup(100.0)),
    ])
}
