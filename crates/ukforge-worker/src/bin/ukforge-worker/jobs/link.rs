//! Callers' modules, their ukernels and libraries in; code out.

use std::{collections::HashSet, rc::Rc};

use ukforge_worker::protocol::{Emit, Fault, Link, Linked, NamedModule, Source};

use super::{describe, inlining, names, normalise, target};
use crate::{
    ffi::{Context, Effort, FileType, Module, TargetMachine, Value},
    session::Session,
    trace::Tracer,
};

pub(super) fn link(session: &mut Session, job: &Link) -> Result<Linked, Fault> {
    let mut tracer = Tracer::start(job.trace.as_ref(), "linking IR")?;
    check_llvm_options(session, &job.llvm_options)?;
    session.set_llvm_options(&job.llvm_options);
    let machine = machine(session, job)?;
    let context = Context::new();
    let (mut module, lowered_names, called) = combine(&context, job, &machine)?;
    optimise(job, &machine, &mut module, &called, &mut tracer)?;
    let mut linked = generate(session, job, &machine, module, &mut tracer)?;
    if job.emit == Emit::CodeObject {
        tracer.phase("lld");
        linked.bytes = session.tools.link(&[linked.bytes])?;
    }
    Ok(Linked { lowered_names, ..linked })
}

pub(super) fn machine(session: &mut Session, job: &Link) -> Result<Rc<TargetMachine>, Fault> {
    let effort = match job.opt_level.as_str() {
        "0" => Effort::None,
        "1" => Effort::Less,
        "3" => Effort::Aggressive,
        _ => Effort::Default,
    };
    session.machine(&job.machine, effort)
}

/// Returns the module to optimise, the symbols of the name expressions, and the functions that
/// the ukernels supplied.
pub(super) fn combine<'context>(
    context: &'context Context,
    job: &Link,
    machine: &TargetMachine,
) -> Result<(Module<'context>, Vec<String>, Vec<String>), Fault> {
    let (mut module, lowered_names) = join_inputs(context, job, machine)?;
    if let Some(limit) = job.inline_limit {
        // This comes before the ukernels are in, since no call to one may remain.
        inlining::limit(&module, limit);
    }
    let called = add_ukernels(&mut module, job, machine)?;
    add_libraries(&mut module, &job.libraries, machine)?;
    normalise::define_abi_version(&module);
    target::assign(&module, &job.machine);
    set_visibility(&module, job.emit);
    Ok((module, lowered_names, called))
}

/// No call may remain to a function in `called`.
pub(super) fn optimise(
    job: &Link,
    machine: &TargetMachine,
    module: &mut Module<'_>,
    called: &[String],
    tracer: &mut Tracer,
) -> Result<(), Fault> {
    let passes = format!("always-inline,default<O{}>,globaldce", job.opt_level);
    let is_logged = tracer.optimiser(module)?;
    module.run_passes_logged(&passes, Some(machine), is_logged)?;
    if let Some(ukernel) = called.iter().find(|name| module.function(name).is_some()) {
        return Err(Fault::CallRemains { ukernel: ukernel.clone() });
    }
    let mut symbols = describe::undefined_symbols(module);
    // HIP declares `threadIdx` and its kin so, and at `-O0` their addresses are still passed.
    let is_optional = |name: &str| module.variable(name).is_some_and(Value::is_weak_reference);
    symbols.retain(|symbol| !job.may_stay_undefined.contains(symbol) && !is_optional(symbol));
    if !symbols.is_empty() {
        return Err(Fault::Undefined { symbols });
    }
    tracer.optimised(module);
    Ok(())
}

/// A code object is left relocatable.
pub(super) fn generate(
    session: &Session,
    job: &Link,
    machine: &TargetMachine,
    module: Module<'_>,
    tracer: &mut Tracer,
) -> Result<Linked, Fault> {
    tracer.back_end(&module)?;
    let generate = |module, file_type| {
        session.tools.in_directory(&job.directory, || machine.emit(module, file_type))?
    };
    let bytes = match job.emit {
        Emit::Bitcode => module.to_bitcode(),
        Emit::Assembly => generate(module, FileType::Assembly)?,
        _ => generate(module, FileType::Object)?,
    };
    let ukernels = job.ukernels.iter().map(|ukernel| ukernel.name.clone()).collect();
    Ok(Linked { bytes, ukernels, lowered_names: Vec::new() })
}

/// Returns the inputs as one module, and the symbols of their name expressions.
fn join_inputs<'context>(
    context: &'context Context,
    job: &Link,
    machine: &TargetMachine,
) -> Result<(Module<'context>, Vec<String>), Fault> {
    let (mut joined, mut lowered_names) = (None::<Module<'_>>, Vec::new());
    for (place, NamedModule { name, bytes, name_expressions }) in job.inputs.iter().enumerate() {
        let mut module = super::parse(context, bytes, name)?;
        machine.adopt(&mut module);
        module.verify()?;
        module.set_source_name(name);
        target::check(&module, &job.machine)?;
        target::declare_code_object_version(&module, job.code_object_version);
        lowered_names.extend(names::lower(&module, name_expressions)?);
        // Freestanding C has this mark, and LLVM would not inline it into HIP, which does not.
        module.definitions().for_each(|function| function.set_attribute("no-builtins", None));
        if job.opt_level != "0" {
            allow_optimisation(&module);
        }
        if job.inputs_to_unroll.contains(&place) {
            module.instructions().for_each(Value::allow_unrolling);
        }
        let Some(joined) = &mut joined else {
            joined = Some(module);
            continue;
        };
        check_calls(joined, &module).and(check_calls(&module, joined))?;
        joined.link(module, &format!("linking {name}"))?;
    }
    Ok((joined.ok_or(Fault::InvalidModule { message: "there is no input".into() })?, lowered_names))
}

/// Returns the functions that the ukernels supplied.
fn add_ukernels(
    module: &mut Module<'_>,
    job: &Link,
    machine: &TargetMachine,
) -> Result<Vec<String>, Fault> {
    let mut called = Vec::new();
    for NamedModule { name, bytes, .. } in &job.ukernels {
        let mut ukernel = super::parse(module.context, bytes, name)?;
        machine.adopt(&mut ukernel);
        check_calls(module, &ukernel).and(check_calls(&ukernel, module))?;
        for definition in ukernel.functions().filter(|function| function.is_exported()) {
            match module.function(&definition.name()) {
                Some(own) if own.is_declaration() => called.push(definition.name()),
                _ => definition.internalize(),
            }
        }
        module.link(ukernel, &format!("linking `{name}`"))?;
    }
    // This has to wait until now, or a later ukernel could have taken an earlier one's name.
    called.iter().filter_map(|name| module.function(name)).for_each(Value::internalize);
    Ok(called)
}

/// A device library's definitions are only linked where they are needed, by their own linkage.
pub(super) fn add_libraries(
    module: &mut Module<'_>,
    libraries: &[NamedModule],
    machine: &TargetMachine,
) -> Result<(), Fault> {
    if libraries.is_empty() {
        return Ok(());
    }
    let defined = module.symbols().filter(|symbol| !symbol.is_declaration());
    let own: HashSet<String> = defined.map(Value::name).collect();
    for NamedModule { name, bytes, .. } in libraries {
        // Reading all of a library would take longer than compiling most kernels.
        let lazy = module.context.parse_lazily(bytes, name);
        let mut library = lazy.map_or_else(|| super::parse(module.context, bytes, name), Ok)?;
        machine.adopt(&mut library);
        match check_calls(module, &library) {
            // ROCm's releases disagree on whether an address is a pointer or an integer, as in
            // `__ockl_dm_alloc`. Both are passed alike, and LLVM converts between them.
            Err(Fault::SignatureMismatch { called_as, defined_as, .. })
                if called_as == defined_as.replace("ptr addrspace(1)", "i64") => {}
            other => other?,
        }
        module.link(library, &format!("linking {name}"))?;
    }
    let is_linked_in = |name: String| !own.contains(&name) && !name.starts_with("llvm.");
    module.symbols().filter(|symbol| is_linked_in(symbol.name())).for_each(Value::internalize);
    Ok(())
}

fn set_visibility(module: &Module<'_>, emit: Emit) {
    let is_final = emit != Emit::Bitcode && module.definitions().any(Value::is_kernel);
    // A caller may not have known that its callee involves other lanes, and LLVM would be free to
    // move a call that leads there under a branch. It drops the mark again where it is not needed.
    let involves_lanes = module.definitions().any(|function| function.has_flag("convergent"));
    for function in module.definitions() {
        if involves_lanes {
            function.set_flag("convergent", true);
        }
        if function.is_kernel() && function.is_exported() {
            // Clang hides a C function by default, and no runtime could then launch it.
            function.export();
        } else if is_final && (function.is_hidden() || function.name().starts_with("__cxa_")) {
            // Nothing outside can call it, so no copy has to stay once it is inlined. HIP's headers
            // define the C++ runtime's functions in every source.
            function.internalize();
        }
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
pub(super) fn check_llvm_options(session: &Session, options: &[String]) -> Result<(), Fault> {
    if options.is_empty() {
        return Ok(());
    }
    let fixed = ["--target=amdgcn-amd-amdhsa", "-nogpulib", "--no-default-config"];
    let given = options.iter().flat_map(|option| ["-mllvm", option]);
    let empty = Source {
        directory: session.tools.scratch().to_owned(),
        path: "options.c".into(),
        text: Some(Vec::new()),
        headers: Vec::new(),
        arguments: fixed.into_iter().chain(given).map(String::from).collect(),
    };
    match session.tools.compile(&empty) {
        Err(Fault::DoesNotCompile) => Err(Fault::Backend { stage: "reading `-mllvm`".into() }),
        other => other.map(drop),
    }
}

/// Checks the calls in `callers` to the functions that `callees` defines.
fn check_calls(callers: &Module<'_>, callees: &Module<'_>) -> Result<(), Fault> {
    let is_visible = |found: &Value<'_>| !found.is_declaration() && !found.is_local();
    for declaration in callers.functions().filter(|function| function.is_declaration()) {
        if let Some(definition) = callees.function(&declaration.name()).filter(is_visible) {
            check_signature(declaration, definition)?;
        }
    }
    Ok(())
}

/// LLVM links a call of the wrong type without a word, and then drops it as undefined behaviour.
fn check_signature(declaration: Value<'_>, definition: Value<'_>) -> Result<(), Fault> {
    let defined_as = describe::signature(definition);
    let parts = definition.function_type().map_or(0, |type_| type_.parts().len());
    for call in declaration.users().filter(|user| user.callee() == Some(declaration)) {
        let mut called_as = describe::signature(call);
        let mut extensions =
            (0..parts).filter_map(|at| call.extension(at).zip(definition.extension(at)));
        if called_as == defined_as && extensions.any(|(passed, expected)| passed != expected) {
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
