use trimtab_core::{AnswerError, Invalid, PlanError};

/// Why a request has no response.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A file or a what-if is unreadable or wrong. The message shows the line.
    #[error(transparent)]
    Input(#[from] trimtab_format::Error),
    /// The question names something that the cluster lacks. Each mistake's path is the argument to blame.
    #[error(transparent)]
    Question(#[from] Invalid),
    /// No plan could be made, which is no fault of the request.
    #[error(transparent)]
    Plan(#[from] PlanError),
}

impl From<AnswerError> for Error {
    fn from(error: AnswerError) -> Self {
        match error {
            AnswerError::Invalid(invalid) => invalid.into(),
            AnswerError::Plan(error) => error.into(),
        }
    }
}
