//! `max_domains`: a set is in at most so many domains. A group that stays together is in one.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::Place;
use super::per_set::{Holding, Refused, SetRule, SetView};
use crate::Objection;
use crate::model::{Amount, HOST_LABEL, HostId, ReplicaId, WorkloadId, to_f64};
use crate::rules::counting::Histogram;
use crate::rules::{Eligibility, Regrouping};

const CHOICES_TRIED: usize = 6;

#[derive(Clone)]
pub(super) struct MaxDomains {
    pub most: i64,
    pub eligibility: Arc<Eligibility>,
}

/// The hosts of one domain that a set could use.
struct Candidate {
    place: Place,
    hosts: Vec<HostId>,
    /// Whether each of the set's workloads may use one of them.
    suits_all: bool,
    /// How many resources they would lack with the whole set on them. Too few hosts for a partition count as one.
    shortages: usize,
    /// The share of the set that they have room for.
    room: f64,
}

impl MaxDomains {
    /// The hosts that lack the label count as one more domain.
    fn place_of(view: SetView, host: HostId) -> Place {
        view.model().domain(view.gauge.row.label, host).map_or(Place::Unlabelled, Place::Domain)
    }

    fn is_usable(view: SetView, host: HostId) -> bool {
        view.model().state(host).is_open() && view.gauge.row.selection.covers(host)
    }

    fn candidates(&self, view: SetView) -> Vec<Candidate> {
        let (placement, model, selection) = (view.placement, view.model(), &view.gauge.row.selection);
        let workloads =
            selection.workloads_in(model, view.set).unique_by(|&id| self.eligibility.class(id)).collect_vec();
        let suits = |host: HostId, workload: &WorkloadId| self.eligibility.allows(*workload, host);
        let usable =
            model.hosts.ids().filter(|&host| Self::is_usable(view, host) && workloads.iter().any(|it| suits(host, it)));
        let members = view.gauge.members(placement, view.set).collect_vec();
        let widest = members.iter().map(|&member| placement.row(member).wanted as usize).max().unwrap_or(0);
        let demand = |members: &[ReplicaId], resource: usize| -> Amount {
            members.iter().map(|&member| model.sizes[placement.row(member).size][resource]).sum()
        };
        let needed = (0..model.resources.len()).map(|resource| demand(&members, resource)).collect_vec();
        let by_host = members.iter().copied().into_group_map_by(|&member| placement.spots[member].host);
        let candidate = |(place, hosts): (Place, Vec<HostId>)| {
            let rooms = needed.iter().enumerate().filter(|&(_, &needed)| needed > 0).map(|(resource, &needed)| {
                let own = |host| by_host.get(&host).map_or(0, |members| demand(members, resource));
                let free = |&host: &HostId| {
                    needed.min(model.limit[host][resource] - placement.load[host][resource]) + own(host)
                };
                to_f64(hosts.iter().map(free).sum()) / to_f64(needed)
            });
            let shortages = rooms.clone().filter(|&room| room < 1.0).count() + usize::from(hosts.len() < widest);
            let suits_all = workloads.iter().all(|workload| hosts.iter().any(|&host| suits(host, workload)));
            Candidate { place, room: rooms.fold(1.0, f64::min), hosts, suits_all, shortages }
        };
        usable.into_group_map_by(|&host| Self::place_of(view, host)).into_iter().map(candidate).collect()
    }

    /// The whole set on some hosts.
    fn regrouping(view: SetView, hosts: Vec<HostId>) -> Regrouping {
        let (placement, places) =
            (view.placement, hosts.iter().map(|&host| Self::place_of(view, host)).unique().collect_vec());
        let is_outside = |&member: &ReplicaId| {
            let place = view.gauge.part(placement, member, placement.spots[member]).map(|(place, _)| place);
            placement.must_leave(member)
                || place.is_some_and(|place| place != Place::Outside && !places.contains(&place))
        };
        Regrouping {
            lift: view.gauge.members(placement, view.set).filter(is_outside).collect(),
            hosts: Some(hosts),
            partitions: view.gauge.row.selection.partitions_in(view.model(), view.set).collect(),
        }
    }
}

impl SetRule for MaxDomains {
    type Summary = Histogram<Amount>;

    #[inline]
    fn shift(&self, _: SetView, counts: &mut Self::Summary, place: Place, from: Holding, to: Holding) {
        if place != Place::Outside {
            counts.shift(from.amount, to.amount);
        }
    }

    /// Its total is the replicas outside the fullest domains, so that each one brought in is a gain.
    #[inline]
    fn excess(&self, view: SetView, counts: &Self::Summary) -> (Amount, i64) {
        let extra = (counts.domains() - self.most).max(0);
        let emptiest = counts.iter().flat_map(|(count, domains)| std::iter::repeat_n(count, domains as usize));
        (extra.into(), view.gauge.scale(emptiest.take(extra as usize).sum()))
    }

    #[inline]
    fn is_plainly_met(&self, _: SetView, counts: &Self::Summary, there: Amount, _: Amount, _: bool) -> bool {
        there > 0 || counts.domains() < self.most
    }

    fn is_in_excess(&self, view: SetView, counts: &Self::Summary, place: Place) -> bool {
        let as_full = counts.iter().filter(|&(count, _)| count >= view.amount_in(place));
        place != Place::Outside && as_full.map(|(_, domains)| domains).sum::<i64>() > self.most
    }

    fn objection(&self, _: SetView, Refused { set, domain, .. }: Refused) -> Objection {
        Objection::SetIsElsewhere { set, domain, max: self.most as usize }
    }

    /// The whole set in as many domains as it may use: those that it is in already if they have room, or else others.
    fn regroupings(&self, view: SetView) -> Vec<Regrouping> {
        if view.gauge.members(view.placement, view.set).all(|member| !view.placement.spots[member].active) {
            return Vec::new();
        }
        let (candidates, most) = (self.candidates(view), self.most as usize);
        let held = |it: &Candidate| Reverse(view.amount_in(it.place));
        if most == 1 {
            let best = candidates
                .into_iter()
                .k_smallest_by_key(CHOICES_TRIED, |it| (!it.suits_all, it.shortages, held(it), it.place));
            return best.map(|it| Self::regrouping(view, it.hosts)).collect();
        }
        let room = |it: &Candidate| Reverse(it.room.max(0.0).to_bits());
        let fullest = candidates.iter().sorted_by_key(|it| (held(it), room(it), it.place)).collect_vec();
        let roomiest = candidates.iter().sorted_by_key(|it| (room(it), held(it), it.place)).collect_vec();
        let keeping = |kept: usize| {
            let chosen = fullest.iter().take(kept).chain(&roomiest).unique_by(|it| it.place).take(most);
            chosen.flat_map(|it| it.hosts.iter().copied()).sorted().collect_vec()
        };
        let choices = [most, most - 1, most / 2, 0].into_iter().map(keeping).unique();
        choices.map(|hosts| Self::regrouping(view, hosts)).collect()
    }

    /// The set trades the replica's domain for the host's, or if it may have only one, goes there whole.
    fn companions(&self, view: SetView, replica: ReplicaId, host: HostId) -> Option<Regrouping> {
        let (placement, model) = (view.placement, view.model());
        let place =
            |member: ReplicaId| view.gauge.part(placement, member, placement.spots[member]).map(|(place, _)| place);
        let mut places = vec![Self::place_of(view, host)];
        if self.most > 1 {
            let given_up = place(replica)?;
            places.extend(
                view.gauge.members(placement, view.set).filter_map(place).unique().filter(|&it| it != given_up),
            );
        }
        let is_chosen = |&other: &HostId| Self::is_usable(view, other) && places.contains(&Self::place_of(view, other));
        let is_alone = self.most == 1 && view.gauge.row.label == HOST_LABEL;
        Some(Self::regrouping(view, if is_alone { vec![host] } else { model.hosts.ids().filter(is_chosen).collect() }))
    }

    fn forbids_detours(&self) -> bool {
        true
    }
}
