//! Chooses a host for one replica: the best of all in a small cluster, and of a sample in a large one.

use std::borrow::Cow;
use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::heuristic::{HostHeuristic, ordered};
use super::rng::Rng;
use crate::Goal;
use crate::goals::Ranking;
use crate::model::{Amount, Grid, HostId, Owner, ReplicaId, WorkloadId};
use crate::placement::Placement;
use crate::rules::Penalty;
use crate::state::State;

/// Up to so many hosts, looking at all costs no more than sampling.
const FEW_HOSTS: usize = 48;
/// The sizes of the samples that are tried before every host is.
const SAMPLES: [usize; 3] = [8, 8, 64];
/// Under `fit` every host is ranked for every replica, until so many have been.
const MOST_RANKINGS: usize = 50_000_000;

/// The hosts that a replica may be sent to.
#[derive(Clone, Default)]
pub(super) struct Range<'a> {
    pub only: Option<&'a [HostId]>,
    pub barred: SmallVec<[HostId; 4]>,
    pub bars_empty_hosts: bool,
    /// It takes no empty host that is allotted to another owner.
    pub keeps_allotment: bool,
}

impl Range<'_> {
    pub fn bars(&self, placement: &Placement, host: HostId) -> bool {
        self.barred.contains(&host) || (self.bars_empty_hosts && placement.residents(host).is_empty())
    }
}

pub(super) struct HostPicker {
    pub heuristic: HostHeuristic,
    pub open: Vec<HostId>,
    /// Where the plan drops a surplus replica of a workload.
    pub freed: FxHashSet<(WorkloadId, HostId)>,
    /// How many hosts have been looked at.
    pub work: usize,
    /// Built at the first tie, which a small repair may never meet.
    ranking: OnceCell<Ranking>,
    first_load: Grid<HostId, Amount>,
    /// For workloads that host filters treat alike, the hosts worth sampling.
    shortlists: FxHashMap<(usize, Owner), Vec<HostId>>,
    /// The least penalty that each workload found when every host was last looked at. A sample need do no better.
    best_possible: FxHashMap<WorkloadId, Penalty>,
    rng: Rng,
}

impl HostPicker {
    pub fn new(placement: &Placement, seed: u64) -> Self {
        let model = &placement.model;
        Self {
            heuristic: HostHeuristic::new(placement),
            open: model.hosts.ids().filter(|&host| model.state(host).is_open()).collect(),
            freed: FxHashSet::default(),
            work: 0,
            ranking: OnceCell::new(),
            first_load: placement.load.clone(),
            shortlists: FxHashMap::default(),
            best_possible: FxHashMap::default(),
            rng: Rng::new(seed),
        }
    }

    pub fn rank(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> impl Ord + Copy + use<> {
        let frees_surplus = !self.freed.is_empty() && self.freed.contains(&(placement.row(replica).workload, host));
        self.ranking.get_or_init(|| Ranking::new(&placement.model)).rank(placement, replica, host, frees_surplus)
    }

    /// The best host in range that no rule forbids, other than the one that the replica is on.
    pub fn best(&mut self, state: &State, replica: ReplicaId, range: &Range) -> Option<HostId> {
        let placement = &state.placement;
        if let Some(hosts) = range.only {
            self.work += hosts.len();
            return self.best_of(state, replica, hosts, range).map(|(host, _)| host);
        }
        let ranks_all = placement.model.policy.goal == Goal::Fit && self.work < MOST_RANKINGS;
        let samples = self.open.len() > FEW_HOSTS && !ranks_all;
        if samples && let Some(host) = self.best_of_samples(state, replica, range) {
            return Some(host);
        }
        let hosts = self.candidates(state, replica);
        let (work, best) = (hosts.len(), self.best_of(state, replica, &hosts, range));
        self.work += work;
        let (host, penalty) = best?;
        if samples {
            self.best_possible.insert(placement.row(replica).workload, penalty);
            self.draw_up_shortlist(state, replica, host);
        }
        Some(host)
    }

    /// The open hosts, less any that a rule is quick to rule out.
    pub fn candidates(&self, state: &State, replica: ReplicaId) -> Cow<'_, [HostId]> {
        let open_ones =
            |hosts: Vec<_>| hosts.into_iter().filter(|host| self.open.binary_search(host).is_ok()).collect();
        state.rules.confines(&state.placement, replica).map_or(Cow::Borrowed(&self.open), open_ones)
    }

    fn best_of(&self, state: &State, replica: ReplicaId, hosts: &[HostId], range: &Range) -> Option<(HostId, Penalty)> {
        let placement = &state.placement;
        let (now, spot) = (placement.spots[replica].host, placement.spot_on(replica, hosts.first().copied()?));
        let heuristic = self.heuristic.cost(placement, replica, spot.leads);
        let size = &placement.model.sizes[spot.size];
        let (mut best, mut best_rank) = (None, None);
        for &host in hosts.iter().filter(|&&host| host != now && !range.bars(placement, host)) {
            if range.keeps_allotment && self.heuristic.avoids(placement, placement.workload(replica).owner, host) {
                continue;
            }
            let needs_copy = placement.native(placement.partition(replica), host).is_none();
            if needs_copy && placement.lacks_room(host, size) {
                continue;
            }
            let goal = (needs_copy, needs_copy && self.must_wait(placement, replica, host), ordered(heuristic(host)));
            if best.is_some_and(|((penalty, best_goal), _)| penalty == Penalty::default() && best_goal < goal) {
                continue;
            }
            let Some(penalty) = state.rules.penalty(placement, replica, spot.on(host)) else {
                continue;
            };
            match best {
                Some((quality, _)) if quality < (penalty, goal) => {}
                Some((quality, rival)) if quality == (penalty, goal) => {
                    let to_beat = *best_rank.get_or_insert_with(|| self.rank(placement, replica, rival));
                    let rank = self.rank(placement, replica, host);
                    if rank < to_beat {
                        (best, best_rank) = (Some((quality, host)), Some(rank));
                    }
                }
                _ => (best, best_rank) = (Some(((penalty, goal), host)), None),
            }
        }
        best.map(|((penalty, _), host)| (host, penalty))
    }

    /// Whether a move would fit only once others have left the host, which takes a wave more and risks a deadlock.
    pub fn must_wait(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> bool {
        let room = placement.model.limit[host].iter().zip(&self.first_load[host]);
        let mut sizes = placement.model.sizes[placement.row(replica).size].iter().zip(room);
        placement.origin(replica).active && sizes.any(|(&size, (limit, load))| size > 0 && load + size > *limit)
    }

    fn shortlist_key(state: &State, replica: ReplicaId) -> (usize, Owner) {
        (state.rules.eligibility.class(state.placement.row(replica).workload), state.placement.workload(replica).owner)
    }

    fn best_of_samples(&mut self, state: &State, replica: ReplicaId, range: &Range) -> Option<HostId> {
        let placement = &state.placement;
        let good_enough = self.best_possible.get(&placement.row(replica).workload).copied().unwrap_or_default();
        let (now, spot) = (placement.spots[replica].host, placement.spot_on(replica, self.open[0]));
        let suits = |host: HostId| {
            let penalty = || state.rules.penalty(placement, replica, spot.on(host));
            host != now && !range.bars(placement, host) && penalty().is_some_and(|penalty| penalty <= good_enough)
        };
        let is_vacated = |&other: &ReplicaId| {
            let (origin, spot) = (placement.origin(other), placement.spots[other]);
            origin.is_placed() && !(spot.active && spot.host == origin.host)
        };
        let old_copies = placement.replicas(placement.partition(replica)).filter(is_vacated);
        let reusable = old_copies.map(|other| placement.origin(other).host).filter(|&host| suits(host));
        if let Some(host) = reusable.min_by_key(|&host| self.rank(placement, replica, host)) {
            return Some(host);
        }
        let hosts = self.shortlists.get(&Self::shortlist_key(state, replica)).unwrap_or(&self.open);
        let heuristic = self.heuristic.cost(placement, replica, spot.leads);
        let owner = placement.workload(replica).owner;
        for size in SAMPLES {
            self.work += size;
            // Cost and host in one integer, so that the least is found without a branch.
            let mut sample = [i64::MAX; SAMPLES[2]];
            for entry in &mut sample[..size] {
                if let Some(host) = self.rng.pick(hosts).filter(|&host| !self.heuristic.avoids(placement, owner, host))
                {
                    *entry = i64::from(ordered(heuristic(host))) << 32 | i64::from(host.0);
                }
            }
            while let Some(least) = sample[..size].iter().copied().min().filter(|&least| least < i64::MAX) {
                if suits(HostId(least as u32)) {
                    return Some(HostId(least as u32));
                }
                sample[..size].iter_mut().for_each(|entry| *entry = if *entry == least { i64::MAX } else { *entry });
            }
        }
        None
    }

    /// Remembers the hosts that the host filters like as well as `chosen`.
    fn draw_up_shortlist(&mut self, state: &State, replica: ReplicaId, chosen: HostId) {
        const MOST_SHORTLISTS: usize = 1000;
        let placement = &state.placement;
        let known = self.shortlists.get(&Self::shortlist_key(state, replica));
        // One that has the host on it is seldom worth drawing up again.
        if known.is_some_and(|hosts| hosts.binary_search(&chosen).is_ok()) && self.rng.below(8) > 0 {
            return;
        }
        let host_filter = |host| {
            state.rules.penalty_of(placement, replica, placement.spot_on(replica, host), |kind| kind.host_filter)
        };
        let bar = host_filter(chosen);
        let is_as_good = |&host: &HostId| {
            host == chosen
                || (!self.heuristic.avoids(placement, placement.workload(replica).owner, host)
                    && host_filter(host).is_some_and(|penalty| Some(penalty) <= bar))
        };
        let shortlist = self.open.iter().copied().filter(is_as_good).collect();
        if self.shortlists.len() >= MOST_SHORTLISTS {
            self.shortlists.clear();
        }
        self.shortlists.insert(Self::shortlist_key(state, replica), shortlist);
    }
}
