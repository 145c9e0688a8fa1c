//! Evens out the devices within each host. Hosts' loads don't change by it, so it comes after the goal.

mod departures;

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::heuristic::ordered;
use crate::goals::epsilon;
use crate::measures::{fair_shares, peer_slots};
use crate::model::{DeviceSet, Model, ReplicaId, SlotId, to_f64};
use crate::placement::Spot;
use crate::state::{Mark, State};
use crate::{Goal, Options};

/// Replicas trade devices only where there are no more than so many, since every pair is weighed.
const MOST_SWAPPED: usize = 128;
/// Each replica is weighed against so many of the emptiest devices.
const EMPTIEST: usize = 3;

/// A replica on one of the devices that are compared, by its index among them.
#[derive(Clone, Copy)]
struct Resident {
    replica: ReplicaId,
    peer: usize,
    size: f64,
    /// It is on its way here anyway, so another device takes no further step.
    is_free: bool,
}

/// One or two replicas, each with the device that it goes to.
type Change = SmallVec<[(Resident, usize); 2]>;

/// Moves replicas between the devices of their hosts, within the state's allowance. With `only_free`, it changes only
/// which replicas leave a host, and where those go that the plan moves or adds.
pub(super) fn level(state: &mut State, options: &Options, only_free: bool) {
    let model = state.placement.model.clone();
    // Evenness cuts up the large gaps, which what is unplaced may be waiting for.
    if !model.has_devices() || model.policy.goal != Goal::Balance || options.ignores_goal || state.lacks_replicas() {
        return;
    }
    let all_peers =
        || model.hosts.ids().take_while(|_| !options.should_stop()).flat_map(|host| peer_slots(&model, host));
    let changes = state.changes_since(Mark::START).into_iter();
    let departed =
        changes.filter(|&(it, origin)| origin.active && state.spot(it).active && state.spot(it).host != origin.host);
    let departed = departed.map(|(replica, origin)| (origin.host, replica)).into_group_map();
    for peers in all_peers().filter(|_| only_free && !options.repair_only) {
        if let Some(departed) = departed.get(&model.devices.slots[peers[0]].host) {
            Peers::new(state, &peers).trade_departures(state, departed);
        }
    }
    for peers in all_peers() {
        let devices = Peers::new(state, &peers);
        let mut residents = devices.residents(state);
        residents.retain(|resident| resident.is_free || !only_free);
        while devices.improve(state, &mut residents) {}
    }
}

/// The devices of one host that have one resource.
struct Peers<'a> {
    slots: &'a [SlotId],
    /// What each would carry at the mean.
    dues: Vec<f64>,
    tolerance: f64,
    /// The least gain that is worth a move, unless it brings all within tolerance.
    epsilon: f64,
}

impl<'a> Peers<'a> {
    fn new(state: &State, slots: &'a [SlotId]) -> Self {
        let model = state.model();
        let dues = fair_shares(model, slots, |slot| state.placement.devices.slots[slot].used);
        Self { slots, dues, tolerance: model.policy.tolerance, epsilon: epsilon(model) }
    }

    /// Which of these devices a spot is on, and how much it takes there.
    fn share_of(&self, model: &Model, spot: Spot) -> Option<(usize, f64)> {
        let mut shares = model.shares(spot.host, spot.devices, spot.size);
        shares.find_map(|(slot, size)| Some((self.slots.binary_search(&slot).ok()?, to_f64(size))))
    }
    fn residents(&self, state: &State) -> Vec<Resident> {
        let (placement, model) = (&state.placement, state.model());
        let resident = |&replica: &ReplicaId| {
            let spot = placement.spots[replica];
            let (peer, size) = self.share_of(model, spot)?;
            let is_free = !placement.origin(replica).is_placed() || placement.has_moved(replica, spot);
            let may_go = spot.active && spot.devices.len() == 1 && (is_free || placement.may_change_devices(replica));
            may_go.then_some(Resident { replica, peer, size, is_free })
        };
        placement.residents(model.devices.slots[self.slots[0]].host).iter().sorted().filter_map(resident).collect()
    }

    /// The square of how far a device is outside the tolerance with some load.
    fn miss(&self, peer: usize, load: f64) -> f64 {
        ((load / self.dues[peer] - 1.0).abs() - self.tolerance - 1e-9).max(0.0).powi(2)
    }

    /// Makes the most gainful change that the rules allow: a free one, else a move, else a swap.
    fn improve(&self, state: &mut State, residents: &mut Vec<Resident>) -> bool {
        let loads = self.slots.iter().map(|&slot| to_f64(state.placement.devices.slots[slot].used)).collect_vec();
        let misses = loads.iter().enumerate().map(|(peer, &load)| self.miss(peer, load)).collect_vec();
        let distance: f64 = misses.iter().sum();
        if distance <= 0.0 {
            return false;
        }
        let weigh = |change: Change| {
            let ((first, to), back) = (change[0], change.get(1).map_or(0.0, |(other, _)| other.size));
            let (from, flow) = (first.peer, first.size - back);
            let gain =
                misses[from] + misses[to] - self.miss(from, loads[from] - flow) - self.miss(to, loads[to] + flow);
            let paid = change.iter().filter(|(resident, _)| !resident.is_free).count();
            let is_worthwhile = gain > self.epsilon * paid.max(1) as f64 || gain >= distance * (1.0 - 1e-9);
            let rank = (paid, ordered(-gain as f32), ordered((first.size + back) as f32), first.replica);
            (from != to && is_worthwhile).then_some((rank, change))
        };
        let emptiest =
            (0..loads.len()).k_smallest_by_key(EMPTIEST, |&it| (ordered((loads[it] / self.dues[it]) as f32), it));
        let moves = residents.iter().copied().cartesian_product(emptiest.collect_vec()).map(|leg| smallvec![leg]);
        let pairs = residents.iter().copied().filter(|_| residents.len() <= MOST_SWAPPED).array_combinations();
        let swaps = pairs.map(|[one, other]| smallvec![(one, other.peer), (other, one.peer)]);
        let Some((_, change)) = moves.chain(swaps).filter_map(weigh).min_by_key(|&(rank, _)| rank) else {
            return false;
        };
        let is_made = self.make(state, &change);
        residents.retain_mut(|resident| {
            let leg = change.iter().find(|(moved, _)| moved.replica == resident.replica);
            leg.into_iter().for_each(|&(_, to)| (resident.peer, resident.is_free) = (to, true));
            is_made || leg.is_none()
        });
        true
    }

    fn make(&self, state: &mut State, change: &Change) -> bool {
        let (mark, before) = (state.mark(), state.score());
        let spot = |&(resident, to): &(Resident, usize)| {
            let devices = DeviceSet::only(state.model().devices.slots[self.slots[to]].device);
            (resident.replica, Spot { devices, ..state.spot(resident.replica) })
        };
        let spots: SmallVec<[_; 2]> = change.iter().map(spot).collect();
        // A copy needs its room before the old one goes, so in a swap one of the two must fit at once.
        let fits_now =
            |&(replica, to): &(ReplicaId, Spot)| state.rules.penalty(&state.placement, replica, to).is_some();
        let can_start = spots.iter().any(fits_now) || spots.iter().all(|it| !state.placement.origin(it.0).is_placed());
        state.set_all(&spots);
        let after = state.score();
        let is_allowed = can_start && after.is_feasible() && after.rules() <= before.rules();
        if !is_allowed {
            state.rollback(mark);
        }
        is_allowed
    }
}
