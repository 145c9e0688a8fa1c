//! From Rust's errors to the package's exceptions.

use std::fmt::Display;

use pyo3::prelude::*;
use trimtab_core::Fault;
use trimtab_format::{Diagnostic, Error};

pyo3::import_exception!(trimtab._errors, InputError);
pyo3::import_exception!(trimtab._errors, InternalError);
pyo3::import_exception!(trimtab._errors, UnsafePlanError);

/// Why a call has no result. It is made without the interpreter.
pub enum Failure {
    Input(Error),
    UnsafePlan(Fault),
    Internal(String),
}

impl Failure {
    pub fn in_argument(argument: &str, cause: impl Display) -> Self {
        Diagnostic::new(format!("{argument}: {cause}")).into()
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Input(diagnostic.into())
    }
}

impl From<trimtab_api::Error> for Failure {
    fn from(error: trimtab_api::Error) -> Self {
        match error {
            trimtab_api::Error::Input(error) => Self::Input(error),
            // A mistake's path is a flag of the command line, which is no help here.
            trimtab_api::Error::Question(invalid) => Self::Input(Error::new(
                invalid.mistakes.iter().map(|it| Diagnostic::of_field(&[""; 0], &it.message, it.suggestion.as_deref())),
            )),
            trimtab_api::Error::Plan(error) => Self::internal(error),
        }
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Input(error) => {
                let mistakes = error.diagnostics().iter().map(|it| {
                    let position = it.position().map(|(file, line, column)| (file.to_owned(), line, column));
                    (it.message().to_owned(), it.suggestion().map(str::to_owned), position)
                });
                let text = error.to_string();
                InputError::new_err((text.trim_start_matches("error: ").to_owned(), Vec::from_iter(mistakes)))
            }
            Failure::UnsafePlan(fault) => UnsafePlanError::new_err(format!("the plan is not safe: {fault}")),
            Failure::Internal(message) => InternalError::new_err(message),
        }
    }
}
