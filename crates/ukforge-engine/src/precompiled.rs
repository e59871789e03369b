//! Puts HIP's implicit header before a source, precompiled once for each set of flags that matter.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use ukforge_llvm::{
    Budget, JobError, Prelude,
    job::{self, IN_MEMORY_FOLDER, PRECOMPILED_HEADER},
    machine,
};
use ukforge_toc::Target;

use crate::{Engine, Hash, Key, Lookup, key_for};

const NAME: &str = "ukforge-prelude.h";
const OVERLAY: &str = "overlay.yaml";
/// Each is a few megabytes.
const MAX_KEPT: usize = 4;

/// The last headers that were used, for an engine whose cache is off, full or slow.
#[derive(Debug, Default)]
pub(crate) struct RecentHeaders(Mutex<VecDeque<(Key, Arc<Vec<u8>>)>>);

impl RecentHeaders {
    fn lock(&self) -> MutexGuard<'_, VecDeque<(Key, Arc<Vec<u8>>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Engine {
    /// Adds `prelude` to `source`. It is precompiled with `arguments`, or without any it is text.
    pub fn add_prelude(
        &self,
        source: &mut job::Source,
        prelude: Prelude,
        arguments: Option<Vec<String>>,
        target: Target,
        budget: &Budget,
    ) -> Result<(), JobError> {
        let (name, text, flags) = match arguments {
            None => (NAME, prelude.text, vec![format!("-include{IN_MEMORY_FOLDER}/{NAME}")]),
            Some(arguments) => {
                let bytes = self.precompile(prelude, arguments, target, budget)?.to_vec();
                let path = format!("{IN_MEMORY_FOLDER}/{PRECOMPILED_HEADER}");
                let flags = ["-Xclang", "-include-pch", "-Xclang", &path].map(String::from);
                (PRECOMPILED_HEADER, bytes, flags.into())
            }
        };
        source.headers.push(job::Header { name: name.into(), text });
        source.arguments.splice(..0, flags);
        Ok(())
    }

    fn precompile(
        &self,
        Prelude { text }: Prelude,
        arguments: Vec<String>,
        target: Target,
        budget: &Budget,
    ) -> Result<Arc<Vec<u8>>, JobError> {
        let mut key = key_for(target, "HIP's implicit header", arguments.clone(), "precompiled");
        key.inputs.push(("its text".into(), Hash::of(&text).to_string()));
        if let Some((_, bytes)) = self.recent_headers.lock().iter().find(|(own, _)| *own == key) {
            return Ok(Arc::clone(bytes));
        }
        let job =
            job::Compile { source: source(text, arguments), machine: machine(target), trace: None };
        let lookup = Lookup { key: key.clone(), explain: false, budget };
        let bytes = Arc::new(self.run_cached(lookup, job, "/".as_ref(), None)?.value.output);
        let mut recent = self.recent_headers.lock();
        recent.push_front((key, Arc::clone(&bytes)));
        recent.truncate(MAX_KEPT);
        Ok(bytes)
    }
}

/// The result holds its own text, under a path that does not exist. Clang looks at that path on each
/// use, so in this worker's folder it would make results depend on whether this worker is alive.
fn source(text: Vec<u8>, mut arguments: Vec<String>) -> job::Source {
    let overlay = format!(
        "{{version: 0, overlay-relative: true, use-external-names: false, \
          roots: [{{type: file, name: /nonexistent/{NAME}, external-contents: {NAME}}}]}}"
    );
    let own = format!(
        "-ivfsoverlay {IN_MEMORY_FOLDER}/{OVERLAY} -include/nonexistent/{NAME} \
         -fpch-instantiate-templates -Xclang -emit-pch -Xclang -fmodules-embed-all-files"
    );
    arguments.extend(own.split(' ').map(String::from));
    let headers = [(NAME, text), (OVERLAY, overlay.into())];
    let headers = headers.map(|(name, text)| job::Header { name: name.into(), text }).into();
    job::Source { directory: "/".into(), path: "/dev/null".into(), text: None, headers, arguments }
}
