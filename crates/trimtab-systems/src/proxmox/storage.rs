//! Where guests' disks may be. The listing shows each node's storages, but not which of them a guest uses, so a guest is
//! taken to need every one of its node's that is in use.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use trimtab_core::{Cluster, Name, Quantity, Workload};

use super::listing::{Guest, Listing, Storage};
use super::{CPU, ImportOptions, MEMORY, note};
use crate::common::Notes;

/// A guest's use of a local storage is a resource, whose name starts so.
pub(super) const LOCAL_DISK: &str = "disk/";
/// The share of a local storage that plans may fill, in percent. Thin disks grow.
const USABLE: u128 = 85;

pub(super) fn apply(
    listing: &Listing,
    options: &ImportOptions,
    cluster: &mut Cluster,
    guests: &mut BTreeMap<u32, Workload>,
    notes: &mut Notes,
) {
    let mut boot_disks = BTreeMap::<&Name, u128>::new();
    listing.guests.values().for_each(|guest| *boot_disks.entry(&guest.node).or_default() += thousandths(guest.disk));
    let is_everywhere = |name: &Name| {
        cluster.hosts.iter().all(|host| !host.state.is_open() || available(listing, &host.name, name).is_some())
    };
    let scarce: BTreeSet<_> =
        listing.storages.values().flat_map(BTreeMap::keys).unique().filter(|name| !is_everywhere(name)).collect();
    let (mut claims, mut required) = (BTreeMap::<&Name, BTreeMap<&Name, u128>>::new(), BTreeSet::new());
    for (guest, workload) in listing.guests.values().zip(guests.values_mut()) {
        let own =
            listing.storages.get(&guest.node).into_iter().flatten().filter(|(_, it)| it.serves(guest.is_container));
        if !options.shared_storage && own.clone().next().is_some() && own.clone().all(|(_, it)| !it.is_shared) {
            workload.shared_storage = false;
        }
        let in_use = own.filter(|(_, it)| !it.is_available || it.used != Some(Quantity::ZERO)).collect_vec();
        for &(name, storage) in &in_use {
            if storage.is_shared && scarce.contains(name) {
                workload.require.insert(label(name), vec!["true".into()]);
                required.insert(name);
                notes.about(note::shared_storage_nodes(), name);
            } else if !storage.is_shared && storage.is_available && !options.shared_storage {
                let claim = claim(guest, storage, boot_disks[&guest.node], in_use.len() == 1);
                workload.resources.set(resource(name), Quantity::saturating_from_thousandths(claim));
                *claims.entry(name).or_default().entry(&guest.node).or_default() += claim;
                notes.about(note::local_disks(), name);
            }
        }
    }
    for host in &mut cluster.hosts {
        // A node that is away keeps its guests, though its storages don't answer.
        let has = |name: &Name| available(listing, &host.name, name).is_some() || !host.state.is_open();
        host.labels
            .extend(required.iter().filter(|name| has(name)).map(|name| (label(name), "true".into())).collect_vec());
        for (name, by_node) in &claims {
            let free = |it: &Storage| {
                (thousandths(it.size) * USABLE / 100).saturating_sub(it.used.unwrap_or(Quantity::MAX).thousandths())
            };
            let claimed = by_node.get(&host.name).copied().unwrap_or(0);
            host.capacity.set(
                resource(name),
                Quantity::saturating_from_thousandths(available(listing, &host.name, name).map_or(0, free) + claimed),
            );
        }
    }
    if !claims.is_empty() {
        // A claim is the most that a guest may have there, so its leaving is not known to free as much.
        cluster.policy.transient = claims.keys().map(|name| resource(name)).collect();
        cluster.policy.balance = Some(vec![CPU.into(), MEMORY.into()]);
    }
}

/// The most that a guest may have on a local storage: its boot disk, and all that no boot disk on its node explains.
fn claim(guest: &Guest, storage: &Storage, boot_disks: u128, is_only_one: bool) -> u128 {
    let Some(used) = storage.used.map(Quantity::thousandths) else { return thousandths(guest.disk) };
    let most = guest.disk.map_or(used, |disk| disk.thousandths() + used.saturating_sub(boot_disks));
    if is_only_one { most } else { most.min(used) }
}

fn available<'a>(listing: &'a Listing, node: &Name, name: &Name) -> Option<&'a Storage> {
    listing.storages.get(node)?.get(name).filter(|storage| storage.is_available)
}

fn thousandths(amount: Option<Quantity>) -> u128 {
    amount.unwrap_or_default().thousandths()
}

fn label(storage: &Name) -> Name {
    format!("storage/{storage}").into()
}

fn resource(storage: &Name) -> Name {
    format!("{LOCAL_DISK}{storage}").into()
}
