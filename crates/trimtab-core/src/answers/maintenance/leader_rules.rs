//! The hard rules that can keep a standby from taking the lead.

use rustc_hash::FxHashMap;

use crate::measures;
use crate::model::{Amount, Bound, DomainId, HostId, Layout, Model, PartitionId, RuleId, RuleName, SetId};

/// What each set of a rule has in each domain, or gains there.
pub(super) type Amounts = FxHashMap<(RuleId, SetId, DomainId), Amount>;

pub(super) struct LeaderRules<'a> {
    model: &'a Model,
    /// Under each `max` that a change of leader can exceed.
    held: Amounts,
}

impl<'a> LeaderRules<'a> {
    pub fn exist(model: &Model) -> bool {
        model.rules.iter().any(|row| !row.is_soft && row.goes_by_role(model))
    }

    pub fn new(model: &'a Model, layout: &Layout) -> Self {
        let (mut held, rows) = (Amounts::default(), model.rules.entries());
        for (id, row) in
            rows.filter(|(_, row)| !row.is_soft && matches!(row.bound, Bound::Max(_)) && row.goes_by_role(model))
        {
            for partition in row.selection.workloads.iter().flat_map(|&workload| model.workloads[workload].partitions())
            {
                let leader = measures::leader(model, partition, layout.of(partition));
                for replica in layout.of(partition).iter().filter(|replica| replica.is_active()) {
                    let amount = row.amount(model, partition, replica.size, leader == Some(replica.host));
                    keys(model, id, partition, replica.host).for_each(|key| *held.entry(key).or_default() += amount);
                }
            }
        }
        Self { model, held }
    }

    /// The first rule that keeps the lead from passing between two hosts, after other leaders have `gained`.
    pub fn objector(&self, partition: PartitionId, (from, to): (HostId, HostId), gained: &Amounts) -> Option<RuleName> {
        let (model, mut gains) = (self.model, Amounts::default());
        self.pass_lead(partition, (from, to), &mut gains);
        let forbids = |&id: &RuleId| match model.rules[id].bound {
            Bound::Hosts { allowed, .. } => {
                let roles = model.rules[id].selection.roles_in(partition);
                roles.leader && !roles.followers && !model.host_sets[allowed].contains(to.0 as usize)
            }
            Bound::Max(max) => keys(model, id, partition, to).any(|key| {
                let [held, gained, gain] =
                    [&self.held, gained, &gains].map(|amounts| amounts.get(&key).copied().unwrap_or(0));
                gain > 0 && held + gained + gain > max
            }),
            _ => false,
        };
        model.workload_of(partition).hard_rules.iter().copied().find(forbids).map(|id| model.rules[id].name)
    }

    /// Adds to `gained` what it changes that the lead passes between two hosts.
    pub fn pass_lead(&self, partition: PartitionId, (from, to): (HostId, HostId), gained: &mut Amounts) {
        let model = self.model;
        for &id in &model.workload_of(partition).hard_rules {
            let amount = |leads| model.rules[id].amount(model, partition, model.partitions[partition].size, leads);
            let extra = amount(true) - amount(false);
            for (host, gain) in [(from, -extra), (to, extra)] {
                keys(model, id, partition, host).for_each(|key| *gained.entry(key).or_default() += gain);
            }
        }
    }
}

/// Where a rule counts a partition's replica on a host.
fn keys(
    model: &Model,
    id: RuleId,
    partition: PartitionId,
    host: HostId,
) -> impl Iterator<Item = (RuleId, SetId, DomainId)> {
    let row = &model.rules[id];
    let domain = model.domain(row.label, host).filter(|_| row.selection.covers(host));
    row.selection.sets_of(model, partition).into_iter().filter_map(move |set| Some((id, set, domain?)))
}
