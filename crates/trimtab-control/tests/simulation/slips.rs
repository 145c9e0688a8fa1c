//! What operators get wrong: state directories, old snapshots and old stores. And what they then do about it.

use std::collections::BTreeMap;

use rand::RngExt;
use trimtab_control::Key;
use trimtab_control::manager::{Command, Partitions, Purpose, Refusal};
use trimtab_control::wire::{Session, Verb};
use trimtab_format::{Syntax, write_cluster};
use trimtab_status::{Outcome, Trouble};

use crate::world::World;

pub type Entries = BTreeMap<String, Vec<u8>>;

impl World {
    /// The machine is replaced by an empty one of the same name.
    pub fn wipe(&mut self, node: usize) {
        self.nodes[node].copies.keys().for_each(|key| self.ledger.note_lost_copy(key));
        self.nodes[node].copies.clear();
        self.lose_state(node);
        self.nodes[node].other_state = None;
    }

    /// Its agent is killed, and will next start on a new directory. The service keeps its data, and may go on leading.
    pub fn lose_state(&mut self, node: usize) {
        let fresh = (Session::new(self.rng.random(), 0, 0), BTreeMap::new());
        self.nodes[node].other_state = Some(fresh);
        self.swap_state(node);
    }

    /// Its agent is killed, and will next start on the directory that it had before.
    pub fn swap_state(&mut self, node: usize) {
        let it = &mut self.nodes[node];
        let Some((session, records)) = &mut it.other_state else { return };
        std::mem::swap(&mut it.session, session);
        std::mem::swap(&mut it.records, records);
        (it.agent, it.running) = Default::default();
        records.keys().for_each(|key| self.ledger.note_lost_copy(key));
        self.ledger.has_unknown_copies = true;
        self.note_lease(node, &self.keys());
    }

    pub fn keys(&self) -> Vec<Key> {
        self.routes.since(None).routes.into_iter().map(|route| route.key).collect()
    }

    pub fn snapshot(&self) -> Option<String> {
        let (cluster, mut file) =
            (self.manager()?.state_copy(self.time_at(self.leading_seat()?)).cluster(), Vec::new());
        write_cluster(&cluster, Syntax::Yaml, &mut file).unwrap();
        Some(String::from_utf8(file).unwrap())
    }

    /// Every manager is stopped, and started on these entries.
    pub fn replace_store(&mut self, entries: Entries) {
        for seat in &mut self.seats {
            (seat.manager, seat.is_doomed, seat.cut_from_store_until) = (None, false, self.now);
        }
        (self.store.entries, self.ledger.intents) = (entries, BTreeMap::new());
        // A router that asks another store for changes is given every route afresh.
        self.ledger.revision = 0;
        (self.ledger.is_restored, self.ledger.has_unknown_copies) = (true, true);
        self.await_manager();
    }

    fn await_manager(&mut self) {
        while self.manager().is_none() {
            self.run_for(0.05);
        }
    }

    /// The store is lost, and a new one is filled from a snapshot.
    pub fn restore(&mut self, snapshot: &str) {
        self.trace(format_args!("RESTORE\n{snapshot}"));
        self.replace_store(Entries::new());
        let pause = self.rng.random_range(0.0..1.5_f64).powi(3);
        self.run_for(pause);
        self.submit(snapshot, Purpose::Restore).unwrap().unwrap();
    }

    /// A manager can learn that its store is old only from an agent that has heard from a later one. So one agent is
    /// kept in touch, whatever else is wrong. Returns the store that was replaced, if the manager has noticed.
    pub fn start_on_old_store(&mut self, old: Entries) -> Option<Entries> {
        let (witness, unreliability) = (self.rng.random_range(0..self.nodes.len()), self.network.unreliability);
        self.network.unreliability = 0.0;
        self.await_contact(witness);
        self.trace(format_args!("OLD STORE, with h{witness} in touch"));
        let current = self.store.entries.clone();
        self.replace_store(old);
        self.run_for(0.5);
        self.network.unreliability = unreliability;
        self.status().progress.outdated.then_some(current)
    }

    fn await_contact(&mut self, node: usize) {
        loop {
            let it = &mut self.nodes[node];
            (it.mute_until, it.deaf_until) = (self.now, self.now);
            if it.agent.is_none() {
                self.start_agent(node);
            }
            self.run_for(0.3);
            let is_fresh = self.nodes[node].deadline().is_some_and(|ends| ends > self.now + self.lease().mul_f64(0.85));
            if is_fresh && self.manager().is_some() && self.nodes[node].frozen_until < self.now {
                return;
            }
        }
    }

    /// What `status` says to do about an old store.
    pub fn recover_from_old_store(&mut self, current: Entries) {
        // The leases of the manager before it run out.
        self.run_for(1.0);
        let verbs = self.calls.len();
        self.run_for(2.0);
        let lead = self.calls[verbs..].iter().find(|(.., verb)| *verb == Verb::Lead);
        assert_eq!(lead, None, "a manager on an old store has granted a leadership");
        if self.rng.random_bool(0.5) {
            self.replace_store(current);
            self.run_for(1.0);
        }
        if self.status().progress.outdated {
            self.restore(&self.snapshot().unwrap());
        }
    }

    pub fn accept_loss(&mut self, key: &Key) -> Option<Result<Outcome, Refusal>> {
        let partitions = Partitions::of(key.workload(), Some(key.partition().into()));
        if let Err(refusal) = self.manager()?.preview_loss(&partitions, self.time_at(self.leading_seat()?)) {
            return Some(Err(refusal));
        }
        self.trace(format_args!("ACCEPT LOSS of {key}"));
        self.ledger.give_up(key);
        self.command(Command::AcceptLoss { partitions, confirmed: None })
    }

    /// Once all hosts are back, gives up what still waits. Only a slip can have made that necessary.
    pub fn accept_remaining_losses(&mut self) {
        // A last copy that is barred for its failures comes back by itself.
        let is_awaited = |it: &Trouble| it.kind == "unavailable" && it.message.contains("accept-loss");
        for _ in 0..400 {
            if !self.status().troubles.iter().any(is_awaited) {
                break;
            }
            self.run_for(1.0);
        }
        for key in self.keys() {
            let is_explained = self.ledger.may_be_lost(&key);
            let is_accepted = matches!(self.accept_loss(&key), Some(Ok(_)));
            assert!(is_explained || !is_accepted, "{key} was lost, though no copy or store was");
        }
    }
}
