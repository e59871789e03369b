//! Reads files whose size nothing else bounds.

use std::{fmt::Display, fs::File, io::Read, path::Path};

use crate::failure::{Failure, Outcome};

pub(crate) const MOST_BYTES: u64 = 2 << 30;
pub(crate) const TOO_LARGE: &str = "it is larger than the limit of 2 GiB";

pub(crate) fn read_file(path: &Path) -> Outcome<Vec<u8>> {
    let file = File::open(path).map_err(|error| unreadable(path, error))?;
    let mut bytes = Vec::new();
    let is_large = file.metadata().is_ok_and(|file| file.len() > MOST_BYTES) || {
        let read = file.take(MOST_BYTES + 1).read_to_end(&mut bytes);
        read.map_err(|error| unreadable(path, error))? as u64 > MOST_BYTES
    };
    if is_large { Err(unreadable(path, TOO_LARGE)) } else { Ok(bytes) }
}

pub(crate) fn unreadable(path: &Path, cause: impl Display) -> Failure {
    Failure::Broken(format!("cannot read {}: {cause}", path.display()))
}
