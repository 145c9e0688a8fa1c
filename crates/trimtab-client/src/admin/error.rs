use trimtab_status::BODY_LIMIT;

/// Why a call has no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It was not sent, since its files are too large.
    #[error("the files are larger than a manager's limit of {} MiB", BODY_LIMIT >> 20)]
    TooLarge,
    /// It was not sent, since a name in it is too long.
    #[error("a name is far longer than a manager's limit")]
    LongName,
    /// A manager refused it.
    #[error("{message}")]
    Refused {
        /// The manager's own words, which may show a file's lines.
        message: String,
        /// Whether the fault is trimtab's, and not the caller's.
        is_bug: bool,
    },
    /// No manager that leads has answered.
    #[error("no manager serves at {causes}")]
    Unreachable {
        /// Each address, and what happened there.
        causes: String,
        /// Whether it reached a manager, which may yet lead or have a successor, and may have carried it out.
        was_heard: bool,
    },
    /// The answer is not what a manager gives.
    #[error("the answer is not a manager's: {0}")]
    Malformed(String),
}
