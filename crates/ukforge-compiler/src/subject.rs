//! A compilation, in the form that `ukforge-profile` measures.

use ukforge_engine::{Cache, Engine};
use ukforge_llvm::{Exceeded, Fault, Toolchain};
use ukforge_profile::{Stop, Subject};

use crate::{Error, Input, Options, request::Request, tocs::Tocs};

pub(crate) fn new<'a>(
    toolchain: &'a Toolchain,
    tocs: &'a Tocs,
    inputs: &'a [Input],
    options: &'a Options,
) -> Subject<'a> {
    let compile = move |flags: &[String], trace| {
        let mut options = options.clone().flags(flags);
        (options.trace, options.fallback, options.split_kernels) = (Some(trace), false, false);
        // A worker of its own, so that no earlier job's memory is counted.
        let engine = Engine::new(toolchain.clone(), Cache::off());
        let output = Request::new(&engine, tocs, inputs, &options).and_then(|r| r.answer());
        output.map(|output| output.bytes).map_err(|error| match error.exceeded() {
            Some(limit) => Stop::OverBudget(limit),
            None if error.is_in_input() => Stop::Failed(error.to_string()),
            None => Stop::Broken(error.to_string()),
        })
    };
    Subject {
        name: inputs.iter().map(Input::name).collect::<Vec<_>>().join(", "),
        target: options.target,
        toolchain,
        flags: options.flags.clone(),
        compile: Box::new(compile),
    }
}

impl Error {
    pub(crate) fn exceeded(&self) -> Option<Exceeded> {
        let Self::Job { cause, .. } = self else { return None };
        let Fault::OverBudget { exceeded, .. } = cause.fault else { return None };
        Some(exceeded)
    }

    pub(crate) fn is_over_budget(&self) -> bool {
        self.exceeded().is_some()
    }
}
