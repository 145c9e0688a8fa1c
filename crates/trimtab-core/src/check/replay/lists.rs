//! A layout that steps can change in place.

use std::ops::Range;

use crate::check::definitions::active;
use crate::model::{Held, HostId, Layout, Model, PartitionId, SizeId, Table};

/// Each list lies in one allocation, with room behind it for the replicas that it may gain.
pub(super) struct Lists {
    spans: Table<PartitionId, Range<u32>>,
    slots: Vec<Held>,
}

impl Lists {
    pub fn new(model: &Model, layout: &Layout) -> Self {
        let mut lists = Self { spans: Table::default(), slots: Vec::new() };
        for (partition, row) in model.partitions.entries() {
            let (list, start) = (layout.of(partition), lists.slots.len());
            // An add needs a missing replica, and a host of its own.
            let room = (list.len() + row.wanted.saturating_sub(active(list)) as usize).min(model.hosts.len());
            lists.slots.extend_from_slice(list);
            lists.spans.push(start as u32..lists.slots.len() as u32);
            lists.slots.resize(start + room.max(list.len()), Held::active(HostId(0), SizeId(0)));
        }
        lists
    }

    pub fn of(&self, partition: PartitionId) -> &[Held] {
        &self.slots[self.span(partition)]
    }

    pub fn of_mut(&mut self, partition: PartitionId) -> &mut [Held] {
        let span = self.span(partition);
        &mut self.slots[span]
    }

    pub fn push(&mut self, partition: PartitionId, held: Held) {
        self.slots[self.spans[partition].end as usize] = held;
        self.spans[partition].end += 1;
    }

    pub fn remove(&mut self, partition: PartitionId, place: usize) {
        self.of_mut(partition)[place..].rotate_left(1);
        self.spans[partition].end -= 1;
    }

    pub fn to_layout(&self) -> Layout {
        let mut layout = Layout::default();
        self.spans.ids().for_each(|partition| layout.push(self.of(partition).iter().copied()));
        layout
    }

    fn span(&self, partition: PartitionId) -> Range<usize> {
        self.spans[partition].start as usize..self.spans[partition].end as usize
    }
}
