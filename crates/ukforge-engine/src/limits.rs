//! Limits on the registers, spills, scratch and size of generated code.

use std::collections::BTreeMap;

use ukforge_hsaco::{CodeObject, Kernel};
use ukforge_llvm::{Budget, Excess, Fault, JobError, Resource, job, machine};
use ukforge_toc::Target;

use crate::{Engine, Fresh, Hash, key_for};

/// They are checked after the cache, and so are in no key.
#[derive(Clone, Debug, Default)]
pub struct Limits(BTreeMap<Resource, u64>);

impl Limits {
    /// Replaces any earlier limit. `u64::MAX` is none.
    pub fn set(&mut self, resource: Resource, most: u64) {
        self.0.insert(resource, most);
    }

    /// Lets each limit that `narrower` sets replace this one's.
    pub fn overlay(&mut self, narrower: &Self) {
        self.0.extend(&narrower.0);
    }

    /// Whether there is nothing to check.
    pub fn is_empty(&self) -> bool {
        self.0.values().all(|&most| most == u64::MAX)
    }

    /// Checks every kernel in a code object.
    pub fn check(&self, code_object: &[u8]) -> Result<(), JobError> {
        verdict(self.excesses(code_object)?)
    }

    fn excesses(&self, code_object: &[u8]) -> Result<Vec<Excess>, Fault> {
        let code_object = CodeObject::parse(code_object)
            .map_err(|error| Fault::Environment { message: error.to_string() })?;
        let of_kernels = code_object.kernels.iter().flat_map(|kernel| {
            self.0.iter().map(move |(&resource, &limit)| {
                Excess::new(kernel.name.clone(), resource, used(kernel, resource), limit)
            })
        });
        Ok(of_kernels.filter(|excess| excess.used > excess.limit).collect())
    }
}

fn used(kernel: &Kernel, resource: Resource) -> u64 {
    match resource {
        Resource::Vgprs => kernel.vgprs.into(),
        Resource::Sgprs => kernel.sgprs.into(),
        Resource::Spills => u64::from(kernel.vgpr_spills) + u64::from(kernel.sgpr_spills),
        Resource::Scratch if kernel.has_dynamic_stack => u64::MAX,
        Resource::Scratch => kernel.scratch_bytes,
        Resource::CodeSize => kernel.code_bytes,
        _ => unreachable!("both crates are of one release"),
    }
}

fn verdict(excesses: Vec<Excess>) -> Result<(), JobError> {
    if excesses.is_empty() { Ok(()) } else { Err(Fault::OverLimit { excesses }.into()) }
}

impl Engine {
    /// Checks each ukernel as inlined into a kernel that only calls it, with unknown arguments.
    pub fn check_ukernels(
        &self,
        pieces: &[job::Piece],
        target: Target,
        limits: &Limits,
        budget: &Budget,
    ) -> Result<(), JobError> {
        if limits.is_empty() {
            return Ok(());
        }
        let mut excesses = Vec::new();
        for job::Piece { function: job::Export { name, .. }, bitcode, .. } in pieces {
            let mut key = key_for(target, name, Vec::new(), &[]);
            key.inputs.push(("the kind of output".into(), "a ukernel's own code".into()));
            key.inputs.push((format!("`{name}`"), Hash::of(bitcode).to_string()));
            let generate = || {
                let (bitcode, function) = (bitcode.clone(), name.clone());
                let job = job::Instantiate { bitcode, function, machine: machine(target) };
                let value = self.workers().run_within(job, budget)?.output;
                Ok::<_, JobError>(Fresh { value, dependencies: Ok(()) })
            };
            for mut excess in
                limits.excesses(&self.cached(key, false, |()| None, generate)?.value)?
            {
                excess.function.clone_from(name);
                excesses.push(excess);
            }
        }
        verdict(excesses)
    }
}
