//! Apache Kafka: a running cluster or what its tools print, and plans that run on it or as files for those tools.
//!
//! Broker 3 becomes the host `3`, and a topic a workload with leaders. A partition's size is its `disk`, in bytes.

mod brokers;
mod client;
mod command;
mod describe;
mod export;
mod hosts;
mod json;
mod kcat;
mod live;
mod log_dirs;
mod metadata;
mod note;
mod placement;
mod topics;
mod traffic;
mod volumes;
mod waves;

use std::collections::BTreeMap;

use trimtab_core::{Cluster, HostState, Name, Spread};
use trimtab_format::{Diagnostic, Error, Source};

pub use self::client::ClientConfig;
pub use self::export::{ExportOptions, export};
pub use self::live::{KafkaDriver, import as import_live};
use self::metadata::{Metadata, Partition};
use self::traffic::Traffic;
use crate::common::{HostOptions, Imported, Notes};

pub(crate) const SYSTEM: crate::System =
    crate::System::new::<command::Import, command::Export>("kafka").with_driver::<command::Run, command::Watch>();

type BrokerId = u32;

const DISK: &str = "disk";
const RESOURCES: [&str; 3] = [DISK, "replicas", "leaders"];
/// In bytes a second.
const TRAFFIC: [&str; 2] = ["bytes_in", "bytes_out"];
const RACK: &str = "rack";
/// KRaft's own log, which is no topic.
const METADATA_LOG: &str = "__cluster_metadata";

/// Annotates each broker of a live import with its cluster's id, so that no plan runs on another cluster.
const CLUSTER_ID: &str = "kafka.cluster";

/// Annotates a broker that was not running. Its state alone wouldn't tell, once it is set to `draining`.
const STOPPED: &str = "kafka.stopped";
/// Annotates a topic with each partition that its first replica doesn't lead, as in `0:1002 7:none`.
const LEADERS: &str = "kafka.leaders";
/// Annotates a topic with each partition whose list the input doesn't settle, as in `0 7`. No export touches those.
const UNSETTLED: &str = "kafka.unsettled";

/// What Kafka's tools don't print.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImportOptions {
    /// A capacity is `disk` in bytes, `bytes_in` or `bytes_out` a second, or a number of `replicas` or `leaders`.
    pub hosts: HostOptions,
    /// Racks by broker, in place of any that the input gives.
    pub racks: BTreeMap<u32, Name>,
    /// The brokers have no racks, which only `kafka-broker-api-versions.sh` would show.
    pub no_racks: bool,
    /// The percentage of each disk that plans leave free, since logs grow while they are copied. By default, 15.
    pub headroom: u8,
    /// A table with the columns `topic`, `partition`, `bytes_in` and `bytes_out`, in bytes a second.
    pub traffic: Option<crate::table::File>,
}

impl Default for ImportOptions {
    fn default() -> Self {
        Self { hosts: HostOptions::default(), racks: BTreeMap::new(), no_racks: false, headroom: 15, traffic: None }
    }
}

impl ImportOptions {
    fn usable_share(&self) -> f64 {
        f64::from(100_u8.saturating_sub(self.headroom)) / 100.0
    }
}

/// Reads any of these, in any order and any number to a source: the output of `kafka-topics.sh --describe`, of
/// `kafka-log-dirs.sh --describe` and of `kafka-broker-api-versions.sh`, that of `kcat -L`, and reassignment JSON.
pub fn import(sources: &[Source], options: &ImportOptions) -> Result<Imported, Error> {
    let mut notes = Notes::default();
    let metadata = Metadata::of(sources, &mut notes)?;
    import_metadata(&metadata, None, options, notes)
}

fn import_metadata(
    metadata: &Metadata,
    sampled: Option<Traffic>,
    options: &ImportOptions,
    mut notes: Notes,
) -> Result<Imported, Error> {
    let mut cluster = Cluster::new(hosts::build(metadata, options, &mut notes)?, []);
    topics::add(metadata, &mut cluster, &mut notes);

    if cluster.hosts.iter().any(|host| host.labels.contains_key(RACK)) {
        cluster.policy.spread.push(Spread::by(RACK));
    }
    if metadata.bytes() > 0 {
        cluster.policy.move_cost = DISK.into();
        // Disk alone would let empty partitions pile up.
        cluster.policy.balance = Some(RESOURCES.map(Name::from).into());
    }
    if !metadata.log_dirs.is_empty() {
        cluster.policy.max_utilization.insert(DISK.into(), options.usable_share());
    }
    let from_table = options.traffic.as_ref().map(|file| Traffic::read(file, metadata, &mut notes)).transpose()?;
    match from_table.or(sampled) {
        Some(traffic) => traffic.add_to(&mut cluster, &mut notes),
        None if TRAFFIC.iter().any(|resource| options.hosts.capacity.get(resource).is_some()) => {
            return Err(Diagnostic::new("--capacity limits traffic, and nothing tells the traffic")
                .help("pass --traffic FILE")
                .into());
        }
        None => {}
    }
    // Kafka refuses any list that names a stopped broker.
    cluster.policy.wait_for_offline = cluster.hosts.iter().any(|host| host.state == HostState::Offline);
    let mut imported = Imported { cluster, notes };
    note_what_is_lacking(metadata, options, &mut imported);
    Ok(imported)
}

fn note_what_is_lacking(metadata: &Metadata, options: &ImportOptions, imported: &mut Imported) {
    if !metadata.shows_racks && options.racks.is_empty() && !options.no_racks {
        let message = "no file gives the brokers' racks, so a partition may end up in fewer. Import what \
                       kafka-broker-api-versions.sh prints too, or with --rack or --no-racks";
        imported.lacks("racks", message);
    }
    let is_unracked =
        |id: &BrokerId| !options.racks.contains_key(id) && !options.hosts.down.contains(&id.to_string().into());
    let unracked = metadata.partitions().flat_map(Partition::replicas).filter(is_unracked).min();
    if let Some(id) = unracked.filter(|_| !metadata.shows_racks && !options.racks.is_empty()) {
        let message = format!("nothing gives the rack of broker {id}, so a partition may end up in fewer racks");
        imported.lacks("racks", format!("{message}. Import with --rack {id}=RACK too"));
    }
    let has_capacity = |resource| options.hosts.capacity.get(resource).is_some();
    let is_unmeasured = |partition: &Partition| {
        partition.size().is_none() && partition.replicas().iter().any(|id| metadata.has_sound_log_dirs(*id))
    };
    let message = if metadata.log_dirs.is_empty() {
        let message = "no file gives the partitions' sizes, so a broker may be overfilled. Import what kafka-log-dirs.sh \
                       prints too, with --capacity disk=SIZE";
        Some(message).filter(|_| !has_capacity("replicas") || has_capacity(DISK))
    } else if !has_capacity(DISK) && !volumes::are_measured(metadata) {
        Some("Kafka doesn't print how large the disks are, so fit is unchecked. Import with --capacity disk=SIZE")
    } else {
        let message = "the log dirs lack some partitions, so the brokers' free room is unknown. Import what \
                       kafka-log-dirs.sh prints for all topics";
        metadata.partitions().any(is_unmeasured).then_some(message)
    };
    message.into_iter().for_each(|message| imported.lacks(DISK, message));
}

/// A broker's id or a partition's number, spelt as Kafka spells it.
fn number(text: &str) -> Option<u32> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit()) && (text == "0" || !text.starts_with('0'));
    text.parse::<i32>().ok().filter(|_| is_plain).map(i32::unsigned_abs)
}

/// Reads `1,2,3`.
fn ids(text: &str) -> Option<Vec<BrokerId>> {
    if text.is_empty() { Some(Vec::new()) } else { text.split(',').map(|id| number(id.trim())).collect() }
}

/// Kafka's own rule. Such a name needs no escape in JSON or in a shell.
fn is_topic_name(text: &str) -> bool {
    (1..=249).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

const A_TOPIC_NAME: &str = "a topic's name, of letters, digits, `.`, `_` and `-`";
