//! Ask for less.

use itertools::Itertools;

use super::{Candidate, Case};
use crate::answers::explain::trials::{Variable, is_large};
use crate::model::{Amount, LEADERS, ONE, PartitionId};
use crate::{Name, PartitionName, Partitions, Quantity, Remedy, ReplicaSet, Workload};

impl<'a> Case<'a> {
    pub(super) fn smaller_requests(&self) -> Vec<Candidate<'a>> {
        let Some(workload) = self.workload() else { return Vec::new() };
        let over_quota = self.exceeded_quotas().into_iter().map(|(resource, ..)| resource);
        let scarce = self.scarce().iter().copied().chain(over_quota).filter(|&resource| resource > LEADERS).unique();
        let smaller = scarce.filter_map(|resource| self.smaller(workload, resource)).collect();
        let fewer = [self.fewer_hosts(), self.fewer_replicas(workload), self.fewer_partitions(workload)];
        [smaller].into_iter().chain(fewer.map(Vec::from_iter)).collect()
    }

    /// The workload's partitions that are in trouble.
    fn partitions(&self) -> Vec<PartitionId> {
        let placement = &self.end.placement;
        let own = self.troubled.iter().filter(|&&replica| placement.workload(replica).name == self.row().name);
        own.map(|&replica| placement.partition(replica)).dedup().collect()
    }

    /// The one partition that was asked about, if the workload has others, which must then stay as they are.
    fn only_partition(&self) -> Option<PartitionName> {
        let is_one_of_many = self.is_about_partition && self.row().partitions().nth(1).is_some();
        is_one_of_many.then(|| self.end.placement.partition_name(self.host_objections.replica))
    }

    fn smaller(&self, workload: &'a Workload, resource: usize) -> Option<Variable<'a>> {
        let (model, only) = (self.end.model(), self.only_partition());
        let subject = only.clone().map_or(ReplicaSet::Workload(self.row().called()), ReplicaSet::Partition);
        let name = &model.resources[resource];
        let size = |partition: PartitionId| model.sizes[model.partitions[partition].size][resource];
        let sizes = self.partitions().into_iter().map(|id| (&model.partition_names[id], size(id))).collect_vec();
        let now = sizes.iter().map(|&(_, size)| size).max()?;
        let grain = grain(now, is_large(self.end));
        let grains = (now + grain - 1) / grain;
        Some(Variable::new(u64::try_from(grains - 1).ok()?, move |less| {
            let amount = Quantity((grains - Amount::from(less)) * grain);
            let has_own = |partition: &Name| {
                workload.overrides.get(partition).is_some_and(|own| own.resources.get(name).is_some())
            };
            let too_large = sizes.iter().filter(|&&(_, size)| size > amount.0).map(|&(partition, _)| partition);
            let places = too_large.map(|partition| (only.is_some() || has_own(partition)).then(|| partition.clone()));
            Remedy::LowerResource {
                subject: subject.clone(),
                workload: workload.name.clone(),
                places: places.unique().sorted_by_key(Option::is_some).collect(),
                resource: name.clone(),
                from: Quantity(now),
                to: amount,
            }
        }))
    }

    fn fewer_hosts(&self) -> Option<Variable<'a>> {
        let (row, from) = (self.row(), self.row().isolated_hosts?);
        Some(Variable::new(from - 1, move |fewer| Remedy::LowerIsolatedHosts {
            workload: row.called(),
            from,
            to: from - fewer as u32,
        }))
    }

    fn fewer_replicas(&self, workload: &'a Workload) -> Option<Variable<'a>> {
        let (row, only) = (self.row(), self.only_partition());
        let from = if only.is_some() {
            self.end.placement.row(self.host_objections.replica).wanted
        } else {
            workload.replicas
        };
        Some(Variable::new(from.checked_sub(workload.min_active.unwrap_or(1).max(1))?, move |fewer| {
            let to = from - fewer as u32;
            match only.clone() {
                Some(partition) => Remedy::LowerPartitionReplicas { partition, from, to },
                None => Remedy::LowerReplicas { workload: row.called(), from, to },
            }
        }))
    }

    /// Only partitions that were never placed are given up.
    fn fewer_partitions(&self, workload: &'a Workload) -> Option<Variable<'a>> {
        let (Partitions::Count(now), false) = (&workload.partitions, self.is_about_partition) else { return None };
        let listed =
            self.cluster.assignment.partitions(&workload.name).map(|(name, _)| name).chain(workload.overrides.keys());
        let least = listed.filter_map(|name| name.parse::<u64>().ok()).max().map_or(1, |last| last.saturating_add(1));
        let (row, from) = (self.row(), *now);
        let variable = Variable::new(from.checked_sub(least)?, move |fewer| Remedy::LowerPartitions {
            workload: row.called(),
            from,
            to: from - fewer,
        });
        Some(variable.likely(self.partitions().len() as u64))
    }
}

/// The step in which an amount is lowered: what a person would write. Each halving of it costs a trial, so a large
/// cluster gets about two digits.
fn grain(amount: Amount, is_coarse: bool) -> Amount {
    const MEBI: Amount = ONE << 20;
    const MOST_COARSE_STEPS: Amount = 100;
    let (mut grain, factor) = match amount {
        _ if amount >= 16 * MEBI && amount % MEBI == 0 => (MEBI, 2),
        _ if amount >= 10 * ONE && amount % ONE == 0 => (ONE, 10),
        _ => (1, 10),
    };
    while is_coarse && amount / grain > MOST_COARSE_STEPS {
        grain *= factor;
    }
    grain
}
