//! The changes with which a cluster survives: moves, or more hosts. Each is tried before it is offered.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::survive::Failure;
use crate::answers::fix::smallest;
use crate::answers::setting::quoted;
use crate::model::{HostId, LEADERS, to_f64};
use crate::search::losses::is_doomed;
use crate::{Change, Fix, Name, Options, Plan, Planner, Setting, WhatIf};

impl Planner {
    pub(super) fn survival_fixes(&self, label: &str, failures: &[Failure], options: &Options) -> Vec<Fix> {
        let stranded = failures.iter().flat_map(|failure| &failure.stranded);
        let Some(&(_, first_host)) = stranded.clone().next() else { return Vec::new() };
        if stranded.clone().any(|&(partition, _)| is_doomed(self.model(), partition)) {
            return Vec::new();
        }
        let moves = self.plan_to_survive(label, options).filter(|plan| !plan.waves.is_empty()).map(|plan| {
            let (count, noun) = (plan.summary.moves, if plan.summary.moves == 1 { "move" } else { "moves" });
            Fix::new(format!("run a plan with policy.survive set: {count} {noun}"), &[self.survive_setting(label)])
        });
        let most = failures.iter().map(|failure| failure.stranded.len()).max().unwrap_or(0);
        moves.into_iter().chain(self.fix_by_hosts(label, first_host, most, options)).collect()
    }

    /// The plan under `policy.survive`, if its result does survive.
    pub(super) fn plan_to_survive(&self, label: &str, options: &Options) -> Option<Plan> {
        let mut planner = self.pretending(&self.survive_setting(label))?;
        let plan = planner.plan(options).ok()?;
        planner.apply(Change::Assign(plan.assignment.clone())).ok()?;
        planner.survives(label, options).then_some(plan)
    }

    pub(super) fn survives(&self, label: &str, options: &Options) -> bool {
        self.failures(label, options).is_ok_and(|(failures, _)| failures.is_empty())
    }

    fn survive_setting(&self, label: &str) -> WhatIf {
        let labels = self.cluster().policy.survive.iter().cloned().chain([label.into()]).unique().collect_vec();
        let value = format!("[{}]", labels.iter().map(|label| quoted(label)).join(","));
        WhatIf::Set(Setting::of_policy(&["survive"], value, move |policy| policy.survive.clone_from(&labels)))
    }

    fn pretending(&self, what_if: &WhatIf) -> Option<Self> {
        let mut cluster = self.cluster().clone();
        what_if.apply(&mut cluster).ok()?;
        Self::new(cluster).ok()
    }

    /// The fewest new hosts of one kind. With one for each stranded replica, more would not help.
    fn fix_by_hosts(&self, label: &str, lost: HostId, stranded: usize, options: &Options) -> Option<Fix> {
        let mut best: Option<(usize, Name, BTreeMap<Name, Name>)> = None;
        // New hosts in an old domain may be lost with it, so a second one may be needed for that.
        let most = (stranded + 1).min(self.model().hosts.len() * 4);
        for (like, labels) in self.kinds_of_host(label, lost) {
            let survives = |count: u64| {
                let more = WhatIf::AddHosts { count: count as usize, like: like.clone(), labels: labels.clone() };
                self.pretending(&more).is_some_and(|planner| planner.survives(label, options))
            };
            let most = best.as_ref().map_or(most, |(count, ..)| count - 1);
            best = smallest(1..=most as u64, survives).map(|count| (count as usize, like, labels)).or(best);
        }
        let (count, like, labels) = best?;
        let place = labels.iter().map(|(label, value)| format!(", with {label}={value}")).join("");
        let message = format!("add {count} {} like {like}{place}", if count == 1 { "host" } else { "hosts" });
        Some(Fix::new(message, &[WhatIf::AddHosts { count, like, labels }]))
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
        let is_unused = |value: &Name| model.hosts.iter().all(|host| host.label(label) != Some(value));
        let kind = label.rsplit('/').next().unwrap_or_default();
        let fresh = (1..).map(|number| Name::from(format!("new-{kind}-{number}"))).find(is_unused);
        let in_new_domain = copy(lost, fresh.map(|value| (label.into(), value)).into_iter().collect());
        largest.map(|host| copy(host, BTreeMap::new())).into_iter().chain([in_new_domain]).collect()
    }
}
