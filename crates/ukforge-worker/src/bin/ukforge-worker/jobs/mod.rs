//! What each job does, in safe Rust.

mod assemble;
mod describe;
mod evaluate;
pub(crate) mod inlining;
mod instantiate;
mod link;
mod names;
mod normalise;
mod pieces;
mod rename;
mod split;
mod target;

pub(crate) use describe::describe;
pub(crate) use evaluate::evaluate;
pub(crate) use instantiate::instantiate;
pub(crate) use link::link;
pub(crate) use pieces::{generate_piece, join_pieces, partition};
pub(crate) use rename::rename;
pub(crate) use split::split;
use ukforge_worker::protocol::{
    Compile, Compiled, Disassemble, Disassembled, Fault, Probe, Status,
};

use crate::{
    ffi::{Context, Disassembler, Effort, Module},
    session::Session,
    trace::Tracer,
};

pub(crate) fn probe(session: &mut Session, job: &Probe) -> Result<Status, Fault> {
    let shim_error = session.tools.resident().and_then(|loaded| loaded.as_ref().err().cloned());
    let unknown = job.machines.iter().filter(|m| session.machine(m, Effort::Aggressive).is_err());
    let unknown_processors = unknown.map(|machine| machine.processor.clone()).collect();
    Ok(Status { version: session.version, shim_error, unknown_processors })
}

pub(crate) fn compile(session: &mut Session, job: &Compile) -> Result<Compiled, Fault> {
    let _tracer = Tracer::start(job.trace.as_ref(), "front end")?;
    session.machine(&job.machine, Effort::Aggressive)?;
    session.tools.compile(&job.source)
}

pub(crate) fn disassemble(
    session: &mut Session,
    mut job: Disassemble,
) -> Result<Vec<Disassembled>, Fault> {
    session.machine(&job.machine, Effort::Aggressive)?;
    let disassembler = Disassembler::new(&job.machine).ok_or_else(|| Fault::Environment {
        message: format!("this LLVM has no disassembler for {}", job.machine.processor),
    })?;
    let (mut offset, mut lines) = (0, Vec::new());
    while offset < job.code.len() {
        let line = disassembler.first(&mut job.code[offset..]);
        offset += line.size as usize;
        lines.push(line);
    }
    Ok(lines)
}

/// Reads a module that is for AMDGPU, or does not say.
fn parse<'context>(
    context: &'context Context,
    bytes: &[u8],
    name: &str,
) -> Result<Module<'context>, Fault> {
    let module = context.parse(bytes, name).map_err(|mut message| {
        if bytes.starts_with(b"BC\xc0\xde") {
            message += "; it is damaged, or needs a newer LLVM, which UKFORGE_CLANG can name";
        }
        Fault::InvalidModule { message }
    })?;
    let triple = module.triple();
    if !triple.is_empty() && !triple.starts_with("amdgcn") && !triple.starts_with("amdgpu") {
        return Err(Fault::InvalidModule { message: format!("its target triple is {triple}") });
    }
    Ok(module)
}
