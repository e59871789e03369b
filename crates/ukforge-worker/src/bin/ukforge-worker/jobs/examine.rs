//! Jobs on a front end's output, for finding out why it is slow to compile.

use ukforge_worker::protocol::{Examine, Examined, Fault, KeepKernel};

use super::{inlining, normalise};
use crate::{
    ffi::{Context, Value},
    session::Session,
};

const NAME: &str = "the front end's output";

pub(super) fn examine(_: &mut Session, job: &Examine) -> Result<Examined, Fault> {
    let context = Context::new();
    let module = super::parse(&context, &job.bitcode, NAME)?;
    let has_offsets = module.instructions().any(|call| call.has_metadata("srcloc"));
    let without_offsets = has_offsets.then(|| {
        normalise::remove_source_offsets(&module);
        module.to_bitcode()
    });
    Ok(Examined { functions: inlining::expansions(&module), without_offsets })
}

pub(super) fn keep_kernel(_: &mut Session, job: &KeepKernel) -> Result<Vec<u8>, Fault> {
    let context = Context::new();
    let mut module = super::parse(&context, &job.module, NAME)?;
    normalise::release_lists(&module);
    // A name expression's variable would keep another kernel alive.
    let holds_kernel =
        |variable: &Value<'_>| variable.initial_symbol().is_some_and(Value::is_kernel);
    module.variables().filter(holds_kernel).for_each(Value::internalize);
    module.retain_functions(|name| name == job.kernel);
    Ok(module.to_bitcode())
}
