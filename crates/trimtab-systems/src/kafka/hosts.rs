//! Brokers as hosts: their states, racks and disks.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use trimtab_core::{Host, HostState, Quantity};
use trimtab_format::Diagnostic;
use trimtab_format::value::suggest;

use super::metadata::{Metadata, Partition};
use super::{BrokerId, CLUSTER_ID, DISK, ImportOptions, RACK, RESOURCES, STOPPED, TRAFFIC, log_dirs, note, volumes};
use crate::common::Notes;

type Hosts = BTreeMap<BrokerId, Host>;

pub(super) fn build(metadata: &Metadata, options: &ImportOptions, notes: &mut Notes) -> Result<Vec<Host>, Diagnostic> {
    let ids = metadata.partitions().flat_map(Partition::replicas);
    let ids = BTreeSet::from_iter(ids.chain(metadata.listed.keys().chain(metadata.log_dirs.keys()).copied()));
    if let Some(unknown) = options.racks.keys().find(|id| !ids.contains(id)) {
        let help = format!("the input has these brokers: {}", ids.iter().join(", "));
        return Err(Diagnostic::new(format!("--rack names `{unknown}`, which the input does not have")).help(&help));
    }
    let resources = [&RESOURCES[..], &TRAFFIC].concat();
    if let Some((other, _)) = options.hosts.capacity.iter().find(|(name, _)| !resources.contains(&name.as_str())) {
        let help = suggest(other, &resources);
        return Err(Diagnostic::new(format!("a broker has no capacity called `{other}`")).help(&help));
    }
    let mut hosts: Hosts = ids.into_iter().map(|id| (id, Host::new(id.to_string()))).collect();
    for host in hosts.values_mut() {
        host.annotations.extend(metadata.cluster_id.clone().map(|id| (CLUSTER_ID.into(), id)));
    }
    set_states(&mut hosts, metadata, options, notes);
    set_racks(&mut hosts, metadata, options, notes);
    if let Some(host) = hosts.values().find(|host| options.no_racks && !host.labels.is_empty()) {
        return Err(Diagnostic::new(format!("--no-racks is given, but broker {} has a rack", host.name)));
    }
    for (id, typed) in &options.racks {
        let mut racks = hosts.values().filter_map(|host| host.label(RACK));
        if let Some(other) = racks.find(|rack| *rack != typed && rack.eq_ignore_ascii_case(typed)) {
            let message = format!("--rack {id}={typed} differs only in case from the rack `{other}`");
            return Err(Diagnostic::new(message).help("spell both alike"));
        }
    }
    set_capacities(&mut hosts, metadata, options, notes);
    let mut hosts = hosts.into_values().collect_vec();
    options.hosts.mark_down(&mut hosts)?;
    Ok(hosts)
}

fn set_states(hosts: &mut Hosts, metadata: &Metadata, options: &ImportOptions, notes: &mut Notes) {
    let rows = || metadata.partitions().filter_map(|partition| partition.described.as_ref());
    let leaders = BTreeSet::from_iter(rows().filter_map(|row| row.leader));
    let described = BTreeSet::from_iter(rows().filter(|row| !row.is_moving).flat_map(|row| &row.replicas));
    let in_sync = BTreeSet::from_iter(rows().flat_map(|row| &row.in_sync));
    let has_list = !metadata.listed.is_empty();
    if !has_list {
        notes.add(note::all_brokers_running());
    }
    for (id, host) in hosts {
        let is_stopped = has_list && metadata.listed.get(id).is_none_or(|broker| broker.is_fenced);
        if options.hosts.down.contains(&host.name) {
            host.state = HostState::Down;
        } else if is_stopped {
            host.state = HostState::Offline;
            notes.about(note::stopped_broker(), id);
        } else {
            let has_working_dir =
                metadata.log_dirs.get(id).is_some_and(|dirs| dirs.values().any(|dir| !dir.has_failed));
            let is_closed = metadata
                .log_dirs
                .get(id)
                .is_some_and(|dirs| dirs.len() == 1 && dirs.values().all(|dir| dir.is_cordoned));
            let doubts = [
                (metadata.silent.contains(id), "brokers that are in the cluster, but didn't answer the tool"),
                (!metadata.log_dirs.is_empty() && !has_working_dir, "brokers with no log dir that is known to work"),
                (is_closed, "brokers whose only log dir takes no new replica"),
                (
                    !has_list && described.contains(id) && !in_sync.contains(id),
                    "brokers with no replica in sync, which may be stopped",
                ),
            ];
            if let Some((_, doubt)) = doubts.into_iter().find(|&(applies, _)| applies) {
                host.state = HostState::Cordoned;
                notes.about(note::doubtful_broker(doubt), id);
            }
        }
        if is_stopped {
            host.annotations.insert(STOPPED.into(), "true".into());
        }
        if host.state.is_away() && leaders.contains(id) {
            notes.about(note::stopped_leader(), id);
        }
    }
}

fn set_racks(hosts: &mut Hosts, metadata: &Metadata, options: &ImportOptions, notes: &mut Notes) {
    for (id, host) in hosts.iter_mut() {
        let listed = || metadata.listed.get(id)?.rack.as_deref().map(Into::into);
        host.labels.extend(options.racks.get(id).cloned().or_else(listed).map(|rack| (RACK.into(), rack)));
    }
    if hosts.values().all(|host| host.labels.is_empty()) {
        return;
    }
    for (id, host) in hosts.iter_mut().filter(|(_, host)| host.labels.is_empty()) {
        if host.state.is_open() {
            // A replica that went there might share a rack with its siblings.
            host.state = HostState::Cordoned;
            notes.about(note::broker_without_rack(), id);
        } else if host.state == HostState::Offline {
            notes.about(note::stopped_broker_without_rack(), id);
        }
    }
}

fn set_capacities(hosts: &mut Hosts, metadata: &Metadata, options: &ImportOptions, notes: &mut Notes) {
    let (mut capacity, are_measured) = (options.hosts.capacity.clone(), volumes::are_measured(metadata));
    if !metadata.log_dirs.is_empty() && capacity.get(DISK).is_none() && !are_measured {
        capacity.set(DISK, stand_in_disk(metadata));
    }
    for (&id, host) in hosts {
        host.capacity = capacity.clone();
        log_dirs::fit_disk(host, id, metadata, options, notes);
        if are_measured && host.capacity_of(DISK).is_none_or(|disk| disk == Quantity::ZERO) {
            host.set_capacity(&DISK.into(), least_disk(id, metadata, options));
        }
    }
}

/// A broker that tells no size takes no replica, and is only known to have room for those that it has.
fn least_disk(id: BrokerId, metadata: &Metadata, options: &ImportOptions) -> Quantity {
    let bytes = bytes_of(metadata, |partition| partition.replicas().contains(&id));
    ((bytes as f64 / options.usable_share()) as u64).saturating_add(1).into()
}

/// Balance needs a capacity. At this one a broker could hold everything twice, and the cluster says that it is unchecked.
fn stand_in_disk(metadata: &Metadata) -> Quantity {
    bytes_of(metadata, |_| true).saturating_mul(2).max(1 << 30).checked_next_power_of_two().unwrap_or(u64::MAX).into()
}

/// The size of one copy of some partitions. One whose size is unknown counts as the largest.
fn bytes_of(metadata: &Metadata, is_counted: impl Fn(&&Partition) -> bool) -> u64 {
    let largest = metadata.partitions().filter_map(Partition::size).max().unwrap_or(0);
    metadata.partitions().filter(is_counted).map(|it| it.size().unwrap_or(largest)).fold(0, u64::saturating_add)
}
