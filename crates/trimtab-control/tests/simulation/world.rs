//! The processes, and the queue of what is to happen to them.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use trimtab_control::Key;
use trimtab_control::manager::{Config, Planned, TICK};
use trimtab_control::routes::RouteTable;
use trimtab_control::wire::{Answer, Heartbeat, Verb};
use trimtab_core::Effort;

use crate::managers::{Seat, Store};
use crate::network::Network;
use crate::nodes::Node;
use crate::promises::Ledger;

/// A fault that the promises don't cover, to show that the checks can fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sabotage {
    LongLeases,
    NoFencing,
    EarlyDrops,
}

#[derive(Clone)]
pub struct Setting {
    pub seed: u64,
    pub hosts: usize,
    pub managers: usize,
    pub config: Config,
    pub keep_leading: bool,
    pub per_host: usize,
    /// Of `disk`, on each host.
    pub capacity: u64,
    pub sabotage: Option<Sabotage>,
}

impl Setting {
    /// One manager, and four roomy hosts.
    pub fn plain() -> Self {
        let mut config = Config::with_lease(Duration::from_secs(2));
        (config.down_after, config.effort) = (4 * config.lease, Effort::Quick);
        Self {
            seed: 0,
            hosts: 4,
            managers: 1,
            config,
            keep_leading: false,
            per_host: 4,
            capacity: 1000,
            sabotage: None,
        }
    }

    pub fn random(seed: u64) -> Self {
        let mut rng = Pcg64::seed_from_u64(!seed);
        let mut setting = Self { seed, hosts: rng.random_range(4..=7), ..Self::plain() };
        (setting.keep_leading, setting.per_host) = (rng.random_bool(0.15), rng.random_range(1..=3));
        setting.capacity = [70, 100, 1000][rng.random_range(0..3)];
        if rng.random_bool(0.4) {
            setting.managers = 3;
            let lease = Duration::from_secs(10);
            (setting.config.lease, setting.config.down_after, setting.config.rest) = (lease, 4 * lease, 3 * lease);
            setting.config.succession = Some(Duration::from_secs(3));
        }
        setting
    }
}

pub enum Happening {
    Heartbeat { node: usize, seat: usize, heartbeat: Heartbeat },
    Answer { node: usize, answer: Answer },
    WakeNode(usize),
    VerbEnds { node: usize, key: Key, id: u64 },
    TickSeat(usize),
    Planned { seat: usize, planned: Planned },
    Write,
}

pub struct World {
    pub setting: Setting,
    /// The true time, which no process knows.
    pub now: Duration,
    pub rng: Pcg64,
    pub nodes: Vec<Node>,
    pub seats: Vec<Seat>,
    pub store: Store,
    pub network: Network,
    /// What a watching client has.
    pub routes: RouteTable,
    pub ledger: Ledger,
    /// Every verb that has been called.
    pub calls: Vec<(usize, Key, Verb)>,
    queue: BTreeMap<(Duration, u64), Happening>,
    ids: u64,
    is_traced: bool,
}

impl World {
    pub fn new(setting: Setting) -> Self {
        let mut rng = Pcg64::seed_from_u64(setting.seed);
        let mut world = Self {
            nodes: (0..setting.hosts).map(|index| Node::new(index, &mut rng)).collect(),
            seats: (0..setting.managers).map(|_| Seat::new(&mut rng)).collect(),
            now: Duration::ZERO,
            store: Store::default(),
            network: Network::default(),
            routes: RouteTable::default(),
            ledger: Ledger::default(),
            calls: Vec::new(),
            queue: BTreeMap::new(),
            ids: 0,
            is_traced: std::env::var_os("TRIMTAB_TRACE").is_some(),
            rng,
            setting,
        };
        (0..world.seats.len()).for_each(|seat| world.at(Duration::ZERO, Happening::TickSeat(seat)));
        (0..world.nodes.len()).for_each(|node| world.start_agent(node));
        world.at(Duration::ZERO, Happening::Write);
        world.run_for(0.3);
        world
    }

    pub fn lease(&self) -> Duration {
        self.setting.config.lease
    }

    pub fn new_id(&mut self) -> u64 {
        self.ids += 1;
        self.ids
    }

    /// A random time of up to so many leases.
    pub fn up_to(&mut self, leases: f64) -> Duration {
        self.lease().mul_f64(self.rng.random_range(0.0..leases))
    }

    pub fn at(&mut self, time: Duration, happening: Happening) {
        let id = self.new_id();
        self.queue.insert((time.max(self.now), id), happening);
    }

    pub fn trace(&self, line: std::fmt::Arguments) {
        if self.is_traced {
            println!("{:9.3} {line}", self.now.as_secs_f64());
        }
    }

    pub fn run_for(&mut self, leases: f64) {
        let end = self.now + self.lease().mul_f64(leases);
        while let Some(next) = self.queue.first_entry().filter(|next| next.key().0 <= end) {
            let ((time, _), happening) = next.remove_entry();
            self.now = time;
            self.handle(happening);
        }
        self.now = end;
    }

    fn handle(&mut self, happening: Happening) {
        // What comes for a frozen process waits until it wakes.
        let thaws = match &happening {
            Happening::Heartbeat { seat, .. } | Happening::TickSeat(seat) | Happening::Planned { seat, .. } => {
                self.seats[*seat].frozen_until
            }
            Happening::Answer { node, .. } | Happening::WakeNode(node) | Happening::VerbEnds { node, .. } => {
                self.nodes[*node].frozen_until
            }
            Happening::Write => Duration::ZERO,
        };
        if thaws > self.now {
            return self.at(thaws, happening);
        }
        match happening {
            Happening::Heartbeat { node, seat, heartbeat } => self.hear(seat, node, heartbeat),
            Happening::Answer { node, answer } => self.answer(node, answer),
            Happening::WakeNode(node) => self.wake_node(node),
            Happening::VerbEnds { node, key, id } => self.end_verb(node, &key, id),
            Happening::Planned { seat, planned } => self.take_plan(seat, planned),
            Happening::TickSeat(seat) => {
                self.tick_seat(seat);
                self.at(self.now + TICK, Happening::TickSeat(seat));
            }
            Happening::Write => {
                self.write();
                self.check_leaders_step_down();
                let pause = self.up_to(0.06);
                self.at(self.now + pause, Happening::Write);
            }
        }
    }
}
