//! Evaluates a query by constant folding. Unlike LLVM's interpreter, that copes with intrinsics,
//! and it always ends.

use ukforge_worker::protocol::{Evaluate, Fault};

use super::describe;
use crate::ffi::{Builder, Context, Module, Value};

const CALLER: &str = "ukforge.evaluate";

pub(crate) fn evaluate(job: &Evaluate) -> Result<i64, Fault> {
    let context = Context::new();
    let mut module = super::parse(&context, &job.bitcode, &job.function)?;
    module.strip_debug_info();
    let query = module
        .function(&job.function)
        .ok_or_else(|| Fault::Undefined { symbols: vec![job.function.clone()] })?;
    module.definitions().for_each(Value::internalize);
    add_caller(&module, query, &job.arguments).ok_or_else(|| Fault::QueryArguments {
        query: job.function.clone(),
        signature: describe::signature(query),
    })?;
    module.run_passes("globaldce,always-inline,default<O3>", None, false);
    let first_instruction = module.function(CALLER).and_then(|caller| caller.instructions().next());
    let result = first_instruction.and_then(Value::returned_value).and_then(Value::as_integer);
    result.ok_or_else(|| Fault::NotConstant { query: job.function.clone() })
}

fn add_caller<'module>(
    module: &'module Module<'_>,
    query: Value<'module>,
    arguments: &[i64],
) -> Option<()> {
    let parts = query.function_type()?.parts();
    let (result, parameters) = parts.split_first()?;
    if parameters.len() != arguments.len() || result.integer_bits().is_none() {
        return None;
    }
    let constants = parameters.iter().zip(arguments).map(|(type_, &value)| type_.integer(value));
    let constants: Vec<Value<'_>> = constants.collect::<Option<_>>()?;
    let builder = Builder::new(module, CALLER, Some(*result));
    let result = builder.call(query, &constants);
    builder.finish(result);
    Some(())
}
