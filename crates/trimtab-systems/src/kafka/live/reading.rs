//! The brokers, partitions, reassignments and log dirs of a running cluster.

use std::collections::BTreeSet;

use itertools::Itertools;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_log_dirs_response::DescribeLogDirsResult;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{DescribeLogDirsRequest, ListPartitionReassignmentsRequest, MetadataRequest, TopicName};
use trimtab_run::Failure;

use crate::kafka::BrokerId;
use crate::kafka::client::{Client, Purpose, id, text};
use crate::kafka::metadata::{Broker, Copy, LogDir, Metadata, Row, Space};

const ON_THE_CLUSTER: &str = "Describe on the cluster";

pub(super) fn read(client: &mut Client) -> Result<Metadata, Failure> {
    let mut metadata = read_partitions(client)?;
    read_reassignments(client, &mut metadata)?;
    read_log_dirs(client, &mut metadata)?;
    refuse_hidden_topics(client, &metadata)?;
    Ok(metadata)
}

fn ids(brokers: &[kafka_protocol::messages::BrokerId]) -> Vec<BrokerId> {
    brokers.iter().copied().filter_map(id).collect()
}

/// The brokers and the lists alone, which takes one request.
pub(super) fn read_partitions(client: &mut Client) -> Result<Metadata, Failure> {
    let response = client.metadata(MetadataRequest::default().with_topics(None))?;
    let mut metadata =
        Metadata { shows_racks: true, cluster_id: response.cluster_id.map(|id| id.to_string()), ..Metadata::default() };
    for broker in response.brokers {
        let rack = broker.rack.filter(|rack| !rack.is_empty()).map(|rack| rack.to_string());
        metadata.listed.extend(id(broker.node_id).map(|id| (id, Broker { rack, is_fenced: false })));
    }
    if metadata.listed.is_empty() {
        return Err(Failure::Temporary("the broker that was asked knows of no running broker yet".into()));
    }
    for (name, topic) in response.topics.iter().filter_map(|topic| Some((topic.name.as_ref()?, topic))) {
        for listed in &topic.partitions {
            let partition = metadata.partition(name, listed.partition_index.unsigned_abs());
            partition.described =
                Row::settled(id(listed.leader_id), ids(&listed.replica_nodes), ids(&listed.isr_nodes));
            partition.epoch = listed.leader_epoch.unsigned_abs();
        }
    }
    Ok(metadata)
}

/// The controller answers this itself, so it may be ahead of the metadata.
fn read_reassignments(client: &mut Client, metadata: &mut Metadata) -> Result<(), Failure> {
    let response = client.ask_controller(&ListPartitionReassignmentsRequest::default().with_topics(None))?;
    let purpose = Purpose { action: "list the reassignments", permission: ON_THE_CLUSTER };
    purpose.check(response.error_code, response.error_message.as_deref())?;
    for (topic, moving) in response.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (topic, it))) {
        let Some(partition) = metadata.known_partition(&topic.name, moving.partition_index.unsigned_abs()) else {
            continue;
        };
        let Some(row) = &mut partition.described else { continue };
        (row.replicas, row.is_moving) = (ids(&moving.replicas), true);
        let leaving = ids(&moving.removing_replicas);
        partition.target = Some(row.replicas.iter().copied().filter(|broker| !leaving.contains(broker)).collect());
    }
    Ok(())
}

fn read_log_dirs(client: &mut Client, metadata: &mut Metadata) -> Result<(), Failure> {
    let requests =
        client.brokers().into_iter().map(|broker| (broker, DescribeLogDirsRequest::default().with_topics(None)));
    let mut silence = None;
    for (broker, answer) in client.ask_each(requests) {
        match answer {
            Ok(response) => {
                Purpose { action: "describe the log dirs", permission: ON_THE_CLUSTER }
                    .check(response.error_code, None)?;
                response.results.iter().for_each(|dir| add_log_dir(metadata, broker, dir));
            }
            Err(failure @ Failure::Temporary(_)) => silence = metadata.silent.insert(broker).then_some(failure),
            Err(failure) => return Err(failure),
        }
    }
    silence.filter(|_| metadata.log_dirs.is_empty()).map_or(Ok(()), Err)
}

fn add_log_dir(metadata: &mut Metadata, broker: BrokerId, described: &DescribeLogDirsResult) {
    let space = u64::try_from(described.total_bytes).ok().zip(described.usable_bytes.try_into().ok());
    let space = space.filter(|&(total, _)| total > 0).map(|(total, free)| Space { total, free });
    let mut dir = LogDir {
        has_failed: described.error_code != 0,
        is_cordoned: described.is_cordoned,
        space,
        ..LogDir::default()
    };
    for (topic, log) in described.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (topic, it))) {
        let (number, size) = (log.partition_index.unsigned_abs(), log.partition_size.max(0).unsigned_abs());
        dir.copies
            .insert(Copy { topic: topic.name.to_string(), partition: number, is_future: log.is_future_key }, size);
        match metadata.known_partition(&topic.name, number) {
            Some(partition) if log.is_future_key => partition.is_changing_dirs = true,
            Some(partition) => _ = partition.copies.insert(broker, size),
            None => {}
        }
    }
    metadata.log_dirs.entry(broker).or_default().insert(described.log_dir.to_string(), dir);
}

/// The metadata leaves out the topics that the user may not describe, and says nothing of that. The log dirs have them.
fn refuse_hidden_topics(client: &mut Client, metadata: &Metadata) -> Result<(), Failure> {
    let on_disk = metadata.log_dirs.values().flat_map(|dirs| dirs.values()).flat_map(|dir| dir.copies.keys());
    let unlisted = on_disk.map(|copy| &copy.topic).filter(|topic| !metadata.topics.contains_key(*topic));
    let unlisted = BTreeSet::from_iter(unlisted.filter(|topic| *topic != crate::kafka::METADATA_LOG));
    if unlisted.is_empty() {
        return Ok(());
    }
    let topics =
        unlisted.into_iter().map(|name| MetadataRequestTopic::default().with_name(Some(TopicName(text(name)))));
    let response = client.metadata(MetadataRequest::default().with_topics(Some(topics.collect())))?;
    let hidden =
        response.topics.iter().filter(|topic| topic.error_code == ResponseError::TopicAuthorizationFailed.code());
    let Some((first, name)) =
        hidden.filter_map(|topic| Some((topic, topic.name.as_ref()?))).sorted_by_key(|it| it.1).next()
    else {
        return Ok(());
    };
    Purpose { action: &format!("describe the topic {}", name.0), permission: "Describe on every topic" }
        .check(first.error_code, None)
}
