//! What a plan leaves undone: the rules that keep each unplaced or stranded replica off the open hosts, and the broken
//! soft rules.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use crate::model::{HostId, PartitionId, ReplicaId, RuleName};
use crate::rules::{ReplicaCounts, Rule, Tier};
use crate::state::State;
use crate::{Cause, Name, Objection, Reason, Unplaced, Violation};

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
    let must_leave = |&replica: &ReplicaId| placement.must_leave(replica);
    let is_cause_of_pin =
        |rule: &Name| rule == "blocked" || model.written_rules.iter().any(|it| it.pinned && it.name == *rule);
    for &(index, partition) in stranded.iter().take(MOST_EXPLAINED) {
        let Some(replica) = placement.replicas(partition).find(must_leave) else { continue };
        let mut reasons = reasons(state, replica);
        // The violation itself says that it is pinned, and then only the cause of that is news.
        reasons.retain(|reason| !model.partitions[partition].pinned || is_cause_of_pin(&reason.rule));
        reasons.sort_by_key(|reason| reason.rule == "distinct_hosts");
        reasons.truncate(MOST_REASONS);
        if let Cause::MustLeave { blockers, .. } = &mut violations[index].cause {
            *blockers = reasons;
        }
    }
}

/// How many replicas are at odds with each soft rule.
pub(super) fn unmet_wishes(state: &State) -> BTreeMap<Name, usize> {
    let (rules, placement, is_soft) = (&state.rules, &state.placement, |tier| tier == Tier::Soft);
    let broken_by =
        |replica| rules.broken_rules(placement, replica, |kind| is_soft(kind.tier)).map(|it| it.name).unique();
    let counts = rules.violators(placement, is_soft).into_iter().flat_map(broken_by).counts();
    // A `min` may be unmet with every replica needed where it is.
    let broken = rules.broken(placement).filter(|kind| is_soft(kind.tier));
    broken
        .map(|kind| (state.model().rule_name(kind.name).into(), counts.get(&kind.name).copied().unwrap_or(1)))
        .collect()
}

fn reasons(state: &State, replica: ReplicaId) -> Vec<Reason> {
    let (placement, model) = (&state.placement, state.model());
    let open: Vec<HostId> = model.hosts.ids().filter(|&host| model.state(host).is_open()).collect();
    let reason = |rule: RuleName, hosts, objection| Reason::new(model.rule_name(rule), hosts, objection);
    if let Some(objection) = ReplicaCounts::objection(placement, placement.partition(replica)) {
        return vec![reason("state".into(), open.len(), objection)];
    }
    if open.is_empty() {
        return vec![reason("state".into(), 0, Objection::NoOpenHost)];
    }
    let mut tallies: Vec<(RuleName, usize, _, &dyn Rule)> = Vec::new();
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
    for (name, objection) in state.rules.verdicts(placement, placement.row(replica).workload) {
        reasons.retain(|reason| reason.rule != model.rule_name(name));
        reasons.push(reason(name, open.len(), objection));
    }
    if reasons.is_empty() {
        reasons.push(reason("order".into(), open.len(), Objection::NoSafeOrder));
    }
    reasons.sort_by(|left, right| (right.hosts, &left.rule).cmp(&(left.hosts, &right.rule)));
    reasons
}
