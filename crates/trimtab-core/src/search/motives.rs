//! Why each step is taken. The search doesn't say as it goes; this reads it off what each phase has changed.

use rustc_hash::FxHashMap;

use crate::model::{HostId, Model, PartitionId, ReplicaId, WorkloadId};
use crate::rules::Tier;
use crate::state::{Mark, State};
use crate::waves::{Action, Stride};

/// A missing replica is added, or a surplus one dropped.
const REPLICAS: &str = "replicas";
/// The step makes room for another.
const ROOM: &str = "room";
/// The replica is evicted for a stronger claim.
const PRIORITY: &str = "priority";

/// For replicas that the plan changes, by the host that they were found on: the rule or goal that this serves.
#[derive(Default)]
pub(crate) struct Motives {
    by_origin: FxHashMap<(PartitionId, HostId), &'static str>,
}

/// The rules that replicas offend before anything changes.
pub(super) struct Offences {
    by_replica: FxHashMap<ReplicaId, &'static str>,
    by_workload: FxHashMap<WorkloadId, &'static str>,
}

impl Offences {
    pub fn of(state: &State, tiers: fn(Tier) -> bool) -> Self {
        let (rules, placement) = (&state.rules, &state.placement);
        let named = |replica| {
            // A rule of its own says more than that its host is full.
            let own = rules.offence(placement, replica, |tier| tiers(tier) && tier != Tier::Room);
            Some((replica, own.or_else(|| rules.offence(placement, replica, tiers))?.name))
        };
        let offences: Vec<_> = rules.offenders(placement, tiers).into_iter().filter_map(named).collect();
        let by_workload =
            offences.iter().rev().map(|&(replica, name)| (placement.row(replica).workload, name)).collect();
        Self { by_replica: offences.into_iter().collect(), by_workload }
    }

    /// The offence of a workload that a replica moves with, or else the rule that ties it to others.
    fn of_party(&self, state: &State, replica: ReplicaId) -> Option<&'static str> {
        let (model, workload) = (state.model(), state.placement.row(replica).workload);
        let (tie, _) = state.rules.of(workload).find(|(kind, _)| kind.regroups)?;
        let mates = model.workloads[workload].groups.iter().flat_map(|&group| &model.groups[group].members);
        Some(
            [&workload]
                .into_iter()
                .chain(mates)
                .find_map(|mate| self.by_workload.get(mate))
                .map_or(tie.name, |name| name),
        )
    }
}

impl Motives {
    /// Gives a motive to each replica that has changed and has none yet: its offence, or else that it makes room.
    pub(super) fn note(&mut self, state: &State, offences: &Offences) {
        let placement = &state.placement;
        if state.score().steps == 0 || placement.roster.origin.iter().all(|origin| !origin.is_placed()) {
            return;
        }
        for (replica, origin) in state.changes_since(Mark::START).into_iter().filter(|(_, origin)| origin.is_placed()) {
            let motive = motive(state, replica, offences);
            self.by_origin.entry((placement.partition(replica), origin.host)).or_insert(motive);
        }
    }

    /// One motive for all that has changed.
    pub fn all(state: &State, motive: &'static str) -> Self {
        let changes = state.changes_since(Mark::START).into_iter();
        let keyed = changes.map(|(replica, origin)| ((state.placement.partition(replica), origin.host), motive));
        Self { by_origin: keyed.collect() }
    }

    /// Adds a later round's. The earlier stand.
    pub(super) fn extend(&mut self, later: Self) {
        later.by_origin.into_iter().for_each(|(key, motive)| _ = self.by_origin.entry(key).or_insert(motive));
    }

    pub fn of(&self, model: &Model, stride: &Stride) -> &'static str {
        let usual = match stride.action {
            Action::Add | Action::Activate | Action::Drop => REPLICAS,
            Action::Resize => return "size",
            Action::Move { .. } | Action::Lead => model.policy.goal.as_str(),
        };
        self.by_origin
            .get(&(stride.partition, stride.source()))
            .copied()
            .filter(|_| stride.action != Action::Add)
            .unwrap_or(usual)
    }

    /// Whether a step with this motive is taken for another replica's sake.
    pub fn makes_room(motive: &str) -> bool {
        motive == ROOM || motive == PRIORITY
    }
}

fn motive(state: &State, replica: ReplicaId, offences: &Offences) -> &'static str {
    let placement = &state.placement;
    let (origin, spot) = (placement.origin(replica), placement.spots[replica]);
    let row = placement.row(replica);
    let of_sibling = || {
        let has_changed = |&sibling: &ReplicaId| placement.spots[sibling] != placement.origin(sibling);
        placement.siblings(replica).filter(has_changed).find_map(|sibling| offences.by_replica.get(&sibling).copied())
    };
    let is_evicted = origin.active && !spot.is_placed() && placement.shortfall(placement.partition(replica)) > 0;
    let was_surplus = placement.origins_of(placement.partition(replica)).iter().filter(|origin| origin.active).count()
        > row.wanted as usize;
    match offences.by_replica.get(&replica) {
        _ if is_evicted => PRIORITY,
        _ if !spot.is_placed() && (row.wanted == 0 || (origin.active && was_surplus)) => REPLICAS,
        Some(offence) => offence,
        None if spot.host == origin.host => {
            of_sibling().unwrap_or(if origin.active && !was_surplus { ROOM } else { REPLICAS })
        }
        None if placement
            .residents(origin.host)
            .iter()
            .any(|&other| placement.is_arrival(other, placement.spots[other])) =>
        {
            ROOM
        }
        // Nothing takes its place, so it goes along with others.
        None => offences.of_party(state, replica).unwrap_or(ROOM),
    }
}
