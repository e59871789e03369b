//! How a command ends when it does not succeed.

use std::process::ExitCode;

use crate::output;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) enum Failure {
    /// The answer is no, and it has been printed as the result.
    AnsweredNo,
    /// The command worked, and the input does not allow what was asked.
    No(String),
    /// Wrong usage, or a broken environment.
    Broken(String),
}

impl Failure {
    pub(crate) fn report(self) -> ExitCode {
        if let Self::No(message) | Self::Broken(message) = &self {
            output::note(&format!("error: {message}"));
        }
        ExitCode::from(if matches!(self, Self::Broken(_)) { 2 } else { 1 })
    }

    fn new(is_clean_no: bool, error: &impl ToString) -> Self {
        if is_clean_no { Self::No(error.to_string()) } else { Self::Broken(error.to_string()) }
    }
}

impl From<ukforge_build::Error> for Failure {
    fn from(error: ukforge_build::Error) -> Self {
        Self::new(error.is_in_sources(), &error)
    }
}

impl From<ukforge_compiler::Error> for Failure {
    fn from(error: ukforge_compiler::Error) -> Self {
        Self::new(error.is_in_input(), &error)
    }
}

impl From<ukforge_compiler::ToolchainError> for Failure {
    fn from(error: ukforge_compiler::ToolchainError) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<ukforge_profile::Error> for Failure {
    fn from(error: ukforge_profile::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<ukforge_cache::Error> for Failure {
    fn from(error: ukforge_cache::Error) -> Self {
        Self::Broken(error.to_string())
    }
}
