//! The service: a store whose leader acknowledges a write once all its peers have it, and which fences by epoch.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;
use trimtab_control::agent::Call;
use trimtab_control::wire::Verb;

use crate::world::{Sabotage, World};

#[derive(Default)]
pub struct Copy {
    pub writes: BTreeSet<u64>,
    pub is_ready: bool,
    /// It refuses writes from earlier epochs.
    pub fence: u64,
    /// The epoch in which it leads, and its peers.
    pub leads: Option<(u64, Vec<usize>)>,
    pub may_write: bool,
    pub disk: u64,
}

fn nodes_of(call: &Call) -> Vec<usize> {
    call.peers.iter().map(|endpoint| endpoint.parse().unwrap()).collect()
}

pub fn disk_of(call: &Call) -> u64 {
    call.resources.strip_prefix("disk=").map_or(0, |amount| amount.parse().unwrap())
}

impl World {
    pub fn service_begins(&mut self, node: usize, call: &Call) {
        let copies = &mut self.nodes[node].copies;
        if call.verb == Verb::Add {
            copies.entry(call.key.clone()).or_default().disk = disk_of(call);
        }
        let Some(copy) = copies.get_mut(&call.key) else { return };
        copy.fence = copy.fence.max(call.epoch);
        match call.verb {
            // The worst case: a hook that goes on to fail has had its effect all the same.
            Verb::Lead => (copy.leads, copy.may_write) = (Some((call.epoch, nodes_of(call))), call.may_write),
            Verb::Drop => (copy.writes, copy.is_ready) = Default::default(),
            _ => {}
        }
    }

    /// Returns whether it could.
    pub fn service_finishes(&mut self, node: usize, call: &Call) -> bool {
        let source =
            nodes_of(call).first().map(|&source| self.nodes[source].copies.get(&call.key).filter(|copy| copy.is_ready));
        let source = source.map(|copy| copy.map(|copy| copy.writes.clone()));
        let copies = &mut self.nodes[node].copies;
        let Some(copy) = copies.get_mut(&call.key) else { return matches!(call.verb, Verb::Drop | Verb::Follow) };
        match call.verb {
            Verb::Add | Verb::Sync if source == Some(None) => return false,
            Verb::Add | Verb::Sync => {
                copy.writes.extend(source.flatten().unwrap_or_default());
                copy.is_ready = true;
            }
            Verb::Peers => {
                copy.leads.iter_mut().for_each(|(_, peers)| *peers = nodes_of(call));
                copy.may_write = call.may_write;
            }
            Verb::Follow => copy.leads = None,
            Verb::Resize => copy.disk = disk_of(call),
            Verb::Drop => drop(copies.remove(&call.key)),
            _ => {}
        }
        true
    }

    /// A client writes to any replica that takes itself for a leader.
    pub fn write(&mut self) {
        let copies =
            self.nodes.iter().enumerate().flat_map(|(node, it)| it.copies.iter().map(move |copy| (node, copy)));
        let leaders: Vec<_> = copies
            .filter_map(|(node, (key, copy))| Some((node, key, copy.leads.as_ref().filter(|_| copy.may_write)?)))
            .collect();
        let Some(&(leader, key, (epoch, peers))) = leaders.choose(&mut self.rng) else { return };
        let (key, epoch, targets) = (key.clone(), *epoch, [&[leader], &peers[..]].concat());
        let (write, fences) = (self.new_id(), self.setting.sabotage != Some(Sabotage::NoFencing));
        for target in targets {
            let copy = self.nodes[target].copies.get_mut(&key);
            let Some(copy) = copy.filter(|copy| epoch >= copy.fence || !fences) else { return };
            copy.fence = copy.fence.max(epoch);
            copy.writes.insert(write);
        }
        self.acknowledge(key, write);
    }
}
