//! A broker's log dirs. Where it has several, they are its devices.
//!
//! Kafka doesn't print their sizes, so each is taken to have an equal share of its broker's disk.

use trimtab_core::{Device, DeviceState, Host, Replica};

use super::metadata::{Copy, LogDir, Metadata};
use super::{BrokerId, DISK, ImportOptions, note};
use crate::common::Notes;

/// Divides a broker's disk among its log dirs, and takes off what is in use beside its replicas.
pub(super) fn fit_disk(host: &mut Host, id: BrokerId, metadata: &Metadata, options: &ImportOptions, notes: &mut Notes) {
    let (Some(dirs), Some(disk)) = (metadata.log_dirs.get(&id), host.capacity.get(DISK)) else { return };
    let working = || dirs.values().filter(|dir| !dir.has_failed);
    let strays =
        |dir: &LogDir| total(dir.copies.iter().filter(|it| metadata.replica_size(it.0, id).is_none()).map(|it| *it.1));
    if working().any(|dir| strays(dir) > 0) {
        notes.about(note::other_bytes(), id);
    }
    let used =
        |dir: &LogDir| total(dir.copies.iter().map(|(copy, &own)| metadata.replica_size(copy, id).unwrap_or(own)));
    let usable = disk.to_f64() * options.usable_share() / dirs.len() as f64;
    if working().any(|dir| used(dir) as f64 > usable) {
        notes.about(note::overfull_broker(100 - options.headroom), id);
    }
    let overhead = |bytes: u64| (bytes > 0).then_some((DISK, bytes));
    if dirs.len() < 2 {
        return host.overhead.extend(overhead(total(working().map(strays))));
    }
    for (path, dir) in dirs {
        let mut device = Device::new(path.as_str()).with_capacity(DISK, 0);
        device.overhead.extend(overhead(strays(dir)));
        device.state = if dir.has_failed { DeviceState::Down } else { DeviceState::Active };
        host.devices.push(device);
    }
    host.set_capacity(&DISK.into(), disk);
}

fn total(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

/// Names a replica's log dir, if its broker has several.
pub(super) fn locate(replica: &mut Replica, id: BrokerId, copy: &Copy, metadata: &Metadata, notes: &mut Notes) {
    let Some(dirs) = metadata.log_dirs.get(&id).filter(|dirs| dirs.len() > 1) else { return };

    let listed = dirs.iter().filter(|(_, dir)| dir.copies.contains_key(copy)).min_by_key(|(_, dir)| dir.has_failed);
    // Kafka lists nothing of a dir that has failed, and it may have failed since the topics were described.
    let failed = || dirs.iter().find(|(_, dir)| dir.has_failed);
    let likeliest = || {
        notes.about(note::unknown_log_dir(), format_args!("{}/{} on {id}", copy.topic, copy.partition));
        dirs.iter().min_by_key(|(_, dir)| dir.copies.len())
    };
    if let Some((path, dir)) = listed.or_else(failed).or_else(likeliest) {
        replica.devices.push(path.as_str().into());
        replica.lagging |= dir.has_failed;
    }
}
