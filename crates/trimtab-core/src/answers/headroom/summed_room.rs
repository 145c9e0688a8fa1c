//! Summed room, which can rule a set of hosts out without a plan, and so bounds how many could go.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::model::{Amount, HostId, Id, Model, to_f64};
use crate::search::losses::Domain;
use crate::{HostState, Planner};

pub(super) struct Room<'a> {
    model: &'a Model,
    /// What the active replicas use, of each resource.
    demand: Vec<Amount>,
    /// The most replicas that any partition has.
    widest: usize,
    /// For each host, the most that it could carry.
    carries: Vec<Vec<Amount>>,
    /// Hosts that must stay, or that are going anyway.
    is_fixed: Vec<bool>,
    replicas: Vec<usize>,
    domains: Vec<Domain>,
}

impl<'a> Room<'a> {
    pub fn new(planner: &'a Planner, survive: Option<&str>) -> Self {
        let (model, layout) = (&**planner.model(), planner.layout());
        let mut load = vec![vec![0; model.resources.len()]; model.hosts.len()];
        let (mut replicas, mut widest) = (vec![0; model.hosts.len()], 0);
        let mut is_fixed = model.hosts.iter().map(|host| host.permanent || host.state.must_empty()).collect_vec();
        for (partition, row) in model.partitions.entries() {
            let active = layout.of(partition).iter().filter(|held| held.is_active());
            widest = widest.max(active.clone().count().min(row.wanted as usize));
            for (position, held) in active.enumerate() {
                let (host, extra) = (held.host.index(), model.partitions[partition].leader.filter(|_| position == 0));
                for size in [held.size].into_iter().chain(extra) {
                    load[host].iter_mut().zip(&model.sizes[size]).for_each(|(load, amount)| *load += amount);
                }
                replicas[host] += 1;
                is_fixed[host] |= row.pinned
                    || model.workload_of(partition).undrainable.is_some()
                    || model.state(held.host) == HostState::Offline;
            }
        }
        let demand = (0..model.resources.len()).map(|resource| load.iter().map(|load| load[resource]).sum());
        let demand = demand.collect_vec();
        let carries = model.hosts.ids().zip(&load).map(|(host, load)| {
            // A closed host takes no replica, but may take the lead of those it has.
            let may_grow =
                model.state(host).is_open() || (!model.state(host).must_empty() && replicas[host.index()] > 0);
            let limit = |resource: usize| if may_grow { model.limit[host][resource] } else { 0 };
            (0..load.len()).map(|resource| limit(resource).max(load[resource]).min(demand[resource])).collect()
        });
        let domains = survive.map(|label| Domain::all(model, label)).unwrap_or_default();
        Self { model, carries: carries.collect(), demand, widest, is_fixed, replicas, domains }
    }

    /// The hosts that might go: the smallest first, so that most can, then the dearest, then the emptiest.
    pub fn candidates(&self) -> Vec<HostId> {
        let share = |host: HostId| {
            let shares = self.carries[host.index()].iter().zip(&self.demand).filter(|&(_, &demand)| demand > 0);
            shares.map(|(&carries, &demand)| to_f64(carries) / to_f64(demand)).sum::<f64>().to_bits()
        };
        let free = self.model.hosts.ids().filter(|host| !self.is_fixed[host.index()]);
        let ranked = free
            .sorted_by_key(|&host| (share(host), Reverse(self.model.hosts[host].cost), self.replicas[host.index()]));
        ranked.collect()
    }

    pub fn replicas_on(&self, host: HostId) -> usize {
        self.replicas[host.index()]
    }

    /// Whether the rest could carry everything, whichever of their domains is lost.
    pub fn suffices_without(&self, gone: &[HostId]) -> bool {
        let mut stays = self.model.hosts.iter().map(|host| host.state != HostState::Down).collect_vec();
        gone.iter().for_each(|host| stays[host.index()] = false);
        (0..=self.demand.len()).all(|measure| {
            let of = |host: HostId| if stays[host.index()] { self.supply(measure, host) } else { 0 };
            let largest = self.domains.iter().map(|domain| domain.hosts.iter().copied().map(of).sum()).max();
            self.model.hosts.ids().map(of).sum::<Amount>() - largest.unwrap_or(0) >= self.need(measure)
        })
    }

    /// How many could go if each resource were all that mattered.
    pub fn bound(&self) -> usize {
        let of_measure = |measure| {
            let supply = |host| self.supply(measure, host);
            let total: Amount = self.model.hosts.ids().map(supply).sum();
            let smallest_first = self.candidates().into_iter().map(supply).sorted().collect_vec();
            let mut surplus = total - self.need(measure);
            // To survive, the rest must also spare their largest host, which is no smaller than the next in line.
            let reserve = |next: usize| smallest_first.get(next).copied().filter(|_| !self.domains.is_empty());
            let can_go = |(index, amount): &(usize, &Amount)| {
                surplus -= **amount;
                surplus >= reserve(index + 1).unwrap_or(0)
            };
            smallest_first.iter().enumerate().take_while(can_go).count()
        };
        (0..=self.demand.len()).map(of_measure).min().unwrap_or(0)
    }

    /// The measures are the resources, and last the number of hosts.
    fn supply(&self, measure: usize, host: HostId) -> Amount {
        let is_usable = !self.model.state(host).must_empty() || self.replicas[host.index()] > 0;
        self.carries[host.index()].get(measure).copied().unwrap_or(is_usable.into())
    }

    fn need(&self, measure: usize) -> Amount {
        self.demand.get(measure).copied().unwrap_or(self.widest as Amount)
    }
}
