use crate::Name;

/// Why a plan is not safe.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Fault {
    /// The wave at fault, from 1; `None` if it is the plan's end, or what the plan says of itself.
    pub wave: Option<usize>,
    /// The step at fault within that wave, or among the unordered steps, from 1.
    pub step: Option<usize>,
    /// The rule that it breaks.
    pub rule: Name,
    /// What goes wrong.
    pub message: String,
}

impl Fault {
    pub(crate) fn new(rule: &str, message: String) -> Self {
        Self { wave: None, step: None, rule: rule.into(), message }
    }
}
