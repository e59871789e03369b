//! The worker: loads LLVM once, then serves jobs until its host goes away.

mod ffi;
mod inputs;
mod jobs;
mod session;
mod tools;

use std::{
    fs, io,
    os::unix::net::UnixStream,
    path::PathBuf,
    sync::mpsc::{self, Receiver, Sender},
    thread,
};

use session::Session;
use ukforge_worker::protocol::{Request, Start, receive, send};

/// Clang recurses as deeply as the source nests. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 256 << 20;
const REMOVAL_ATTEMPTS: u32 = 10;

fn main() -> io::Result<()> {
    ffi::process::keep_freed_memory();
    let (socket, shim) = ffi::process::take_descriptors()?;
    let Request::Start { job: start } = receive(&socket)? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let (requests, inbox) = mpsc::channel();
    let (replies, scratch) = (socket.try_clone()?, start.scratch.clone());
    thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || serve(start, shim, &inbox, &replies))?;
    ffi::process::warm_heap();
    listen(&socket, &requests, scratch)
}

/// Reads on its own thread, so that the host's death is noticed in the middle of a long job.
fn listen(socket: &UnixStream, requests: &Sender<Request>, scratch: PathBuf) -> ! {
    while receive(socket).is_ok_and(|request| requests.send(request).is_ok()) {}
    // A job may still be writing there. Nobody is left to tell if this fails.
    (0..REMOVAL_ATTEMPTS).any(|_| fs::remove_dir_all(&scratch).is_ok() && !scratch.exists());
    ffi::process::kill_own_group()
}

fn serve(
    start: Start,
    shim: fs::File,
    inbox: &Receiver<Request>,
    replies: &UnixStream,
) -> io::Result<()> {
    let session = Session::start(start, shim);
    send(replies, &session.as_ref().map(|session| session.version).map_err(Clone::clone))?;
    let Ok(mut session) = session else { return Ok(()) };
    for request in inbox {
        let session = &mut session;
        match request {
            Request::Start { .. } => send(replies, &Ok::<_, u8>(session.version)),
            Request::Probe { job } => send(replies, &jobs::probe(session, &job)),
            Request::Compile { job } => send(replies, &jobs::compile(session, &job)),
            Request::Split { job } => send(replies, &jobs::split(session, &job)),
            Request::Describe { job } => send(replies, &jobs::describe(&job)),
            Request::Link { job } => send(replies, &jobs::link(session, &job)),
            Request::Disassemble { job } => send(replies, &jobs::disassemble(session, job)),
            Request::Rename { job } => send(replies, &jobs::rename(&job)),
            Request::Evaluate { job } => send(replies, &jobs::evaluate(&job)),
        }?;
    }
    Ok(())
}
