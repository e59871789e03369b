//! Works out which files decided a compilation.
//!
//! Clang lists the files that it read, but not where it looked in vain. A header that appears in
//! one of those places changes the result too, so they are reconstructed here, erring on the side
//! of too many. This works alike for a resident and a spawned clang, and lets a result be checked
//! later with no clang at all. Where it cannot be sure, it says so.

mod depfile;
mod flags;
mod tested;
mod texts;

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

pub(crate) use depfile::parse as parse_depfile;
use flags::Flags;
use tested::Tested;
use texts::{Texts, text_of};
use ukforge_worker::protocol::{Inputs, Source};

/// Beyond this many places to watch, checking them would cost more than a cache saves.
const MOST_CANDIDATES: usize = 200_000;

/// Whether some assembly may open a file. The assembler does not say which it has opened.
pub(crate) fn may_read_files(assembly: &str) -> bool {
    let assembly = assembly.to_lowercase();
    ["incbin", ".include"].iter().any(|directive| assembly.contains(directive))
}

/// `listed` are the files that clang says it read.
pub(crate) fn collect(
    source: &Source,
    listed: Vec<PathBuf>,
    scratch: &Path,
    resources: &Path,
    started: SystemTime,
) -> Inputs {
    let own_folders = [scratch.join("include"), scratch.join("source"), resources.join("include")];
    let is_own = |path: &Path| {
        !path.components().any(|part| part == Component::ParentDir)
            && own_folders.iter().any(|own| path.starts_with(own))
    };
    let (own, users): (BTreeSet<_>, BTreeSet<_>) =
        listed.iter().cloned().partition(|path| is_own(path));
    let texts = Texts::read(source, &users);
    let mut read: BTreeSet<PathBuf> = users.iter().flat_map(|path| texts.respell(path)).collect();
    let built_in = listed
        .iter()
        .filter_map(|path| Some(path.strip_prefix(resources).ok()?.to_owned()))
        .collect();

    let flags = Flags::read(&source.arguments, &source.directory);
    let beside_read = read.iter().filter_map(|path| Some(path.parent()?.to_owned()));
    // `#embed` looks in the working folder too.
    let working = texts.may_embed().then(PathBuf::new);
    let folders: BTreeSet<PathBuf> =
        flags.folders.into_iter().chain(beside_read).chain(working).collect();
    let tested = Tested::find(texts.iter());
    let mut names = tested.names;
    // Built-in headers test for others too, always by their plain names.
    let own_texts: Vec<String> = own.iter().map(|path| text_of(path)).collect();
    let with_tests = own_texts.iter().map(String::as_str).filter(|text| text.contains("__has_in"));
    names.extend(Tested::find(with_tests).names);
    for path in own.iter().chain(&read) {
        let below =
            folders.iter().chain(&own_folders).filter_map(|folder| path.strip_prefix(folder).ok());
        names.extend(below.filter(|name| name.is_relative()).map(PathBuf::from));
    }

    let gap = if listed.is_empty() {
        Some("clang did not list the files that it read".into())
    } else if let Some(flag) = flags.opaque {
        Some(format!("what `{flag}` reads or writes cannot be tracked"))
    } else if tested.is_guess {
        Some("macros decide what `__has_include` or `__has_embed` looks for".into())
    } else if let Some(gap) = texts.gap() {
        Some(gap)
    } else if read.iter().any(|path| path.starts_with(scratch)) {
        Some("a source in memory includes a file through `..`".into())
    } else {
        (folders.len() * names.len() > MOST_CANDIDATES)
            .then(|| "too many folders could hold its headers".into())
    };

    let candidates = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    let mut absent = BTreeSet::new();
    let absolute = names.iter().filter(|name| name.is_absolute()).cloned();
    for path in candidates.take(MOST_CANDIDATES).chain(absolute).chain(flags.files) {
        // A file that is there and was not read may have appeared only now, so it counts as read.
        let set = if source.directory.join(&path).is_file() { &mut read } else { &mut absent };
        set.insert(path);
    }
    let started =
        started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    Inputs {
        read: read.into_iter().collect(),
        absent: absent.into_iter().collect(),
        built_in,
        started,
        gap,
    }
}
