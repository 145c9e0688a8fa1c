//! What a plan leaves undone: the rules that keep each unplaced or stranded replica off the open hosts, and the unmet
//! wishes.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use crate::model::{HostId, PartitionId, ReplicaId};
use crate::rules::{Census, Rule, Tier};
use crate::state::State;
use crate::{Name, Reason, Unplaced, Violation};

pub(super) fn give_reasons(state: &State, unplaced: &mut [Unplaced]) {
    let (placement, model) = (&state.placement, state.model());
    let id = |entry: &Unplaced| model.partition_id(model.workload_id(&entry.workload)?, &entry.partition);
    // Partitions of one size with no replica at all fare alike, and a full cluster may have a great many.
    let kind = |partition: PartitionId| {
        let (row, is_empty) =
            (&model.partitions[partition], placement.spots_of(partition).iter().all(|spot| !spot.is_placed()));
        (row.workload, row.size, (!is_empty || row.lost).then_some(partition))
    };
    let entries = unplaced.iter_mut().filter_map(|entry| Some((id(entry)?, entry)));
    let mut kinds: Vec<_> = entries.into_group_map_by(|&(partition, _)| kind(partition)).into_values().collect();
    kinds.par_iter_mut().for_each(|alike| {
        let reasons = placement.vacancies(alike[0].0).next().map(|replica| reasons(state, replica)).unwrap_or_default();
        alike.iter_mut().for_each(|(_, entry)| entry.reasons.clone_from(&reasons));
    });
}

/// Adds to the first violations of replicas on draining and down hosts what keeps them there.
pub(super) fn say_why_stranded(state: &State, stranded: &[(usize, PartitionId)], violations: &mut [Violation]) {
    const MOST_EXPLAINED: usize = 32;
    const MOST_REASONS: usize = 2;
    let (placement, model) = (&state.placement, state.model());
    let must_leave =
        |&replica: &ReplicaId| state.spot(replica).active && model.state(state.spot(replica).host).must_empty();
    for &(index, partition) in stranded.iter().take(MOST_EXPLAINED) {
        let Some(replica) = placement.replicas(partition).find(must_leave) else { continue };
        let mut reasons = reasons(state, replica);
        // The violation itself says that it is pinned, and then only the cause of that is news.
        reasons.retain(|reason| !model.partitions[partition].pinned || reason.rule == "blocked");
        reasons.sort_by_key(|reason| reason.rule == "distinct_hosts");
        if !reasons.is_empty() {
            let causes =
                reasons.iter().take(MOST_REASONS).map(|reason| format!("{} ({})", reason.message, reason.rule));
            violations[index].message += &format!(", and can't leave: {}", causes.format("; "));
        }
    }
}

/// How many replicas are at odds with each soft rule.
pub(super) fn unmet_wishes(state: &State) -> BTreeMap<Name, usize> {
    let (rules, placement, is_soft) = (&state.rules, &state.placement, |tier| tier == Tier::Soft);
    let offences = rules
        .offenders(placement, is_soft)
        .into_iter()
        .filter_map(|replica| rules.offence(placement, replica, is_soft));
    offences.counts_by(|kind| kind.name).into_iter().map(|(name, count)| (name.into(), count)).collect()
}

fn reasons(state: &State, replica: ReplicaId) -> Vec<Reason> {
    let (placement, model) = (&state.placement, state.model());
    let open: Vec<HostId> = model.hosts.ids().filter(|&host| model.state(host).is_open()).collect();
    let reason = |rule: &str, hosts, message| Reason { rule: rule.into(), hosts, message };
    if let Some(message) = Census::objection(placement, placement.partition(replica)) {
        return vec![reason("state", open.len(), message)];
    }
    if open.is_empty() {
        return vec![reason("state", 0, "no host is open".into())];
    }
    let mut tallies: Vec<(&str, usize, _, &dyn Rule)> = Vec::new();
    for &host in &open {
        let objectors = state.rules.objectors(placement, replica, placement.spot_on(replica, host));
        let objectors: smallvec::SmallVec<[_; 4]> = objectors.collect();
        for (index, &(kind, rule, strength)) in objectors.iter().enumerate() {
            let is_first_of_name = objectors[..index].iter().all(|(earlier, ..)| earlier.name != kind.name);
            let miss = (objectors.len(), strength, host);
            match tallies.iter_mut().find(|(name, ..)| *name == kind.name) {
                None => tallies.push((kind.name, 1, miss, rule)),
                Some((_, hosts, nearest, nearest_rule)) => {
                    *hosts += usize::from(is_first_of_name);
                    if miss < *nearest {
                        (*nearest, *nearest_rule) = (miss, rule);
                    }
                }
            }
        }
    }
    let of_rules = tallies.into_iter().map(|(name, hosts, (.., host), rule)| {
        reason(name, hosts, rule.objection(placement, replica, placement.spot_on(replica, host)))
    });
    let mut reasons: Vec<_> = of_rules.collect();
    for (name, message) in state.rules.verdicts(placement, placement.row(replica).workload) {
        reasons.retain(|reason| reason.rule != name);
        reasons.push(reason(name, open.len(), message));
    }
    if reasons.is_empty() {
        reasons.push(reason("order", open.len(), "a host has room, but no safe order of steps was found".into()));
    }
    reasons.sort_by(|left, right| (right.hosts, &left.rule).cmp(&(left.hosts, &right.rule)));
    reasons
}
