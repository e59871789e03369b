//! How to compile.

use std::{mem::MaybeUninit, num::NonZeroUsize, time::Duration};

use crate::{
    error::Error,
    ffi::{Result, Text, choose, create, guard, required},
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

/// Where a HIP source gets its declarations from.
#[repr(u32)]
pub(crate) enum Hip {
    /// ukforge's own implicit header, which follows hipRTC 6.3 and needs no ROCm.
    Builtin = 1,
    /// The implicit header of the installed hipRTC.
    Hiprtc = 2,
    /// ROCm's include folder and the host's C++ library, for a source written for hipcc.
    Rocm = 3,
    /// No implicit header, as with comgr.
    None = 4,
}

/// Something that a kernel's code takes.
#[repr(u32)]
pub(crate) enum Resource {
    /// Vector registers per lane, accumulation registers included.
    Vgprs = 1,
    /// Scalar registers.
    Sgprs = 2,
    /// Spilt registers, vector and scalar.
    Spills = 3,
    /// Bytes of scratch memory per lane.
    Scratch = 4,
    /// Bytes of machine code.
    CodeSize = 5,
}

/// Applies a builder method. A failure leaves the options as they were.
fn change(
    options: Option<&mut Options>,
    edit: impl FnOnce(ukforge_compiler::Options) -> Result<ukforge_compiler::Options>,
) -> Option<Box<Error>> {
    guard(|| {
        let options = required(options, "options")?;
        edit(options.0.clone()).map(|edited| options.0 = edited)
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
    let forms = [
        (Emit::CodeObject as u32, Form::CodeObject),
        (Emit::Bitcode as u32, Form::Bitcode),
        (Emit::Assembly as u32, Form::Assembly),
    ];
    change(options, |options| Ok(options.emit(choose("emit", emit, &forms)?)))
}

/// Compiles HIP with these headers. `hip` is a ukforge_hip. ROCm's are looked for under the flag
/// --rocm-path=, or else ROCM_PATH, or else in the usual places.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_set_hip(
    options: Option<&mut Options>,
    hip: u32,
) -> Option<Box<Error>> {
    use ukforge_compiler::HipHeaders;
    let choices = [
        (Hip::Builtin as u32, HipHeaders::Builtin),
        (Hip::Hiprtc as u32, HipHeaders::Hiprtc),
        (Hip::Rocm as u32, HipHeaders::Rocm),
        (Hip::None as u32, HipHeaders::None),
    ];
    change(options, |options| Ok(options.hip(choose("hip", hip, &choices)?)))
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

/// Generates each kernel alone and caches it alone, so that an edit to one regenerates one. At most
/// `jobs` run at once, or with 0, one for each core. Only for code objects.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_split_kernels(
    options: Option<&mut Options>,
    jobs: usize,
) -> Option<Box<Error>> {
    let jobs = NonZeroUsize::new(jobs).or_else(|| std::thread::available_parallelism().ok());
    change(options, |options| Ok(options.split_kernels().jobs(jobs.unwrap_or(NonZeroUsize::MIN))))
}

/// Stops a compilation that takes longer, with UKFORGE_FAILURE_OVER_BUDGET. The default is 30
/// minutes, and 0 is refused.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_set_timeout(
    options: Option<&mut Options>,
    milliseconds: u64,
) -> Option<Box<Error>> {
    change(options, |options| match milliseconds {
        0 => Err(Error::argument("`milliseconds` is 0; for no limit, give UINT64_MAX")),
        _ => Ok(options.timeout(Duration::from_millis(milliseconds))),
    })
}

/// Likewise stops a compilation whose processes hold more memory. The default is 16 GiB.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_set_max_memory(
    options: Option<&mut Options>,
    bytes: u64,
) -> Option<Box<Error>> {
    change(options, |options| match bytes {
        0 => Err(Error::argument("`bytes` is 0; for no limit, give UINT64_MAX")),
        _ => Ok(options.max_memory(bytes)),
    })
}

/// Fails with UKFORGE_FAILURE_OVER_LIMIT if a kernel takes more than `max`. `resource` is a
/// ukforge_resource.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_set_limit(
    options: Option<&mut Options>,
    resource: u32,
    max: u64,
) -> Option<Box<Error>> {
    use ukforge_compiler::Resource as Kind;
    let kinds = [
        (Resource::Vgprs as u32, Kind::Vgprs),
        (Resource::Sgprs as u32, Kind::Sgprs),
        (Resource::Spills as u32, Kind::Spills),
        (Resource::Scratch as u32, Kind::Scratch),
        (Resource::CodeSize as u32, Kind::CodeSize),
    ];
    change(options, |options| Ok(options.limit(choose("resource", resource, &kinds)?, max)))
}

/// Frees options.
#[unsafe(no_mangle)]
extern "C" fn ukforge_options_free(options: Option<Box<Options>>) {
    drop(options);
}
