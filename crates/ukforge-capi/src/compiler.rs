//! Everything that needs LLVM.

use std::mem::MaybeUninit;

use ukforge_compiler::Toolchain;

use crate::{
    error::{Error, Failure},
    ffi::{Text, array, create, guard, produce, required},
    input::Input,
    options::Options,
    output::Output,
    target::Target,
    toc::Toc,
    ukernel::Ukernel,
};

/// Compiles kernels that call ukernels. Keep one: its workers stay alive between calls, which is
/// what makes them fast. Calls from several threads run in parallel.
pub(crate) struct Compiler {
    inner: ukforge_compiler::Compiler,
    llvm_major: u32,
}

// The header lets any thread use and free any handle, which C cannot check.
const _: fn() = || {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Compiler, Error, Input, Options, Output, Target, Toc, Ukernel)>();
};

/// Makes a compiler with the ukernels that `toc` has now. `clang` is a path or a name on PATH; if
/// it is NULL, UKFORGE_CLANG names it, or else the newest is taken. Nothing is started yet.
#[unsafe(no_mangle)]
extern "C" fn ukforge_compiler_new(
    toc: Option<&Toc>,
    clang: Text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<Compiler>>>>,
) -> Option<Box<Error>> {
    create(out, || {
        let sets = required(toc, "toc")?.sets.clone();
        let toolchain = clang.optional("clang")?.map_or_else(Toolchain::find, Toolchain::named);
        let toolchain = toolchain.map_err(|cause| Error::new(Failure::Environment, cause))?;
        let llvm_major = toolchain.llvm_major();
        Ok(Compiler { inner: ukforge_compiler::Compiler::new(toolchain, sets), llvm_major })
    })
}

/// The major version of its LLVM. With that, ukforge_toc_lookup says what it would link.
#[unsafe(no_mangle)]
extern "C" fn ukforge_compiler_llvm_major(compiler: Option<&Compiler>) -> u32 {
    compiler.map_or(0, |compiler| compiler.llvm_major)
}

/// Gives what `query`, a `<ukernel>_query_<what>` function, returns for the `count` arguments.
#[unsafe(no_mangle)]
unsafe extern "C" fn ukforge_compiler_evaluate(
    compiler: Option<&Compiler>,
    target: Option<&Target>,
    query: Text<'_>,
    arguments: *const i64,
    count: usize,
    out: Option<&mut MaybeUninit<i64>>,
) -> Option<Box<Error>> {
    produce(out, || {
        let (compiler, target) = (required(compiler, "compiler")?, required(target, "target")?);
        // SAFETY: the header asks for `count` arguments.
        let arguments = unsafe { array(arguments, count, "arguments") }?;
        Ok(compiler.inner.evaluate(target.inner, query.required("query")?, arguments)?)
    })
}

/// Links the ukernels that `input` calls, inlines them, optimises, and generates code.
#[unsafe(no_mangle)]
extern "C" fn ukforge_compiler_compile(
    compiler: Option<&Compiler>,
    input: Option<&Input>,
    options: Option<&Options>,
    out: Option<&mut MaybeUninit<Option<Box<Output>>>>,
) -> Option<Box<Error>> {
    create(out, || {
        let compiler = &required(compiler, "compiler")?.inner;
        Ok(compiler.compile(&required(input, "input")?.0, &required(options, "options")?.0)?.into())
    })
}

/// Frees a compiler, and ends its workers.
#[unsafe(no_mangle)]
extern "C" fn ukforge_compiler_free(compiler: Option<Box<Compiler>>) {
    // Unlike the other handles, it does more than free memory, and so might panic.
    guard(|| {
        drop(compiler);
        Ok(())
    });
}
