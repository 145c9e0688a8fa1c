//! The changes that are valid in a file, and that a running cluster must not take by a slip.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_core::text::counted;
use trimtab_core::{Cluster, Name, Quantity, Workload};

use super::partition::Partition;
use super::refusal::Refusal;
use super::spec::{Desired, Spec, size_of};
use super::state_copy::StateCopy;
use crate::Key;

const MOST_REPLICAS: u64 = 5_000_000;
/// Each replica has its own copy of its names and its resources, in several places.
const MOST_TEXT_BYTES: u64 = 512 << 20;

/// Refuses more than one manager could hold, before any memory is spent on it.
pub(super) fn guard_size(cluster: &Cluster) -> Result<(), Refusal> {
    let count = declared_replicas(cluster);
    if count > MOST_REPLICAS {
        return Err(Refusal::Invalid(format!("this makes {count} replicas, and a manager takes {MOST_REPLICAS}")));
    }
    let text = |it: &Workload| replicas_of(it) * (it.name.len() + size_of(&it.resources).len()) as u64;
    match cluster.workloads.iter().map(text).sum() {
        ..=MOST_TEXT_BYTES => Ok(()),
        bytes => Err(Refusal::Invalid(format!(
            "the names and resources of these replicas come to {} MiB, and a manager takes {}; shorten them",
            bytes >> 20,
            MOST_TEXT_BYTES >> 20
        ))),
    }
}

/// Refuses the keys that a manager could not keep to.
pub(super) fn guard_unsupported(cluster: &Cluster) -> Result<(), Refusal> {
    let used = [
        ("at_once", cluster.groups.iter().any(|it| it.at_once), "ends each move by itself"),
        ("devices", cluster.hosts.iter().any(|it| !it.devices.is_empty()), "tells its agents no device"),
        ("devices", cluster.workloads.iter().any(|it| it.devices != 1), "tells its agents no device"),
    ];
    used.into_iter().find(|&(_, is_used, _)| is_used).map_or(Ok(()), |(key, _, cause)| {
        Err(Refusal::Invalid(format!("a manager {cause}, so it can't keep `{key}`; leave it out")))
    })
}

pub(super) fn declared_replicas(cluster: &Cluster) -> u64 {
    cluster.workloads.iter().map(replicas_of).fold(0, u64::saturating_add)
}

/// A partition that wants none counts as one, since it takes memory all the same.
fn replicas_of(workload: &Workload) -> u64 {
    let usual = workload.replicas.max(1);
    let extra = workload.overrides.values().filter_map(|own| own.replicas?.checked_sub(usual));
    extra.map(u64::from).fold(workload.partitions.count().saturating_mul(usual.into()), u64::saturating_add)
}

/// Refuses a change by which a tenant asks for more, and ends over its quota. An admin may still lower a quota below
/// what is in use, to stop a tenant from growing.
pub(super) fn guard_quotas(before: &Spec, after: &Spec) -> Result<(), Refusal> {
    let (asked, asks) = (demands(before), demands(after));
    for tenant in &after.cluster.tenants {
        for (resource, quota) in tenant.quota.iter() {
            let [asked, asks] =
                [&asked, &asks].map(|it| it.get(&(&tenant.name, resource.as_str())).copied().unwrap_or(0));
            if asks > asked.max(quota.thousandths()) {
                let [asks, over] = [asks, asks - quota.thousandths()]
                    .map(|amount| Quantity::from_thousandths(amount).map_or("too much".into(), Quantity::rounded));
                return Err(Refusal::Invalid(format!(
                    "the workloads of the tenant {} would ask for {asks} of {resource}, {over} over its quota of {}; ask \
                     for less, or have an admin raise the quota",
                    tenant.name,
                    quota.rounded()
                )));
            }
        }
    }
    Ok(())
}

/// By tenant and resource, in thousandths.
type Demands<'a> = FxHashMap<(&'a Name, &'a str), u128>;

/// What each tenant's workloads use once all their replicas are placed.
fn demands(spec: &Spec) -> Demands<'_> {
    let mut demands = Demands::default();
    for workload in &spec.cluster.workloads {
        let Some(tenant) = &workload.tenant else { continue };
        let usual = workload.partitions.count().saturating_sub(workload.overrides.len() as u64);
        let kinds = workload.overrides.values().map(|own| (1, Some(own))).chain([(usual, None)]);
        for (partitions, own) in kinds {
            let replicas = partitions * u64::from(own.and_then(|own| own.replicas).unwrap_or(workload.replicas));
            let leaders = if workload.leader { partitions.min(replicas) } else { 0 };
            let size: BTreeMap<_, _> =
                workload.resources.iter().chain(own.into_iter().flat_map(|own| own.resources.iter())).collect();
            let sizes = size.into_iter().map(|(resource, amount)| (resource.as_str(), amount, replicas));
            let own_extra = own.into_iter().flat_map(|own| own.leader_resources.iter());
            let extra: BTreeMap<_, _> = workload.leader_resources.iter().chain(own_extra).collect();
            let extras = extra.into_iter().map(|(resource, amount)| (resource.as_str(), amount, leaders));
            let counts = [("replicas", Quantity::from(1), replicas), ("leaders", Quantity::from(1), leaders)];
            for (resource, amount, count) in sizes.chain(extras).chain(counts) {
                *demands.entry((tenant, resource)).or_default() += amount.thousandths() * u128::from(count);
            }
        }
    }
    demands
}

fn has_data(partition: &Partition) -> bool {
    partition.desired.guards_data() && (partition.has_data || !partition.is_empty())
}

impl StateCopy {
    pub(super) fn guard_data(&self, after: &Self) -> Result<(), Refusal> {
        let desired: FxHashMap<_, _> =
            after.partitions.iter().map(|(key, partition)| (key, &partition.desired)).collect();
        let stays_guarded = |key: &Key, was: &Desired| {
            desired.get(key).is_some_and(|desired| desired.guards_data() && (desired.keeps_data() || !was.keeps_data()))
        };
        let deleted = self.partitions.iter().filter(|(key, it)| has_data(it) && !stays_guarded(key, &it.desired));
        let deleted: Vec<_> = deleted.map(|(key, _)| key).collect();
        let Some(first) = deleted.iter().min() else { return Ok(()) };
        let more = if deleted.len() > 1 {
            format!(" and {}", counted(deleted.len() - 1, "more partition"))
        } else {
            String::new()
        };
        let workload = after.spec.workload(first.workload());
        let verb =
            if desired.get(first).is_some_and(|desired| desired.wanted > 0) { "let plans delete" } else { "delete" };
        let is_shrunk = desired.get(first).is_none_or(|desired| !desired.is_declared)
            && workload.is_some_and(|it| it.replicas > 0 && it.partitions.count() > 0);
        let keys = if is_shrunk { ", and routers would look for most other keys in the wrong partition" } else { "" };
        Err(Refusal::Invalid(format!(
            "this would {verb} the data of {first}{more}{keys}; if that is meant, pass --allow-delete"
        )))
    }

    /// A router finds a key's partition by counting through all of them, so one more moves most keys.
    pub(super) fn guard_keys(&self, after: &Self) -> Result<(), Refusal> {
        let holding = self.partitions.iter().filter(|(_, it)| has_data(it) && !it.is_outgrown);
        let holding: FxHashSet<_> = holding.map(|(key, _)| key.workload()).collect();
        for new in after.spec.cluster.workloads.iter().filter(|it| holding.contains(it.name.as_str())) {
            let Some(old) = self.spec.workload(&new.name).filter(|old| old.partitions != new.partitions) else {
                continue;
            };
            let known: FxHashSet<_> = old.partitions.names().collect();
            if let Some(added) = new.partitions.names().find(|name| !known.contains(name)) {
                return Err(Refusal::Invalid(format!(
                    "{name} has data in {}, and this would give it {}, with {name}/{added} new. Routers would then look \
                     for most keys in another partition than has them. If the service moves its own keys, pass \
                     --allow-repartition",
                    counted(known.len(), "partition"),
                    new.partitions.count(),
                    name = new.name,
                )));
            }
        }
        Ok(())
    }
}
