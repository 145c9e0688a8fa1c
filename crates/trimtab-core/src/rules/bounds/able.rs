//! The domains that count as too empty in an even spread: by default, those with a host that could take a replica.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{DomainId, HostId, Model, RuleRow, SetId, Sets, Table, WorkloadId};
use crate::rules::{Eligibility, eligibility};
use crate::{Domains, HostState};

#[derive(Clone)]
pub(super) struct AbleDomains {
    row: Arc<RuleRow>,
    eligibility: Arc<Eligibility>,
    among: Domains,
    classes: Arc<Vec<Able>>,
    /// By set, or by workload where each partition is a set.
    class_of: Arc<FxHashMap<u32, u32>>,
}

/// What holds for all sets whose workloads may use the same hosts.
#[derive(Clone)]
pub(super) struct Able {
    /// One workload for each different choice of hosts in such a set.
    samples: Vec<WorkloadId>,
    pub hosts: Table<DomainId, u32>,
    pub domains: i64,
}

impl AbleDomains {
    pub fn new(model: &Model, eligibility: &Arc<Eligibility>, row: &Arc<RuleRow>, among: Domains) -> Self {
        let selection = &row.selection;
        let members: Vec<(u32, Vec<_>)> = match selection.sets {
            Sets::EachPartition => selection.workloads.iter().map(|&id| (id.0, vec![id])).collect(),
            _ => selection
                .all_sets(model)
                .into_iter()
                .map(|set| (set.0, selection.workloads_in(model, set).collect()))
                .collect(),
        };
        let (classes, class_of) = Default::default();
        let empty = Self { row: row.clone(), eligibility: eligibility.clone(), among, classes, class_of };
        let (mut classes, mut known, mut class_of) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        for (key, mut samples) in members {
            samples.sort_by_key(|&workload| eligibility.class(workload));
            samples.dedup_by_key(|workload| eligibility.class(*workload));
            let class = known.entry(samples.iter().map(|&workload| eligibility.class(workload)).collect_vec());
            let class = class.or_insert_with(|| {
                classes.push(empty.count(model, samples));
                classes.len() as u32 - 1
            });
            class_of.insert(key, *class);
        }
        Self { classes: classes.into(), class_of: class_of.into(), ..empty }
    }

    fn count(&self, model: &Model, samples: Vec<WorkloadId>) -> Able {
        let mut hosts = Table::filled(model.labels[self.row.label].values.len(), 0);
        let mut able = Able { samples, hosts: Table::default(), domains: 0 };
        let usable = model.hosts.ids().filter(|&host| self.includes(model, &able, host));
        usable.filter_map(|host| model.domain(self.row.label, host)).for_each(|domain| hosts[domain] += 1);
        (able.domains, able.hosts) = (hosts.iter().filter(|&&hosts| hosts > 0).count() as i64, hosts);
        able
    }

    #[inline]
    pub fn of(&self, model: &Model, set: SetId) -> &Able {
        let key = || match self.row.selection.sets {
            Sets::EachPartition => model.partitions[crate::model::PartitionId(set.0)].workload.0,
            _ => set.0,
        };
        &self.classes[if self.classes.len() == 1 { 0 } else { self.class_of[&key()] as usize }]
    }

    pub fn includes(&self, model: &Model, able: &Able, host: HostId) -> bool {
        let selects = |&sample: &WorkloadId| eligibility::selects(model, &model.workloads[sample], host);
        match self.among {
            Domains::Able => model.state(host).is_open() && self.admits(able, host),
            Domains::Selected => able.samples.iter().any(selects),
            Domains::All => true,
        }
    }

    fn admits(&self, able: &Able, host: HostId) -> bool {
        self.row.selection.covers(host) && able.samples.iter().any(|&sample| self.eligibility.allows(sample, host))
    }

    /// Follows a host that has opened or closed. For each class that this changes, `is_harmless` is given the fewer
    /// of its able hosts in that domain before and after, and its able domains. Returns whether all were.
    pub fn follow_host(
        &mut self,
        model: &Model,
        host: HostId,
        was: HostState,
        is_harmless: impl Fn(u32, i64) -> bool,
    ) -> bool {
        let change = i32::from(model.state(host).is_open()) - i32::from(was.is_open());
        let domain = model.domain(self.row.label, host).filter(|_| change != 0 && self.among == Domains::Able);
        let Some(domain) = domain else { return true };
        let changed = self.classes.iter().positions(|able| self.admits(able, host)).collect_vec();
        changed.into_iter().fold(true, |are_harmless, class| {
            let able = &mut Arc::make_mut(&mut self.classes)[class];
            let (before, after) = (able.hosts[domain], able.hosts[domain].saturating_add_signed(change));
            able.hosts[domain] = after;
            able.domains += i64::from(after > 0) - i64::from(before > 0);
            are_harmless & is_harmless(before.min(after), able.domains)
        })
    }
}
