//! The ranking: which of two hosts a replica takes when nothing else decides.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::model::{DomainId, HostId, Id, Model, ReplicaId, Table, to_f64};
use crate::placement::Placement;
use crate::{Criterion, HostState, Name, Quantity, ReplicaState};

/// A host's rank for one replica. Lower is better, the first difference decides, and no two hosts tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    is_spare: bool,
    lacks_reserved_copy: bool,
    lacks_inactive_copy: bool,
    /// The plan drops a replica of the same workload there, so the host is known to suit it.
    frees_no_surplus: bool,
    is_unreserved: bool,
    /// Another replica of the partition is behind the same switch.
    shares_switch: bool,
    /// Fast disks and local storage are kept for those who ask for them.
    has_fast_disk: bool,
    has_local_storage: bool,
    /// It has less than twice the replica's size in some resource.
    is_nearly_full: bool,
    /// The variance of the host's utilisations, after minus before, in billionths so that equal hosts tie exactly.
    added_skew: i64,
    cost: Quantity,
    state: HostState,
    os_version: Reverse<usize>,
    /// Ids are in order of name.
    host: HostId,
}

impl Rank {
    /// The first criterion on which two ranks differ, if this is the better.
    pub fn advantage_over(&self, other: &Self) -> Option<Criterion> {
        let criteria = [
            (self.is_spare != other.is_spare, Criterion::NotSpare),
            (self.lacks_reserved_copy != other.lacks_reserved_copy, Criterion::ReservedCopy),
            (self.lacks_inactive_copy != other.lacks_inactive_copy, Criterion::InactiveCopy),
            (self.frees_no_surplus != other.frees_no_surplus, Criterion::DroppedSurplus),
            (self.is_unreserved != other.is_unreserved, Criterion::ReservedForTenant),
            (self.shares_switch != other.shares_switch, Criterion::OwnSwitch),
            (self.has_fast_disk != other.has_fast_disk, Criterion::SlowDisk),
            (self.has_local_storage != other.has_local_storage, Criterion::RemoteStorage),
            (self.is_nearly_full != other.is_nearly_full, Criterion::Size),
            (self.added_skew != other.added_skew, Criterion::Skew),
            (self.cost != other.cost, Criterion::Cost),
            (self.state != other.state, Criterion::State),
            (self.os_version != other.os_version, Criterion::OsVersion),
            (self.host != other.host, Criterion::Name),
        ];
        criteria.into_iter().find(|&(differs, _)| differs && self < other).map(|(_, criterion)| criterion)
    }
}

/// What the ranking reads from labels, read once.
pub(crate) struct Ranking {
    hosts: Table<HostId, Traits>,
}

struct Traits {
    switch: Option<DomainId>,
    has_fast_disk: bool,
    has_local_storage: bool,
    /// Higher is newer.
    os_version: usize,
}

fn version(label: Option<&Name>) -> Option<Vec<u64>> {
    let number = |part: &str| part.chars().take_while(char::is_ascii_digit).collect::<String>().parse().unwrap_or(0);
    let mut numbers: Vec<u64> = label?.split('.').map(number).collect();
    while numbers.pop_if(|last| *last == 0).is_some() {}
    Some(numbers)
}

impl Ranking {
    pub fn new(model: &Model) -> Self {
        let switches = model.label(&"switch".into());
        let versions: Vec<_> = model.hosts.iter().map(|host| version(host.label("os_version"))).collect();
        let oldest_first: Vec<_> = versions.iter().sorted().dedup().collect();
        let traits = model.hosts.entries().map(|(id, host)| Traits {
            switch: switches.domain[id],
            has_fast_disk: host.label("disk_speed").is_some_and(|speed| speed == "fast"),
            has_local_storage: host.label("storage").is_some_and(|storage| storage == "local"),
            os_version: oldest_first.partition_point(|&older| *older < versions[id.index()]),
        });
        Self { hosts: traits.collect() }
    }

    /// `frees_surplus` says whether the plan drops a surplus replica of the same workload from the host.
    pub fn rank(&self, placement: &Placement, replica: ReplicaId, host: HostId, frees_surplus: bool) -> Rank {
        let (model, traits) = (&placement.model, &self.hosts[host]);
        let copy = placement.native(placement.partition(replica), host).map(|native| placement.found(native).state);
        let is_behind_same_switch = |sibling| {
            let spot = placement.spots[sibling];
            placement.counts(spot) && self.hosts[spot.host].switch == traits.switch
        };
        let size = &model.sizes[placement.row(replica).size];
        Rank {
            is_spare: placement.spares.contains(host.index()),
            lacks_reserved_copy: copy != Some(ReplicaState::Reserved),
            lacks_inactive_copy: copy != Some(ReplicaState::Inactive),
            frees_no_surplus: !frees_surplus,
            is_unreserved: model.hosts[host].reserved_for.is_none(),
            shares_switch: traits.switch.is_some() && placement.siblings(replica).any(is_behind_same_switch),
            has_fast_disk: traits.has_fast_disk,
            has_local_storage: traits.has_local_storage,
            is_nearly_full: size
                .iter()
                .zip(&model.capacity[host])
                .any(|(size, &capacity)| capacity > 0 && capacity < 2 * size),
            added_skew: (added_skew(placement, replica, host) * 1e9).round() as i64,
            cost: model.hosts[host].cost,
            state: model.state(host),
            os_version: Reverse(traits.os_version),
            host,
        }
    }
}

fn added_skew(placement: &Placement, replica: ReplicaId, host: HostId) -> f64 {
    let to = placement.spot_on(replica, host);
    let footprint = placement.footprint(replica, to);
    let (mut resources, mut sums, mut squares) = (0.0, [0.0; 2], [0.0; 2]);
    for (resource, growth) in placement.growth(replica, to).enumerate() {
        let (capacity, with) = (placement.model.capacity[host][resource], placement.load[host][resource] + growth);
        if capacity > 0 {
            resources += 1.0;
            for (moment, load) in [with - footprint.of(resource), with].into_iter().enumerate() {
                let utilization = to_f64(load) / to_f64(capacity);
                sums[moment] += utilization;
                squares[moment] += utilization * utilization;
            }
        }
    }
    let variance =
        |moment: usize| squares[moment] / resources - (sums[moment] / resources) * (sums[moment] / resources);
    if resources > 1.0 { variance(1) - variance(0) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Rng;
    use crate::state::State;
    use crate::{Cluster, Host, Planner, Replica, Tenant, Workload};

    /// Hosts that differ, or not, in everything that the ranking reads.
    fn cluster(rng: &mut Rng) -> Cluster {
        let labels = [
            ("switch", ["s1", "s2"]),
            ("disk_speed", ["fast", "slow"]),
            ("storage", ["local", "remote"]),
            ("os_version", ["8.9", "8.10"]),
        ];
        let hosts = (0..12).map(|index| {
            let mut host = Host::new(format!("h{index}")).with_state(HostState::ALL[rng.below(3)]);
            host = host.with_capacity("cpu", 4 << rng.below(2)).with_capacity("memory", 4 << rng.below(3));
            for (label, values) in labels {
                host.labels.extend(values.get(rng.below(3)).map(|&value| (label.into(), value.into())));
            }
            host.cost = Quantity::from(1 + rng.below(2) as u64);
            host.reserved_for = (rng.below(4) == 0).then(|| "t".into());
            host
        });
        let mut workload = Workload::new("w").with_replicas(2).with_resource("cpu", 3).with_resource("memory", 1);
        workload.tenant = Some("t".into());
        let mut cluster = Cluster::new(hosts, [workload]);
        cluster.tenants.push(Tenant::new("t"));
        cluster.policy.spare_hosts = rng.below(3) as u32;
        let copies = ReplicaState::ALL
            .iter()
            .enumerate()
            .map(|(index, &state)| Replica { state, ..Replica::on(format!("h{index}")) });
        cluster.assignment.set("w", "0", copies);
        cluster
    }

    fn ranks(state: &State) -> Vec<Rank> {
        let (placement, ranking) = (&state.placement, Ranking::new(state.model()));
        let missing = placement.spots.ids().next_back().unwrap();
        placement.model.hosts.ids().map(|host| ranking.rank(placement, missing, host, host.0 % 5 == 0)).collect()
    }

    #[test]
    fn the_ranking_is_a_total_order_whatever_the_order_of_the_input() {
        for seed in 0..200 {
            let mut rng = Rng::new(seed);
            let mut cluster = cluster(&mut rng);
            let all = ranks(Planner::new(cluster.clone()).unwrap().state());
            for (first, second) in all.iter().array_combinations().map(|[first, second]| (first, second)) {
                assert_ne!(first < second, second < first, "seed {seed}: {first:?} ties with {second:?}");
                let is_between = |third: &&Rank| first < *third && *third < second;
                assert!(first < second || !all.iter().any(|third| is_between(&third)), "seed {seed}: a cycle");
            }
            rng.shuffle(&mut cluster.hosts);
            assert_eq!(ranks(Planner::new(cluster).unwrap().state()), all, "seed {seed}");
        }
    }

    #[test]
    fn versions_compare_as_dotted_numbers() {
        let of = |text: &str| version(Some(&text.into()));
        assert!(None < of("8.9") && of("8.9") < of("8.10") && of("8.10") < of("9"));
        assert_eq!(of("9.0"), of("9"));
    }
}
