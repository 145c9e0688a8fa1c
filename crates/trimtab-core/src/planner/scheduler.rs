//! What to add to a plan under `policy.stay_put`, where another scheduler picks the hosts, one replica at a time.

use itertools::Itertools;

use super::Planner;
use crate::model::{Amount, HostId, Layout, ReplicaId};
use crate::state::State;
use crate::{Op, Options, Step};

impl Planner {
    /// The moves of replicas that stay put with which a plan would leave less undone than `troubles`.
    pub(crate) fn helpful_moves(&self, troubles: usize, options: &Options) -> Vec<Step> {
        let (mut cluster, mut options) = (self.cluster.clone(), options.clone().on_progress(|_| {}));
        (cluster.policy.stay_put, options.repair_only) = (false, true);
        let Some((waves, outcome)) = Self::new(cluster).ok().and_then(|mut free| free.rehearse(&options).ok()) else {
            return Vec::new();
        };
        let model = self.model();
        let violations = outcome.findings.violations.iter().filter(|it| !model.binds_only_arrivals(&it.rule));
        if outcome.findings.unplaced.len() + violations.count() >= troubles {
            return Vec::new();
        }
        let stays_put = |host: &str| model.host_id(host).is_some_and(|host| !model.state(host).is_being_emptied());
        let helps = |step: &Step| matches!(&step.op, Op::Move { from, .. } if stays_put(from) && !model.binds_only_arrivals(&step.why));
        waves.into_iter().flatten().filter(helps).collect()
    }
}

/// Names a replica that arrives in the plan, and whose every host the other arrivals could fill before it.
pub(super) fn could_be_crowded_out(start: &State, end: &Layout) -> Option<String> {
    let (placement, model) = (&start.placement, start.model());
    let arrivals = model.partitions.ids().flat_map(|partition| {
        let stays = move |replica| end.of(partition).iter().any(|held| held.host == placement.origin(replica).host);
        let kept = placement.replicas(partition).filter(|&replica| stays(replica)).count();
        placement.replicas(partition).filter(move |&replica| !stays(replica)).take(end.of(partition).len() - kept)
    });
    let arrivals = arrivals.collect_vec();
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
    let is_sure_of_room = |&replica: &ReplicaId| {
        let fits = |&host: &HostId| start.rules.strain(placement, replica, placement.spot_on(replica, host)).is_some();
        let open = model.hosts.ids().filter(|&host| model.state(host).is_open());
        let mut others = 0;
        open.filter(fits).any(|host| {
            others += to_fill(replica, host);
            others >= arrivals.len()
        })
    };
    let mut kinds =
        arrivals.iter().copied().unique_by(|&it| (placement.row(it).workload, placement.row(it).size)).peekable();
    // Replicas that are all alike take each other's places to no harm.
    let are_unlike = kinds.clone().nth(1).is_some();
    let crowded = kinds.find(|replica| are_unlike && !is_sure_of_room(replica))?;
    let title = model.title(placement.partition(crowded));
    Some(format!(
        "the scheduler picks hosts itself, one replica at a time, and may give others the room that {title} needs"
    ))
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
