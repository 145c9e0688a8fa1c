//! Tells objects apart, and keeps what placement needs of each.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use trimtab_core::Name;
use trimtab_format::document;

use super::attachments::Limits;
use super::evictions::Budget;
use super::field::{Field, Mismatch};
use super::nodes::Node;
use super::note;
use super::pod::{Id, Pod, Shared};
use super::selector::{Affinity, Labels, Operator, Requirement};
use crate::common::{Note, Notes};

/// Labels by which a volume from before node affinity is tied to its zones.
const ZONE_LABELS: [&str; 4] = [
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
];

/// Volumes from before CSI, and the drivers that now attach them.
const MIGRATED: [(&str, &str); 4] = [
    ("awsElasticBlockStore", "ebs.csi.aws.com"),
    ("azureDisk", "disk.csi.azure.com"),
    ("cinder", "cinder.csi.openstack.org"),
    ("gcePersistentDisk", "pd.csi.storage.gke.io"),
];

/// Each kind is in order of name, so the order of the input leaves no trace.
#[derive(Default)]
pub(super) struct Objects {
    pub nodes: BTreeMap<Name, Node>,
    pub pods: BTreeMap<Id, Pod>,
    /// By the claim that each is bound to.
    pub volumes: BTreeMap<Id, Volume>,
    pub budgets: BTreeMap<Id, Budget>,
    pub attach_limits: Limits,
    pub namespaces: BTreeMap<Name, Labels>,
    pub remarks: SortedNotes,
    /// How many objects and lists were of some kind.
    pub known: usize,
    shared: Shared,
}

/// Notes in order, whatever that of the input.
#[derive(Default)]
pub(super) struct SortedNotes(BTreeSet<(Note, String)>);

impl SortedNotes {
    pub fn about(&mut self, note: Note, subject: impl ToString) {
        self.0.insert((note, subject.to_string()));
    }

    pub fn into_notes(self) -> Notes {
        let mut notes = Notes::default();
        self.0.into_iter().for_each(|(note, subject)| notes.about(note, subject));
        notes
    }
}

pub(super) struct Volume {
    /// A node must meet both: its node affinity, and its zone labels.
    pub affinities: [Affinity; 2],
    pub serves_one_node: bool,
    /// It is a folder of whichever node the pod is on.
    pub is_host_path: bool,
    pub driver: Option<Name>,
}

impl Objects {
    /// A mistake is told in words that hold nothing of the object but its kind and name.
    pub fn add(&mut self, object: document::Node<'_>) -> Result<(), String> {
        let first_mismatch = Cell::new(None);
        let object = Field::root(object, &first_mismatch);
        let culprit = self.add_field(object, &first_mismatch);
        match first_mismatch.get() {
            None => Ok(()),
            Some(Mismatch { key, expected }) => {
                let name = culprit.get("metadata.name").text();
                let title = if is_name(name) { format!("`{name}`") } else { "this object".into() };
                Err(format!("in {title}, `{key}` must be {expected}"))
            }
        }
    }

    /// Gives the last object that it looked at: of a list within a list, the first that is wrong.
    fn add_field<'a>(&mut self, object: Field<'a>, first_mismatch: &Cell<Option<Mismatch>>) -> Field<'a> {
        let kind = kind(object);
        self.known += usize::from(!kind.is_empty() || object.has("items"));
        match kind {
            "Node" => {
                let node = Node::read(object, &mut self.remarks);
                keep_newer(&mut self.nodes, node.host.name.clone(), node, |node| node.version, &mut self.remarks);
            }
            "Pod" => self.add_pod(object),
            "PersistentVolume" => self.add_volume(object),
            "PodDisruptionBudget" => self.budgets.extend(Budget::read(object).map(|it| (it.id.clone(), it))),
            "CSINode" => {
                let limit = |driver: Field<'_>| (driver.get("name").name(), driver.get("allocatable.count").number());
                self.attach_limits.insert(
                    object.get("metadata.name").name(),
                    object.get("spec.drivers").items().map(limit).collect(),
                );
            }
            "Namespace" => {
                self.namespaces.insert(object.get("metadata.name").name(), object.get("metadata.labels").labels());
            }
            "Status" => self.remarks.about(note::incomplete_dump(), "a refusal by the API server"),
            _ if object.has("items") => {
                if !object.get("metadata.continue").text().is_empty() {
                    self.remarks.about(note::incomplete_dump(), "one page of a longer list");
                }
                for item in object.get("items").items() {
                    let last = self.add_field(item, first_mismatch);
                    if first_mismatch.get().is_some() {
                        return last;
                    }
                }
            }
            _ if !object.exists() => {}
            _ => {
                let is_word = !kind.is_empty() && kind.len() < 64 && kind.bytes().all(|it| it.is_ascii_alphanumeric());
                self.remarks.about(note::other_kind(), if is_word { kind } else { "unknown" });
            }
        }
        object
    }

    fn add_pod(&mut self, object: Field<'_>) {
        if matches!(object.get("status.phase").text(), "Succeeded" | "Failed") {
            return self.remarks.about(note::finished_pod(), Id::read(object.get("metadata")));
        }
        let pod = Pod::read(object, &mut self.shared);
        keep_newer(&mut self.pods, pod.id.clone(), pod, |pod| pod.version, &mut self.remarks);
    }

    fn add_volume(&mut self, object: Field<'_>) {
        let (spec, labels) = (object.get("spec"), object.get("metadata.labels").labels());
        // A released volume still names its old claim, and a new claim may have taken that name.
        if !spec.get("claimRef").exists() || matches!(object.get("status.phase").text(), "Released" | "Failed") {
            return;
        }
        let affinity = Affinity::read(spec.get("nodeAffinity.required"));
        let zones = ZONE_LABELS
            .into_iter()
            // Beside an affinity, the old labels are leftovers that nodes may no longer have.
            .filter(|key| affinity.is_none() || !key.contains("beta"))
            .filter_map(|key| Some(Requirement::new(key, Operator::In, labels.get(key)?.split("__").map(Name::from))));
        let modes = spec.get("accessModes").names();
        let migrated = MIGRATED.into_iter().find(|(kind, _)| spec.has(kind)).map(|(_, driver)| driver);
        let zones = Affinity::all_of(zones);
        let volume = Volume {
            is_host_path: spec.has("hostPath") && affinity.is_none(),
            driver: Some(spec.get("csi.driver").text()).filter(|it| !it.is_empty()).or(migrated).map(Name::from),
            affinities: [affinity.unwrap_or_else(|| Affinity::all_of([])), zones],
            serves_one_node: !modes.is_empty() && !modes.iter().any(|mode| mode.ends_with("Many")),
        };
        self.volumes.insert(Id::read(spec.get("claimRef")), volume);
    }
}

/// Dumps may overlap.
fn keep_newer<K: Ord + Display, T>(
    all: &mut BTreeMap<K, T>,
    name: K,
    object: T,
    version: fn(&T) -> u64,
    remarks: &mut SortedNotes,
) {
    if let Some(other) = all.get(&name) {
        remarks.about(note::duplicate_object(), &name);
        if version(other) > version(&object) {
            return;
        }
    }
    all.insert(name, object);
}

/// The items of a `NodeList` or a `PodList` state no kind, and the list may state its own only after them.
fn kind(object: Field<'_>) -> &str {
    let has = |section, keys: &[&str]| keys.iter().any(|key| object.get(section).has(key));
    let group = object.get("apiVersion").text().split_once('/').map(|(group, _)| group);
    match object.get("kind").text() {
        // Storage systems and others have a `Node` of their own.
        "Node" | "Pod" if group.is_some() => "CustomResource",
        "" if has("spec", &["containers"]) => "Pod",
        "" if has("status", &["allocatable", "nodeInfo"]) => "Node",
        "" if has("spec", &["claimRef", "persistentVolumeReclaimPolicy"]) => "PersistentVolume",
        "" if has("status", &["disruptionsAllowed"]) => "PodDisruptionBudget",
        "" if has("spec", &["drivers"]) => "CSINode",
        "" if has("spec", &["finalizers"]) => "Namespace",
        kind => kind,
    }
}

/// Whether Kubernetes would take it for a name. In a broken file, other text may have run into one.
fn is_name(text: &str) -> bool {
    (1..=253).contains(&text.len()) && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}
