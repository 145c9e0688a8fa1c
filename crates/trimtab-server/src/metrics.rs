//! Metrics for Prometheus. The only name of a user's that a label holds is a workload's.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use trimtab_status::{Progress, WorkloadHealth};

use crate::store::StoreInfo;

type Labelled<M, const N: usize> = Family<[(&'static str, String); N], M>;

/// What a leading manager knows of its cluster.
pub struct Figures {
    pub progress: Progress,
    pub workloads: BTreeMap<String, WorkloadHealth>,
}

pub struct Metrics {
    pub links: Gauge,
    pub watchers: Gauge,
    pub heartbeats: Counter,
    pub store_failures: Counter,
    pub commits: Histogram,
    pub plans: Histogram,
    events: Labelled<Counter, 1>,
    requests: Labelled<Counter, 2>,
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            links: Gauge::default(),
            watchers: Gauge::default(),
            heartbeats: Counter::default(),
            store_failures: Counter::default(),
            commits: Histogram::new(exponential_buckets(0.001, 4.0, 8)),
            plans: Histogram::new(exponential_buckets(0.004, 4.0, 8)),
            events: Family::default(),
            requests: Family::default(),
        }
    }

    pub fn count_event(&self, kind: &str) {
        self.events.get_or_create(&[("kind", kind.into())]).inc();
    }

    pub fn count_request(&self, route: &str, status: StatusCode) {
        self.requests.get_or_create(&[("route", route.into()), ("code", status.as_str().into())]).inc();
    }

    /// The cluster's figures are left out, not zero, when they are unknown.
    pub fn render(&self, leads: bool, store_info: &StoreInfo, figures: Option<&Figures>) -> String {
        let mut registry = Registry::with_prefix("trimtab");
        registry.register("leader", "Whether this manager leads", ConstGauge::new(i64::from(leads)));
        registry.register("agent_links", "Agents that are connected", self.links.clone());
        registry.register("route_watchers", "Streams and long polls that wait for routes", self.watchers.clone());
        registry.register("heartbeats", "Heartbeats received", self.heartbeats.clone());
        registry.register("store_failures", "Reads and writes of the store that failed", self.store_failures.clone());
        registry.register("commit_seconds", "Time to store one batch of writes", self.commits.clone());
        registry.register("planning_seconds", "Time to make one plan", self.plans.clone());
        registry.register("events", "Events, by kind", self.events.clone());
        registry.register("http_requests", "HTTP requests, by route and status", self.requests.clone());
        let managers = ConstGauge::new(store_info.managers.len().max(1) as i64);
        registry.register("managers", "Managers that stand for election", managers);
        if let Some(bytes) = store_info.bytes {
            registry.register("store_bytes", "The size of etcd's database", ConstGauge::new(bytes));
        }
        if let Some(Figures { progress, workloads }) = figures {
            register_progress(&mut registry, progress);
            register_workloads(&mut registry, workloads);
        }
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).expect("writing to memory can't fail");
        text
    }
}

fn register_progress(registry: &mut Registry, progress: &Progress) {
    for (name, help, value) in [
        ("converged", "Whether the plan covers every change, and no step or verb remains", progress.converged.into()),
        ("paused", "Whether moves are paused", progress.paused.into()),
        ("partial", "Whether the plan leaves a replica unplaced or a hard rule broken", progress.partial.into()),
        ("braked", "Whether so many hosts are silent that none is declared lost", progress.braked.into()),
        ("store_outdated", "Whether the store is an old copy, so that nothing is granted", progress.outdated.into()),
        ("partitions", "Partitions", progress.partitions),
        ("replicas", "Replicas, whatever their state", progress.replicas),
        ("steps_running", "Partitions that are in the middle of a step", progress.steps_running),
        ("steps_waiting", "Steps that have not started", progress.steps_waiting),
        ("copies", "Copies under way", progress.copies),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    let hosts = Labelled::<Gauge, 1>::default();
    for (state, &count) in &progress.hosts_by_state {
        hosts.get_or_create(&[("state", state.clone())]).set(count as i64);
    }
    registry.register("hosts", "Hosts, by state", hosts);
}

fn register_workloads(registry: &mut Registry, workloads: &BTreeMap<String, WorkloadHealth>) {
    let mut register = |name: &str, help: &str, value: fn(&WorkloadHealth) -> usize| {
        let family = Labelled::<Gauge, 1>::default();
        for (workload, health) in workloads {
            family.get_or_create(&[("workload", workload.clone())]).set(value(health) as i64);
        }
        registry.register(name, help, family);
    };
    register("partitions_unavailable", "Partitions that lack a live replica or their leader", |it| it.unavailable);
    register("partitions_leaderless", "Partitions that lack their leader", |it| it.leaderless);
    register("partitions_under_replicated", "Partitions with too few live replicas", |it| it.under_replicated);
    register("partitions_lost", "Partitions of which no agent has a copy with every write", |it| it.lost);
    register("partitions_read_only", "Partitions with too few replicas in sync to take writes", |it| it.read_only);
    register("oldest_step_seconds", "The age of the oldest running step", |it| it.oldest_step_seconds as usize);
}

/// Counts something for as long as it lives.
pub struct Presence(Gauge);

impl Presence {
    pub fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.0.dec();
    }
}
