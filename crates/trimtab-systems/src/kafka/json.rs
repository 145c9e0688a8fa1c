//! The kinds of JSON: the output of `kafka-log-dirs.sh --describe` and of `kcat -L -J`, and a reassignment.

use itertools::Itertools;
use trimtab_format::document::{Node, Pasted};
use trimtab_format::value::Readable;
use trimtab_format::{Error, Source};

use super::metadata::{Copy, LogDir, Metadata, ONE_MOMENT, Row, agrees};
use super::{A_TOPIC_NAME, BrokerId, METADATA_LOG, is_topic_name, note, number};
use crate::common::Notes;

/// What `--generate` prints above the second of its two assignments.
const PROPOSAL_HEADING: &str = "Proposed partition reassignment configuration";

/// Tells whether the source has any.
pub(super) fn read(source: &Source, metadata: &mut Metadata, notes: &mut Notes) -> Result<bool, Error> {
    let mut is_found = false;
    Pasted::find(source)?.read_each(|root| {
        if source.text()[..root.offset()].trim_end().ends_with(PROPOSAL_HEADING) {
            notes.add(note::generated_proposal());
        } else if root.get("brokers").is_some() && root.get("topics").is_some() {
            is_found = true;
            each(root, "brokers", |broker| Some(_ = metadata.reachable.insert(broker_id(broker.required("id")?)?)));
            each(root, "topics", |topic| kcat_topic(topic, metadata));
        } else if root.get("brokers").is_some() {
            is_found = true;
            each(root, "brokers", |broker| log_dirs(broker, metadata, notes));
        } else if root.get("partitions").is_some() {
            is_found = true;
            each(root, "partitions", |entry| assignment(entry, metadata));
        }
    })?;
    Ok(is_found)
}

fn log_dirs(broker: Node, metadata: &mut Metadata, notes: &mut Notes) -> Option<()> {
    let id = broker_id(broker.required("broker")?)?;
    metadata.log_dirs.entry(id).or_default();
    let mut unnamed = 0..;
    each(broker, "logDirs", |folder| {
        let path = folder
            .get("logDir")
            .and_then(Node::as_text)
            .map(String::from)
            .or_else(|| Some(format!("#{}", unnamed.next()?)))?;
        let mut dir = metadata.log_dirs.get_mut(&id)?.remove(&path).unwrap_or_default();
        if let Some(error) = folder.get("error").filter(|error| !error.is_null()) {
            let subject = format_args!("{path} of broker {id} ({})", error.as_text().unwrap_or("?"));
            notes.about(note::failed_log_dir(), subject);
            dir.has_failed = true;
        }
        if !dir.has_failed || folder.get("partitions").is_some() {
            each(folder, "partitions", |entry| copy(entry, id, &mut dir, metadata));
        }
        metadata.log_dirs.get_mut(&id)?.insert(path, dir);
        Some(())
    })
}

fn copy(entry: Node, broker: BrokerId, dir: &mut LogDir, metadata: &mut Metadata) -> Option<()> {
    let (topic, partition) =
        parse(entry.required("partition")?, "a topic and a partition, as in `orders-3`", |text| {
            let (topic, partition) = text.rsplit_once('-')?;
            is_topic_name(topic).then_some((topic, number(partition)?))
        })?;
    let size = integer(entry.required("size")?, "a size in bytes", |text| text.parse::<u64>().ok())?;
    let is_future = entry.get("isFuture").map_or(Some(false), bool::read)?;
    let listed = dir.copies.entry(Copy { topic: topic.into(), partition, is_future }).or_default();
    *listed = size.max(*listed);
    if !is_future && topic != METADATA_LOG {
        let known = metadata.partition(topic, partition).copies.entry(broker).or_default();
        *known = size.max(*known);
    } else if topic != METADATA_LOG {
        metadata.partition(topic, partition).is_changing_dirs = true;
    }
    Some(())
}

fn kcat_topic(topic: Node, metadata: &mut Metadata) -> Option<()> {
    let name = parse(topic.required("topic")?, A_TOPIC_NAME, |text| is_topic_name(text).then_some(text))?;
    each(topic, "partitions", |entry| {
        let ids = |key| {
            entry.required(key)?.items()?.map(|broker| broker_id(broker.required("id")?)).collect::<Option<Vec<_>>>()
        };
        let partition = integer(entry.required("partition")?, "a partition's number", number)?;
        let leader = integer(entry.required("leader")?, "a broker's id, or -1", |it| {
            if it == "-1" { Some(None) } else { number(it).map(Some) }
        })?;
        let Some(row) = Row::settled(leader, ids("replicas")?, ids("isrs")?) else {
            return entry.refuse(format!("{name}/{partition} must list at least one broker, and none twice"), None);
        };
        if !agrees(&mut metadata.partition(name, partition).reported, row) {
            return entry.refuse(format!("{name}/{partition} is listed twice, differently"), Some(ONE_MOMENT.into()));
        }
        Some(())
    })
}

fn assignment(entry: Node, metadata: &mut Metadata) -> Option<()> {
    let topic = parse(entry.required("topic")?, A_TOPIC_NAME, |text| is_topic_name(text).then_some(text))?;
    let partition = integer(entry.required("partition")?, "a partition's number", number)?;
    let list = entry.required("replicas")?;
    let replicas: Vec<_> = list.items()?.map(broker_id).collect::<Option<_>>()?;
    if replicas.is_empty() || !replicas.iter().all_unique() {
        return list.refuse(format!("{topic}/{partition} must list at least one broker, and none twice"), None);
    }
    if !agrees(&mut metadata.partition(topic, partition).assigned, replicas) {
        return list.refuse(format!("{topic}/{partition} is listed twice, differently"), Some(ONE_MOMENT.into()));
    }
    Some(())
}

/// Reads every item of a list, so that the mistakes of all are noted.
fn each<'a>(map: Node<'a>, key: &str, mut read: impl FnMut(Node<'a>) -> Option<()>) -> Option<()> {
    for item in map.required(key)?.items()? {
        read(item);
    }
    Some(())
}

fn parse<'a, T>(node: Node<'a>, expected: &str, parse: impl Fn(&'a str) -> Option<T>) -> Option<T> {
    node.as_text().and_then(parse).or_else(|| node.mismatch(expected))
}

/// Some programs write every number as a float.
fn integer<T>(node: Node, expected: &str, read: impl Fn(&str) -> Option<T>) -> Option<T> {
    parse(node, expected, |text| read(text.strip_suffix(".0").unwrap_or(text)))
}

fn broker_id(node: Node) -> Option<BrokerId> {
    integer(node, "a broker's id", number)
}
