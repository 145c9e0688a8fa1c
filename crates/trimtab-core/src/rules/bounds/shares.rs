//! `shares`: a set is divided among domains by their weights, to within one replica.
//!
//! The shares are of the whole set, missing replicas included. So a set that is half placed is in breach only if the
//! rest could not put it right.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Place;
use super::per_set::{Holding, Refused, SetRule, SetView};
use crate::model::{Amount, Bound, DomainId, HostId, Model, RuleRow, SetId};
use crate::{HostState, Objection};

#[derive(Clone)]
pub(super) struct Shares {
    row: Arc<RuleRow>,
    /// Those of the domains that have a host which replicas may stay on.
    weights: Vec<(DomainId, Amount)>,
    /// What each set comes to once it is all placed, and its largest replica.
    wanted: Arc<FxHashMap<SetId, (Amount, Amount)>>,
}

/// What each place has of a set, where that is anything.
#[derive(Clone, Default)]
pub(super) struct Division(SmallVec<[(Place, Amount); 3]>);

/// The least and the most that each domain may have.
struct Ranges {
    whole: Amount,
    slack: Amount,
    total_weight: Amount,
    missing: Amount,
}

impl Ranges {
    fn of(&self, weight: Amount) -> (Amount, Amount) {
        let due = self.whole.saturating_mul(weight);
        let (floor, ceiling) =
            (due / self.total_weight, due / self.total_weight + Amount::from(due % self.total_weight > 0));
        if weight == 0 { (0, 0) } else { ((floor - self.slack + 1).max(0), ceiling + self.slack - 1) }
    }
}

fn weights(model: &Model, row: &RuleRow) -> Vec<(DomainId, Amount)> {
    let Bound::Shares(weights) = &row.bound else { return Vec::new() };
    let mut is_standing = vec![false; model.labels[row.label].values.len()];
    let standing = model.hosts.ids().filter(|&host| !model.state(host).must_empty() && row.selection.covers(host));
    standing.filter_map(|host| model.domain(row.label, host)).for_each(|domain| is_standing[domain.0 as usize] = true);
    weights.iter().copied().filter(|&(domain, weight)| weight > 0 && is_standing[domain.0 as usize]).collect()
}

impl Shares {
    pub fn new(model: &Model, row: &Arc<RuleRow>) -> Self {
        let wanted = row.selection.all_sets(model).into_iter().map(|set| {
            let sums = row.selection.wanted_in(model, set).fold((0, 1), |(sum, largest): (Amount, Amount), wanted| {
                let (partition, leads, count) = wanted;
                let amount = row.amount(model, partition, model.partitions[partition].size, leads);
                (sum + amount * Amount::from(count), largest.max(amount))
            });
            (set, sums)
        });
        Self { row: row.clone(), weights: weights(model, row), wanted: Arc::new(wanted.collect()) }
    }

    fn weight(&self, place: Place) -> Option<Amount> {
        let Place::Domain(domain) = place else { return None };
        Some(self.weights.binary_search_by_key(&domain, |it| it.0).map_or(0, |index| self.weights[index].1))
    }

    fn ranges(&self, set: SetId, division: &Division) -> Option<Ranges> {
        let (wanted, slack) = self.wanted[&set];
        let missing = (wanted - division.0.iter().map(|it| it.1).sum::<Amount>()).max(0);
        let measured: Amount = division.0.iter().filter(|it| matches!(it.0, Place::Domain(_))).map(|it| it.1).sum();
        let total_weight = self.weights.iter().map(|it| it.1).sum();
        (total_weight > 0).then_some(Ranges { whole: measured + missing, slack, total_weight, missing })
    }

    /// What the domains lack of their least, beyond what the missing replicas could bring.
    fn shortfall(&self, ranges: &Ranges, division: &Division) -> Amount {
        let amount = |domain| division.0.iter().find(|it| it.0 == Place::Domain(domain)).map_or(0, |it| it.1);
        let lacks = self.weights.iter().map(|&(domain, weight)| (ranges.of(weight).0 - amount(domain)).max(0));
        (lacks.sum::<Amount>() - ranges.missing).max(0)
    }
}

impl SetRule for Shares {
    type Summary = Division;

    fn shift(&self, _: SetView, division: &mut Division, place: Place, _: Holding, to: Holding) {
        division.0.retain(|it| it.0 != place);
        division.0.extend((to.amount > 0).then_some((place, to.amount)));
    }

    fn excess(&self, view: SetView, division: &Division) -> (Amount, i64) {
        let Some(ranges) = self.ranges(view.set, division) else { return (0, 0) };
        let above =
            division.0.iter().filter_map(|&(place, amount)| Some((amount - ranges.of(self.weight(place)?).1).max(0)));
        let shortfall = self.shortfall(&ranges, division);
        let total = above.clone().map(|excess| view.gauge.weigh(excess)).sum::<i64>() + view.gauge.scale(shortfall);
        (above.sum::<Amount>() + shortfall, total)
    }

    fn is_in_excess(&self, view: SetView, division: &Division, place: Place) -> bool {
        self.ranges(view.set, division).zip(self.weight(place)).is_some_and(|(ranges, weight)| {
            let (least, most) = ranges.of(weight);
            view.amount_in(place) > if self.shortfall(&ranges, division) > 0 { least } else { most }
        })
    }

    fn objection(&self, _: SetView, Refused { set, domain, measure }: Refused) -> Objection {
        Objection::HasItsShare { domain, set, measure }
    }

    fn follow_host(&mut self, model: &Model, _: HostId, _: HostState) -> bool {
        self.weights == weights(model, &self.row)
    }
}
