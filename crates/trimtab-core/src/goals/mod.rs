//! What a plan strives for beyond the hard rules: the goals, and the ranking of hosts.

mod balance;
mod cost;
mod ranking;
mod shares;

pub(crate) use balance::{Band, Bands, epsilon};
use cost::MovePrices;
pub(crate) use cost::Movers;
pub(crate) use ranking::{Rank, Ranking};
pub(crate) use shares::{balanced_resources, compared_resources, peer_sets, shares, used_by, weights};

use crate::Goal;
use crate::model::{Amount, HostId, Model, ReplicaId, Table};
use crate::placement::{Placement, Spot};

/// Keeps the distance from the goal up to date. Each host adds its own part, whatever the others carry.
#[derive(Clone)]
pub(crate) struct GoalTracker {
    track_goal: Objective,
    parts: Table<HostId, i128>,
    distance: i128,
}

#[derive(Clone)]
enum Objective {
    Balance(std::sync::Arc<Bands>),
    Pack,
    Cost(MovePrices),
    Nothing,
}

impl GoalTracker {
    pub fn new(placement: &Placement) -> Self {
        let track_goal = match placement.model.policy.goal {
            Goal::Balance => Objective::Balance(Bands::new(placement).into()),
            Goal::Pack => Objective::Pack,
            Goal::Cost => Objective::Cost(MovePrices::new(placement)),
            Goal::Fit => Objective::Nothing,
        };
        let distance = if let Objective::Cost(move_prices) = &track_goal { move_prices.total(placement) } else { 0 };
        let mut goal_tracker = Self { track_goal, distance, ..Self::idle(placement) };
        placement.model.hosts.ids().for_each(|host| goal_tracker.refresh(placement, host));
        goal_tracker
    }

    /// A goal tracker that reads 0, for as long as the goal's targets are unknown or beside the point.
    pub fn idle(placement: &Placement) -> Self {
        Self { track_goal: Objective::Nothing, parts: Table::filled(placement.model.hosts.len(), 0), distance: 0 }
    }

    /// Catches up with changes that it was not told of, and keeps its targets.
    pub fn catch_up(&mut self, placement: &Placement) {
        match self.track_goal {
            Objective::Cost(_) => *self = Self::new(placement),
            _ => placement.model.hosts.ids().for_each(|host| self.refresh(placement, host)),
        }
    }

    #[inline]
    pub fn refresh(&mut self, placement: &Placement, host: HostId) {
        let part = match &self.track_goal {
            Objective::Balance(bands) => bands.distance(host, &placement.load[host]),
            Objective::Pack if placement.residents(host).is_empty() => 0,
            Objective::Pack => placement.model.hosts[host].cost.0,
            Objective::Cost(_) => placement.model.price_of_load(host, &placement.load[host]).iter().sum(),
            Objective::Nothing => return,
        };
        self.distance += part - std::mem::replace(&mut self.parts[host], part);
    }

    /// Follows a replica that has come to a spot (`sign` 1), or left it (-1).
    #[inline]
    pub fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) {
        self.refresh(placement, spot.host);
        if let Objective::Cost(move_prices) = &mut self.track_goal {
            self.distance += move_prices.count(placement, replica, spot, sign);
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
        match &self.track_goal {
            Objective::Balance(bands) => bands.least_distance(placement, to_come),
            // More load may leave less room stranded.
            Objective::Cost(move_prices) if !placement.model.price_table.stranded.is_empty() => {
                move_prices.total(placement)
            }
            Objective::Pack | Objective::Cost(_) | Objective::Nothing => self.distance,
        }
    }

    /// The least gain in distance that is worth a move.
    pub fn epsilon(&self, model: &Model) -> i128 {
        if self.bands().is_some() { (balance::epsilon(model) * balance::PRECISION) as i128 } else { 0 }
    }

    pub fn bands(&self) -> Option<&std::sync::Arc<Bands>> {
        if let Objective::Balance(bands) = &self.track_goal { Some(bands) } else { None }
    }
}
