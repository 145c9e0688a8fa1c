use std::fmt;

use itertools::Itertools;

use crate::Name;

/// Everything that is wrong with a cluster, or with a change to one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", mistakes.iter().format("\n"))]
#[non_exhaustive]
pub struct Invalid {
    /// At least one mistake.
    pub mistakes: Vec<Mistake>,
}

/// One thing that is wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mistake {
    /// The keys that lead to it in a cluster file. A list's entry goes by its name, or else by its index:
    /// `["workloads", "orders", "spread", "0", "by"]`.
    pub path: Vec<Name>,
    /// What is wrong.
    pub message: String,
    /// What would put it right, if that is known.
    pub suggestion: Option<String>,
}

impl Invalid {
    pub(crate) fn of(subject: &str, message: String, suggestion: Option<String>) -> Self {
        Self { mistakes: vec![Mistake { path: vec![subject.into()], message, suggestion }] }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.iter().format("."), self.message)?;
        self.suggestion.iter().try_for_each(|suggestion| write!(f, " ({suggestion})"))
    }
}
