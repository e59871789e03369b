//! Tries remedies at the least cost: past the front end, and on the worst kernel alone.

use std::{ops::ControlFlow, sync::Arc};

use ukforge_engine::diagnosis::code_of;
use ukforge_llvm::{Budget, Flag, Workers, job, parse_flags, switch};

use super::{Profile, ProfiledCompilation, Status, Trial};
use crate::{Error, Input, input::Language};

pub(crate) struct Trials<'a> {
    compilation: ProfiledCompilation<'a>,
    /// The inputs as IR, or as they are if the front end did not finish.
    whole: &'a [Input],
    /// The symbol of the kernel that was found at fault, and its IR, if there are other kernels.
    worst: Option<(String, [Input; 1])>,
}

impl<'a> Trials<'a> {
    pub(crate) fn new(compilation: ProfiledCompilation<'a>, profile: &'a Profile) -> Self {
        let worst = || {
            let [module] = &profile.modules[..] else { return None };
            let kernel = profile.findings.first()?.function.clone()?;
            if profile.kernels.len() < 2 || !profile.kernels.contains(&kernel) {
                return None;
            }
            let job = job::KeepKernel { module: module.bytes.clone()?, kernel: kernel.clone() };
            let alone = Workers::new(compilation.toolchain.clone()).run(job).ok()?.output;
            Some((kernel, [Input::ir(&module.path, alone)]))
        };
        let whole = if profile.modules.is_empty() { compilation.inputs } else { &profile.modules };
        Self { compilation, whole, worst: worst() }
    }

    /// The kernel that is tried alone, if one is.
    pub(crate) fn kernel(&self) -> Option<&str> {
        self.worst.as_ref().map(|(kernel, _)| kernel.as_str())
    }

    /// Compiles the worst kernel with more `flags`, until it `has_lost` at some CPU time.
    pub(crate) fn on_worst(
        &self,
        flags: &[String],
        budget: &Arc<Budget>,
        has_lost: impl Fn(f64) -> bool,
    ) -> Result<Trial, Error> {
        self.run(
            self.worst.as_ref().map_or(self.whole, |(_, alone)| alone),
            flags,
            budget,
            has_lost,
        )
    }

    pub(super) fn on_whole(&self, flags: &[String]) -> Result<Trial, Error> {
        let budget = self.compilation.options.budget().watched().into();
        self.run(self.whole, flags, &budget, |_| false)
    }

    fn run(
        &self,
        inputs: &[Input],
        flags: &[String],
        budget: &Arc<Budget>,
        has_lost: impl Fn(f64) -> bool,
    ) -> Result<Trial, Error> {
        let given = self.compilation.options;
        let mut options = given.clone().flags(flags);
        let is_source = |input: &Input| input.language != Language::Ir;
        if self.compilation.inputs.iter().any(is_source) && !inputs.iter().any(is_source) {
            // The front end has marked the loops for the given flags, and would not have for these.
            let frees_loops = !unrolls(&given.flags) && unrolls(&options.flags);
            options =
                options.flags([if frees_loops { "-funroll-loops" } else { "-fno-unroll-loops" }]);
        }
        let compilation = ProfiledCompilation { inputs, options: &options, ..self.compilation };
        let watched = compilation.watch(flags, false, budget, |timeline| {
            let has_lost = has_lost(timeline.total.cpu_seconds);
            if has_lost { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let (status, error) = compilation.status(&watched, Status::CutOff);
        let (cost, code) = (watched.timeline.total, code_of(&watched.kernels()));
        Ok(Trial { flags: flags.to_vec(), status, error, cost, code })
    }
}

/// Whether clang lets loops be unrolled under these flags.
fn unrolls(flags: &[String]) -> bool {
    let flags = parse_flags(flags);
    let level = flags.iter().rev().find_map(Flag::opt_level);
    switch(&flags, &["unroll-loops"]).unwrap_or(!matches!(level, Some("0" | "1")))
}
