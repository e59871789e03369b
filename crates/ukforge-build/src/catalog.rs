//! `toc.json`: the table of contents of a built folder. `docs/formats.md` describes it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use ukforge_engine::Hash;
use ukforge_toc::{Arch, ArchToc, Function, LlvmVersion, Target, Toc, Ukernel, WaveSize};

use crate::{
    error::{Error, Result},
    manifest::ArchEntry,
    output::Snapshot,
    symbols,
};

pub(crate) const FILE_NAME: &str = "toc.json";
const FORMAT_VERSION: u32 = 1;

/// Everything about a set of ukernels except their bitcode.
#[derive(Serialize, Deserialize)]
pub(crate) struct Catalog {
    version: u32,
    pub(crate) archs: Vec<Table>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Table {
    #[serde(flatten, with = "target_fields")]
    pub(crate) target: Target,
    pub(crate) code_object_version: Option<u32>,
    /// Sorted by name.
    pub(crate) ukernels: Vec<Entry>,
    /// Those with external linkage, which no two sources may both define.
    #[serde(default)]
    pub(crate) variables: Vec<Variable>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) source: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) signature: String,
    pub(crate) queries: Vec<Query>,
    /// The symbols that it leaves for the consumer to define.
    #[serde(default)]
    pub(crate) external: Vec<String>,
    /// The file that defines it, and its group if it has one.
    pub(crate) source: String,
    /// Relative to the built folder.
    pub(crate) file: String,
    pub(crate) bytes: u64,
    pub(crate) blake3: Hash,
    #[serde(with = "dotted")]
    pub(crate) llvm_version: LlvmVersion,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Query {
    pub(crate) name: String,
    pub(crate) signature: String,
}

impl Entry {
    pub(crate) fn file_for(arch: Arch, name: &str) -> String {
        format!("{arch}/{name}.bc")
    }

    /// The ukernel's name, and its queries'.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = &str> {
        [&self.name]
            .into_iter()
            .chain(self.queries.iter().map(|query| &query.name))
            .map(String::as_str)
    }

    pub(crate) fn read_bitcode(&self, snapshot: &Snapshot<'_>) -> Result<Vec<u8>> {
        let path = snapshot.path(&self.file);
        let bitcode = snapshot.read(&self.file).map_err(|error| damaged(&path, error))?;
        if Hash::of(&bitcode) != self.blake3 || bitcode.len() as u64 != self.bytes {
            return Err(damaged(&path, "it has changed since it was built"));
        }
        Ok(bitcode)
    }
}

impl Table {
    pub(crate) fn empty(entry: &ArchEntry) -> Self {
        let ArchEntry { target, code_object_version, .. } = *entry;
        Self { target, code_object_version, ukernels: Vec::new(), variables: Vec::new() }
    }

    pub(crate) fn arch(&self) -> Arch {
        self.target.arch()
    }
}

impl Catalog {
    pub(crate) fn new(mut archs: Vec<Table>) -> Self {
        archs.sort_by_key(Table::arch);
        Self { version: FORMAT_VERSION, archs }
    }

    pub(crate) fn to_json(&self) -> String {
        // Only a map with keys that are not strings could fail.
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    pub(crate) fn read(snapshot: &Snapshot<'_>) -> Result<Self> {
        let path = snapshot.path(FILE_NAME);
        Self::from_json(&snapshot.read(FILE_NAME).map_err(|error| damaged(&path, error))?, &path)
    }

    /// `path` is for messages.
    pub(crate) fn from_json(json: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
        let Versioned { version } = serde_json::from_slice(json).map_err(|e| damaged(path, e))?;
        if version != FORMAT_VERSION {
            let problem = format!("it has format version {version}; upgrade ukforge to read that");
            return Err(Error::Unreadable { path: path.to_owned(), problem });
        }
        let catalog: Self = serde_json::from_slice(json).map_err(|error| damaged(path, error))?;
        for table in &catalog.archs {
            for entry in &table.ukernels {
                if entry.file != Entry::file_for(table.arch(), &entry.name)
                    || symbols::check_names(entry, table.arch()).is_err()
                {
                    return Err(damaged(path, format!("{:?} is in the wrong file", entry.name)));
                }
            }
        }
        Ok(catalog)
    }
}

/// Reads a folder that a [`Build`](crate::Build) wrote, and checks each file against its hash.
pub fn open(folder: impl AsRef<Path>) -> Result<Toc> {
    let snapshot = Snapshot::take(folder.as_ref());
    let load = |target: Target, entry: &Entry| {
        let bitcode = entry.read_bitcode(&snapshot)?;
        let function = Function::new(&entry.name, &entry.signature);
        let queries: Vec<_> =
            entry.queries.iter().map(|q| Function::new(&q.name, &q.signature)).collect();
        let ukernel =
            Ukernel::new(function, &queries, target, entry.llvm_version, entry.blake3.0, &bitcode);
        Ok(ukernel.with_external(&entry.external))
    };
    let catalog = Catalog::read(&snapshot)?;
    let tables = catalog.archs.iter().map(|table| {
        let ukernels = table.ukernels.iter().map(|entry| load(table.target, entry));
        Ok(ArchToc::new(table.target, table.code_object_version, ukernels.collect::<Result<_>>()?))
    });
    tables.collect()
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let problem = format!("{cause}; run `ukforge build` with this folder as `--out`");
    Error::Unreadable { path: path.to_owned(), problem }
}

mod target_fields {
    use serde::{Deserializer, Serializer, de::Error};

    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Fields {
        arch: String,
        target: String,
        wave_size: u32,
    }

    pub(super) fn serialize<S: Serializer>(
        target: &Target,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let (arch, wave_size) = (target.arch().to_string(), target.wave_size().lanes());
        Fields { arch, target: target.to_string(), wave_size }.serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Target, D::Error> {
        let Fields { target, wave_size, .. } = Fields::deserialize(deserializer)?;
        let wave_size = WaveSize::from_lanes(wave_size).ok_or(D::Error::custom("bad wave size"))?;
        let parsed = target.parse().and_then(|target: Target| target.with_wave_size(wave_size));
        parsed.map_err(|error| D::Error::custom(format!("`{target}`: {error}")))
    }
}

mod dotted {
    use serde::{Deserializer, Serializer, de::Error};

    use super::*;

    pub(super) fn serialize<S: Serializer>(
        version: &LlvmVersion,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_str(version)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<LlvmVersion, D::Error> {
        let text = String::deserialize(deserializer)?;
        match text.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[major, minor, patch]) => Ok(LlvmVersion { major, minor, patch }),
            _ => Err(D::Error::custom(format!("`{text}` is not an LLVM version"))),
        }
    }
}
