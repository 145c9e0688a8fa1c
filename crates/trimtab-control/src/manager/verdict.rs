use std::collections::{BTreeMap, BTreeSet};

use trimtab_status::Trouble;

/// What a plan says of where it ends.
#[derive(Debug, Default)]
pub(super) struct Verdict {
    pub summary: String,
    pub is_partial: bool,
    pub troubles: Vec<Trouble>,
    pub by_tenant: BTreeMap<String, Vec<Trouble>>,
    /// Whether it leaves balance for later, since hosts are away.
    pub repairs_only: bool,
}

impl Verdict {
    /// The workloads that lack room.
    pub fn unplaced(&self) -> BTreeSet<&str> {
        let unplaced = self.troubles.iter().filter(|trouble| trouble.kind == "unplaced");
        unplaced.filter_map(|trouble| trouble.workload.as_deref()).collect()
    }
}
