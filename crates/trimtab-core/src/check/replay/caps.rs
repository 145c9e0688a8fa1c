//! No wave ends with the `max` of a spread or group worse off. On a single host, what leaves makes no room yet.

use rustc_hash::FxHashMap;

use super::wave::{Change, Wave};
use super::{Guard, Position};
use crate::Scope;
use crate::check::Fault;
use crate::check::facts::{all_counted, counted, domain_title, hard_spreads, is_counted, so_many};
use crate::model::{DomainId, GroupId, HOST_LABEL, Held, HostId, LabelId, Layout, Model, WorkloadId};

/// A `max` that counts the replicas of several partitions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cap {
    source: Source,
    label: LabelId,
    max: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    /// By its index among the workload's.
    Spread(WorkloadId, u32),
    Group(GroupId),
}

pub(super) struct Caps<'a> {
    model: &'a Model,
    counts: FxHashMap<(Cap, DomainId), u32>,
    /// The counts that the wave adds to, each with what it was before.
    raised: Vec<(Position, (Cap, DomainId), u32)>,
}

impl<'a> Caps<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        let mut counts = FxHashMap::default();
        for (id, workload) in model.workloads.entries().filter(|&(id, _)| shared_caps(model, id).next().is_some()) {
            for counter in all_counted(model, start, workload).flat_map(|host| counters(model, id, host)) {
                *counts.entry(counter).or_default() += 1;
            }
        }
        Self { model, counts, raised: Vec::new() }
    }

    /// A partition's own caps need no running totals: its list is short.
    fn check_partition(&self, wave: &Wave, change: &Change) -> Result<(), Fault> {
        let (model, partition) = (self.model, change.partition);
        let Some(host) = change.arrival() else { return Ok(()) };
        for (_, spread) in hard_spreads(model.workload_of(partition), Scope::Partition) {
            let (Some(max), Some(domain)) = (spread.spec.max, model.domain(spread.label, host)) else { continue };
            let is_in_domain = |host: &HostId| model.domain(spread.label, *host) == Some(domain);
            let count = |list: &[Held]| counted(model, list).filter(is_in_domain).count() as u32;
            let after = count(wave.after(partition));
            if after > max && after > count(wave.before(partition)) {
                return Err(self.crowded("spread", &model.title(partition), (spread.label, domain), after, max));
            }
        }
        Ok(())
    }

    fn check_count(&self, at: Position, (cap, domain): (Cap, DomainId), allowed: u32) -> Result<(), Fault> {
        let count = self.counts[&(cap, domain)];
        if count <= allowed {
            return Ok(());
        }
        let (rule, title) = match cap.source {
            Source::Spread(workload, _) => ("spread", self.model.workloads[workload].name.to_string()),
            Source::Group(group) => ("group", format!("group {}", self.model.groups[group].spec.name)),
        };
        at.blame(|| Err(self.crowded(rule, &title, (cap.label, domain), count, cap.max)))
    }

    fn crowded(&self, rule: &str, title: &str, (label, domain): (LabelId, DomainId), count: u32, max: u32) -> Fault {
        let (replicas, domain) = (so_many(count, "replica"), domain_title(self.model, label, domain));
        Fault::new(rule, format!("{title} would have {replicas} in {domain}, over the limit of {max}"))
    }
}

impl Guard for Caps<'_> {
    fn wave(&mut self, wave: &Wave) -> Result<(), Fault> {
        wave.check_each(|change| self.check_partition(wave, change))?;
        let model = self.model;
        let counters_of = |change: &Change, host: Option<HostId>| {
            let workload = model.partitions[change.partition].workload;
            host.into_iter().flat_map(move |host| counters(model, workload, host))
        };
        self.raised.clear();
        for change in &wave.changes {
            for counter in counters_of(change, change.arrival()) {
                self.raised.push((change.at, counter, self.counts.get(&counter).copied().unwrap_or(0)));
            }
        }
        for &(at, counter @ (cap, _), _) in &self.raised {
            *self.counts.entry(counter).or_default() += 1;
            if cap.label == HOST_LABEL {
                self.check_count(at, counter, cap.max)?;
            }
        }
        for change in &wave.changes {
            let left = change.removed().filter(|old| is_counted(model, old)).map(|old| old.host);
            for counter in counters_of(change, left) {
                self.counts.entry(counter).and_modify(|count| *count -= 1);
            }
        }
        self.raised
            .iter()
            .try_for_each(|&(at, counter, before)| self.check_count(at, counter, before.max(counter.0.max)))
    }
}

fn shared_caps(model: &Model, id: WorkloadId) -> impl Iterator<Item = Cap> {
    let workload = &model.workloads[id];
    let spreads = hard_spreads(workload, Scope::Workload).filter_map(move |(index, spread)| {
        Some(Cap { source: Source::Spread(id, index as u32), label: spread.label, max: spread.spec.max? })
    });
    let groups = workload.groups.iter().filter_map(|&id| {
        let (label, spec) = (model.groups[id].label, &model.groups[id].spec);
        (!spec.soft && !spec.together).then_some(Cap { source: Source::Group(id), label, max: spec.max })
    });
    spreads.chain(groups)
}

/// The counts that a workload's replica on a host is in.
fn counters(model: &Model, workload: WorkloadId, host: HostId) -> impl Iterator<Item = (Cap, DomainId)> {
    shared_caps(model, workload).filter_map(move |cap| Some((cap, model.domain(cap.label, host)?)))
}
