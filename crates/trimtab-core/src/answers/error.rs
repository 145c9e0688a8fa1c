use crate::{Invalid, Mistake, PlanError};

/// Why a question has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AnswerError {
    /// It names something that the cluster lacks. The mistake's path is the argument to blame.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A plan that it needs could not be made.
    #[error(transparent)]
    Plan(#[from] PlanError),
}

impl AnswerError {
    pub(super) fn in_argument(argument: &str, message: String, suggestion: Option<String>) -> Self {
        Invalid { mistakes: vec![Mistake { path: vec![argument.into()], message, suggestion }] }.into()
    }
}
