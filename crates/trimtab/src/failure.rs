use std::io::Write;

use trimtab_core::PlanError;

use crate::render::{BAD, Text};

/// Why a command has no answer.
pub enum Failure {
    /// A file is unreadable or wrong.
    Input(trimtab_format::Error),
    /// The command can't be carried out as given.
    Usage(String),
    /// A manager refused, in its own words, which may show a file's lines.
    Refused { message: String, is_bug: bool },
    /// The checker refused the planner's own work.
    Bug(PlanError),
}

impl Failure {
    /// What went wrong, for a log.
    pub fn message(&self) -> String {
        match self {
            Self::Input(error) => error.message(),
            Self::Usage(message) | Self::Refused { message, .. } => message.clone(),
            Self::Bug(error) => error.to_string(),
        }
    }

    /// Says what went wrong on standard error, and gives the exit status.
    pub fn report(self) -> u8 {
        let plain = |message: String| (Text::styled(BAD, "error") + ": " + message).to_string();
        let (message, status) = match self {
            // The stream strips the colour where it isn't wanted.
            Self::Input(error) => (error.render(true), 2),
            Self::Usage(message) => (plain(message), 2),
            Self::Refused { message, is_bug } => {
                let mut lines = message.strip_prefix("error: ").unwrap_or(&message).lines();
                let first = plain(lines.next().unwrap_or_default().into());
                (lines.fold(first, |text, line| format!("{text}\n{}", Text::plain(line))), if is_bug { 3 } else { 2 })
            }
            Self::Bug(error) => (plain(error.to_string()), 3),
        };
        // With standard error gone, the status is all that can be said.
        let _ = writeln!(anstream::stderr(), "{}", message.trim_end());
        status
    }
}

impl From<trimtab_format::Error> for Failure {
    fn from(error: trimtab_format::Error) -> Self {
        Self::Input(error)
    }
}

impl From<trimtab_run::Failure> for Failure {
    fn from(failure: trimtab_run::Failure) -> Self {
        Self::Usage(failure.to_string())
    }
}

impl From<trimtab_api::Error> for Failure {
    fn from(error: trimtab_api::Error) -> Self {
        match error {
            trimtab_api::Error::Input(error) => Self::Input(error),
            // The mistake's path is the argument, which here is a flag.
            trimtab_api::Error::Question(invalid) => Self::Usage(format!("--{invalid}")),
            trimtab_api::Error::Plan(error) => Self::Bug(error),
        }
    }
}
