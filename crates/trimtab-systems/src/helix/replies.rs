//! Sorts out what the user saved. A bare record doesn't say what it is, so that is told by its heading or its fields.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_core::Name;
use trimtab_format::document::{Node, Pasted};
use trimtab_format::value::Readable;
use trimtab_format::{Diagnostic, Error, Source};

use super::record::{Map, Record};
use super::states::{self, mode};
use super::{CUSTOMIZED, SEMI_AUTO, note};
use crate::common::Notes;

const HOW_TO_SAVE: &str = "save the REST replies for /configs, /instances, each /instances/I/configs and each \
                           /resources/R, or the output of `helix-admin.sh --listResourceInfo` and `--listInstanceInfo`";

const INSTANCE_FIELDS: &[&str] = &[
    "HELIX_HOST",
    "HELIX_PORT",
    "HELIX_ZONE_ID",
    "DOMAIN",
    "TAG_LIST",
    "INSTANCE_CAPACITY_MAP",
    "INSTANCE_OPERATION",
    "HELIX_INSTANCE_OPERATIONS",
    "HELIX_DISABLED_PARTITION",
];
const CLUSTER_FIELDS: &[&str] = &[
    "TOPOLOGY",
    "TOPOLOGY_AWARE_ENABLED",
    "FAULT_ZONE_TYPE",
    "INSTANCE_CAPACITY_KEYS",
    "DEFAULT_INSTANCE_CAPACITY_MAP",
    "DEFAULT_PARTITION_WEIGHT_MAP",
    "DISABLED_INSTANCES",
    "DISABLED_INSTANCES_WITH_INFO",
    "GLOBAL_MAX_PARTITIONS_ALLOWED_PER_INSTANCE",
    "MAX_PARTITIONS_PER_INSTANCE",
];

#[derive(Default)]
pub(super) struct Replies<'a> {
    pub cluster: Option<Record<'a>>,
    /// `None` for one that is only named.
    pub instances: BTreeMap<Name, Option<Record<'a>>>,
    /// Whether each instance is up, as far as a reply says.
    pub is_online: BTreeMap<Name, bool>,
    /// Whether the reply for `/instances` is there, so that one it lacks doesn't run.
    pub lists_instances: bool,
    pub disabled: BTreeSet<Name>,
    pub resources: BTreeMap<Name, Resource<'a>>,
    pub resources_without_records: Vec<Name>,
    /// What each record with no heading was taken for, if anything.
    guesses: BTreeSet<(Option<Kind>, Name)>,
}

#[derive(Default)]
pub(super) struct Resource<'a> {
    pub ideal: Option<Record<'a>>,
    pub view: Option<Record<'a>>,
    pub config: Option<Record<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    ClusterConfig,
    InstanceConfig,
    IdealState,
    ExternalView,
    ResourceConfig,
}

impl<'a> Replies<'a> {
    pub fn read(sources: &'a [Source], notes: &mut Notes) -> Result<Self, Error> {
        let mut replies = Self::default();
        for source in sources {
            let pasted = Pasted::find_after(source, &["InstanceConfig:"])?;
            if pasted.is_empty() {
                return Err(Diagnostic::new(format!("{} holds no JSON", source.name())).help(HOW_TO_SAVE).into());
            }
            pasted.read_each(|reply| _ = replies.reply(reply, source))?;
        }
        for (kind, id) in &replies.guesses {
            match kind {
                Some(kind @ (Kind::IdealState | Kind::ExternalView)) => {
                    notes.about(note::record_without_heading(format_args!("{kind:?}")), id)
                }
                Some(_) => {}
                None => notes.about(note::record_without_placement(), id),
            }
        }
        for (name, _) in replies.resources.iter().filter(|(_, it)| it.ideal.is_none() && it.view.is_none()) {
            notes.about(note::resource_without_record(), name);
            replies.resources_without_records.push(name.clone());
        }
        replies.resources.retain(|_, it| it.ideal.is_some() || it.view.is_some());
        if replies.instances.is_empty() && replies.resources.is_empty() {
            return Err(Diagnostic::new("no file holds an instance or a resource").help(HOW_TO_SAVE).into());
        }
        Ok(replies)
    }

    fn reply(&mut self, reply: Node, source: &'a Source) -> Option<()> {
        let part = |key: &str| reply.get(key).filter(|part| !part.is_null());
        let names = |key| part(key).map(|list| list.children().filter_map(Name::read).collect::<BTreeSet<_>>());
        if reply.is_list() {
            return reply.children().try_for_each(|reply| self.reply(reply, source));
        } else if Record::is_one(reply) {
            let record = Record::read(reply, source)?;
            let heading =
                source.text()[..reply.offset()].trim_end().rsplit(['\n', '\r', '}']).next().unwrap_or_default();
            let kind = Kind::of_heading(heading.trim_start()).or_else(|| {
                let guess = Kind::of_fields(&record);
                self.guesses.insert((guess, record.id.clone()));
                guess
            });
            return kind.map_or(Some(()), |kind| self.keep(kind, record, reply));
        }

        let mut is_known = false;
        for (key, kind) in [
            ("idealState", Kind::IdealState),
            ("externalView", Kind::ExternalView),
            ("resourceConfig", Kind::ResourceConfig),
            ("config", Kind::InstanceConfig),
        ] {
            let Some(node) = part(key) else { continue };
            let record = Record::read(node, source)?;
            if key == "config" {
                self.is_online.insert(record.id.clone(), part("liveInstance").is_some());
            }
            self.keep(kind, record, node)?;
            is_known = true;
        }
        if let Some((all, online)) = names("instances").zip(names("online").or_else(|| names("liveInstances"))) {
            for name in all {
                self.is_online.insert(name.clone(), online.contains(&name));
                self.instances.entry(name).or_default();
            }
            self.lists_instances = true;
            self.disabled.extend(names("disabled").into_iter().flatten());
            is_known = true;
        }
        if let Some(resources) = names("idealStates").or_else(|| names("resources")) {
            resources.into_iter().for_each(|name| _ = self.resources.entry(name).or_default());
            is_known = true;
        }
        match part("error").and_then(Node::as_text) {
            _ if is_known => Some(()),
            Some(error) => reply.refuse(format!("this is an error from Helix: {error}"), Some(HOW_TO_SAVE.into())),
            None => reply.refuse("this is not a reply of Helix's that tells of placement", Some(HOW_TO_SAVE.into())),
        }
    }

    fn keep(&mut self, kind: Kind, record: Record<'a>, node: Node) -> Option<()> {
        let id = record.id.clone();
        let slot = match kind {
            Kind::ClusterConfig => &mut self.cluster,
            Kind::InstanceConfig => self.instances.entry(id).or_default(),
            Kind::IdealState => &mut self.resources.entry(id).or_default().ideal,
            Kind::ExternalView => &mut self.resources.entry(id).or_default().view,
            Kind::ResourceConfig => &mut self.resources.entry(id).or_default().config,
        };
        if slot.as_ref().is_some_and(|known| !known.says_the_same_as(&record)) {
            let help = "give one of each. The reply for /resources/R says which of its records is which";
            return node
                .refuse(format!("this is a second {kind:?} for `{}`, and differs", record.id), Some(help.into()));
        }
        *slot = Some(record);
        Some(())
    }
}

impl Kind {
    fn of_heading(heading: &str) -> Option<Self> {
        let headings = [
            ("IdealState for ", Self::IdealState),
            ("ExternalView for ", Self::ExternalView),
            ("InstanceConfig:", Self::InstanceConfig),
        ];
        headings.into_iter().find(|(start, _)| heading.starts_with(start)).map(|(_, kind)| kind)
    }

    fn of_fields(record: &Record) -> Option<Self> {
        let is_view = record.text("BUCKET_SIZE") == Some("0");
        if record.has_any(INSTANCE_FIELDS) {
            Some(Self::InstanceConfig)
        } else if record.has_any(&["PARTITION_CAPACITY_MAP"]) {
            Some(Self::ResourceConfig)
        } else if is_view || record.has_any(&["STATE_MODEL_DEF_REF", "REBALANCE_MODE", "IDEAL_STATE_MODE"]) {
            Some(if is_view || tells_facts(record) { Self::ExternalView } else { Self::IdealState })
        } else if record.has_any(&["REPLICAS", "MIN_ACTIVE_REPLICAS", "INSTANCE_GROUP_TAG"]) {
            Some(Self::ResourceConfig)
        } else if record.has_any(CLUSTER_FIELDS) {
            Some(Self::ClusterConfig)
        } else {
            record.has_any(&["HELIX_ENABLED"]).then_some(Self::InstanceConfig)
        }
    }
}

/// A view copies its IdealState's simple fields, but tells of failures, and has no need of lists.
fn tells_facts(record: &Record) -> bool {
    let shown = || record.maps.values().flat_map(BTreeMap::values);
    let is_listed = |(partition, map): (&Name, &Map)| map.keys().all(|host| record.list(partition).contains(host));
    // The view in Helix's own manual has lists too, but names a state where an IdealState must name a model.
    let is_no_wish = |state: &Name| *state == "ERROR" || Some(state.as_str()) == record.text("STATE_MODEL_DEF_REF");
    match mode(record) {
        CUSTOMIZED => false,
        SEMI_AUTO if !record.lists.is_empty() && record.maps.iter().all(is_listed) && !shown().any(is_no_wish) => false,
        _ => shown().any(|state| states::is_idle(state)) || record.lists.is_empty() && !record.maps.is_empty(),
    }
}
