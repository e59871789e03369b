//! A build's inputs in Make's syntax, for Make, Ninja and CMake.

use std::path::{self, Path};

use crate::Report;

impl Report {
    /// A rule that makes `target` depend on the manifest, the files that clang read, the source
    /// and include folders, and the toolchain. Paths are absolute.
    pub fn depfile(&self, target: &Path) -> Vec<u8> {
        let mut rule = escaped(target);
        rule.push(b':');
        for path in self.watched_outside(&self.out) {
            rule.extend(b" \\\n  ");
            rule.extend(escaped(path));
        }
        rule.push(b'\n');
        rule
    }

    /// Leaves out missing paths and folders that hold `output`: either would rerun every build.
    pub(crate) fn watched_outside(&self, output: &Path) -> impl Iterator<Item = &Path> {
        let output = output.canonicalize().unwrap_or_else(|_| output.to_owned());
        let is_outside =
            move |path: &&Path| path.canonicalize().is_ok_and(|path| !output.starts_with(path));
        self.watched.iter().map(AsRef::as_ref).filter(is_outside)
    }
}

fn escaped(path: &Path) -> Vec<u8> {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let escape = |&byte: &u8| match byte {
        b' ' | b'#' => vec![b'\\', byte],
        b'$' => vec![b'$', byte],
        _ => vec![byte],
    };
    path.as_os_str().as_encoded_bytes().iter().flat_map(escape).collect()
}
