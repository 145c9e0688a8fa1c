//! The checker's own definitions of active, live and counted replicas.

use smallvec::SmallVec;

use crate::HostState;
use crate::model::{DomainId, Held, HostId, LabelId, Layout, Model, WorkloadRow};

/// How many replicas are in each domain that has one, in order of domain.
pub(super) type Tally = SmallVec<[(DomainId, u32); 8]>;

/// The replicas that count toward `replicas`, wherever they are.
pub(super) fn active(list: &[Held]) -> u32 {
    list.iter().filter(|held| held.is_active()).count() as u32
}

/// Whether a replica can lead, or be copied from.
pub(super) fn is_live(model: &Model, held: &Held) -> bool {
    held.is_active() && !held.lagging && !model.state_of(held).is_away()
}

pub(super) fn any_live(model: &Model, list: &[Held]) -> bool {
    list.iter().any(|held| is_live(model, held))
}

/// Whether a replica counts in spreads, groups and pools.
pub(super) fn is_counted(model: &Model, held: &Held) -> bool {
    held.is_active() && model.state_of(held) != HostState::Down
}

/// The host of each replica that counts.
pub(super) fn counted_hosts(model: &Model, list: &[Held]) -> impl Iterator<Item = HostId> + Clone {
    list.iter().filter(|held| is_counted(model, held)).map(|held| held.host)
}

/// The same over all of a workload's partitions.
pub(super) fn all_counted(
    model: &Model,
    layout: &Layout,
    workload: &WorkloadRow,
) -> impl Iterator<Item = HostId> + Clone {
    workload.partitions().flat_map(|partition| counted_hosts(model, layout.of(partition)))
}

/// A host without the label is in no domain.
pub(super) fn tally(model: &Model, label: LabelId, hosts: impl Iterator<Item = HostId>) -> Tally {
    let mut tally = Tally::new();
    hosts.filter_map(|host| model.domain(label, host)).for_each(|domain| tally.push((domain, 1)));
    tally.sort_unstable_by_key(|&(domain, _)| domain);
    tally.dedup_by(|next, first| {
        first.1 += u32::from(next.0 == first.0);
        next.0 == first.0
    });
    tally
}
