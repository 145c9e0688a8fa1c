//! Cluster files: merging several into one cluster, and writing one.

use std::io::{self, Write};
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_core::{Cluster, Host, Name, Planner, Policy};

use crate::amendments::Earlier;
use crate::document::Node;
use crate::error::MAX_SHOWN;
use crate::locate::locate;
use crate::plan_file::has_keys_of_plan;
use crate::schema::{Key, Record, Shape, VERSION, Value, amend_entry, check_version, resolve_key, write_schema};
use crate::writer::{Style, Writer};
use crate::{Error, Source, other_files};

const KEYS: &[&str] = &["version", "policy", "hosts", "tenants", "groups", "rules", "workloads", "assignment"];
/// How a JSON file names its schema to an editor.
const SCHEMA_KEY: &str = "$schema";

/// A way to write a cluster file. Reading tells them apart by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syntax {
    /// Tidy enough to edit.
    Yaml,
    /// On one line, and the fastest to read.
    Json,
}

impl Syntax {
    /// JSON if the file's name ends in `.json`, and otherwise YAML.
    pub fn of_file(path: &Path) -> Self {
        if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) { Self::Json } else { Self::Yaml }
    }
}

/// Merges cluster files in order. A plan file among them supplies its assignment.
///
/// Whether the result makes sense is for a [`Planner`] to say, and [`Error::locate`] finds the lines it objects to.
pub fn read_cluster(sources: &[Source]) -> Result<Cluster, Error> {
    let (mut cluster, mut diagnostics, mut has_gaps) = (Cluster::default(), Vec::new(), false);
    for source in sources {
        if let Some(diagnostic) = other_files::recognise(source) {
            return Err(diagnostic.into());
        }
        let mut document = source.document()?.refuse_lookalikes()?;
        document.ignores_unknown_keys = has_keys_of_plan(document.root());
        let merge = if document.ignores_unknown_keys { merge_plan } else { merge_cluster };
        let earlier = Earlier::of(&cluster);
        if check_version(document.root()).is_some() {
            merge(&mut cluster, document.root());
        }
        diagnostics.extend(document.diagnostics());
        // A manager takes hosts before their agents say what they have, and workloads one at a time.
        if diagnostics.is_empty() && !sources.iter().any(Source::is_stored) {
            diagnostics.extend(earlier.slips(&cluster, document.root()).take(MAX_SHOWN + 1));
        }
        has_gaps |= document.has_gaps();
    }
    if diagnostics.is_empty() {
        return Ok(cluster);
    }
    // What the planner would say next saves the user a round. Only the caller knows whether deleting is allowed.
    cluster.allow_delete = true;
    let mistakes = if has_gaps { None } else { Planner::new(cluster).err() }.map_or_else(Vec::new, |all| all.mistakes);
    Err(Error::new(diagnostics.into_iter().chain(mistakes.iter().map(|mistake| locate(mistake, sources)))))
}

/// Writes a file that reads back as the same cluster. Keys at their default are left out.
pub fn write_cluster(cluster: &Cluster, syntax: Syntax, mut out: impl Write) -> io::Result<()> {
    fn unless_empty<V: Value + Default + PartialEq>(out: &mut Writer, key: &str, value: &V) {
        if *value != V::default() {
            value.write(out.key(key));
        }
    }
    let style = match syntax {
        Syntax::Yaml => Style::Yaml,
        Syntax::Json => Style::CompactJson,
    };
    Writer::file(&mut out, style, |out| {
        VERSION.write(out.key("version"));
        unless_empty(out, "policy", &cluster.policy);
        unless_empty(out, "hosts", &cluster.hosts);
        unless_empty(out, "tenants", &cluster.tenants);
        unless_empty(out, "groups", &cluster.groups);
        unless_empty(out, "rules", &cluster.rules);
        unless_empty(out, "workloads", &cluster.workloads);
        unless_empty(out, "assignment", &cluster.assignment);
    })
}

/// Writes the JSON Schema of a cluster file, with which an editor completes and checks keys.
pub fn write_cluster_schema(out: impl Write) -> io::Result<()> {
    let Cluster { policy, hosts, tenants, groups, rules, workloads, assignment, .. } = &Cluster::default();
    let keys = vec![
        Key::of("policy", policy, "What plans aim for, and the limits that they keep to."),
        Key::of("hosts", hosts, "The machines or brokers that replicas run on."),
        Key::of("tenants", tenants, "The owners of workloads, with their pools and quotas."),
        Key::of("groups", groups, "Workloads that are kept apart, or together."),
        Key::of("rules", rules, "Your own rules. Each chooses replicas, splits them into sets, and bounds each set."),
        Key::of("workloads", workloads, "What should run. Each has partitions, and each partition has replicas."),
        Key::of(
            "assignment",
            assignment,
            "Where each replica is today: by workload, then by partition, a list of hosts.",
        ),
        Key::new(SCHEMA_KEY, Shape::Text, "Where an editor finds this schema. trimtab ignores it."),
    ];
    write_schema("trimtab cluster file", keys, Some("^x-"), out)
}

fn merge_plan(cluster: &mut Cluster, root: Node) {
    match root.get("assignment") {
        Some(assignment) => cluster.assignment.amend(assignment),
        None => root.refuse("this plan has no `assignment` to carry on from", None).unwrap_or_default(),
    }
}

fn merge_cluster(cluster: &mut Cluster, root: Node) {
    // Keys that start with `x-` are a place to define anchors.
    let is_ignored = |key: &str| key.starts_with("x-") || key == SCHEMA_KEY;
    for (key, value) in root.entries().into_iter().flatten().filter(|(key, _)| !is_ignored(key)) {
        match if KEYS.contains(&key) { Some(key) } else { resolve_key(key, value, KEYS) } {
            _ if value.is_null() => {}
            Some("policy") => replace_keys(&mut cluster.policy, value),
            Some("hosts") if value.is_list() && value.children().count() > Cluster::MAX_HOSTS => {
                value.refuse::<()>(format!("this is past the limit of {} hosts", Cluster::MAX_HOSTS), None);
            }
            Some("hosts") => join_with(&mut cluster.hosts, value, |host| &host.name, amend_host),
            Some("tenants") => join(&mut cluster.tenants, value, |tenant| &tenant.name),
            Some("groups") => join(&mut cluster.groups, value, |group| &group.name),
            Some("rules") => join(&mut cluster.rules, value, |rule| &rule.name),
            Some("workloads") => join(&mut cluster.workloads, value, |workload| &workload.name),
            Some("assignment") => cluster.assignment.amend(value),
            _ => {}
        }
    }
}

fn replace_keys(policy: &mut Policy, node: Node) {
    // Room that an earlier file keeps free is given up only by name.
    let limits = node.get("max_utilization").filter(|limits| limits.children().next().is_some());
    let mut headroom = policy.max_utilization.clone();
    headroom.retain(|resource, &mut share| share < 1.0 && limits.is_some_and(|limits| limits.get(resource).is_none()));
    for key in Policy::KEYS.iter().filter(|key| node.get(key).is_some_and(|value| !value.is_blank())) {
        policy.reset_key(key);
    }
    policy.amend(node);
    policy.max_utilization.append(&mut headroom);
}

/// Appends a list's entries, except that one with an earlier file's name amends that entry.
fn join<R: Record>(entries: &mut Vec<R>, list: Node, name_of: fn(&R) -> &Name) {
    join_with(entries, list, name_of, R::amend);
}

/// Devices are amended by name. Of a plain capacity and the devices' own, the later stands.
pub(crate) fn amend_host(host: &mut Host, node: Node) {
    for (key, value) in node.entries().into_iter().flatten() {
        match key {
            "devices" if value.is_list() => join(&mut host.devices, value, |device| &device.name),
            _ => amend_entry(host, key, value),
        }
    }
    let lists = |entry: Node, resource: &str| entry.get("capacity").is_some_and(|it| it.get(resource).is_some());
    for (resource, amount) in host.capacity.clone().iter() {
        let mut devices = node.get("devices").into_iter().flat_map(Node::children);
        match (lists(node, resource), devices.any(|device| lists(device, resource))) {
            (true, false) => host.set_capacity(resource, amount),
            (false, true) => _ = host.capacity.remove(resource),
            _ => {}
        }
    }
}

fn join_with<R: Record>(entries: &mut Vec<R>, list: Node, name_of: fn(&R) -> &Name, amend: fn(&mut R, Node)) {
    let earlier: FxHashMap<Name, usize> = entries.iter().map(name_of).cloned().zip(0..).collect();
    let mut seen = FxHashSet::default();
    for item in list.items().into_iter().flatten() {
        let name = item.get("name").and_then(Node::as_text);
        if let Some(name) = name.filter(|&name| !seen.insert(name)) {
            let help = "rename one, or join the two; only a later file can amend an entry";
            item.refuse::<()>(format!("the name `{name}` is repeated in this file"), Some(help.into()));
        }
        match name.and_then(|name| earlier.get(name)) {
            Some(&index) => amend(&mut entries[index], item),
            None => entries.extend(R::read(item)),
        }
    }
}
