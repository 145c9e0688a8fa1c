//! The changes with which a cluster survives: moves, or more hosts. Each is tried before it is offered.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::survive::Failure;
use crate::answers::bisect::smallest;
use crate::answers::names::unused_values;
use crate::model::{HostId, LEADERS, to_f64};
use crate::search::losses::is_doomed;
use crate::{Change, Fix, Name, Options, Plan, Planner, Remedy};

impl Planner {
    pub(super) fn survival_fixes(&self, label: &str, failures: &[Failure], options: &Options) -> Vec<Fix> {
        let stranded = failures.iter().flat_map(|failure| &failure.stranded);
        let Some(&(_, first_host)) = stranded.clone().next() else { return Vec::new() };
        if stranded.clone().any(|&(partition, _)| is_doomed(self.model(), partition)) {
            return Vec::new();
        }
        let plan = self.plan_to_survive(label, options).filter(|plan| !plan.waves.is_empty());
        let moves = plan.map(|plan| self.surviving(label, plan.summary.moves));
        let most = failures.iter().map(|failure| failure.stranded.len()).max().unwrap_or(0);
        let remedies = moves.into_iter().chain(self.fix_by_hosts(label, first_host, most, options));
        remedies.map(|remedy| Fix { remedies: vec![remedy] }).collect()
    }

    /// The plan under `policy.survive`, if its result does survive.
    pub(super) fn plan_to_survive(&self, label: &str, options: &Options) -> Option<Plan> {
        let mut planner = self.with_remedy(self.surviving(label, 0))?;
        let plan = planner.plan(options).ok()?;
        planner.apply(Change::Assign(plan.assignment.clone())).ok()?;
        planner.survives(label, options).then_some(plan)
    }

    pub(super) fn survives(&self, label: &str, options: &Options) -> bool {
        self.failures(label, options).is_ok_and(|(failures, _)| failures.is_empty())
    }

    fn surviving(&self, label: &str, moves: usize) -> Remedy {
        let labels = self.cluster().policy.survive.iter().cloned().chain([label.into()]).unique().collect();
        Remedy::Survive { labels, moves }
    }

    fn with_remedy(&self, remedy: Remedy) -> Option<Self> {
        Self::new(Remedy::apply_all(&[remedy], self.cluster())?).ok()
    }

    /// The fewest new hosts of one kind. With one for each stranded replica, more would not help.
    fn fix_by_hosts(&self, label: &str, lost: HostId, stranded: usize, options: &Options) -> Option<Remedy> {
        // New hosts in an old domain may be lost with it, so a second one may be needed for that.
        let (mut most, mut best) = ((stranded + 1).min(self.model().hosts.len() * 4) as u64, None);
        for (like, labels) in self.kinds_of_host(label, lost) {
            let remedy = |count: u64| Remedy::AddHosts {
                count: count as usize,
                like: like.clone(),
                labels: labels.clone(),
                domains: BTreeMap::new(),
            };
            let survives =
                |count| self.with_remedy(remedy(count)).is_some_and(|planner| planner.survives(label, options));
            if let Some(count) = smallest(1..=most, survives) {
                (most, best) = (count - 1, Some(remedy(count)));
            }
        }
        best
    }

    /// Copies of the lost host and of the largest elsewhere, in their own domain or in a new one.
    fn kinds_of_host(&self, label: &str, lost: HostId) -> Vec<(Name, BTreeMap<Name, Name>)> {
        let model = self.model();
        let size = |host: HostId| -> f64 {
            let pairs = model.capacity[host].iter().zip(&model.capacity[lost]).skip(LEADERS + 1);
            pairs.filter(|&(_, &own)| own > 0).map(|(&other, &own)| to_f64(other) / to_f64(own)).sum()
        };
        let elsewhere =
            model.hosts.ids().filter(|&host| model.hosts[host].label(label) != model.hosts[lost].label(label));
        let largest = elsewhere.rev().max_by(|&left, &right| size(left).total_cmp(&size(right)));
        let copy = |host: HostId, labels| (model.hosts[host].name.clone(), labels);
        if label == "host" {
            let larger = largest.filter(|&host| model.capacity[host] != model.capacity[lost]);
            return [lost].into_iter().chain(larger).map(|host| copy(host, BTreeMap::new())).collect();
        }
        let fresh = unused_values(model, label).next();
        let in_new_domain = copy(lost, fresh.map(|value| (label.into(), value)).into_iter().collect());
        largest.map(|host| copy(host, BTreeMap::new())).into_iter().chain([in_new_domain]).collect()
    }
}
