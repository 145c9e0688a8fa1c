//! How many more partitions like a workload's own fit, with nothing else moving, and what runs out first?

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Repairs, fit_bound};
use crate::model::{HostId, PartitionId, WorkloadId};
use crate::placement::Score;
use crate::search::SurvivalGuard;
use crate::search::placing::{Limit, Need, Placing, is_final};
use crate::state::State;
use crate::{AnswerError, Name, Obstacle, Options, Partitions, Plan, Planner, Resources, Status, Workload};

/// The most replicas that one trial places.
const MOST_REPLICAS: u64 = 250_000;
/// How many are placed to confirm that nothing limits a workload.
const UNLIMITED_REPLICAS: u64 = 10_000;

/// How many more partitions of a workload fit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// So many were placed. `None` if nothing limits the workload.
    pub more: Option<u64>,
    /// No more than this can be. `None` if no such number is known.
    pub bound: Option<u64>,
    /// The resource that runs out first, or else the rule that refuses the next partition.
    pub limited_by: Option<Name>,
    /// Why the next one is not placed.
    pub reason: Option<Obstacle>,
    /// A checked plan for the repaired cluster, with the workload given so many more partitions.
    pub plan: Option<Plan>,
    /// What each replica of a new partition was taken to use.
    pub size: Resources,
    /// What the answer takes as done.
    pub repairs: Repairs,
}

impl Fit {
    /// Whether it is certain that no more fit.
    pub fn proven(&self) -> bool {
        self.more == self.bound
    }
}

/// The cluster with more partitions, none of them placed.
struct Grown {
    planner: Planner,
    state: State,
    partitions: Vec<PartitionId>,
    /// The hosts that would take the first of their replicas.
    hosts: Vec<HostId>,
}

/// A number of partitions that did not fit.
struct Refusal {
    limit: Limit,
    proven: bool,
    /// How many were placed before the first that was not.
    placed: u64,
}

impl Planner {
    /// Adds partitions like a workload's own for as long as they fit, and keep `policy.survive`. Nothing else moves.
    pub fn fit(&self, workload: &str, options: &Options) -> Result<Fit, AnswerError> {
        let id = self.workload_called("fit", workload)?;
        let (Some(id), &[known]) = (id, &self.cluster().workloads_called(workload)[..]) else {
            let message = format!("there is no workload `{workload}`");
            return Err(AnswerError::in_argument("fit", message, self.nearest_workload(workload)));
        };
        if known.replicas == 0 {
            let remedy = "give it `replicas` of 1 or more".into();
            return Err(AnswerError::in_argument("fit", format!("`{workload}` wants no replicas"), Some(remedy)));
        }
        options.with_threads(|| {
            let (repaired, repairs) = self.repaired(options)?;
            repaired.fit_repaired(id, known.replicas.into(), size_of_new_partition(known), repairs)
        })?
    }

    fn fit_repaired(
        &self,
        workload: WorkloadId,
        replicas: u64,
        size: Resources,
        repairs: Repairs,
    ) -> Result<Fit, AnswerError> {
        let probe = self.grown(workload, &size, 1)?;
        let survival_guard = SurvivalGuard::new(&probe.state)
            .map(|survival_guard| (survival_guard.exposure(&probe.state), survival_guard));
        let bound = fit_bound::most_partitions(&probe.state, probe.partitions[0], &probe.hosts);
        let most = (if bound.is_some() { MOST_REPLICAS } else { UNLIMITED_REPLICAS } / replicas).max(1);
        // The count is in this range. One past the bound is tried too, to learn what stops it.
        let mut open: Range<u64> = 0..bound.map_or(u64::MAX, |bound| bound.saturating_add(2)).min(most + 1);
        let (mut next, mut stride) = (open.end - 1, 1);
        let (mut fitted, mut refusal) = (None, None);
        while open.end - open.start > 1 {
            let mut grown = self.grown(workload, &size, next)?;
            let guess = match grown.place(repairs).and_then(|()| grown.keeps_surviving(survival_guard.as_ref())) {
                Ok(()) => {
                    (open.start, fitted, stride) = (next, Some(grown), stride * 2);
                    next + (stride / 2).min((open.end - next) / 2)
                }
                Err(refused) => {
                    let guess = if fitted.is_none() { refused.placed } else { open.start.midpoint(next) };
                    (open.end, refusal) = (next, Some(*refused));
                    guess
                }
            };
            next = guess.min(open.end - 1).max(open.start + 1);
        }
        let plan =
            fitted.map(|mut grown| grown.planner.plan_of_changes(&mut grown.state, "replicas")).transpose()?.flatten();
        let Some(Refusal { limit, proven, .. }) = refusal else {
            let reason = bound.map(|_| Obstacle::TrialLimit { most });
            return Ok(Fit { more: bound.map(|_| most), bound, limited_by: None, reason, plan, size, repairs });
        };
        // Under a rule that more replicas can mend, a larger number may fit where a smaller doesn't.
        let is_last = proven && probe.state.rules.of(workload).all(|(kind, _)| is_final(kind) || !kind.tier.is_hard());
        let (more, limited_by, reason) = (Some(open.start), Some(limit.name), Some(limit.obstacle));
        Ok(Fit { more, bound: if is_last { more } else { bound }, limited_by, reason, plan, size, repairs })
    }

    fn grown(&self, workload: WorkloadId, size: &Resources, more: u64) -> Result<Grown, AnswerError> {
        let (mut cluster, name) = (self.cluster().clone(), &self.model().workloads[workload].name);
        let mut added = Vec::new();
        for entry in cluster.workloads.iter_mut().filter(|entry| entry.name == *name) {
            let listed = cluster.assignment.partitions(name).map(|(partition, _)| partition.clone());
            let taken: FxHashSet<Name> = entry.partitions.names().chain(listed).collect();
            let numbers = (entry.partitions.count()..).map(Name::of_number);
            added = numbers.filter(|name| !taken.contains(name)).take(more as usize).collect();
            entry.partitions = Partitions::Named(entry.partitions.names().chain(added.iter().cloned()).collect());
            for name in added.iter().filter(|_| *size != entry.resources) {
                entry.overrides.entry(name.clone()).or_default().resources = size.clone();
            }
        }
        let mut planner = Self::new(cluster)?;
        let state = planner.state().clone();
        let (placement, model) = (&state.placement, state.model());
        let partitions = added.iter().filter_map(|name| model.partition_id(workload, name)).collect_vec();
        let first = partitions.iter().flat_map(|&partition| placement.replicas(partition)).next();
        let takes_one = |&host: &HostId| {
            let to = |replica| placement.spot_on(replica, host).leading(false);
            first.is_some_and(|replica| state.rules.penalty_of(placement, replica, to(replica), is_final).is_some())
        };
        let hosts = model.hosts.ids().filter(takes_one).collect();
        Ok(Grown { planner, state, partitions, hosts })
    }
}

/// For each resource, the workload's own amount if most of its partitions go by that and their mean is at most twice
/// as much. Otherwise their largest.
fn size_of_new_partition(workload: &Workload) -> Resources {
    let mut size = workload.resources.clone();
    for (resource, amounts) in workload.overrides.values().flat_map(|own| own.resources.iter()).into_group_map() {
        let (usual, partitions) = (workload.resources.get(resource), workload.partitions.count());
        let own = usual.unwrap_or_default().thousandths();
        let beyond: u128 = amounts.iter().map(|amount| amount.thousandths().saturating_sub(own)).sum();
        if usual.is_none() || 2 * amounts.len() as u64 > partitions || beyond > own.saturating_mul(partitions.into()) {
            let of_the_rest = usual.filter(|_| (amounts.len() as u64) < partitions);
            size.set(resource, amounts.into_iter().chain(of_the_rest).max().unwrap_or_default());
        }
    }
    size
}

impl Grown {
    /// `survival_guard` comes with the exposure that the cluster had without the new partitions.
    fn keeps_surviving(&self, survival_guard: Option<&(usize, SurvivalGuard)>) -> Result<(), Box<Refusal>> {
        if survival_guard.is_none_or(|(before, survival_guard)| survival_guard.exposure(&self.state) <= *before) {
            return Ok(());
        }
        let obstacle = Obstacle::GrowthNotSurvived { labels: self.state.model().policy.survive.clone() };
        let placed = self.partitions.len() as u64 / 2;
        Err(Refusal { limit: Limit { name: "survive".into(), obstacle }, proven: false, placed }.into())
    }

    fn place(&mut self, repairs: Repairs) -> Result<(), Box<Refusal>> {
        const BUDGET: usize = 500_000;
        let (state, mut needs) = (&mut self.state, Vec::new());
        let mut ceiling = state.score();
        for &partition in &self.partitions {
            let is_led = state.model().workload_of(partition).leader.is_some();
            needs.extend(state.placement.replicas(partition).map(Need::Host));
            needs.extend(state.placement.replicas(partition).take(is_led.into()).map(Need::Leader));
            ceiling = ceiling - state.replica_counts_of(partition);
        }
        let is_flawless = repairs.status == Status::Ok && !state.model().stays_put;
        let ceiling = Some(if is_flawless { Score::default() } else { ceiling });
        let placing = Placing { hosts: &self.hosts, ceiling, budget: BUDGET };
        placing.meet(state, &needs).map_err(|stuck| {
            let first_short = stuck.unmet.first().map(|need| state.placement.partition(need.replica()));
            let placed = self.partitions.iter().position(|&partition| Some(partition) == first_short);
            // The hosts that were full from the start have their say too.
            let open = state.model().hosts.ids().filter(|&host| state.model().state(host).is_open()).collect_vec();
            let limit = Placing { hosts: &open, ..placing }.limit(state, &[], &stuck);
            Refusal { limit, proven: stuck.proven, placed: placed.unwrap_or(self.partitions.len() / 2) as u64 }.into()
        })
    }
}
