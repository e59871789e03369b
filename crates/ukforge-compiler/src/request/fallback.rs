//! Other flags for a compilation that is over its budget.
//!
//! Whether it is over depends on the machine and its load. So the result is stored under the flags
//! that were asked for, and a later run neither waits for the budget again nor chooses otherwise.

use ukforge_engine::{Cached, Fresh};
use ukforge_profile::{Depth, profile, remedies};

use super::{Dependencies, Request, Stored};
use crate::{Error, Output, subject};

/// With the flags that were added.
type Chosen = Fresh<(Stored, Option<Vec<String>>), Dependencies>;

impl Request<'_> {
    pub(super) fn answer_with_fallback(&self) -> Result<Output, Error> {
        let (mut key, mut generated) = (self.key(), 0);
        let budget = format!("{:?}, {:?}", self.options.timeout, self.options.max_memory);
        key.inputs.push(("the budget for a fallback".into(), budget));
        let Cached { value: (value, flags), status, reason } = self.engine.cached(
            key,
            self.options.explain_miss,
            |old| self.change(old),
            || match self.compute(&mut generated) {
                Ok(Fresh { value, dependencies }) => {
                    Ok(Fresh { value: (value, None), dependencies })
                }
                Err(error) if error.is_over_budget() => self.fall_back(error, &mut generated),
                Err(error) => Err(error),
            },
        )?;
        let mut output = self.output(Cached { value, status, reason }, generated);
        if let Some(flags) = &flags {
            output.log += &format!(
                "warning: {} for {} was over its budget, so it is compiled with `{}`; add that to \
                 its flags, or see what it costs with `ukforge profile --tune`\n",
                self.name,
                self.settings.target,
                flags.join(" ")
            );
        }
        Ok(Output { fallback: flags, ..output })
    }

    /// The remedies take turns, in a fixed order, so that no race decides between two that work.
    fn fall_back(&self, mut error: Error, generated: &mut usize) -> Result<Chosen, Error> {
        let subject = subject::new(self.engine.toolchain(), self.tocs, self.inputs, self.options);
        let findings = profile(&subject, Depth::Cause, |_| {}).map(|run| run.findings);
        let mut notes = String::new();
        for flags in remedies(&findings.unwrap_or_default(), &self.options.flags, true) {
            let options = self.options.clone().flags(&flags);
            match Request::new(self.engine, self.tocs, self.inputs, &options)?.compute(generated) {
                Ok(Fresh { value, dependencies }) => {
                    return Ok(Fresh { value: (value, Some(flags)), dependencies });
                }
                Err(failure) => {
                    let how =
                        if failure.is_over_budget() { "is over the budget too" } else { "fails" };
                    notes += &format!("note: the fallback `{}` {how}\n", flags.join(" "));
                }
            }
        }
        if let Error::Job { cause, .. } = &mut error {
            cause.log += &notes;
        }
        Err(error)
    }
}
