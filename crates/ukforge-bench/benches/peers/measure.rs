//! Takes samples so that a change in the machine's load hits every contender alike.

use std::{
    env,
    ffi::OsStr,
    path::PathBuf,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};

/// Gives one sample each time it is called.
pub(crate) type Contender<'a> = &'a mut dyn FnMut() -> Result<f64>;

/// The median of each contender, after a round that only warms caches. They take turns, and each
/// round starts with another.
pub(crate) fn medians<const N: usize>(
    rounds: usize,
    contenders: [Contender<'_>; N],
) -> Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..=rounds {
        for index in (0..N).map(|turn| (round + turn) % N) {
            let sample = contenders[index]()?;
            samples[index].extend((round > 0).then_some(sample));
        }
    }
    Ok(samples.map(median))
}

pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The wall time of `work`.
pub(crate) fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    Ok(timed(work)?.0)
}

/// The wall time of `work`, and what it gave.
pub(crate) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let result = work()?;
    Ok((start.elapsed().as_secs_f64(), result))
}

/// A command without Cargo's library path, which would slow the start of every process, and
/// with none of the user's cache settings. ukforge's cache is off until one is named.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let starts_with = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
        if starts_with("UKFORGE_CACHE") || starts_with("CCACHE_") {
            command.env_remove(name);
        }
    }
    command.env_remove("LD_LIBRARY_PATH").env("UKFORGE_CACHE", "");
    command
}

/// The `ukforge` that Cargo built beside this program, which is in `deps`.
pub(crate) fn program() -> PathBuf {
    env::current_exe().unwrap_or_default().with_file_name("../ukforge")
}

pub(crate) fn ukforge() -> Command {
    command(program())
}

/// Runs a command that must succeed, and returns what it printed.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{printed}");
    Ok(printed)
}
