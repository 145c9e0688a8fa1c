//! What partitions weigh, and whether instances have a capacity to set against it.

use std::collections::BTreeSet;

use trimtab_core::{HostState, Name, Quantity, Resources, Workload};
use trimtab_format::Diagnostic;

use super::note;
use super::record::Record;
use crate::common::{Imported, Notes};

const WEIGHTS: &str = "PARTITION_CAPACITY_MAP";

pub(super) fn weigh(
    workload: &mut Workload,
    config: Option<&Record>,
    cluster: Option<&Record>,
) -> Result<(), Diagnostic> {
    let base = cluster.map(|cluster| cluster.amounts("DEFAULT_PARTITION_WEIGHT_MAP")).transpose()?.unwrap_or_default();
    let counted = cluster.map_or(&[][..], |cluster| cluster.list("INSTANCE_CAPACITY_KEYS"));
    let entry = |partition: &str| -> Result<Option<Resources>, Diagnostic> {
        let found = config.and_then(|config| Some((config, config.maps.get(WEIGHTS)?.get(partition)?)));
        found.map(|(config, json)| config.amounts_in(WEIGHTS, &config.embedded(WEIGHTS, json)?)).transpose()
    };
    let over_base = |own: Resources| -> Resources {
        base.iter().chain(own.iter()).filter(|(key, _)| counted.is_empty() || counted.contains(key)).collect()
    };
    workload.resources = over_base(entry("DEFAULT")?.unwrap_or_default());
    for partition in workload.partitions.names() {
        let Some(own) = entry(&partition)? else { continue };
        // Its entry replaces `DEFAULT` whole, where an override merges: so every key is written.
        let mut all: Resources = workload.resources.iter().map(|(key, _)| (key, Quantity::ZERO)).collect();
        all.extend(over_base(own).iter());
        if all != workload.resources {
            workload.overrides.entry(partition).or_default().resources = all;
        }
    }
    Ok(())
}

/// Leaves out a weight that no instance has a capacity for, and refuses one that only some have.
pub(super) fn reconcile(imported: &mut Imported) -> Result<(), Diagnostic> {
    let (Imported { cluster, notes }, mut lacks) = (&mut *imported, Vec::new());
    let keys = |weights: &mut Resources| Vec::from_iter(weights.iter().map(|(key, _)| key.clone()));
    let weighed: BTreeSet<Name> = all_weights(&mut cluster.workloads).flat_map(keys).collect();
    if weighed.is_empty() && !cluster.workloads.is_empty() {
        notes.add(note::no_weights());
    }
    for key in &weighed {
        let mut lacking = cluster.hosts.iter().filter(|host| host.capacity.get(key).is_none());
        if lacking.clone().count() == cluster.hosts.len() {
            let message = format!("partitions have a weight in {key}, but no instance has a capacity for it");
            lacks.push((key, format!("{message}. Import with --capacity {key}=AMOUNT")));
            all_weights(&mut cluster.workloads).for_each(|weights| _ = weights.remove(key));
        } else if let Some(host) = lacking.find(|host| host.state != HostState::Down) {
            let message = format!("the instance `{}` has no capacity for `{key}`, which others have", host.name);
            return Err(
                Diagnostic::new(message).help("give --capacity, or the replies for its and the cluster's /configs")
            );
        } else if let Some(Workload { name, .. }) = pin_unweighed(&mut cluster.workloads, key, notes) {
            let message = format!("{name} has no weight in {key}, so the room that it takes is unknown");
            lacks.push((key, format!("{message}. Import its ResourceConfig, and the cluster's /configs")));
        }
    }
    lacks.into_iter().for_each(|(key, message)| imported.lacks(key, message));
    Ok(())
}

/// Pins each resource that has no weight of a kind that others have, and gives the first.
fn pin_unweighed<'a>(workloads: &'a mut [Workload], key: &str, notes: &mut Notes) -> Option<&'a Workload> {
    let mut first = None;
    for workload in workloads.iter_mut().filter(|workload| workload.resources.get(key).is_none()) {
        let weighed = workload.overrides.values().filter(|own| own.resources.get(key).is_some()).count();
        if (weighed as u64) < workload.partitions.count() {
            workload.pinned = true;
            notes.about(note::unknown_weight(), &workload.name);
            first.get_or_insert(&*workload);
        }
    }
    first
}

fn all_weights(workloads: &mut [Workload]) -> impl Iterator<Item = &mut Resources> {
    workloads.iter_mut().flat_map(|Workload { resources, overrides, .. }| {
        overrides.values_mut().map(|own| &mut own.resources).chain([resources])
    })
}
