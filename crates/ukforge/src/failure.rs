//! How a command ends when it does not succeed.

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
    /// Gives the exit status.
    pub(crate) fn report(self) -> u8 {
        if let Self::No(message) | Self::Broken(message) = &self {
            output::note(&format!("error: {message}"));
        }
        if matches!(self, Self::Broken(_)) { 2 } else { 1 }
    }

    pub(crate) fn broken(error: impl ToString) -> Self {
        Self::Broken(error.to_string())
    }
}

/// Lets `?` take a library's error. The function after it says whether an error is a clean no.
macro_rules! from_errors {
    ($($error:ty => $is_clean_no:expr,)*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                if $is_clean_no(&error) { Self::No(error.to_string()) } else { Self::broken(error) }
            }
        }
    )*};
}

from_errors! {
    ukforge_build::Error => ukforge_build::Error::is_in_sources,
    ukforge_cache::Error => |_| false,
    ukforge_compiler::Error => ukforge_compiler::Error::is_in_input,
    ukforge_compiler::ToolchainError => |_| false,
    ukforge_iree::Error => ukforge_iree::Error::is_in_input,
    ukforge_profile::Error => |_| false,
    ukforge_run::Error => |_| false,
    ukforge_test::Error => ukforge_test::Error::is_in_sources,
    ukforge_tools::Error => ukforge_tools::Error::is_in_input,
    ukforge_wrap::Error => ukforge_wrap::Error::is_in_input,
}
