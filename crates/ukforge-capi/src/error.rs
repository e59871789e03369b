//! Errors, and the stable numbers of their kinds.

use std::ffi::{CString, c_char};

use ukforge_compiler::Fault;

use crate::ffi::{c_string, or_null};

/// Why a call failed. Free it with ukforge_error_free.
pub(crate) struct Error {
    pub(crate) kind: Failure,
    pub(crate) message: CString,
    refusal: Refusal,
    log: CString,
}

/// The kind of an error. Later versions may add kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Failure {
    /// The error is NULL.
    None = 0,
    /// An argument is NULL, not UTF-8 or out of range, or contradicts another.
    Argument = 1,
    /// A ukernel cannot be used; see ukforge_error_refusal. Fall back to your own code.
    Refused = 2,
    /// The input does not compile or link, or a query has no constant result.
    Input = 3,
    /// LLVM crashed or was killed. The compiler can still be used.
    Crashed = 4,
    /// A file, folder or archive is missing, damaged or of an unknown format.
    Unreadable = 5,
    /// There is no usable clang, or the system refused something.
    Environment = 6,
    /// A bug in ukforge.
    Internal = 7,
    /// The compilation ran out of time or memory, and was stopped. The compiler can still be used.
    OverBudget = 8,
    /// A kernel takes more than ukforge_options_set_limit allows.
    OverLimit = 9,
}

/// Why a ukernel cannot be used. Later versions may add reasons.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Refusal {
    /// The error is no refusal.
    None = 0,
    /// A reason that has no value of its own; see the message.
    Other = 1,
    /// No arch has the name.
    UnknownUkernel = 2,
    /// Only other archs have it.
    NotOnArch = 3,
    /// Neither the arch nor its generic arch was built.
    ArchNotEmbedded = 4,
    /// It was built for the other wave size.
    WaveSize = 5,
    /// It was built for xnack or sramecc on or off, and the target does not say the same.
    TargetFeature = 6,
    /// Its LLVM's major version is above the reader's.
    NewerBitcode = 7,
}

impl Error {
    pub(crate) fn new(kind: Failure, message: impl ToString) -> Self {
        Self { kind, message: c_string(message), refusal: Refusal::None, log: CString::default() }
    }

    pub(crate) fn argument(message: impl ToString) -> Self {
        Self::new(Failure::Argument, message)
    }

    pub(crate) fn refused(refusal: ukforge_toc::Refusal, message: impl ToString) -> Self {
        use ukforge_toc::Refusal as Reason;
        let refusal = match refusal {
            Reason::UnknownUkernel => Refusal::UnknownUkernel,
            Reason::NotOnArch { .. } => Refusal::NotOnArch,
            Reason::ArchNotEmbedded { .. } => Refusal::ArchNotEmbedded,
            Reason::WaveSize { .. } => Refusal::WaveSize,
            Reason::TargetFeature { .. } => Refusal::TargetFeature,
            Reason::NewerBitcode { .. } => Refusal::NewerBitcode,
            _ => Refusal::Other,
        };
        Self { refusal, ..Self::new(Failure::Refused, message) }
    }
}

impl From<ukforge_compiler::Error> for Error {
    fn from(error: ukforge_compiler::Error) -> Self {
        use ukforge_compiler::Error as Cause;
        match &error {
            Cause::Refused { refusal, .. } => Self::refused(*refusal, &error),
            Cause::Job { cause, .. } => {
                let kind = match cause.fault {
                    Fault::Crashed { .. } => Failure::Crashed,
                    Fault::OverBudget { .. } => Failure::OverBudget,
                    Fault::OverLimit { .. } => Failure::OverLimit,
                    Fault::QueryArguments { .. } => Failure::Argument,
                    _ if error.is_in_input() => Failure::Input,
                    _ => Failure::Environment,
                };
                Self { log: c_string(&cause.log), ..Self::new(kind, &error) }
            }
            Cause::Usage { .. } => Self::argument(error),
            Cause::Io { .. } => Self::new(Failure::Unreadable, error),
            _ if error.is_in_input() => Self::new(Failure::Input, error),
            _ => Self::new(Failure::Environment, error),
        }
    }
}

/// What sort of thing went wrong.
#[unsafe(no_mangle)]
extern "C" fn ukforge_error_kind(error: Option<&Error>) -> Failure {
    error.map_or(Failure::None, |error| error.kind)
}

/// The reason for an error of the kind UKFORGE_FAILURE_REFUSED.
#[unsafe(no_mangle)]
extern "C" fn ukforge_error_refusal(error: Option<&Error>) -> Refusal {
    error.map_or(Refusal::None, |error| error.refusal)
}

/// The whole explanation, log included, for people. Its wording may change.
#[unsafe(no_mangle)]
extern "C" fn ukforge_error_message(error: Option<&Error>) -> *const c_char {
    or_null(error.map(|error| &error.message))
}

/// What clang and LLVM printed in the step that failed, or "".
#[unsafe(no_mangle)]
extern "C" fn ukforge_error_log(error: Option<&Error>) -> *const c_char {
    or_null(error.map(|error| &error.log))
}

/// Frees an error.
#[unsafe(no_mangle)]
extern "C" fn ukforge_error_free(error: Option<Box<Error>>) {
    drop(error);
}
