//! One source's ukernels for one target, through the cache.

use std::time::SystemTime;

use ukforge_llvm::{Budget, Done, JobError, job, machine, ukernel_arguments};
use ukforge_toc::Target;

use crate::{
    CacheStatus, Cached, Engine, Footprint, Fresh, Hash, header_input, key_for, libraries_hash,
};

impl Engine {
    /// Compiles and splits `source`, whose arguments are added to ukforge's own.
    pub fn split(
        &self,
        mut source: job::Source,
        recipe: job::Recipe,
        target: Target,
        explain: bool,
        budget: &Budget,
    ) -> Result<Cached<Done<job::Unit>>, JobError> {
        let own_arguments = ukernel_arguments(recipe.language, target);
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
        key.inputs.extend(recipe_inputs(&recipe));
        key.inputs.extend(source.headers.iter().map(header_input));
        source.arguments.splice(..0, own_arguments);

        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let change = |footprint: &Footprint| footprint.change(&directory, self.toolchain());
        let mut cached = self.cached(key, explain, change, || {
            let job = job::Split { source, machine: machine(target), recipe };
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

/// What a recipe adds to a key.
pub fn recipe_inputs(recipe: &job::Recipe) -> [(String, String); 4] {
    let job::Recipe { language, declarations, external, libraries, oldest_reader } = recipe;
    [
        ("the language or its declarations", format!("{language:?} {declarations:?}")),
        ("the external symbols", external.join(" ")),
        ("the device libraries", libraries_hash(libraries).to_string()),
        ("the version of LLVM to write for", format!("{oldest_reader:?}")),
    ]
    .map(|(label, value)| (label.into(), value))
}
