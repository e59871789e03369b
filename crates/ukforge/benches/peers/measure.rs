//! Takes samples so that a change in the machine's load hits every contender alike.

use std::{
    ffi::OsStr,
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
    Ok(samples.map(|mut samples| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    }))
}

/// The wall time of `work`.
pub(crate) fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// A command without Cargo's library path, which would slow the start of every process.
pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_remove("LD_LIBRARY_PATH");
    command
}

/// Runs a command that must succeed, and returns what it printed.
pub(crate) fn run(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{printed}");
    Ok(printed)
}
