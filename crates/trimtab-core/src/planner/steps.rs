//! Turns the scheduler's steps into steps with names, addresses and reasons.

use rustc_hash::FxHashMap;

use crate::model::{DeviceSet, HostId, Layout, Model, PartitionId};
use crate::search::StepReasons;
use crate::waves::{Action, ScheduledStep};
use crate::{Name, Op, Step};

pub(super) fn name_waves(
    model: &Model,
    start: &Layout,
    waves: &[&Vec<ScheduledStep>],
    step_reasons: &StepReasons,
) -> Vec<Vec<Step>> {
    let mut addresses = Addresses::new(model, start);
    let mut beneficiaries = None;
    let (mut named, mut last_moves) = (Vec::new(), FxHashMap::default());
    for wave in waves {
        let steps = wave.iter().map(|scheduled| {
            let why = step_reasons.of(model, scheduled, last_moves.get(&scheduled.partition).copied());
            if scheduled.is_move() {
                last_moves.insert(scheduled.partition, why);
            }
            let makes_room = StepReasons::makes_room(why) && scheduled.action != Action::Lead;
            let beneficiary = makes_room
                .then(|| beneficiaries.get_or_insert_with(|| Beneficiaries::new(model, waves)).of(model, scheduled));
            Step {
                workload: model.workload_of(scheduled.partition).name.clone(),
                partition: model.partition_names[scheduled.partition].clone(),
                op: op(model, scheduled),
                devices: model
                    .device_names(scheduled.host, scheduled.devices[usize::from(scheduled.action != Action::Drop)]),
                from_devices: model.device_names(
                    scheduled.source(),
                    if scheduled.is_move() { scheduled.devices[0] } else { DeviceSet::NONE },
                ),
                address: addresses.follow(model, scheduled),
                why: model.rule_name(why).into(),
                makes_room_for: beneficiary.flatten().map(|partition| model.partition_name(partition).into()),
            }
        });
        named.push(steps.collect());
        addresses.end_wave();
    }
    named
}

fn op(model: &Model, scheduled: &ScheduledStep) -> Op {
    let host = model.hosts[scheduled.host].name.clone();
    match scheduled.action {
        Action::Add => Op::Add(host),
        Action::Move { from } => Op::Move { from: model.hosts[from].name.clone(), to: host },
        Action::Drop => Op::Drop(host),
        Action::Lead => Op::Lead(host),
        Action::Resize => Op::Resize(host),
        Action::Activate => Op::Activate(host),
    }
}

/// Who holds which address. The search only counts them.
#[derive(Default)]
struct Addresses {
    held: FxHashMap<(PartitionId, HostId), u32>,
    taken: rustc_hash::FxHashSet<(HostId, u32)>,
    /// Free from the next wave.
    released: Vec<(HostId, u32)>,
}

impl Addresses {
    fn new(model: &Model, layout: &Layout) -> Self {
        let mut addresses = Self::default();
        if model.workloads.iter().any(|workload| workload.needs_address) {
            for partition in model.partitions.ids() {
                for (host, address) in layout.of(partition).iter().filter_map(|held| Some((held.host, held.address?))) {
                    addresses.take(partition, host, address);
                }
            }
        }
        addresses
    }

    fn take(&mut self, partition: PartitionId, host: HostId, address: u32) {
        self.held.insert((partition, host), address);
        self.taken.insert((host, address));
    }

    /// The address that a step's new replica gets, if it needs one.
    fn follow(&mut self, model: &Model, scheduled: &ScheduledStep) -> Option<Name> {
        if scheduled.action == (Action::Move { from: scheduled.host }) {
            return None;
        }
        if matches!(scheduled.action, Action::Move { .. } | Action::Drop) {
            let address = self.held.remove(&(scheduled.partition, scheduled.source()));
            self.released.extend(address.map(|address| (scheduled.source(), address)));
        }
        if !matches!(scheduled.action, Action::Move { .. } | Action::Add)
            || !model.workload_of(scheduled.partition).needs_address
        {
            return None;
        }
        let all = model.hosts[scheduled.host].addresses.iter().zip(0..);
        let (name, address) = all.filter(|&(_, address)| !self.taken.contains(&(scheduled.host, address))).min()?;
        self.take(scheduled.partition, scheduled.host, address);
        Some(name.clone())
    }

    fn end_wave(&mut self) {
        self.released.drain(..).for_each(|address| _ = self.taken.remove(&address));
    }
}

/// The partitions that the plan gives room to.
struct Beneficiaries {
    /// The highest priority to arrive on each host.
    by_host: FxHashMap<HostId, PartitionId>,
    strongest_first: Vec<PartitionId>,
}

impl Beneficiaries {
    fn new(model: &Model, waves: &[&Vec<ScheduledStep>]) -> Self {
        let mut arrivals: Vec<_> =
            waves.iter().copied().flatten().filter(|scheduled| scheduled.action != Action::Drop).collect();
        arrivals.sort_by_key(|scheduled| {
            (std::cmp::Reverse(model.workload_of(scheduled.partition).priority), scheduled.action == Action::Lead)
        });
        let by_host = arrivals.iter().rev().map(|scheduled| (scheduled.host, scheduled.partition)).collect();
        let mut strongest_first: Vec<_> = arrivals.iter().map(|scheduled| scheduled.partition).collect();
        strongest_first.dedup_by_key(|partition| model.partitions[*partition].workload);
        Self { by_host, strongest_first }
    }

    /// What arrives where a step leaves. An eviction may instead free a share of a quota, a pool or a group.
    fn of(&self, model: &Model, scheduled: &ScheduledStep) -> Option<PartitionId> {
        let own = model.workload_of(scheduled.partition);
        let on_host = self.by_host.get(&scheduled.source()).copied();
        if scheduled.action != Action::Drop {
            return on_host;
        }
        let is_stronger = |partition: &PartitionId| model.workload_of(*partition).priority > own.priority;
        let stronger = self.strongest_first.iter().copied().take_while(is_stronger);
        let elsewhere = || stronger.min_by_key(|&partition| model.workload_of(partition).tenant != own.tenant);
        on_host.filter(is_stronger).or_else(elsewhere).or(on_host)
    }
}
