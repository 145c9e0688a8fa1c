//! `transient`: of some resources, a replica that moves keeps its old room until the plan is over.

use super::{Draft, Kind, Rule, Tier};
use crate::model::{Amount, Grid, HostId, ReplicaId, Table, to_f64};
use crate::placement::{Breach, Placement, Spot};
use crate::{Objection, Quantity};

pub(super) fn add(draft: &mut Draft) {
    let (placement, model) = (draft.placement, &draft.placement.model);
    if model.transient.is_empty() {
        return;
    }
    let kept = Grid::filled(model.hosts.len(), model.transient.len(), 0);
    let mut allowed = kept.clone();
    for (replica, &origin) in placement.replica_index.origin.entries().filter(|(_, origin)| origin.is_placed()) {
        let amounts = allowed[origin.host].iter_mut().zip(&model.transient);
        amounts.for_each(|(found, &resource)| *found += placement.footprint(replica, origin).of(resource));
    }
    for host in model.hosts.ids() {
        let amounts = allowed[host].iter_mut().zip(&model.transient);
        amounts.for_each(|(found, &resource)| *found = model.limit[host][resource].max(*found));
    }
    let largest =
        |&resource: &usize| model.hosts.ids().map(|host| model.capacity[host][resource]).fold(1000, Amount::max);
    let per_amount = model.transient.iter().map(|resource| 1e6 / to_f64(largest(resource))).collect();
    draft.add(Kind::new("transient", Tier::Room), Transient { kept, allowed, per_amount }, draft.workloads(|_| true));
}

/// Each row has an amount for each transient resource.
#[derive(Clone)]
struct Transient {
    /// What the replicas that have left a host still take up there.
    kept: Grid<HostId, Amount>,
    /// A host's limit, or what it was found with if that is more.
    allowed: Grid<HostId, Amount>,
    /// Overloads of different resources add up as millionths of the largest host.
    per_amount: Vec<f64>,
}

impl Transient {
    /// The breach on a host if what it carries changed by so much of each resource.
    #[inline]
    fn breach(&self, placement: &Placement, host: HostId, change: impl Fn(usize) -> Amount) -> Breach {
        let (load, kept, allowed) = (&placement.load[host], &self.kept[host], &self.allowed[host]);
        let mut total = 0;
        for (column, &resource) in placement.model.transient.iter().enumerate() {
            let overload = load[resource] + kept[column] + change(resource) - allowed[column];
            if overload > 0 {
                total += (to_f64(overload) * self.per_amount[column]).min(1e11) as i64 + 1;
            }
        }
        Breach { new: total, total }
    }

    /// Each transient resource of which a host lacks room for a replica to take `to`, with how much is kept there.
    fn shortages(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> impl Iterator<Item = (usize, Amount)> {
        let (model, growth) =
            (&placement.model, move |resource| placement.growth(replica, to).nth(resource).unwrap_or(0));
        let kept = model.transient.iter().copied().zip(self.kept[to.host].iter().copied());
        kept.filter(move |&(resource, kept)| {
            let free = model.limit[to.host][resource] - placement.load[to.host][resource] - kept;
            growth(resource) > free.max(0)
        })
    }
}

impl Rule for Transient {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let footprint = placement.footprint(replica, spot);
        let with = self.breach(placement, spot.host, |_| 0);
        let without =
            if with.is_some() { self.breach(placement, spot.host, |resource| -footprint.of(resource)) } else { with };
        let mut change = (with - without) * sign;
        if placement.has_moved(replica, spot) {
            let (origin, model) = (placement.origin(replica), &placement.model);
            let before = self.breach(placement, origin.host, |_| 0);
            for (kept, &resource) in self.kept[origin.host].iter_mut().zip(&model.transient) {
                *kept += Amount::from(sign) * model.sizes[origin.size][resource];
            }
            change += self.breach(placement, origin.host, |_| 0) - before;
        }
        change
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let (now, origin, then) =
            (placement.spots[replica], placement.origin(replica), placement.footprint(replica, to));
        let there = |resource: usize| match to.host {
            host if host == now.host => placement.footprint(replica, now).of(resource),
            host if host == origin.host && placement.has_moved(replica, now) => {
                placement.model.sizes[origin.size][resource]
            }
            _ => 0,
        };
        self.breach(placement, to.host, |resource| then.of(resource) - there(resource))
            - self.breach(placement, to.host, |resource| -there(resource))
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let kept = self
            .shortages(placement, replica, to)
            .map(|(resource, kept)| (placement.model.resources[resource].clone(), Quantity(kept)));
        Objection::NoTransientRoom { host: placement.model.host_name(to.host), kept: kept.collect() }
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        self.breach(placement, host, |_| 0).is_some()
    }

    fn rivals(&self, placement: &Placement, _: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        placement.residents(to.host).to_vec()
    }

    /// A detour would keep room on a third host, which nothing here counts.
    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, target: &Table<ReplicaId, Spot>) -> bool {
        let is_kept = |&resource: &usize| placement.model.sizes[to.size][resource] > 0;
        let is_detour = || to.host != target[replica].host && placement.model.transient.iter().any(is_kept);
        to.is_placed() && (is_detour() || self.shortages(placement, replica, to).next().is_some())
    }
}
