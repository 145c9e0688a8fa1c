//! Who goes first onto a host that has no room for all of its arrivals until others have left.
//!
//! A move off another such host frees room that is waited for. Were a step that frees nothing of the kind to take
//! its place, the two hosts could deadlock.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Action;
use crate::model::{Amount, HostId, ReplicaId, Table};
use crate::placement::{Placement, Spot};

#[derive(Default)]
pub(super) struct Precedence {
    /// The moves from one tight host to another that have yet to start.
    urgent: FxHashSet<ReplicaId>,
    urgent_by_target: FxHashMap<HostId, usize>,
    /// Whether adds yield to all else.
    adds_last: bool,
}

impl Precedence {
    /// The placement is at its start.
    pub fn new(placement: &Placement, target: &Table<ReplicaId, Spot>, changed: &[ReplicaId], adds_last: bool) -> Self {
        let mut peaks: FxHashMap<HostId, Vec<Amount>> = FxHashMap::default();
        for &replica in changed.iter().filter(|&&replica| target[replica].is_placed()) {
            let host = target[replica].host;
            let peak = peaks.entry(host).or_insert_with(|| placement.load[host].to_vec());
            peak.iter_mut()
                .zip(placement.growth(replica, target[replica]))
                .for_each(|(peak, growth)| *peak += growth.max(0));
        }
        let is_tight = |host: HostId| {
            peaks
                .get(&host)
                .is_some_and(|peak| peak.iter().zip(&placement.model.limit[host]).any(|(peak, limit)| peak > limit))
        };
        let mut precedence = Self { adds_last, ..Self::default() };
        for &replica in changed {
            let (from, to) = (placement.spots[replica].host, target[replica].host);
            if from != to && is_tight(from) && is_tight(to) {
                precedence.urgent.insert(replica);
                *precedence.urgent_by_target.entry(to).or_default() += 1;
            }
        }
        precedence
    }

    pub fn is_empty(&self) -> bool {
        self.urgent.is_empty() && !self.adds_last
    }

    pub fn must_yield(&self, replica: ReplicaId, action: Action, target: HostId) -> bool {
        let is_awaited = || self.urgent_by_target.get(&target).is_some_and(|&waiting| waiting > 0);
        match action {
            Action::Add => self.adds_last || is_awaited(),
            Action::Move { .. } => is_awaited() && !self.urgent.contains(&replica),
            _ => false,
        }
    }

    /// Takes note that a replica has left the host that it was found on.
    pub fn release(&mut self, replica: ReplicaId, target: HostId) {
        if self.urgent.remove(&replica) {
            self.urgent_by_target.entry(target).and_modify(|waiting| *waiting -= 1);
        }
    }
}
