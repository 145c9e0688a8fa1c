//! What stopped a placing, in words.

use std::cmp::Reverse;

use itertools::{Itertools, izip};

use super::{Need, Placing, Stuck, arrival, has_source, heirs};
use crate::Name;
use crate::model::ReplicaId;
use crate::rules::Tier;
use crate::state::{Spot, State};

pub(crate) struct Obstacle {
    /// The resource that has run out, or else the rule that objects.
    pub limit: Name,
    pub message: String,
}

impl Placing<'_> {
    /// Expects the state that [`Placing::meet`] left.
    pub fn obstacle(&self, state: &State, needs: &[Need], stuck: &Stuck) -> Obstacle {
        let placement = &state.placement;
        let title = |replica| placement.model.title(placement.partition(replica));
        let obstacle = |limit: &str, message| Obstacle { limit: limit.into(), message };
        let Some(&need) = stuck.unmet.first() else {
            let offence = |need: &Need| state.rules.offence(placement, need.replica(), Tier::is_hard);
            let rule = needs.iter().find_map(offence).map_or("state", |kind| kind.name);
            return obstacle(rule, format!("there is room, but not without breaking the rule `{rule}`"));
        };
        let (replica, partition) = (need.replica(), placement.partition(need.replica()));
        let tries = match need {
            Need::Host(_) if !has_source(placement, partition) => {
                return obstacle("state", format!("{} would have no live replica to copy", title(replica)));
            }
            Need::Host(_) if placement.row(replica).pinned && placement.origin(replica).active => {
                return obstacle("pinned", format!("{} is pinned", title(replica)));
            }
            Need::Host(_) => self.hosts.iter().map(|&host| arrival(placement, replica, host)).collect_vec(),
            Need::Leader(_) => heirs(placement, replica).collect(),
        };
        let trouble = match need {
            Need::Leader(_) => "could have no leader",
            Need::Host(_) if needs.first().is_none_or(|&first| first == need) => "fits nowhere",
            Need::Host(_) => "fits nowhere beside the others",
        };
        match nearest_miss(state, &tries) {
            Some(miss) => Obstacle { message: format!("{} {trouble}: {}", title(replica), miss.message), ..miss },
            None => obstacle("state", format!("{} {trouble}: no other host is open", title(replica))),
        }
    }
}

/// The commonest limit among the hosts that the partition could otherwise use, and the host that it misses least.
fn nearest_miss(state: &State, tries: &[(ReplicaId, Spot)]) -> Option<Obstacle> {
    let (placement, model) = (&state.placement, state.model());
    let mut misses = Vec::new();
    for &(replica, to) in tries {
        let objectors = state.rules.objectors(placement, replica, to).collect_vec();
        let is_taken = placement.siblings(replica).any(|sibling| placement.spots[sibling].host == to.host);
        let is_off_limits = is_taken || objectors.iter().any(|(kind, ..)| kind.local || kind.fence);
        for &(kind, rule, strength) in &objectors {
            let room = izip!(&model.resources, &model.limit[to.host], &placement.load[to.host]);
            let short = room.zip(placement.growth(replica, to)).filter_map(|((name, limit, load), growth)| {
                (kind.tier == Tier::Room && growth > 0 && load + growth > *limit).then_some(name.as_str())
            });
            let limits = short.pad_using(1, |_| kind.name);
            misses.extend(limits.map(|limit| (is_off_limits, limit, (objectors.len(), strength), rule, replica, to)));
        }
    }
    let all_off_limits = misses.iter().all(|miss| miss.0);
    misses.retain(|miss| miss.0 == all_off_limits);
    let hosts = misses.iter().counts_by(|miss| miss.1);
    let nearest = misses.iter().min_by_key(|&&(_, limit, distance, ..)| (Reverse(hosts[limit]), distance));
    nearest.map(|&(_, limit, _, rule, replica, to)| Obstacle {
        limit: limit.into(),
        message: rule.objection(placement, replica, to),
    })
}
