//! Why a store cannot be used.

use std::{fmt, io, path::PathBuf};

/// A cache cannot be read or changed.
#[derive(Debug, thiserror::Error)]
#[error("the cache{}: {problem}", path.as_ref().map(|path| format!(" {}", path.display())).unwrap_or_default())]
pub struct Error {
    pub(crate) path: Option<PathBuf>,
    pub(crate) problem: Problem,
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) enum Problem {
    Off,
    Locked,
    /// Somebody else's file is at the path.
    Foreign,
    /// Ours, and beyond reading.
    Damaged(String),
    UnexpectedSchema,
    FileSizeLimit,
    /// Somebody deleted it while it was being written.
    Vanished,
    Other(String),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CLEAR: &str = "run `ukforge cache clear`";
        match self {
            Self::Off => f.write_str("it is turned off; name one in UKFORGE_CACHE"),
            Self::Locked => f.write_str("another process keeps it locked"),
            Self::Foreign => f.write_str(
                "it is not ukforge's, or too damaged to tell, so it is left alone; remove it, or name another in UKFORGE_CACHE",
            ),
            Self::Damaged(cause) => write!(f, "it is damaged ({cause}); {CLEAR}"),
            Self::UnexpectedSchema => write!(f, "its tables have been altered; {CLEAR}"),
            Self::FileSizeLimit => f.write_str("the limit on file size is too low; raise `ulimit -f`"),
            Self::Vanished => f.write_str("it is being deleted, or a folder for it cannot be made"),
            Self::Other(cause) => f.write_str(cause),
        }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Vanished,
            _ => Self::Other(error.to_string()),
        }
    }
}

/// Another process may remove any file at any time.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::{Error::*, ErrorCode::*};
        match (error.sqlite_error_code(), &error) {
            (Some(DatabaseBusy | DatabaseLocked), _) => Self::Locked,
            // No statement of ours breaks a constraint unless an index is wrong.
            (Some(DatabaseCorrupt | NotADatabase | ConstraintViolation), _) => {
                Self::Damaged(error.to_string())
            }
            (_, InvalidColumnType(..) | IntegralValueOutOfRange(..)) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Other(error.to_string()),
        }
    }
}
