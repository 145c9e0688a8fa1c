//! Compares what a system shows with the work: how far each change has come, and what is in the way.

use std::collections::BTreeSet;

use itertools::Itertools;
use trimtab_core::Name;
use trimtab_core::text::counted;

use crate::queue::{Queue, Stage};
use crate::work::Work;
use crate::{Change, Observation, Observed, Obstacle, Partition, Place, RunOptions};

pub(crate) struct Tracker {
    pub work: Work,
    pub queue: Queue,
    /// The latest.
    pub observation: Observation,
    /// The partitions with changes that have been deleted.
    pub deleted: BTreeSet<Partition>,
}

impl Tracker {
    pub fn new(work: Work) -> Self {
        Self { queue: Queue::new(&work), work, observation: Observation::default(), deleted: BTreeSet::new() }
    }

    /// Brings the stages up to date, and gives the gravest obstacle.
    pub fn update(&mut self, observation: Observation, options: &RunOptions) -> Option<Obstacle> {
        self.observation = observation;
        let exists = |partition| self.observation.partitions.contains_key(partition);
        if !self.work.routes.is_empty() && !self.work.routes.keys().any(exists) {
            return Some(Obstacle::OtherCluster);
        }
        let known = self.work.routes.keys().cloned().collect_vec();
        let mut obstacles = known.iter().filter_map(|partition| self.follow(partition, options)).collect_vec();
        let new = self.observation.partitions.iter().filter(|(partition, _)| !self.work.routes.contains_key(partition));
        let moving = new.filter(|(_, observed)| observed.target.is_some());
        obstacles.extend(moving.map(|(it, _)| Obstacle::ForeignMove { partition: it.clone(), is_harmless: true }));
        obstacles.into_iter().min_by_key(|obstacle| !obstacle.is_final()).or_else(|| self.lagging(options))
    }

    /// Updates the stages of one partition's changes.
    fn follow(&mut self, partition: &Partition, options: &RunOptions) -> Option<Obstacle> {
        let (route, changes, stages) = (&self.work.routes[partition], &mut self.work.changes, &mut self.queue.0);
        // One answer may have left it out by mistake.
        if self.observation.partitions.contains_key(partition) && self.deleted.remove(partition) {
            route.changes.iter().for_each(|&change| stages[change] = Stage::Waiting);
        }
        let known = route.changes.iter().take_while(|&&change| stages[change] == Stage::Done).count();
        let Some(observed) = self.observation.partitions.get(partition) else {
            route.changes.iter().for_each(|&change| stages[change] = Stage::Done);
            self.deleted.extend((known < route.changes.len()).then(|| partition.clone()));
            return None;
        };
        let Some(position) = route.position(observed, known, changes) else {
            // Whatever becomes of it now is someone else's work, and not ours to cancel.
            route.changes[known..].iter().for_each(|&change| stages[change] = Stage::Waiting);
            let (partition, is_harmless) = (partition.clone(), options.allow_drift && route.changes.is_empty());
            let (mut expected, mut found) = (route.after(known, changes).to_vec(), observed.places.clone());
            let mut next = route.changes.get(known).map_or(Vec::new(), |&change| changes[change].after.clone());
            // Devices are named only where nothing else differs.
            if !expected.iter().map(|it| &it.host).eq(found.iter().map(|it| &it.host)) {
                expected.iter_mut().chain(&mut next).chain(&mut found).for_each(|place| place.devices.clear());
            }
            return match observed.target {
                Some(_) => Some(Obstacle::ForeignMove { partition, is_harmless }),
                None => (!is_harmless).then_some(Obstacle::Drift { partition, expected, next, found }),
            };
        };
        let (over, later) = route.changes.split_at(position);
        over.iter().for_each(|&change| stages[change] = Stage::Done);
        later.iter().for_each(|&change| changes[change].size = observed.size.unwrap_or(changes[change].size));
        let (change, stage) = later.first().map(|&next| (&changes[next], &mut stages[next]))?;
        match &observed.target {
            Some(target) if route.has_hosts(&change.after, target) && !is_turned_back(change, observed) => {
                *stage = Stage::Copying
            }
            Some(_) => *stage = Stage::Started,
            None if *stage == Stage::Copying && !change.is_copied(&observed.places) => {
                return Some(Obstacle::Cancelled(partition.clone()));
            }
            None => {}
        }
        None
    }

    fn lagging(&self, options: &RunOptions) -> Option<Obstacle> {
        let mut lagging = self.observation.partitions.iter().filter_map(|(partition, observed)| {
            let route = self.work.routes.get(partition).map_or(&[][..], |route| &route.changes);
            let running = route.iter().find(|&&it| self.queue.0[it].is_running()).map(|&it| &self.work.changes[it]);
            let is_excused = |&host: &&Name| {
                let is_copied = |change: &Change| {
                    change.before.iter().chain(&change.after).filter(|it| it.host == *host).count() == 1
                };
                let known = self.work.lagging.get(&(partition.clone(), host.clone()));
                known.is_some_and(|&is_given_up| is_given_up || options.allow_lagging)
                    || (running.is_some_and(is_copied) && self.observation.hosts.contains(host))
            };
            Some((partition, observed.lagging.iter().find(|host| !is_excused(host))?))
        });
        let (partition, host) = lagging.next()?;
        let is_away = !self.observation.hosts.contains(host);
        Some(Obstacle::Lagging {
            count: 1 + lagging.count(),
            partition: partition.clone(),
            host: host.clone(),
            is_away,
        })
    }

    /// A host that is not running, among those that some changes copy to.
    pub fn absent_target<'a>(
        observation: &Observation,
        changes: impl IntoIterator<Item = &'a Change>,
    ) -> Option<Obstacle> {
        let absent =
            changes.into_iter().flat_map(Change::copies).find(|place| !observation.hosts.contains(&place.host));
        absent.map(|place| Obstacle::HostAway(place.host.clone()))
    }

    /// The hosts that the plan empties, and that still take new replicas.
    pub fn left_open(&self) -> Vec<Name> {
        let whole = self.work.emptied.iter().filter(|place| place.devices.is_empty()).map(|place| &place.host);
        whole.filter(|host| self.observation.open_hosts.contains(*host)).cloned().collect()
    }

    pub fn is_done(&self) -> bool {
        self.queue.done() == self.work.changes.len()
    }

    /// Whether the plan has put first in some partition's list a replica that has fallen behind since, and can't lead.
    pub fn awaits_a_leader(&self) -> bool {
        let mut changed = self.work.routes.iter().filter(|(_, route)| route.is_ordered && !route.changes.is_empty());
        changed.any(|(partition, route)| {
            let first = route.end(&self.work.changes).first().zip(self.observation.partitions.get(partition));
            first.is_some_and(|(Place { host, .. }, observed)| {
                observed.lagging.contains(host) && !self.work.lagging.contains_key(&(partition.clone(), host.clone()))
            })
        })
    }

    /// The changes that are not over, in the order in which they start.
    pub fn left(&self) -> impl Iterator<Item = &Change> {
        let in_order = self.work.tasks.iter().flat_map(|task| &task.changes);
        in_order.filter(|&&index| self.queue.0[index] != Stage::Done).map(|&index| &self.work.changes[index])
    }

    pub fn bytes_left(&self) -> u64 {
        let left = self.work.changes.iter().zip(&self.queue.0).map(|(change, stage)| match stage {
            Stage::Waiting | Stage::Started => change.bytes(),
            Stage::Copying => self.observation.partitions.get(&change.partition).map_or(0, |it| it.bytes_left),
            Stage::Done => 0,
        });
        left.fold(0, u64::saturating_add)
    }

    /// What is left of the copies that the system is making.
    pub fn bytes_in_flight(&self) -> u64 {
        let running = self.queue.running(&self.work).into_iter();
        let left = running.map(|change| match self.observation.partitions.get(&change.partition) {
            Some(observed) if observed.target.is_some() => observed.bytes_left,
            _ => change.bytes(),
        });
        left.fold(0, u64::saturating_add)
    }

    /// The plan counts on each partition's being as its list says. These changes see to those that are not.
    pub fn settling(&self) -> Vec<Change> {
        let unsettled = self.observation.partitions.iter().filter(|(partition, observed)| {
            observed.is_unsettled && observed.target.is_none() && self.work.routes.contains_key(partition)
        });
        unsettled.map(|(partition, observed)| Change::at(partition.clone(), observed.places.clone(), 0)).collect()
    }

    /// A sentence for each host or device that should be empty, and holds a replica that no change will take away.
    pub fn still_held(&self) -> impl Iterator<Item = String> {
        let is_done = self.is_done();
        self.work.emptied.iter().filter_map(move |emptied| {
            let is_there = |place: &Place| {
                place.host == emptied.host && emptied.devices.iter().all(|it| place.devices.contains(it))
            };
            let mut held = self.observation.partitions.iter().filter(|(partition, observed)| {
                let route = self.work.routes.get(partition).filter(|route| !route.changes.is_empty() && !is_done);
                route.map_or(&observed.places[..], |route| route.end(&self.work.changes)).iter().any(is_there)
            });
            let (first, _) = held.next()?;
            Some(format!("{emptied} still holds {}, such as that of {first}", counted(1 + held.count(), "replica")))
        })
    }
}

/// Whether a copy between devices is under way from the very place that the change is to reach.
fn is_turned_back(change: &Change, observed: &Observed) -> bool {
    change.copies().all(|copy| !change.arrives_on(&copy.host)) && change.is_copied(&observed.places)
}
