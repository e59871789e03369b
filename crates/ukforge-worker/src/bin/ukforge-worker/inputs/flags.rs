//! What clang's arguments say about the files that it looks at. A flag that is not known to be
//! harmless counts as one that hides an input.

use std::path::{Path, PathBuf};

const SEARCH: [&str; 5] = ["-I", "-iquote", "-isystem", "-idirafter", "--embed-dir="];
const FORCED_INCLUDE: [&str; 2] = ["-include", "-imacros"];
const TAKE_TEXT: [&str; 5] = ["-D", "-U", "-x", "-mllvm", "-mllvm="];
const HARMLESS: [&str; 18] = [
    "-O",
    "-W",
    "-f",
    "-g",
    "-m",
    "-std=",
    "-pedantic",
    "-nostd",
    "-nogpu",
    "-cuid=",
    "--target=",
    "--offload-arch=",
    "--offload-device-only",
    "--no-gpu-bundle-output",
    "--no-default-config",
    "--hip-version=",
    "--gcc-toolchain=",
    "--rocm-path=",
];
/// Among those, the ones that read whole folders, run other code, write files of their own,
/// or put this folder's path into the result.
const HARMFUL: &[&str] = &[
    "-Wa,",
    "-Wp,",
    "-gen-",
    "-gsplit-dwarf",
    "-module",
    "-fmodule",
    "-fcxx-modules",
    "-fimplicit-module",
    "-fprebuilt-",
    "-fplugin",
    "-fpass-plugin",
    "-fprofile",
    "-fsanitize",
    "-fsave-",
    "-ftime-",
    "-fproc-stat",
    "-fapinotes",
    "-fcodegen-data",
    "-fcoverage",
    "-fdiagnostics-absolute-paths",
    "-fembed-bitcode",
    "-foptimization-record",
    "-frecord-",
    "-fstack-usage",
    "-ftest-coverage",
    "-fthin-link-bitcode",
    "-gmodules",
    "-grecord-",
];
const HARMLESS_AFTER_XCLANG: [&str; 2] = ["-disable-llvm-passes", "-mcode-object-version="];
const LINK_AFTER_XCLANG: [&str; 2] = ["-mlink-builtin-bitcode", "-mlink-bitcode-file"];

#[derive(Default)]
pub(super) struct Flags {
    /// Where headers are looked for.
    pub(super) folders: Vec<PathBuf>,
    /// Paths that matter, whether or not there is a file.
    pub(super) files: Vec<PathBuf>,
    /// The first flag whose effect cannot be followed.
    pub(super) opaque: Option<String>,
}

impl Flags {
    pub(super) fn read(arguments: &[String], directory: &Path) -> Self {
        let (mut flags, mut rest) = (Self::default(), arguments.iter().map(String::as_str));
        while let Some(flag) = rest.next() {
            if flags.read_one(flag, &mut rest, directory).is_none() {
                flags.opaque.get_or_insert_with(|| flag.to_owned());
                flags.files.extend(flag.strip_prefix('@').map(PathBuf::from));
            }
        }
        flags
    }

    fn read_one<'a>(
        &mut self,
        flag: &'a str,
        rest: &mut impl Iterator<Item = &'a str>,
        directory: &Path,
    ) -> Option<()> {
        let starts =
            |flag: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| flag.starts_with(prefix));
        let mut value_of = |prefixes: &[&str]| match prefixes
            .iter()
            .find_map(|prefix| flag.strip_prefix(prefix))?
        {
            "" => rest.next(),
            joined => Some(joined),
        };
        // An empty compilation folder stands for the working one.
        if starts(flag, &["-include-", "-isystem-"]) || flag == "-I-" || flag.ends_with("-dir=") {
            return None;
        } else if let Some(folder) = value_of(&SEARCH) {
            // Clang writes `./a.h` as `a.h`.
            self.folders
                .push(Path::new(folder).strip_prefix(".").unwrap_or(folder.as_ref()).into());
            // A file in a folder's place is a header map.
            return (!directory.join(folder).is_file()).then_some(());
        } else if let Some(header) = value_of(&FORCED_INCLUDE) {
            self.folders.push(PathBuf::new());
            // Clang prefers a precompiled header, and does not list what went into it.
            let precompiled =
                [".pch", ".gch"].map(|suffix| PathBuf::from(format!("{header}{suffix}")));
            let is_used = precompiled.iter().any(|path| directory.join(path).exists());
            self.files.extend(precompiled);
            return (!is_used).then_some(());
        } else if let Some(value) = value_of(&TAKE_TEXT) {
            if flag.starts_with("-mllvm") {
                self.note_named_file(value, directory);
                // LLVM has response files too.
                return (!value.trim_start_matches('=').starts_with('@')).then_some(());
            }
        } else if flag == "-Xclang" {
            match rest.next()? {
                inner if LINK_AFTER_XCLANG.contains(&inner) => self.files.push(rest.nth(1)?.into()),
                inner => return starts(inner, &HARMLESS_AFTER_XCLANG).then_some(()),
            }
        } else if flag == "-w" || (starts(flag, &HARMLESS) && !starts(flag, HARMFUL)) {
            self.note_named_file(flag, directory);
        } else {
            return None;
        }
        Some(())
    }

    /// Such as the file in `-frandomize-layout-seed-file=FILE`.
    fn note_named_file(&mut self, flag: &str, directory: &Path) {
        let values = flag.match_indices('=').map(|(at, _)| PathBuf::from(&flag[at + 1..]));
        self.files.extend(values.filter(|value| directory.join(value).is_file()));
    }
}
