//! The files on which a result depends.

use std::{
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use ukforge_llvm::{Done, JobError, Toolchain, job};

use crate::{Engine, FileHashes, Hash, KnownHashes, hashes::TICK};

/// Relative paths start at the folder in which clang ran, wherever that is now.
#[derive(Debug, Serialize, Deserialize)]
pub struct Footprint {
    read: Vec<(String, Hash)>,
    absent: Vec<PathBuf>,
    /// Relative to clang's resource folder.
    built_in: Vec<(String, Hash)>,
}

/// What a job that runs clang gave, and its footprint or why it has none.
pub type Tracked<T> = (Done<T>, Result<Footprint, String>);

impl Footprint {
    /// Fails with the name of a file that may have changed since clang started.
    fn record(
        inputs: &job::Inputs,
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
        Ok(Self {
            read: hash_all(directory, &inputs.read)?,
            absent: inputs.absent.clone(),
            built_in: hash_all(toolchain.resource_dir(), &inputs.built_in)?,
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
            let path = self.absent.iter().find(|path| directory.join(path).is_file())?;
            Some(format!("`{}` has appeared", path.display()))
        };
        changed(directory, &self.read)
            .or_else(appeared)
            .or_else(|| changed(toolchain.resource_dir(), &self.built_in))
    }
}

impl Engine {
    /// Runs a job that runs clang in `directory`, and records what it read.
    pub fn run_tracked<J: job::Job + Clone>(
        &self,
        job: J,
        directory: &Path,
        inputs_of: impl Fn(&J::Output) -> &job::Inputs,
    ) -> Result<Tracked<J::Output>, JobError> {
        if self.cache().is_off() {
            return Ok((self.workers().run(job)?, Err("the cache is off".into())));
        }
        let mut may_retry = true;
        loop {
            let done = self.workers().run(job.clone())?;
            let inputs = inputs_of(&done.output);
            let footprint =
                match (&inputs.gap, Footprint::record(inputs, directory, self.toolchain())) {
                    (Some(gap), _) => Err(gap.clone()),
                    (None, Ok(footprint)) => Ok(footprint),
                    // A file that was saved just before cannot be told from one that was saved meanwhile.
                    (None, Err(_)) if std::mem::take(&mut may_retry) => {
                        thread::sleep(TICK);
                        continue;
                    }
                    (None, Err(file)) => {
                        Err(format!("`{file}` was changing while it was compiled"))
                    }
                };
            return Ok((done, footprint));
        }
    }
}
