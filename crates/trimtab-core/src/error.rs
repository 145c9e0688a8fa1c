use crate::{Fault, Invalid};

/// Why there is no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The checker refused what the search found. This is a bug in trimtab.
    #[error("trimtab refused its own plan, which is a bug; please report it with the cluster file: {0}")]
    Refused(Fault),
    /// The system would not start the threads asked for.
    #[error("can't start threads: {0}")]
    Threads(String),
}

/// Why a question has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AnswerError {
    /// It names something that the cluster lacks. The mistake's path is the argument to blame.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A plan that it needs could not be made.
    #[error(transparent)]
    Plan(#[from] PlanError),
}

impl AnswerError {
    pub(crate) fn in_argument(argument: &str, message: String, suggestion: Option<String>) -> Self {
        Invalid::of(argument, message, suggestion).into()
    }
}
