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
    Other(String),
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CLEAR: &str = "run `ukforge cache clear`";
        match self {
            Self::Off => f.write_str("it is turned off; name one in UKFORGE_CACHE"),
            Self::Locked => f.write_str("another process keeps it locked"),
            Self::Foreign => f.write_str(
                "it is not ukforge's, so it is left alone; name another in UKFORGE_CACHE",
            ),
            Self::Damaged(cause) => write!(f, "it is damaged ({cause}); {CLEAR}"),
            Self::UnexpectedSchema => write!(f, "its tables have been altered; {CLEAR}"),
            Self::Other(cause) => f.write_str(cause),
        }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::{Error::*, ErrorCode::*};
        match (error.sqlite_error_code(), &error) {
            (Some(DatabaseBusy | DatabaseLocked), _) => Self::Locked,
            (Some(DatabaseCorrupt | NotADatabase), _) => Self::Damaged(error.to_string()),
            (_, InvalidColumnType(..) | IntegralValueOutOfRange(..)) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Other(error.to_string()),
        }
    }
}
