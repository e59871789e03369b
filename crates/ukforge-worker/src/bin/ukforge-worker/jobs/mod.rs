//! What each job does, in safe Rust.

mod demands;
mod describe;
mod evaluate;
mod examine;
pub(crate) mod inlining;
mod instantiate;
mod link;
mod link_with_clang;
mod names;
mod normalise;
mod pieces;
mod rename;
mod target;
mod ukernels;

use std::{collections::HashSet, io, os::unix::net::UnixStream};

use ukforge_worker::protocol::{Compile, Fault, Job, Probe, Probed, Reply, Request, send};

use crate::{
    ffi::{Context, Effort, Module, Value},
    session::Session,
    trace::Tracer,
};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// Does what `request` asks for, and sends the reply to `host`.
pub(crate) fn answer(session: &mut Session, request: Request, host: &UnixStream) -> io::Result<()> {
    let server = Server { session, host };
    match request {
        Request::Start { .. } | Request::Interrupt => Ok(()),
        Request::Probe { job } => server.run(job, probe),
        Request::Compile { job } => server.run(job, compile),
        Request::BuildUkernels { job } => server.run(job, ukernels::build),
        Request::Describe { job } => server.run(job, describe::describe),
        Request::Examine { job } => server.run(job, examine::examine),
        Request::KeepKernel { job } => server.run(job, examine::keep_kernel),
        Request::Link { job } if server.session.has_library => server.run(job, link::link),
        Request::Link { job } => server.run(job, link_with_clang::link),
        Request::Partition { job } => server.run(job, pieces::partition),
        Request::GeneratePiece { job } => server.run(job, pieces::generate),
        Request::JoinPieces { job } => server.run(job, pieces::join),
        Request::Instantiate { job } => server.run(job, instantiate::instantiate),
        Request::Rename { job } => server.run(job, rename::rename),
        Request::FindDemands { job } => server.run(job, demands::find_demands),
        Request::Evaluate { job } => server.run(job, evaluate::evaluate),
        Request::Disassemble { job } => {
            server.run(job, |session, job| session.disassemble(&job.machine, &job.code))
        }
    }
}

struct Server<'a> {
    session: &'a mut Session,
    host: &'a UnixStream,
}

type Handler<J> = fn(&mut Session, &J) -> Result<<J as Job>::Output, Fault>;

impl Server<'_> {
    fn run<J: Job>(self, job: J, handler: Handler<J>) -> io::Result<()> {
        self.session.tools.recorder.begin_job();
        let result = handler(self.session, &job);
        let reply: Reply<_> = result.map(|output| (output, self.session.tools.recorder.end_job()));
        send(self.host, &reply)
    }
}

fn probe(session: &mut Session, job: &Probe) -> Result<Probed, Fault> {
    let shim_error = session.tools.resident().and_then(|loaded| loaded.as_ref().err().cloned());
    let machines = if session.has_library { &job.machines[..] } else { &[] };
    let unknown = machines.iter().filter(|m| session.machine(m, Effort::Aggressive).is_err());
    let unknown_processors = unknown.map(|machine| machine.processor.clone()).collect();
    Ok(Probed { version: session.version, shim_error, unknown_processors })
}

fn compile(session: &mut Session, job: &Compile) -> Result<Vec<u8>, Fault> {
    let _tracer = Tracer::start(job.trace.as_ref(), "front end")?;
    if session.has_library {
        session.machine(&job.machine, Effort::Aggressive)?;
    }
    session.tools.compile(&job.source)
}

/// `roots` and all that `next` leads to from them, each once and the nearest first.
fn reachable<'module, Next: IntoIterator<Item = Value<'module>>>(
    roots: impl IntoIterator<Item = Value<'module>>,
    next: impl Fn(Value<'module>) -> Next,
) -> Vec<Value<'module>> {
    let (mut seen, mut visited) = (HashSet::new(), 0);
    let mut reached: Vec<_> = roots.into_iter().filter(|&root| seen.insert(root)).collect();
    while let Some(&value) = reached.get(visited) {
        reached.extend(next(value).into_iter().filter(|&other| seen.insert(other)));
        visited += 1;
    }
    reached
}

/// Reads a module that is for AMDGPU, or does not say.
fn parse<'context>(
    context: &'context Context,
    bytes: &[u8],
    name: &str,
) -> Result<Module<'context>, Fault> {
    let module = context.parse(bytes, name).map_err(|mut message| {
        if bytes.starts_with(BITCODE_MAGIC) {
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
