//! Makes room: a replica that fits nowhere takes a host whose rivals move on in turn, or are evicted.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Search;
use super::heuristic::ordered;
use super::host_picker::Range;
use crate::model::{HostId, Priority, ReplicaId, RuleName, to_f64};
use crate::placement::{Placement, Spot};
use crate::rules::Tier;
use crate::state::{Mark, State};

/// How far a replica may go to get a place.
#[derive(Clone)]
pub(super) struct DisplacementLimits<'a> {
    pub range: Range<'a>,
    /// How long a chain of displaced replicas may get.
    pub depth: usize,
    /// Replicas with a lower priority than this may lose their place.
    pub evicts_below: Option<Priority>,
    /// It is after a better place, and so wants one that no soft rule minds.
    pub keeps_soft_rules: bool,
}

impl DisplacementLimits<'_> {
    /// The displacement limits of a rival that must leave `host` for a replica with this one.
    fn onward(&self, placement: &Placement, replica: ReplicaId, rival: ReplicaId, host: HostId) -> Self {
        let (own, theirs) = (placement.workload(replica), placement.workload(rival));
        let mut range = self.range.clone();
        range.barred.push(host);
        if placement.row(replica).workload != placement.row(rival).workload {
            let claimed = range.only.take().filter(|_| own.owner != theirs.owner);
            range.barred.extend(claimed.into_iter().flatten().copied());
        }
        // A host that a pool clears for itself must not be made up for by one more.
        range.bars_empty_hosts |=
            own.owner != theirs.owner && own.tenant.is_some() && own.tenant == theirs.tenant && theirs.priority.pooled;
        Self { range, depth: self.depth - 1, evicts_below: self.evicts_below, keeps_soft_rules: false }
    }

    /// Whether it is any use to displace a rival. One that wants the same as a choosy replica would only lose it.
    fn may_displace(&self, placement: &Placement, replica: ReplicaId, rival: ReplicaId) -> bool {
        let (own, theirs) = (placement.workload(replica), placement.workload(rival));
        rival != replica && !(self.keeps_soft_rules && !own.prefer.is_empty() && own.prefer == theirs.prefer)
    }

    pub fn to_depth(depth: usize) -> Self {
        Self { range: Range::default(), depth, evicts_below: None, keeps_soft_rules: false }
    }
}

/// What the hard rules have against a replica's taking a spot.
#[derive(Default)]
struct Objections {
    /// The strength of those that are not about room.
    others: i64,
    room: i64,
    /// The name of the last rule among the others.
    obstacle: Option<RuleName>,
}

impl Objections {
    fn to(state: &State, replica: ReplicaId, spot: Spot) -> Self {
        let objectors = state.rules.objectors(&state.placement, replica, spot);
        objectors.fold(Self::default(), |sum, (kind, _, strength)| match kind.tier {
            Tier::Room => Self { room: sum.room + strength, ..sum },
            _ => Self { others: sum.others + strength, obstacle: Some(kind.name), ..sum },
        })
    }

    /// Room is seen to last, since whoever leaves for another reason frees some.
    fn strength(&self) -> (i64, i64) {
        (self.others, self.room)
    }

    /// The share that is gone in `after`, of the kind that comes first.
    fn relief(&self, after: &Self) -> f64 {
        let (before, after) = if self.others > 0 { (self.others, after.others) } else { (self.room, after.room) };
        (before - after) as f64 / before as f64
    }
}

/// How many hosts are tried for the first link of a chain, and for later ones.
const HOSTS_TRIED: [usize; 2] = [12, 3];
const RIVALS_WEIGHED: usize = 256;
const RIVALS_TRIED: usize = 6;
/// What it takes from the budget to weigh a host, and a rival.
const HOST_WORK: usize = 4;
const RIVAL_WORK: usize = 8;
/// A chain of up to so many changes can't be bettered.
const SHORT_CHAIN: usize = 2;
/// A chain of more is too dear to try again and again.
const LONG_CHAIN: usize = 16;

impl Search<'_> {
    /// Sends a replica to the best host that takes it as it is, or else makes room. On failure nothing has changed.
    pub(super) fn settle(&mut self, replica: ReplicaId, displacement: &DisplacementLimits) -> bool {
        if !displacement.keeps_soft_rules
            && let Some(host) = self.host_picker.best(self.state, replica, &displacement.range)
        {
            self.state.send(replica, host);
            return true;
        }
        displacement.depth > 0 && self.make_room(replica, displacement)
    }

    /// Tries to clear each of the likeliest hosts, and keeps the chain that scores best.
    pub(super) fn make_room(&mut self, replica: ReplicaId, displacement: &DisplacementLimits) -> bool {
        if self.is_spent() {
            return false;
        }
        let (start, before) = (self.state.mark(), self.state.score());
        let mut best = None;
        let is_later_link = !displacement.range.barred.is_empty();
        for host in self.hosts_to_clear(replica, displacement, HOSTS_TRIED[usize::from(is_later_link)]) {
            if self.is_spent() {
                break;
            }
            // Its own place comes free too late for a rival, unless one of them goes by way of a third host.
            let attempts = if self.state.spot(replica).active { &[false, true][..] } else { &[false] };
            if attempts.iter().any(|&vacates| self.take(replica, host, displacement, vacates, start)) {
                let (score, outcome) = (self.state.score(), self.state.outcome_since(start));
                self.state.rollback(start);
                let is_short = outcome.len() <= SHORT_CHAIN && displacement.evicts_below.is_none();
                let is_enough = score < before && (is_short || outcome.len() > LONG_CHAIN);
                if best.as_ref().is_none_or(|(best, _)| score < *best) {
                    best = Some((score, outcome));
                }
                if is_enough || is_later_link {
                    break;
                }
            }
        }
        best.map(|(_, outcome)| self.state.set_all(&outcome)).is_some()
    }

    /// The hosts that are nearest to taking the replica, among those whose objections others' leaving could lift.
    fn hosts_to_clear(&mut self, replica: ReplicaId, displacement: &DisplacementLimits, count: usize) -> Vec<HostId> {
        const MOST_HOSTS_WEIGHED: usize = 1024;
        const MOST_HOSTS_RANKED: usize = 128;
        let (state, placement) = (&*self.state, &self.state.placement);
        let mut hosts =
            displacement.range.only.map_or_else(|| self.host_picker.candidates(state, replica).into_owned(), Vec::from);
        let now = placement.spots[replica];
        let must_stay = now.active && !placement.may_move(replica);
        let needs_other_room =
            now.size != placement.row(replica).size || (!now.devices.is_empty() && placement.must_leave(replica));
        let could_stay = |host| host == now.host && needs_other_room;
        hosts.retain(|&host| {
            !displacement.range.bars(placement, host) && (could_stay(host) || (host != now.host && !must_stay))
        });
        if hosts.len() > MOST_HOSTS_WEIGHED {
            self.rng.shuffle(&mut hosts);
        }
        let is_ranked = hosts.len() <= MOST_HOSTS_RANKED;
        let weigh = |host: HostId| {
            let to = placement.spot_on(replica, host);
            let Objections { others, room, obstacle } = Objections::to(state, replica, to);
            let penalty = state.rules.penalty_of(placement, replica, to, |kind| !kind.tier.is_hard())?;
            let is_victim = |&other: &ReplicaId| may_evict(state, other, displacement);
            let lacks_victim = displacement.evicts_below.is_some() && !placement.residents(host).iter().any(is_victim);
            let soft_cost =
                (lacks_victim, penalty.last_resorts, if displacement.keeps_soft_rules { penalty.soft } else { 0 });
            let nearness = (others, room, is_ranked.then(|| self.host_picker.rank(placement, replica, host)));
            Some((soft_cost, nearness, obstacle, host))
        };
        let could_be_cleared = |&host: &HostId| {
            let to = placement.spot_on(replica, host);
            let could_go =
                |&rival: &ReplicaId| displacement.may_displace(placement, replica, rival) && placement.may_move(rival);
            // The rules that name the most rivals come first in the rule set, so they are asked last.
            let objectors: SmallVec<[_; 4]> = state.rules.objectors(placement, replica, to).collect();
            objectors.iter().rev().all(|(_, rule, _)| rule.rivals(placement, replica, to).iter().any(could_go))
        };
        let is_allowed = |&&host: &&HostId| state.rules.eligibility.allows(placement.row(replica).workload, host);
        let weighed = hosts.iter().filter(is_allowed).filter_map(|&host| weigh(host)).take(MOST_HOSTS_WEIGHED);
        // Where one host's obstacle can't be cleared, the like of it seldom can, so each kind gets its turn.
        let mut turns = FxHashMap::<_, usize>::default();
        let mut turn = |obstacle| *turns.entry(obstacle).and_modify(|turn| *turn += 1).or_default();
        let in_turn =
            weighed.sorted().map(|(soft_cost, nearness, obstacle, host)| (soft_cost, turn(obstacle), nearness, host));
        let nearest = in_turn.sorted().map(|(.., host)| host).filter(could_be_cleared).take(count).collect();
        self.spend(HOST_WORK * hosts.len().min(MOST_HOSTS_WEIGHED));
        nearest
    }

    /// Clears a host for a replica and sends it there. If it `vacates`, rivals may take the place that it leaves.
    /// On failure it rolls back to `start`.
    fn take(
        &mut self,
        replica: ReplicaId,
        host: HostId,
        displacement: &DisplacementLimits,
        vacates: bool,
        start: Mark,
    ) -> bool {
        let to = self.state.placement.spot_on(replica, host);
        let from = self.state.spot(replica);
        if vacates {
            self.state.set(replica, Spot::NOWHERE);
        }
        while self.state.rules.objectors(&self.state.placement, replica, to).next().is_some() {
            if self.is_spent() || !self.displace_a_rival(replica, to, displacement) {
                self.state.rollback(start);
                return false;
            }
        }
        if vacates && !self.state.spot(replica).is_placed() {
            self.state.set(replica, from);
        }
        // A displaced sibling may have come home under this id, or taken the lead that it had left.
        let is_intact = self.state.spot(replica) == from && self.state.placement.spot_on(replica, host) == to;
        if is_intact {
            _ = self.state.send(replica, host)
        } else {
            self.state.rollback(start)
        }
        is_intact
    }

    /// Gets rid of one replica that the first objecting rule names, and so lessens its objection.
    fn displace_a_rival(&mut self, replica: ReplicaId, to: Spot, displacement: &DisplacementLimits) -> bool {
        let before = Objections::to(self.state, replica, to);
        let is_lessened = |state: &State| Objections::to(state, replica, to).strength() < before.strength();
        let rivals = self.rivals(replica, to, displacement, |state| before.relief(&Objections::to(state, replica, to)));
        let mark = self.state.mark();
        for &rival in rivals.iter().take(RIVALS_TRIED) {
            let (work, onward) =
                (self.host_picker.work, displacement.onward(&self.state.placement, replica, rival, to.host));
            let has_gone = match self.state.spot(rival).active {
                true => {
                    self.hand_over(rival, is_lessened)
                        || self.change_devices(rival, is_lessened)
                        || self.settle(rival, &onward)
                }
                false => self.discard(rival),
            };
            self.spend(self.host_picker.work - work);
            if has_gone && is_lessened(self.state) {
                return true;
            }
            self.state.rollback(mark);
        }
        let is_in_reach = |&rival: &ReplicaId| !self.state.model().stays_put || self.state.spot(rival).host == to.host;
        let victims =
            rivals.into_iter().filter(is_in_reach).filter(|&rival| may_evict(self.state, rival, displacement));
        let weakest = victims.min_by_key(|&rival| self.state.placement.workload(rival).priority);
        weakest.map(|victim| self.state.lift(victim)).is_some()
    }

    /// The rivals of the first objecting rule, best to displace first. `relief` gives the share of the objection
    /// that has gone.
    fn rivals(
        &mut self,
        replica: ReplicaId,
        to: Spot,
        displacement: &DisplacementLimits,
        relief: impl Fn(&State) -> f64,
    ) -> Vec<ReplicaId> {
        let placement = &self.state.placement;
        let objectors = self.state.rules.objectors(placement, replica, to);
        let Some((_, rule, _)) = objectors.min_by_key(|(kind, ..)| kind.tier == Tier::Room) else { return Vec::new() };
        let mut rivals = rule.rivals(placement, replica, to);
        rivals.retain(|&rival| {
            displacement.may_displace(placement, replica, rival)
                && (placement.may_move(rival) || placement.spots[rival].leads)
        });
        rivals.sort_unstable();
        self.rng.keep_sample(&mut rivals, RIVALS_WEIGHED);
        self.spend(RIVAL_WORK * rivals.len());
        let mark = self.state.mark();
        let mut weighed = Vec::new();
        for rival in rivals {
            let cost = to_f64(self.state.placement.cost_to_displace(rival));
            self.state.set(rival, Spot::NOWHERE);
            let relief = relief(self.state);
            self.state.rollback(mark);
            if relief > 0.0 {
                let bulk = self.host_picker.heuristic.bulk(&self.state.placement, rival);
                weighed.push((ordered(((cost + 1.0) / relief) as f32), ordered(bulk), rival));
            }
        }
        weighed.into_iter().sorted().map(|(.., rival)| rival).collect()
    }

    /// Puts a replica on the first other device of its host that is feasible and `helps`.
    pub(super) fn change_devices(&mut self, replica: ReplicaId, helps: impl Fn(&State) -> bool) -> bool {
        let mark = self.state.mark();
        self.state.placement.other_devices(replica, self.state.spot(replica)).into_iter().any(|spot| {
            let forbidden = self.state.score().forbidden;
            self.state.set(replica, spot);
            let is_kept = self.state.score().forbidden <= forbidden && helps(self.state);
            if !is_kept {
                self.state.rollback(mark);
            }
            is_kept
        })
    }

    /// Drops a dormant copy, unless it must be kept.
    pub(super) fn discard(&mut self, copy: ReplicaId) -> bool {
        let (mark, before) = (self.state.mark(), self.state.score());
        self.state.lift(copy);
        let is_allowed = self.state.score().forbidden <= before.forbidden;
        if !is_allowed {
            self.state.rollback(mark);
        }
        is_allowed
    }
}

/// A replica that the plan only adds loses nothing by not being added.
fn may_evict(state: &State, replica: ReplicaId, displacement: &DisplacementLimits) -> bool {
    let placement = &state.placement;
    let is_expendable = (placement.workload(replica).stateless && placement.may_move(replica))
        || !placement.origin(replica).is_placed();
    is_expendable && displacement.evicts_below.is_some_and(|priority| placement.workload(replica).priority < priority)
}
