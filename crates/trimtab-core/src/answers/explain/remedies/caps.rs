//! Raise a cap or a quota.

use itertools::Itertools;

use super::{Candidate, Case};
use crate::answers::explain::trials::Variable;
use crate::model::{Amount, PartitionId};
use crate::{Quantity, Remedy, Tenant};

impl<'a> Case<'a> {
    pub(super) fn raised_caps(&self) -> Vec<Candidate<'a>> {
        let ceilings = self.scarce().iter().filter_map(|&resource| self.ceiling(resource)).collect();
        let singles = self
            .group_caps()
            .chain(self.spread_caps())
            .chain(self.spares())
            .chain(self.spent_budgets())
            .map(|variable| vec![variable]);
        [self.tenant_caps(), ceilings].into_iter().chain(singles).chain(self.eased_bounds()).collect()
    }

    pub(super) fn tenant_caps(&self) -> Candidate<'a> {
        let Some(tenant) = self.tenant() else { return Vec::new() };
        let pool = tenant.max_hosts.map(|now| {
            Variable::new((self.cluster.hosts.len() + self.troubled.len()) as u64, move |more| Remedy::RaiseMaxHosts {
                tenant: tenant.name.clone(),
                from: now,
                to: now.saturating_add(more as u32),
            })
        });
        let quotas = self.exceeded_quotas().into_iter().filter_map(|(resource, now, likely, most)| {
            let name = &self.end.model().resources[resource];
            let variable = Variable::new(u64::try_from(most - now).ok()?, move |more| {
                let (from, to) = (Quantity(now), Quantity(now + Amount::from(more)));
                Remedy::RaiseQuota { tenant: tenant.name.clone(), resource: name.clone(), from, to }
            });
            Some(variable.likely(u64::try_from(likely - now).ok()?))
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
                let extra = model.partitions[partition].leader.filter(|_| row.wanted > 0);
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
    fn ceiling(&self, resource: usize) -> Option<Variable<'a>> {
        let name = &self.end.model().resources[resource];
        let now = *self.cluster.policy.max_utilization.get(name)?;
        let percent = (now * 100.0 + 1e-6) as u64;
        Some(Variable::new(if now > 1.0 { percent } else { 100 - percent }, move |more| Remedy::RaiseMaxUtilization {
            resource: name.clone(),
            from: now,
            to: (percent + more) as f64 / 100.0,
        }))
    }

    fn group_caps(&self) -> impl Iterator<Item = Variable<'a>> {
        let groups = self.row().groups.iter().map(|&group| &self.end.model().groups[group].spec);
        groups.filter(|group| !group.soft && !group.together && self.host_objections.meet("group")).map(|group| {
            Variable::new(self.end.spots().len() as u64, move |more| {
                let (from, to) = (group.max, group.max.saturating_add(more as u32));
                Remedy::RaiseGroupMax { group: group.name.clone(), from, to }
            })
        })
    }

    fn spread_caps(&self) -> impl Iterator<Item = Variable<'a>> {
        let row = self.row();
        let replicas =
            self.end.placement.replicas_of(self.end.placement.row(self.host_objections.replica).workload).count();
        self.hard_spreads().filter_map(move |(index, spread)| {
            let now = spread.max?;
            Some(Variable::new(replicas as u64, move |more| {
                let (label, to) = (spread.by.clone(), now.saturating_add(more as u32));
                Remedy::RaiseSpreadMax { workload: row.called(), index, label, from: now, to }
            }))
        })
    }

    fn spent_budgets(&self) -> impl Iterator<Item = Variable<'a>> {
        let budgets = &self.cluster.policy.budgets;
        let spent = self.row().budgets.iter().filter(|&name| budgets.get(name) == Some(&0));
        spent.map(|name| Variable::switch(Remedy::AllowDisruption { budget: name.clone() }))
    }

    fn spares(&self) -> Option<Variable<'a>> {
        let now = self.cluster.policy.spare_hosts;
        let lower = move |fewer| Remedy::LowerSpareHosts { from: now, to: now - fewer as u32 };
        self.host_objections.meet("spare").then(|| Variable::new(now, lower))
    }
}
