//! The shell of each manager, the store that they share, and their election.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::RngExt;
use rand_pcg::Pcg64;
use trimtab_control::manager::{Command, Manager, Now, Planned, Purpose, Refusal, Request};
use trimtab_control::wire::{Goal, Heartbeat};
use trimtab_format::Source;
use trimtab_status::Outcome;

use crate::clock::Clock;
use crate::world::{Happening, Sabotage, World};

#[derive(Default)]
pub struct Store {
    pub entries: BTreeMap<String, Vec<u8>>,
    /// The elected seat, and when its key expires.
    pub elected: Option<(usize, Duration)>,
}

/// A machine that runs a manager.
pub struct Seat {
    pub manager: Option<Manager>,
    pub clock: Clock,
    pub dead_until: Duration,
    pub frozen_until: Duration,
    pub cut_from_store_until: Duration,
    /// It dies at its next write: before that is stored, or just after.
    pub is_doomed: bool,
}

impl Seat {
    pub fn new(rng: &mut Pcg64) -> Self {
        let (dead_until, frozen_until, cut_from_store_until) = Default::default();
        Self {
            manager: None,
            clock: Clock::random(rng),
            dead_until,
            frozen_until,
            cut_from_store_until,
            is_doomed: false,
        }
    }
}

impl World {
    pub fn time_at(&self, seat: usize) -> Now {
        Now::new(self.seats[seat].clock.read(self.now), Duration::from_secs(1_800_000_000) + self.now)
    }

    /// The seat whose manager takes commands now.
    pub fn leading_seat(&self) -> Option<usize> {
        let seat = self.store.elected?.0;
        (self.seats[seat].manager.is_some() && self.seats[seat].frozen_until <= self.now).then_some(seat)
    }

    pub fn manager(&self) -> Option<&Manager> {
        self.seats[self.leading_seat()?].manager.as_ref()
    }

    pub fn tick_seat(&mut self, seat: usize) {
        let (now, succession) = (self.now, self.setting.config.succession.unwrap_or_default());
        if self.seats[seat].dead_until <= now && self.seats[seat].cut_from_store_until <= now {
            let is_own =
                self.store.elected.is_some_and(|(elected, _)| elected == seat) && self.seats[seat].manager.is_some();
            if !is_own {
                self.seats[seat].manager = None;
            }
            if is_own || self.store.elected.is_none_or(|(_, expiry)| expiry <= now) {
                self.store.elected = Some((seat, now + succession));
                let time = self.time_at(seat);
                if !is_own {
                    self.trace(format_args!("manager {seat} starts"));
                    let manager = Manager::start(self.setting.config, self.store.entries.clone(), time).unwrap();
                    self.ledger.check_commands_are_stored(&manager, time);
                    self.seats[seat].manager = Some(manager);
                }
                self.seats[seat].manager.as_mut().unwrap().confirmed(time.moment + succession);
            }
        }
        self.flush(seat);
    }

    pub fn hear(&mut self, seat: usize, node: usize, heartbeat: Heartbeat) {
        let time = self.time_at(seat);
        if let Some(manager) = &mut self.seats[seat].manager {
            manager.heard(node as u64, heartbeat, time);
            self.flush(seat);
        }
    }

    pub fn take_plan(&mut self, seat: usize, planned: Planned) {
        if let Some(manager) = &mut self.seats[seat].manager {
            manager.planned(planned);
            self.flush(seat);
        }
    }

    /// `None` if no reply came, in which case it may or may not have been stored.
    pub fn command(&mut self, command: Command) -> Option<Result<Outcome, Refusal>> {
        let seat = self.leading_seat()?;
        let time = self.time_at(seat);
        let outcome = self.seats[seat].manager.as_mut()?.command(Request::new("test", None, command), time);
        self.flush(seat).then_some(outcome)
    }

    pub fn submit(&mut self, file: &str, purpose: Purpose) -> Option<Result<Outcome, Refusal>> {
        let survey = self.manager()?.state_copy(self.time_at(self.leading_seat()?));
        match survey.review(&[Source::new("cluster.yaml", file).unwrap()], purpose) {
            Ok(review) => self.command(Command::Apply(Box::new(review))),
            Err(refusal) => Some(Err(refusal)),
        }
    }

    /// Returns whether the manager lives on.
    fn flush(&mut self, seat: usize) -> bool {
        let time = self.time_at(seat);
        let Some(manager) = &mut self.seats[seat].manager else { return false };
        let effects = manager.effects(time);
        if !effects.writes.is_empty() && !self.commit(seat, effects.writes) {
            self.trace(format_args!("manager {seat} ends at a write"));
            self.seats[seat].manager = None;
            return false;
        }
        for event in &effects.events {
            self.trace(format_args!("manager {seat}: {}", event.message));
            self.check_event(event);
        }
        for (node, mut answer) in effects.answers {
            self.check_orders(node as usize, &answer);
            match self.setting.sabotage {
                Some(Sabotage::LongLeases) => answer.lease *= 2,
                Some(Sabotage::EarlyDrops) if self.is_draining(node as usize) => {
                    answer
                        .orders
                        .entries
                        .iter_mut()
                        .filter_map(|(_, order)| order.as_mut())
                        .for_each(|order| order.goal = Goal::Drop);
                }
                _ => {}
            }
            if self.nodes[node as usize].deaf_until <= self.now {
                self.send(|| Happening::Answer { node: node as usize, answer: answer.clone() });
            }
        }
        if let Some(routes) = effects.routes {
            self.check_routes(&routes);
            self.routes.apply(routes);
        }
        if let Some(job) = effects.job {
            let (planned, delay) = (job.run(), self.up_to(0.1));
            self.at(self.now + delay, Happening::Planned { seat, planned });
        }
        !effects.has_more || self.flush(seat)
    }

    fn commit(&mut self, seat: usize, writes: Vec<(String, Option<Vec<u8>>)>) -> bool {
        let is_doomed = std::mem::take(&mut self.seats[seat].is_doomed);
        let may_write = self.store.elected.is_some_and(|(elected, _)| elected == seat)
            && self.seats[seat].cut_from_store_until <= self.now;
        if !may_write || (is_doomed && self.rng.random_bool(0.5)) {
            return false;
        }
        for (key, value) in writes {
            if key.starts_with("partition") {
                let value = String::from_utf8_lossy(value.as_deref().unwrap_or_default());
                self.trace(format_args!("    {key} = {value}"));
                self.ledger.note_founders(&key, &value);
            }
            match value {
                Some(value) => self.store.entries.insert(key, value),
                None => self.store.entries.remove(&key),
            };
        }
        !is_doomed
    }
}
