//! Finds at build time what would otherwise fail in a consumer's back end: inline assembly, which
//! clang does not look at when it emits bitcode, and math that needs a library.
//!
//! The ukernel itself is not compiled. It may only make sense once inlined, when its arguments are
//! constant or uniform. Its doubtful calls are repeated in a kernel of their own instead.

use ukforge_worker::protocol::Fault;

use crate::ffi::{Builder, FileType, Module, TargetMachine, Value};

/// Intrinsics that the back end expands for some types, and wants a C library for with others.
const MATH: [&str; 20] = [
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "log", "log10", "log2",
    "modf", "pow", "powi", "sin", "sincos", "sinh", "tan", "tanh",
];

pub(super) fn check(
    module: &Module<'_>,
    machine: &TargetMachine,
    ukernel: &str,
) -> Result<(), Fault> {
    // Twice, as in a kernel that calls the ukernel twice.
    if doubtful_calls(module).is_empty() || module.context.muted(|| assembles(module, machine, 2)) {
        return Ok(());
    }
    if !assembles(module, machine, 1) {
        return Err(Fault::DoesNotAssemble { ukernel: ukernel.to_owned() });
    }
    eprintln!(
        "warning: the inline assembly in `{ukernel}` defines a name, so a module can call it only \
         once; end labels in `%=`, or use numbered ones"
    );
    Ok(())
}

fn doubtful_calls<'module>(module: &'module Module<'_>) -> Vec<Value<'module>> {
    let is_math = |callee: Value<'_>| {
        let name = callee.name();
        let operation = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
        operation.is_some_and(|operation| MATH.contains(&operation))
    };
    let instructions = module.definitions().flat_map(Value::instructions);
    let is_doubtful = |callee: Value<'_>| callee.is_inline_assembly() || is_math(callee);
    instructions.filter(|call| call.callee().is_some_and(is_doubtful)).collect()
}

fn assembles(module: &Module<'_>, machine: &TargetMachine, copies: usize) -> bool {
    let mut trial = module.clone();
    trial.strip_debug_info();
    let calls = doubtful_calls(&trial);
    trial.definitions().for_each(Value::internalize);
    let builder = Builder::new(&trial, "ukforge.trial", None);
    for &call in calls.iter().cycle().take(copies * calls.len()) {
        // Zero suits every kind of asm operand, immediates included, but math on it would fold.
        let is_assembly = call.callee().is_some_and(Value::is_inline_assembly);
        builder.repeat_call(call, if is_assembly { Builder::zero } else { Builder::unknown });
    }
    builder.finish(None);
    trial.remove_unreachable();
    // The only version that every processor has, generic ones included.
    super::target::declare_code_object_version(&trial, 6);
    machine.emit(trial, FileType::Object).is_some()
}
