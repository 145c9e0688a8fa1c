//! Turns spreads, groups and written rules into rows of one form.

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::*;
use crate::cluster::{Matcher, Roles};
use crate::{Cluster, Domains, Quantity, ReplicaSet, Rule, Scope, Workload};

impl Model {
    /// `workloads` are the cluster's, in order of id.
    pub(super) fn add_rules(&mut self, cluster: &Cluster, workloads: &[&Workload]) {
        let mut rows = self.rows_of_spreads();
        rows.extend(self.groups.iter().map(row_of_group));
        // The order of soft rules is their rank, and that of the others leaves no trace.
        let written = cluster.rules.iter().filter(|rule| !rule.disabled);
        let written = written.sorted_by_key(|rule| (!rule.is_ranked()).then_some(&rule.name)).cloned().collect_vec();
        for (rule, index) in written.iter().zip(0..).filter(|(rule, _)| !rule.is_affinity()) {
            rows.extend(self.rows_of_rule(rule, RuleName::Written(index), workloads));
        }
        self.written_rules = written.into();
        rows.retain(|row| !row.selection.workloads.is_empty());
        rows.sort_by_key(|row| row.is_soft);
        self.rules = rows.into_iter().map(Arc::new).collect();
        for (id, row) in self.rules.entries().filter(|(_, row)| !row.is_soft) {
            row.selection.workloads.iter().for_each(|&workload| self.workloads[workload].hard_rules.push(id));
        }
    }

    /// For work in which only the hard rules count.
    pub fn forget_soft_rules(&mut self) {
        self.rules = self.rules.iter().take_while(|row| !row.is_soft).cloned().collect();
        self.affinities.truncate(self.affinities.partition_point(|row| !row.is_soft));
    }

    pub(super) fn hosts_matching(&self, require: &Selector, avoid: &Selector) -> FixedBitSet {
        let mut matching = FixedBitSet::with_capacity(self.hosts.len());
        matching.extend(self.hosts.iter().positions(|host| host.is_selected(require, avoid)));
        matching
    }

    /// The workloads that have the same spread share its rows.
    fn rows_of_spreads(&self) -> Vec<RuleRow> {
        let mut alike: BTreeMap<_, Vec<WorkloadId>> = BTreeMap::new();
        for (workload, row) in self.workloads.entries() {
            for SpreadRow { spec, label } in &row.spreads {
                let (skew, expected_domains) = (spec.skew.into(), spec.expected_domains.unwrap_or(0));
                let even = Bound::Even(Evenness { skew, among: spec.among, expected_domains });
                let stated = [spec.max.map(|max| Bound::Max(max.into())), spec.min_domains.map(Bound::MinDomains)];
                for bound in stated.into_iter().flatten().pad_using(1, |_| even.clone()) {
                    let workloads = alike.entry((*label, bound, spec.soft, spec.of == Scope::Workload)).or_default();
                    workloads.extend((workloads.last() != Some(&workload)).then_some(workload));
                }
            }
        }
        let rows = alike.into_iter().map(|((label, bound, is_soft, of_workload), workloads)| {
            let sets = if of_workload { Sets::EachWorkload } else { Sets::EachPartition };
            let selection = Selection::whole(workloads, sets).into();
            RuleRow { name: "spread".into(), is_soft, selection, label, resource: None, bound }
        });
        rows.collect()
    }

    fn rows_of_rule(&mut self, rule: &Rule, name: RuleName, workloads: &[&Workload]) -> Vec<RuleRow> {
        let (selection, label) = (Arc::new(Selection::of_rule(self, rule, workloads)), self.label_id(&rule.by));
        let row =
            |bound, resource, is_soft| RuleRow { name, is_soft, selection: selection.clone(), label, resource, bound };
        let resource = self.resource_id(&rule.sum).filter(|&resource| resource != REPLICAS);
        let amount = |quantity: Quantity| if resource.is_some() { quantity.0 } else { quantity.0 / ONE };
        let even = |skew| Bound::Even(Evenness { skew, among: Domains::Able, expected_domains: 0 });
        let values = &self.labels[label].values;
        let weight =
            |(value, weight): (&Name, &Quantity)| Some((DomainId::new(values.binary_search(value).ok()?), weight.0));
        let of_amounts = [
            rule.max.map(amount).map(Bound::Max),
            rule.min.map(amount).map(Bound::Min),
            rule.skew.map(amount).map(even),
            (!rule.shares.is_empty()).then(|| Bound::Shares(rule.shares.iter().filter_map(weight).collect())),
        ];
        let of_replicas = [
            rule.max_domains.map(Bound::MaxDomains),
            rule.min_domains.map(Bound::MinDomains),
            rule.max_moving.map(Bound::MaxMoving),
        ];
        let mut rows = of_amounts.into_iter().flatten().map(|bound| row(bound, resource, rule.soft)).collect_vec();
        rows.extend(of_replicas.into_iter().flatten().map(|bound| row(bound, None, rule.soft)));
        if rule.pinned || [&rule.require, &rule.avoid, &rule.prefer].iter().any(|selector| !selector.is_empty()) {
            // These bind every chosen replica, even one that lacks the label of `each` and so is in no set.
            rows.extend(self.rows_of_chosen_replicas(&Rule { each: None, ..rule.clone() }, name, workloads));
        }
        rows
    }

    fn rows_of_chosen_replicas(&mut self, rule: &Rule, name: RuleName, workloads: &[&Workload]) -> Vec<RuleRow> {
        let (selection, label) = (Arc::new(Selection::of_rule(self, rule, workloads)), self.label_id(&rule.by));
        let row =
            |bound, is_soft| RuleRow { name, is_soft, selection: selection.clone(), label, resource: None, bound };
        let hosts =
            (!rule.require.is_empty() || !rule.avoid.is_empty()).then(|| self.hosts_bound(&rule.require, &rule.avoid));
        let mut rows = rule
            .pinned
            .then_some(Bound::Pinned)
            .into_iter()
            .chain(hosts)
            .map(|bound| row(bound, rule.soft))
            .collect_vec();
        rows.iter().filter(|row| !row.is_soft).for_each(|row| self.note_in_workloads(row, rule, workloads));
        for (label, values) in &rule.prefer {
            let preferred = Selector::from([(label.clone(), values.clone())]);
            rows.push(row(self.hosts_bound(&preferred, &Selector::new()), true));
        }
        rows
    }

    fn hosts_bound(&mut self, require: &Selector, avoid: &Selector) -> Bound {
        let allowed = self.host_sets.push(self.hosts_matching(require, avoid));
        Bound::Hosts { allowed, require: require.clone(), avoid: avoid.clone() }
    }

    /// What a hard rule says of all of a workload or a partition counts wherever their own keys do.
    fn note_in_workloads(&mut self, row: &RuleRow, rule: &Rule, workloads: &[&Workload]) {
        let (selection, matcher) = (&row.selection, Matcher::new(rule));
        for &workload in &selection.workloads {
            match row.bound {
                Bound::Hosts { allowed, .. } => {
                    let is_whole = matcher.of_workload(workloads[workload.index()]).is_some_and(|it| it.chooses_all());
                    self.workloads[workload].confined_to.extend(is_whole.then_some(allowed));
                }
                Bound::Pinned => self.workloads[workload].partitions().for_each(|partition| {
                    self.partitions[partition].pinned |= selection.roles_in(partition) == Roles::ALL;
                }),
                _ => return,
            }
        }
    }
}

fn row_of_group(GroupRow { spec, label, members }: &GroupRow) -> RuleRow {
    let selection = Selection::whole(members.clone(), Sets::One(ReplicaSet::Group(spec.name.clone()))).into();
    let bound = if spec.together { Bound::MaxDomains(1) } else { Bound::Max(spec.max.into()) };
    RuleRow { name: "group".into(), is_soft: spec.soft, selection, label: *label, resource: None, bound }
}
