//! One source's ukernels for one target, through the cache.

use std::time::SystemTime;

use ukforge_llvm::{Budget, Done, JobError, clang_arguments, job, machine};
use ukforge_toc::Target;

use crate::{CacheStatus, Cached, Engine, Footprint, Fresh, Hash, header_input, key_for};

impl Engine {
    /// Compiles and splits `source`, whose arguments are added to ukforge's own.
    pub fn split(
        &self,
        mut source: job::Source,
        target: Target,
        explain: bool,
        budget: &Budget,
    ) -> Result<Cached<Done<job::Unit>>, JobError> {
        let own_arguments = clang_arguments(target);
        let directory = source.directory.clone();
        // The source is among the dependencies too. In the key, it spares them a slot per edit.
        let content = match &source.text {
            _ if self.cache().is_off() => None,
            Some(text) => Some(Hash::of(text)),
            None => Hash::of_file(&directory.join(&source.path)),
        };
        let name = source.path.display().to_string();
        let mut key = key_for(target, &name, source.arguments.clone(), &own_arguments);
        key.inputs.push(("the kind of output".into(), "ukernels".into()));
        key.inputs
            .push((format!("`{name}`"), content.map(|hash| hash.to_string()).unwrap_or_default()));
        key.inputs.extend(source.headers.iter().map(header_input));
        source.arguments.splice(..0, own_arguments);

        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let change = |footprint: &Footprint| footprint.change(&directory, self.toolchain());
        let mut cached = self.cached(key, explain, change, || {
            let job = job::Split { source, machine: machine(target) };
            let (value, dependencies) =
                self.run_tracked(job, budget, &directory, |unit| &mut unit.inputs)?;
            Ok::<_, JobError>(Fresh { value, dependencies })
        })?;
        if cached.status == CacheStatus::Hit {
            // The files have just been checked, so they are as good as read now.
            cached.value.output.inputs.started = started;
        }
        Ok(cached)
    }
}
