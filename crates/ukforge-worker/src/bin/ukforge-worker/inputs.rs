//! Works out which files decided a compilation.
//!
//! Clang lists the files that it read, but not where it looked in vain. A header that appears in
//! one of those places changes the result too, so they are reconstructed here, erring on the side
//! of too many.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use ukforge_worker::protocol::{Inputs, Source};

const SEARCH_FLAGS: [&str; 5] = ["-I", "-iquote", "-isystem", "-idirafter", "--embed-dir="];

pub(crate) fn collect(
    source: &Source,
    depfile: &[u8],
    scratch: &Path,
    started: SystemTime,
) -> Inputs {
    let all_read = parse_depfile(depfile);
    let is_built_in = |path: &&PathBuf| path.starts_with(scratch) || built_in_name(path).is_some();
    let mut read: BTreeSet<PathBuf> =
        all_read.iter().filter(|p| !is_built_in(p)).cloned().collect();

    let mut folders = search_folders(&source.arguments);
    folders.extend(read.iter().filter_map(|path| Some(path.parent()?.to_owned())));
    let mut names = BTreeSet::<PathBuf>::new();
    for path in &all_read {
        let below_folder = folders.iter().filter_map(|folder| path.strip_prefix(folder).ok());
        let built_in = built_in_name(path).or(path.strip_prefix(scratch.join("include")).ok());
        names.extend(below_folder.chain(built_in).filter(|n| n.is_relative()).map(PathBuf::from));
    }
    let text = |path| fs::read(source.directory.join(path)).unwrap_or_default();
    let texts: Vec<String> =
        read.iter().map(|path| String::from_utf8_lossy(&text(path)).into_owned()).collect();
    let tested = tested_names(&texts, &source.arguments);

    let mut absent = Vec::new();
    for folder in &folders {
        for name in names.union(&tested) {
            let candidate = folder.join(name);
            if !source.directory.join(&candidate).is_file() {
                absent.push(candidate);
            } else if tested.contains(name) {
                read.insert(candidate);
            }
        }
    }
    read.extend(source.arguments.iter().filter_map(|a| Some(PathBuf::from(a.strip_prefix('@')?))));
    let started = started.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Inputs { read: read.into_iter().collect(), absent, started: started.as_nanos() as u64 }
}

/// The name of one of clang's own headers, which are in `lib/clang/MAJOR/include`.
fn built_in_name(path: &Path) -> Option<&Path> {
    let is_resources = |folder: &&Path| {
        folder.ends_with("include")
            && folder.ancestors().nth(2).is_some_and(|up| up.ends_with("clang"))
    };
    path.strip_prefix(path.ancestors().find(is_resources).filter(|_| path.is_absolute())?).ok()
}

fn search_folders(arguments: &[String]) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match SEARCH_FLAGS.iter().find_map(|flag| argument.strip_prefix(flag)) {
            Some("") => folders.extend(arguments.next().map(PathBuf::from)),
            Some(joined) => folders.extend([PathBuf::from(joined)]),
            None => {}
        }
    }
    // Clang writes `./a.h` as `a.h`.
    folders.iter().map(|folder| folder.strip_prefix(".").unwrap_or(folder).to_owned()).collect()
}

/// The names in `__has_include("name")`, `__has_embed(<name>)` and the like.
fn tested_names(texts: &[String], arguments: &[String]) -> BTreeSet<PathBuf> {
    let tests = texts.iter().flat_map(|text| text.split("__has_").skip(1));
    let operands: Vec<&str> = tests
        .filter_map(|test| {
            let kinds = ["include_next", "include", "embed"];
            let rest = kinds.iter().find_map(|kind| test.strip_prefix(kind))?;
            Some(rest.trim_start().strip_prefix('(')?.trim_start())
        })
        .collect();
    let mut names: BTreeSet<PathBuf> = operands.iter().copied().filter_map(leading_name).collect();
    // An operand that is a macro could be any name in a directive or a definition.
    if operands.iter().any(|operand| leading_name(operand).is_none()) {
        let lines = texts.iter().flat_map(|text| text.lines());
        let directives = lines.filter(|line| line.trim_start().starts_with('#'));
        for line in directives.chain(arguments.iter().map(String::as_str)) {
            let starts = line.match_indices(['"', '<']);
            names.extend(starts.filter_map(|(start, _)| leading_name(&line[start..])));
        }
    }
    names
}

/// The name in the `"name"` or `<name>` that `text` starts with.
fn leading_name(text: &str) -> Option<PathBuf> {
    Some(text.strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0.into())
}

/// The prerequisites of the one rule in a depfile.
fn parse_depfile(depfile: &[u8]) -> Vec<PathBuf> {
    let (mut paths, mut path) = (Vec::new(), Vec::new());
    let mut rest = depfile.splitn(2, |&byte| byte == b':').nth(1).unwrap_or_default();
    loop {
        let (literal, length) = match rest {
            [b'\\', escaped @ (b' ' | b'#'), ..] | [b'$', escaped @ b'$', ..] => {
                (Some(*escaped), 2)
            }
            [b'\\', b'\n', ..] => (None, 2),
            [] | [b' ' | b'\n', ..] => (None, 1),
            [byte, ..] => (Some(*byte), 1),
        };
        match literal {
            Some(byte) => path.push(byte),
            None if path.is_empty() => {}
            None => paths.push(OsString::from_vec(std::mem::take(&mut path)).into()),
        }
        if matches!(rest, [] | [b'\n', ..]) {
            return paths;
        }
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depfile_escapes_are_undone() {
        let paths = parse_depfile(b"out: a\\ b.c \\\n  c\\#$$.h d:e.h\nc.h:\n");
        assert_eq!(paths, ["a b.c", "c#$.h", "d:e.h"].map(PathBuf::from));
    }
}
