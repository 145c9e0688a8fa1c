//! Instances as hosts.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_core::{Cluster, Host, HostState, Name, Spread};
use trimtab_format::Diagnostic;

use super::record::Record;
use super::replies::Replies;
use super::resources::ANY_INSTANCE;
use super::states::mode;
use super::{CUSTOMIZED, SEMI_AUTO, note};
use crate::common::{HostOptions, Notes};

/// The label of the instances that have a tag.
pub(super) fn tag_label(tag: &str) -> Name {
    format!("tag/{tag}").into()
}

/// The label `host` is taken: it is the instance's name.
fn domain_label(key: &str) -> &str {
    if key == "host" { "helix_host" } else { key }
}

pub(super) fn fault_zone(replies: &Replies) -> Result<Option<Spread>, Diagnostic> {
    let Some(config) = &replies.cluster else { return Ok(None) };
    let key = match config.text("TOPOLOGY") {
        None => Some("zone"),
        Some(levels) => config.text("FAULT_ZONE_TYPE").or_else(|| levels.rsplit('/').find(|level| !level.is_empty())),
    };
    let is_enabled = config.flag("TOPOLOGY_AWARE_ENABLED")? == Some(true);
    Ok(key.filter(|_| is_enabled).map(|key| Spread::by(domain_label(key))))
}

/// Helix would put an instance that names no fault zone in a made-up one.
pub(super) fn check_zones(cluster: &Cluster, replies: &Replies) -> Result<(), Diagnostic> {
    let Some(Spread { by, .. }) = cluster.policy.spread.first() else { return Ok(()) };
    let Some(Host { name, .. }) = cluster.hosts.iter().find(|it| it.state.is_open() && it.label(by).is_none()) else {
        return Ok(());
    };
    let message = format!("the instance `{name}` has no `{by}`, which is the cluster's fault zone");
    Err(match replies.instances.get(name).and_then(Option::as_ref) {
        Some(config) => {
            config.mistake("DOMAIN", message).help("set it in DOMAIN, or with no TOPOLOGY in HELIX_ZONE_ID")
        }
        None => Diagnostic::new(message).help(&format!("give the reply for /instances/{name}/configs too")),
    })
}

pub(super) fn hosts(replies: &Replies, options: &HostOptions, notes: &mut Notes) -> Result<Vec<Host>, Diagnostic> {
    let Sightings { named, missed } = Sightings::of(replies);
    let mut hosts = Vec::new();
    for name in &named {
        let mut host = Host::new(*name);
        host.capacity = options.capacity.clone();
        if let Some(cluster) = &replies.cluster {
            host.capacity.extend(cluster.amounts("DEFAULT_INSTANCE_CAPACITY_MAP")?.iter());
            let limits = ["MAX_PARTITIONS_PER_INSTANCE", "GLOBAL_MAX_PARTITIONS_ALLOWED_PER_INSTANCE"];
            let limit = cluster.limit(limits[0])?.into_iter().chain(cluster.limit(limits[1])?).min();
            host.capacity.extend(limit.map(|limit| ("replicas", u64::from(limit))));
        }
        match replies.instances.get(*name).and_then(Option::as_ref) {
            Some(config) => configure(&mut host, config, replies, notes)?,
            None => notes.about(note::no_instance_config(), name),
        }

        let is_online = replies.is_online.get(*name).copied().or(replies.lists_instances.then_some(false));
        let lists_it =
            |key| replies.cluster.as_ref().and_then(|it| it.maps.get(key)).is_some_and(|it| it.contains_key(*name));
        // Some releases list every instance with an operation as disabled.
        let is_disabled = (replies.disabled.contains(*name) && host.state.is_open())
            || ["DISABLED_INSTANCES", "DISABLED_INSTANCES_WITH_INFO"].into_iter().any(lists_it);
        let seems_dead = is_online.is_none() && missed.contains(name);
        if seems_dead {
            notes.about(note::instance_in_no_view(), name);
        } else if is_online.is_none() {
            notes.about(note::no_instances_reply(), name);
        }
        if host.state != HostState::Down && (is_disabled || seems_dead || is_online == Some(false)) {
            host.state = HostState::Offline;
        }
        hosts.push(host);
    }
    options.mark_down(&mut hosts)?;
    for Host { name, state, .. } in hosts.iter().filter(|host| !host.state.is_open()) {
        match state {
            HostState::Offline => notes.about(note::offline_instance(), name),
            _ => notes.about(note::instance_state(state.as_str()), name),
        }
    }
    Ok(hosts)
}

fn configure(host: &mut Host, config: &Record, replies: &Replies, notes: &mut Notes) -> Result<(), Diagnostic> {
    host.capacity.extend(config.amounts("INSTANCE_CAPACITY_MAP")?.iter());
    for pair in config.text("DOMAIN").unwrap_or_default().split(',').filter(|pair| !pair.trim().is_empty()) {
        match pair.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            Some((_, "")) => {}
            Some((key, value)) if !key.is_empty() => _ = host.labels.insert(domain_label(key).into(), value.into()),
            _ => return Err(config.mistake("DOMAIN", format!("expected `key=value`, but found `{pair}`"))),
        }
    }
    if replies.cluster.as_ref().is_none_or(|cluster| cluster.text("TOPOLOGY").is_none()) {
        host.labels.extend(config.text("HELIX_ZONE_ID").map(|zone| ("zone".into(), zone.into())));
    }
    host.labels.extend(config.list("TAG_LIST").iter().map(|tag| (tag_label(tag), "true".into())));

    const OPERATIONS: &str = "HELIX_INSTANCE_OPERATIONS";
    let last = config.list(OPERATIONS).last().map(|json| config.embedded(OPERATIONS, json)).transpose()?;
    let operation = last.as_ref().and_then(|last| last.get("OPERATION")).map(Name::as_str);
    let runs_nothing = config.flag("HELIX_ENABLED")? == Some(false)
        || config.maps.get("HELIX_DISABLED_PARTITION").is_some_and(|it| it.contains_key("ALL_RESOURCES"));
    host.state = match operation.or_else(|| config.text("INSTANCE_OPERATION")).unwrap_or("ENABLE") {
        "UNKNOWN" => HostState::Down,
        "SWAP_IN" => HostState::Cordoned,
        "DISABLE" => HostState::Offline,
        _ if runs_nothing => HostState::Offline,
        "ENABLE" => HostState::Active,
        "EVACUATE" => HostState::Draining,
        other => {
            notes.about(note::unknown_operation(other), &host.name);
            HostState::Cordoned
        }
    };
    Ok(())
}

struct Sightings<'a> {
    /// Every instance that a reply names.
    named: BTreeSet<&'a Name>,
    /// Those that a view should show, and none does.
    missed: BTreeSet<&'a Name>,
}

impl<'a> Sightings<'a> {
    fn of(replies: &'a Replies) -> Self {
        let in_states = |record: &'a Record<'a>| record.maps.values().flat_map(BTreeMap::keys);
        let mut named: BTreeSet<_> = replies.instances.keys().collect();
        let (mut expected, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for resource in replies.resources.values() {
            seen.extend(resource.view.iter().flat_map(in_states));
            let Some(ideal) = &resource.ideal else { continue };
            let wished: BTreeSet<_> = match mode(ideal) {
                SEMI_AUTO => ideal.lists.values().flatten().filter(|name| **name != ANY_INSTANCE).collect(),
                mode if mode == CUSTOMIZED || resource.view.is_none() => in_states(ideal).collect(),
                _ => continue,
            };
            if resource.view.as_ref().is_some_and(|view| !view.maps.is_empty()) {
                expected.extend(&wished);
            }
            named.extend(wished);
        }
        named.extend(&seen);
        Self { named, missed: &expected - &seen }
    }
}
