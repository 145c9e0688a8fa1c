//! A running cluster: reading it, and changing it.

mod claim;
mod configs;
mod driver;
mod lock;
mod rate_limit;
mod reading;
mod reassign;
mod records;
mod sampling;

use std::time::Duration;

pub use driver::KafkaDriver;
use trimtab_format::{Diagnostic, Error};
use trimtab_run::{Change, Failure, Place};

use super::client::{Client, ClientConfig};
use super::waves::Key;
use super::{BrokerId, ImportOptions, import_metadata, number};
use crate::common::{Imported, Notes};

/// Reads a running cluster, and changes nothing. Unless the options have a traffic table, or `sample` is zero, it also
/// measures traffic for that long.
pub fn import(
    bootstrap: Vec<String>,
    config: ClientConfig,
    sample: Duration,
    options: &ImportOptions,
) -> Result<Imported, Error> {
    let (mut client, mut notes) = (Client::new(bootstrap, config), Notes::default());
    let mut read = || {
        let is_sampled = options.traffic.is_none() && !sample.is_zero();
        let traffic = is_sampled.then(|| sampling::sample(&mut client, sample, &mut notes)).transpose()?;
        let mut metadata = reading::read(&mut client)?;
        configs::read_topic_rules(&mut client, &mut metadata)?;
        if claim::has_leftovers(&mut client) {
            notes.add(super::note::unfinished_run());
        }
        Ok((metadata, traffic))
    };
    let (metadata, traffic) = read().map_err(|failure: Failure| Diagnostic::new(failure.to_string()))?;
    import_metadata(&metadata, traffic, options, notes)
}

fn key(change: &Change) -> Option<Key<'_>> {
    Some((&change.partition.workload, number(&change.partition.name)?))
}

fn brokers(places: &[Place]) -> Vec<BrokerId> {
    places.iter().filter_map(|place| number(&place.host)).collect()
}
