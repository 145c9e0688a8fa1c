//! A system in memory that copies at a rate, and fails a test if it is ever overfilled or asked for too much at once.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::rc::Rc;
use std::time::Duration;

use itertools::Itertools;
use trimtab_core::{CheckedPlan, Cluster, Host, HostState, Name, Override, Replica, Workload};
use trimtab_run::{Adapted, Change, Driver, Failure, Observation, Observed, Operator, Partition, Place, Progress};

pub const RATE: u64 = 100;

#[derive(Clone, Default)]
pub struct Log {
    pub hosts: Vec<Name>,
    pub size: u64,
    pub load: u64,
    pub epoch: u64,
    /// The hosts that it is going to, and the bytes that are left.
    pub moving: Option<(Vec<Name>, f64)>,
}

impl Log {
    fn holders(&self) -> impl Iterator<Item = &Name> {
        self.hosts.iter().chain(self.moving.iter().flat_map(|(target, _)| target)).unique()
    }

    fn arrivals(&self) -> impl Iterator<Item = &Name> {
        self.holders().skip(self.hosts.len())
    }
}

type Event = Box<dyn FnOnce(&mut World)>;

#[derive(Default)]
pub struct World {
    pub now: Duration,
    pub capacity: u64,
    pub hosts: Vec<Name>,
    pub stopped: BTreeSet<Name>,
    pub logs: BTreeMap<Partition, Log>,
    pub is_claimed: bool,
    pub is_interrupted: bool,
    /// The runner's calls no longer reach the system.
    pub is_killed: bool,
    /// When each copy was started.
    pub copies: Vec<(Duration, Partition)>,
    pub obstacles: Vec<String>,
    events: Vec<(Duration, Event)>,
}

impl World {
    pub fn log(&mut self, number: usize) -> &mut Log {
        self.logs.get_mut(&partition(number)).unwrap()
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        let links =
            |log: &Log| log.arrivals().flat_map(|to| [(to.clone(), true), (log.hosts[0].clone(), false)]).collect_vec();
        let shares = self.logs.values().flat_map(links).counts();
        for log in self.logs.values_mut().filter(|log| log.arrivals().all(|host| !self.stopped.contains(host))) {
            let share = links(log).iter().map(|link| shares[link]).max().unwrap_or(1);
            let Some((target, left)) = &mut log.moving else { continue };
            *left -= time.as_secs_f64() * RATE as f64 / share as f64;
            if *left <= 0.0 {
                (log.hosts, log.moving, log.epoch) = (target.clone(), None, log.epoch + 1);
            }
        }
        let now = self.now;
        self.events
            .extract_if(.., |(time, _)| *time <= now)
            .collect_vec()
            .into_iter()
            .for_each(|(_, event)| event(self));
    }
}

pub fn partition(number: usize) -> Partition {
    Partition::new("t", number.to_string())
}

#[derive(Clone)]
pub struct System(pub Rc<RefCell<World>>);

impl System {
    /// Each log is its size and its hosts, of `h0` and up.
    pub fn new(hosts: usize, capacity: u64, logs: impl IntoIterator<Item = (u64, Vec<usize>)>) -> Self {
        let name = |host: usize| Name::from(format!("h{host}"));
        let log = |(size, hosts): (u64, Vec<usize>)| Log {
            size,
            hosts: hosts.into_iter().map(name).collect(),
            ..Log::default()
        };
        let logs = (0..).map(partition).zip(logs.into_iter().map(log)).collect();
        Self(Rc::new(World { capacity, hosts: (0..hosts).map(name).collect(), logs, ..World::default() }.into()))
    }

    pub fn world(&self) -> std::cell::RefMut<'_, World> {
        self.0.borrow_mut()
    }

    pub fn after(&self, seconds: u64, event: impl FnOnce(&mut World) + 'static) {
        let mut world = self.world();
        let time = world.now + Duration::from_secs(seconds);
        world.events.push((time, Box::new(event)));
    }

    pub fn import(&self) -> Cluster {
        let world = self.world();
        let state = |name| if world.stopped.contains(name) { HostState::Offline } else { HostState::Active };
        let hosts = world
            .hosts
            .iter()
            .map(|name| Host::new(name.clone()).with_capacity("disk", world.capacity).with_state(state(name)));
        let mut cluster = Cluster::new(hosts, []);
        let mut topic = Workload::new("t").with_partitions(world.logs.len() as u64);
        for (partition, log) in &world.logs {
            let mut own = Override::default();
            own.resources.set("disk", log.size);
            own.resources.set("load", log.load);
            (own.replicas, topic.leader) = (Some(log.hosts.len() as u32), true);
            topic.overrides.insert(partition.name.clone(), own);
            cluster.assignment.set("t", partition.name.clone(), log.hosts.iter().cloned().map(Replica::on));
        }
        cluster.workloads.push(topic);
        (cluster.policy.move_cost, cluster.policy.unlimited) = ("disk".into(), vec!["load".into()]);
        cluster
    }

    /// Each partition's hosts.
    pub fn lists(&self) -> Vec<Vec<Name>> {
        let world = self.world();
        assert!(world.logs.values().all(|log| log.moving.is_none()));
        (0..world.logs.len()).map(|number| world.logs[&partition(number)].hosts.clone()).collect()
    }
}

fn hosts(places: &[Place]) -> Vec<Name> {
    places.iter().map(|place| place.host.clone()).collect()
}

impl Driver for System {
    fn rate_limit(&self) -> Option<NonZeroU64> {
        NonZeroU64::new(RATE)
    }

    fn adapt(&mut self, checked: &CheckedPlan) -> Result<Adapted, Failure> {
        Ok(Adapted { waves: checked.waves().to_vec(), ..Adapted::default() })
    }

    fn observe(&mut self) -> Result<Observation, Failure> {
        let world = self.world();
        let observed = |log: &Log| Observed {
            places: log.holders().map(|host| Place { host: host.clone(), devices: Vec::new() }).collect(),
            lagging: log
                .hosts
                .iter()
                .filter(|host| world.stopped.contains(*host))
                .chain(log.arrivals())
                .cloned()
                .collect(),
            target: log.moving.as_ref().map(|(target, _)| target.clone()),
            is_unsettled: false,
            size: Some(log.size),
            bytes_left: log.moving.as_ref().map_or(0, |&(_, left)| left as u64),
            epoch: log.epoch,
        };
        Ok(Observation {
            hosts: world.hosts.iter().filter(|host| !world.stopped.contains(*host)).cloned().collect(),
            partitions: world.logs.iter().map(|(partition, log)| (partition.clone(), observed(log))).collect(),
            has_leftovers: world.is_claimed,
            ..Observation::default()
        })
    }

    fn claim(&mut self) -> Result<(), Failure> {
        self.world().is_claimed = true;
        Ok(())
    }

    fn objection(&self, _: &Change, _: &[&Change]) -> Option<String> {
        None
    }

    fn advance(&mut self, running: &[&Change]) -> Result<(), Failure> {
        let world = &mut *self.world();
        assert!(world.is_claimed);
        for change in running {
            let (log, list) = (world.logs.get_mut(&change.partition).unwrap(), hosts(&change.after));
            match &log.moving {
                Some((target, _)) if *target != list => log.moving = None,
                None if list.iter().all(|host| log.hosts.contains(host)) => {
                    (log.hosts, log.epoch) = (list, log.epoch + 1)
                }
                None => {
                    log.moving = Some((list, log.size as f64));
                    world.copies.push((world.now, change.partition.clone()));
                }
                Some(_) => {}
            }
        }
        for host in &world.hosts {
            let held = world.logs.values().filter(|log| log.holders().contains(host));
            assert!(held.map(|log| log.size).sum::<u64>() <= world.capacity, "{host} is overfilled");
            assert!(world.logs.values().filter(|log| log.arrivals().contains(host)).count() <= 4, "{host} is too busy");
        }
        Ok(())
    }

    fn cancel(&mut self, running: &[&Change]) -> Result<(), Failure> {
        let mut world = self.world();
        for change in if world.is_killed { &[] } else { running } {
            world.logs.entry(change.partition.clone()).and_modify(|log| log.moving = None);
        }
        Ok(())
    }

    fn release(&mut self) -> Result<(), Failure> {
        let mut world = self.world();
        world.is_claimed = std::mem::take(&mut world.is_killed);
        world.is_interrupted = false;
        Ok(())
    }
}

impl Operator for System {
    fn now(&self) -> Duration {
        self.world().now
    }

    fn wait(&mut self, time: Duration) {
        self.world().pass(time);
    }

    fn is_interrupted(&self) -> bool {
        let world = self.world();
        world.is_interrupted || world.is_killed
    }

    fn show(&mut self, progress: &Progress) {
        self.world().obstacles.extend(progress.obstacle.iter().map(ToString::to_string));
    }
}
