//! Turns the libraries' errors into the exceptions of `ukforge._errors`.

use pyo3::{exceptions::PyValueError, prelude::*};
use serde::Serialize;
use ukforge_toc::Toc;
use ukforge_tools::lookup::Refused;

pub(crate) type Outcome<T> = Result<T, Failure>;

pub(crate) enum Failure {
    /// An argument has a value that means nothing, such as an unknown arch.
    Value(String),
    /// With the name of its class.
    Raised(&'static str, String),
    Refused(Refused),
}

impl Failure {
    pub(crate) fn value(error: impl ToString) -> Self {
        Self::Value(error.to_string())
    }

    pub(crate) fn other(error: impl ToString) -> Self {
        Self::Raised("Error", error.to_string())
    }

    fn of_source(is_in_source: bool, error: impl ToString) -> Self {
        Self::Raised(if is_in_source { "SourceError" } else { "Error" }, error.to_string())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let make = |python: Python<'_>| {
            let errors = python.import("ukforge._errors")?;
            Ok(Self::from_value(match failure {
                Failure::Value(message) => return Err(PyValueError::new_err(message)),
                Failure::Raised(class, message) => errors.call_method1(class, (message,))?,
                Failure::Refused(Refused { code, message, available_on }) => {
                    errors.call_method1("refusal", (code, message, available_on))?
                }
            }))
        };
        Python::attach(make).unwrap_or_else(|error| error)
    }
}

impl From<ukforge_compiler::Error> for Failure {
    fn from(error: ukforge_compiler::Error) -> Self {
        match &error {
            ukforge_compiler::Error::Refused { symbol, refusal, .. } => {
                let refused = Refused::new(&Toc::embedded(&[]), symbol, *refusal);
                Self::Refused(Refused { message: error.to_string(), ..refused })
            }
            _ => Self::of_source(error.is_in_input(), error),
        }
    }
}

impl From<ukforge_sim::Error> for Failure {
    fn from(error: ukforge_sim::Error) -> Self {
        match error {
            ukforge_sim::Error::Disassembler(_) => Self::other(error),
            _ => Self::Raised("LaunchError", error.to_string()),
        }
    }
}

/// Lets `?` take a library's error. The function after it says whether the user's source is at fault.
macro_rules! from_errors {
    ($($error:ty => $is_in_source:expr,)*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::of_source($is_in_source(&error), error)
            }
        }
    )*};
}

from_errors! {
    ukforge_build::Error => ukforge_build::Error::is_in_sources,
    ukforge_compiler::ToolchainError => |_| false,
    ukforge_folder::Error => |_| false,
    ukforge_iree::Error => ukforge_iree::Error::is_in_input,
    ukforge_profile::Error => |_| false,
    ukforge_test::Error => ukforge_test::Error::is_in_sources,
    ukforge_tools::Error => ukforge_tools::Error::is_in_input,
}

pub(crate) fn json(result: &impl Serialize) -> Outcome<String> {
    serde_json::to_string(result).map_err(Failure::other)
}

/// The choice that is called `name`, of those for the argument `what`.
pub(crate) fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> Outcome<T> {
    let found = choices.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(own, _)| own).collect();
        Failure::Value(format!("{what} is `{name}`, and must be one of: {}", names.join(", ")))
    })
}
