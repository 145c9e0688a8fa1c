//! `cost`: what the moves so far add to the sum. What each host's load adds is the goal tracker's own affair.

use crate::model::{Amount, ReplicaId, Table, WorkloadId};
use crate::placement::{Placement, Spot};

/// The price of every replica's move from where it was found.
#[derive(Clone)]
pub(super) struct MovePrices {
    sum: Amount,
    movers: Movers,
}

impl MovePrices {
    pub fn new(placement: &Placement) -> Self {
        let mut move_prices = Self { sum: 0, movers: Movers::new(placement.model.workloads.len()) };
        placement.spots.entries().for_each(|(replica, &spot)| _ = move_prices.count(placement, replica, spot, 1));
        move_prices
    }

    pub fn total(&self, placement: &Placement) -> Amount {
        self.sum + placement.model.price_of_busiest(self.movers.most())
    }

    /// Counts a replica in (`sign` 1) or out (-1), and returns the change in the total.
    pub fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Amount {
        if !placement.has_moved(replica, spot) {
            return 0;
        }
        let before = self.total(placement);
        let prices =
            placement.model.price_of_move(placement.partition(replica), placement.origin(replica).host, spot.host);
        self.sum += Amount::from(sign) * prices.iter().sum::<Amount>();
        self.movers.count(placement.row(replica).workload, sign > 0);
        self.total(placement) - before
    }
}

/// How many replicas of each workload have moved.
#[derive(Clone)]
pub(crate) struct Movers {
    moves: Table<WorkloadId, u32>,
    /// How many workloads have at least one move, at least two, and so on while any has.
    at_least: Vec<u32>,
}

impl Movers {
    pub fn new(workloads: usize) -> Self {
        Self { moves: Table::filled(workloads, 0), at_least: Vec::new() }
    }

    /// The most moves in one workload.
    #[inline]
    pub fn most(&self) -> usize {
        self.at_least.len()
    }

    /// Counts one move more, or one less.
    #[inline]
    pub fn count(&mut self, workload: WorkloadId, is_more: bool) {
        let moves = &mut self.moves[workload];
        if is_more {
            match self.at_least.get_mut(*moves as usize) {
                Some(workloads) => *workloads += 1,
                None => self.at_least.push(1),
            }
            *moves += 1;
        } else {
            *moves -= 1;
            self.at_least[*moves as usize] -= 1;
            self.at_least.pop_if(|workloads| *workloads == 0);
        }
    }
}
