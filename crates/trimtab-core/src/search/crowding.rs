//! Under `policy.stay_put` another scheduler picks the hosts, one replica at a time, and may not find a placement that
//! exists.

use itertools::Itertools;

use crate::model::{Amount, HostId, ReplicaId};
use crate::state::State;

/// Names one of the `arrivals` whose every host the others could take before it.
pub(crate) fn could_be_crowded_out(start: &State, arrivals: &[ReplicaId]) -> Option<String> {
    let (placement, model) = (&start.placement, start.model());
    let size = |replica: ReplicaId| &model.sizes[placement.row(replica).size];
    let sums = (0..model.resources.len())
        .map(|resource| Sums::of(arrivals.iter().map(|&it| size(it)[resource])))
        .collect_vec();
    // How many of the others it takes to leave no room for a replica on a host.
    let to_fill = |replica: ReplicaId, host: HostId| {
        let used = sums.iter().zip(size(replica)).enumerate().filter(|&(_, (_, &own))| own > 0);
        let counts = used.map(|(resource, (sums, &own))| {
            sums.fewest_beyond(model.limit[host][resource] - placement.load[host][resource] - own, own)
        });
        counts.min().unwrap_or(arrivals.len())
    };
    let is_sure_of_room = |replica: ReplicaId| {
        let mut others = 0;
        hosts_for(start, replica).any(|host| {
            others += to_fill(replica, host);
            others >= arrivals.len()
        })
    };
    // Replicas that are all alike take each other's places to no harm.
    let kind = |&it: &ReplicaId| (placement.row(it).workload, placement.row(it).size);
    let kinds = arrivals.iter().copied().unique_by(kind).collect_vec();
    let is_unsure =
        |&&replica: &&ReplicaId| !is_sure_of_room(replica) || !is_sure_of_a_domain(start, replica, arrivals);
    let crowded = *kinds.iter().filter(|_| kinds.len() > 1).find(is_unsure)?;
    let title = model.partition_name(placement.partition(crowded));
    Some(format!(
        "the scheduler picks hosts itself, one replica at a time, and may give others the room that {title} needs"
    ))
}

fn hosts_for(start: &State, replica: ReplicaId) -> impl Iterator<Item = HostId> {
    let placement = &start.placement;
    let open = placement.model.hosts.ids().filter(|&host| placement.model.state(host).is_open());
    open.filter(move |&host| start.rules.penalty(placement, replica, placement.spot_on(replica, host)).is_some())
}

/// Whether each group that keeps it apart has as many domains left for it as members that arrive.
fn is_sure_of_a_domain(start: &State, replica: ReplicaId, arrivals: &[ReplicaId]) -> bool {
    let (placement, model) = (&start.placement, start.model());
    let groups = placement.workload(replica).groups.iter().map(|&group| &model.groups[group]);
    groups.filter(|group| !group.spec.soft && !group.spec.together).all(|group| {
        let workloads = arrivals.iter().map(|&arrival| placement.row(arrival).workload);
        let members = workloads.filter(|workload| group.members.binary_search(workload).is_ok()).collect_vec();
        let domains = hosts_for(start, replica).map(|host| model.domain(group.label, host)).unique();
        members.iter().all_equal() || domains.take(members.len()).count() == members.len()
    })
}

/// Amounts, the largest first, and the sum of each first few.
struct Sums {
    amounts: Vec<Amount>,
    of_first: Vec<Amount>,
}

impl Sums {
    fn of(amounts: impl Iterator<Item = Amount>) -> Self {
        let amounts = amounts.sorted_by(|left, right| right.cmp(left)).collect_vec();
        let mut of_first = vec![0];
        amounts.iter().for_each(|amount| of_first.push(of_first[of_first.len() - 1] + amount));
        Self { amounts, of_first }
    }

    /// The fewest that come to more than `room` without the one amount `own`. If none do, one more than there are.
    fn fewest_beyond(&self, room: Amount, own: Amount) -> usize {
        let larger = self.amounts.partition_point(|&amount| amount > own);
        match self.of_first.partition_point(|&sum| sum <= room) {
            count if count <= larger => count,
            _ => self.of_first.partition_point(|&sum| sum <= room + own) - 1,
        }
    }
}
