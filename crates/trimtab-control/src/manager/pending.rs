use std::collections::{BTreeMap, BTreeSet};

use super::host::HostName;
use crate::Key;
use crate::routes::Route;
use crate::wire::Answer;

/// What is due with the next effects.
#[derive(Debug, Default)]
pub(super) struct Pending {
    /// The partitions that must be revised before anything is stored or sent.
    pub urgent: BTreeSet<Key>,
    pub partitions: BTreeSet<Key>,
    /// The hosts that are owed an answer.
    pub hosts: BTreeSet<HostName>,
    pub refusals: Vec<(u64, Answer)>,
    pub routes: BTreeMap<Key, Route>,
    /// Changes can't say that a partition is gone, so then clients get every route.
    pub needs_all_routes: bool,
}
