//! All in a pod's spec that bears on where it may run.

use std::cmp::Reverse;

use itertools::Itertools;
use trimtab_core::{Name, Selector};

use super::field::Field;
use super::note;
use super::requests::is_sidecar;
use super::selector::{Affinity, Labels, Operator, Requirement, Selection, Term, node_label};
use super::taints::Toleration;
use crate::common::Note;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
/// Volumes that only some nodes can attach. Written into a pod's spec, they don't say which.
const ZONAL_DISKS: [&str; 8] = [
    "awsElasticBlockStore",
    "azureDisk",
    "cinder",
    "gcePersistentDisk",
    "iscsi",
    "photonPersistentDisk",
    "rbd",
    "vsphereVolume",
];

/// Pods of one template have equal rules, and share them.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Rules {
    /// A node must meet them all.
    pub affinities: Vec<Affinity>,
    pub prefer: Selector,
    pub tolerations: Vec<Toleration>,
    /// The pods that it must be near.
    pub attractions: Vec<AffinityTerm>,
    pub anti_affinities: Vec<AntiAffinityTerm>,
    pub spreads: Vec<Spreading>,
    /// Each as `80-tcp`.
    pub ports: Vec<Name>,
    pub priority: i64,
    pub never_preempts: bool,
    /// The kind of a volume whose data stays behind on its node.
    pub node_data: Option<&'static str>,
    pub hold: Option<PinReason>,
    /// Where the cluster file will differ from the spec.
    pub caveats: Vec<Note>,
}

/// A term of required pod affinity.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AffinityTerm {
    /// `None` if it selects nothing.
    pub to: Option<Selection>,
    pub by: Name,
}

/// A term of pod anti-affinity.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct AntiAffinityTerm {
    pub from: Selection,
    pub by: Name,
    pub soft: bool,
}

/// A topology spread constraint.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Spreading {
    pub over: Option<Selection>,
    pub by: Name,
    pub skew: u32,
    /// If above 1.
    pub min_domains: Option<u32>,
    pub honors_taints: bool,
    pub ignores_affinity: bool,
    pub soft: bool,
}

/// A hard rule that a cluster file can't express.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum PinReason {
    UnmetAffinity,
    PartialTopology,
    InlineDisk,
    ResourceClaim,
    SchedulingGate,
    UnknownVolume,
    SharedVolume,
    HostPathVolume,
    CountsDaemons,
    TooManyRules,
    NodeAffinity,
}

impl PinReason {
    pub fn cause(self) -> &'static str {
        match self {
            Self::UnmetAffinity => "a required pod affinity that no pod meets",
            Self::PartialTopology => "a pod affinity by several keys, where a node has only some of them",
            Self::InlineDisk => "an inline disk, whose zone is unknown",
            Self::ResourceClaim => "a resource claim",
            Self::SchedulingGate => "a scheduling gate",
            Self::UnknownVolume => "a claim whose volume is not in the input",
            Self::SharedVolume => "a ReadWriteOnce volume that several pods share",
            Self::HostPathVolume => "a hostPath volume, whose data is on one node",
            Self::CountsDaemons => "a rule that counts DaemonSet or static pods together with others",
            Self::TooManyRules => "one of too many rules between pods",
            Self::NodeAffinity => "one of too many distinct node affinities",
        }
    }
}

impl Rules {
    pub fn read(spec: Field<'_>, namespace: &Name, labels: &Labels) -> Self {
        let mut rules = Self { priority: spec.get("priority").number().unwrap_or(0), ..Self::default() };
        rules.read_nodes(spec);
        rules.read_anti_affinities(spec.get("affinity.podAntiAffinity"), namespace, labels);
        spec.get("topologySpreadConstraints").items().for_each(|spread| rules.read_spread(spread, namespace, labels));
        rules.read_ports(spec);
        let attractions = spec.get("affinity.podAffinity").get(REQUIRED).items();
        let read = |term: Field<'_>| AffinityTerm {
            to: Selection::read(term, namespace, labels),
            by: node_label(term.get("topologyKey").required_text()),
        };
        rules.attractions = attractions.map(read).sorted().dedup().collect();

        let has_any = |list: Field<'_>| list.items().next().is_some();
        let holds = [
            (spec.get("resourceClaims"), PinReason::ResourceClaim),
            (spec.get("schedulingGates"), PinReason::SchedulingGate),
        ];
        rules.hold = holds.into_iter().find(|&(list, _)| has_any(list)).map(|(_, hold)| hold);
        if spec.get("volumes").items().any(|volume| ZONAL_DISKS.iter().any(|&kind| volume.get(kind).exists())) {
            rules.hold.get_or_insert(PinReason::InlineDisk);
        }
        if has_any(spec.get("affinity.podAffinity").get(PREFERRED)) {
            rules.caveats.push(note::soft_pod_affinity());
        }
        if !matches!(spec.get("schedulerName").text(), "" | "default-scheduler") {
            rules.caveats.push(note::other_scheduler());
        }
        rules.never_preempts = spec.get("preemptionPolicy").text() == "Never";
        rules.node_data = node_data(spec);
        rules
    }

    pub fn has_hard_spread(&self) -> bool {
        self.spreads.iter().any(|spread| !spread.soft)
    }

    /// The pods that its rules need, count or shun.
    pub fn selections(&self) -> impl Iterator<Item = &Selection> {
        let counted = self.spreads.iter().flat_map(|spread| &spread.over);
        let needed = self.attractions.iter().flat_map(|term| &term.to);
        self.anti_affinities.iter().map(|term| &term.from).chain(counted).chain(needed)
    }

    /// Whether neither a cordon nor a run can keep it off a node.
    pub fn ignores_closed_nodes(&self) -> bool {
        self.tolerations.iter().any(Toleration::opens_closed_nodes)
    }

    fn read_nodes(&mut self, spec: Field<'_>) {
        let equal = |(key, value): (&str, Field<'_>)| Requirement::new(node_label(key), Operator::In, [value.name()]);
        self.affinities.push(Affinity::all_of(spec.get("nodeSelector").entries().map(equal)));
        let affinity = spec.get("affinity.nodeAffinity");
        self.affinities.extend(Affinity::read(affinity.get(REQUIRED)));
        let is_plain = |toleration: &Field<'_>| matches!(toleration.get("operator").text(), "" | "Equal" | "Exists");
        let (plain, others): (Vec<_>, Vec<_>) = spec.get("tolerations").items().partition(is_plain);
        self.tolerations = plain.into_iter().map(Toleration::read).sorted().dedup().collect();
        if !others.is_empty() {
            self.caveats.push(note::unknown_toleration_operator());
        }

        let wishes = affinity.get(PREFERRED).items().sorted_by_key(|wish| Reverse(wish.get("weight").number::<u32>()));
        for (rank, term) in wishes.filter_map(|wish| Term::of_nodes(wish.get("preference"))).enumerate() {
            let is_plain = term.0.iter().all(|it| it.operator == Operator::In);
            if rank == 0 && is_plain && term.0.iter().map(|it| &it.key).all_unique() {
                self.prefer = term.0.into_iter().map(|it| (it.key, it.values)).collect();
            } else {
                self.caveats.push(note::soft_node_affinity());
            }
        }
    }

    fn read_anti_affinities(&mut self, anti_affinity: Field<'_>, namespace: &Name, labels: &Labels) {
        let hard = anti_affinity.get(REQUIRED).items().map(|term| (term, false));
        let soft = anti_affinity.get(PREFERRED).items().map(|wish| (wish.get("podAffinityTerm"), true));
        let anti_affinities = hard.chain(soft).filter_map(|(term, soft)| {
            let by = node_label(term.get("topologyKey").required_text());
            Some(AntiAffinityTerm { from: Selection::read(term, namespace, labels)?, by, soft })
        });
        self.anti_affinities = anti_affinities.sorted().dedup().collect();
    }

    fn read_spread(&mut self, spread: Field<'_>, namespace: &Name, labels: &Labels) {
        self.spreads.push(Spreading {
            // Here alone, the scheduler takes an empty selector to match nothing.
            over: Selection::read(spread, namespace, labels).filter(|selection| !selection.labels.0.is_empty()),
            by: node_label(spread.get("topologyKey").required_text()),
            skew: spread.get("maxSkew").number().unwrap_or(1).max(1),
            min_domains: spread.get("minDomains").number().filter(|&least| least > 1),
            honors_taints: spread.get("nodeTaintsPolicy").text() == "Honor",
            ignores_affinity: spread.get("nodeAffinityPolicy").text() == "Ignore",
            soft: spread.get("whenUnsatisfiable").text() == "ScheduleAnyway",
        });
    }

    fn read_ports(&mut self, spec: Field<'_>) {
        let sidecars = spec.get("initContainers").items().filter(|&container| is_sidecar(container));
        let number_key = if spec.get("hostNetwork").is_true() { "containerPort" } else { "hostPort" };
        for port in spec.get("containers").items().chain(sidecars).flat_map(|it| it.get("ports").items()) {
            let number = port.get("hostPort").number::<u16>().or_else(|| port.get(number_key).number());
            let Some(number @ 1..) = number else { continue };
            let protocol = match port.get("protocol").text() {
                "UDP" => "udp",
                "SCTP" => "sctp",
                _ => "tcp",
            };
            self.ports.push(format!("{number}-{protocol}").into());
            if !matches!(port.get("hostIP").text(), "" | "0.0.0.0") {
                self.caveats.push(note::host_port_with_address());
            }
        }
        self.ports.sort();
        self.ports.dedup();
    }
}

/// An `emptyDir`, or else a folder of the node that the pod may write to.
fn node_data(spec: Field<'_>) -> Option<&'static str> {
    let volumes = || spec.get("volumes").items();
    let is_written = |volume: Field<'_>| {
        let mounts = spec.get("containers").items().flat_map(|container| container.get("volumeMounts").items());
        let read_only = mounts
            .filter(|it| it.get("name").text() == volume.get("name").text())
            .map(|it| it.get("readOnly").is_true());
        let is_folder = matches!(volume.get("hostPath.type").text(), "" | "Directory" | "DirectoryOrCreate");
        is_folder && read_only.min() != Some(true)
    };
    let has_host_path = || volumes().any(|volume| volume.get("hostPath").exists() && is_written(volume));
    if volumes().any(|volume| volume.has("emptyDir")) {
        Some("emptyDir")
    } else {
        has_host_path().then_some("hostPath")
    }
}
