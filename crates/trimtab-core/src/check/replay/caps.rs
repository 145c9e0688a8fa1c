//! No wave ends with the `max` of a spread or group worse off. On a single host, what leaves makes no room yet.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::wave::{Change, Wave};
use crate::check::definitions::{all_counted, counted_hosts, hard_spreads, is_counted};
use crate::check::order::{Constraints, Counter, Leaving};
use crate::check::position::Position;
use crate::model::{Amount, DomainId, GroupId, HOST_LABEL, Held, HostId, LabelId, Layout, Model, WorkloadId};
use crate::{Cause, Fault, ReplicaSet, Scope};

/// A `max` that counts the replicas of several partitions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Cap {
    source: Source,
    label: LabelId,
    max: u32,
}

impl Cap {
    fn counter(self, domain: DomainId) -> Counter {
        match self.source {
            Source::Spread(workload, index) => Counter::Spread(workload, index, domain),
            Source::Group(group) => Counter::Group(group, domain),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
            let count = |list: &[Held]| counted_hosts(model, list).filter(is_in_domain).count() as u32;
            let after = count(wave.after(partition));
            if after > max && after > count(wave.before(partition)) {
                return Err(self.crowded(
                    ReplicaSet::Partition(model.partition_name(partition)),
                    (spread.label, domain),
                    after,
                    max,
                ));
            }
        }
        Ok(())
    }

    fn check_count(&self, at: Position, (cap, domain): (Cap, DomainId), allowed: u32) -> Result<(), Fault> {
        let count = self.counts[&(cap, domain)];
        if count <= allowed {
            return Ok(());
        }
        let set = match cap.source {
            Source::Spread(workload, _) => ReplicaSet::Workload(self.model.workloads[workload].called()),
            Source::Group(group) => ReplicaSet::Group(self.model.groups[group].spec.name.clone()),
        };
        at.blame(|| Err(self.crowded(set, (cap.label, domain), count, cap.max)))
    }

    fn crowded(&self, set: ReplicaSet, (label, domain): (LabelId, DomainId), count: u32, max: u32) -> Fault {
        let rule = if matches!(set, ReplicaSet::Group(_)) { "group" } else { "spread" };
        let cause = Cause::OverMax {
            set,
            domain: self.model.domain_name(label, domain),
            count: count as usize,
            max: max as usize,
        };
        Fault::new(rule, format!("after this wave, {cause}"))
    }

    fn room(&self, counter @ (cap, _): (Cap, DomainId)) -> Amount {
        Amount::from(cap.max) - Amount::from(self.counts.get(&counter).copied().unwrap_or(0))
    }

    /// Notes the places that each step takes and frees, before the wave is counted.
    fn note_order(&self, wave: &Wave, order: &mut Constraints) {
        let mut flows = BTreeMap::<_, [Vec<Position>; 2]>::new();
        for change in &wave.changes {
            let [entered, left] = [entered(self.model, change).collect::<Vec<_>>(), left(self.model, change).collect()];
            // A move within a domain changes nothing there.
            for (side, own, other) in [(0, &entered, &left), (1, &left, &entered)] {
                own.iter()
                    .filter(|it| !other.contains(it))
                    .for_each(|&it| flows.entry(it).or_default()[side].push(change.at));
            }
        }
        for ((cap, domain), [mut arriving, mut leaving]) in flows {
            let room = self.room((cap, domain));
            if arriving.len() as Amount > room.max(0) {
                // They fit only as a swap, so all are one task, and only what that changes on balance counts.
                arriving.iter().chain(&leaving).for_each(|&step| order.join(step, arriving[0], "spread"));
                let swaps = arriving.len().min(leaving.len());
                arriving.drain(..swaps).chain(leaving.drain(..swaps)).for_each(drop);
            }
            arriving.iter().for_each(|&step| order.take(cap.counter(domain), step, 1));
            leaving.iter().for_each(|&step| order.free(cap.counter(domain), step, 1, room - arriving.len() as Amount));
        }
    }
}

impl Guard for Caps<'_> {
    fn departure(&mut self, leaving: &Leaving, order: &mut Constraints) {
        for counter @ (cap, domain) in
            leaving.workload.into_iter().flat_map(|it| counters(self.model, it, leaving.host))
        {
            order.free_on_departure(cap.counter(domain), leaving, 1, self.room(counter));
        }
    }

    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        wave.check_each(|change| self.check_partition(wave, change))?;
        let model = self.model;
        if order.is_recording() {
            self.note_order(wave, order);
        }
        self.raised.clear();
        for change in &wave.changes {
            for counter in entered(model, change) {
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
            for counter in left(model, change) {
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

/// The counts that a step adds to.
fn entered(model: &Model, change: &Change) -> impl Iterator<Item = (Cap, DomainId)> {
    change.arrival().into_iter().flat_map(|host| counters(model, model.partitions[change.partition].workload, host))
}

/// The counts that a step takes from.
fn left(model: &Model, change: &Change) -> impl Iterator<Item = (Cap, DomainId)> {
    let old = change.removed().filter(|old| is_counted(model, old));
    old.into_iter().flat_map(|old| counters(model, model.partitions[change.partition].workload, old.host))
}

/// The counts that a workload's replica on a host is in.
fn counters(model: &Model, workload: WorkloadId, host: HostId) -> impl Iterator<Item = (Cap, DomainId)> {
    shared_caps(model, workload).filter_map(move |cap| Some((cap, model.domain(cap.label, host)?)))
}
