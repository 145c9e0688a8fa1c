//! An upper bound on the partitions that could be added. Each limit is counted alone, and the lowest stands.

use itertools::{Itertools, izip};

use crate::Scope;
use crate::model::{Amount, DomainId, HostId, LabelId, PartitionId, Slot, SpreadRow, Table, UNLIMITED, WorkloadId};
use crate::placement::Placement;
use crate::state::State;

/// A count of replicas or partitions.
type Count = i128;

/// More than any finite count here, and small enough to sum over every host.
const ENDLESS: Count = 1 << 100;
const MOST_PARTITIONS: Count = 1 << 64;

/// How many partitions like `probe`, which is unplaced, `hosts` could take. `None` if no limit is found.
pub(super) fn most_partitions(state: &State, probe: PartitionId, hosts: &[HostId]) -> Option<u64> {
    let (placement, model) = (&state.placement, state.model());
    let (row, workload) = (&model.partitions[probe], model.workload_of(probe));
    let (size, replicas) = (&model.sizes[row.size], Count::from(row.wanted));
    let extra = |resource: usize| workload.leader.map_or(0, |extra| model.sizes[extra][resource]);
    let whole = |resource: usize| size[resource].saturating_mul(replicas).saturating_add(extra(resource));
    let slots = |host: HostId, amount: &dyn Fn(usize) -> Amount| {
        let room = free(placement, host).enumerate();
        room.map(|(resource, free)| times(free, amount(resource))).fold(addresses(placement, probe, host), Count::min)
    };
    let gaps = hosts
        .iter()
        .map(|&host| (host, slots(host, &|resource| size[resource]).min(device_gaps(placement, probe, host))))
        .collect_vec();
    let limits = Limits { state, workload: row.workload, replicas, gaps };

    let mut bounds = vec![limits.sharing(limits.gaps.iter().map(|&(_, gaps)| gaps), 1)];
    bounds.push(hosts.iter().map(|&host| slots(host, &|resource| size[resource] + extra(resource))).sum());
    for resource in 0..size.len() {
        let free = hosts.iter().filter_map(|&host| free(placement, host).nth(resource));
        bounds.push(times(free.fold(0, Amount::saturating_add), whole(resource)));
    }
    bounds.extend(workload.spreads.iter().filter(|spread| !spread.spec.soft).map(|spread| limits.of_spread(spread)));
    for group in workload.groups.iter().map(|&group| &model.groups[group]) {
        if !group.spec.soft && !group.spec.together {
            let held = limits.held(group.label, &group.members);
            bounds.push(limits.capped(group.label, |domain| Count::from(group.spec.max) - held[domain]));
        }
    }
    if let Some(tenant) = workload.tenant.map(|tenant| &model.tenants[tenant]) {
        let quotas = tenant.quota.iter().filter_map(|(name, quota)| Some((model.resource_id(name)?, quota.0)));
        for (resource, quota) in quotas {
            let own = placement.spots.entries().filter(|&(replica, &spot)| {
                placement.counts(spot) && placement.workload(replica).tenant == workload.tenant
            });
            let used: Amount = own.map(|(replica, &spot)| placement.footprint(replica, spot).of(resource)).sum();
            bounds.push(times((quota - used).max(0), whole(resource)));
        }
        let roomiest = limits.gaps.iter().map(|&(_, gaps)| gaps).sorted().rev();
        let is_pool_capped = |&most: &u32| limits.hosts_of_tenant() <= most as usize;
        bounds.extend(
            tenant.max_hosts.filter(is_pool_capped).map(|most| limits.sharing(roomiest.take(most as usize), 1)),
        );
    }
    bounds.into_iter().min().filter(|&bound| bound < MOST_PARTITIONS).map(|bound| bound as u64)
}

fn free(placement: &Placement, host: HostId) -> impl Iterator<Item = Amount> {
    let room = izip!(&placement.model.limit[host], &placement.load[host]);
    room.map(|(&limit, load)| if limit == UNLIMITED { limit } else { (limit - load).max(0) })
}

fn times(free: Amount, amount: Amount) -> Count {
    if amount == 0 || free >= UNLIMITED { ENDLESS } else { (free / amount).min(ENDLESS) }
}

/// How many replicas a host's open devices have room for.
fn device_gaps(placement: &Placement, probe: PartitionId, host: HostId) -> Count {
    let model = &placement.model;
    let (size, count) = (model.partitions[probe].size, model.workload_of(probe).devices);
    let gaps_in = |(slot, share)| {
        let row: &Slot = &model.devices.slots[slot];
        if row.is_open() { times((row.limit - placement.devices.slots[slot].used).max(0), share) } else { 0 }
    };
    let devices = 0..model.hosts[host].devices.len();
    let gaps = devices.filter_map(|device| model.shares_on(host, device, size, count).map(gaps_in).min());
    if model.needs_devices(host, size) { gaps.sum::<Count>() / count as Count } else { ENDLESS }
}

fn addresses(placement: &Placement, probe: PartitionId, host: HostId) -> Count {
    if !placement.model.workload_of(probe).needs_address {
        return ENDLESS;
    }
    let taken = placement.residents(host).iter().filter(|&&replica| placement.found(replica).has_address);
    placement.model.hosts[host].addresses.len().saturating_sub(taken.count()) as Count
}

struct Limits<'a> {
    state: &'a State,
    workload: WorkloadId,
    /// Of each partition.
    replicas: Count,
    /// How many replicas each usable host has room for.
    gaps: Vec<(HostId, Count)>,
}

impl Limits<'_> {
    /// The most partitions that fit in places with so many gaps, if each puts at most `most` replicas in one place.
    fn sharing(&self, gaps: impl Iterator<Item = Count>, most: Count) -> Count {
        let gaps = gaps.collect_vec();
        let (mut fits, mut fails) = (0, MOST_PARTITIONS + 1);
        while fails - fits > 1 {
            let count = (fits + fails) / 2;
            let usable: Count = gaps.iter().map(|&gaps| gaps.min(most * count)).sum();
            *(if usable >= self.replicas * count { &mut fits } else { &mut fails }) = count;
        }
        fits
    }

    fn of_spread(&self, spread: &SpreadRow) -> Count {
        let (spec, label, model) = (&spread.spec, spread.label, self.state.model());
        let (skew, is_even) = (Count::from(spec.skew), spec.max.is_none() && spec.min_domains.is_none());
        let is_eligible =
            |&host: &HostId| model.state(host).is_open() && self.state.rules.eligibility.allows(self.workload, host);
        let eligible = self.sum_by(label, model.hosts.ids().filter(is_eligible).map(|host| (host, 1)));
        let gaps = self.sum_by(label, self.gaps.iter().copied());
        if spec.of == Scope::Partition {
            // With `count` in one domain, each other holds within `skew` of that, or has no host left.
            let least_in_all = |count: Count| {
                let in_each = eligible.iter().map(|&hosts| hosts.min(count - skew).max(0));
                count + in_each.clone().sum::<Count>() - in_each.max().unwrap_or(0)
            };
            let counts = 1..=self.replicas.min(model.hosts.len() as Count);
            let most = match is_even {
                true => counts.take_while(|&count| least_in_all(count) <= self.replicas).last().unwrap_or(1),
                false => self.replicas + 1 - spec.min_domains.map_or(1, Count::from).min(self.replicas),
            };
            return self.sharing(gaps.iter().copied(), spec.max.map_or(most, |max| most.min(max.into())));
        }
        let held = self.held(label, &[self.workload]);
        if let Some(max) = spec.max {
            return self.capped(label, |domain| Count::from(max) - held[domain]);
        }
        let domains = eligible.ids().filter(|&domain| is_even && eligible[domain] > 0);
        let Some(lowest_end) = domains.clone().map(|domain| held[domain] + gaps[domain]).min() else { return ENDLESS };
        // An excess that the workload came with may be traded for one elsewhere.
        let lowest_now = domains.map(|domain| held[domain]).min().unwrap_or(0);
        let excess: Count = held.iter().map(|held| (held - lowest_now - skew).max(0)).sum();
        self.capped(label, |domain| lowest_end + skew + excess - held[domain])
    }

    /// The most partitions if each domain takes at most `cap` more replicas.
    fn capped(&self, label: LabelId, cap: impl Fn(DomainId) -> Count) -> Count {
        let gaps = self.sum_by(label, self.gaps.iter().copied());
        let in_domain = self.sum_by(label, self.gaps.iter().map(|&(host, _)| (host, 1)));
        let widest = in_domain.iter().copied().max().unwrap_or(0);
        self.sharing(gaps.entries().map(|(domain, &gaps)| gaps.min(cap(domain).max(0))), widest)
    }

    fn held(&self, label: LabelId, workloads: &[WorkloadId]) -> Table<DomainId, Count> {
        let placement = &self.state.placement;
        let spots =
            workloads.iter().flat_map(|&workload| placement.replicas_of(workload)).map(|id| placement.spots[id]);
        self.sum_by(label, spots.filter(|&spot| placement.counts(spot)).map(|spot| (spot.host, 1)))
    }

    fn hosts_of_tenant(&self) -> usize {
        let placement = &self.state.placement;
        let tenant = placement.model.workloads[self.workload].tenant;
        let own = placement
            .spots
            .entries()
            .filter(|&(replica, &spot)| placement.counts(spot) && placement.workload(replica).tenant == tenant);
        own.map(|(_, spot)| spot.host).unique().count()
    }

    fn sum_by(&self, label: LabelId, counts: impl Iterator<Item = (HostId, Count)>) -> Table<DomainId, Count> {
        let model = self.state.model();
        let mut sums = Table::filled(model.labels[label].values.len(), 0);
        counts.for_each(|(host, count)| model.domain(label, host).into_iter().for_each(|domain| sums[domain] += count));
        sums
    }
}
