//! The shape of the bounds that judge a set by how it lies as a whole. Each keeps a summary of every set, which takes
//! memory only for the domains that the set is in.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Gauge, Part, Place};
use crate::model::{Amount, Bound, HOST_LABEL, HostId, Model, ReplicaId, SetId, Table};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::counting::Counts;
use crate::rules::{Regrouping, Rule};
use crate::{DomainName, HostState, Measure, Objection, ReplicaSet};

/// What one place has of a set.
#[derive(Clone, Copy, Default)]
pub(super) struct Holding {
    pub amount: Amount,
    /// Counted only if the rule binds only them.
    pub arrivals: i64,
}

/// One set as it lies now.
#[derive(Clone, Copy)]
pub(super) struct SetView<'a> {
    pub placement: &'a Placement,
    pub gauge: &'a Gauge,
    pub set: SetId,
    held: &'a Counts<(SetId, Place), Amount>,
}

impl SetView<'_> {
    pub fn model(&self) -> &Model {
        &self.placement.model
    }

    pub fn amount_in(&self, place: Place) -> Amount {
        self.held.get((self.set, place))
    }
}

/// What an objection to a host is made of.
pub(super) struct Refused {
    pub set: ReplicaSet,
    pub domain: DomainName,
    /// What that domain has of the set without the replica.
    pub measure: Measure,
}

pub(super) trait SetRule: Clone + Send + Sync {
    type Summary: Clone + Default + Send + Sync;

    /// Follows a change in what one place has.
    fn shift(&self, view: SetView, summary: &mut Self::Summary, place: Place, from: Holding, to: Holding);

    /// How far the set is from the bound, as the checker has it, and the total for the score. A plan may not raise the
    /// first.
    fn excess(&self, view: SetView, summary: &Self::Summary) -> (Amount, i64);

    /// A shortcut for a set with no excess: true only if it has none with a place holding so much, and none if the
    /// replica leaves where it is.
    fn is_plainly_met(
        &self,
        _view: SetView,
        _summary: &Self::Summary,
        _there: Amount,
        _adds: Amount,
        _leaves: bool,
    ) -> bool {
        false
    }

    /// For a set with an excess: whether a replica's leaving a place might lessen it.
    fn is_in_excess(&self, view: SetView, summary: &Self::Summary, place: Place) -> bool;

    fn objection(&self, view: SetView, refused: Refused) -> Objection;

    /// As [`Rule::follow_host`].
    fn follow_host(&mut self, _model: &Model, _host: HostId, _was: HostState) -> bool {
        true
    }

    /// Replicas that must leave their hosts may only be able to keep the bound by leaving all at once.
    fn regroupings(&self, view: SetView) -> Vec<Regrouping> {
        let must_leave = |&replica: &ReplicaId| view.placement.must_leave(replica);
        let lift = view.gauge.members(view.placement, view.set).filter(must_leave).collect_vec();
        let partitions = || view.gauge.row.selection.partitions_in(view.model(), view.set).collect();
        Vec::from_iter((lift.len() > 1).then(|| Regrouping { lift, hosts: None, partitions: partitions() }))
    }

    fn companions(&self, _view: SetView, _replica: ReplicaId, _host: HostId) -> Option<Regrouping> {
        None
    }

    /// Whether a replica may not even pass through a place that the set is not in.
    fn forbids_detours(&self) -> bool {
        false
    }
}

#[derive(Clone)]
pub(super) struct PerSet<R: SetRule> {
    rule: R,
    gauge: Gauge,
    held: Counts<(SetId, Place), Amount>,
    arrivals: Counts<(SetId, Place)>,
    sets: FxHashMap<SetId, Entry<R::Summary>>,
}

#[derive(Clone, Default)]
struct Entry<S> {
    summary: S,
    excess: (Amount, i64),
    inherited: Amount,
}

impl<R: SetRule> PerSet<R> {
    pub fn new(gauge: Gauge, rule: R) -> Self {
        Self { rule, gauge, held: Counts::default(), arrivals: Counts::default(), sets: FxHashMap::default() }
    }

    #[inline]
    fn view<'a>(&'a self, placement: &'a Placement, set: SetId) -> SetView<'a> {
        SetView { placement, gauge: &self.gauge, set, held: &self.held }
    }

    #[inline]
    fn breach(&self, (excess, total): (Amount, i64), inherited: Amount) -> Breach {
        Breach { new: self.gauge.scale(excess - inherited), total }
    }

    #[inline]
    fn holding(&self, set: SetId, place: Place) -> Holding {
        Holding { amount: self.held.get((set, place)), arrivals: self.arrivals.get((set, place)) }
    }

    #[inline]
    fn arrival(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> i64 {
        i64::from(self.gauge.row.evens_only_arrivals(&placement.model) && placement.is_arrival(replica, spot))
    }

    fn penalty_in(&self, view: SetView, replica: ReplicaId, to: Spot, (place, adds): Part) -> Breach {
        let (placement, blank) = (view.placement, Entry::default());
        let (entry, now) = (self.sets.get(&view.set).unwrap_or(&blank), placement.spots[replica]);
        let left = self.gauge.part(placement, replica, now);
        let mut there = self.holding(view.set, place);
        let stays = left.is_some_and(|(left, _)| left == place);
        if entry.excess.0 == 0
            && !stays
            && self.rule.is_plainly_met(view, &entry.summary, there.amount, adds, left.is_some())
        {
            return Breach::NONE;
        }
        let (mut summary, mut without) = (entry.summary.clone(), entry.excess);
        if let Some((left, amount)) = left {
            let was = self.holding(view.set, left);
            let rest =
                Holding { amount: was.amount - amount, arrivals: was.arrivals - self.arrival(placement, replica, now) };
            self.rule.shift(view, &mut summary, left, was, rest);
            (without, there) = (self.rule.excess(view, &summary), if stays { rest } else { there });
        }
        let with =
            Holding { amount: there.amount + adds, arrivals: there.arrivals + self.arrival(placement, replica, to) };
        self.rule.shift(view, &mut summary, place, there, with);
        self.breach(self.rule.excess(view, &summary), entry.inherited) - self.breach(without, entry.inherited)
    }

    /// The set of a replica that most minds its taking a spot.
    fn objecting<'a>(&'a self, placement: &'a Placement, replica: ReplicaId, to: Spot) -> SetView<'a> {
        let (part, sets) = (self.gauge.part(placement, replica, to), self.gauge.sets(placement, replica));
        let penalty = |&set: &SetId| part.map(|part| self.penalty_in(self.view(placement, set), replica, to, part));
        self.view(placement, sets.iter().copied().max_by_key(penalty).unwrap_or(sets[0]))
    }
}

impl<R: SetRule> Rule for PerSet<R> {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let Some((place, amount)) = self.gauge.part(placement, replica, spot) else { return Breach::NONE };
        let (amount, arrival) = (Amount::from(sign) * amount, sign * self.arrival(placement, replica, spot));
        let mut change = Breach::NONE;
        for set in self.gauge.sets(placement, replica) {
            let arrivals =
                if arrival == 0 { self.arrivals.get((set, place)) } else { self.arrivals.add((set, place), arrival) };
            let from = Holding { amount: self.held.add((set, place), amount), arrivals };
            let to = Holding { amount: from.amount + amount, arrivals: arrivals + arrival };
            let view = SetView { placement, gauge: &self.gauge, set, held: &self.held };
            let entry = self.sets.entry(set).or_default();
            self.rule.shift(view, &mut entry.summary, place, from, to);
            let (after, inherited) = (self.rule.excess(view, &entry.summary), entry.inherited);
            let before = std::mem::replace(&mut entry.excess, after);
            change += self.breach(after, inherited) - self.breach(before, inherited);
        }
        change
    }

    fn rebase(&mut self, _: &Placement) {
        self.sets.values_mut().for_each(|entry| entry.inherited = entry.excess.0);
    }

    fn follow_host(&mut self, placement: &Placement, host: HostId, was: HostState) -> bool {
        self.rule.follow_host(&placement.model, host, was)
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let Some(part) = self.gauge.part(placement, replica, to) else { return Breach::NONE };
        let in_set = |set| self.penalty_in(self.view(placement, set), replica, to, part);
        self.gauge.sets(placement, replica).into_iter().map(in_set).sum()
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (view, row, model) = (self.objecting(placement, replica, to), &self.gauge.row, &placement.model);
        let [own, part] = [placement.spots[replica], to].map(|spot| self.gauge.part(placement, replica, spot));
        let others = part.map_or(0, |(place, _)| {
            view.amount_in(place) - own.filter(|&(now, _)| now == place).map_or(0, |(_, amount)| amount)
        });
        let (set, domain) = (row.selection.set_name(model, view.set), model.domain_of_host(row.label, to.host));
        self.rule.objection(view, Refused { set, domain, measure: row.measure(model, others) })
    }

    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let Some((place, _)) = self.gauge.part(placement, replica, placement.spots[replica]) else { return false };
        self.gauge.sets(placement, replica).into_iter().any(|set| {
            let entry = self.sets.get(&set).filter(|entry| entry.excess.1 > 0);
            entry.is_some_and(|entry| self.rule.is_in_excess(self.view(placement, set), &entry.summary, place))
        })
    }

    /// Those of the set in that domain.
    fn rivals(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        let (view, place) =
            (self.objecting(placement, replica, to), self.gauge.part(placement, replica, to).map(|it| it.0));
        let is_there =
            |&other: &ReplicaId| self.gauge.part(placement, other, placement.spots[other]).map(|it| it.0) == place;
        let is_crowded = place.is_some_and(|place| view.amount_in(place) > 0);
        self.gauge.members(placement, view.set).take_while(|_| is_crowded).filter(is_there).collect()
    }

    fn regroupings(&self, placement: &Placement, replica: ReplicaId) -> Vec<Regrouping> {
        let sets = self.gauge.sets(placement, replica).into_iter();
        sets.flat_map(|set| self.rule.regroupings(self.view(placement, set))).collect()
    }

    fn companions(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Option<Regrouping> {
        self.rule.companions(self.objecting(placement, replica, placement.spot_on(replica, host)), replica, host)
    }

    fn party(&self, placement: &Placement, replica: ReplicaId) -> Option<SetId> {
        let is_tied = matches!(self.gauge.row.bound, Bound::MaxDomains(1)) && self.gauge.row.label == HOST_LABEL;
        self.gauge.part_in_domain(placement, replica, placement.spots[replica]).filter(|_| is_tied)?;
        self.gauge.sets(placement, replica).first().copied()
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, target: &Table<ReplicaId, Spot>) -> bool {
        let place = |spot| self.gauge.part(placement, replica, spot).map(|(place, _)| place);
        let is_detour = self.rule.forbids_detours() && to.host != target[replica].host;
        let strays =
            |place: &Place| self.gauge.sets(placement, replica).iter().any(|&set| self.held.get((set, *place)) == 0);
        is_detour
            && place(to)
                .filter(|&it| it != Place::Outside && Some(it) != place(target[replica]))
                .as_ref()
                .is_some_and(strays)
    }
}
