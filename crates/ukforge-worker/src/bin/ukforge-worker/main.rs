//! The worker: loads LLVM once, then serves jobs until its host goes away.

mod elf;
mod ffi;
mod inputs;
mod jobs;
mod session;
mod tools;
mod trace;

use std::{
    fs, io,
    net::Shutdown,
    os::unix::{net::UnixStream, process::parent_id},
    path::PathBuf,
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use session::Session;
use ukforge_worker::protocol::{Request, Start, receive, send};

/// Clang recurses as deeply as the source nests. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 256 << 20;
const HOST_CHECK_INTERVAL: Duration = Duration::from_millis(500);
const REMOVAL_ATTEMPTS: u32 = 10;

fn main() -> io::Result<()> {
    let host = parent_id();
    ffi::process::keep_freed_memory();
    ffi::interrupt::forbid_core_dumps();
    let (socket, shim) = ffi::process::take_descriptors()?;
    let Request::Start { job: start } = receive(&socket)? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let (requests, inbox) = mpsc::channel();
    let (replies, scratch) = (socket.try_clone()?, start.scratch.clone());
    let has_library = start.libllvm.is_some();
    let server = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || serve(start, shim, &inbox, &replies))?;
    ffi::process::warm_heap();
    let line = socket.try_clone()?;
    thread::Builder::new().spawn(move || hang_up_after(host, &line))?;
    listen(&socket, &requests, has_library.then_some(&server), scratch)
}

/// The socket does not close with the host if a fork of the host still has it.
fn hang_up_after(host: u32, socket: &UnixStream) -> io::Result<()> {
    while parent_id() == host {
        thread::sleep(HOST_CHECK_INTERVAL);
    }
    socket.shutdown(Shutdown::Both)
}

/// Reads on its own thread, so that the host's death is noticed in the middle of a long job.
/// The `server` thread is given if it has an LLVM that could say where it is.
fn listen(
    socket: &UnixStream,
    requests: &Sender<Request>,
    server: Option<&JoinHandle<io::Result<()>>>,
    scratch: PathBuf,
) -> ! {
    while let Ok(request) = receive(socket) {
        if matches!(request, Request::Interrupt) {
            let Some(server) = server else { break };
            ffi::interrupt::interrupt(server);
        } else if requests.send(request).is_err() {
            break;
        }
    }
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
            Request::Interrupt => Ok(()),
            Request::Probe { job } => send(replies, &jobs::probe(session, &job)),
            Request::Compile { job } => send(replies, &jobs::compile(session, &job)),
            Request::Split { job } => send(replies, &jobs::split(session, &job)),
            Request::Describe { job } => send(replies, &jobs::describe(&job)),
            Request::Link { job } if !session.has_library => {
                send(replies, &jobs::link_with_clang(&session.tools, &job))
            }
            Request::Link { job } => send(replies, &jobs::link(session, &job)),
            Request::Partition { job } => send(replies, &jobs::partition(session, &job)),
            Request::GeneratePiece { job } => send(replies, &jobs::generate_piece(session, &job)),
            Request::JoinPieces { job } => send(replies, &jobs::join_pieces(session, &job)),
            Request::Disassemble { job } => send(replies, &jobs::disassemble(session, job)),
            Request::Instantiate { job } => send(replies, &jobs::instantiate(session, &job)),
            Request::Rename { job } => send(replies, &jobs::rename(session, &job)),
            Request::FindDemands { job } => send(replies, &jobs::find_demands(&job)),
            Request::Evaluate { job } => send(replies, &jobs::evaluate(&job)),
        }?;
    }
    Ok(())
}
