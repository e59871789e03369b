//! The id that clang gives a compilation unit, and puts into the names of a few symbols.
//!
//! It is a hash of the driver's whole command line. So `-###` changes it, and so does another arch.

use std::{
    io::{self, BufRead, BufReader},
    os::unix::process::CommandExt,
    path::Path,
    process::Stdio,
};

use memchr::memmem;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use ukforge_cache::{Cache, Entry, Key};

use crate::{Invocation, step::Step};

const FLAG: &str = "-cuid=";
/// Its symbol has the greatest length, so any other fits in its place. That symbol also ends in
/// digits alone, so no other name shares its bytes in a string table.
pub(crate) const PLACEHOLDER: &str = "ukforge1481";

pub(crate) fn of(step: &Step) -> Option<&str> {
    step.arguments.iter().rev().find_map(|word| word.strip_prefix(FLAG))
}

pub(crate) fn set(step: &mut Step, id: &str) {
    let words = step.arguments.iter_mut().filter(|word| word.starts_with(FLAG));
    words.for_each(|word| *word = format!("{FLAG}{id}"));
}

/// The id that the driver chooses when it is not asked for its plan, in which it chose `listed`.
pub(crate) fn real(
    invocation: &Invocation,
    listed: &str,
    scratch: &Path,
    cache: &Cache,
) -> io::Result<String> {
    let key = Key {
        name: "a compilation unit's id".into(),
        options: vec![listed.into()],
        ..Key::default()
    };
    if let Some(known) = cache.get(&key, |entry| String::from_utf8(entry.payload.clone()).ok()) {
        return Ok(known);
    }
    // With this variable the driver prints each step as it starts it. The first line is enough.
    let mut command = invocation.command(scratch);
    command.env("CC_PRINT_OPTIONS", "1").env_remove("CC_PRINT_OPTIONS_FILE").process_group(0);
    let mut driver = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let mut lines = driver.stderr.take().into_iter().flat_map(|pipe| BufReader::new(pipe).lines());
    let first = lines.find_map(|line| line.ok().filter(|line| line.starts_with(" \"")));
    let _ = killpg(Pid::from_raw(driver.id() as i32), Signal::SIGKILL);
    driver.wait()?;
    let arguments = first.as_deref().and_then(shlex::split).unwrap_or_default();
    let id = of(&Step { program: String::new(), arguments }).unwrap_or(listed).to_owned();
    cache.put(Entry { key, payload: id.clone().into(), ..Entry::default() });
    Ok(id)
}

/// Whether the id only shows in the name of one symbol, which [`rename`] can change afterwards.
pub(crate) fn is_only_a_name(step: &Step) -> bool {
    of(step).is_some() && step.has("-emit-obj") && !step.has("-fgpu-rdc")
}

/// Makes an object that was compiled with the [`PLACEHOLDER`] into the one for `id`.
pub(crate) fn rename(object: &mut [u8], id: &str) {
    let (old, mut new) = (symbol(PLACEHOLDER), symbol(id).into_bytes());
    new.resize(old.len(), 0);
    for at in memmem::find_iter(object, &old).collect::<Vec<_>>() {
        object[at..][..new.len()].copy_from_slice(&new);
    }
}

fn symbol(id: &str) -> String {
    let low_half = u128::from_le_bytes(md5::compute(id).0) as u64;
    format!("__hip_cuid_{low_half:x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_clangs() {
        // From `clang -cuid=abc -S`.
        assert_eq!(symbol("abc"), "__hip_cuid_b04fd23c98500190");
        assert_eq!(symbol(PLACEHOLDER), "__hip_cuid_1579296963925401");
    }
}
