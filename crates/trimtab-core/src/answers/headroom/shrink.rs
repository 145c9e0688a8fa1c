//! Which hosts could go, all together?

use std::cmp::Reverse;

use itertools::Itertools;

use super::summed_room::Room;
use crate::answers::grow::grow;
use crate::model::{Amount, HostId};
use crate::{AnswerError, HostState, Name, Op, Options, Plan, Planner, ReplicaState, Unplaced, Violation, measures};

/// With up to so many candidates, every set of them is tried.
const FEW_HOSTS: usize = 8;

/// The hosts that a cluster could do without.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shrink {
    /// They could all go at once. By name.
    pub removable: Vec<Name>,
    /// No more than so many could.
    pub bound: usize,
    /// A checked plan for the cluster with those hosts draining.
    pub plan: Option<Plan>,
}

impl Shrink {
    /// Whether it is certain that no more could go.
    pub fn proven(&self) -> bool {
        self.removable.len() == self.bound
    }
}

struct Trials<'a> {
    planner: &'a Planner,
    survive: Vec<&'a str>,
    options: &'a Options,
    room: Room<'a>,
    /// What repairs alone leave missing and broken. Hosts may go only if that gets no worse.
    trouble: [usize; 2],
}

fn trouble(unplaced: &[Unplaced], violations: &[Violation]) -> [usize; 2] {
    [unplaced.iter().map(|unplaced| unplaced.count as usize).sum(), violations.len()]
}

impl Planner {
    /// Finds as many hosts as it can that a plan could drain, moving other replicas if that helps. The rest must
    /// still [survive](Self::survival) the loss of any one value of `survive`, and of each label of `policy.survive`.
    pub fn shrink(&self, survive: Option<&str>, options: &Options) -> Result<Shrink, AnswerError> {
        let survive = self.labels_to_survive(survive)?;
        options.with_threads(|| {
            let (repaired, _) = self.repaired(options)?;
            let findings = repaired.check();
            let (room, trouble) =
                (Room::new(&repaired, survive.first().copied()), trouble(&findings.unplaced, &findings.violations));
            let (candidates, bound) = (room.candidates(), room.bound());
            let trials = Trials { planner: self, survive, options, room, trouble };
            let found = match candidates.len() {
                ..=FEW_HOSTS => trials.best_set(&candidates, bound)?,
                _ if trials.survive.is_empty() || self.is_small() => trials.large_set(&candidates, bound)?,
                _ => trials.set_near_bound(&candidates, bound)?,
            };
            let (hosts, plan): (Option<Vec<_>>, _) = found.unzip();
            let names = hosts.into_iter().flatten().sorted().map(|host| self.model().hosts[host].name.clone());
            Ok(Shrink { removable: names.collect(), bound, plan })
        })?
    }
}

type Found = Option<(Vec<HostId>, Plan)>;

impl Trials<'_> {
    /// The largest set that can go, and of those the dearest, and then the emptiest.
    fn best_set(&self, candidates: &[HostId], bound: usize) -> Result<Found, AnswerError> {
        let cost =
            |hosts: &Vec<HostId>| -> Amount { hosts.iter().map(|&host| self.planner.model().hosts[host].cost.0).sum() };
        let replicas = |hosts: &Vec<HostId>| -> usize { hosts.iter().map(|&host| self.room.replicas_on(host)).sum() };
        for count in (1..=bound).rev() {
            let sets = candidates.iter().copied().combinations(count);
            for hosts in sets.sorted_by_key(|hosts| (Reverse(cost(hosts)), replicas(hosts))) {
                if let Some(plan) = self.without(&hosts)? {
                    return Ok(Some((hosts, plan)));
                }
            }
        }
        Ok(None)
    }

    fn large_set(&self, candidates: &[HostId], bound: usize) -> Result<Found, AnswerError> {
        let size = self.planner.model().partitions.len() + self.planner.model().hosts.len();
        let (mut plan_of_changes, mut done, trials) = (None, 0, (100_000 / size).clamp(6, 100));
        let likely = trials.min(candidates.len());
        let hosts = grow(candidates, bound, trials, |hosts| {
            self.options.report("shrinking", done.min(likely), likely);
            done += 1;
            self.without(hosts).map(|plan| plan.map(|plan| plan_of_changes = Some(plan)).is_some())
        })?;
        Ok(plan_of_changes.map(|plan| (hosts, plan)))
    }

    /// A cluster that is to survive needs gaps for its largest replicas, so a few percent fewer hosts than the bound can
    /// most often go. Starting there saves most of the trials, which take long on a large cluster.
    fn set_near_bound(&self, candidates: &[HostId], bound: usize) -> Result<Found, AnswerError> {
        let first = |count: usize| {
            self.without(&candidates[..count]).map(|plan| plan.map(|plan| (candidates[..count].to_vec(), plan)))
        };
        let counts = [32, 20, 10, 5].map(|share| bound - bound / share);
        for (done, &count) in counts.iter().dedup().enumerate().filter(|&(_, &count)| count > 0) {
            self.options.report("shrinking", done, counts.len());
            if let Some(found) = first(count)? {
                let has_slack = done == 0 && count < bound && found.1.steps().all(|step| step.why != "survive");
                let at_bound = if has_slack { first(bound)? } else { None };
                return Ok(at_bound.or(Some(found)));
            }
        }
        self.large_set(candidates, bound / 2)
    }

    /// A plan that empties the hosts, does no harm and leaves the spares alone.
    fn without(&self, hosts: &[HostId]) -> Result<Option<Plan>, AnswerError> {
        if !self.room.suffices_without(hosts) || self.options.should_stop() {
            return Ok(None);
        }
        let names = hosts.iter().map(|&host| &self.planner.model().hosts[host].name).sorted().collect_vec();
        let mut cluster = self.planner.cluster().clone();
        let leaving = cluster.hosts.iter_mut().filter(|host| names.binary_search(&&host.name).is_ok());
        leaving.for_each(|host| host.state = HostState::Draining);
        let mut drained = Planner::new(cluster)?;
        let spares = measures::spares(drained.model(), drained.layout());
        let spares = spares.into_iter().map(|host| &self.planner.model().hosts[host].name).collect_vec();
        let is_good = |plan: &Plan| {
            let active = plan.assignment.iter().flat_map(|(.., replicas)| replicas);
            let mut active = active.filter(|replica| replica.state == ReplicaState::Active);
            trouble(&plan.unplaced, &plan.violations).iter().zip(self.trouble).all(|(&after, before)| after <= before)
                && !active.any(|replica| names.binary_search(&&replica.host).is_ok())
                && !plan.steps().any(|step| matches!(&step.op, Op::Move { to, .. } if spares.contains(&to)))
        };
        drained.trial_plan(&self.survive, self.options, is_good)
    }
}
