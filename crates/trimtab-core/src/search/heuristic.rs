//! How well a host suits the goal for one more replica. It guides the first choice of host; the score has the
//! last word.

use fixedbitset::FixedBitSet;

use super::pack;
use crate::Goal;
use crate::goals::{balanced_resources, shares};
use crate::model::{Amount, Grid, HostId, Id, LEADERS, Owner, ReplicaId, Table, to_f64};
use crate::placement::Placement;

/// Above the cost of any host that is not shunned.
const AVOIDED: f32 = 1e3;

pub(super) struct HostHeuristic {
    /// The resources that count, each with one over the amount of it that all replicas will use.
    lanes: Vec<(usize, f64)>,
    /// How much a replica's own size counts beside the load that it joins. With many resources, a small host gets
    /// into its band only with many small replicas, whose shapes cancel out.
    size_weight: f32,
    /// For each lane, one over the host's share of that amount.
    per_share: Grid<HostId, f32>,
    /// Under `pack`: the order in which to open hosts, and those that are as good as open.
    opening: Option<(Table<HostId, u32>, FixedBitSet)>,
    /// Under `balance`, with pools: who should have each empty host.
    pub allotment: Option<Table<HostId, Owner>>,
    /// One over the capacity in service, for each resource.
    scarcity: Vec<f64>,
}

impl HostHeuristic {
    pub fn new(placement: &Placement) -> Self {
        let model = &placement.model;
        let hosts: Vec<_> = model.hosts.ids().filter(|&host| placement.is_in_service(host)).collect();
        let demand = &placement.replica_index.demand;
        let capacity = |resource: usize| hosts.iter().map(|&host| model.capacity[host][resource]).sum::<Amount>();
        let resources = match model.policy.goal {
            Goal::Balance | Goal::Cost => balanced_resources(model, demand),
            Goal::Pack => {
                (0..demand.len()).filter(|&resource| demand[resource] > 0 && capacity(resource) > 0).collect()
            }
            Goal::Fit => Vec::new(),
        };
        let mut per_share = Grid::filled(model.hosts.len(), resources.len(), 0.0);
        for (lane, &resource) in resources.iter().enumerate() {
            for (host, share) in shares(model, &hosts, resource, demand[resource]) {
                per_share[host][lane] = (1.0 / share) as f32;
            }
        }
        let is_pack = model.policy.goal == Goal::Pack;
        let lane = |&resource: &usize| {
            // In a packing, the fuller a resource is, the more it matters.
            let fullness = if is_pack { to_f64(demand[resource]) / to_f64(capacity(resource)) } else { 1.0 };
            (resource, fullness * fullness / to_f64(demand[resource]))
        };
        let scarcity = |resource: usize| match capacity(resource) {
            capacity if resource > LEADERS && capacity > 0 => 1.0 / to_f64(capacity),
            _ => 0.0,
        };
        Self {
            lanes: resources.iter().map(lane).collect(),
            size_weight: if is_pack || resources.len() <= 8 { 1.0 } else { (resources.len() as f32 / 3.0).min(8.0) },
            per_share,
            opening: is_pack.then(|| pack::opening_order(placement, &hosts, demand)),
            allotment: None,
            scarcity: (0..demand.len()).map(scarcity).collect(),
        }
    }

    /// Whether the goal would rather that an owner left a host empty.
    #[inline]
    pub fn avoids(&self, placement: &Placement, owner: Owner, host: HostId) -> bool {
        let is_unchosen = self.opening.as_ref().is_some_and(|(_, chosen)| !chosen.contains(host.index()));
        let is_anothers = self.allotment.as_ref().is_some_and(|owners| owners[host] != owner);
        (is_unchosen || is_anothers) && placement.residents(host).is_empty()
    }

    /// How much the sum of squared utilisations would rise with the replica there. Lower is better.
    #[inline]
    pub fn cost(&self, placement: &Placement, replica: ReplicaId, leads: bool) -> impl Fn(HostId) -> f32 {
        let (now, owner) = (placement.spots[replica], placement.workload(replica).owner);
        let footprint =
            placement.footprint(replica, crate::placement::Spot { size: placement.row(replica).size, leads, ..now });
        let sizes: smallvec::SmallVec<[_; 6]> = (self.lanes.iter())
            .map(|&(resource, weight)| (resource, to_f64(footprint.of(resource)), weight))
            .map(|(resource, size, weight)| (resource, size as f32, (size * weight) as f32))
            .collect();
        move |host| {
            if self.avoids(placement, owner, host) {
                return AVOIDED + self.opening.as_ref().map_or(0.0, |(order, _)| order[host] as f32);
            }
            let (load, own) = (&placement.load[host], if now.host == host { -1.0 } else { self.size_weight });
            let rises = sizes.iter().zip(&self.per_share[host]);
            rises
                .map(|(&(resource, size, weight), per_share)| {
                    weight * (2.0 * to_f64(load[resource]) as f32 + own * size) * per_share
                })
                .sum()
        }
    }

    /// How large a replica is: its share of the resource that it takes the most of.
    pub fn bulk(&self, placement: &Placement, replica: ReplicaId) -> f32 {
        let shares = placement.model.sizes[placement.row(replica).size].iter().zip(&self.scarcity);
        shares.map(|(&size, scarcity)| to_f64(size) * scarcity).fold(0.0, f64::max) as f32
    }
}

/// A float as an integer of the same order, for sorting.
pub(super) fn ordered(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    if bits < 0 { -(bits & i32::MAX) } else { bits }
}
