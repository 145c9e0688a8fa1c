//! What a plan strives for beyond the hard rules: the soft rules that stand alone, the goals, and the ranking.

mod balance;
mod cost;
pub(crate) mod prefer;
mod ranking;
pub(crate) mod retiring;
mod shares;

pub(crate) use balance::{Band, Bands, trifle};
use cost::Fares;
pub(crate) use cost::Movers;
pub(crate) use ranking::{Rank, Ranking};
pub(crate) use shares::{balanced_resources, compared_resources, peer_sets, shares, used_by, weights};

use crate::Goal;
use crate::model::{Amount, HostId, Model, ReplicaId, Table};
use crate::state::{Placement, Spot};

/// Keeps the distance from the goal up to date. Each host adds its own part, whatever the others carry.
#[derive(Clone)]
pub(crate) struct Gauge {
    aim: Aim,
    parts: Table<HostId, i128>,
    distance: i128,
}

#[derive(Clone)]
enum Aim {
    Balance(std::sync::Arc<Bands>),
    Pack,
    Cost(Fares),
    Nothing,
}

impl Gauge {
    pub fn new(placement: &Placement) -> Self {
        let aim = match placement.model.policy.goal {
            Goal::Balance => Aim::Balance(Bands::new(placement).into()),
            Goal::Pack => Aim::Pack,
            Goal::Cost => Aim::Cost(Fares::new(placement)),
            Goal::Fit => Aim::Nothing,
        };
        let distance = if let Aim::Cost(fares) = &aim { fares.total(placement) } else { 0 };
        let mut gauge = Self { aim, distance, ..Self::idle(placement) };
        placement.model.hosts.ids().for_each(|host| gauge.refresh(placement, host));
        gauge
    }

    /// A gauge that reads 0, for as long as the goal's targets are unknown or beside the point.
    pub fn idle(placement: &Placement) -> Self {
        Self { aim: Aim::Nothing, parts: Table::filled(placement.model.hosts.len(), 0), distance: 0 }
    }

    #[inline]
    pub fn refresh(&mut self, placement: &Placement, host: HostId) {
        let part = match &self.aim {
            Aim::Balance(bands) => bands.distance(host, &placement.load[host]),
            Aim::Pack if placement.residents(host).is_empty() => 0,
            Aim::Pack => placement.model.hosts[host].cost.0,
            Aim::Cost(_) => placement.model.price_of_load(host, &placement.load[host]).iter().sum(),
            Aim::Nothing => return,
        };
        self.distance += part - std::mem::replace(&mut self.parts[host], part);
    }

    /// Follows a replica that has come to a spot (`sign` 1), or left it (-1).
    #[inline]
    pub fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) {
        self.refresh(placement, spot.host);
        if let Aim::Cost(fares) = &mut self.aim {
            self.distance += fares.count(placement, replica, spot, sign);
        }
    }

    #[inline]
    pub fn distance(&self) -> i128 {
        self.distance
    }

    /// What one host adds to the distance.
    pub fn part(&self, host: HostId) -> i128 {
        self.parts[host]
    }

    /// No more than the distance once `to_come`, an amount of each resource, has been placed as well.
    pub fn least_distance(&self, placement: &Placement, to_come: &[Amount]) -> i128 {
        match &self.aim {
            Aim::Balance(bands) => bands.least_distance(placement, to_come),
            // More load may leave less room stranded.
            Aim::Cost(fares) if !placement.model.tariff.stranded.is_empty() => fares.total(placement),
            Aim::Pack | Aim::Cost(_) | Aim::Nothing => self.distance,
        }
    }

    /// The least gain in distance that is worth a move.
    pub fn trifle(&self, model: &Model) -> i128 {
        if self.bands().is_some() { (balance::trifle(model) * balance::PRECISION) as i128 } else { 0 }
    }

    pub fn bands(&self) -> Option<&std::sync::Arc<Bands>> {
        if let Aim::Balance(bands) = &self.aim { Some(bands) } else { None }
    }
}
