//! Between the messages and the state machines' types.

/// Builds a `#[non_exhaustive]` struct of another crate, which a struct expression can't.
macro_rules! build {
    ($type:ty { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut built = <$type>::default();
        $(built.$field = $value;)*
        built
    }};
}

mod answer;
mod enums;
mod heartbeat;
mod history;
mod routes;

use std::time::Duration;

/// Why a message means nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    /// It lacks a field that it needs.
    #[error("the message has no `{0}`")]
    Missing(&'static str),
    /// An enum has a value that this version doesn't know.
    #[error("{1} is no `{0}` that this version knows")]
    Unknown(&'static str, i32),
}

impl From<Malformed> for tonic::Status {
    fn from(malformed: Malformed) -> Self {
        Self::invalid_argument(malformed.to_string())
    }
}

fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
