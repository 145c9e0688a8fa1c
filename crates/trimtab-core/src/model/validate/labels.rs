//! A rack is never invented: a host that a hard rule would count must have the rule's label.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Path, Validator};
use crate::{Host, Mistake, Name, Workload};

impl<'a> Validator<'a> {
    pub(super) fn labels_of_hard_rules(&mut self) {
        let cluster = self.cluster;
        // By label, the open hosts that lack it and are not reported yet. Most often there are none.
        let mut lacking: FxHashMap<&Name, Vec<&Host>> = FxHashMap::default();
        let mut judged = FxHashSet::default();
        for workload in cluster.workloads.iter().filter(|workload| wants_replicas(workload)) {
            let spreads = workload.spread.as_ref().unwrap_or(&cluster.policy.spread);
            let spreads = spreads.iter().filter(|spread| !spread.soft).map(|spread| ("spread", &spread.by));
            let groups = workload.groups.iter().filter_map(|name| self.groups.get(name.as_str()));
            let groups = groups.filter(|group| !group.soft).map(|group| ("group", &group.by));
            let needs = workload.depends_on.iter().map(|need| ("dependency", &need.by));
            for (rule, label) in spreads.chain(groups).chain(needs).filter(|(_, label)| !label.is_empty()) {
                let lacks_it = |host: &&Host| host.state.is_open() && host.label(label).is_none();
                let hosts = lacking.entry(label).or_insert_with(|| cluster.hosts.iter().filter(lacks_it).collect());
                let terms = (label, &workload.require, &workload.avoid, &workload.tolerate, &workload.tenant);
                if hosts.is_empty() || !judged.insert(terms) {
                    continue;
                }
                for host in hosts.extract_if(.., |host| could_use(workload, host)) {
                    if self.report.is_full() {
                        return;
                    }
                    let message = format_args!(
                        "the host `{}` has no label `{label}`, which a {rule} of `{}` counts by",
                        host.name, workload.name
                    );
                    self.report.refuse(Path::of("hosts").key(&host.name).key("labels"), message, remedy(host, label));
                }
            }
        }
    }
}

fn wants_replicas(workload: &Workload) -> bool {
    let any_override = || workload.overrides.values().any(|own| own.replicas > Some(0));
    workload.partitions.count() > 0 && (workload.replicas > 0 || any_override())
}

fn could_use(workload: &Workload, host: &Host) -> bool {
    let matches = |(label, values): (&Name, &Vec<Name>)| host.label(label).is_some_and(|value| values.contains(value));
    workload.require.iter().all(matches)
        && !workload.avoid.iter().any(matches)
        && host.taints.iter().all(|taint| workload.tolerate.contains(taint))
        && (host.reserved_for.is_none() || host.reserved_for == workload.tenant)
}

fn remedy(host: &Host, label: &str) -> String {
    match Mistake::nearest(label, host.labels.keys().map(Name::as_str)) {
        Some(nearest) => format!("it has `{nearest}`; is one of the two misspelt?"),
        None => "give it the label, or keep the workload off it with `require` or `avoid`".into(),
    }
}
