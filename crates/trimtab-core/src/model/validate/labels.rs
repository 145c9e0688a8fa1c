//! A rack is never invented: a host that a hard rule would count must have the rule's label.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Path, Validator};
use crate::cluster::Matcher;
use crate::{Host, Mistake, Name, Rule, Selector, Workload};

impl<'a> Validator<'a> {
    pub(super) fn labels_of_hard_rules(&mut self) {
        let cluster = self.cluster;
        // By label, the open hosts that lack it and are not reported yet. Most often there are none.
        let mut lacking: FxHashMap<&Name, Vec<&Host>> = FxHashMap::default();
        let mut judged = FxHashSet::default();
        let hard = cluster.rules.iter().filter(|rule| !rule.soft && !rule.disabled);
        let hard: Vec<_> = hard.map(|rule| (rule, Matcher::new(rule))).collect();
        let anywhere = Selector::new();
        for workload in cluster.workloads.iter().filter(|workload| wants_replicas(workload)) {
            let written =
                hard.iter().filter_map(|(rule, matcher)| Some((*rule, matcher.of_workload(workload)?.chooses_all())));
            let written: Vec<_> = written.collect();
            let confining =
                written.iter().filter(|(rule, is_whole)| *is_whole && rule.require.len() + rule.avoid.len() > 0);
            let confining: Vec<&Rule> = confining.map(|&(rule, _)| rule).collect();
            let spreads = workload.spread.as_ref().unwrap_or(&cluster.policy.spread);
            let spreads = spreads.iter().filter(|spread| !spread.soft).map(|spread| ("spread", &spread.by));
            let groups = workload.groups.iter().filter_map(|name| self.groups.get(name.as_str()));
            let groups = groups.filter(|group| !group.soft).map(|group| ("group", &group.by));
            let needs = workload.depends_on.iter().map(|need| ("dependency", &need.by));
            let built_in = spreads.chain(groups).chain(needs).map(|(kind, label)| (Err(kind), label, &anywhere));
            let counting = written.iter().filter(|(rule, _)| rule.has_domains());
            let counting = counting.map(|(rule, _)| (Ok(&rule.name), &rule.by, &rule.within));
            for (rule, label, within) in built_in.chain(counting).filter(|(_, label, _)| !label.is_empty()) {
                let lacks_it = |host: &&Host| host.state.is_open() && host.label(label).is_none();
                let hosts = lacking.entry(label).or_insert_with(|| cluster.hosts.iter().filter(lacks_it).collect());
                let terms = (label, &workload.require, &workload.avoid, &workload.tolerate, &workload.tenant);
                let names = || confining.iter().map(|rule| &rule.name).collect::<Vec<_>>();
                if hosts.is_empty() || !judged.insert((terms, within, names())) {
                    continue;
                }
                let is_counted =
                    |host: &Host| host.is_selected(within, &anywhere) && could_use(workload, &confining, host);
                for host in hosts.extract_if(.., |host| is_counted(host)) {
                    if self.report.is_full() {
                        return;
                    }
                    let rule = rule.map_or_else(
                        |kind| format!("a {kind} of `{}`", workload.name),
                        |name| format!("the rule `{name}`"),
                    );
                    let message =
                        format_args!("the host `{}` has no label `{label}`, which {rule} counts by", host.name);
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

fn could_use(workload: &Workload, confining: &[&Rule], host: &Host) -> bool {
    host.is_selected(&workload.require, &workload.avoid)
        && confining.iter().all(|rule| host.is_selected(&rule.require, &rule.avoid))
        && host.taints.iter().all(|taint| workload.tolerate.contains(taint))
        && (host.reserved_for.is_none() || host.reserved_for == workload.tenant)
}

fn remedy(host: &Host, label: &str) -> String {
    match Mistake::nearest(label, host.labels.keys().map(Name::as_str)) {
        Some(nearest) => format!("it has `{nearest}`; is one of the two misspelt?"),
        None => "give it the label, or keep the workload off it with `require` or `avoid`".into(),
    }
}
