//! Answers a request with ukforge's compiler, or else with the real library.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
    time::Instant,
};

use ukforge_compiler::{CacheStatus, Compiler, HipHeaders, Input, Options, Output, Toolchain};
use ukforge_llvm::PerProcess;
use ukforge_toc::Target;

use crate::{ffi::RealLibrary, installed::Installed, program::Request, report::report};

/// A child of `fork` starts afresh, so that it waits for no lock of a thread that it lacks.
static STATE: PerProcess<State> = PerProcess::new();

#[derive(Default)]
struct State {
    installed: OnceLock<Option<Installed>>,
    compiler: OnceLock<Result<Compiler, String>>,
    real: OnceLock<Result<RealLibrary, String>>,
    origins: Mutex<HashMap<blake3::Hash, Request>>,
}

/// Why ukforge gave no answer.
pub(crate) struct Refusal {
    pub(crate) reason: String,
    /// What clang said.
    pub(crate) log: String,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self { reason, log: String::new() }
    }
}

/// Gives what `serve` does, or else what `forward` does. The error is for the program's log.
pub(crate) fn answer<T>(
    name: &str,
    serve: impl FnOnce() -> Result<(Target, CacheStatus, T), Refusal>,
    forward: impl FnOnce(&RealLibrary) -> T,
) -> Result<T, String> {
    let start = Instant::now();
    let served = catch_unwind(AssertUnwindSafe(serve));
    let Refusal { reason, log } =
        match served.unwrap_or(Err(String::from("a bug in ukforge").into())) {
            Ok((target, cache, value)) => {
                let outcome = if cache == CacheStatus::Hit { "served" } else { "missed" };
                report(outcome, &format!("{name} for {target}"), start);
                return Ok(value);
            }
            Err(refusal) => refusal,
        };
    let load = || RealLibrary::load(&installed().ok_or("no other hipRTC was found")?.library);
    match STATE.get().real.get_or_init(load) {
        Ok(real) => {
            let value = forward(real);
            report("forwarded", &format!("{name}: {reason}"), start);
            Ok(value)
        }
        Err(absence) => {
            report("failed", &format!("{name}: {reason}; {absence}"), start);
            Err(if log.is_empty() { format!("error: {reason}\n") } else { log })
        }
    }
}

/// Compiles with the header of the installed hipRTC, or if there is none, with the built-in one.
pub(crate) fn compile(inputs: &[Input], options: Options) -> Result<Output, Refusal> {
    let options = match installed() {
        None => options,
        Some(Installed { root: Some(root), .. }) => {
            options.hip(HipHeaders::Hiprtc).flags([format!("--rocm-path={}", root.display())])
        }
        Some(Installed { library, .. }) => {
            return Err(format!("no libhiprtc-builtins.so is beside {}", library.display()).into());
        }
    };
    let make = || Ok(Compiler::new(Toolchain::find().map_err(|error| error.to_string())?, []));
    let compiler = STATE.get().compiler.get_or_init(make).as_ref().map_err(String::clone)?;
    compiler.link(inputs, &options).map_err(|error| match error {
        ukforge_compiler::Error::Job { cause, .. } if !cause.log.is_empty() => {
            let first = cause.log.lines().find(|line| line.contains("error"));
            Refusal { reason: first.map_or(cause.fault.to_string(), String::from), log: cause.log }
        }
        other => other.to_string().into(),
    })
}

/// The request behind each piece of bitcode that ukforge has made. The real library may be too old
/// to read that bitcode, so for a link that is forwarded it compiles the request itself.
pub(crate) fn origins() -> MutexGuard<'static, HashMap<blake3::Hash, Request>> {
    STATE.get().origins.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn installed() -> Option<&'static Installed> {
    STATE.get().installed.get_or_init(Installed::find).as_ref()
}
