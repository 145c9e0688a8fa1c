//! The one replacement for which nodes are closed, from the eviction until it has a node.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use trimtab_core::Name;
use trimtab_run::Partition;

use super::journey::{Journey, Pods};
use super::lock::Steered;
use crate::kubernetes::pod::Pod;

pub(super) struct Steering {
    pub partition: Partition,
    pub to: Name,
    /// The uid of the pod that is evicted. A pod that was pending anyway has none here.
    pub evicted: Option<Name>,
    /// The uids of the controller's pods before the eviction. They are unknown if another run has made it.
    pub older: Option<BTreeSet<Name>>,
    started: Instant,
    /// When the old pod was last seen within its grace period.
    ending_until: Instant,
}

pub(super) enum Outcome {
    OnItsWay,
    NotEvicted,
    Landed,
    Failed(String),
}

impl Steering {
    pub fn new(Steered { workload, partition, evicted, to }: Steered, older: Option<BTreeSet<Name>>) -> Self {
        let (partition, now) = (Partition::new(workload, partition), Instant::now());
        Self { partition, to, evicted, older, started: now, ending_until: now }
    }

    /// For the time that a run has waited for its user or for the Lease.
    pub fn restart_clock(&mut self) {
        (self.started, self.ending_until) = (Instant::now(), Instant::now());
    }

    /// The replacement has `timeout` to land, from when the old pod has ended or should have.
    pub fn outcome(&mut self, journey: &Journey, pods: &Pods, timeout: Duration) -> Outcome {
        let (to, old) = (&self.to, journey.siblings(pods).find(|pod| Some(&pod.uid) == self.evicted.as_ref()));
        if old.is_some_and(|old| self.started.elapsed() <= old.grace_period) {
            self.ending_until = Instant::now();
        }
        // A rollout may delete the replacement as soon as it has landed.
        let is_new = |pod: &Pod| self.older.as_ref().is_some_and(|older| !older.contains(&pod.uid));
        let has_landed = journey.siblings(pods).any(|pod| is_new(pod) && pod.node.as_ref() == Some(to));
        Outcome::Failed(match journey.live(pods) {
            _ if old.is_some_and(|old| !old.is_terminating) => return Outcome::NotEvicted,
            Some(Pod { node: Some(node), .. }) if node == to => return Outcome::Landed,
            Some(Pod { id, node: Some(node), .. }) => format!("{id} has landed on {node}, and not on {to}"),
            _ if has_landed && self.evicted.is_some() => return Outcome::Landed,
            _ if self.ending_until.elapsed() <= timeout => return Outcome::OnItsWay,
            Some(Pod { id, why_unscheduled: Some(why), .. }) => {
                let why = why.trim_end_matches('.');
                format!("{id} stays pending, though {to} is open to it. The scheduler says: {why}")
            }
            Some(Pod { id, .. }) => format!("{id} stays pending, and no scheduler has said why"),
            None if old.is_some() => format!("{} has not ended within its grace period", journey.pod),
            None => format!("the controller of {} has made no replacement", journey.pod),
        })
    }
}
