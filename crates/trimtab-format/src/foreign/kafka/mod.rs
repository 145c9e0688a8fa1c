//! Apache Kafka: what its own tools print, and the files that they run.
//!
//! Broker 3 becomes the host `3`, and a topic a workload with leaders. A partition's size is its `disk`, in bytes.

mod brokers;
mod describe;
mod export;
mod hosts;
mod json;
mod survey;
mod topics;
mod waves;

use std::collections::BTreeMap;

use trimtab_core::{Cluster, Name, Spread};

pub use self::export::{ExportOptions, export};
use self::survey::Survey;
use super::{HostOptions, Imported, Notes};
use crate::{Error, Source};

type BrokerId = u32;

const DISK: &str = "disk";
const RESOURCES: [&str; 3] = [DISK, "replicas", "leaders"];
const RACK: &str = "rack";

/// Annotates a broker that was not running. Its state alone wouldn't tell, once it is set to `draining`.
const STOPPED: &str = "kafka.stopped";
/// Annotates a topic with each partition that its first replica doesn't lead, as in `0:1002 7:none`.
const LEADERS: &str = "kafka.leaders";
/// Annotates a topic with each partition whose list the input doesn't settle, as in `0 7`. No export touches those.
const UNSETTLED: &str = "kafka.unsettled";

/// What Kafka's tools don't print.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// A capacity is `disk`, in bytes, or a number of `replicas` or `leaders`.
    pub hosts: HostOptions,
    /// Racks by broker, in place of any that the input gives.
    pub racks: BTreeMap<u32, Name>,
}

/// Reads any of these, in any order and any number to a source: the output of `kafka-topics.sh --describe`, of
/// `kafka-log-dirs.sh --describe` and of `kafka-broker-api-versions.sh`, and reassignment JSON.
pub fn import(sources: &[Source], options: &ImportOptions) -> Result<Imported, Error> {
    let mut notes = Notes::default();
    let survey = Survey::of(sources, &mut notes)?;
    let mut cluster = Cluster::new(hosts::build(&survey, options, &mut notes)?, []);
    topics::add(&survey, &mut cluster, &mut notes);

    if cluster.hosts.iter().any(|host| host.labels.contains_key(RACK)) {
        cluster.policy.spread.push(Spread::by(RACK));
    }
    if survey.bytes() > 0 {
        cluster.policy.move_cost = DISK.into();
        // Disk alone would let empty partitions pile up.
        cluster.policy.balance = Some(RESOURCES.map(Name::from).into());
    }
    Ok(Imported { cluster, notes })
}

/// A broker's id or a partition's number, spelt as Kafka spells it.
fn number(text: &str) -> Option<u32> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit()) && (text == "0" || !text.starts_with('0'));
    text.parse::<i32>().ok().filter(|_| is_plain).map(i32::unsigned_abs)
}

/// Kafka's own rule. Such a name needs no escape in JSON or in a shell.
fn is_topic_name(text: &str) -> bool {
    (1..=249).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

const A_TOPIC_NAME: &str = "a topic's name, of letters, digits, `.`, `_` and `-`";
