//! The files on which a result depends. The cache and a build's state both keep one of these, so
//! there is one test of whether a result is still fresh.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use ukforge_llvm::{FileStamp, is_on_local_disk, job};

use crate::{FileHashes, Hash, KnownHashes, file_hashes::Found};

/// As many as Linux follows.
const MAX_LINKS: u32 = 40;
/// With more files than this, reading them all would make a hit slow, so their stamps are kept too.
const MAX_FILES_ALWAYS_READ: usize = 100;
/// What is below these depends on the process that looks.
const PER_PROCESS: [&str; 3] = ["/proc/", "/dev/fd/", "/dev/std"];

/// What one job found at each path that it used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InputFiles {
    /// Relative ones start at the job's folder, wherever that is now.
    users: Paths,
    /// These are relative to clang's resource folder, since a toolchain can move too.
    clangs: Paths,
    /// That folder, if the log names it.
    resources_in_log: Option<PathBuf>,
    /// Where those files really are beside which an absolute path was used, as `#embed` does.
    real_paths: Vec<(String, PathBuf)>,
    /// Why all this does not decide the result, if it does not.
    pub uncacheable_reason: Option<String>,
    /// Whether that is because a file changed during the job, or just before it.
    #[serde(skip)]
    pub(crate) was_changing: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Paths {
    files: Vec<ReadFile>,
    folders: Vec<String>,
    /// For each folder, the names that it lacked, with `/` between them.
    absent: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ReadFile {
    name: String,
    hash: Hash,
    /// The position of the first name for this same file. `#pragma once` tells a link from a copy.
    first_name: usize,
    /// While the file has this stamp, it is not read again.
    stamp: Option<FileStamp>,
}

impl InputFiles {
    /// Examines the paths of a job that has just run in `directory`.
    pub fn record(inputs: job::Inputs, log: &str, directory: &Path, resources: &Path) -> Self {
        let job::Inputs { found, absent, started, uncacheable_reason } = inputs;
        let resources_in_log =
            log.contains(&*resources.to_string_lossy()).then(|| resources.into());
        let mut recorded = Self { uncacheable_reason, resources_in_log, ..Self::default() };
        let [found, absent] = [found, absent].map(|paths| recorded.sort_names(&paths, resources));
        recorded.users = recorded.examine(directory, &found.0, &absent.0, started);
        recorded.clangs = recorded.examine(resources, &found.1, &absent.1, started);

        let absolute = found.0.iter().chain(&absent.0).filter(|name| name.starts_with('/'));
        let folders: HashSet<&Path> = absolute.flat_map(|n| Path::new(n).ancestors()).collect();
        let real_path = |file: &ReadFile| {
            let real = directory.join(&file.name).canonicalize().ok()?;
            folders.contains(real.parent()?).then(|| (file.name.clone(), real))
        };
        if !folders.is_empty() {
            recorded.real_paths = recorded.users.files.iter().filter_map(real_path).collect();
        }
        recorded
    }

    /// The files that were read, less clang's own. One that could not be hashed has zeros.
    pub fn read(&self) -> impl Iterator<Item = (&str, Hash)> {
        self.users.files.iter().map(|file| (file.name.as_str(), file.hash))
    }

    /// The first thing that is not as it was. `files` starts at the job's folder.
    pub fn change(&self, files: &mut FileHashes, resources: &Path) -> Option<String> {
        let old_resources = self.resources_in_log.as_ref().filter(|old| *old != resources);
        let has_moved = |(name, real): &&(String, PathBuf)| {
            let path = files.root().join(name);
            // A path that was real is still as good as real, unless its last step is now a link.
            match *real == Path::new(name) {
                true => path.is_symlink(),
                false => path.canonicalize().is_ok_and(|now| now != *real),
            }
        };
        let moved = self.real_paths.iter().find(has_moved).map(|(name, _)| name);
        (self.uncacheable_reason.clone())
            .or_else(|| self.users.change(files, ""))
            .or_else(|| Some(format!("its warnings name headers in {}", old_resources?.display())))
            .or_else(|| self.clangs.change(files, &format!("{}/", resources.display())))
            .or_else(|| {
                Some(format!("`{}` has moved, and a file is found by its real path", moved?))
            })
    }

    /// The names of the user's paths and of clang's, each once.
    fn sort_names(
        &mut self,
        paths: &[PathBuf],
        resources: &Path,
    ) -> (BTreeSet<String>, BTreeSet<String>) {
        let (mut users, mut clangs) = (BTreeSet::new(), BTreeSet::new());
        for path in paths {
            let (names, name) = match path.strip_prefix(resources) {
                Ok(below) => (&mut clangs, below.to_string_lossy()),
                Err(_) => (&mut users, path.to_string_lossy()),
            };
            if name.contains(char::REPLACEMENT_CHARACTER) {
                self.give_up(format!("the name `{name}` is not UTF-8"));
            } else if PER_PROCESS.iter().any(|start| name.starts_with(start)) {
                self.give_up(format!("`{name}` is not a regular file"));
            }
            names.insert(name.into_owned());
        }
        (users, clangs)
    }

    fn examine(
        &mut self,
        root: &Path,
        found: &BTreeSet<String>,
        absent: &BTreeSet<String>,
        started: Duration,
    ) -> Paths {
        let mut files = FileHashes::new(root, KnownHashes::default());
        let mut paths = Paths::default();
        let (mut first_names, mut is_local, mut checked) =
            (HashMap::new(), HashMap::new(), HashSet::new());
        for name in found {
            let (path, first_name) = (root.join(name), paths.files.len());
            let mut file =
                ReadFile { name: name.clone(), hash: Hash([0; 32]), first_name, stamp: None };
            match files.look(name) {
                Found::Folder => {
                    paths.folders.push(file.name);
                    continue;
                }
                Found::Other => self.give_up(format!("`{name}` is not a regular file")),
                Found::File { stamp, hash }
                    if is_unchanged(&path, started, MAX_LINKS, &mut checked) =>
                {
                    file.hash = hash;
                    file.first_name = *first_names.entry(stamp.identity).or_insert(first_name);
                    let is_trusted = found.len() > MAX_FILES_ALWAYS_READ
                        && stamp.is_precise()
                        && *is_local
                            .entry(stamp.identity.0)
                            .or_insert_with(|| is_on_local_disk(&path));
                    file.stamp = is_trusted.then_some(stamp);
                }
                Found::File { .. } | Found::Nothing => {
                    self.was_changing |= self.uncacheable_reason.is_none();
                    self.give_up(format!("`{name}` was changing while it was compiled"));
                }
            }
            paths.files.push(file);
        }
        for path in absent {
            let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            let names = paths.absent.entry(folder.into());
            names.and_modify(|names| names.extend(["/", name])).or_insert_with(|| name.into());
        }
        paths
    }

    fn give_up(&mut self, reason: String) {
        self.uncacheable_reason.get_or_insert(reason);
    }
}

impl Paths {
    /// `prefix` comes before each path.
    fn change(&self, files: &mut FileHashes, prefix: &str) -> Option<String> {
        let mut first_names = HashMap::with_capacity(self.files.len());
        for (position, ReadFile { name, hash, first_name, stamp }) in self.files.iter().enumerate()
        {
            match files.look_knowing(&[prefix, name].concat(), stamp.map(|own| (own, *hash))) {
                Found::File { stamp, hash: now } if now == *hash => {
                    if *first_names.entry(stamp.identity).or_insert(position) != *first_name {
                        return Some(format!("`{name}` has changed between a link and a copy"));
                    }
                }
                _ => return Some(format!("`{name}` has changed")),
            }
        }
        let appeared = self.absent.iter().find_map(|(folder, names)| {
            files.first_present(&[prefix, folder].concat(), &names.split('/').collect::<Vec<_>>())
        });
        appeared.map(|path| format!("`{path}` has appeared")).or_else(|| {
            let is_gone = |name: &&String| files.look(&[prefix, name].concat()) != Found::Folder;
            self.folders.iter().find(is_gone).map(|name| format!("the folder `{name}` is gone"))
        })
    }
}

/// Whether `path` still leads to the file that it did at `moment`, and that file is as it was. An
/// old file takes another's place when a link is pointed at it, or when its folder is renamed.
/// The paths in `checked` have passed already.
fn is_unchanged(
    path: &Path,
    moment: Duration,
    links_left: u32,
    checked: &mut HashSet<PathBuf>,
) -> bool {
    path.ancestors().filter(|step| step.file_name().is_some()).all(|step| {
        if checked.contains(step) {
            return true;
        }
        let Ok(file) = fs::symlink_metadata(step) else { return false };
        let is_old = FileStamp::from(&file).is_unchanged_since(moment);
        let passes = if file.is_symlink() {
            let target = fs::read_link(step).ok().filter(|_| is_old && links_left > 0);
            target.is_some_and(|to| {
                is_unchanged(&step.with_file_name(to), moment, links_left - 1, checked)
            })
        } else {
            // A new entry sets both of a folder's times, and a rename only one.
            let times = [(file.ctime(), file.ctime_nsec()), (file.mtime(), file.mtime_nsec())];
            is_old || (file.is_dir() && times[0] == times[1])
        };
        checked.extend(passes.then(|| step.to_owned()));
        passes
    })
}
