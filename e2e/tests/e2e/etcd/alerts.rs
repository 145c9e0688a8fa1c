//! The alerts, against a manager that has every metric.

use std::collections::BTreeSet;

use super::managers::{AMPLE_LEASE, Managers, metrics_of};
use crate::harness::{Cluster, wait_until};

#[test]
fn every_metric_that_an_alert_names_is_served() {
    let mut cluster = Cluster::empty();
    let managers = Managers::start(&mut cluster, AMPLE_LEASE);
    cluster.add_agents(&["a1"], "");
    cluster.apply("workloads: [{name: db}]");
    let leader = managers.leader(&cluster);
    wait_until("etcd to be weighed", || metrics_of(&cluster, &leader).contains("trimtab_store_bytes"));

    let metrics = metrics_of(&cluster, &leader);
    let served = BTreeSet::from_iter(metrics.lines().filter_map(|line| line.split([' ', '{']).next()));
    let words = include_str!("../../../../deploy/alerts.yaml").split(|it: char| !it.is_alphanumeric() && it != '_');
    let named = BTreeSet::from_iter(words.filter(|word| word.starts_with("trimtab_")));
    assert!(named.len() > 10);
    assert_eq!(&named - &served, BTreeSet::new());
}
