//! Each partition's traffic, estimated from how its log, its end offset and its consumers' offsets advance.

use std::collections::{BTreeMap, HashMap};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{ListGroupsRequest, ListOffsetsRequest, OffsetFetchRequest, TopicName};
use trimtab_run::Failure;

use super::reading;
use crate::common::Notes;
use crate::kafka::client::{Client, Purpose, text};
use crate::kafka::metadata::Metadata;
use crate::kafka::traffic::{Rates, Traffic};
use crate::kafka::{BrokerId, note};

/// Retention or compaction may shrink a log in one of so many intervals, which is then left out.
const INTERVALS: u32 = 4;
/// Consumers commit only now and then. One that is behind by no more than these seconds of writes is keeping up.
const COMMIT_DELAY: f64 = 60.0;
/// The protocol's timestamps for a log's two ends.
const EARLIEST: i64 = -2;
const LATEST: i64 = -1;

/// A topic and a partition.
type Key = (String, u32);

/// The leader of each partition and the size of its log, at one time.
struct Sizes {
    time: Instant,
    logs: HashMap<Key, (BrokerId, u64)>,
}

struct Offsets {
    time: Instant,
    ends: HashMap<Key, i64>,
    /// By partition and group.
    committed: BTreeMap<(Key, String), Commit>,
}

struct Commit {
    offset: i64,
    has_members: bool,
}

pub(super) fn sample(client: &mut Client, time: Duration, notes: &mut Notes) -> Result<Traffic, Failure> {
    let mut sizes = vec![Sizes::of(&reading::read(client)?)];
    let first = Offsets::read(client, &sizes[0])?;
    for interval in 1..=INTERVALS {
        thread::sleep((time / INTERVALS * interval).saturating_sub(first.time.elapsed()));
        sizes.push(Sizes::of(&reading::read(client)?));
    }
    let latest = &sizes[INTERVALS as usize];
    let (last, starts) = (Offsets::read(client, latest)?, offsets(client, latest, EARLIEST)?);
    let seconds = (last.time - first.time).as_secs_f64();

    let rates = latest.logs.iter().filter_map(|(key, &(_, size))| {
        let (end_before, end) = (*first.ends.get(key)?, *last.ends.get(key)?);
        let written = (end - end_before).max(0) as f64 / seconds;
        let stored_size = size as f64 / (end - starts.get(key).unwrap_or(&0)).max(1) as f64;
        let record_size =
            growth(key, &sizes).filter(|&it| it > 0.0 && written > 0.0).map_or(stored_size, |it| it / written);
        let groups = last.committed.range((key.clone(), String::new())..).take_while(|((other, _), _)| other == key);
        let read = groups.filter_map(|(group, commit)| {
            let before = first.committed.get(group)?.offset;
            let is_near_end = ((end - commit.offset).max(end_before - before) as f64) <= COMMIT_DELAY * written;
            let keeps_up = written > 0.0 && is_near_end && (commit.has_members || commit.offset > before);
            Some(if keeps_up { written } else { (commit.offset - before).max(0) as f64 / seconds })
        });
        Some((key.clone(), Rates { bytes_in: written * record_size, bytes_out: read.sum::<f64>() * record_size }))
    });
    notes.add(note::sampled_traffic(humantime::format_duration(time)));
    Ok(Traffic { rates: rates.collect(), is_sampled: true })
}

/// The bytes a second by which a log grew, in the intervals in which it kept its leader and didn't shrink.
fn growth(key: &Key, sizes: &[Sizes]) -> Option<f64> {
    let intervals = sizes.iter().tuple_windows().filter_map(|(earlier, later)| {
        let ((leader, before), (same, after)) = (earlier.logs.get(key)?, later.logs.get(key)?);
        Some((after.checked_sub(*before).filter(|_| leader == same)?, later.time - earlier.time))
    });
    intervals.reduce(|sum, one| (sum.0 + one.0, sum.1 + one.1)).map(|(bytes, time)| bytes as f64 / time.as_secs_f64())
}

impl Sizes {
    fn of(metadata: &Metadata) -> Self {
        let logs = metadata.numbered_partitions().filter_map(|(topic, number, partition)| {
            let leader = partition.described.as_ref()?.leader?;
            Some(((topic.to_owned(), number), (leader, *partition.copies.get(&leader)?)))
        });
        Self { time: Instant::now(), logs: logs.collect() }
    }
}

impl Offsets {
    fn read(client: &mut Client, sizes: &Sizes) -> Result<Self, Failure> {
        Ok(Self { ends: offsets(client, sizes, LATEST)?, time: Instant::now(), committed: committed(client)? })
    }
}

/// A broker that doesn't answer leaves a gap, which the import fills and tells of.
fn unless_silent<T>(answer: Result<T, Failure>) -> Result<Option<T>, Failure> {
    if let Err(Failure::Temporary(_)) = answer { Ok(None) } else { answer.map(Some) }
}

fn offsets(client: &mut Client, sizes: &Sizes, timestamp: i64) -> Result<HashMap<Key, i64>, Failure> {
    let by_leader =
        sizes.logs.iter().map(|((topic, number), &(leader, _))| (leader, (topic, *number))).into_group_map();
    let requests = by_leader.into_iter().map(|(leader, partitions)| {
        let partition =
            |number: u32| ListOffsetsPartition::default().with_partition_index(number as i32).with_timestamp(timestamp);
        let topics = partitions.into_iter().into_group_map().into_iter().map(|(topic, numbers)| {
            ListOffsetsTopic::default()
                .with_name(TopicName(text(topic)))
                .with_partitions(numbers.into_iter().map(partition).collect())
        });
        (leader, ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(topics.collect()))
    });
    let mut offsets = HashMap::new();
    for answer in client.ask_each(requests).into_values() {
        for topic in unless_silent(answer)?.into_iter().flat_map(|response| response.topics) {
            let known = topic.partitions.iter().filter(|partition| partition.error_code == 0 && partition.offset >= 0);
            offsets.extend(known.map(|it| ((topic.name.to_string(), it.partition_index.unsigned_abs()), it.offset)));
        }
    }
    Ok(offsets)
}

/// Each broker lists the groups that it coordinates.
fn committed(client: &mut Client) -> Result<BTreeMap<(Key, String), Commit>, Failure> {
    let (requests, mut committed) =
        (client.brokers().into_iter().map(|it| (it, ListGroupsRequest::default())), BTreeMap::new());
    for (broker, answer) in client.ask_each(requests) {
        for group in unless_silent(answer)?.into_iter().flat_map(|response| response.groups) {
            let request = OffsetFetchRequest::default().with_group_id(group.group_id.clone()).with_topics(None);
            let Some(response) = unless_silent(client.ask(broker, &request))? else { break };
            if response.error_code == ResponseError::GroupAuthorizationFailed.code() {
                let action = format!("read the offsets of the group {}", group.group_id.0);
                let permission = "Describe on every group. With `--sample 0s` or `--traffic`, it is not needed";
                Purpose { action: &action, permission }.check(response.error_code, None)?;
            }
            let has_members = group.group_state.as_str() == "Stable";
            for topic in response.topics {
                for partition in topic.partitions.iter().filter(|it| it.error_code == 0 && it.committed_offset >= 0) {
                    let key = (topic.name.to_string(), partition.partition_index.unsigned_abs());
                    committed.insert(
                        (key, group.group_id.to_string()),
                        Commit { offset: partition.committed_offset, has_members },
                    );
                }
            }
        }
    }
    Ok(committed)
}
