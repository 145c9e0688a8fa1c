//! Why each step is taken. The search doesn't say as it goes; this sees what gets worse if the step is left out.

use rustc_hash::{FxHashMap, FxHashSet};

use super::prune::Undoable;
use crate::model::{HostId, Model, PartitionId, ReplicaId, RuleName, WorkloadId};
use crate::rules::Tier;
use crate::state::{Mark, State};
use crate::waves::{Action, ScheduledStep};

/// A missing replica is added, or a surplus one dropped.
const REPLICAS: RuleName = RuleName::BuiltIn("replicas");
/// The step makes room for another.
const ROOM: RuleName = RuleName::BuiltIn("room");
/// The replica is evicted for a higher priority.
const PRIORITY: RuleName = RuleName::BuiltIn("priority");

/// For replicas that the plan changes, by the host that they were found on: the rule or goal that this serves.
#[derive(Default)]
pub(crate) struct StepReasons {
    by_origin: FxHashMap<(PartitionId, HostId), RuleName>,
    leads: FxHashMap<PartitionId, RuleName>,
    /// That of a step which has no other, if it is not the goal.
    usual: Option<RuleName>,
}

/// What was wrong at the start of a round.
pub(super) struct Causes {
    hard: BrokenRules,
    soft: BrokenRules,
    /// Whether a move may serve the goal alone.
    may_serve_goal: bool,
}

impl Causes {
    pub fn of(state: &State, may_serve_goal: bool) -> Self {
        let [hard, soft] = [Tier::is_hard, is_soft].map(|tiers| BrokenRules::of(state, tiers));
        Self { hard, soft, may_serve_goal }
    }
}

fn is_soft(tier: Tier) -> bool {
    tier == Tier::Soft
}

/// The rules that replicas violate before anything changes.
struct BrokenRules {
    by_replica: FxHashMap<ReplicaId, RuleName>,
    by_workload: FxHashMap<WorkloadId, RuleName>,
}

impl BrokenRules {
    fn of(state: &State, tiers: fn(Tier) -> bool) -> Self {
        let (rules, placement) = (&state.rules, &state.placement);
        let named = |replica| {
            // A rule of its own says more than that its host is full.
            let own = rules.broken_rule(placement, replica, |tier| tiers(tier) && tier != Tier::Room);
            Some((replica, own.or_else(|| rules.broken_rule(placement, replica, tiers))?.name))
        };
        let broken_rules: Vec<_> = rules.violators(placement, tiers).into_iter().filter_map(named).collect();
        let by_workload =
            broken_rules.iter().rev().map(|&(replica, name)| (placement.row(replica).workload, name)).collect();
        Self { by_replica: broken_rules.into_iter().collect(), by_workload }
    }

    /// The broken rule of a workload that a replica moves with, or else the rule that ties it to others.
    fn of_party(&self, state: &State, replica: ReplicaId) -> Option<RuleName> {
        let (model, workload) = (state.model(), state.placement.row(replica).workload);
        let (tie, _) = state.rules.of(workload).find(|(kind, _)| kind.regroups)?;
        let mates = model.workloads[workload].groups.iter().flat_map(|&group| &model.groups[group].members);
        Some(
            [&workload]
                .into_iter()
                .chain(mates)
                .find_map(|mate| self.by_workload.get(mate))
                .map_or(tie.name, |&name| name),
        )
    }
}

impl StepReasons {
    /// The replicas that have changed so far. In a cluster that started empty, no step will need them.
    pub(super) fn changed(state: &State) -> FxHashSet<ReplicaId> {
        let is_all_new = state.placement.replica_index.origin.iter().all(|origin| !origin.is_placed());
        let changes = if is_all_new { Vec::new() } else { state.changes_since(Mark::START) };
        changes.into_iter().map(|(replica, _)| replica).collect()
    }

    /// Those of all that has changed. `for_rules` are the replicas that had changed before the goal had its turn.
    pub(super) fn read(state: &mut State, causes: &Causes, for_rules: &FxHashSet<ReplicaId>) -> Self {
        let mut step_reasons = Self { usual: (!causes.may_serve_goal).then_some(ROOM), ..Self::default() };
        if for_rules.is_empty() {
            return step_reasons;
        }
        for (replica, origin) in state.changes_since(Mark::START).into_iter().filter(|(_, origin)| origin.is_placed()) {
            let (placement, spot) = (&state.placement, state.spot(replica));
            let is_dropped_leader = |sibling| placement.origin(sibling).leads && !state.spot(sibling).active;
            let succeeds = spot.leads && placement.siblings(replica).any(is_dropped_leader);
            if !(origin.active && spot.active) || (succeeds && spot.host == origin.host) {
                let key = (state.placement.partition(replica), origin.host);
                step_reasons.by_origin.insert(key, reason_in_place(state, replica, &causes.hard));
            }
        }
        let goal = step_reasons.usual.unwrap_or(state.model().policy.goal.as_str().into());
        for step in Undoable::all(state) {
            let reason = rule_served(state, step, causes, for_rules).unwrap_or(goal);
            let placement = &state.placement;
            match step {
                Undoable::Move(id) => {
                    step_reasons.by_origin.insert((placement.partition(id), placement.origin(id).host), reason)
                }
                Undoable::Lead(id, _) => step_reasons.leads.insert(placement.partition(id), reason),
            };
        }
        step_reasons
    }

    /// One reason for all that has changed.
    pub fn all(state: &State, reason: &'static str) -> Self {
        let reason = reason.into();
        let changes = state.changes_since(Mark::START).into_iter();
        let keyed = changes.map(|(replica, origin)| ((state.placement.partition(replica), origin.host), reason));
        Self { by_origin: keyed.collect(), ..Self::default() }
    }

    /// Adds a later round's. The earlier stand.
    pub(super) fn extend(&mut self, later: Self) {
        later.by_origin.into_iter().for_each(|(key, reason)| _ = self.by_origin.entry(key).or_insert(reason));
        later.leads.into_iter().for_each(|(key, reason)| _ = self.leads.entry(key).or_insert(reason));
        self.usual = later.usual;
    }

    /// `earlier` is that of the partition's last move: this step may finish a detour, or hand over after it.
    pub fn of(&self, model: &Model, scheduled: &ScheduledStep, earlier: Option<RuleName>) -> RuleName {
        let own = self.by_origin.get(&(scheduled.partition, scheduled.source())).copied();
        let usual = earlier.or(self.usual).unwrap_or(model.policy.goal.as_str().into());
        match scheduled.action {
            Action::Add => REPLICAS,
            Action::Activate | Action::Drop => own.unwrap_or(REPLICAS),
            Action::Resize => "size".into(),
            Action::Move { .. } => own.unwrap_or(usual),
            Action::Lead => self.leads.get(&scheduled.partition).copied().or(own).unwrap_or(usual),
        }
    }

    /// Whether a step with this reason is taken for another replica's sake.
    pub fn makes_room(reason: RuleName) -> bool {
        reason == ROOM || reason == PRIORITY
    }
}

/// The rule that would be worse off without a step; `None` if only the goal would.
fn rule_served(
    state: &mut State,
    step: Undoable,
    causes: &Causes,
    for_rules: &FxHashSet<ReplicaId>,
) -> Option<RuleName> {
    let (Undoable::Move(replica) | Undoable::Lead(_, replica)) = step;
    let (mark, with) = (state.mark(), state.score());
    step.undo(state);
    let without = state.score();
    let [broken, unmet] = [|tier| matches!(tier, Tier::Own | Tier::Shared), is_soft]
        .map(|tiers: fn(Tier) -> bool| state.rules.broken_rule(&state.placement, replica, tiers).map(|kind| kind.name));
    state.rollback(mark);

    let placement = &state.placement;
    let mends = !without.is_as_sound_as(&with) || without.forbidden > with.forbidden;
    let (overfills, grants) = (without.overfilled > with.overfilled, without.soft > with.soft);
    let broken_rule =
        |broken_rules: &BrokenRules, matters: bool| broken_rules.by_replica.get(&replica).copied().filter(|_| matters);
    let is_needed =
        |&other: &ReplicaId| for_rules.contains(&other) && placement.spots[other] != placement.origin(other);
    let serves_rules =
        for_rules.contains(&replica) || placement.residents(placement.origin(replica).host).iter().any(is_needed);
    let keeps_rule = || match () {
        () if overfills && broken.is_none() => Some(ROOM),
        () if mends => causes.hard.of_party(state, replica).or(broken).or(Some(ROOM)),
        () => None,
    };
    broken_rule(&causes.hard, mends || overfills)
        .or(broken_rule(&causes.soft, grants))
        .or_else(|| keeps_rule().filter(|_| serves_rules || !causes.may_serve_goal))
        .or(unmet.filter(|_| grants))
}

/// That of a replica which doesn't move: it is dropped or started, or it succeeds a leader that is dropped.
fn reason_in_place(state: &State, replica: ReplicaId, broken_rules: &BrokenRules) -> RuleName {
    let placement = &state.placement;
    let (origin, spot) = (placement.origin(replica), placement.spots[replica]);
    let row = placement.row(replica);
    let of_sibling = || {
        let has_changed = |&sibling: &ReplicaId| placement.spots[sibling] != placement.origin(sibling);
        placement
            .siblings(replica)
            .filter(has_changed)
            .find_map(|sibling| broken_rules.by_replica.get(&sibling).copied())
    };
    let is_evicted = origin.active && !spot.is_placed() && placement.shortfall(placement.partition(replica)) > 0;
    let was_surplus = placement.origins_of(placement.partition(replica)).iter().filter(|origin| origin.active).count()
        > row.wanted as usize;
    match broken_rules.by_replica.get(&replica) {
        _ if is_evicted => PRIORITY,
        _ if !spot.is_placed() && (row.wanted == 0 || (origin.active && was_surplus)) => REPLICAS,
        Some(&broken_rule) => broken_rule,
        None if spot.host == origin.host => {
            of_sibling().unwrap_or(if origin.active && !was_surplus { ROOM } else { REPLICAS })
        }
        None => ROOM,
    }
}
