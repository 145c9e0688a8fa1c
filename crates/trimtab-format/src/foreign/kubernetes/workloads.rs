//! From pods to workloads. Each pod is a partition under its own name, so plans name the pod.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Cluster, Goal, Host, Name, Partitions, Scope, Spread, Workload};

use super::affinity::Affinities;
use super::bonds::{Bonds, Names, Ties};
use super::index::Index;
use super::nodes::{Node, Nodes, TAKEN, port_label};
use super::objects::Objects;
use super::pod::{Id, Owner, Pod};
use super::rules::{Hold, Spreading};
use super::selector::{Affinity, HOST, Operator, Requirement};
use crate::foreign::{Imported, NoteKind, Notes};

pub(super) fn translate(objects: Objects, pins_protected: bool) -> Imported {
    let Objects { nodes, pods, volumes, spent_budgets, namespaces, remarks, .. } = objects;
    let mut notes = remarks.into_notes();
    let pods = pods_that_count(pods, &nodes, &mut notes);
    let mut nodes = Nodes::new(nodes, &pods, &mut notes);
    let selections = pods.iter().flat_map(|pod| pod.rules.selections()).chain(spent_budgets.values());
    let index = Index::new(&pods, selections, &namespaces, &mut notes);

    let mut bonds = Bonds::new(&pods);
    bonds.tie_volumes(&volumes);
    bonds.tie_budgets(&spent_budgets, index.clone());
    bonds.tie_attractions(index.clone());
    bonds.tie_ports();
    bonds.tie_repulsions(&index, &mut nodes, &mut notes);

    let mut translation = Translation {
        pods: &pods,
        ties: &bonds.ties,
        index,
        affinities: Affinities::new(nodes, pods.len()),
        pins_protected,
        names: Names::default(),
        cluster: Cluster::default(),
        notes,
    };
    families(&pods, &bonds.ties).iter().for_each(|family| translation.add_family(family));

    let Translation { mut cluster, mut notes, affinities, .. } = translation;
    (cluster.hosts, cluster.groups) = (affinities.nodes.hosts, bonds.groups);
    cluster.policy.goal = Goal::Fit;
    notes.add(NoteKind::Info, "the goal is `fit`, since Kubernetes moves no pod for balance");
    Imported { cluster, notes }
}

fn pods_that_count(pods: BTreeMap<Id, Pod>, nodes: &BTreeMap<Name, Node>, notes: &mut Notes) -> Vec<Pod> {
    let counts = |pod: &Pod| {
        let (kind, message) = match &pod.node {
            Some(node) if !nodes.contains_key(node) => (NoteKind::LeftOut, "pods on nodes that are not in the input"),
            None if pod.owner == Owner::Node => (NoteKind::LeftOut, "DaemonSet pods that have no node yet"),
            Some(node) if pod.is_terminating && nodes[node].host.state.is_away() => (
                NoteKind::Warning,
                "pods that are stuck terminating on a node that is not ready count beside their replacements, so \
                 --fail looks for room for both",
            ),
            _ if pod.is_terminating => (NoteKind::Assumed, "pods that are being deleted still need their room"),
            _ => return true,
        };
        notes.about(kind, message, &pod.id);
        kind != NoteKind::LeftOut
    };
    pods.into_values().filter(counts).collect()
}

/// The positions of the pods that have one controller, and equal requests and rules. All is in order.
fn families(pods: &[Pod], ties: &[Ties<'_>]) -> Vec<Vec<usize>> {
    let mut families = FxHashMap::<_, Vec<usize>>::default();
    for (position, (pod, ties)) in pods.iter().zip(ties).enumerate().filter(|(_, (pod, _))| pod.owner != Owner::Node) {
        let origin = (&pod.id.namespace, &pod.owner, pod.family_name());
        families.entry((origin, &pod.requests, &pod.rules, &ties.groups, &ties.volumes)).or_default().push(position);
    }
    families.into_values().sorted().collect()
}

struct Translation<'a> {
    pods: &'a [Pod],
    ties: &'a [Ties<'a>],
    index: Index<'a>,
    affinities: Affinities,
    pins_protected: bool,
    names: Names,
    cluster: Cluster,
    notes: Notes,
}

impl<'a> Translation<'a> {
    fn add_family(&mut self, family: &[usize]) {
        let (pod, ties) = (&self.pods[family[0]], &self.ties[family[0]]);
        let name = pod.id.sibling(pod.family_name()).to_string();
        let mut workload = Workload::new(self.names.unique(name.clone()));
        workload.resources = (*pod.requests).clone();
        workload.priority = pod.rules.priority;
        workload.groups = ties.groups.clone();
        workload.tolerate = self.affinities.nodes.taints.tolerated(&pod.rules.tolerations);
        workload.prefer = self.affinities.preference(&pod.rules.prefer);
        if let Owner::Controller { kind, name } = &pod.owner {
            workload.stateless = true;
            workload.annotations.insert("controller".into(), format!("{kind}/{name}"));
        }
        for label in pod.rules.ports.iter().map(|port| port_label(port)) {
            if self.affinities.nodes.taken_ports.contains(&label) {
                workload.avoid.insert(label, vec![TAKEN.into()]);
            }
        }
        pod.rules.caveats.iter().for_each(|&(kind, message)| self.notes.about(kind, message, &workload.name));

        let mut hold = None;
        for affinity in pod.rules.affinities.iter().chain(ties.volumes.iter().copied()) {
            hold = hold.or(self.affinities.restrict(&mut workload, affinity).err());
        }
        for spread in &pod.rules.spreads {
            hold = hold.or(self.spread(&mut workload, spread, family).err());
        }

        // Pinning doesn't keep a pod from being placed, so one that waits needs a workload that fits nowhere.
        let members = family.iter().map(|&position| (position, self.ties[position].hold.or(hold)));
        let (blocked, rest): (Vec<_>, Vec<_>) =
            members.partition(|&(position, hold)| hold.is_some() && self.pods[position].node.is_none());
        if !blocked.is_empty() {
            let mut waiting = workload.clone();
            if !rest.is_empty() {
                waiting.name = self.names.unique(name);
            }
            let causes = blocked.iter().filter_map(|(_, hold)| Some(hold.as_ref()?.cause())).sorted().dedup();
            waiting.require.insert("trimtab/cannot-express".into(), causes.map(Name::from).collect());
            self.add_workload(waiting, &blocked);
        }
        if !rest.is_empty() {
            self.add_workload(workload, &rest);
        }
    }

    fn spread(&mut self, workload: &mut Workload, spreading: &'a Spreading, family: &[usize]) -> Result<(), Hold> {
        let by = self.affinities.nodes.label_for(&spreading.by);
        if !spreading.soft && by != HOST {
            // Kubernetes keeps such pods off the nodes that lack the label.
            self.affinities.restrict(workload, &Affinity::all_of([Requirement::new(&by, Operator::Exists, [])]))?;
        }
        let mut selected = spreading.over.iter().flat_map(|selection| self.index.select(selection));
        let own = selected.try_fold(0, |count, position| family.binary_search(&position).ok().map(|_| count + 1));
        match own {
            Some(0) => self.notes.about(NoteKind::LeftOut, "a spread that selects no pod", &workload.name),
            Some(count) if count == family.len() => {
                let mut spread = Spread::by(by);
                (spread.of, spread.skew, spread.soft) = (Scope::Workload, spreading.skew, spreading.soft);
                workload.spread.get_or_insert_default().push(spread);
            }
            _ if self.affinities.confines(workload, &by) => {
                self.notes.about(NoteKind::LeftOut, "the spread of pods that can't leave their domain", &workload.name);
            }
            _ if spreading.soft => {
                self.notes.about(
                    NoteKind::LeftOut,
                    "a soft spread over other pods than one workload's",
                    &workload.name,
                );
            }
            _ => return Err(Hold::Spread),
        }
        Ok(())
    }

    fn add_workload(&mut self, mut workload: Workload, members: &[(usize, Option<Hold>)]) {
        let (mut pinned, mut causes, mut budgets) = (Vec::new(), Vec::new(), Vec::new());
        for &(position, hold) in members {
            let pod = &self.pods[position];
            let budget = self.ties[position].budget.filter(|_| pod.node.is_some());
            budgets.extend(budget.map(|budget| &budget.name));
            self.place(pod, &workload);
            if let Some(cause) = self.cause_to_pin(pod, hold, budget.is_some()) {
                pinned.push(&pod.id.name);
                causes.push(cause);
            }
        }
        workload.pinned = pinned.len() == members.len();
        for name in pinned.into_iter().filter(|_| !workload.pinned) {
            workload.overrides.entry(name.clone()).or_default().pinned = Some(true);
        }
        let causes = causes.into_iter().sorted().dedup().join("; ");
        let budgets = budgets.into_iter().sorted().dedup().join(", ");
        let annotations = [("pinned_for", causes), ("no_disruption_allowed_by", budgets)].into_iter();
        workload.annotations.extend(annotations.filter(|(_, it)| !it.is_empty()).map(|(key, it)| (key.into(), it)));
        workload.partitions = Partitions::Named(members.iter().map(|it| self.pods[it.0].id.name.clone()).collect());
        self.cluster.workloads.push(workload);
    }

    fn place(&mut self, pod: &Pod, workload: &Workload) {
        let nodes = &self.affinities.nodes;
        let Some(position) = pod.node.as_ref().and_then(|name| nodes.position(name)) else { return };
        let host = &nodes.hosts[position];
        self.cluster.assignment.set(&workload.name, &pod.id.name, [&host.name]);
        if !admits(host, workload) {
            let message =
                "Kubernetes leaves these where they break a selector or a taint, but a plan moves them if it can";
            self.notes.about(NoteKind::Warning, message, &pod.id);
        }
    }

    /// Reports all that stands in the way of moving a pod, and gives the first cause that pins it.
    fn cause_to_pin(&mut self, pod: &Pod, hold: Option<Hold>, is_protected: bool) -> Option<&'static str> {
        const SPENT_BUDGET: &str = "a disruption budget that allows no disruption";
        if let (Some(hold), None) = (hold, &pod.node) {
            let message = format!("pending pods stay unplaced if they have {}", hold.cause());
            self.notes.about(NoteKind::Warning, message, &pod.id);
            return None;
        }
        if is_protected && !self.pins_protected {
            let message = "a plan may move these, but their disruption budget would refuse the eviction now \
                           (--pin-protected pins them)";
            self.notes.about(NoteKind::Warning, message, &pod.id);
        }
        let causes = [
            hold.map(Hold::cause),
            (pod.owner == Owner::Nobody).then_some("no controller"),
            (is_protected && self.pins_protected).then_some(SPENT_BUDGET),
        ];
        for cause in causes.into_iter().flatten() {
            self.notes.about(NoteKind::Pinned, format!("pods with {cause}"), &pod.id);
        }
        causes.into_iter().flatten().next()
    }
}

/// Every list in the workload is in order.
fn admits(host: &Host, workload: &Workload) -> bool {
    let has =
        |(label, values): (&Name, &Vec<Name>)| host.label(label).is_some_and(|it| values.binary_search(it).is_ok());
    workload.require.iter().all(has)
        && !workload.avoid.iter().any(has)
        && host.taints.iter().all(|taint| workload.tolerate.binary_search(taint).is_ok())
}
