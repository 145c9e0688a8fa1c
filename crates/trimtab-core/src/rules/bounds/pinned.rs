//! `pinned`, in a rule: the chosen replicas never move. Where only one role is chosen, a leader that is up also keeps
//! the lead, or a handover would let any replica go.

use std::sync::Arc;

use crate::Objection;
use crate::model::{HostId, PartitionId, ReplicaId, RuleRow};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::shapes::PartitionRule;

#[derive(Clone)]
pub(super) struct Pinned {
    pub row: Arc<RuleRow>,
}

impl Pinned {
    /// How many changes from one list of spots to another the rule minds.
    fn changes(&self, placement: &Placement, partition: PartitionId, before: &[Spot], after: &[Spot]) -> i64 {
        let roles = self.row.selection.roles_in(partition);
        let is_led = || before.iter().any(|spot| spot.leads && !placement.state_at(*spot).is_away());
        let changes = before.iter().zip(after).filter(|(old, new)| new.active && *old != *new).map(|(old, new)| {
            let moves = old.active && !new.is_at(*old) && roles.includes(old.leads);
            i64::from(moves) + i64::from(new.leads && !old.leads && roles.leader != roles.followers && is_led())
        });
        changes.sum()
    }
}

impl PartitionRule for Pinned {
    fn judge(&self, placement: &Placement, partition: PartitionId, spots: &[Spot]) -> Breach {
        let changes = self.changes(placement, partition, placement.origins_of(partition), spots);
        if self.row.is_soft { Breach::of(changes) } else { Breach { new: changes, total: 0 } }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, _: HostId) -> Objection {
        Objection::Pinned { partition: placement.partition_name(replica) }
    }

    fn blocks(&self, placement: &Placement, partition: PartitionId, next: &[Spot], _: &[Spot]) -> bool {
        self.changes(placement, partition, placement.spots_of(partition), next) > 0
    }
}
