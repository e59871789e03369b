//! Which shared libraries the system's loader gives a program.

use std::{
    env,
    fs::File,
    io::Read,
    path::{self, Path, PathBuf},
    process::Command,
};

use object::{
    Endianness, ReadCache, elf,
    read::elf::{Dyn, FileHeader},
};

use crate::environment::output_of;

/// What the dynamic section of a program asks for.
pub(crate) struct Dependencies<'a> {
    program: &'a Path,
    needed: Vec<String>,
    /// The folders that the loader tries before its cache and its defaults, in its order.
    folders: Vec<PathBuf>,
}

impl<'a> Dependencies<'a> {
    /// Gives nothing for a script, or for a program that is wholly static.
    pub(crate) fn of(program: &'a Path) -> Option<Self> {
        let data = &ReadCache::new(File::open(program).ok()?);
        let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
        let endian = header.endian().ok()?;
        let sections = header.sections(endian, data).ok()?;
        let (entries, strings) = sections.dynamic(endian, data).ok()??;
        let strings = sections.strings(endian, data, strings).ok()?;
        let values = |tag| -> Vec<String> {
            let tagged = entries.iter().filter(|entry| entry.tag(endian) == tag);
            let texts = tagged.filter_map(|entry| entry.string(endian, strings).ok());
            texts.map(|text| String::from_utf8_lossy(text).into_owned()).collect()
        };
        let origin = program.parent()?;
        let own_folders = |tag| -> Vec<PathBuf> {
            let expand = |folder: &str| match folder.strip_prefix("$ORIGIN/") {
                Some(relative) => origin.join(relative),
                None => folder.into(),
            };
            values(tag).iter().flat_map(|list| list.split(':')).map(expand).collect()
        };
        let last = own_folders(elf::DT_RUNPATH);
        let mut folders = if last.is_empty() { own_folders(elf::DT_RPATH) } else { Vec::new() };
        folders.extend(env::var_os("LD_LIBRARY_PATH").iter().flat_map(env::split_paths));
        folders.extend(last);
        Some(Self { program, needed: values(elf::DT_NEEDED), folders })
    }

    /// The file that the loader gives the program for the library whose name starts with `stem`.
    pub(crate) fn resolve(&self, stem: &str) -> Option<PathBuf> {
        self.locate(self.soname(stem)?)
    }

    /// The files of the libraries that are parts of LLVM.
    pub(crate) fn of_llvm(&self) -> impl Iterator<Item = PathBuf> {
        let is_part = |name: &&String| {
            ["libLLVM", "libclang", "liblld"].iter().any(|stem| name.starts_with(stem))
        };
        self.needed.iter().filter(is_part).filter_map(|name| self.locate(name))
    }

    /// Whether it uses any shared library, and so takes note of `LD_PRELOAD`.
    pub(crate) fn is_dynamic(&self) -> bool {
        !self.needed.is_empty()
    }

    fn locate(&self, soname: &str) -> Option<PathBuf> {
        // Asking takes a process, which would double the time of a build with nothing to do.
        let named = self.folders.iter().map(|folder| folder.join(soname)).find(|path| is_elf(path));
        let path = named.or_else(|| self.ask_loader(soname))?;
        let folder = path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
        Some(folder.join(soname))
    }

    pub(crate) fn soname(&self, stem: &str) -> Option<&str> {
        // A build with a library for each component has names such as `libLLVMCore.so`.
        let is_whole = |rest: &str| rest.starts_with(['.', '-']);
        let mut names = self.needed.iter().map(String::as_str);
        names.find(|name| name.strip_prefix(stem).is_some_and(is_whole))
    }

    /// With this variable, the loader prints `NAME => PATH (ADDRESS)` and runs nothing.
    fn ask_loader(&self, soname: &str) -> Option<PathBuf> {
        let listing = output_of(Command::new(self.program).env("LD_TRACE_LOADED_OBJECTS", "1"))?;
        let (_, rest) = listing.split_once(&format!("\t{soname} => "))?;
        Some(rest.lines().next()?.rsplit_once(" (0x")?.0.into())
    }
}

/// A linker script can have a library's name.
pub(crate) fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == elf::ELFMAG
}
