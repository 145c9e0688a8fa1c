/// Why a command has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// It doesn't suit the cluster as it is.
    #[error("{0}")]
    Conflict(String),
    /// It is not the caller's to give.
    #[error("{0}")]
    Forbidden(String),
    /// Something else was applied after the review, which must be made again.
    #[error("the cluster changed while the files were being reviewed; try again")]
    Stale,
}
