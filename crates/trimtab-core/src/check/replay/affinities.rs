//! `near`, `apart_from` and `even_with`: each arrival is judged by where the other replicas are in its wave.
//!
//! Under one such rule a wave has either only adds, or one step. So a move finds exactly what it was judged by.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::definitions::{all_counted, counted_hosts, is_counted};
use crate::check::order::{Constraints, Leaving, Source};
use crate::model::{AffinityKind, AffinityRow, DomainId, HostId, Layout, Model, PartitionId, Side};
use crate::{Fault, HostState};

pub(super) struct Affinities<'a> {
    model: &'a Model,
    start: &'a Layout,
    /// By index, for those that a step has touched.
    trackers: FxHashMap<usize, Tracker<'a>>,
}

/// One affinity's replicas, and the steps that its next one must wait for.
struct Tracker<'a> {
    model: &'a Model,
    row: &'a AffinityRow,
    /// How many replicas of each [`Side`] each domain has.
    held: FxHashMap<DomainId, [i64; 3]>,
    /// The last step that was no add, or else the departures.
    last: Vec<Source>,
    adds_since: Vec<Source>,
}

type Arrival = (PartitionId, HostId);

impl<'a> Affinities<'a> {
    pub fn new(model: &'a Model, start: &'a Layout) -> Self {
        Self { model, start, trackers: FxHashMap::default() }
    }

    fn tracker(&mut self, index: usize) -> &mut Tracker<'a> {
        self.trackers
            .entry(index)
            .or_insert_with(|| Tracker::new(self.model, &self.model.affinities[index], self.start))
    }
}

impl Guard for Affinities<'_> {
    fn departure(&mut self, leaving: &Leaving, _: &mut Constraints) {
        for &index in leaving.workload.iter().flat_map(|&workload| &self.model.workloads[workload].hard_affinities) {
            self.tracker(index).last.push(Source::Departure(leaving.index));
        }
    }

    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        let mut touched = BTreeMap::<usize, Vec<&Change>>::new();
        for change in wave.changes.iter().filter(|it| it.arrival().is_some() || it.removed().is_some()) {
            for &index in &self.model.workload_of(change.partition).hard_affinities {
                touched.entry(index).or_default().push(change);
            }
        }
        touched.into_iter().try_for_each(|(index, changes)| self.tracker(index).wave(&changes, order))
    }
}

impl<'a> Tracker<'a> {
    fn new(model: &'a Model, row: &'a AffinityRow, layout: &Layout) -> Self {
        let mut tracker = Self { model, row, held: FxHashMap::default(), last: Vec::new(), adds_since: Vec::new() };
        for workload in row.workloads() {
            for host in all_counted(model, layout, &model.workloads[workload]) {
                tracker.count(row.side(workload), host, 1);
            }
        }
        tracker
    }

    fn side(&self, partition: PartitionId) -> Side {
        self.row.side(self.model.partitions[partition].workload)
    }

    fn count(&mut self, side: Side, host: HostId, change: i64) {
        if let Some(domain) = self.row.domain(self.model, host) {
            self.held.entry(domain).or_default()[side as usize] += change;
        }
    }

    fn wave(&mut self, changes: &[&Change], order: &mut Constraints) -> Result<(), Fault> {
        let (model, row) = (self.model, self.row);
        let is_judged = |change: &&Change| {
            !row.orders_only || change.moved().is_some_and(|old| model.state_of(&old) != HostState::Down)
        };
        let (judged, rest): (Vec<&Change>, Vec<_>) = changes.iter().copied().partition(is_judged);
        let are_adds = judged.iter().all(|change| matches!(change.action, Action::Add { .. }));
        if let (false, [first, second, ..]) = (are_adds, &judged[..]) {
            let [first, title] = [first, second].map(|change| model.partition_name(change.partition));
            let message = format!("{title} and {first} are under one rule, so each needs a wave of its own");
            return second.at.blame(|| Err(Fault::new(model.rule_name(row.name), message)));
        }
        for change in &judged {
            let earlier = self.last.iter().chain(self.adds_since.iter().take_while(|_| !are_adds));
            earlier.for_each(|&source| order.wait(change.at, source, row.name));
            self.remove(change);
        }
        let arrivals = judged.iter().filter_map(|change| Some((change.partition, change.arrival()?))).collect_vec();
        if let Err((partition, fault)) = self.admit(&arrivals) {
            return judged.iter().find(|it| it.partition == partition).map_or(Ok(()), |it| it.at.blame(|| Err(fault)));
        }
        for change in rest {
            self.remove(change);
            change.arrival().into_iter().for_each(|host| self.count(self.side(change.partition), host, 1));
        }
        let steps = judged.iter().map(|change| Source::Step(change.at));
        if are_adds {
            self.adds_since.extend(steps);
        } else {
            (self.last, self.adds_since) = (steps.collect(), Vec::new());
        }
        Ok(())
    }

    fn remove(&mut self, change: &Change) {
        if let Some(old) = change.removed().filter(|old| is_counted(self.model, old)) {
            self.count(self.side(change.partition), old.host, -1);
        }
    }

    /// Counts replicas in that start together, in whichever order lets them. Gives the first that no order does.
    fn admit(&mut self, arrivals: &[Arrival]) -> Result<(), (PartitionId, Fault)> {
        let (model, row) = (self.model, self.row);
        let mut new = FxHashMap::<DomainId, [i64; 3]>::default();
        for &(partition, host) in arrivals {
            let side = self.side(partition);
            self.count(side, host, 1);
            row.domain(model, host).into_iter().for_each(|it| new.entry(it).or_default()[side as usize] += 1);
        }
        let others = |[_, other, both]: &[i64; 3]| other + both;
        let has_no_others_yet = || self.held.values().map(others).sum::<i64>() == new.values().map(others).sum();
        let least = std::cell::LazyCell::new(|| {
            let in_use = self.held.values().map(others).filter(|&count| count > 0).collect_vec();
            let expected =
                if let AffinityKind::Even { expected_domains, .. } = row.kind { expected_domains } else { 0 };
            let is_any_empty = (in_use.len() as i64) < row.domains(model).max(expected);
            in_use.into_iter().min().filter(|_| !is_any_empty).unwrap_or(0)
        });
        let mut first_domain = None;
        for &(partition, host) in arrivals {
            let (side, Some(domain)) = (self.side(partition), row.domain(model, host)) else { continue };
            let ([chosen, other, both], [_, new_other, new_both]) = (self.held[&domain], new[&domain]);
            let cause = match row.kind {
                AffinityKind::Apart => {
                    let rivals = match side {
                        Side::Chosen => other + both,
                        Side::Other => chosen + both,
                        Side::Both => chosen + other + both - 1,
                    };
                    (rivals > 0).then(|| "a replica that it must keep apart from".into())
                }
                _ if side == Side::Other => None,
                AffinityKind::Near if other + both > new_both || first_domain == Some(domain) => None,
                AffinityKind::Near if new_both > 0 && first_domain.is_none() && has_no_others_yet() => {
                    first_domain = Some(domain);
                    None
                }
                AffinityKind::Near => Some("no replica that it must be near".into()),
                AffinityKind::Even { skew, .. } => (other + both - new_other > *least + skew)
                    .then(|| format!("{} of the replicas that count, where another has {}", other + both, *least)),
            };
            if let Some(cause) = cause {
                let (title, domain) = (model.partition_name(partition), model.domain_name(row.label, domain));
                let message = format!("{title} arrives in {domain}, which then has {cause}");
                return Err((partition, Fault::new(model.rule_name(row.name), message)));
            }
        }
        Ok(())
    }
}

/// For steps in no order: all that leaves has left, and then all the rest arrives.
pub(super) fn check_end(model: &Model, start: &Layout, end: &Layout) -> Result<(), Fault> {
    for row in model.affinities.iter().filter(|row| !row.is_soft && !row.orders_only) {
        let (mut tracker, mut arrivals) = (Tracker::new(model, row, end), Vec::new());
        for partition in row.workloads().flat_map(|workload| model.workloads[workload].partitions()) {
            let is_new = |host: &HostId| !counted_hosts(model, start.of(partition)).contains(host);
            for host in counted_hosts(model, end.of(partition)).filter(is_new) {
                tracker.count(tracker.side(partition), host, -1);
                arrivals.push((partition, host));
            }
        }
        tracker.admit(&arrivals).map_err(|(_, fault)| fault)?;
    }
    Ok(())
}
