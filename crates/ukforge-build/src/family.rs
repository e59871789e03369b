//! Families: the ukernels of one source, which a consumer may leave out together.

use std::collections::BTreeSet;

use crate::{
    catalog::{Catalog, Entry},
    error::{Error, Result},
};

/// A source's file name up to its first dot, in letters that a Cargo feature and a macro can have.
/// A group's name may follow `source`.
pub(crate) fn of_source(source: &str) -> String {
    let path = source.split_once(" (group ").map_or(source, |(path, _)| path);
    let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
    name.chars().take_while(|&c| c != '.').map(plain).collect()
}

pub(crate) fn of(entry: &Entry) -> String {
    of_source(&entry.source)
}

pub(crate) fn all(catalog: &Catalog) -> BTreeSet<String> {
    catalog.archs.iter().flat_map(|table| &table.ukernels).map(of).collect()
}

/// Refuses to leave out a family that is not among the `known`, since that is a typo.
pub(crate) fn check(left_out: &BTreeSet<String>, known: BTreeSet<String>) -> Result<()> {
    match left_out.difference(&known).next().cloned() {
        Some(family) => Err(Error::NoSuchFamily { family, known: known.into_iter().collect() }),
        None => Ok(()),
    }
}
