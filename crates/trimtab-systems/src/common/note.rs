//! The notes that any system's import or export can have.

super::notes::notes! {
    /// The input lacks a fact that the checker needs.
    Warning unchecked(reason) = "not checked, so an export will wait: {reason}";
    /// Its subjects are the facts that `--accept-unchecked` has named.
    Warning accepted_unchecked() = "you have accepted that the plan is not checked for";
    /// Its subjects are files that an earlier export has left.
    Warning leftover_file() = "files of another plan are in the folder, and no part of this one";
    /// The plan doesn't reach its goal.
    Warning partial_plan() = "the plan is partial: it leaves a replica unplaced, or a hard rule broken";
}
