//! Runs a step through the cache.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use memchr::memmem;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use ukforge_cache::{Entry, Key, Provenance};
use ukforge_engine::{FileHashes, Hash, InputFiles, KnownHashes, files_hash};
use ukforge_llvm::{WORKER_HASH, job::Inputs, tool::Program};

use crate::{
    job::{Job, Stop, Work},
    step::Step,
};

/// The user's compiler may move, and its headers with it, but that is not worth a hit.
const NO_RESOURCES: &str = "/nonexistent";
/// With these, the assembler reads files that the preprocessor never sees.
const ASSEMBLY_INCLUDES: [&str; 2] = [".incbin", ".include"];

/// What a step gave.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Product {
    #[serde(with = "serde_bytes")]
    pub(crate) output: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub(crate) log: Vec<u8>,
    /// The dependency file.
    #[serde(with = "serde_bytes")]
    pub(crate) dependencies: Option<Vec<u8>>,
    /// What each of the programs that made it read. The cache keeps that apart.
    #[serde(skip)]
    pub(crate) files: Vec<InputFiles>,
}

/// What is known of a step before it runs.
pub(crate) struct Subject {
    pub(crate) key: Key,
    /// For a program whose accesses cannot be recorded, what stands in for them.
    pub(crate) listed: Option<Inputs>,
    program: Program,
}

impl Job<'_> {
    /// The files in the scratch folder have new names each time, so the key has their content.
    pub(crate) fn subject(&mut self, step: &Step, kind: &str) -> Result<Subject, Stop> {
        let missing = || Stop::Unusual(format!("there is no `{}`", step.program));
        let program = Program::find(&step.program).ok_or_else(missing)?;
        let bare = step.clone().with_value("-o", "").with_value("-dependency-file", "");
        let word = |word: String| match Path::new(&word).starts_with(self.scratch) {
            true => Hash::of_file(word.as_ref()).map_or(word, |hash| format!("<{hash}>")),
            false => word,
        };
        let own = format!("{} {WORKER_HASH}", env!("CARGO_PKG_VERSION"));
        let inputs = [
            ("the kind of output", format!("{kind}, from `{}`", step.name())),
            ("the working folder", self.invocation.directory.display().to_string()),
            ("ukforge itself", own),
        ];
        let mut key = Key {
            toolchain: files_hash(&program.files, &self.wrapper.cache),
            device: step.target_id(),
            name: step.value("-main-file-name").unwrap_or(step.name()).into(),
            options: bare.arguments.into_iter().map(word).collect(),
            inputs: inputs.map(|(label, value)| (label.into(), value)).into(),
        };
        let listed =
            (!program.is_recordable).then(|| self.list_inputs(step, &mut key)).transpose()?;
        Ok(Subject { key, listed, program })
    }

    /// Gives the stored product, or else makes and stores it. A hit also gives the job the work that
    /// it once took.
    pub(crate) fn cached(
        &mut self,
        subject: &Subject,
        make: impl FnOnce(&mut Self) -> Result<Product, Stop>,
    ) -> Result<Product, Stop> {
        let (cache, directory) = (&self.wrapper.cache, &self.invocation.directory);
        let accept = |entry: &Entry| {
            let files: Vec<InputFiles> = postcard::from_bytes(&entry.dependencies).ok()?;
            let mut now = FileHashes::new(directory, KnownHashes::default());
            let is_fresh =
                files.iter().all(|own| own.change(&mut now, NO_RESOURCES.as_ref()).is_none());
            let (product, work) = is_fresh.then(|| postcard::from_bytes(&entry.payload).ok())??;
            Some((Product { files, ..product }, work))
        };
        if let Some((product, work)) = cache.get::<(_, Work)>(&subject.key, accept) {
            self.work = work;
            return Ok(product);
        }
        self.has_missed = true;
        let product = make(self)?;
        // The toolchain may have been upgraded meanwhile.
        let is_certain = product.files.iter().all(|own| own.uncacheable_reason.is_none())
            && files_hash(&subject.program.files, cache) == subject.key.toolchain;
        let parts =
            (postcard::to_allocvec(&product.files), postcard::to_allocvec(&(&product, &self.work)));
        if let (true, (Ok(dependencies), Ok(payload))) = (is_certain, parts) {
            let path = subject.program.files[0].display().to_string();
            let provenance = Provenance { version: "wrapped".into(), path };
            cache.put(Entry { key: subject.key.clone(), provenance, dependencies, payload });
        }
        Ok(product)
    }

    /// Runs a step with its outputs kept in memory.
    pub(crate) fn make(
        &mut self,
        step: &Step,
        subject: &Subject,
        phase: &'static str,
        must_be_quiet: bool,
    ) -> Result<Product, Stop> {
        let temporary = || NamedTempFile::new_in(self.scratch).map(NamedTempFile::into_temp_path);
        let (output, depfile) = (temporary()?, temporary()?);
        let place = if step.is_clang() { Path::new("-") } else { &output };
        let own = step.clone().with_value("-o", place).with_value("-dependency-file", &depfile);
        let dependencies = || fs::read(&depfile).ok().filter(|text| !text.is_empty());
        let finished = self.run(&own, phase, must_be_quiet).map_err(|stop| match stop {
            Stop::Errors { log, .. } => Stop::Errors { log, dependencies: dependencies() },
            other => other,
        })?;
        let inputs = subject.listed.clone().unwrap_or(finished.inputs);
        Ok(Product {
            output: if step.is_clang() { finished.stdout } else { fs::read(&output)? },
            log: finished.stderr,
            dependencies: dependencies(),
            files: vec![InputFiles::record(
                inputs,
                "",
                &self.invocation.directory,
                NO_RESOURCES.as_ref(),
            )],
        })
    }

    /// The preprocessed text goes into the key, and stands for every search for a header. The files
    /// that it came from still count, since warnings quote them.
    fn list_inputs(&mut self, step: &Step, key: &mut Key) -> Result<Inputs, Stop> {
        let directory = &self.invocation.directory;
        let values = step.clone().without("-o -dependency-file -MT -main-file-name").arguments;
        let values = values.iter().filter_map(|word| word.rsplit('=').next()).map(PathBuf::from);
        let is_input =
            |path: &PathBuf| !path.starts_with(self.scratch) && directory.join(path).is_file();
        let mut found: BTreeSet<PathBuf> = values.filter(is_input).collect();
        let started = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut uncacheable_reason =
            (!step.is_clang()).then(|| "its inputs cannot be listed".into());
        if step.source().is_some() {
            let text = match self.run(&step.preprocessor(), "the preprocessor", false) {
                Ok(finished) => finished.stdout,
                // The compilation itself will word them.
                Err(Stop::Errors { .. }) => Vec::new(),
                Err(other) => return Err(other),
            };
            key.inputs.push(("the preprocessed source".into(), Hash::of(&text).to_string()));
            found.extend(
                marked_files(&String::from_utf8_lossy(&text))
                    .filter(|own| directory.join(own).is_file()),
            );
            let reads_more = |word: &&str| memmem::find(&text, word.as_bytes()).is_some();
            uncacheable_reason = ASSEMBLY_INCLUDES
                .into_iter()
                .find(reads_more)
                .map(|word| format!("it has `{word}`"));
        }
        Ok(Inputs {
            found: found.into_iter().collect(),
            absent: Vec::new(),
            started,
            uncacheable_reason,
        })
    }
}

/// The files in lines such as `# 12 "a.h" 2`.
fn marked_files(text: &str) -> impl Iterator<Item = PathBuf> {
    let markers = text.lines().filter(|line| line.starts_with("# "));
    let names: BTreeSet<_> =
        markers.filter_map(|line| line.get(line.find('"')?..=line.rfind('"')?)).collect();
    names.into_iter().filter_map(|name| Some(shlex::split(name)?.pop()?.into()))
}
