//! Ask for less.

use itertools::Itertools;

use super::{Case, Remedy, set};
use crate::answers::explain::trials::{Dial, is_large};
use crate::answers::setting::spelt;
use crate::model::{Amount, LEADERS, ONE, PartitionId};
use crate::{Name, Partitions, Quantity, Setting, WhatIf, Workload};

impl<'a> Case<'a> {
    pub(super) fn smaller_requests(&self) -> Vec<Remedy<'a>> {
        let Some(workload) = self.workload() else { return Vec::new() };
        let over_quota = self.exceeded_quotas().into_iter().map(|(resource, ..)| resource);
        let scarce = self.scarce().iter().copied().chain(over_quota).filter(|&resource| resource > LEADERS).unique();
        let smaller = scarce.filter_map(|resource| self.smaller(workload, resource)).collect();
        let fewer = [self.fewer_hosts(workload), self.fewer_replicas(workload), self.fewer_partitions(workload)];
        [smaller].into_iter().chain(fewer.map(Vec::from_iter)).collect()
    }

    /// The workload's partitions that are in trouble.
    fn partitions(&self) -> Vec<PartitionId> {
        let placement = &self.end.placement;
        let own = self.troubled.iter().filter(|&&replica| placement.workload(replica).name == self.row().name);
        own.map(|&replica| placement.partition(replica)).dedup().collect()
    }

    /// The one partition that was asked about, if the workload has others, which must then stay as they are.
    fn only_partition(&self) -> Option<&'a Name> {
        let is_one_of_many = self.is_about_partition && self.row().partitions().nth(1).is_some();
        is_one_of_many.then(|| &self.end.model().partition_names[self.end.placement.partition(self.prospects.replica)])
    }

    fn title(&self) -> String {
        let name = &self.row().title;
        self.only_partition().map_or(name.to_string(), |partition| format!("{name}/{partition}"))
    }

    fn smaller(&self, workload: &'a Workload, resource: usize) -> Option<Dial<'a>> {
        let (model, only, title) = (self.end.model(), self.only_partition(), self.title());
        let name = &model.resources[resource];
        let size = |partition: PartitionId| model.sizes[model.partitions[partition].size][resource];
        let sizes = self.partitions().into_iter().map(|id| (&model.partition_names[id], size(id))).collect_vec();
        let now = sizes.iter().map(|&(_, size)| size).max()?;
        let grain = grain(now, is_large(self.end));
        let grains = (now + grain - 1) / grain;
        Some(Dial::new(u64::try_from(grains - 1).ok()?, move |less| {
            let amount = Quantity((grains - Amount::from(less)) * grain);
            let has_own = |partition: &Name| {
                workload.overrides.get(partition).is_some_and(|own| own.resources.get(name).is_some())
            };
            let (own, usual): (Vec<_>, Vec<_>) = (sizes.iter().filter(|&&(_, size)| size > amount.0))
                .map(|&(partition, _)| partition)
                .partition(|partition| only.is_some() || has_own(partition));
            let own = own.into_iter().map(|partition| {
                let (key, resource) = (partition.clone(), name.clone());
                let keys = ["overrides", partition, "resources", name];
                Setting::of(&workload.name, &keys, spelt(amount), move |workload: &mut Workload| {
                    workload.overrides.entry(key.clone()).or_default().resources.set(&resource, amount);
                })
            });
            let usual = usual.first().map(|_| Setting::resource(&workload.name, name, amount));
            let message = format!("lower the {name} of {title} from {} to {}", spelt(Quantity(now)), spelt(amount));
            (message, usual.into_iter().chain(own).map(WhatIf::Set).collect())
        }))
    }

    fn fewer_hosts(&self, workload: &'a Workload) -> Option<Dial<'a>> {
        let now = self.row().isolated_hosts?;
        Some(Dial::new(now - 1, move |fewer| {
            let (name, count) = (&workload.name, now - fewer as u32);
            let setting =
                Setting::of(name, &["isolated_hosts"], count, move |it: &mut Workload| it.isolated_hosts = Some(count));
            (format!("lower `isolated_hosts` of {name} from {now} to {count}"), set(setting))
        }))
    }

    fn fewer_replicas(&self, workload: &'a Workload) -> Option<Dial<'a>> {
        let (only, title) = (self.only_partition(), self.title());
        let now =
            if only.is_some() { self.end.placement.row(self.prospects.replica).wanted } else { workload.replicas };
        Some(Dial::new(now.checked_sub(workload.min_active.unwrap_or(1).max(1))?, move |fewer| {
            let count = now - fewer as u32;
            let setting = only.map_or(Setting::replicas(&workload.name, count), |partition| {
                let key = partition.clone();
                Setting::of(
                    &workload.name,
                    &["overrides", partition, "replicas"],
                    count,
                    move |workload: &mut Workload| {
                        workload.overrides.entry(key.clone()).or_default().replicas = Some(count);
                    },
                )
            });
            (format!("lower the replicas of {title} from {now} to {count}"), set(setting))
        }))
    }

    /// Only partitions that were never placed are given up.
    fn fewer_partitions(&self, workload: &'a Workload) -> Option<Dial<'a>> {
        let (Partitions::Count(now), false) = (&workload.partitions, self.is_about_partition) else { return None };
        let listed =
            self.cluster.assignment.partitions(&workload.name).map(|(name, _)| name).chain(workload.overrides.keys());
        let least = listed.filter_map(|name| name.parse::<u64>().ok()).max().map_or(1, |last| last.saturating_add(1));
        let dial = Dial::new(now.checked_sub(least)?, move |fewer| {
            let (name, count) = (&workload.name, now - fewer);
            let setting = Setting::of(name, &["partitions"], count, move |it: &mut Workload| {
                it.partitions = Partitions::Count(count)
            });
            (format!("lower the partitions of {name} from {now} to {count}"), set(setting))
        });
        Some(dial.likely(self.partitions().len() as u64))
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
