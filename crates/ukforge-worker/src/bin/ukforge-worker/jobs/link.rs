//! A caller's module and its ukernels in, code out.

use ukforge_worker::protocol::{Emit, Fault, Link, Source};

use super::{describe, normalise, target};
use crate::{
    ffi::{Context, Effort, FileType, Module, Slot, Value},
    session::Session,
};

pub(crate) fn link(session: &mut Session, job: &Link) -> Result<Vec<u8>, Fault> {
    check_llvm_options(session, &job.llvm_options)?;
    session.set_llvm_options(&job.llvm_options);
    let effort = match job.opt_level.as_str() {
        "0" => Effort::None,
        "1" => Effort::Less,
        "3" => Effort::Aggressive,
        _ => Effort::Default,
    };
    let machine = session.machine(&job.machine, effort)?;
    let context = Context::new();
    let mut module = super::parse(&context, &job.module, &job.name)?;
    machine.adopt(&mut module);
    module.verify().map_err(|message| Fault::InvalidModule { message })?;
    module.set_source_name(&job.name);
    target::check(&module, &job.machine)?;
    target::declare_code_object_version(&module, job.code_object_version);
    normalise::define_abi_version(&module);
    // Clang hides a C function by default, and no runtime could then launch it.
    module.definitions().filter(|f| f.is_kernel() && f.is_exported()).for_each(Value::export);

    if job.opt_level != "0" {
        allow_optimisation(&module);
    }

    let mut called = Vec::new();
    for bitcode in &job.ukernels {
        let mut ukernel = super::parse(&context, bitcode, "a ukernel")?;
        machine.adopt(&mut ukernel);
        called.extend(link_ukernel(&mut module, ukernel)?);
    }
    // Only now: a later ukernel could otherwise have taken an earlier one's name.
    called.iter().filter_map(|name| module.function(name)).for_each(Value::internalize);
    target::assign(&module, &job.machine);
    // The caller may not have known that a ukernel involves other lanes, and LLVM would be free to
    // move a call that leads to it under a branch. It drops the mark again where it is not needed.
    if called.iter().filter_map(|name| module.function(name)).any(|f| f.has_flag("convergent")) {
        module.definitions().for_each(|function| function.set_flag("convergent", true));
    }

    let passes = format!("always-inline,default<O{}>,globaldce", job.opt_level);
    if !module.run_passes(&passes, Some(&machine)) {
        return Err(Fault::Backend { stage: "optimisation".into() });
    }
    if let Some(ukernel) = called.into_iter().find(|name| module.function(name).is_some()) {
        return Err(Fault::CallRemains { ukernel });
    }
    let mut symbols = describe::undefined_symbols(&module);
    symbols.retain(|symbol| !job.may_stay_undefined.contains(symbol));
    if !symbols.is_empty() {
        return Err(Fault::Undefined { symbols });
    }

    let generate = |module, file_type| {
        machine.emit(module, file_type).ok_or(Fault::Backend { stage: "code generation".into() })
    };
    match job.emit {
        Emit::Bitcode => Ok(module.to_bitcode()),
        Emit::Assembly => generate(module, FileType::Assembly),
        _ => session.tools.link(&generate(module, FileType::Object)?),
    }
}

/// Clang's default is `-O0`, which forbids optimising any function. A ukernel would then never be
/// specialised for its constant arguments.
fn allow_optimisation(module: &Module<'_>) {
    if module.definitions().all(|f| f.has_flag("optnone") || f.has_flag("alwaysinline")) {
        for function in module.definitions() {
            function.set_flag("optnone", false);
            function.set_flag("noinline", false);
        }
    }
}

/// LLVM's C API ignores a wrong option, so clang is asked about them.
fn check_llvm_options(session: &Session, options: &[String]) -> Result<(), Fault> {
    if options.is_empty() {
        return Ok(());
    }
    let empty = Source {
        directory: session.tools.scratch().to_owned(),
        path: "options.c".into(),
        text: Some(Vec::new()),
        arguments: options.iter().flat_map(|option| ["-mllvm".into(), option.clone()]).collect(),
    };
    match session.tools.compile(&empty) {
        Err(Fault::DoesNotCompile) => Err(Fault::Backend { stage: "reading `-mllvm`".into() }),
        other => other.map(drop),
    }
}

/// Links the functions of `ukernel` that `module` asks for, and returns their names.
fn link_ukernel<'context>(
    module: &mut Module<'context>,
    ukernel: Module<'context>,
) -> Result<Vec<String>, Fault> {
    let mut called = Vec::new();
    for definition in ukernel.functions().filter(|function| function.is_exported()) {
        match module.function(&definition.name()).filter(|own| own.is_declaration()) {
            Some(declaration) => {
                check_signature(declaration, definition)?;
                called.push(definition.name());
            }
            None => definition.internalize(),
        }
    }
    if !module.link(ukernel) {
        return Err(Fault::Backend { stage: format!("linking `{}`", called.join("`, `")) });
    }
    Ok(called)
}

/// LLVM links a call of the wrong type without a word, and then drops it as undefined behaviour.
fn check_signature(declaration: Value<'_>, definition: Value<'_>) -> Result<(), Fault> {
    let defined_as = describe::signature(definition);
    let parameters = definition.function_type().map_or(0, |type_| type_.parts().len() - 1);
    let slots = (0..parameters).map(Slot::Parameter).chain([Slot::Result]);
    for call in declaration.users().filter(|user| user.callee() == Some(declaration)) {
        let mut called_as = describe::signature(call);
        let differs_in_sign = |slot| {
            let says = |own, theirs| {
                call.slot_has_flag(slot, own) && definition.slot_has_flag(slot, theirs)
            };
            says("signext", "zeroext") || says("zeroext", "signext")
        };
        if called_as == defined_as && slots.clone().any(differs_in_sign) {
            called_as += " with another signedness";
        }
        if called_as != defined_as {
            return Err(Fault::SignatureMismatch {
                ukernel: definition.name(),
                called_as,
                defined_as,
            });
        }
    }
    Ok(())
}
