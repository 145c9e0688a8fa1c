//! What is broken in a layout, in a form that can be compared with another cluster's.

use std::collections::BTreeMap;

use super::breaches::{Aspect, Breaches, Subject};
use crate::model::{Amount, HostId, Layout, Model, PartitionId};
use crate::{Name, Violation};

/// A rule, who breaks it, and on which resource: by name, since ids shift when hosts are added.
type Place = (Name, String, Option<Name>);

pub(crate) struct BreachSummary {
    breaches: Breaches,
    /// How many breaches there are in each place, and how far they go together.
    totals: BTreeMap<Place, (usize, Amount)>,
}

impl BreachSummary {
    pub fn new(model: &Model, layout: &Layout) -> Self {
        let (breaches, mut totals) = (super::rules::breaches(model, layout), BTreeMap::<_, (usize, Amount)>::new());
        for ((rule, subject, aspect), excess, _) in breaches.iter() {
            let who = match subject {
                Subject::Host(host) => format!("host {}", model.hosts[host].name),
                Subject::Partition(partition) => format!("partition {}", model.partition_name(partition).path()),
                Subject::Workload(workload) => format!("workload {}", model.workloads[workload].name),
                Subject::Set(rule, set) => format!("{:?}", model.rules[rule].selection.set_name(model, set)),
                Subject::Tenant(tenant) => format!("tenant {}", model.tenants[tenant].name),
            };
            let resource =
                if let Aspect::Resource(index) = aspect { model.resources.get(index).cloned() } else { None };
            let (count, sum) = totals.entry((model.rule_name(rule).into(), who, resource)).or_default();
            (*count, *sum) = (*count + 1, *sum + excess);
        }
        Self { breaches, totals }
    }

    pub fn is_empty(&self) -> bool {
        self.totals.is_empty()
    }

    pub fn is_no_worse_than(&self, other: &Self) -> bool {
        self.totals
            .iter()
            .all(|(place, now)| other.totals.get(place).is_some_and(|was| now.0 <= was.0 && now.1 <= was.1))
    }

    /// A breach of a rule that concerns a partition's replica on a host.
    pub fn violation(&self, model: &Model, rule: &str, partition: PartitionId, host: HostId) -> Option<Violation> {
        let concerns = |subject| match subject {
            Subject::Host(other) => other == host,
            Subject::Partition(other) => other == partition,
            Subject::Workload(other) => other == model.partitions[partition].workload,
            Subject::Set(id, set) => {
                let mut rules = model.hard_rules_of(partition);
                rules.any(|(own, rule)| own == id && rule.selection.sets_of(model, partition).contains(&set))
            }
            Subject::Tenant(tenant) => model.workload_of(partition).tenant == Some(tenant),
        };
        let found = self
            .breaches
            .iter()
            .filter(|&((broken, subject, _), ..)| model.rule_name(broken) == rule && concerns(subject));
        let is_elsewhere = |site| match site {
            (_, Subject::Set(id, _), Aspect::Domain(domain)) => {
                model.domain(model.rules[id].label, host) != Some(domain)
            }
            (.., Aspect::Host(other)) => other != host,
            _ => false,
        };
        let found = found.min_by_key(|&(site, ..)| is_elsewhere(site));
        found.map(|(.., cause)| Violation::new(rule, cause.clone()))
    }
}
