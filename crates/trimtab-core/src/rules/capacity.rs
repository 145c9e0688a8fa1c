//! `capacity`: use is at most capacity times `max_utilization`, on every resource.

use rustc_hash::FxHashMap;

use super::{Draft, Kind, Rule, Tier};
use crate::model::{Amount, HostId, ReplicaId, Table, to_f64};
use crate::placement::{Breach, Placement, Spot};
use crate::{HostState, Objection, Quantity, Shortage};

pub(super) fn add(draft: &mut Draft) {
    let model = &draft.placement.model;
    let largest = |resource| model.hosts.ids().map(|host| model.capacity[host][resource]).max().unwrap_or(0);
    let rule = Capacity {
        per_amount: (0..model.resources.len()).map(|resource| 1e6 / to_f64(largest(resource).max(1000))).collect(),
        came_overloaded: Table::filled(model.hosts.len(), false),
        growers: FxHashMap::default(),
        overload: 0,
    };
    draft.add(Kind::new("capacity", Tier::Room), rule, draft.workloads(|_| true));
}

#[derive(Clone)]
struct Capacity {
    /// Overloads of different resources add up as millionths of the largest host.
    per_amount: Vec<f64>,
    came_overloaded: Table<HostId, bool>,
    /// For each host and resource that came overloaded, how many replicas use more of it than they did. Nothing
    /// fits on such a host, so with even one, all of the overload is new.
    growers: FxHashMap<(HostId, usize), i64>,
    /// That of all hosts, which tells without a look at each that none has any.
    overload: i64,
}

impl Capacity {
    fn breach(&self, resource: usize, overload: Amount, is_new: bool) -> Breach {
        if overload <= 0 {
            return Breach::NONE;
        }
        let total = (to_f64(overload) * self.per_amount[resource]).min(1e11) as i64 + 1;
        Breach { new: if is_new { total } else { 0 }, total }
    }
}

fn grows(placement: &Placement, replica: ReplicaId, spot: Spot, resource: usize) -> bool {
    let origin = placement.origin(replica);
    let before = if origin.host == spot.host { placement.footprint(replica, origin).of(resource) } else { 0 };
    placement.footprint(replica, spot).of(resource) > before
}

#[inline]
fn is_overloaded(placement: &Placement, host: HostId) -> bool {
    let mut amounts = placement.load[host].iter().zip(&placement.model.limit[host]);
    amounts.any(|(load, limit)| load > limit) && placement.model.state(host) != HostState::Down
}

impl Rule for Capacity {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let host = spot.host;
        if !self.came_overloaded[host] && !is_overloaded(placement, host) {
            return Breach::NONE;
        }
        let footprint = placement.footprint(replica, spot);
        let mut change = Breach::NONE;
        for (resource, (load, limit)) in placement.load[host].iter().zip(&placement.model.limit[host]).enumerate() {
            let (mut new_with, mut new_without) = (true, true);
            if let Some(growers) = self.growers.get_mut(&(host, resource)) {
                let own = i64::from(grows(placement, replica, spot, resource));
                let others = if sign > 0 { *growers } else { *growers - own };
                (new_with, new_without) = (others + own > 0, others > 0);
                *growers += sign * own;
            }
            change += self.breach(resource, load - limit, new_with)
                - self.breach(resource, load - footprint.of(resource) - limit, new_without);
        }
        self.overload += sign * change.total;
        change * sign
    }

    fn rebase(&mut self, placement: &Placement) {
        if self.overload == 0 && self.growers.is_empty() {
            return;
        }
        self.growers.clear();
        for host in placement.model.hosts.ids() {
            self.came_overloaded[host] = is_overloaded(placement, host);
            if self.came_overloaded[host] {
                let over = |&resource: &usize| placement.load[host][resource] > placement.model.limit[host][resource];
                self.growers.extend((0..self.per_amount.len()).filter(over).map(|resource| ((host, resource), 0)));
            }
        }
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let (load, limit) = (&placement.load[to.host], &placement.model.limit[to.host]);
        let mut penalty = Breach::NONE;
        for (resource, growth) in placement.growth(replica, to).enumerate() {
            let overload = load[resource] + growth - limit[resource];
            if overload > 0 && placement.footprint(replica, to).of(resource) > 0 {
                let inherited = self.came_overloaded[to.host] && self.growers.contains_key(&(to.host, resource));
                penalty += self.breach(resource, overload, !inherited || grows(placement, replica, to, resource));
            }
        }
        if penalty.is_some() && placement.model.state(to.host) == HostState::Down { Breach::NONE } else { penalty }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (model, load) = (&placement.model, &placement.load[to.host]);
        let shortages = placement.growth(replica, to).enumerate().filter_map(|(index, growth)| {
            let (resource, free) = (&model.resources[index], model.limit[to.host][index] - load[index]);
            (growth > free && growth > 0).then(|| Shortage {
                resource: resource.clone(),
                free: Quantity(free.max(0)),
                short: Quantity(growth - free),
            })
        });
        let shortages: Vec<_> = shortages.collect();
        // More room in the sum would not help, so it is the devices that are named.
        let is_on_devices = shortages.iter().all(|it| model.hosts[to.host].has_on_devices(&it.resource));
        let of_devices = super::devices::lack_of_room(placement, replica, to).filter(|_| is_on_devices);
        of_devices.unwrap_or_else(|| Objection::NoRoom { host: model.host_name(to.host), shortages })
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        is_overloaded(placement, host)
    }

    fn rivals(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        let (footprint, limit) = (placement.footprint(replica, to), &placement.model.limit[to.host]);
        let could_ever_fit = limit.iter().enumerate().all(|(resource, &limit)| footprint.of(resource) <= limit);
        if could_ever_fit { placement.residents(to.host).to_vec() } else { Vec::new() }
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        to.is_placed() && {
            let room = placement.model.limit[to.host].iter().zip(&placement.load[to.host]);
            placement.growth(replica, to).zip(room).any(|(growth, (limit, load))| growth > 0 && load + growth > *limit)
        }
    }
}
