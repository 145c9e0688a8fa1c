//! What each step does to its partition's list, and whether it makes sense there.

use std::ops::Range;

use super::lists::Lists;
use crate::check::definitions::{active, is_live};
use crate::check::directory::Directory;
use crate::check::position::Position;
use crate::model::{DeviceSet, Held, HostId, Layout, Model, PartitionId, Table};
use crate::{Fault, HostState, Name, Op, Step};

/// A step by id, with the replicas that it touches.
pub(super) struct Change {
    pub at: Position,
    pub partition: PartitionId,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Add {
        new: Held,
    },
    Move {
        old: Held,
        new: Held,
    },
    /// To other devices of the same host.
    MoveWithin {
        old: Held,
        new: Held,
    },
    Drop {
        old: Held,
    },
    Lead,
    Resize {
        old: Held,
    },
    Activate {
        old: Held,
    },
}

impl Change {
    /// The host on which a replica starts to serve.
    pub fn arrival(&self) -> Option<HostId> {
        match self.action {
            Action::Activate { old } => Some(old.host),
            _ => self.made().map(|new| new.host),
        }
    }

    /// The replica that a host gains.
    pub fn made(&self) -> Option<Held> {
        match self.action {
            Action::Add { new } | Action::Move { new, .. } => Some(new),
            _ => None,
        }
    }

    /// The replica that is copied elsewhere, and then dropped.
    pub fn moved(&self) -> Option<Held> {
        if let Action::Move { old, .. } | Action::MoveWithin { old, .. } = self.action { Some(old) } else { None }
    }

    /// The replica that a host loses.
    pub fn removed(&self) -> Option<Held> {
        match self.action {
            Action::Drop { old } | Action::Move { old, .. } => Some(old),
            _ => None,
        }
    }
}

/// A partition that has a step in the wave.
struct Touched {
    partition: PartitionId,
    first_change: usize,
    before: Range<usize>,
}

/// The latest wave, with the lists before and after it. Its buffers serve every wave in turn.
pub(super) struct Wave<'a> {
    model: &'a Model,
    pub changes: Vec<Change>,
    lists: Lists,
    touched: Vec<Touched>,
    /// Each partition's index in `touched`.
    touch_of: Table<PartitionId, Option<u32>>,
    earlier: Vec<Held>,
    /// Whether a partition may have several steps of any kind.
    merges_steps: bool,
}

impl<'a> Wave<'a> {
    pub fn new(model: &'a Model, lists: Lists, merges_steps: bool) -> Self {
        let touch_of = Table::filled(model.partitions.len(), None);
        Self { model, changes: Vec::new(), lists, touched: Vec::new(), touch_of, earlier: Vec::new(), merges_steps }
    }

    /// A partition's list when the wave began.
    pub fn before(&self, partition: PartitionId) -> &[Held] {
        match self.touch_of[partition] {
            Some(index) => &self.earlier[self.touched[index as usize].before.clone()],
            None => self.after(partition),
        }
    }

    pub fn after(&self, partition: PartitionId) -> &[Held] {
        self.lists.of(partition)
    }

    /// The first change to each partition that has one.
    pub fn first_changes(&self) -> impl Iterator<Item = &Change> {
        self.touched.iter().map(|touched| &self.changes[touched.first_change])
    }

    /// Runs a check on each change, and lays a fault at its step.
    pub fn check_each(&self, mut check: impl FnMut(&Change) -> Result<(), Fault>) -> Result<(), Fault> {
        self.changes.iter().try_for_each(|change| change.at.blame(|| check(change)))
    }

    pub fn into_layout(self) -> Layout {
        self.lists.to_layout()
    }

    /// Becomes the next wave.
    pub fn apply(&mut self, wave: usize, steps: &[Step], directory: &Directory) -> Result<(), Fault> {
        self.touched.drain(..).for_each(|touched| self.touch_of[touched.partition] = None);
        self.earlier.clear();
        self.changes.clear();
        self.changes.reserve(steps.len());
        if steps.is_empty() {
            return Err(Fault { wave: Some(wave + 1), ..Fault::new("wave", "the wave has no step".to_owned()) });
        }
        steps.iter().enumerate().try_for_each(|(index, step)| {
            let at = Position { wave, step: index };
            at.blame(|| {
                let partition = directory.partition(&step.workload, &step.partition)?;
                self.touch(partition, steps)?;
                let action = self.act(partition, step, directory)?;
                self.changes.push(Change { at, partition, action });
                Ok(())
            })
        })
    }

    fn touch(&mut self, partition: PartitionId, steps: &[Step]) -> Result<(), Fault> {
        let this = self.changes.len();
        if let Some(index) = self.touch_of[partition] {
            let first = self.touched[index as usize].first_change;
            let may_share = [first, this].iter().all(|&at| matches!(steps[at].op, Op::Add(_) | Op::Activate(_)));
            ensure!(
                may_share || self.merges_steps,
                "wave",
                "{} already has step {} of this wave",
                self.model.partition_name(partition),
                first + 1
            );
        } else {
            let start = self.earlier.len();
            self.earlier.extend_from_slice(self.lists.of(partition));
            self.touch_of[partition] = Some(self.touched.len() as u32);
            self.touched.push(Touched { partition, first_change: this, before: start..self.earlier.len() });
        }
        Ok(())
    }

    fn act(&mut self, partition: PartitionId, step: &Step, directory: &Directory) -> Result<Action, Fault> {
        let host = directory.host(step.op.host())?;
        match &step.op {
            Op::Add(_) => self.add(partition, self.copy_on(host, partition, step)?),
            Op::Move { from, .. } => {
                let (place, old) = self.find_active(partition, directory.host(from)?)?;
                self.check_source(partition, &old, step)?;
                let new = if old.host == host {
                    self.copy_within(&old, partition, step)
                } else {
                    self.copy_on(host, partition, step)
                };
                self.replace(partition, place, old, new?)
            }
            Op::Drop(_) => {
                let (place, old) = self.find(partition, host)?;
                self.lists.remove(partition, place);
                Ok(Action::Drop { old })
            }
            Op::Lead(_) => self.lead(partition, host),
            Op::Resize(_) => self.resize(partition, host),
            Op::Activate(_) => self.activate(partition, host),
        }
    }

    fn add(&mut self, partition: PartitionId, new: Held) -> Result<Action, Fault> {
        let (model, wanted) = (self.model, self.model.partitions[partition].wanted);
        let is_short = active(self.lists.of(partition)) < wanted;
        ensure!(is_short, "replicas", "{} wants {wanted} and lacks no replica to add", model.partition_name(partition));
        self.lists.push(partition, new);
        Ok(Action::Add { new })
    }

    fn replace(&mut self, partition: PartitionId, place: usize, old: Held, new: Held) -> Result<Action, Fault> {
        let (model, from) = (self.model, &self.model.hosts[old.host]);
        ensure!(
            !model.partitions[partition].pinned,
            "pinned",
            "{} is pinned to {}",
            model.partition_name(partition),
            from.name
        );
        let is_offline = from.state == HostState::Offline;
        ensure!(!is_offline, "state", "{} must stay on offline host {}", model.partition_name(partition), from.name);
        self.lists.of_mut(partition)[place] = new;
        Ok(if old.host == new.host { Action::MoveWithin { old, new } } else { Action::Move { old, new } })
    }

    fn lead(&mut self, partition: PartitionId, host: HostId) -> Result<Action, Fault> {
        let (model, (place, held)) = (self.model, self.find_active(partition, host)?);
        ensure!(
            model.workload_of(partition).leader.is_some(),
            "leader",
            "{} has no leader",
            model.partition_name(partition)
        );
        let name = &model.hosts[host].name;
        ensure!(
            is_live(model, &held),
            "leader",
            "{} is not live on {name}, so can't lead there",
            model.partition_name(partition)
        );
        self.lists.of_mut(partition)[..=place].rotate_right(1);
        Ok(Action::Lead)
    }

    fn resize(&mut self, partition: PartitionId, host: HostId) -> Result<Action, Fault> {
        let (model, (place, old)) = (self.model, self.find_active(partition, host)?);
        let (name, state) = (&model.hosts[host].name, model.state(host));
        ensure!(
            !state.is_away(),
            "state",
            "{} can't be resized on {} host {name}",
            model.partition_name(partition),
            state.as_str()
        );
        self.lists.of_mut(partition)[place].size = model.partitions[partition].size;
        Ok(Action::Resize { old })
    }

    fn activate(&mut self, partition: PartitionId, host: HostId) -> Result<Action, Fault> {
        let (model, (place, old)) = (self.model, self.find(partition, host)?);
        let (row, name) = (&model.partitions[partition], &model.hosts[host].name);
        ensure!(!old.is_active(), "step", "{} is already active on {name}", model.partition_name(partition));
        // One too many, then a drop, would be a move by other means.
        let may_grow = !row.pinned || active(self.lists.of(partition)) < row.wanted;
        ensure!(may_grow, "pinned", "{} is pinned, and lacks no replica", model.partition_name(partition));
        self.lists.remove(partition, place);
        self.lists.push(partition, Held { address: old.address, devices: old.devices, ..Held::active(host, row.size) });
        Ok(Action::Activate { old })
    }

    /// The replica that an add or a move makes.
    fn copy_on(&self, host: HostId, partition: PartitionId, step: &Step) -> Result<Held, Fault> {
        let (model, target) = (self.model, &self.model.hosts[host]);
        let is_new = self.lists.of(partition).iter().all(|held| held.host != host);
        ensure!(
            is_new,
            "distinct_hosts",
            "{} already has a replica on {}",
            model.partition_name(partition),
            target.name
        );
        let mut new = Held {
            devices: self.devices(host, &step.devices)?,
            ..Held::active(host, model.partitions[partition].size)
        };
        if let Some(address) = &step.address {
            new.address = target.addresses.iter().position(|known| known == address).map(|index| index as u32);
            ensure!(new.address.is_some(), "address", "host {} has no address {address}", target.name);
        }
        Ok(new)
    }

    /// The replica that a move to other devices of its own host makes. It keeps its address.
    fn copy_within(&self, old: &Held, partition: PartitionId, step: &Step) -> Result<Held, Fault> {
        let (model, devices) = (self.model, self.devices(old.host, &step.devices)?);
        let (title, host) = (|| model.partition_name(partition), &model.hosts[old.host]);
        let is_other = !devices.is_empty() && devices != old.devices;
        ensure!(is_other, "distinct_hosts", "{} already has a replica on {}", title(), step.place());
        ensure!(host.state != HostState::Down, "state", "{} can't move within down host {}", title(), host.name);
        ensure!(!old.lagging, "data", "{} lags on {}, so it can't be copied within that host", title(), host.name);
        Ok(Held { devices, size: model.partitions[partition].size, ..*old })
    }

    /// A move need not say which devices it leaves. If it does, the replica must be on them.
    fn check_source(&self, partition: PartitionId, old: &Held, step: &Step) -> Result<(), Fault> {
        let is_there = step.from_devices.is_empty() || self.devices(old.host, &step.from_devices)? == old.devices;
        let title = || self.model.partition_name(partition);
        ensure!(is_there, "step", "{} has no replica on {}", title(), step.source().unwrap_or_default());
        Ok(())
    }

    fn devices(&self, host: HostId, names: &[Name]) -> Result<DeviceSet, Fault> {
        let unknown =
            |name| Fault::new("unknown", format!("host {} has no device {name}", self.model.hosts[host].name));
        self.model.device_set(host, names).map_err(unknown)
    }

    fn find(&self, partition: PartitionId, host: HostId) -> Result<(usize, Held), Fault> {
        let (model, list) = (self.model, self.lists.of(partition));
        let absent = || format!("{} has no replica on {}", model.partition_name(partition), model.hosts[host].name);
        list.iter().copied().enumerate().find(|(_, held)| held.host == host).ok_or_else(|| Fault::new("step", absent()))
    }

    fn find_active(&self, partition: PartitionId, host: HostId) -> Result<(usize, Held), Fault> {
        let (model, (place, held)) = (self.model, self.find(partition, host)?);
        let (name, state) = (&model.hosts[host].name, held.state.as_str());
        ensure!(held.is_active(), "step", "{} is {state} on {name}, not active", model.partition_name(partition));
        Ok((place, held))
    }
}
