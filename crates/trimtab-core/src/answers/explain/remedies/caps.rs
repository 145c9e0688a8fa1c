//! Raise a cap or a quota.

use itertools::Itertools;

use super::{Case, Remedy, set};
use crate::answers::explain::trials::Dial;
use crate::answers::setting::spelt;
use crate::model::{Amount, PartitionId};
use crate::{Group, Quantity, Setting, Tenant};

impl<'a> Case<'a> {
    pub(super) fn raised_caps(&self) -> Vec<Remedy<'a>> {
        let ceilings = self.scarce().iter().filter_map(|&resource| self.ceiling(resource)).collect();
        let singles = self
            .group_caps()
            .chain(self.spread_caps())
            .chain(self.spares())
            .chain(self.spent_budgets())
            .map(|dial| vec![dial]);
        [self.tenant_caps(), ceilings].into_iter().chain(singles).collect()
    }

    pub(super) fn tenant_caps(&self) -> Remedy<'a> {
        let Some(tenant) = self.tenant() else { return Vec::new() };
        let pool = tenant.max_hosts.map(|now| {
            Dial::new((self.cluster.hosts.len() + self.troubled.len()) as u64, move |more| {
                let hosts = now.saturating_add(more as u32);
                let message = format!("raise `max_hosts` of tenant {} from {now} to {hosts}", tenant.name);
                (message, set(Setting::max_hosts(&tenant.name, hosts)))
            })
        });
        let quotas = self.exceeded_quotas().into_iter().filter_map(|(resource, now, likely, most)| {
            let name = &self.end.model().resources[resource];
            let dial = Dial::new(u64::try_from(most - now).ok()?, move |more| {
                let quota = Quantity(now + Amount::from(more));
                let (from, to) = (spelt(Quantity(now)), spelt(quota));
                let message = format!("raise the {name} quota of tenant {} from {from} to {to}", tenant.name);
                (message, set(Setting::quota(&tenant.name, name, quota)))
            });
            Some(dial.likely(u64::try_from(likely - now).ok()?))
        });
        pool.into_iter().chain(quotas).collect()
    }

    fn tenant(&self) -> Option<&'a Tenant> {
        self.row().tenant.map(|tenant| &self.end.model().tenants[tenant])
    }

    /// Each resource whose quota is too low, with that quota, what the replicas in trouble take it to, and what all do.
    pub(super) fn exceeded_quotas(&self) -> Vec<(usize, Amount, Amount, Amount)> {
        let (placement, model) = (&self.end.placement, self.end.model());
        let troubled = self.troubled.iter().map(|&replica| placement.partition(replica)).sorted().collect_vec();
        let exceeded = |(name, quota): (_, Quantity)| {
            let resource = model.resource_id(name)?;
            let wanted = |partition: PartitionId| {
                let row = &model.partitions[partition];
                let extra = model.workload_of(partition).leader.filter(|_| row.wanted > 0);
                model.sizes[row.size][resource] * Amount::from(row.wanted)
                    + extra.map_or(0, |it| model.sizes[it][resource])
            };
            let used = |partition| {
                let active = placement.replicas(partition).filter(|&replica| placement.spots[replica].active);
                active.map(|replica| placement.footprint(replica, placement.spots[replica]).of(resource)).sum()
            };
            let own = model.workloads.iter().filter(|workload| workload.tenant == self.row().tenant);
            let (mut likely, mut most) = (0, 0);
            for partition in own.flat_map(|workload| workload.partitions()) {
                likely += if troubled.binary_search(&partition).is_ok() { wanted(partition) } else { used(partition) };
                most += wanted(partition).max(used(partition));
            }
            (likely > quota.0).then_some((resource, quota.0, likely, most))
        };
        let quotas = self.tenant().into_iter().flat_map(|tenant| tenant.quota.iter());
        quotas.map(|(name, quota)| (name.as_str(), quota)).filter_map(exceeded).collect()
    }

    /// By whole percent. It stops at 100, unless the resource is overcommitted already.
    fn ceiling(&self, resource: usize) -> Option<Dial<'a>> {
        let name = &self.end.model().resources[resource];
        let now = *self.cluster.policy.max_utilization.get(name)?;
        let percent = (now * 100.0 + 1e-6) as u64;
        Some(Dial::new(if now > 1.0 { percent } else { 100 - percent }, move |more| {
            let share = (percent + more) as f64 / 100.0;
            (
                format!("raise `max_utilization` of {name} from {now} to {share}"),
                set(Setting::max_utilization(name, share)),
            )
        }))
    }

    fn group_caps(&self) -> impl Iterator<Item = Dial<'a>> {
        let groups = self.row().groups.iter().map(|&group| &self.end.model().groups[group].spec);
        groups.filter(|group| !group.soft && !group.together && self.prospects.meet("group")).map(|group| {
            Dial::new(self.end.spots().len() as u64, move |more| {
                let max = group.max.saturating_add(more as u32);
                let setting = Setting::of(&group.name, &["max"], max, move |group: &mut Group| group.max = max);
                (format!("raise `max` of group {} from {} to {max}", group.name, group.max), set(setting))
            })
        })
    }

    fn spread_caps(&self) -> impl Iterator<Item = Dial<'a>> {
        let row = self.row();
        let replicas = self.end.placement.replicas_of(self.end.placement.row(self.prospects.replica).workload).count();
        self.hard_spreads().filter_map(move |(index, spread)| {
            let now = spread.max?;
            Some(Dial::new(replicas as u64, move |more| {
                let max = now.saturating_add(more as u32);
                let message = format!("raise `max` of the spread of {} by {} from {now} to {max}", row.name, spread.by);
                (message, set(super::relax::of_spread(row, index, "max", max, move |spread| spread.max = Some(max))))
            }))
        })
    }

    fn spent_budgets(&self) -> impl Iterator<Item = Dial<'a>> {
        let budgets = &self.cluster.policy.budgets;
        self.row().budgets.iter().filter(|&name| budgets.get(name) == Some(&0)).map(|name| {
            let message = format!("let the disruption budget {name} allow one disruption");
            Dial::new(1_u32, move |_| (message.clone(), set(Setting::budget(name, 1))))
        })
    }

    fn spares(&self) -> Option<Dial<'a>> {
        let now = self.cluster.policy.spare_hosts;
        self.prospects.meet("spare").then(|| {
            Dial::new(now, move |fewer| {
                let count = now - fewer as u32;
                (format!("lower `spare_hosts` from {now} to {count}"), set(Setting::spare_hosts(count)))
            })
        })
    }
}
