//! Rules about where other workloads are when a replica arrives: `near`, `apart_from` and `even_with`.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{DomainId, HostId, Id, LabelId, Model, RuleName, WorkloadId, WorkloadRow};
use crate::cluster::Matcher;
use crate::{Domains, Rule, Scope, Selector, Workload};

pub(crate) struct AffinityRow {
    pub name: RuleName,
    pub is_soft: bool,
    pub kind: AffinityKind,
    pub label: LabelId,
    /// The workloads whose arrivals it judges, in order.
    pub chosen: Vec<WorkloadId>,
    /// The workloads that it judges them by, in order.
    pub others: Vec<WorkloadId>,
    /// The hosts that count, if not all.
    within: Option<Arc<FixedBitSet>>,
    /// It stands for a spread, which judges the plan's end itself. So it is only about moves off running hosts.
    pub orders_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AffinityKind {
    Near,
    Apart,
    Even { skew: i64, expected_domains: i64, open_hosts_only: bool },
}

/// What a workload is to an affinity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Chosen,
    Other,
    Both,
}

impl AffinityRow {
    /// For one of its workloads.
    pub fn side(&self, workload: WorkloadId) -> Side {
        match (self.chosen.binary_search(&workload).is_ok(), self.others.binary_search(&workload).is_ok()) {
            (true, true) => Side::Both,
            (true, false) => Side::Chosen,
            (false, _) => Side::Other,
        }
    }

    /// In order, and each once.
    pub fn workloads(&self) -> impl Iterator<Item = WorkloadId> + Clone {
        self.chosen.iter().merge(&self.others).dedup().copied()
    }

    /// The domain of a host that counts.
    pub fn domain(&self, model: &Model, host: HostId) -> Option<DomainId> {
        let needs_open = matches!(self.kind, AffinityKind::Even { open_hosts_only: true, .. });
        let is_within = self.within.as_ref().is_none_or(|within| within.contains(host.index()));
        model.domain(self.label, host).filter(|_| is_within && (!needs_open || model.state(host).is_open()))
    }

    /// How many domains have a host that counts.
    pub fn domains(&self, model: &Model) -> i64 {
        let mut domains = FixedBitSet::with_capacity(model.labels[self.label].values.len());
        domains.extend(model.hosts.ids().filter_map(|host| self.domain(model, host)).map(Id::index));
        domains.count_ones(..) as i64
    }
}

impl Model {
    /// `workloads` are the cluster's, in order of id.
    pub(super) fn add_affinities(&mut self, workloads: &[&Workload]) {
        let mut rows = self.orders_of_spreads();
        for (rule, index) in self.written_rules.clone().iter().zip(0..).filter(|(rule, _)| rule.is_affinity()) {
            rows.push(self.affinity_of_rule(rule, RuleName::Written(index), workloads));
        }
        rows.retain(|row| !row.chosen.is_empty());
        rows.sort_by_key(|row| row.is_soft);
        for (index, row) in rows.iter().enumerate().filter(|(_, row)| !row.is_soft) {
            row.workloads().for_each(|workload| self.workloads[workload].hard_affinities.push(index));
        }
        self.affinities = rows.into_iter().map(Arc::new).collect();
    }

    fn affinity_of_rule(&mut self, rule: &Rule, name: RuleName, workloads: &[&Workload]) -> AffinityRow {
        let matching = |rule: &Rule| {
            let matcher = Matcher::new(rule);
            workloads.iter().positions(|workload| matcher.chooses_from(workload)).map(WorkloadId::new).collect()
        };
        let (kind, others) = match rule {
            Rule { near, .. } if !near.is_empty() => (AffinityKind::Near, near),
            Rule { apart_from, .. } if !apart_from.is_empty() => (AffinityKind::Apart, apart_from),
            Rule { even_with, skew, expected_domains, open_hosts_only, .. } => {
                let skew = skew.map_or(1, |skew| skew.to_f64() as i64);
                let expected_domains = expected_domains.unwrap_or(0).into();
                (AffinityKind::Even { skew, expected_domains, open_hosts_only: *open_hosts_only }, even_with)
            }
        };
        AffinityRow {
            name,
            is_soft: rule.soft,
            kind,
            label: self.label_id(&rule.by),
            chosen: matching(rule),
            others: matching(&rule.choosing(others)),
            within: (!rule.within.is_empty()).then(|| self.hosts_matching(&rule.within, &Selector::new()).into()),
            orders_only: false,
        }
    }

    /// A spread that counts closed domains stands for another scheduler's, which would refuse a move that skews it.
    fn orders_of_spreads(&self) -> Vec<AffinityRow> {
        let (mut rows, mut selected) = (Vec::new(), rustc_hash::FxHashMap::default());
        for (workload, WorkloadRow { spreads, require, avoid, .. }) in self.workloads.entries() {
            for spread in spreads {
                let spec = &spread.spec;
                if spec.soft || spec.of != Scope::Workload || spec.among == Domains::Able {
                    continue;
                }
                let is_narrowed = spec.among == Domains::Selected && require.len() + avoid.len() > 0;
                let within = is_narrowed.then(|| {
                    let hosts = selected.entry((require, avoid));
                    Arc::clone(hosts.or_insert_with(|| Arc::new(self.hosts_matching(require, avoid))))
                });
                let expected_domains = spec.expected_domains.unwrap_or(0).into();
                rows.push(AffinityRow {
                    name: "spread".into(),
                    is_soft: false,
                    kind: AffinityKind::Even { skew: spec.skew.into(), expected_domains, open_hosts_only: false },
                    label: spread.label,
                    chosen: vec![workload],
                    others: vec![workload],
                    within,
                    orders_only: true,
                });
            }
        }
        rows
    }
}
