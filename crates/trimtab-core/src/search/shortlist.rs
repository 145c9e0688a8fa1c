//! Which replicas are worth the annealer's time. On a crowded host most are too small to earn their move, and
//! leaving them out makes every trial a likelier one.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;

use super::Search;
use super::heuristic::ordered;
use crate::goals::Bands;
use crate::model::{HostId, Id, ReplicaId, Table, to_f64};
use crate::state::Mark;

/// How many of the best are kept on a host that is within its band.
const BEST_KEPT: usize = 16;
/// One in so many of the others is kept too, for when a small one is just what is needed.
const OTHERS_PER_KEPT: usize = 16;

impl Search<'_> {
    /// The replicas that shift the most load for their cost on each host, and all that may lead or have moved.
    pub(super) fn shortlist(&self, bands: &Bands, peers: &[HostId]) -> FixedBitSet {
        let placement = &self.state.placement;
        let worth = |replica| match placement.workload(replica).leader {
            Some(_) => None,
            None => {
                let cost = to_f64(placement.model.cost_of_moving(placement.partition(replica)).max(1));
                Some(ordered(self.host_picker.heuristic.bulk(placement, replica) / cost as f32))
            }
        };
        let mut worths: Table<ReplicaId, Option<i32>> = placement.spots.ids().map(worth).collect();
        self.state.changes_since(Mark::START).into_iter().for_each(|(replica, _)| worths[replica] = None);
        let mut kept = FixedBitSet::with_capacity(worths.len());
        kept.insert_range(..);
        for &host in peers {
            let residents = placement.residents(host).iter();
            let mut ranked: Vec<_> =
                residents.filter_map(|&replica| Some((Reverse(worths[replica]?), replica))).collect();
            ranked.sort_unstable();
            let to_shed = |&resource: &usize| {
                1.0 - to_f64(bands.band(host, resource).high) / to_f64(placement.load[host][resource].max(1))
            };
            let share_to_shed = bands.resources.iter().map(to_shed).fold(0.0, f64::max);
            let others = ranked.iter().skip(BEST_KEPT + (share_to_shed * ranked.len() as f64) as usize);
            for (_, (_, replica)) in others.enumerate().filter(|(rank, _)| (rank + 1) % OTHERS_PER_KEPT != 0) {
                kept.remove(replica.index());
            }
        }
        kept
    }
}
