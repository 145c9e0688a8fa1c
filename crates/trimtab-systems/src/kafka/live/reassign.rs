//! The three requests that move things: reassignments, changes of log dir, and elections.

use std::collections::HashSet;

use itertools::Itertools;
use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::alter_replica_log_dirs_request::{AlterReplicaLogDir, AlterReplicaLogDirTopic};
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, AlterReplicaLogDirsRequest, ElectLeadersRequest, TopicName,
};
use trimtab_run::Failure;

use crate::kafka::BrokerId;
use crate::kafka::client::{Client, Purpose, text};
use crate::kafka::waves::Key;

const PERMISSION: &str = "Alter on the cluster";

/// The next look shows what has become of a partition that is deleted, or that is as it was asked to be.
fn check(action: &str, (topic, number): (&TopicName, i32), code: i16, detail: Option<&str>) -> Result<(), Failure> {
    match ResponseError::try_from_code(code) {
        Some(UnknownTopicOrPartition | NoReassignmentInProgress | ElectionNotNeeded) => Ok(()),
        _ => Purpose { action: &format!("{action} {}/{number}", topic.0), permission: PERMISSION }.check(code, detail),
    }
}

/// Gives each partition a list, or with `None` cancels its reassignment. Returns those for which Kafka has done so, and
/// the first failure of the others.
pub(super) fn reassign<'a>(
    client: &mut Client,
    lists: Vec<(Key<'a>, Option<Vec<BrokerId>>)>,
) -> (Vec<Key<'a>>, Result<(), Failure>) {
    let partitions = lists.iter().map(|&((topic, number), ref list)| {
        let list = list.as_ref().map(|list| list.iter().map(|&broker| (broker as i32).into()).collect());
        (topic, ReassignablePartition::default().with_partition_index(number as i32).with_replicas(list))
    });
    let topics = partitions.into_group_map().into_iter().map(|(topic, partitions)| {
        ReassignableTopic::default().with_name(TopicName(text(topic))).with_partitions(partitions)
    });
    let request = AlterPartitionReassignmentsRequest::default().with_topics(topics.collect());
    let response = match (!lists.is_empty()).then(|| client.ask_controller(&request)).transpose() {
        Ok(Some(response)) => response,
        outcome => return (Vec::new(), outcome.map(drop)),
    };
    let results =
        || response.responses.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (&topic.name, it)));
    let done: HashSet<_> = results()
        .filter(|(_, it)| it.error_code == 0)
        .map(|(topic, it)| (topic.as_str(), it.partition_index.unsigned_abs()))
        .collect();
    let whole = Purpose { action: "reassign partitions", permission: PERMISSION }
        .check(response.error_code, response.error_message.as_deref());
    let each = results().try_for_each(|(topic, it)| {
        check("reassign", (topic, it.partition_index), it.error_code, it.error_message.as_deref())
    });
    (lists.iter().map(|&(key, _)| key).filter(|key| done.contains(key)).collect(), whole.and(each))
}

/// Moves a replica to a log dir, or has it start there if it is yet to come. Naming its own dir cancels a move.
pub(super) fn choose_log_dir(
    client: &mut Client,
    (topic, number): Key,
    broker: BrokerId,
    path: &str,
) -> Result<(), Failure> {
    let topic =
        AlterReplicaLogDirTopic::default().with_name(TopicName(text(topic))).with_partitions(vec![number as i32]);
    let dir = AlterReplicaLogDir::default().with_path(text(path)).with_topics(vec![topic]);
    let response = client.ask(broker, &AlterReplicaLogDirsRequest::default().with_dirs(vec![dir]))?;
    let results =
        response.results.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (&topic.topic_name, it)));
    let mut results = results.filter(|(_, result)| result.error_code != ReplicaNotAvailable.code());
    let action = format!("use {path} on broker {broker} for");
    results.try_for_each(|(topic, result)| check(&action, (topic, result.partition_index), result.error_code, None))
}

/// Makes the first replica of each partition its leader.
pub(super) fn elect(client: &mut Client, partitions: Vec<Key>) -> Result<(), Failure> {
    if partitions.is_empty() {
        return Ok(());
    }
    let topics = partitions.into_iter().map(|(topic, number)| (topic, number as i32)).into_group_map().into_iter();
    let topics = topics
        .map(|(topic, numbers)| TopicPartitions::default().with_topic(TopicName(text(topic))).with_partitions(numbers));
    let response =
        client.ask_controller(&ElectLeadersRequest::default().with_topic_partitions(Some(topics.collect())))?;
    Purpose { action: "elect leaders", permission: PERMISSION }.check(response.error_code, None)?;
    let topics = response.replica_election_results.iter();
    let mut results = topics.flat_map(|topic| topic.partition_result.iter().map(move |it| (&topic.topic, it)));
    results.try_for_each(|(topic, it)| {
        check("elect a leader of", (topic, it.partition_id), it.error_code, it.error_message.as_deref())
    })
}
