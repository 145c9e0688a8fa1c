//! What stopped replicas from being placed.

use std::cmp::Reverse;

use itertools::{Itertools, izip};

use super::{Need, Placing, Stuck, arrival, has_source, successors};
use crate::model::ReplicaId;
use crate::placement::Spot;
use crate::rules::Tier;
use crate::state::State;
use crate::{Name, Objection, Obstacle};

pub(crate) struct Limit {
    /// The resource that has run out, or else the rule that objects.
    pub name: Name,
    pub obstacle: Obstacle,
}

impl Placing<'_> {
    /// Expects the state that [`Placing::meet`] left.
    pub fn limit(&self, state: &State, needs: &[Need], stuck: &Stuck) -> Limit {
        let placement = &state.placement;
        let limit = |name: &str, obstacle| Limit { name: name.into(), obstacle };
        let Some(&need) = stuck.unmet.first() else {
            let broken_rule = |need: &Need| state.rules.broken_rule(placement, need.replica(), Tier::is_hard);
            let rule = needs.iter().find_map(broken_rule).map_or("state", |kind| placement.model.rule_name(kind.name));
            return limit(rule, Obstacle::BreaksRule { rule: rule.into() });
        };
        let (replica, partition) = (need.replica(), placement.partition_name(need.replica()));
        let tries = match need {
            Need::Host(_) if !has_source(placement, placement.partition(replica)) => {
                return limit("state", Obstacle::NoSource { partition });
            }
            Need::Host(_) if placement.row(replica).pinned && placement.origin(replica).active => {
                return limit("pinned", Obstacle::Pinned { partition });
            }
            Need::Host(_) => self.hosts.iter().map(|&host| arrival(placement, replica, host)).collect_vec(),
            Need::Leader(_) => successors(placement, replica).collect(),
        };
        let (name, nearest_miss) = nearest_miss(state, &tries).unzip();
        let is_beside_others = needs.first().is_some_and(|&first| first != need);
        let obstacle = match need {
            Need::Leader(_) => Obstacle::NoLeader { partition, nearest_miss },
            Need::Host(_) => Obstacle::NoHost { partition, is_beside_others, nearest_miss },
        };
        limit(name.unwrap_or("state"), obstacle)
    }
}

/// The commonest limit among the hosts that the partition could otherwise use, and the host that it misses least.
fn nearest_miss<'a>(state: &'a State, tries: &[(ReplicaId, Spot)]) -> Option<(&'a str, Objection)> {
    let (placement, model) = (&state.placement, state.model());
    let mut misses = Vec::new();
    for &(replica, to) in tries {
        let objectors = state.rules.objectors(placement, replica, to).collect_vec();
        let is_taken = placement.siblings(replica).any(|sibling| placement.spots[sibling].host == to.host);
        let is_off_limits = is_taken || objectors.iter().any(|(kind, ..)| kind.local || kind.host_filter);
        for &(kind, rule, strength) in &objectors {
            let room = izip!(&model.resources, &model.limit[to.host], &placement.load[to.host]);
            let short = room.zip(placement.growth(replica, to)).filter_map(|((name, limit, load), growth)| {
                (kind.tier == Tier::Room && growth > 0 && load + growth > *limit).then_some(name.as_str())
            });
            let limits = short.pad_using(1, |_| model.rule_name(kind.name));
            misses.extend(limits.map(|limit| (is_off_limits, limit, (objectors.len(), strength), rule, replica, to)));
        }
    }
    let all_off_limits = misses.iter().all(|miss| miss.0);
    misses.retain(|miss| miss.0 == all_off_limits);
    let hosts = misses.iter().counts_by(|miss| miss.1);
    let nearest = misses.iter().min_by_key(|&&(_, limit, distance, ..)| (Reverse(hosts[limit]), distance));
    nearest.map(|&(_, limit, _, rule, replica, to)| (limit, rule.objection(placement, replica, to)))
}
