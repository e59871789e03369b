//! Finds at build time what would otherwise fail in a consumer's back end: inline assembly, which
//! clang does not look at when it emits bitcode, and math that needs a library.
//!
//! The ukernel itself is not compiled. It may only make sense once inlined, when its arguments are
//! constant or uniform. Its doubtful calls are repeated in a kernel of their own instead.

use std::ffi::CStr;

use ukforge_worker::protocol::Fault;

use crate::ffi::{Builder, FileType, Module, TargetMachine, Value, process::with_last_words};

/// Intrinsics that the back end expands for some types, and wants a C library for with others.
const MATH: [&str; 20] = [
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "log", "log10", "log2",
    "modf", "pow", "powi", "sin", "sincos", "sinh", "tan", "tanh",
];

const TRIAL: &str = "ukforge.trial";

/// One repetition of a doubtful call.
#[derive(Clone, Copy)]
struct Trial {
    /// An index into [`doubtful_calls`].
    call: usize,
    /// Stands in for the integer operands of assembly that are not constant yet.
    operand: i64,
}

pub(super) fn check(
    module: &Module<'_>,
    machine: &TargetMachine,
    ukernel: &str,
) -> Result<(), Fault> {
    if doubtful_calls(module).is_empty() {
        return Ok(());
    }
    let object = trial_object(module, machine, ukernel)?;
    // The assembler takes any word that it does not know, such as a mistyped register, for a symbol.
    let is_unknown = |name: &String| module.function(name).or(module.variable(name)).is_none();
    match undefined_symbols(&object).into_iter().flatten().find(is_unknown) {
        Some(symbol) => Err(Fault::UndefinedInUkernel { ukernel: ukernel.to_owned(), symbol }),
        None => Ok(()),
    }
}

fn trial_object(
    module: &Module<'_>,
    machine: &TargetMachine,
    ukernel: &str,
) -> Result<Vec<u8>, Fault> {
    let fault = Fault::DoesNotAssemble { ukernel: ukernel.to_owned() };
    // The back end meets some math, such as a sine of a double, with a fatal error.
    let quietly = |trials: &[Trial]| {
        with_last_words(&fault, || module.context.muted(|| assemble(module, machine, trials)))
    };
    let calls = 0..doubtful_calls(module).len();
    let mut trials: Vec<Trial> = calls.map(|call| Trial { call, operand: 0 }).collect();
    // Twice, as in a kernel that calls the ukernel twice.
    if let Some(object) = quietly(&trials.repeat(2)) {
        return Ok(object);
    }
    // Some immediates cannot be zero, such as the distance of a DPP shift.
    for trial in &mut trials {
        let with_one = Trial { operand: 1, ..*trial };
        if quietly(&[*trial]).is_none() && quietly(&[with_one]).is_some() {
            *trial = with_one;
        }
    }
    if let Some(object) = quietly(&trials.repeat(2)) {
        return Ok(object);
    }
    let object = assemble(module, machine, &trials).ok_or(fault)?;
    eprintln!(
        "warning: the inline assembly in `{ukernel}` defines a name, so a module can call it only \
         once; end labels in `%=`, or use numbered ones"
    );
    Ok(object)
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

fn assemble(module: &Module<'_>, machine: &TargetMachine, trials: &[Trial]) -> Option<Vec<u8>> {
    let mut trial = module.clone();
    trial.strip_debug_info();
    let calls = doubtful_calls(&trial);
    trial.definitions().for_each(Value::internalize);
    let builder = Builder::new(&trial, TRIAL, None);
    // A small workgroup may have every register. With too few, LLVM's allocator can loop for ever.
    trial.function(TRIAL)?.set_attribute("amdgpu-flat-work-group-size", Some("1,64"));
    for &Trial { call, operand } in trials {
        // A constant suits any asm operand, immediates included, but math on it would fold.
        if calls[call].callee().is_some_and(Value::is_inline_assembly) {
            builder.repeat_call(calls[call], |_, type_| {
                type_.integer(operand).or(builder.zero(type_))
            });
        } else {
            builder.repeat_call(calls[call], Builder::unknown);
        }
    }
    builder.finish(None);
    trial.remove_unreachable();
    // The only version that every processor has, generic ones included.
    super::target::declare_code_object_version(&trial, 6);
    machine.emit(trial, FileType::Object)
}

/// The undefined symbols of a 64-bit little-endian ELF file. The worker has no crate to read one.
fn undefined_symbols(elf: &[u8]) -> Option<Vec<String>> {
    const SYMBOL_TABLE: usize = 2;
    let number = |offset: usize, length: usize| {
        let bytes = elf.get(offset..offset + length)?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    let (sections, count) = (number(40, 8)?, number(60, 2)?);
    let section = |index: usize| sections + 64 * index;
    let table = (0..count).map(section).find(|&at| number(at + 4, 4) == Some(SYMBOL_TABLE))?;
    let (start, size) = (number(table + 24, 8)?, number(table + 32, 8)?);
    let names = number(section(number(table + 40, 4)?) + 24, 8)?;
    let name = |symbol: usize| {
        let name = CStr::from_bytes_until_nul(elf.get(names + number(symbol, 4)?..)?).ok()?;
        Some(name.to_string_lossy().into_owned())
    };
    // The first symbol is a placeholder, and section 0 means none.
    let symbols = (start..start + size).step_by(24).skip(1);
    symbols.filter(|&symbol| number(symbol + 6, 2) == Some(0)).map(name).collect()
}
