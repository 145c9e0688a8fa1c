//! Each partition's traffic, and the load that it puts on brokers.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Cluster, Name};
use trimtab_format::{Diagnostic, Error};

use super::metadata::Metadata;
use super::{TRAFFIC, note, number};
use crate::common::Notes;
use crate::table::{File, PlainTable};

/// With fewer bytes a second for each broker, a sample is mostly noise, and not worth a move.
const LEAST_SAMPLED: f64 = 10_000.0;

pub(super) struct Traffic {
    /// By topic and partition.
    pub rates: BTreeMap<(String, u32), Rates>,
    pub is_sampled: bool,
}

/// Bytes a second from producers, and to consumers.
#[derive(Clone, Copy, Default)]
pub(super) struct Rates {
    pub bytes_in: f64,
    pub bytes_out: f64,
}

impl Traffic {
    pub fn read(file: &File, metadata: &Metadata, notes: &mut Notes) -> Result<Self, Error> {
        let table = PlainTable::read(file, ["topic", "partition", TRAFFIC[0], TRAFFIC[1]], &[2, 3])?;
        let (mut rates, mut first_rows) = (BTreeMap::new(), BTreeMap::new());
        for row in table.rows() {
            let (topic, partition) = (row.text(0)?, row.text(1)?);
            let partition = number(partition.strip_suffix(".0").unwrap_or(partition));
            let key = (topic.to_owned(), partition.ok_or_else(|| row.mistake("expected a partition's number"))?);
            if let Some(first) = first_rows.insert(key.clone(), row.number()) {
                let help = "give one row for each partition, with the sum over its brokers";
                return Err(row.mistake(format!("{topic}/{} is in row {first} too", key.1)).help(help).into());
            }
            let own = Rates { bytes_in: row.bytes(2)?.to_f64(), bytes_out: row.bytes(3)?.to_f64() };
            match metadata.find((topic, key.1)) {
                Some(_) => _ = rates.insert(key, own),
                None => notes.about(note::traffic_of_unknown_partition(), format_args!("{topic}/{}", key.1)),
            }
        }
        if rates.is_empty() {
            return Err(Diagnostic::new(format!("{table} has the traffic of no partition of this cluster")).into());
        }
        Ok(Self { rates, is_sampled: false })
    }

    /// Every replica takes the bytes in. The leader sends the bytes out, and a copy of those in to each follower.
    pub fn add_to(&self, cluster: &mut Cluster, notes: &mut Notes) {
        let mut totals = [0.0; 2];
        for topic in &mut cluster.workloads {
            let known = self
                .rates
                .range((topic.name.to_string(), 0)..=(topic.name.to_string(), u32::MAX))
                .map(|(_, it)| it)
                .collect_vec();
            let mean =
                |rate: fn(&Rates) -> f64| known.iter().map(|it| rate(it)).sum::<f64>() / known.len().max(1) as f64;
            let usual = Rates { bytes_in: mean(|it| it.bytes_in), bytes_out: mean(|it| it.bytes_out) };
            if known.is_empty() {
                notes.about(note::topic_without_traffic(), &topic.name);
            }
            for (partition, replicas) in cluster.assignment.partitions(&topic.name) {
                let own = number(partition).and_then(|number| self.rates.get(&(topic.name.to_string(), number)));
                if own.is_none() && !known.is_empty() {
                    notes.about(note::partition_without_traffic(), format_args!("{}/{partition}", topic.name));
                }
                let Rates { bytes_in, bytes_out } = own.copied().unwrap_or(usual);
                let sent = bytes_out + bytes_in * replicas.len().saturating_sub(1) as f64;
                let whole = |rate: f64| Some(rate.round() as u64).filter(|&rate| rate > 0);
                if let Some(rate) = whole(bytes_in) {
                    topic.overrides.entry(partition.clone()).or_default().resources.set(TRAFFIC[0], rate);
                }
                if let Some(rate) = whole(sent).filter(|_| topic.leader) {
                    topic.overrides.entry(partition.clone()).or_default().leader_resources.set(TRAFFIC[1], rate);
                }
                totals = [totals[0] + bytes_in * replicas.len() as f64, totals[1] + sent];
            }
        }
        cluster.policy.unlimited.extend(TRAFFIC.map(Name::from));
        let least = if self.is_sampled { LEAST_SAMPLED * cluster.hosts.len() as f64 } else { 1.0 };
        let balance = cluster.policy.balance.get_or_insert_with(|| vec!["replicas".into(), "leaders".into()]);
        for (resource, total) in TRAFFIC.into_iter().zip(totals) {
            if total >= least { balance.push(resource.into()) } else { notes.about(note::slight_traffic(), resource) }
        }
    }
}
