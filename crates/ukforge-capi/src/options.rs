//! How to compile.

use std::mem::MaybeUninit;

use crate::{
    error::Error,
    ffi::{Result, Text, create, guard, required},
    target::Target,
};

/// The target, the form of output and clang's flags. A compilation checks that they agree.
pub(crate) struct Options(pub(crate) ukforge_compiler::Options);

/// The form of an output.
#[repr(u32)]
pub(crate) enum Emit {
    /// An HSA code object, ready to be loaded.
    CodeObject = 1,
    /// Optimised LLVM bitcode.
    Bitcode = 2,
    /// Assembly text.
    Assembly = 3,
}

fn change(
    options: Option<&mut Options>,
    edit: impl FnOnce(ukforge_compiler::Options) -> Result<ukforge_compiler::Options>,
) -> Option<Box<Error>> {
    guard(|| {
        let options = required(options, "options")?;
        options.0 = edit(options.0.clone())?;
        Ok(())
    })
}

/// Options for a code object for `target`, at -O3.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_new(
    target: Option<&Target>,
    out: Option<&mut MaybeUninit<Option<Box<Options>>>>,
) -> Option<Box<Error>> {
    create(out, || Ok(Options(ukforge_compiler::Options::new(required(target, "target")?.inner))))
}

/// Asks for this form of output. `emit` is a ukforge_emit.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_set_emit(
    options: Option<&mut Options>,
    emit: u32,
) -> Option<Box<Error>> {
    use ukforge_compiler::Emit as Form;
    change(options, |options| match emit {
        _ if emit == Emit::CodeObject as u32 => Ok(options.emit(Form::CodeObject)),
        _ if emit == Emit::Bitcode as u32 => Ok(options.emit(Form::Bitcode)),
        _ if emit == Emit::Assembly as u32 => Ok(options.emit(Form::Assembly)),
        _ => Err(Error::argument(format!("`emit` is {emit}, which is no ukforge_emit"))),
    })
}

/// Adds one word of clang's command line. -O, -mllvm, -mwavefrontsize64, -mcode-object-version=
/// and the -fno-vectorize and -fno-slp-vectorize flags also apply to IR; the rest only to source.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_add_flag(
    options: Option<&mut Options>,
    flag: Text<'_>,
) -> Option<Box<Error>> {
    change(options, |options| Ok(options.flags([flag.required("flag")?])))
}

/// Asks for a code object of this version. The default is the input's, else the TOC's, else the
/// oldest that the arch has.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_set_code_object_version(
    options: Option<&mut Options>,
    version: u32,
) -> Option<Box<Error>> {
    change(options, |options| Ok(options.code_object_version(version)))
}

/// Leaves symbols that the TOC does not know for a later link, in bitcode or assembly. A ukernel
/// that is known but refused is still an error.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_allow_undefined(options: Option<&mut Options>) -> Option<Box<Error>> {
    change(options, |options| Ok(options.allow_undefined()))
}

/// Asks for ukforge_output_miss_reason. Finding that out reads the whole cache.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_explain_miss(options: Option<&mut Options>) -> Option<Box<Error>> {
    change(options, |options| Ok(options.explain_miss()))
}

/// Frees options.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_free(options: Option<Box<Options>>) {
    drop(options);
}
