//! No wave ends with a partition in fewer domains than it both starts and ends the plan with.

use rustc_hash::FxHashSet;

use super::drops::evicts;
use super::guard::Guard;
use super::wave::Wave;
use crate::Fault;
use crate::check::definitions::{counted_hosts, tally};
use crate::check::order::Constraints;
use crate::check::position::Position;
use crate::model::{Held, LabelId, Layout, Model, PartitionId, RuleName};

pub(super) struct Span<'a> {
    model: &'a Model,
    start: &'a Layout,
    dips: Vec<Dip>,
    evicted: FxHashSet<PartitionId>,
}

/// A step that left a partition in fewer domains than it started in.
struct Dip {
    at: Position,
    partition: PartitionId,
    rule: RuleName,
    label: LabelId,
    domains: u32,
}

impl<'a> Span<'a> {
    pub fn new(model: &'a Model, start: &'a Layout) -> Self {
        Self { model, start, dips: Vec::new(), evicted: FxHashSet::default() }
    }

    fn domains(&self, label: LabelId, list: &[Held]) -> u32 {
        tally(self.model, label, counted_hosts(self.model, list)).len() as u32
    }
}

impl Guard for Span<'_> {
    fn wave(&mut self, wave: &Wave, _: &mut Constraints) -> Result<(), Fault> {
        for change in wave.changes.iter().filter(|change| change.removed().is_some()) {
            let partition = change.partition;
            if evicts(self.model, wave, change) {
                self.evicted.insert(partition);
            }
            for (_, spread) in self.model.hard_rules_of(partition).filter(|(_, rule)| rule.is_partition_spread()) {
                let domains = self.domains(spread.label, wave.after(partition));
                if domains < self.domains(spread.label, self.start.of(partition)) {
                    self.dips.push(Dip { at: change.at, partition, rule: spread.name, label: spread.label, domains });
                }
            }
        }
        Ok(())
    }

    fn end(&self, end: &Layout) -> Result<(), Fault> {
        self.dips.iter().filter(|dip| !self.evicted.contains(&dip.partition)).try_for_each(|dip| {
            dip.at.blame(|| {
                ensure!(
                    dip.domains >= self.domains(dip.label, end.of(dip.partition)),
                    self.model.rule_name(dip.rule),
                    "{} is left in {} of {}, fewer than it starts and ends with",
                    self.model.partition_name(dip.partition),
                    crate::text::counted(dip.domains as usize, "domain"),
                    self.model.labels[dip.label].name,
                );
                Ok(())
            })
        })
    }
}
