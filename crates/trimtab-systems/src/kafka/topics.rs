//! Topics as workloads, and where their replicas are.

use itertools::Itertools;
use trimtab_core::{Cluster, Name, Override, Partitions, Quantity, Replica, Rule, Workload};

use super::metadata::{Copy, Metadata, Partition, Topic};
use super::{DISK, LEADERS, UNSETTLED, log_dirs, note};
use crate::common::Notes;

pub(super) fn add(metadata: &Metadata, cluster: &mut Cluster, notes: &mut Notes) {
    if metadata.topics.is_empty() {
        notes.add(note::no_topics());
    }
    let has_lists = metadata.partitions().any(|partition| partition.list().is_some());
    let has_sizes = !metadata.log_dirs.is_empty();
    for (name, topic) in &metadata.topics {
        let mut workload = workload(name, topic, notes);
        let largest = topic.partitions.values().filter_map(Partition::size).max().unwrap_or(0);
        if let Some(constraints) = &topic.constraints {
            constraints.apply(&mut workload, cluster, notes);
        }

        for (number, partition) in &topic.partitions {
            let (key, title) = (Name::from(number.to_string()), format!("{name}/{number}"));
            let (mut replicas, copy) =
                (replicas(partition), Copy { topic: name.clone(), partition: *number, is_future: false });
            for (replica, broker) in replicas.iter_mut().zip(partition.replicas()) {
                log_dirs::locate(replica, broker, &copy, metadata, notes);
            }
            let mut own = Override::default();
            own.replicas = Some(replicas.len() as u32).filter(|&count| count != workload.replicas);
            if let Some(reason) = reason_to_pin(partition, has_lists, has_sizes) {
                own.pinned = Some(true);
                notes.about(note::pinned_partition(reason), &title);
            }
            if has_sizes {
                own.resources.set(DISK, partition.size().unwrap_or(largest));
            }
            report_anomalies(partition, &title, notes);
            cluster.assignment.set(name.as_str(), &key, replicas);
            if own != Override::default() {
                workload.overrides.insert(key, own);
            }
        }
        let unsettled = topic.partitions.iter().filter(|(_, it)| it.is_moving() || (has_lists && it.list().is_none()));
        annotate(&mut workload, UNSETTLED, unsettled.map(|(number, _)| number.to_string()));
        cluster.workloads.push(workload);
    }
    add_even_rules(cluster, notes);
}

/// A topic's traffic follows its replicas and leaders, which the brokers' totals don't show.
fn add_even_rules(cluster: &mut Cluster, notes: &mut Notes) {
    for mut rule in [Rule::new("even-replicas"), Rule::new("even-leaders").matching("role", "leader")] {
        (rule.each, rule.skew) = (Some("workload".into()), Some(Quantity::ONE));
        (rule.soft, rule.optional) = (true, true);
        cluster.rules.push(rule);
    }
    notes.add(note::even_topics());
}

/// All but what differs by partition.
fn workload(name: &str, topic: &Topic, notes: &mut Notes) -> Workload {
    let (numbers, partitions) = (|| topic.partitions.keys().copied(), || topic.partitions.values());
    let mut workload = Workload::new(name).with_partitions(topic.partitions.len() as u64);
    if !numbers().eq(0..topic.partitions.len() as u32) {
        workload.partitions = Partitions::Named(numbers().map(|number| number.to_string().into()).collect());
        notes.about(note::incomplete_topic(), name);
    }
    let settled = partitions().filter(|it| !it.is_moving());
    let lengths = settled.map(|partition| partition.replicas().len()).counts();
    let commonest = lengths.into_iter().max_by_key(|&(length, count)| (count, length)).map(|(length, _)| length);
    workload.replicas = commonest.or(partitions().next().map(|first| first.replicas().len())).unwrap_or(1) as u32;
    workload.min_active = topic.min_in_sync;
    workload.labels.extend(name.starts_with("__").then(|| ("internal".into(), vec!["true".into()])));

    workload.leader = partitions().any(|partition| partition.list().is_some());
    if !workload.leader {
        notes.about(note::leaders_not_listed(), name);
    }
    let displaced = topic.partitions.iter().filter_map(|(number, partition)| {
        let row = partition.described.as_ref().filter(|row| row.leader.as_ref() != row.replicas.first())?;
        Some(row.leader.map_or_else(|| format!("{number}:none"), |leader| format!("{number}:{leader}")))
    });
    annotate(&mut workload, LEADERS, displaced);
    workload
}

fn annotate(workload: &mut Workload, key: &str, mut words: impl Iterator<Item = String>) {
    let text = Some(words.join(" ")).filter(|text| !text.is_empty());
    workload.annotations.extend(text.map(|text| (key.into(), text)));
}

fn replicas(partition: &Partition) -> Vec<Replica> {
    let replica = |broker: u32| {
        let mut replica = Replica::on(broker.to_string());
        // With no leader there is nothing to copy from, whatever was last in sync.
        replica.lagging =
            partition.described.as_ref().is_some_and(|row| row.leader.is_none() || !row.in_sync.contains(&broker));
        replica
    };
    partition.replicas().into_iter().map(replica).collect()
}

fn reason_to_pin(partition: &Partition, others_have_lists: bool, others_have_sizes: bool) -> Option<&'static str> {
    match &partition.described {
        Some(row) if row.is_moving => Some("partitions that are being reassigned"),
        _ if partition.is_changing_dirs => Some("partitions that are being moved between log dirs"),
        Some(row) if row.has_observers => Some("partitions with observers, whose placement rules aren't read"),
        _ if others_have_lists && partition.list().is_none() => Some("partitions that only log dirs tell of"),
        _ if others_have_sizes && partition.size().is_none() => Some("partitions in no log dir, whose size is unknown"),
        _ => None,
    }
}

fn report_anomalies(partition: &Partition, title: &str, notes: &mut Notes) {
    if let Some(list) = partition.list() {
        for broker in partition.copies.keys().filter(|broker| !list.contains(broker)) {
            notes.about(note::stray_copy(), format_args!("{title} on {broker}"));
        }
    }
    let Some(row) = &partition.described else { return };
    if partition.assigned.as_ref().is_some_and(|assigned| *assigned != row.replicas) {
        notes.about(note::conflicting_list(), title);
    }
    match row.leader {
        None => notes.about(note::no_leader(), title),
        Some(leader) if row.replicas.first() != Some(&leader) => {
            notes.about(note::preferred_leader(), format_args!("{title} (led by {leader})"));
        }
        Some(_) => {}
    }
    if !row.is_moving && row.replicas.iter().any(|broker| !row.in_sync.contains(broker)) {
        notes.about(note::lagging_replica(), title);
    }
}
