//! What the plan does with each replica, read off its steps.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::choice;
use super::explanation::{Fate, PlacementReason, ReplicaExplanation};
use super::plan_end::PlanEnd;
use crate::check::BreachSummary;
use crate::model::{HostId, PartitionId, ReplicaId};
use crate::rules::Tier;
use crate::state::State;
use crate::{Name, Op, Planner, Step};

/// Comparing a host with every other takes time, and nobody reads more.
const MOST_COMPARED: usize = 24;

pub(super) struct Explainer<'a> {
    /// The plan's result, as a change to the cluster that was found.
    pub change: State,
    plan_end: &'a PlanEnd,
    end: &'a State,
    broken_before: BreachSummary,
    steps: FxHashMap<(&'a Name, &'a Name), Vec<&'a Step>>,
}

impl<'a> Explainer<'a> {
    pub fn new(planner: &mut Planner, plan_end: &'a PlanEnd, end: &'a State) -> Self {
        let mut change = planner.state().clone();
        plan_end.model.partitions.ids().for_each(|partition| change.adopt(partition, plan_end.layout.of(partition)));
        change.track_goal();
        let mut steps = FxHashMap::<_, Vec<_>>::default();
        plan_end.steps.iter().for_each(|step| steps.entry((&step.workload, &step.partition)).or_default().push(step));
        Self { change, plan_end, end, broken_before: BreachSummary::new(&plan_end.model, planner.layout()), steps }
    }

    /// The replicas of some partitions; with a host, only those that are on it before or after.
    pub fn replica_explanations(
        &mut self,
        partitions: &[PartitionId],
        only: Option<HostId>,
    ) -> Vec<ReplicaExplanation> {
        let model = &self.plan_end.model;
        let only = only.map(|host| model.hosts[host].name.clone());
        let all =
            partitions.iter().flat_map(|&partition| self.of(partition).into_iter().map(move |it| (partition, it)));
        let asked = all.filter(|(_, explained)| only.is_none() || explained.host == only || explained.from == only);
        let mut replica_explanations = asked.sorted_by_key(|(_, explained)| explained.fate).collect_vec();
        let placed = replica_explanations
            .iter_mut()
            .filter(|(_, it)| matches!(it.fate, Fate::Moved | Fate::Added | Fate::Stays));
        for (partition, explained) in placed.take(MOST_COMPARED) {
            let host = explained.host.as_ref().and_then(|host| model.host_id(host));
            let is_there = |&replica: &ReplicaId| {
                let spot = self.change.spot(replica);
                spot.active && Some(spot.host) == host
            };
            if let Some(replica) = self.change.placement.replicas(*partition).find(is_there) {
                explained.reasons.extend(choice::of_host(&mut self.change, replica));
            }
        }
        replica_explanations.into_iter().map(|(_, explained)| explained).collect()
    }

    fn of(&self, partition: PartitionId) -> Vec<ReplicaExplanation> {
        let (model, placement) = (&*self.plan_end.model, &self.end.placement);
        let names = (&model.workload_of(partition).name, &model.partition_names[partition]);
        let steps = self.steps.get(&names).map_or(&[][..], Vec::as_slice);
        let explained = |fate, from: Option<&Name>, host: Option<&Name>, reasons| {
            let (workload, partition) = (names.0.clone(), names.1.clone());
            ReplicaExplanation { workload, partition, fate, from: from.cloned(), host: host.cloned(), reasons }
        };
        let mut replica_explanations = Vec::new();
        if let missing @ 1.. = placement.shortfall(partition) {
            let reason = PlacementReason::NoPlace { missing, wanted: model.partitions[partition].wanted };
            replica_explanations.push(explained(Fate::Unplaced, None, None, vec![reason]));
        }
        for replica in placement.replicas(partition).filter(|&replica| placement.spots[replica].is_placed()) {
            let id = placement.spots[replica].host;
            let (host, first) = (&model.hosts[id].name, first_step(steps, &model.hosts[id].name));
            let (mut fate, from) = match first.map(|step| &step.op) {
                Some(Op::Move { from, .. }) => (Fate::Moved, Some(from)),
                Some(_) => (Fate::Added, None),
                None => (Fate::Stays, None),
            };
            let in_place = steps.iter().filter(|step| matches!(&step.op, Op::Lead(on) | Op::Resize(on) if on == host));
            let mut reasons = first.iter().chain(in_place).map(|step| self.reason(partition, step)).collect_vec();
            if let Some(kind) = self.end.rules.broken_rule(placement, replica, Tier::is_hard) {
                let rule = model.rule_name(kind.name);
                let violation = self.plan_end.broken.violation(model, rule, partition, id);
                reasons.push(PlacementReason::Violates { rule: rule.into(), violation });
                fate = Fate::Stuck;
            } else if fate == Fate::Stays {
                reasons.insert(0, self.why_it_stays(replica));
            }
            replica_explanations.push(explained(fate, from, Some(host), reasons));
        }
        let drops = steps.iter().filter(|step| matches!(step.op, Op::Drop(_)));
        replica_explanations.extend(
            drops.map(|step| explained(Fate::Dropped, Some(step.op.host()), None, vec![self.reason(partition, step)])),
        );
        replica_explanations
    }

    fn why_it_stays(&self, replica: ReplicaId) -> PlacementReason {
        let placement = &self.end.placement;
        let state = placement.state_at(placement.spots[replica]);
        match () {
            () if !placement.spots[replica].active => PlacementReason::LeftAlone(placement.found(replica).state),
            () if placement.row(replica).pinned => PlacementReason::Pinned,
            () if !state.is_open() => PlacementReason::OnClosedHost(state),
            () => PlacementReason::NeedNotMove,
        }
    }

    fn reason(&self, partition: PartitionId, step: &Step) -> PlacementReason {
        let (model, op) = (&self.plan_end.model, step.op.clone());
        match (step.makes_room_for.as_deref().cloned(), step.why.as_str()) {
            (Some(by), "priority") => PlacementReason::Evicted { by },
            (other @ Some(_), _) | (other, "room") => PlacementReason::MakesRoom { op, other },
            (None, "replicas") => PlacementReason::Wanted { op, replicas: model.partitions[partition].wanted },
            (None, why) if why == model.policy.goal.as_str() => {
                PlacementReason::ForGoal { op, goal: model.policy.goal }
            }
            (None, why) => {
                let source = model.host_id(if let Op::Move { from, .. } = &op { from } else { op.host() });
                let violation = source.and_then(|host| self.broken_before.violation(model, why, partition, host));
                PlacementReason::ForRule { op, rule: why.into(), violation }
            }
        }
    }
}

/// The first step on the way of the replica that ends on a host. It may go by way of others.
fn first_step<'a>(steps: &[&'a Step], host: &Name) -> Option<&'a Step> {
    let (mut at, mut first) = (host, None);
    for &step in steps.iter().rev() {
        match &step.op {
            Op::Move { from, to } if to == at => (at, first) = (from, Some(step)),
            Op::Add(on) | Op::Activate(on) if on == at => return Some(step),
            _ => {}
        }
    }
    first.filter(|first| at != host || first.from_devices != first.devices)
}
