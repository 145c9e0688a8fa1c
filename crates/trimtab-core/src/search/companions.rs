//! Replicas that a rule won't let go alone: a group that stays together, or all that a full pool has on a host.

use itertools::Itertools;

use super::Search;
use super::heuristic::ordered;
use crate::model::{HostId, LEADERS, ReplicaId, to_f64};
use crate::placement::{Placement, Score, Spot};
use crate::rules::{Kind, Regrouping, Tier};
use crate::state::Attempt;

const HOSTS_WEIGHED: usize = 512;
const HOSTS_TRIED: usize = 4;
/// What it takes from the budget to try one member of a party.
const MEMBER_WORK: usize = 16;

impl Search<'_> {
    fn needs_companions(&self, replica: ReplicaId) -> bool {
        self.state.rules.of(self.state.placement.row(replica).workload).any(|(kind, _)| kind.has_companions)
    }

    /// Sends a replica, and those that must go with it, to whichever of `hosts` scores best, or of all open hosts.
    /// That may still be worse than staying. Returns whether any host would have them.
    pub(super) fn companions(&mut self, replica: ReplicaId, hosts: Option<&[HostId]>) -> bool {
        if !self.needs_companions(replica) || self.is_spent() {
            return false;
        }
        let start = self.state.mark();
        let mut best: Option<(Score, _)> = None;
        for regrouping in self.companion_moves(replica, hosts) {
            self.spend(MEMBER_WORK * regrouping.lift.len());
            self.carry_out(&regrouping, None);
            let (score, outcome) = (self.state.score(), self.state.outcome_since(start));
            if !outcome.is_empty() && best.as_ref().is_none_or(|(best, _)| score < *best) {
                best = Some((score, outcome));
            }
            self.state.rollback(start);
        }
        best.map(|(_, outcome)| self.state.set_all(&outcome)).is_some()
    }

    /// Sends a replica and its companions to one of `hosts`, whether or not it has room. With `displaces`, the replicas
    /// that a rule then keeps apart from them are forced elsewhere in turn. Returns whether fewer rules are broken.
    pub(super) fn force_with_companions(&mut self, replica: ReplicaId, hosts: &[HostId], displaces: bool) -> bool {
        if !self.needs_companions(replica) || self.is_spent() {
            return false;
        }
        // Those that suggest several hosts don't need to share one.
        let needs_one_host = |regrouping: &Regrouping| regrouping.hosts.as_ref().is_none_or(|hosts| hosts.len() == 1);
        let Some(regrouping) = self.companion_moves(replica, Some(hosts)).into_iter().find(needs_one_host) else {
            return false;
        };
        let mut sample = hosts.to_vec();
        self.rng.keep_sample(&mut sample, HOSTS_WEIGHED);
        self.spend(MEMBER_WORK * sample.len());
        let party = regrouping.lift.into_iter().chain([replica]).unique().collect_vec();
        let moves_to = |placement: &Placement, host| {
            let may_go =
                |member| placement.may_move(member) && placement.native(placement.partition(member), host).is_none();
            party.iter().map(|&it| may_go(it).then(|| (it, placement.spot_on(it, host)))).collect::<Option<Vec<_>>>()
        };
        let (start, before) = (self.state.mark(), self.state.score().rules());
        let weigh = |&host: &HostId| {
            let moves = moves_to(&self.state.placement, host)?;
            let score = self.state.score_after(|state| state.set_all(&moves));
            Some(((score.rules(), score.overload), moves))
        };
        let ways = sample.iter().filter_map(weigh).sorted_by_key(|&(harm, _)| harm);
        ways.take(HOSTS_TRIED).any(|(_, moves)| {
            let rivals = if displaces { self.rivals_of_all(&moves) } else { Vec::new() };
            self.state.set_all(&moves);
            for rival in rivals.into_iter().filter(|rival| !party.contains(rival)).take(HOSTS_TRIED) {
                let is_in_the_way =
                    self.state.rules.broken_rule(&self.state.placement, rival, |tier| tier == Tier::Shared).is_some();
                if is_in_the_way && self.force(rival, hosts).is_none() {
                    self.force_with_companions(rival, hosts, false);
                }
            }
            let is_better = self.state.score().rules() < before;
            if !is_better {
                self.state.rollback(start);
            }
            is_better
        })
    }

    /// The replicas that could move, and that rules other than those of room would keep apart from some arrivals.
    fn rivals_of_all(&self, arrivals: &[(ReplicaId, Spot)]) -> Vec<ReplicaId> {
        let placement = &self.state.placement;
        let rivals_of = |&(replica, to): &(ReplicaId, Spot)| {
            let objectors = self.state.rules.objectors(placement, replica, to);
            let apart = objectors.filter(|(kind, ..)| kind.tier != Tier::Room && !kind.has_companions);
            apart.flat_map(move |(_, rule, _)| rule.rivals(placement, replica, to))
        };
        arrivals.iter().flat_map(rivals_of).filter(|&rival| placement.may_move(rival)).sorted().dedup().collect()
    }

    /// The ways to the best hosts among those that only a rule with companions objects to, or capacity.
    fn companion_moves(&mut self, replica: ReplicaId, hosts: Option<&[HostId]>) -> Vec<Regrouping> {
        let mut hosts = hosts.unwrap_or(&self.host_picker.open).to_vec();
        self.rng.keep_sample(&mut hosts, HOSTS_WEIGHED);
        self.spend(hosts.len());
        let (rules, placement) = (&self.state.rules, &self.state.placement);
        let heuristic = self.host_picker.heuristic.cost(placement, replica, false);
        let weigh = |host: HostId| {
            let to = placement.spot_on(replica, host);
            let stands_firm = |kind: Kind| kind.tier != Tier::Room && !(kind.regroups && kind.tier.is_hard());
            let penalty = rules.penalty_of(placement, replica, to, stands_firm)?;
            rules.objectors(placement, replica, to).find(|(kind, ..)| kind.has_companions)?;
            let size: f64 = placement.model.capacity[host].iter().skip(LEADERS).map(|&amount| to_f64(amount)).sum();
            let lacks_room = rules.shortage(placement, replica, to)? > 0;
            Some((lacks_room, penalty, ordered(heuristic(host)), ordered(-size as f32), host))
        };
        let others = hosts.into_iter().filter(|&host| host != placement.spots[replica].host);
        let move_with_companions = |host| {
            let mut objectors = rules.objectors(placement, replica, placement.spot_on(replica, host));
            objectors.find_map(|(_, rule, _)| rule.companions(placement, replica, host))
        };
        others
            .filter_map(weigh)
            .sorted()
            .filter_map(|(.., host)| move_with_companions(host))
            .take(HOSTS_TRIED)
            .collect()
    }

    /// Moves parties for the goal's sake, for as long as that gains more than a negligible gain for each move.
    /// Returns whether any moved.
    pub(super) fn move_companions_toward_goal(&mut self) -> bool {
        const MOST_PASSES: usize = 8;
        /// At first, parties leave only hosts that are the better for it. Filling others may then take more.
        const GENTLE_PASSES: usize = 2;
        let (epsilon, start) = (self.state.goal_tracker.epsilon(self.state.model()), self.state.score());
        if start.goal == 0 || !self.state.rules.has_companions() {
            return false;
        }
        for pass in 0..MOST_PASSES {
            let (before, is_gentle) = (self.state.score(), pass < GENTLE_PASSES);
            for replica in self.party_leaders() {
                let (score, source) = (self.state.score(), self.state.spot(replica).host);
                // An earlier party's move may have left this replica without a host.
                if score.goal <= 0
                    || !self.state.spot(replica).active
                    || (is_gentle && self.state.goal_tracker.part(source) == 0)
                {
                    continue;
                }
                self.attempt(|search| {
                    search.companions(replica, None) && {
                        let after = search.state.score();
                        after.goal == 0 || score.goal - after.goal > epsilon * i128::from(after.moves - score.moves)
                    }
                });
            }
            if (self.state.score() == before && !is_gentle) || self.options.should_stop() {
                break;
            }
        }
        self.state.score() < start
    }

    /// One replica of each workload on each host in service, among those that may need companions.
    fn party_leaders(&self) -> Vec<ReplicaId> {
        let placement = &self.state.placement;
        let replicas = placement.model.workloads.ids().flat_map(|workload| {
            let replicas = placement.replicas_of(workload);
            replicas
                .clone()
                .next()
                .filter(|&first| self.needs_companions(first))
                .map(|_| replicas)
                .into_iter()
                .flatten()
        });
        let may_go = |&replica: &ReplicaId| {
            let spot = placement.spots[replica];
            spot.active && placement.is_in_service(spot.host) && placement.may_move(replica)
        };
        replicas
            .filter(may_go)
            .unique_by(|&replica| (placement.spots[replica].host, placement.row(replica).workload))
            .collect()
    }
}
