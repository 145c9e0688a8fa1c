//! From pods to workloads. Each pod is a partition under its own name, so plans name the pod.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Cluster, Goal, Name, Partitions, Workload};

use super::affinity::{Affinities, is_selected};
use super::attachments::{self, Attachments};
use super::index::Index;
use super::nodes::{Node, Nodes, TAKEN, port_label};
use super::objects::Objects;
use super::pod::{Id, Owner, Pod};
use super::relations::{Names, PodRelations, Relations};
use super::rules::PinReason;
use super::spreads::Spreads;
use super::{ImportOptions, evictions, note, taints};
use crate::common::{Imported, NoteKind, Notes};

/// The annotation with the kind and the name of what replaces a workload's pods.
pub(super) const CONTROLLER: &str = "controller";
/// The controllers that are known to replace an evicted pod with one like it.
const REPLACING: [&str; 4] = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"];

pub(super) fn translate(objects: Objects, options: &ImportOptions) -> Imported {
    let Objects { mut nodes, pods, volumes, budgets, attach_limits, namespaces, remarks, .. } = objects;
    let mut notes = remarks.into_notes();
    let mut pods = pods_that_count(pods, &nodes, &mut notes);
    let attachments = attachments::count(&mut pods, &volumes, &attach_limits, &mut nodes);
    let nodes = Nodes::new(nodes, &pods, &mut notes);
    let selections = pods.iter().flat_map(|pod| pod.rules.selections()).chain(budgets.values().map(|it| &it.pods));
    let index = Index::new(&pods, selections, &namespaces, &mut notes);

    let mut relations = PodRelations::new(&pods);
    relations.tie_volumes(&volumes);
    relations.tie_budgets(&budgets, &index);
    relations.tie_ports();
    relations.tie_affinities(&index, &nodes);
    relations.tie_anti_affinities(&index, &nodes, &mut notes);
    relations.select_for_spreads(&index);

    let families = families(&pods, &relations.of_pod);
    let mut translation = Translation {
        pods: &pods,
        relations,
        index,
        workload_of_pod: vec![Name::default(); pods.len()],
        affinities: Affinities::new(nodes, pods.len()),
        attachments: &attachments,
        options,
        lowest_priority: pods.iter().map(|pod| pod.rules.priority).min().unwrap_or(0),
        names: Names::default(),
        cluster: Cluster::default(),
        notes,
    };
    families.iter().for_each(|family| translation.add_family(family));

    let Translation { mut cluster, mut notes, mut affinities, relations, workload_of_pod, .. } = translation;
    cluster.rules = relations.rules.into_rules(&pods, &workload_of_pod, &mut affinities);
    (cluster.hosts, cluster.groups) = (affinities.nodes.hosts, relations.groups);
    (cluster.policy.goal, cluster.policy.stay_put) = (Goal::Fit, true);
    cluster.policy.optional_labels = cluster.absent_labels();
    notes.add(note::pods_stay_put());
    let mut imported = Imported { cluster, notes };
    if !attachments.unknown_limits.is_empty() {
        let message = format!(
            "no CSINode says how many volumes of {} a node can attach, so none gets more than the fullest has now. Add \
             `csinodes` to the kubectl command",
            attachments.unknown_limits.iter().join(" and ")
        );
        imported.lacks("volumes", message);
    }
    imported
}

fn pods_that_count(pods: BTreeMap<Id, Pod>, nodes: &BTreeMap<Name, Node>, notes: &mut Notes) -> Vec<Pod> {
    let counts = |pod: &Pod| {
        let note = match &pod.node {
            Some(node) if !nodes.contains_key(node) => note::pod_on_unlisted_node(),
            None if pod.owner == Owner::Node => note::unscheduled_daemon_pod(),
            Some(node) if pod.is_terminating && nodes[node].host.state.is_away() => note::pod_stuck_terminating(),
            _ if pod.is_terminating => note::terminating_pod(),
            _ => return true,
        };
        let counts = note.kind != NoteKind::LeftOut;
        notes.about(note, &pod.id);
        counts
    };
    pods.into_values().filter(counts).collect()
}

/// The positions of the pods that have one controller, and equal requests and rules. All is in order.
fn families(pods: &[Pod], of_pod: &[Relations<'_>]) -> Vec<Vec<usize>> {
    let mut families = FxHashMap::<_, Vec<usize>>::default();
    for (position, (pod, of_pod)) in
        pods.iter().zip(of_pod).enumerate().filter(|(_, (pod, _))| pod.owner != Owner::Node)
    {
        let origin = (&pod.id.namespace, &pod.owner, pod.family_name());
        // A spread counts one workload, and no pod that is terminating. Its pods then share all their budgets.
        let (budgets, is_uncounted) = match pod.rules.has_hard_spread() {
            true => (Vec::new(), pod.is_terminating),
            false => (of_pod.budgets.iter().map(|budget| &budget.id).collect(), false),
        };
        let among_pods = (&of_pod.groups, &of_pod.node_sets, &of_pod.selected_by);
        let key = (origin, &pod.requests, &pod.rules, among_pods, &of_pod.volumes, budgets);
        families.entry((key, is_uncounted)).or_default().push(position);
    }
    families
        .into_iter()
        .map(|((_, is_uncounted), family)| (is_uncounted, family))
        .sorted()
        .map(|(_, family)| family)
        .collect()
}

/// The namespace, and every value that any of a family's pods has, so that a rule for one of them binds them all.
fn labels<'a>(family: impl Iterator<Item = &'a Pod> + Clone) -> BTreeMap<Name, Vec<Name>> {
    /// These only number the pods.
    const OF_ONE_POD: [&str; 3] = [
        "statefulset.kubernetes.io/pod-name",
        "apps.kubernetes.io/pod-index",
        "batch.kubernetes.io/job-completion-index",
    ];
    let pairs = family.clone().map(|pod| &pod.labels).dedup().flat_map(|labels| labels.iter());
    let mut labels = BTreeMap::<Name, Vec<Name>>::new();
    for (label, value) in
        pairs.filter(|(label, _)| !label.is_empty() && !OF_ONE_POD.contains(&label.as_str())).sorted().dedup()
    {
        labels.entry(label.clone()).or_default().push(value.clone());
    }
    labels.extend(family.take(1).map(|pod| ("namespace".into(), vec![pod.id.namespace.clone()])));
    labels
}

struct Translation<'a> {
    pods: &'a [Pod],
    relations: PodRelations<'a>,
    index: Index<'a>,
    workload_of_pod: Vec<Name>,
    affinities: Affinities,
    attachments: &'a Attachments,
    options: &'a ImportOptions,
    lowest_priority: i64,
    names: Names,
    cluster: Cluster,
    notes: Notes,
}

impl<'a> Translation<'a> {
    fn add_family(&mut self, family: &[usize]) {
        let (pod, of_pod) = (&self.pods[family[0]], &self.relations.of_pod[family[0]]);
        let name = pod.id.sibling(pod.family_name()).to_string();
        let mut workload = Workload::new(self.names.unique(name.clone()));
        workload.resources = (*pod.requests).clone();
        workload.labels = labels(family.iter().map(|&position| &self.pods[position]));
        workload.priority = pod.rules.priority;
        workload.groups = of_pod.groups.clone();
        workload.tolerate = self.affinities.nodes.taints.tolerated(&pod.rules.tolerations);
        workload.prefer = self.affinities.preference(&pod.rules.prefer);
        if let Owner::Controller { kind, name } = &pod.owner {
            workload.stateless = true;
            workload.annotations.insert(CONTROLLER.into(), format!("{kind}/{name}"));
            let is_unfamiliar = !REPLACING.contains(&kind.as_str());
            let doubts = [
                is_unfamiliar.then(note::unfamiliar_controller),
                pod.rules.ignores_closed_nodes().then(note::unsteerable_pod),
            ];
            workload.restarts_to_move = doubts.iter().any(Option::is_some);
            doubts.into_iter().flatten().for_each(|note| self.notes.about(note, &workload.name));
        }
        let has_lower_pods = pod.rules.priority > self.lowest_priority;
        let bars_to_preemption = [
            // The scheduler preempts on a node only if the pod would fit there without any of its lower pods.
            of_pod.needs_lower_pods.then(note::affinity_to_lower_pods),
            (has_lower_pods && self.attachments.keep_off_some_node(pod)).then(note::attach_limit_reached),
        ];
        bars_to_preemption.iter().flatten().for_each(|note| self.notes.about(note.clone(), &workload.name));
        if pod.rules.never_preempts || bars_to_preemption.iter().any(Option::is_some) {
            // It evicts nothing, and its true priority still keeps others from evicting it.
            (workload.priority, workload.shared_storage, workload.stateless) =
                (self.lowest_priority, workload.stateless, false);
        }
        pod.rules.caveats.iter().for_each(|note| self.notes.about(note.clone(), &workload.name));
        let hold = self.restrict(&mut workload, family);
        let members =
            family.iter().map(|&position| (&self.pods[position], &self.relations.of_pod[position].budgets[..]));
        evictions::restrict(&mut workload, members, self.options, &mut self.cluster.policy, &mut self.notes);

        // Pinning doesn't keep a pod from being placed, so one that waits needs a workload that fits nowhere.
        let members = family.iter().map(|&position| (position, self.relations.of_pod[position].hold.or(hold)));
        let (blocked, rest): (Vec<_>, Vec<_>) =
            members.partition(|&(position, hold)| hold.is_some() && self.pods[position].node.is_none());
        if !blocked.is_empty() {
            let mut waiting = workload.clone();
            if !rest.is_empty() {
                waiting.name = self.names.unique(name);
            }
            self.add_workload(waiting, &blocked);
        }
        if !rest.is_empty() {
            self.add_workload(workload, &rest);
        }
    }

    /// Gives a workload its selectors and spreads, and returns the first that can't be expressed.
    fn restrict(&mut self, workload: &mut Workload, family: &[usize]) -> Option<PinReason> {
        let (pod, of_pod) = (&self.pods[family[0]], &self.relations.of_pod[family[0]]);
        let mut holds = pod.rules.affinities.iter().map(|it| self.affinities.restrict(workload, it)).collect_vec();
        let by_spec = (!pod.rules.spreads.is_empty()).then(|| workload.clone());
        holds.extend(of_pod.volumes.iter().map(|it| self.affinities.restrict_to_volume(workload, it)));
        holds.extend(of_pod.node_sets.iter().map(|it| self.affinities.restrict_to_nodes(workload, it)));
        let taken = pod
            .rules
            .ports
            .iter()
            .map(|port| port_label(port))
            .filter(|it| self.affinities.nodes.taken_ports.contains(it));
        workload.avoid.extend(taken.map(|label| (label, vec![TAKEN.into()])));
        if let Some(by_spec) = &by_spec {
            let has_more_selectors = (&by_spec.require, &by_spec.avoid) != (&workload.require, &workload.avoid);
            let Self { index, relations, affinities, notes, .. } = self;
            holds.push(Spreads { family, has_more_selectors, index, relations, affinities, notes }.add_all(workload));
        }
        holds.into_iter().find_map(Result::err)
    }

    /// Why no pod of a workload can start anywhere, if each has a rule that can't be expressed.
    fn cause_to_block(&self, members: &[(usize, Option<PinReason>)]) -> Option<String> {
        const MOST_CAUSES: usize = 3;
        let cause = |&(position, hold): &(usize, Option<PinReason>)| match (
            hold?,
            self.relations.of_pod[position].unbound_claim,
        ) {
            (PinReason::UnknownVolume, Some(claim)) => {
                Some(format!("the claim `{}` has no volume in the dump", claim.name))
            }
            (hold, _) => Some(format!("it has {}", hold.cause())),
        };
        Some(members.iter().map(cause).collect::<Option<Vec<_>>>()?.into_iter().unique().take(MOST_CAUSES).join("; "))
    }

    fn add_workload(&mut self, mut workload: Workload, members: &[(usize, Option<PinReason>)]) {
        workload.blocked = self.cause_to_block(members);
        let (mut pinned, mut causes, mut budgets) = (Vec::new(), Vec::new(), Vec::new());
        for &(position, hold) in members {
            let pod = &self.pods[position];
            let budget = self.relations.of_pod[position].budgets.iter().find(|budget| budget.blocks(pod));
            budgets.extend(budget.map(|budget| &budget.id.name));
            let is_protected = budget.is_some();
            self.workload_of_pod[position] = workload.name.clone();
            self.place(pod, &workload);
            if let Some(cause) = self.cause_to_pin(pod, hold, is_protected) {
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
        let Some(host) = pod.node.as_ref().and_then(|name| self.affinities.nodes.host(name)) else { return };
        self.cluster.assignment.set(&workload.name, &pod.id.name, [&host.name]);
        if !is_selected(host, workload) || !taints::are_tolerated(host, workload) {
            self.notes.about(note::tolerated_breach(), &pod.id);
        }
    }

    /// Reports all that stands in the way of moving a pod, and gives the first cause that pins it.
    fn cause_to_pin(&mut self, pod: &Pod, hold: Option<PinReason>, is_protected: bool) -> Option<&'static str> {
        const SPENT_BUDGET: &str = "a disruption budget that allows no disruption";
        if let (Some(hold), None) = (hold, &pod.node) {
            self.notes.about(note::blocked_pending_pod(hold.cause()), &pod.id);
            return None;
        }
        if is_protected && !self.options.pin_protected {
            self.notes.about(note::budget_allows_none(), &pod.id);
        }
        let causes = [
            hold.map(PinReason::cause),
            (pod.owner == Owner::Nobody).then_some("no controller"),
            (is_protected && self.options.pin_protected).then_some(SPENT_BUDGET),
        ];
        for cause in causes.into_iter().flatten() {
            self.notes.about(note::pinned_pod(cause), &pod.id);
        }
        causes.into_iter().flatten().next()
    }
}
