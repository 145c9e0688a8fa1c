//! `spread`: how the replicas of a partition, or of a workload, lie over the values of a label.

mod partition;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::counting::{Cap, tier};
use super::shapes::PerPartition;
use super::{Draft, Eligibility, Kind, Tier, eligibility};
use crate::model::{DomainId, HostId, LabelId, Model, Table, WorkloadId};
use crate::{Domains, HostState, Scope, Spread};

/// One demand of a spread. A spread with both `max` and `min_domains` makes two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    Max(u32),
    MinDomains(u32),
    Even { skew: u32 },
}

impl Demand {
    fn of(spec: &Spread) -> impl Iterator<Item = Self> {
        let even = (spec.max.is_none() && spec.min_domains.is_none()).then_some(Self::Even { skew: spec.skew });
        [spec.max.map(Self::Max), spec.min_domains.map(Self::MinDomains), even].into_iter().flatten()
    }
}

/// What the workloads of one rule have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    label: LabelId,
    demand: Demand,
    is_soft: bool,
    of_workload: bool,
    /// Their class of terms, where it matters which hosts they may use.
    class: Option<usize>,
    among: Domains,
    expected_domains: u32,
    binds_only_arrivals: bool,
}

pub(super) fn add(draft: &mut Draft) {
    let model = draft.placement.model.clone();
    let mut shapes: BTreeMap<Shape, Vec<WorkloadId>> = BTreeMap::new();
    for (workload, row) in model.workloads.entries() {
        for spread in &row.spreads {
            for demand in Demand::of(&spread.spec) {
                let shape = Shape {
                    label: spread.label,
                    demand,
                    is_soft: spread.spec.soft,
                    of_workload: spread.spec.of == Scope::Workload,
                    class: matches!(demand, Demand::Even { .. }).then(|| draft.eligibility.class(workload)),
                    among: spread.spec.among,
                    expected_domains: spread.spec.expected_domains.unwrap_or(0),
                    binds_only_arrivals: model.evens_only_arrivals(&spread.spec),
                };
                let bound = shapes.entry(shape).or_default();
                if bound.last() != Some(&workload) {
                    bound.push(workload);
                }
            }
        }
    }
    for (shape, bound) in shapes {
        let kind = Kind::new("spread", tier(shape.is_soft, Tier::Own));
        let eligible = EligibleHosts::new(&model, &draft.eligibility, shape, bound[0]);
        match shape.demand {
            _ if !shape.of_workload => {
                draft.add(kind, PerPartition(partition::Spread::new(draft.placement, shape, eligible, &bound)), bound)
            }
            Demand::Max(max) => draft.add(kind, Cap::new(shape.label, max, shape.is_soft, None), bound),
            _ => draft.add(kind.non_monotonic().regroups(), workload::Spread::new(shape, eligible), bound),
        }
    }
}

/// The hosts whose domains count as too empty in an even spread: by default, those that could take a replica.
#[derive(Clone)]
struct EligibleHosts {
    eligibility: Arc<Eligibility>,
    /// Any of the workloads, since they have the same terms.
    sample: WorkloadId,
    among: Domains,
    hosts: Table<DomainId, i64>,
    domains: i64,
}

impl EligibleHosts {
    fn new(model: &Model, eligibility: &Arc<Eligibility>, shape: Shape, sample: WorkloadId) -> Self {
        let mut eligible =
            Self { eligibility: eligibility.clone(), sample, among: shape.among, hosts: Table::default(), domains: 0 };
        if shape.class.is_some() {
            let mut hosts = Table::filled(model.labels[shape.label].values.len(), 0);
            let usable = model.hosts.ids().filter(|&host| eligible.includes(model, host));
            usable.filter_map(|host| model.domain(shape.label, host)).for_each(|domain| hosts[domain] += 1);
            eligible.domains = hosts.iter().filter(|&&hosts| hosts > 0).count() as i64;
            eligible.hosts = hosts;
        }
        eligible
    }

    /// Follows a host that has opened or closed. Returns the fewer of the able hosts in its domain before and after,
    /// or `None` if nothing has changed.
    fn follow_host(&mut self, model: &Model, label: LabelId, host: HostId, was: HostState) -> Option<i64> {
        let change = i64::from(model.state(host).is_open()) - i64::from(was.is_open());
        let follows_states = self.among == Domains::Able && !self.hosts.is_empty();
        let matters = change != 0 && follows_states && self.eligibility.allows(self.sample, host);
        let hosts = &mut self.hosts[model.domain(label, host).filter(|_| matters)?];
        let before = std::mem::replace(hosts, *hosts + change);
        self.domains += i64::from(*hosts > 0) - i64::from(before > 0);
        Some(before.min(*hosts))
    }

    fn includes(&self, model: &Model, host: HostId) -> bool {
        match self.among {
            Domains::Able => model.state(host).is_open() && self.eligibility.allows(self.sample, host),
            Domains::Selected => eligibility::selects(model, &model.workloads[self.sample], host),
            Domains::All => true,
        }
    }
}
