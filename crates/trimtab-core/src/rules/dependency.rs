//! `dependency`: each replica of a workload has one of another workload in its domain.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::counting::{Counts, domain_of};
use super::{Draft, Kind, Regrouping, Rule, Tier};
use crate::Objection;
use crate::model::{DomainId, HostId, LabelId, ReplicaId, Table, WorkloadId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let model = &draft.placement.model;
    let mut by_label: BTreeMap<LabelId, Table<WorkloadId, Ties>> = BTreeMap::new();
    for (dependent, row) in model.workloads.entries() {
        for &(provider, label) in &row.depends_on {
            let ties = by_label.entry(label).or_insert_with(|| Table::filled(model.workloads.len(), Ties::default()));
            ties[dependent].providers.push(provider);
            ties[provider].dependents.push(dependent);
        }
    }
    for (label, ties) in by_label {
        let bound = draft.workloads(|workload| ties[workload].all().next().is_some());
        let rule = Dependency { label, ties: ties.into(), held: Counts::default(), inherited: Counts::default() };
        draft.add(Kind::new("dependency", Tier::Shared).non_monotonic().regroups(), rule, bound);
    }
}

#[derive(Clone, Default)]
struct Ties {
    providers: Vec<WorkloadId>,
    dependents: Vec<WorkloadId>,
}

impl Ties {
    fn all(&self) -> impl Iterator<Item = WorkloadId> {
        self.providers.iter().chain(&self.dependents).copied()
    }
}

/// All the dependencies by one label.
#[derive(Clone)]
struct Dependency {
    label: LabelId,
    ties: Arc<Table<WorkloadId, Ties>>,
    held: Counts<(WorkloadId, DomainId)>,
    /// How many replicas of a dependent were found without a provider in a domain.
    inherited: Counts<(WorkloadId, WorkloadId, DomainId)>,
}

impl Dependency {
    /// The breach of so many replicas in a domain that lacks their provider.
    fn breach(&self, dependent: WorkloadId, provider: WorkloadId, domain: DomainId, replicas: i64) -> Breach {
        if replicas == 0 {
            Breach::NONE
        } else {
            Breach::beyond(replicas, self.inherited.get((dependent, provider, domain)))
        }
    }

    /// The providers of a workload that a domain lacks.
    fn lacking(&self, workload: WorkloadId, domain: DomainId) -> impl Iterator<Item = WorkloadId> {
        self.ties[workload].providers.iter().copied().filter(move |&provider| self.held.get((provider, domain)) == 0)
    }

    /// What a domain's dependents of a workload would be in breach of without it.
    fn reliance(&self, provider: WorkloadId, domain: DomainId) -> Breach {
        let breach = |&dependent| self.breach(dependent, provider, domain, self.held.get((dependent, domain)));
        self.ties[provider].dependents.iter().map(breach).sum()
    }

    /// What one more replica breaks for want of `lacking`, and what it mends, beside `others` of its workload.
    fn one_more(
        &self,
        workload: WorkloadId,
        domain: DomainId,
        others: i64,
        lacking: impl Iterator<Item = WorkloadId>,
    ) -> (Breach, Breach) {
        let breach = |provider, replicas| self.breach(workload, provider, domain, replicas);
        let broken = lacking.map(|provider| breach(provider, others + 1) - breach(provider, others)).sum();
        (broken, if others == 0 { self.reliance(workload, domain) } else { Breach::NONE })
    }

    /// Whether a replica is the last of its workload in a domain where others need one.
    fn is_relied_on(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let workload = placement.row(replica).workload;
        domain_of(placement, self.label, placement.spots[replica])
            .is_some_and(|domain| self.held.get((workload, domain)) == 1 && self.reliance(workload, domain).new > 0)
    }
}

/// Whether a workload is yet to start. One of two that need each other has to be placed first.
fn is_awaited(placement: &Placement, workload: WorkloadId) -> bool {
    let mut partitions = placement.model.workloads[workload].partitions();
    placement.replicas_of(workload).all(|replica| !placement.spots[replica].active)
        && partitions.any(|partition| placement.shortfall(partition) > 0)
}

impl Rule for Dependency {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let Some(domain) = domain_of(placement, self.label, spot) else { return Breach::NONE };
        let workload = placement.row(replica).workload;
        let before = self.held.add((workload, domain), sign);
        let (broken, mended) =
            self.one_more(workload, domain, before.min(before + sign), self.lacking(workload, domain));
        (broken - mended) * sign
    }

    fn rebase(&mut self, _: &Placement) {
        let mut inherited = Counts::default();
        for ((dependent, domain), replicas) in self.held.fullest_first() {
            self.lacking(dependent, domain)
                .for_each(|provider| _ = inherited.add((dependent, provider, domain), replicas));
        }
        self.inherited = inherited;
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let Some(domain) = domain_of(placement, self.label, to) else { return Breach::NONE };
        let workload = placement.row(replica).workload;
        let stays = domain_of(placement, self.label, placement.spots[replica]) == Some(domain);
        if !stays && self.is_relied_on(placement, replica) {
            return Breach::forbidden(true);
        }
        let lacking = self.lacking(workload, domain).filter(|&provider| !is_awaited(placement, provider));
        let others = self.held.get((workload, domain)) - i64::from(stays);
        let (broken, mended) = self.one_more(workload, domain, others, lacking);
        // What it mends for others is no excuse for what it lacks itself.
        Breach { new: broken.new, total: broken.total - mended.total }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (model, id) = (&placement.model, placement.row(replica).workload);
        let workload = model.workloads[id].called();
        match model.domain(self.label, to.host).and_then(|domain| self.lacking(id, domain).next()) {
            Some(provider) => Objection::LacksDependency {
                domain: model.domain_of_host(self.label, to.host),
                workload,
                needs: model.workloads[provider].called(),
            },
            None => Objection::DependedOn { label: model.labels[self.label].name.clone(), workload },
        }
    }

    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let lacks = |domain| self.lacking(placement.row(replica).workload, domain).next().is_some();
        domain_of(placement, self.label, placement.spots[replica]).is_some_and(lacks)
    }

    /// Workloads that are tied may only be able to start, or to leave their hosts, together: anywhere, or else in
    /// one of the largest domains.
    fn regroupings(&self, placement: &Placement, replica: ReplicaId) -> Vec<Regrouping> {
        const DOMAINS_TRIED: usize = 4;
        let (model, workload) = (&placement.model, placement.row(replica).workload);
        let workloads: Vec<_> = self.ties[workload].all().chain([workload]).sorted().dedup().collect();
        let replicas = || workloads.iter().flat_map(|&tied| placement.replicas_of(tied));
        let lift: Vec<_> = replicas().filter(|&replica| placement.must_leave(replica)).collect();
        let is_tied_down = lift.iter().any(|&replica| self.is_relied_on(placement, replica));
        if !is_tied_down && !self.ties[workload].providers.iter().any(|&provider| is_awaited(placement, provider)) {
            return Vec::new();
        }
        let open = model.hosts.ids().filter(|&host| model.state(host).is_open());
        let domains = open.into_group_map_by(|&host| model.domain(self.label, host)).into_values();
        let largest = domains.k_smallest_by_key(DOMAINS_TRIED, |hosts: &Vec<HostId>| (Reverse(hosts.len()), hosts[0]));
        let partitions = || workloads.iter().flat_map(|&tied| model.workloads[tied].partitions()).collect();
        let regrouping = |hosts| Regrouping { lift: lift.clone(), hosts, partitions: partitions() };
        [None].into_iter().chain(largest.map(Some)).map(regrouping).collect()
    }
}
