//! Kafka as the runner sees it.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use trimtab_core::{CheckedPlan, Name, Op, Quantity};
use trimtab_run::{Adapted, Change, Driver, Failure, Observation, Observed, Place};

use super::claim::{self, Claim};
use super::{brokers, key, reading, reassign};
use crate::common::{NoteKind, Notes};
use crate::kafka::client::{Client, ClientConfig};
use crate::kafka::metadata::{Metadata, Partition, Row};
use crate::kafka::waves::{Key, Schedule};
use crate::kafka::{BrokerId, CLUSTER_ID, RACK, TRAFFIC, number};

/// Runs plans on a Kafka cluster.
pub struct KafkaDriver {
    client: Client,
    rate: Option<NonZeroU64>,
    /// As it was last observed.
    metadata: Metadata,
    claim: Option<Claim>,
}

impl KafkaDriver {
    /// `rate_limit` is the bytes a second that each broker may send for copies, and that it may receive.
    pub fn new(bootstrap: Vec<String>, config: ClientConfig, rate_limit: Option<NonZeroU64>) -> Self {
        Self { client: Client::new(bootstrap, config), rate: rate_limit, metadata: Metadata::default(), claim: None }
    }

    fn observed(&self, key: Key, partition: &Partition, row: &Row) -> Observed {
        let name = |broker: &BrokerId| Name::from(broker.to_string());
        let place = |broker: &BrokerId| {
            let path = self.metadata.copy_on(*broker, key, false).map(|(path, _)| path.into());
            Place { host: name(broker), devices: path.into_iter().collect() }
        };
        let is_behind = |broker: &&BrokerId| row.leader.is_none() || !row.in_sync.contains(broker);
        let size = partition.size();
        let arriving =
            partition.target.iter().flatten().filter(is_behind).map(|it| partition.copies.get(it).map_or(0, |&it| it));
        let futures = row
            .replicas
            .iter()
            .filter(|_| partition.is_changing_dirs)
            .filter_map(|&it| self.metadata.copy_on(it, key, true));
        let copied = arriving.chain(futures.map(|(_, size)| size));
        Observed {
            places: row.replicas.iter().map(place).collect(),
            lagging: row.replicas.iter().filter(is_behind).map(name).collect(),
            target: partition
                .target
                .as_ref()
                .or(partition.is_changing_dirs.then_some(&row.replicas))
                .map(|it| it.iter().map(name).collect()),
            is_unsettled: needs_election(row),
            size,
            bytes_left: copied.map(|copied| size.unwrap_or(0).saturating_sub(copied)).sum(),
            epoch: partition.epoch.into(),
        }
    }

    /// Asks for the log dir of each of some places, unless its replica is there or on its way.
    fn choose_log_dirs<'a>(&mut self, key: Key, mut places: impl Iterator<Item = &'a Place>) -> Result<(), Failure> {
        places.try_for_each(|place| {
            let Some((broker, wanted)) = number(&place.host).zip(place.devices.first()) else { return Ok(()) };
            let bound_for = self.metadata.copy_on(broker, key, true).or(self.metadata.copy_on(broker, key, false));
            match bound_for {
                Some((path, _)) if path == wanted.as_str() => Ok(()),
                _ => reassign::choose_log_dir(&mut self.client, key, broker, wanted),
            }
        })
    }
}

impl Driver for KafkaDriver {
    fn rate_limit(&self) -> Option<NonZeroU64> {
        self.rate
    }

    fn adapt(&mut self, checked: &CheckedPlan) -> Result<Adapted, Failure> {
        let mut notes = Notes::default();
        let schedule = Schedule::of(checked, &mut notes).map_err(|error| Failure::Refused(error.message()))?;
        let live = reading::read_partitions(&mut self.client)?;
        for host in &checked.cluster().hosts {
            if let Some((imported, id)) =
                host.annotations.get(CLUSTER_ID).zip(live.cluster_id.as_ref()).filter(|(one, other)| one != other)
            {
                return Err(Failure::Refused(format!(
                    "the cluster file is of the Kafka cluster {imported}, and this one is {id}"
                )));
            }
            let rack = number(&host.name).and_then(|id| live.listed.get(&id)?.rack.as_deref());
            if let Some((imported, rack)) = host.label(RACK).zip(rack).filter(|(imported, rack)| imported != rack) {
                let broker = &host.name;
                return Err(Failure::Refused(format!(
                    "broker {broker} is in the rack {rack}, and the cluster file has it in {imported}. Import and plan again"
                )));
            }
        }
        let left_out = notes.iter().filter(|note| note.kind == NoteKind::LeftOut && schedule.undone > 0);
        Ok(Adapted {
            waves: schedule.steps(),
            warnings: self.rate.and_then(|rate| outpaced(checked, rate)).into_iter().collect(),
            shortfalls: left_out.map(|note| format!("it leaves out {note}")).collect(),
        })
    }

    fn observe(&mut self) -> Result<Observation, Failure> {
        self.metadata = reading::read(&mut self.client)?;
        let has_leftovers = self.claim.is_none() && claim::has_leftovers(&mut self.client);
        let partitions = self.metadata.numbered_partitions().filter_map(|(topic, number, partition)| {
            let observed = self.observed((topic, number), partition, partition.described.as_ref()?);
            Some((trimtab_run::Partition::new(topic, number.to_string()), observed))
        });
        Ok(Observation {
            partitions: partitions.collect(),
            hosts: self.metadata.listed.keys().map(|id| id.to_string().into()).collect(),
            has_leftovers,
            ..Observation::default()
        })
    }

    fn claim(&mut self) -> Result<(), Failure> {
        self.claim = Some(Claim::take(&mut self.client, &self.metadata)?);
        Ok(())
    }

    fn objection(&self, change: &Change, running: &[&Change]) -> Option<String> {
        change.copies().find_map(|copy| {
            let is_chosen = |path: &str| copy.devices.first().is_none_or(|wanted| wanted == path);
            let dirs = self.metadata.log_dirs.get(&number(&copy.host)?).into_iter().flatten();
            let dirs = dirs.filter(|(path, dir)| is_chosen(path) && !dir.has_failed).map(|(_, dir)| dir.space);
            let Some(space) = dirs.min_by_key(|space| space.map(|space| space.free)) else {
                return Some(format!("{copy} is to get {}, and shows no log dir that works", change.partition));
            };
            let (space, rivals) = (space?, running.iter().filter(|other| other.copies().any(|it| it == copy)));
            // Logs grow while they are copied, and a broker stops when a disk is full.
            let reserve = (space.total / 20).min(change.size.saturating_mul(10));
            let needed = rivals.map(|other| other.size).chain([change.size, reserve]).fold(0, u64::saturating_add);
            let free = || Quantity::from(space.free).rounded();
            (needed > space.free)
                .then(|| format!("{copy} has {} free, which is too little for {}", free(), change.partition))
        })
    }

    fn advance(&mut self, running: &[&Change]) -> Result<(), Failure> {
        self.claim.as_mut().ok_or_else(unclaimed)?.limit(&mut self.client, &self.metadata, self.rate, running)?;
        let (mut lists, mut elections, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
        for (change, key) in running.iter().filter_map(|change| Some((change, key(change)?))) {
            // A new replica's dir is chosen first, so that it starts there.
            if let Err(failure) = self.choose_log_dirs(key, change.copies()) {
                outcome = outcome.and(Err(failure));
                continue;
            }
            let (list, partition) = (brokers(&change.after), self.metadata.find(key));
            match partition.and_then(|it| Some((it.target.as_ref(), it.described.as_ref()?))) {
                Some((Some(target), _)) if *target != list => lists.push((key, None)),
                Some((None, row)) if row.replicas != list => lists.push((key, Some(list))),
                Some((None, row)) if needs_election(row) => elections.push(key),
                _ => {}
            }
        }
        reassign::reassign(&mut self.client, lists).1.and(reassign::elect(&mut self.client, elections)).and(outcome)
    }

    fn cancel(&mut self, running: &[&Change]) -> Result<(), Failure> {
        self.claim.as_ref().ok_or_else(unclaimed)?.check()?;
        self.metadata = reading::read(&mut self.client)?;
        let (mut cancelled, mut lists, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
        for (change, key) in running.iter().filter_map(|change| Some((change, key(change)?))) {
            let Some(partition) = self.metadata.find(key) else { continue };
            let (before, is_changing_dirs) = (brokers(&change.before), partition.is_changing_dirs);
            if partition.target.as_ref().is_some_and(|target| *target == before || *target == brokers(&change.after)) {
                cancelled.push((key, None));
                // Kafka keeps the order of the cancelled list, which may put another broker first.
                let may_reorder = partition.target.as_ref() != Some(&before)
                    && before.iter().all(|it| self.metadata.listed.contains_key(it));
                lists.extend(may_reorder.then_some((key, Some(before))));
            }
            let is_moved_within =
                |place: &&Place| is_changing_dirs && change.copies().any(|copy| copy.host == place.host);
            outcome = outcome.and(self.choose_log_dirs(key, change.before.iter().filter(is_moved_within)));
        }
        // One that has ended meanwhile must not get its old list, which would start a copy back.
        let (cancelled, cancelling) = reassign::reassign(&mut self.client, cancelled);
        lists.retain(|(key, _)| cancelled.contains(key));
        cancelling.and(reassign::reassign(&mut self.client, lists).1).and(outcome)
    }

    fn release(&mut self) -> Result<(), Failure> {
        self.claim.take().map_or(Ok(()), |claim| claim.release(&mut self.client))
    }
}

/// Names a partition that is to be copied more slowly than it is written to.
fn outpaced(checked: &CheckedPlan, rate: NonZeroU64) -> Option<String> {
    let topics: BTreeMap<_, _> = checked.cluster().workloads.iter().map(|topic| (&topic.name, topic)).collect();
    checked.plan().steps().filter(|step| matches!(step.op, Op::Move { .. } | Op::Add(_))).find_map(|step| {
        let written = topics.get(&step.workload)?.overrides.get(&step.partition)?.resources.get(TRAFFIC[0])?;
        (written >= rate.get().into()).then(|| {
            format!(
                "{}/{} is written to faster than --throttle allows, so its copy may never catch up",
                step.workload, step.partition
            )
        })
    })
}

fn unclaimed() -> Failure {
    Failure::Refused("the cluster has not been claimed".into())
}

/// Only a first replica that is in sync can win one.
fn needs_election(row: &Row) -> bool {
    row.leader.is_some()
        && row.replicas.first().is_some_and(|first| row.leader != Some(*first) && row.in_sync.contains(first))
}
