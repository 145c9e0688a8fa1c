//! `skew`: no domain holds much more of a set than the emptiest that could take some.

use std::sync::Arc;

use super::Place;
use super::able::AbleDomains;
use super::per_set::{Holding, Refused, SetRule, SetView};
use crate::model::{Amount, Evenness, HostId, Model, RuleRow};
use crate::rules::Eligibility;
use crate::rules::counting::Histogram;
use crate::{HostState, Objection};

#[derive(Clone)]
pub(super) struct Even {
    evenness: Evenness,
    able: AbleDomains,
    only_arrivals: bool,
}

#[derive(Clone, Default)]
pub(super) struct Distribution {
    /// The domains that may be in excess: all, or else those where a replica has arrived.
    judged: Histogram<Amount>,
    /// The domains that could take more.
    able: Histogram<Amount>,
}

impl Even {
    pub fn new(model: &Model, eligibility: &Arc<Eligibility>, row: &Arc<RuleRow>, evenness: Evenness) -> Self {
        let able = AbleDomains::new(model, eligibility, row, evenness.among);
        Self { evenness, able, only_arrivals: row.evens_only_arrivals(model) }
    }

    /// What the emptiest domain holds. `None` if there is none to compare with.
    #[inline]
    fn least(&self, view: SetView, distribution: &Distribution) -> Option<Amount> {
        match self.able.of(view.model(), view.set).domains {
            domains if domains < self.evenness.expected_domains.into() => Some(0),
            0 => None,
            domains => Some(distribution.able.lowest_of(domains)),
        }
    }
}

impl SetRule for Even {
    type Summary = Distribution;

    #[inline]
    fn shift(&self, view: SetView, distribution: &mut Distribution, place: Place, from: Holding, to: Holding) {
        let Place::Domain(domain) = place else { return };
        let judged = |it: Holding| if self.only_arrivals && it.arrivals == 0 { 0 } else { it.amount };
        distribution.judged.shift(judged(from), judged(to));
        if self.able.of(view.model(), view.set).hosts[domain] > 0 {
            distribution.able.shift(from.amount, to.amount);
        }
    }

    #[inline]
    fn excess(&self, view: SetView, distribution: &Distribution) -> (Amount, i64) {
        let Some(ceiling) = self.least(view, distribution).map(|least| least + self.evenness.skew) else {
            return (0, 0);
        };
        let above = distribution.judged.iter().rev().take_while(|&(amount, _)| amount > ceiling);
        above.fold((0, 0), |(excess, total), (amount, domains)| {
            (excess + Amount::from(domains) * (amount - ceiling), total + domains * view.gauge.weigh(amount - ceiling))
        })
    }

    #[inline]
    fn is_plainly_met(
        &self,
        view: SetView,
        distribution: &Distribution,
        there: Amount,
        adds: Amount,
        leaves: bool,
    ) -> bool {
        let least = self.least(view, distribution);
        least.is_none_or(|least| there + adds <= least + self.evenness.skew && (least == 0 || !leaves))
    }

    fn is_in_excess(&self, view: SetView, distribution: &Distribution, place: Place) -> bool {
        let is_above = |least| view.amount_in(place) > least + self.evenness.skew;
        !matches!(place, Place::Domain(_)) || self.least(view, distribution).is_some_and(is_above)
    }

    fn objection(&self, view: SetView, Refused { set, domain, measure }: Refused) -> Objection {
        let (expected, left) =
            (self.evenness.expected_domains as usize, self.able.of(view.model(), view.set).domains as usize);
        match left < expected {
            true => Objection::ExpectsMoreDomains { domain, set, measure, expected, left },
            false => Objection::Uneven { domain, set, measure, among: self.evenness.among },
        }
    }

    fn follow_host(&mut self, model: &Model, host: HostId, was: HostState) -> bool {
        self.able.follow_host(model, host, was, |hosts, _| hosts > 0)
    }
}
