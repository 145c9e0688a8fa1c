//! Where a plan leads, without the figures that only people need.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::check::BreachSummary;
use crate::model::{HostId, Layout, Model, PartitionId, ReplicaId};
use crate::rules::Tier;
use crate::state::State;
use crate::{Name, Options, PlanError, Planner, Step, measures};

pub(super) struct PlanEnd {
    pub model: Arc<Model>,
    pub layout: Layout,
    pub steps: Vec<Step>,
    pub broken: BreachSummary,
    /// How many partitions are unplaced, and how many violations there are.
    pub troubles: usize,
    missing: FxHashMap<(Name, Name), u32>,
    spares: Vec<HostId>,
}

impl PlanEnd {
    pub fn of(planner: &mut Planner, options: &Options) -> Result<Self, PlanError> {
        let (waves, outcome) = planner.dry_run(options)?;
        let model = planner.model().clone();
        let troubles = outcome.findings.unplaced.len() + outcome.findings.violations.len();
        let missing = outcome.findings.unplaced.into_iter().map(|it| ((it.workload, it.partition), it.count));
        Ok(Self {
            steps: waves.into_iter().flatten().collect(),
            broken: BreachSummary::new(&model, &outcome.layout),
            troubles,
            missing: missing.collect(),
            spares: measures::spares(&model, planner.layout()),
            layout: outcome.layout,
            model,
        })
    }

    /// The result, as a cluster of its own.
    pub fn state(&self) -> State {
        State::new(self.model.clone(), &self.layout, &self.spares)
    }

    pub fn is_flawless(&self) -> bool {
        self.missing.is_empty() && self.broken.is_empty()
    }

    /// Whether some partitions, by workload and name, are out of trouble, and nothing is worse than in `before`.
    pub fn mends(&self, partitions: &[(Name, Name)], before: &Self) -> bool {
        let lacks_no_more = |(key, count)| before.missing.get(key).is_some_and(|before| count <= before);
        let breaks_nothing = || {
            let (state, model) = (self.state(), &self.model);
            let mut ids = partitions.iter().filter_map(|(of, name)| model.partition_id(model.workload_id(of)?, name));
            ids.all(|partition| needs(&state, partition).next().is_none())
        };
        partitions.iter().all(|key| !self.missing.contains_key(key))
            && self.missing.iter().all(lacks_no_more)
            && self.broken.is_no_worse_than(&before.broken)
            && (self.broken.is_empty() || breaks_nothing())
    }
}

/// A partition's replicas that are missing, then those that break a hard rule.
pub(super) fn needs(state: &State, partition: PartitionId) -> impl Iterator<Item = ReplicaId> {
    let placement = &state.placement;
    let violates = |&replica: &ReplicaId| state.rules.broken_rule(placement, replica, Tier::is_hard).is_some();
    placement.vacancies(partition).chain(placement.replicas(partition).filter(violates))
}
