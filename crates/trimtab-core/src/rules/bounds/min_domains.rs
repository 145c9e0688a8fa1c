//! `min_domains`: a set is in at least so many domains, or else has each replica in its own.

use super::Place;
use super::per_set::{Holding, Refused, SetRule, SetView};
use crate::Objection;
use crate::model::Amount;

#[derive(Clone)]
pub(super) struct MinDomains {
    pub least: Amount,
}

#[derive(Clone, Default)]
pub(super) struct Reach {
    /// Those on hosts without the label too.
    replicas: Amount,
    domains: Amount,
}

impl SetRule for MinDomains {
    type Summary = Reach;

    fn shift(&self, _: SetView, reach: &mut Reach, place: Place, from: Holding, to: Holding) {
        if place != Place::Outside {
            reach.replicas += to.amount - from.amount;
        }
        if let Place::Domain(_) = place {
            reach.domains += Amount::from(to.amount > 0) - Amount::from(from.amount > 0);
        }
    }

    fn excess(&self, view: SetView, reach: &Reach) -> (Amount, i64) {
        let lacking = (reach.replicas.min(self.least) - reach.domains).max(0);
        (lacking, view.gauge.scale(lacking))
    }

    fn is_in_excess(&self, view: SetView, _: &Reach, place: Place) -> bool {
        !matches!(place, Place::Domain(_)) || view.amount_in(place) > 1
    }

    fn objection(&self, _: SetView, Refused { set, domain, measure }: Refused) -> Objection {
        Objection::TooFewDomains { domain, set, count: measure.amount.to_f64() as usize, needed: self.least as usize }
    }
}
