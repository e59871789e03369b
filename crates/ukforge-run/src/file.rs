//! Turns a file into a buffer, and that buffer back into the file's content.

use std::{fs::File, hint, io::Read, path::Path};

use ukforge_sim::Buffer;

use crate::{Error, format, npy};

pub(crate) const MAX_BYTES: u64 = 2 << 30;
pub(crate) const TOO_LARGE: &str = "it is larger than the limit of 2 GiB";

/// Reads a file or a pipe of at most 2 GiB.
pub fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let file = File::open(path).map_err(|error| unreadable(path, error))?;
    let mut bytes = Vec::new();
    let is_large = file.metadata().is_ok_and(|file| file.len() > MAX_BYTES) || {
        let read = file.take(MAX_BYTES + 1).read_to_end(&mut bytes);
        read.map_err(|error| unreadable(path, error))? as u64 > MAX_BYTES
    };
    if is_large { Err(unreadable(path, TOO_LARGE)) } else { Ok(bytes) }
}

/// A buffer, and how its file lays it out.
pub(crate) struct FileBuffer {
    pub(crate) buffer: Buffer,
    layout: npy::Layout,
}

impl FileBuffer {
    /// The buffer is in C order, whatever the file's. With `allow_raw`, a file in a format that is
    /// not read is passed as it is.
    pub(crate) fn read(path: &Path, allow_raw: bool, is_written: bool) -> Result<Self, Error> {
        let bytes = read_file(path)?;
        // The content decides first, since a pipe has no extension and a name may be wrong.
        let layout = match format::of_content(&bytes).or(format::of_name(path)) {
            Some(format::NPY) => npy::Layout::read(&bytes).map_err(|e| unreadable(path, e))?,
            Some(format) if !allow_raw => return Err(Error::NotRaw { path: path.into(), format }),
            _ => npy::Layout::default(),
        };
        check_memory(path, layout.copies() * bytes.len())?;
        let buffer = Buffer::new(&layout.decode(&bytes)).named(path.to_string_lossy());
        Ok(Self { buffer: if is_written { buffer } else { buffer.read_only() }, layout })
    }

    /// A buffer of zeros, whose file will start with `header`. Unless `allow_raw` is given, that
    /// file may neither be named for another format, nor replace a file in one.
    pub(crate) fn create(
        path: &Path,
        header: &[u8],
        bytes: usize,
        allow_raw: bool,
    ) -> Result<Self, Error> {
        let mut head = Vec::new();
        // Opening a pipe would wait for a writer. A file that cannot be read is not recognised.
        if path.is_file() {
            let _ = File::open(path).map(|old| old.take(format::HEAD_BYTES).read_to_end(&mut head));
        }
        let mut formats = format::of_content(&head).into_iter().chain(format::of_name(path));
        let own = format::of_content(header);
        if let Some(format) = formats.find(|&format| Some(format) != own && !allow_raw) {
            return Err(Error::NotRaw { path: path.into(), format });
        }
        check_memory(path, bytes)?;
        let buffer = Buffer::zeroed(bytes).named(path.to_string_lossy());
        Ok(Self { buffer, layout: npy::Layout::in_c_order(header) })
    }

    pub(crate) fn misaligned(self, bytes: u8) -> Self {
        Self { buffer: self.buffer.misaligned(bytes), ..self }
    }

    /// What the file at `path` is to hold now.
    pub(crate) fn content(&self, path: &Path) -> Result<Vec<u8>, Error> {
        check_memory(path, self.layout.copies() * self.buffer.len() + self.layout.header.len())?;
        Ok(self.layout.encode(self.buffer.to_vec()))
    }
}

/// Fails where allocating `bytes` would abort the process, as under `ulimit -v`.
fn check_memory(path: &Path, bytes: usize) -> Result<(), Error> {
    let mut trial = Vec::<u8>::new();
    let reserved = trial.try_reserve_exact(bytes);
    hint::black_box(trial);
    reserved.map_err(|_| Error::OutOfMemory { path: path.into(), bytes })
}

fn unreadable(path: &Path, cause: impl ToString) -> Error {
    Error::Read { path: path.into(), cause: cause.to_string() }
}
