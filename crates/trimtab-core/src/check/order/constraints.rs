//! What the guards need of the order of steps.

use rustc_hash::FxHashMap;

use super::task::Departure;
use crate::Name;
use crate::check::position::Position;
use crate::measures::{add, size_of};
use crate::model::{Amount, DomainId, HostId, Model, PartitionId, RuleId, RuleName, SetId, SlotId, WorkloadId};

/// Something of which there is only so much.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::check) enum Counter {
    /// A host's room for a resource, by index.
    Room(HostId, usize),
    /// A device's room for a resource.
    Device(SlotId),
    /// One of a host's addresses, by index.
    Address(HostId, u32),
    /// What a set has left in a domain under a `max`, or above a `min`.
    Bound(RuleId, SetId, DomainId),
    /// The moves that a `max_moving` allows a set at once.
    Moving(RuleId, SetId),
    /// The disruptions that a budget allows at once.
    Budget(Name),
}

/// What a step can wait for.
#[derive(Clone, Copy)]
pub(in crate::check) enum Source {
    Step(Position),
    Departure(usize),
}

/// A step takes from a counter when it starts, and frees when it is over.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Take(Position, Amount),
    Free(Source, Amount),
}

/// A counter's uses from its first free on. The takes before that fit in any order.
pub(super) struct History {
    pub counter: Counter,
    /// What is left for these takes if nothing is freed. It is negative if the counter is over its limit.
    pub room: Amount,
    /// Wave by wave, the takes before the frees.
    pub uses: Vec<Use>,
}

/// With the default, nothing is noted.
#[derive(Default)]
pub(in crate::check) struct Constraints {
    is_recording: bool,
    pub(super) joins: Vec<(Position, Position, RuleName)>,
    pub(super) waits: Vec<(Position, Source, RuleName)>,
    pub(super) histories: Vec<History>,
    pub(super) departures: usize,
    index: FxHashMap<Counter, usize>,
}

impl Constraints {
    pub fn recording(departures: usize) -> Self {
        Self { is_recording: true, departures, ..Self::default() }
    }

    pub fn is_recording(&self) -> bool {
        self.is_recording
    }

    /// For the sake of a rule, two steps of one wave start together.
    pub fn join(&mut self, step: Position, other: Position, rule: impl Into<RuleName>) {
        self.joins.extend((self.is_recording && step != other).then_some((step, other, rule.into())));
    }

    /// For the sake of a rule, a step waits for one of an earlier wave, or for a departure.
    pub fn wait(&mut self, step: Position, source: Source, rule: impl Into<RuleName>) {
        self.waits.extend(self.is_recording.then_some((step, source, rule.into())));
    }

    pub fn take(&mut self, counter: Counter, step: Position, amount: Amount) {
        if let Some(&index) = self.index.get(&counter) {
            self.histories[index].uses.push(Use::Take(step, amount));
        }
    }

    /// Follows all of a wave's takes. `room` is what they have left of the counter.
    pub fn free(&mut self, counter: Counter, step: Position, amount: Amount, room: Amount) {
        if self.is_recording && amount > 0 {
            self.history(counter, room).uses.push(Use::Free(Source::Step(step), amount));
        }
    }

    /// Comes before any wave. `room` is what is left of the counter once every departure is over.
    pub fn free_on_departure(&mut self, counter: Counter, leaving: &Leaving, amount: Amount, room: Amount) {
        if amount > 0 {
            let history = self.history(counter, room);
            history.room -= amount;
            history.uses.push(Use::Free(Source::Departure(leaving.index), amount));
        }
    }

    fn history(&mut self, counter: Counter, room: Amount) -> &mut History {
        let index = *self.index.entry(counter).or_insert_with_key(|counter| {
            self.histories.push(History { counter: counter.clone(), room, uses: Vec::new() });
            self.histories.len() - 1
        });
        &mut self.histories[index]
    }
}

/// A [`Departure`] by id.
pub(in crate::check) struct Leaving {
    pub index: usize,
    /// `None` if the cluster no longer has it.
    pub workload: Option<WorkloadId>,
    pub partition: Option<PartitionId>,
    pub host: HostId,
    pub size: Vec<Amount>,
    pub address: Option<u32>,
}

impl Leaving {
    /// `None` if the cluster no longer has its host, since nothing can arrive there.
    pub fn of(model: &Model, index: usize, departure: &Departure) -> Option<Self> {
        let (host, workload) = (model.host_id(&departure.host)?, model.workload_id(&departure.workload));
        let mut size = size_of(model, &departure.resources).to_vec();
        let partition = workload.and_then(|workload| model.partition_id(workload, &departure.partition));
        let usual = || workload.and_then(|workload| model.workloads[workload].leader);
        if let Some(extra) = partition.map_or_else(usual, |partition| model.partitions[partition].leader) {
            add(&mut size, &model.sizes[extra]);
        }
        let address = model.hosts[host].addresses.iter().position(|known| Some(known) == departure.address.as_ref());
        Some(Self { index, workload, partition, host, size, address: address.map(|index| index as u32) })
    }
}
