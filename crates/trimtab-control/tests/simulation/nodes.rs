//! The shell of each agent.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rand::RngExt;
use rand_pcg::Pcg64;
use trimtab_control::Key;
use trimtab_control::agent::{Agent, Call, Config};
use trimtab_control::wire::{Answer, Record, Session, Verb};

use crate::clock::Clock;
use crate::service::Copy;
use crate::world::{Happening, World};

/// A host: its agent, the agent's disk, and its service, which outlives the agent.
pub struct Node {
    pub name: String,
    pub agent: Option<Agent>,
    /// A second agent under the same name, with a state of its own.
    pub impostor: Option<Agent>,
    pub clock: Clock,
    pub session: Session,
    pub records: BTreeMap<Key, Record>,
    /// The state directory that its agent is not started on.
    pub other_state: Option<(Session, BTreeMap<Key, Record>)>,
    pub copies: BTreeMap<Key, Copy>,
    pub running: BTreeMap<Key, Running>,
    pub frozen_until: Duration,
    pub mute_until: Duration,
    pub deaf_until: Duration,
    /// The chance that a verb fails, or else that it hangs.
    pub flakiness: f64,
    pub broken_verbs: Vec<Verb>,
    /// How long a copy takes at most, in leases.
    pub copy_time: f64,
    wakes_at: Duration,
}

pub struct Running {
    pub id: u64,
    pub call: Call,
    pub fails: bool,
}

impl Node {
    pub fn new(index: usize, rng: &mut Pcg64) -> Self {
        let (records, copies, running, frozen_until, mute_until, deaf_until, wakes_at) = Default::default();
        Self {
            name: format!("h{index}"),
            agent: None,
            impostor: None,
            clock: Clock::random(rng),
            session: Session::new(rng.random(), 0, 0),
            records,
            other_state: None,
            copies,
            running,
            frozen_until,
            mute_until,
            deaf_until,
            flakiness: 0.0,
            broken_verbs: Vec::new(),
            copy_time: 0.6,
            wakes_at,
        }
    }

    /// When its lease runs out, in true time.
    pub fn deadline(&self) -> Option<Duration> {
        self.agent.as_ref()?.deadline().map(|deadline| self.clock.when(deadline))
    }
}

impl World {
    pub fn agent_config(&self, node: usize) -> Config {
        let name = &self.nodes[node].name;
        let mut config = Config::new(name);
        config.registration.endpoint = Some(node.to_string());
        config.registration.capacity.insert("disk".into(), self.setting.capacity.to_string());
        config.registration.labels.insert("zone".into(), (node % 3).to_string());
        config.keep_leading = self.setting.keep_leading;
        (config.copy_limit, config.verb_limit) = (6 * self.lease(), 2 * self.lease());
        config
    }

    /// It ends its predecessor's hooks.
    pub fn start_agent(&mut self, node: usize) {
        self.trace(format_args!("h{node} starts"));
        let (config, nonce) = (self.agent_config(node), self.new_id());
        let it = &mut self.nodes[node];
        it.session = Session::new(it.session.identity, it.session.run + 1, nonce);
        it.running.clear();
        (it.agent, it.frozen_until) = (Some(Agent::new(config, it.session, it.records.clone())), Duration::ZERO);
        self.flush_node(node);
    }

    pub fn answer(&mut self, node: usize, answer: Answer) {
        if let Some(impostor) = &mut self.nodes[node].impostor {
            impostor.answered(answer.clone());
            self.flush_impostor(node);
        }
        if let Some(agent) = &mut self.nodes[node].agent {
            agent.answered(answer);
            self.flush_node(node);
        }
    }

    pub fn flush_impostor(&mut self, node: usize) {
        let it = &mut self.nodes[node];
        let Some(impostor) = &mut it.impostor else { return };
        assert!(impostor.deadline().is_none(), "promise 7: a second agent of {} was given a lease", it.name);
        if let (Some(heartbeat), Some(seat)) =
            (impostor.effects(it.clock.read(self.now)).heartbeat, self.leading_seat())
        {
            self.send(|| Happening::Heartbeat { node, seat, heartbeat: heartbeat.clone() });
        }
    }

    pub fn wake_node(&mut self, node: usize) {
        if self.nodes[node].wakes_at <= self.now {
            self.flush_node(node);
        }
    }

    pub fn flush_node(&mut self, node: usize) {
        let it = &mut self.nodes[node];
        let (Some(agent), time) = (&mut it.agent, it.clock.read(self.now)) else { return };
        let effects = agent.effects(time);
        let (is_done, wakes_at) = (agent.is_done(time), it.clock.when(agent.next_wake()));
        self.check_calls(node, &effects.calls);
        self.note_lease(node, &effects.resigned);
        for (key, record) in effects.records {
            match record {
                Some(record) => self.nodes[node].records.insert(key, record),
                None => self.nodes[node].records.remove(&key),
            };
        }
        for key in effects.cancelled {
            let running = self.nodes[node].running.get_mut(&key).expect("only a running verb is cancelled");
            // It may yet succeed, in the moment before the signal.
            running.fails |= self.rng.random_bool(0.8);
            let (id, delay) = (running.id, self.up_to(0.02));
            self.at(self.now + delay, Happening::VerbEnds { node, key, id });
        }
        effects.calls.into_iter().for_each(|call| self.begin_verb(node, call));
        if let Some(heartbeat) = effects.heartbeat.filter(|_| self.nodes[node].mute_until <= self.now) {
            // It may well go on talking to a manager that has been deposed.
            for seat in 0..self.seats.len() {
                if self.seats[seat].manager.is_some() {
                    self.send(|| Happening::Heartbeat { node, seat, heartbeat: heartbeat.clone() });
                }
            }
        }
        if is_done {
            self.trace(format_args!("h{node} exits"));
            self.nodes[node].agent = None;
        } else if std::mem::replace(&mut self.nodes[node].wakes_at, wakes_at) != wakes_at {
            self.at(wakes_at, Happening::WakeNode(node));
        }
    }

    fn begin_verb(&mut self, node: usize, call: Call) {
        self.trace(format_args!("h{node} {} {} epoch {} peers {:?}", call.verb, call.key, call.epoch, call.peers));
        self.calls.push((node, call.key.clone(), call.verb));
        let (id, it) = (self.new_id(), &self.nodes[node]);
        let (fails, hangs) = (self.rng.random_bool(it.flakiness), self.rng.random_bool(it.flakiness / 3.0));
        let (fails, longest) =
            (fails || it.broken_verbs.contains(&call.verb), if call.verb.copies() { it.copy_time } else { 0.02 });
        if !hangs {
            let delay = self.up_to(longest);
            self.at(self.now + delay, Happening::VerbEnds { node, key: call.key.clone(), id });
        }
        self.service_begins(node, &call);
        self.nodes[node].running.insert(call.key.clone(), Running { id, call, fails });
    }

    pub fn end_verb(&mut self, node: usize, key: &Key, id: u64) {
        if self.nodes[node].running.get(key).is_none_or(|running| running.id != id) {
            return;
        }
        let Running { call, fails, .. } = self.nodes[node].running.remove(key).unwrap();
        let succeeds = !fails && self.service_finishes(node, &call);
        self.trace(format_args!("h{node} {} {key} {}", call.verb, if succeeds { "done" } else { "FAILED" }));
        let it = &mut self.nodes[node];
        if let Some(agent) = &mut it.agent {
            agent.finished(key, if succeeds { Ok(()) } else { Err("out of cheese".into()) }, it.clock.read(self.now));
            self.flush_node(node);
        }
    }

    pub fn report_failed(&mut self, node: usize, failed: &BTreeSet<Key>) {
        let it = &mut self.nodes[node];
        if let Some(agent) = it.agent.as_mut().filter(|_| it.frozen_until <= self.now) {
            agent.checked(failed);
            self.flush_node(node);
        }
    }
}
