//! What the host has to know about each kind of job.

use ukforge_worker::protocol::{Emit, Request};

/// What progress reports and errors call the job.
pub(crate) fn phase(request: &Request) -> &'static str {
    match request {
        Request::Compile { .. } | Request::BuildUkernels { .. } => "the front end",
        Request::Link { .. } | Request::Partition { .. } | Request::GeneratePiece { .. } => {
            "the back end"
        }
        Request::Instantiate { .. } => "the check of limits",
        _ => "analysis",
    }
}

/// Whether the job sets LLVM's global options, which cannot be taken back.
pub(crate) fn sets_llvm_options(request: &Request) -> bool {
    match request {
        Request::Link { job } => !job.llvm_options.is_empty() || job.trace.is_some(),
        Request::Partition { job } => !job.link.llvm_options.is_empty(),
        Request::GeneratePiece { job } => !job.link.llvm_options.is_empty(),
        _ => false,
    }
}

/// Whether the job is a step towards a code object, of which about a kilobyte stays allocated.
pub(crate) fn leaks_memory(request: &Request) -> bool {
    matches!(
        request,
        Request::Link { .. } | Request::GeneratePiece { .. } | Request::JoinPieces { .. }
    )
}

/// What messages call the part of the job that takes libLLVM, unless clang can do it all.
pub(crate) fn use_of_library(request: &Request) -> Option<&'static str> {
    match request {
        Request::Start { .. } | Request::Probe { .. } | Request::Interrupt => None,
        Request::Compile { job } => job.trace.as_ref().map(|_| "profiling"),
        Request::Link { job } => [
            (job.trace.is_some(), "profiling"),
            (!job.ukernels.is_empty(), "linking ukernels"),
            (job.emit != Emit::CodeObject, "any output but a code object"),
            (job.inputs.iter().any(|m| !m.name_expressions.is_empty()), "a name expression"),
            (job.inline_limit.is_some(), "`-finline-limit`"),
            (!job.inputs_to_unroll.is_empty(), "`-funroll-loops` on IR"),
        ]
        .into_iter()
        .find_map(|(applies, work)| applies.then_some(work)),
        Request::BuildUkernels { .. } | Request::Instantiate { .. } => Some("building ukernels"),
        Request::Partition { .. } | Request::GeneratePiece { .. } | Request::JoinPieces { .. } => {
            Some("splitting kernels")
        }
        Request::Disassemble { .. } => Some("the simulator"),
        Request::Evaluate { .. } => Some("evaluating a query"),
        Request::Describe { .. }
        | Request::Examine { .. }
        | Request::KeepKernel { .. }
        | Request::Rename { .. }
        | Request::FindDemands { .. } => Some("working on bitcode"),
    }
}
