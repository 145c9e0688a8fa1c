//! What a run knows of the cluster. Reading all of it is costly, so while pods are on their way only theirs are read.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use trimtab_core::Name;
use trimtab_core::text::counted;
use trimtab_run::Failure;

use super::admission::Admission;
use super::client::Client;
use super::journey::Pods;
use super::nodes::TO_REOPEN;
use super::reading;
use crate::kubernetes::nodes::UID;

/// Unless a move needs it, the whole cluster is read for at most one part in so many of the time.
const PAUSE_PER_READING: u32 = 10;
const LEAST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct View {
    pub pods: Pods,
    pub ready_nodes: BTreeSet<Name>,
    pub uncordoned_nodes: BTreeSet<Name>,
    pub closed_nodes: Vec<Name>,
    pub admission: Admission,
    node_uids: BTreeMap<Name, String>,
    /// When to read it all again.
    due: Option<Instant>,
    /// Whether all of it is from the latest look.
    is_fresh: bool,
}

impl View {
    pub fn read(client: &Client) -> Result<Self, Failure> {
        let start = Instant::now();
        let objects = reading::all(client)?;
        let nodes = || objects.nodes.iter();
        Ok(Self {
            pods: objects.pods.clone(),
            ready_nodes: nodes().filter(|(_, node)| !node.host.state.is_away()).map(|(name, _)| name.clone()).collect(),
            uncordoned_nodes: nodes().filter(|(_, node)| !node.is_cordoned).map(|(name, _)| name.clone()).collect(),
            closed_nodes: nodes().filter(|(_, node)| node.is_steered).map(|(name, _)| name.clone()).collect(),
            node_uids: nodes()
                .filter_map(|(name, it)| Some((name.clone(), it.host.annotations.get(UID)?.clone())))
                .collect(),
            admission: Admission::new(objects),
            due: Some(Instant::now() + LEAST_PAUSE.max(start.elapsed() * PAUSE_PER_READING)),
            is_fresh: true,
        })
    }

    /// Reads only the pods of some namespaces again.
    pub fn refresh<'a>(&mut self, client: &Client, namespaces: impl Iterator<Item = &'a Name>) -> Result<(), Failure> {
        self.is_fresh = false;
        for namespace in namespaces {
            let pods = reading::pods_in(client, namespace)?.pods;
            self.pods.retain(|id, _| id.namespace != *namespace);
            self.pods.extend(pods);
        }
        Ok(())
    }

    pub fn is_due(&self) -> bool {
        self.due.is_none_or(|due| Instant::now() >= due)
    }

    pub fn is_fresh(&self) -> bool {
        self.is_fresh
    }

    /// Has the next look read it all.
    pub fn expire(&mut self) {
        (self.due, self.is_fresh) = (None, false);
    }

    pub fn closed_nodes_warning(&self) -> Option<String> {
        let nodes = counted(self.closed_nodes.len(), "node");
        self.closed_nodes
            .first()
            .map(|first| format!("a run has closed {nodes} to new pods, such as {first}. {TO_REOPEN}"))
    }

    /// Two clusters may well have nodes and pods of the same names.
    pub fn refuse_other_nodes(&self, imported: &BTreeMap<Name, String>) -> Result<(), Failure> {
        let other = imported.iter().find(|(name, uid)| self.node_uids.get(*name).is_some_and(|now| now != *uid));
        let Some((name, _)) = other else { return Ok(()) };
        let closed = self.closed_nodes_warning().map(|warning| format!(". Besides, {warning}")).unwrap_or_default();
        Err(Failure::Refused(format!(
            "{name} is not the node that was imported: this is another cluster, or the node has been made anew{closed}"
        )))
    }
}
