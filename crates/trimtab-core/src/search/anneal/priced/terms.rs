//! What each lane of the priced state measures: a resource, or the room that a host has stranded.

use crate::HostState;
use crate::model::{Amount, HostId, Model, ONE, StrandedRow, UNLIMITED, to_f64};
use crate::placement::Placement;

/// The most terms that the priced state tracks. The state still guards the limits of any others, and judges the result.
pub(super) const MOST: usize = 32;
/// So far below a hinge that no load reaches it.
pub(super) const FAR_BELOW: f32 = -1e18;

pub(super) struct Term {
    measure: Measure,
    /// One over what an average replica adds, so that lanes are alike in scale.
    per_amount: f64,
    /// For each unit of the lane.
    pub price: f32,
}

enum Measure {
    /// With its column among the targets, if it has a price.
    Resource(usize, Option<usize>),
    Stranded(StrandedRow),
}

/// The terms that have a price, the dearest first, and then the resources that only have a limit.
pub(super) fn of(placement: &Placement) -> Vec<Term> {
    let model = &placement.model;
    let replicas = placement.spots.iter().filter(|spot| spot.is_placed()).count() as f64;
    let used = |resource: usize| to_f64(model.hosts.ids().map(|host| placement.load[host][resource]).sum());
    let term = |measure, used: f64, price: f64| {
        let mean = used / replicas;
        (used > 0.0).then(|| Term {
            measure,
            per_amount: 1.0 / mean,
            price: (price * mean / to_f64(ONE)).min(1e18) as f32,
        })
    };
    let resources = (0..model.resources.len()).filter_map(|resource| {
        let column = model.price_table.over_target.iter().position(|&(priced, _)| priced == resource);
        let is_limited = model.hosts.ids().any(|host| model.limit[host][resource] < UNLIMITED);
        let price = column.map_or(0.0, |column| model.price_table.over_target[column].1);
        term(Measure::Resource(resource, column), used(resource), price).filter(|_| is_limited || price > 0.0)
    });
    let stranded = model.price_table.stranded.iter().filter_map(|&row| {
        term(Measure::Stranded(row), (used(row.needs) + row.ratio * used(row.free)) / 2.0, row.price)
    });
    let mut terms: Vec<_> = resources.chain(stranded).collect();
    terms.sort_by(|left, right| right.price.total_cmp(&left.price));
    terms.truncate(MOST);
    terms
}

impl Term {
    /// What a replica that uses so much of each resource adds.
    pub fn size(&self, uses: impl Fn(usize) -> Amount) -> f32 {
        self.scaled(match self.measure {
            Measure::Resource(resource, _) => to_f64(uses(resource)),
            Measure::Stranded(row) => to_f64(uses(row.needs)) - row.ratio * to_f64(uses(row.free)),
        })
    }

    /// How far a host is beyond the point at which the price begins.
    pub fn over(&self, model: &Model, host: HostId, load: &[Amount]) -> f32 {
        match self.measure {
            _ if model.state(host) == HostState::Down => FAR_BELOW,
            Measure::Resource(_, None) => FAR_BELOW,
            Measure::Resource(resource, Some(column)) => {
                self.scaled(to_f64(load[resource] - model.price_table.targets[host][column]))
            }
            Measure::Stranded(row) => self.scaled(row.lack(&model.limit[host], load)),
        }
    }

    /// The resource whose limit it tracks.
    pub fn resource(&self) -> Option<usize> {
        if let Measure::Resource(resource, _) = self.measure { Some(resource) } else { None }
    }

    pub fn scaled(&self, amount: f64) -> f32 {
        ((amount * self.per_amount) as f32).max(FAR_BELOW)
    }
}
