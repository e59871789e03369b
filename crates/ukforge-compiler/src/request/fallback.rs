//! Other flags for a compilation that is over its budget.
//!
//! Whether it is over depends on the machine and its load. So the result is stored under the flags
//! that were asked for, and a later run neither waits for the budget again nor chooses otherwise.

use ukforge_engine::diagnosis::{code_of, is_clean, is_much_worse, remedies};

use super::{Computed, Request};
use crate::{
    CodeObject, Error,
    profile::{Depth, ProfiledCompilation, Progress, Status, Trial, Trials},
};

impl Request<'_> {
    /// The remedies take turns, in a fixed order, so that no race decides between two that work.
    pub(super) fn fall_back(&self, mut error: Error) -> Result<Computed, Error> {
        let Self { engine, tocs, inputs, options, .. } = *self;
        let (toolchain, observe) = (engine.toolchain(), &|_: Progress<'_>| ());
        let compilation = ProfiledCompilation { toolchain, tocs, inputs, options, observe };
        // A clang with no libLLVM cannot be profiled, so each remedy is compiled in full.
        let profile = compilation.profile(Depth::Cause).ok();
        let findings = profile.as_ref().map_or(&[][..], |profile| &profile.findings);
        let trials = profile.as_ref().map(|profile| Trials::new(compilation, profile));

        let mut notes: String =
            findings.iter().take(1).map(|it| format!("note: {}\n", it.message)).collect();
        let mut note = |flags: &[String], is_over: bool| {
            let how = if is_over { "is over the budget too" } else { "fails" };
            notes += &format!("note: the fallback `{}` {how}\n", flags.join(" "));
        };
        let compile = |flags: &[String]| {
            let options = options.clone().flags(flags);
            let mut computed =
                Request::new(engine, tocs, inputs, &options, options.budget().into())?.compute()?;
            computed.fresh.value.fallback = Some(flags.into());
            Ok::<_, Error>(computed)
        };
        // One whose code is not clean waits, since a later one's may be much better.
        let mut waiting = Vec::<Trial>::new();
        for flags in remedies(findings, &options.flags, true) {
            let budget = options.budget().watched().into();
            match trials.as_ref().map(|own| own.on_worst(&flags, &budget, |_| false)).transpose()? {
                Some(trial) if trial.status != Status::Finished => {
                    note(&flags, trial.status == Status::OverBudget)
                }
                Some(trial) if !is_clean(trial.code) => waiting.push(trial),
                _ => match compile(&flags) {
                    Ok(computed) => return Ok(computed),
                    Err(failure) => note(&flags, failure.exceeded().is_some()),
                },
            }
        }
        let mut order: Vec<&Trial> = waiting.iter().collect();
        order.sort_by_key(|own| waiting.iter().any(|other| is_much_worse(own.code, other.code)));
        for Trial { flags, .. } in order {
            match compile(flags) {
                Ok(computed) => return Ok(computed),
                Err(failure) => note(flags, failure.exceeded().is_some()),
            }
        }
        if let Error::Job { cause, .. } = &mut error {
            cause.log += &notes;
        }
        Err(error)
    }

    pub(super) fn fallback_warning(&self, flags: &[String], output: &[u8]) -> String {
        let code = CodeObject::parse(output).ok().and_then(|object| code_of(&object.kernels));
        format!(
            "warning: {} for {} was over its budget, so it is compiled with `{}`{}; add that to its \
             flags, or compare the remedies with `ukforge profile --tune`\n",
            self.name,
            self.settings.target,
            flags.join(" "),
            code.map(|code| format!(", which gives {code}")).unwrap_or_default()
        )
    }
}
