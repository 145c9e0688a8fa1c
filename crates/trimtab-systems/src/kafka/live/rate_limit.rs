//! Limits the rate of the copies that are running, and puts the earlier settings back.
//!
//! What a setting was is [recorded](super::records) before it is changed, so that any later run can put it back.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use itertools::Itertools;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest};
use trimtab_run::{Change, Failure};
use xxhash_rust::xxh3::xxh3_64;

use super::configs::Resource;
use super::records::{self, Records};
use crate::kafka::client::Client;
use crate::kafka::{BrokerId, number};

const RATES: [&str; 3] = [
    "leader.replication.throttled.rate",
    "follower.replication.throttled.rate",
    "replica.alter.log.dirs.io.max.bytes.per.second",
];
const SOURCES: &str = "leader.replication.throttled.replicas";
const TARGETS: &str = "follower.replication.throttled.replicas";

const CHECK_INTERVAL: Duration = Duration::from_secs(30);

/// By resource and key, what this run wants of a setting: a rate, or more entries in a list of replicas.
type Wanted = BTreeMap<Resource, BTreeMap<String, String>>;

#[derive(Default)]
pub(super) struct RateLimit {
    /// Those that take the rates, once they have been chosen.
    brokers: Option<Vec<Resource>>,
    /// Every setting that has been changed. One that is put back stays here, since a broker may yet show our value.
    settings: BTreeMap<Resource, BTreeMap<String, Setting>>,
    last_check: Option<Instant>,
}

#[derive(Default)]
struct Setting {
    /// `None` if it was not set.
    before: Option<String>,
    /// The hash of each value that a run has given it. Any other is someone else's, and is kept.
    ours: BTreeSet<u64>,
    /// What is wanted of it and in force.
    applied: Option<String>,
    /// Empty once it is put back.
    records: BTreeSet<String>,
}

impl RateLimit {
    /// Takes over the settings that the records tell of. Those of a stopped broker wait for it, since it may never return.
    pub fn of(records: &Records, running: &[BrokerId]) -> Self {
        let mut limit = Self::default();
        for (record, (resource, key, ours, before)) in records.keys().filter_map(|it| Some((it, parse_record(it)?))) {
            if matches!(resource, Resource::Broker(id) if !running.contains(&id)) {
                continue;
            }
            let setting = limit.settings.entry(resource).or_default().entry(key.into()).or_default();
            setting.before = before.map(String::from);
            setting.ours.insert(ours);
            setting.records.insert(record.clone());
        }
        limit
    }

    pub fn is_in_force(&self) -> bool {
        self.settings.values().flat_map(BTreeMap::values).any(|setting| !setting.records.is_empty())
    }

    /// Only running copies are listed, since the ordinary traffic of a listed replica counts against the rate too.
    pub fn apply(&mut self, client: &mut Client, rate: Option<NonZeroU64>, running: &[&Change]) -> Result<(), Failure> {
        let mut wanted = Wanted::new();
        if let Some(rate) =
            rate.filter(|_| self.brokers.is_some() || running.iter().any(|it| it.copies().next().is_some()))
        {
            if self.brokers.is_none() {
                self.brokers = Some(takers_of_rates(client)?);
            }
            let rates = BTreeMap::from(RATES.map(|key| (key.to_owned(), rate.to_string())));
            wanted.extend(self.brokers.iter().flatten().map(|resource| (resource.clone(), rates.clone())));
            wanted.extend(replica_lists(running));
        }
        if self.last_check.get_or_insert_with(Instant::now).elapsed() > CHECK_INTERVAL {
            self.last_check = None;
            wanted.keys().for_each(|resource| self.notice_removals(client, resource));
        }
        wanted.iter().try_for_each(|(resource, values)| self.update(client, resource, values))?;
        // A broker that is away must not hold up the run. What is left is tried again at the end.
        _ = self.put_back_all_but(client, &wanted);
        Ok(())
    }

    /// Kafka's own tool removes every rate limit once a reassignment of its own is over. They are then set again.
    fn notice_removals(&mut self, client: &mut Client, resource: &Resource) {
        let Some(settings) = self.settings.get_mut(resource) else { return };
        let Ok(found) = resource.own_values(client, &settings.keys().map(String::as_str).collect_vec()) else { return };
        settings
            .iter_mut()
            .filter(|(key, _)| !found.contains_key(*key))
            .for_each(|(_, setting)| setting.applied = None);
    }

    pub fn put_back(&mut self, client: &mut Client) -> Result<(), Failure> {
        self.put_back_all_but(client, &Wanted::new())
    }

    /// It goes on after a failure, and gives the first.
    fn put_back_all_but(&mut self, client: &mut Client, wanted: &Wanted) -> Result<(), Failure> {
        let unwanted = self.settings.keys().filter(|resource| !wanted.contains_key(resource)).cloned().collect_vec();
        let outcomes =
            unwanted.iter().rev().map(|resource| self.update(client, resource, &BTreeMap::new())).collect_vec();
        outcomes.into_iter().collect()
    }

    /// Gives one resource the wanted values, and its other settings what they had before.
    fn update(
        &mut self,
        client: &mut Client,
        resource: &Resource,
        wanted: &BTreeMap<String, String>,
    ) -> Result<(), Failure> {
        let settings = self.settings.entry(resource.clone()).or_default();
        wanted.keys().for_each(|key| _ = settings.entry(key.clone()).or_default());
        let is_due = |key: &String, it: &Setting| {
            wanted.get(key).map_or(!it.records.is_empty(), |value| it.applied.as_ref() != Some(value))
        };
        let mut due = settings.iter_mut().filter(|(key, setting)| is_due(key, setting)).collect_vec();
        if due.is_empty() {
            return Ok(());
        }
        let found = resource.own_values(client, &due.iter().map(|(key, _)| key.as_str()).collect_vec())?;
        let (mut values, mut new_records) = (Vec::new(), BTreeSet::new());
        for (key, setting) in &mut due {
            setting.note(found.get(*key)).ok_or_else(|| {
                Failure::Refused(format!("Kafka hides `{key}` of {resource}, so it could not be put back. Remove it, or run with --throttle none"))
            })?;
            let value = wanted.get(*key).map(|wanted| setting.with(key, wanted));
            if let Some(ours) = value.as_ref().map(|value| xxh3_64(value.as_bytes())) {
                let record = record(resource, key, ours, setting.before.as_deref());
                setting.ours.insert(ours);
                setting.records.insert(record.clone());
                new_records.insert(record);
            }
            values.push((key.as_str(), value.or(setting.before.clone())));
        }
        records::write(client, &new_records, Some(1.0))?;
        resource.alter(client, &values)?;
        records::write(client, due.iter().flat_map(|(_, setting)| setting.records.difference(&new_records)), None)?;
        for (key, setting) in due {
            setting.records.retain(|record| new_records.contains(record));
            setting.applied = wanted.get(key).cloned();
        }
        Ok(())
    }
}

impl Setting {
    /// Takes a value that is not ours as the one to put back. `None` if that can't be read.
    fn note(&mut self, found: Option<&Option<String>>) -> Option<()> {
        match found {
            Some(None) if self.ours.is_empty() => return None,
            Some(Some(value)) if !self.ours.contains(&xxh3_64(value.as_bytes())) => {
                self.before = Some(self.without_ours(value))
            }
            None => self.before = None,
            Some(_) => {}
        }
        Some(())
    }

    /// Someone may have added to a list that has this run's replicas in it.
    fn without_ours(&self, value: &str) -> String {
        let has = |list: &Option<String>, entry: &str| {
            list.iter().flat_map(|list| list.split(',')).any(|it| it.trim() == entry)
        };
        let is_ours =
            |entry: &&str| entry.contains(':') && has(&self.applied, entry.trim()) && !has(&self.before, entry.trim());
        value.split(',').filter(|entry| !is_ours(entry)).join(",")
    }

    /// A list keeps the replicas that it had.
    fn with(&self, key: &str, wanted: &str) -> String {
        match self.before.as_deref().map(str::trim).filter(|_| !RATES.contains(&key)) {
            None | Some("") => wanted.into(),
            Some("*") => "*".into(),
            Some(before) => before.split(',').chain(wanted.split(',')).map(str::trim).unique().join(","),
        }
    }
}

/// From Kafka 3.9 the brokers' default will do, which can be put back while one of them is stopped. A broker's own rate
/// overrides that.
fn takers_of_rates(client: &mut Client) -> Result<Vec<Resource>, Failure> {
    const FETCH_VERSION_OF_3_9: i16 = 17;
    let mut takers = BTreeSet::new();
    for broker in client.brokers() {
        let versions = client.ask(broker, &ApiVersionsRequest::default())?.api_keys;
        let obeys_default =
            versions.iter().any(|it| it.api_key == ApiKey::Fetch as i16 && it.max_version >= FETCH_VERSION_OF_3_9);
        let own = Resource::Broker(broker);
        takers.insert(if obeys_default && own.own_values(client, &RATES)?.is_empty() {
            Resource::Brokers
        } else {
            own
        });
    }
    Ok(takers.into_iter().collect())
}

/// For each topic, the replicas that may be copied from and those that are copied to, as in `0:1,0:2`.
fn replica_lists(running: &[&Change]) -> impl Iterator<Item = (Resource, BTreeMap<String, String>)> {
    let arriving = running.iter().filter(|change| change.copies().any(|copy| change.arrives_on(&copy.host)));
    arriving.into_group_map_by(|change| &change.partition.workload).into_iter().map(|(topic, changes)| {
        let entries = |is_arrival: bool| {
            let places =
                changes.iter().flat_map(|change| change.before.iter().chain(&change.after).map(move |it| (change, it)));
            let chosen = places.filter(|(change, place)| change.arrives_on(&place.host) == is_arrival);
            chosen.map(|(change, place)| format!("{}:{}", change.partition.name, place.host)).unique().join(",")
        };
        (Resource::Topic(topic.to_string()), [(SOURCES.into(), entries(false)), (TARGETS.into(), entries(true))].into())
    })
}

/// As in `saved|broker|3|KEY|HASH|=1000`. It ends in nothing if the key was not set. Later releases must read this.
fn record(resource: &Resource, key: &str, ours: u64, before: Option<&str>) -> String {
    let resource = match resource {
        Resource::Brokers => "broker|".into(),
        Resource::Broker(id) => format!("broker|{id}"),
        Resource::Topic(name) => format!("topic|{name}"),
    };
    format!("saved|{resource}|{key}|{ours:x}|{}", before.map_or(String::new(), |value| format!("={value}")))
}

fn parse_record(record: &str) -> Option<(Resource, &str, u64, Option<&str>)> {
    let [kind, name, key, ours, before] = record.strip_prefix("saved|")?.splitn(5, '|').collect_array()?;
    let resource = match (kind, name) {
        ("broker", "") => Resource::Brokers,
        ("broker", id) => Resource::Broker(number(id)?),
        ("topic", name) => Resource::Topic(name.into()),
        _ => return None,
    };
    // A record must not be a way to have any other setting changed.
    let is_a_limit = RATES.contains(&key) || [SOURCES, TARGETS].contains(&key);
    Some((resource, key, u64::from_str_radix(ours, 16).ok()?, before.strip_prefix('='))).filter(|_| is_a_limit)
}
