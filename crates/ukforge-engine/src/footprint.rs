//! The files on which a result depends.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use ukforge_llvm::{Budget, Done, JobError, Toolchain, job};

use crate::{Engine, FileHashes, Hash, KnownHashes, hashes::TICK};

/// Relative paths start at the folder in which clang ran, wherever that is now.
#[derive(Debug, Serialize, Deserialize)]
pub struct Footprint {
    read: Vec<(String, Hash)>,
    absent: Vec<PathBuf>,
    /// Relative to clang's resource folder.
    built_in: Vec<(String, Hash)>,
    /// That folder, if the log names it.
    resources_in_log: Option<PathBuf>,
}

/// What a job that runs clang gave, and its footprint or why it has none.
pub type Tracked<T> = (Done<T>, Result<Footprint, String>);

impl Footprint {
    /// Fails with the name of a file that may have changed since clang started.
    fn record(
        inputs: &job::Inputs,
        log: &str,
        directory: &Path,
        toolchain: &Toolchain,
    ) -> Result<Self, String> {
        let started = Duration::from_nanos(inputs.started);
        let hash_all = |root: &Path, files: &[PathBuf]| {
            let mut hashes = FileHashes::new(root, KnownHashes::default());
            let names = files.iter().map(|file| file.to_string_lossy().into_owned());
            names
                .map(|name| {
                    hashes.get_as_of(&name, started).map(|hash| (name.clone(), hash)).ok_or(name)
                })
                .collect::<Result<_, _>>()
        };
        let resources = toolchain.resource_dir();
        Ok(Self {
            resources_in_log: log.contains(&*resources.to_string_lossy()).then(|| resources.into()),
            read: hash_all(directory, &inputs.read)?,
            absent: inputs.absent.clone(),
            built_in: hash_all(resources, &inputs.built_in)?,
        })
    }

    /// The first thing that is not as it was.
    pub fn change(&self, directory: &Path, toolchain: &Toolchain) -> Option<String> {
        let changed = |root: &Path, files: &[(String, Hash)]| {
            let (name, _) =
                files.iter().find(|(name, hash)| Hash::of_file(&root.join(name)) != Some(*hash))?;
            Some(format!("`{name}` has changed"))
        };
        let appeared = || {
            let is_there =
                |path: &&PathBuf| fs::metadata(directory.join(path)).is_ok_and(|f| !f.is_dir());
            // A new folder also opens roundabout ways to old files, which would only puzzle.
            let path =
                self.absent.iter().filter(is_there).min_by_key(|path| path.components().count())?;
            Some(format!("`{}` has appeared", path.display()))
        };
        let moved = || {
            let old = self.resources_in_log.as_ref().filter(|old| *old != toolchain.resource_dir());
            old.map(|old| format!("its warnings name headers in {}", old.display()))
        };
        changed(directory, &self.read)
            .or_else(moved)
            .or_else(appeared)
            .or_else(|| changed(toolchain.resource_dir(), &self.built_in))
    }
}

impl Engine {
    /// Runs a job that runs clang in `directory`, and records what it read.
    pub fn run_tracked<J: job::Job + Clone>(
        &self,
        job: J,
        budget: &Budget,
        directory: &Path,
        inputs_of: impl Fn(&mut J::Output) -> &mut job::Inputs,
    ) -> Result<Tracked<J::Output>, JobError> {
        let mut may_retry = true;
        loop {
            let mut done = self.workers().run_within(job.clone(), budget)?;
            let inputs = inputs_of(&mut done.output);
            inputs.gap = inputs.gap.take().or_else(|| self.wrapper_gap());
            if let Some(gap) = inputs.gap.clone() {
                return Ok((done, Err(gap)));
            }
            if self.cache().is_off() {
                return Ok((done, Err("the cache is off".into())));
            }
            let footprint = match Footprint::record(inputs, &done.log, directory, self.toolchain())
            {
                Ok(footprint) => Ok(footprint),
                // A file that was saved just before cannot be told from one that was saved meanwhile.
                Err(_) if std::mem::take(&mut may_retry) => {
                    thread::sleep(TICK);
                    continue;
                }
                Err(file) => Err(format!("`{file}` was changing while it was compiled")),
            };
            return Ok((done, footprint));
        }
    }
}
