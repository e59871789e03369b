//! A second attempt at HIP that the built-in header refuses only because hipRTC would.
//!
//! ukforge 0.1 took more than hipRTC does, such as a source's own `half` or `float4 v = {0}`.

use ukforge_llvm::{Fault, HipHeaders, PLAIN_HIP};

use super::{Computed, Request};
use crate::Error;

impl Request<'_> {
    /// If that fails too, the first error stands.
    pub(super) fn retry_as_plain_hip(&self, error: Error) -> Result<Computed, Error> {
        let Self { engine, tocs, inputs, options, .. } = *self;
        let is_first_attempt = !options.flags.iter().any(|flag| flag == PLAIN_HIP)
            && self.hip.as_ref().is_some_and(|hip| hip.headers() == HipHeaders::Builtin);
        let reason = match &error {
            _ if !is_first_attempt => return Err(error),
            Error::Job { cause, .. } if matches!(cause.fault, Fault::DoesNotCompile) => {
                let mut messages = cause.log.lines().filter_map(|line| line.split_once("error: "));
                format!("is not HIP 6.3 ({})", messages.next().unwrap_or_default().1)
            }
            Error::DeviceLibrary { symbol, .. } => {
                format!("finds no device library for `{symbol}`")
            }
            _ => return Err(error),
        };
        let options = options.clone().flags([PLAIN_HIP]);
        let request = Request::new(engine, tocs, inputs, &options, self.budget.clone())?;
        let mut computed = match request.compute() {
            Ok(computed) => computed,
            Err(Error::Job { cause, .. }) if matches!(cause.fault, Fault::DoesNotCompile) => {
                return Err(error);
            }
            Err(later) => return Err(later),
        };
        if matches!(error, Error::DeviceLibrary { .. }) {
            // The result is another once they are installed.
            computed.fresh.dependencies.libraries = Some(self.libraries_hash());
        }
        computed.fresh.value.logs.push(format!(
            "warning: {} {reason}, so it is compiled as plain HIP, where a few values differ from \
             hipRTC's; `{PLAIN_HIP}` asks for that\n",
            self.file_names()
        ));
        Ok(computed)
    }
}
