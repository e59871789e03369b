//! What the text of a compilation says about inputs that clang's list leaves out or misnames.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Component, Path, PathBuf},
};

use ukforge_worker::protocol::Source;

/// All that the user wrote.
pub(super) struct Texts<'a> {
    directory: &'a Path,
    files: Vec<(PathBuf, String)>,
    /// Text in memory, and the arguments.
    others: Vec<String>,
}

impl<'a> Texts<'a> {
    pub(super) fn read(source: &'a Source, files: &BTreeSet<PathBuf>) -> Self {
        let directory = &source.directory;
        let files = files.iter().map(|path| (path.clone(), text_of(&directory.join(path))));
        let in_memory = source.headers.iter().map(|header| &header.text).chain(&source.text);
        let in_memory = in_memory.map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let others = in_memory.chain([source.arguments.join("\n")]).collect();
        Self { directory, files: files.collect(), others }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(_, text)| text).chain(&self.others).map(String::as_str)
    }

    pub(super) fn may_embed(&self) -> bool {
        self.iter().any(embeds)
    }

    /// The names to watch for a listed file. Clang gives what `#embed` finds beside a file by its
    /// real, absolute path, which in a copy of the project would still be the original's.
    pub(super) fn respell(&self, listed: &Path) -> Vec<PathBuf> {
        let beside = |(file, _): &(PathBuf, String)| {
            let folder = file.parent()?;
            let real = self.directory.join(folder).canonicalize().ok()?;
            Some(folder.join(listed.strip_prefix(real).ok()?))
        };
        let embedders = self.files.iter().filter(|(_, text)| listed.is_absolute() && embeds(text));
        let mut names: Vec<PathBuf> = embedders.filter_map(beside).collect();
        let start: PathBuf = listed.components().take(2).collect();
        if names.is_empty() || self.iter().any(|text| text.contains(&*start.to_string_lossy())) {
            names.push(listed.to_owned());
        }
        names
    }

    /// Why the names and contents of the files do not decide the result.
    pub(super) fn gap(&self) -> Option<String> {
        let mut first_with_text = HashMap::new();
        for (file, text) in &self.files {
            let (path, name) = (self.directory.join(file), file.display());
            if fs::metadata(&path).is_ok_and(|file| !file.is_file()) {
                return Some(format!("`{name}` is not a regular file"));
            }
            if embeds(text) && path.is_symlink() {
                return Some(format!("`{name}` is a link, and `#embed` looks beside its target"));
            }
            // A link is skipped where a copy is included again. `_Pragma` has a capital.
            if has_words(text, "ragma", "once") {
                let first: &Path = first_with_text.entry(text).or_insert(file.as_path());
                if without_dots(&self.directory.join(first)) != without_dots(&path) {
                    let first = first.display();
                    return Some(format!("`#pragma once` may take `{name}` for `{first}`"));
                }
            }
        }
        let compares_times =
            |text| ["GCC", "clang"].iter().any(|space| has_words(text, space, "dependency"));
        self.iter().any(compares_times).then(|| "`#pragma GCC dependency` compares times".into())
    }
}

/// Empty for a pipe or a device, which may never end.
pub(super) fn text_of(path: &Path) -> String {
    let bytes = path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

fn embeds(text: &str) -> bool {
    has_words(text, "#", "embed") || text.contains("__has_embed")
}

fn has_words(text: &str, first: &str, second: &str) -> bool {
    text.match_indices(second)
        .any(|(at, _)| text[..at].trim_end_matches([' ', '\t', '(', '"']).ends_with(first))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}
