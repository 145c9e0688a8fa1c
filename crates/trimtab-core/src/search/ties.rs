//! The last phase: among hosts that score the same, the ranking decides.

use super::Search;
use super::exact::score_in_practice;
use crate::model::HostId;
use crate::state::Mark;

/// With more pairs of a changed replica and a host, ties stay as the search left them.
const MOST_PAIRS: usize = 20_000;

impl Search<'_> {
    /// Moves each arrival to a better-ranked host, where nothing else tells the two apart.
    pub(super) fn break_ties(&mut self) {
        let arrivals = self.state.changes_since(Mark::START);
        if arrivals.len() * self.host_picker.open.len() > MOST_PAIRS {
            return;
        }
        let (start, score) = (self.state.mark(), self.state.score());
        let mut in_practice = None;
        for (replica, _) in arrivals {
            let (spot, placement) = (self.state.spot(replica), &self.state.placement);
            let partition = placement.partition(replica);
            if !spot.active || placement.native(partition, spot.host).is_some() {
                continue;
            }
            let rank = |host| self.host_picker.rank(placement, replica, host);
            let is_better =
                |&host: &HostId| rank(host) < rank(spot.host) && placement.native(partition, host).is_none();
            let mut hosts: Vec<_> = self.host_picker.open.iter().copied().filter(is_better).collect();
            hosts.sort_by_cached_key(|&host| rank(host));
            let ties = |&host: &HostId| self.state.score_after(|state| state.set(replica, spot.on(host))) == score;
            if let Some(host) = hosts.into_iter().find(ties) {
                in_practice.get_or_insert_with(|| score_in_practice(self.state));
                self.state.set(replica, spot.on(host));
            }
        }
        // Hosts that tie in the score may differ in the detours that they take.
        if let Some(Some(before)) = in_practice
            && score_in_practice(self.state).is_none_or(|after| after > before)
        {
            self.state.rollback(start);
        }
    }
}
