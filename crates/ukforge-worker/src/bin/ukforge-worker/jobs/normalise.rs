//! Makes clang's output fit for any consumer to link and inline.

use ukforge_worker::protocol::{Fault, Machine};

use super::target;
use crate::ffi::{Module, Value};

pub(super) fn normalise(module: &Module<'_>, machine: &Machine) -> Result<(), Fault> {
    refuse_what_cannot_be_split(module)?;
    define_abi_version(module);
    // These lists would keep every `used` function in every file.
    for list in ["llvm.used", "llvm.compiler.used", "llvm.global.annotations"] {
        if let Some(list) = module.variable(list) {
            list.rename("");
            list.internalize();
        }
    }
    // HIP marks each source with a variable, which two sources would then both define.
    let marks = module.variables().filter(|variable| variable.name().starts_with("__hip_cuid_"));
    marks.for_each(Value::internalize);
    for function in module.definitions() {
        target::release(function, machine);
        // `-ffreestanding` leaves this, and inlining would spread it to the caller.
        function.set_attribute("no-builtins", None);
        // Byte offsets in the source: useless to a consumer, and changed by any edit above them.
        let calls = function.instructions().filter(|call| call.callee().is_some());
        calls.for_each(|call| call.remove_metadata("srcloc"));
        // `-O0` marks everything `noinline`; otherwise a helper's author meant it.
        let stays_a_call = function.has_flag("noinline") && !function.has_flag("optnone");
        if !function.is_kernel() && (function.is_exported() || !stays_a_call) {
            function.set_flag("optnone", false);
            function.set_flag("noinline", false);
            function.set_flag("alwaysinline", true);
        }
    }
    Ok(())
}

/// Version-neutral code asks this variable where the hidden kernel arguments are. Versions 5 and 6
/// keep them in the same place, so one answer serves both, and no device library is needed.
pub(super) fn define_abi_version(module: &Module<'_>) {
    if let Some(version) = module.variable("__oclc_ABI_version").filter(|v| v.is_declaration()) {
        let declared = target::code_object_version(module).unwrap_or(5);
        version.define_as(i64::from(declared) * 100);
    }
}

fn refuse_what_cannot_be_split(module: &Module<'_>) -> Result<(), Fault> {
    let construct = if let Some(alias) = module.first_alias() {
        format!("the alias `{}`", alias.name())
    } else if !module.file_scope_assembly().trim().is_empty() {
        "assembly at file scope".to_owned()
    } else if module
        .variable("llvm.global_ctors")
        .or(module.variable("llvm.global_dtors"))
        .is_some()
    {
        "a global constructor or destructor".to_owned()
    } else {
        return Ok(());
    };
    Err(Fault::CannotSplit { construct })
}
