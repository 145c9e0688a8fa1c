//! A broker's log dirs. Where it has several, they are its devices.
//!
//! Kafka's tools don't print their sizes. Unless brokers tell them, each has an equal share of its broker's disk.

use std::collections::BTreeMap;

use trimtab_core::{Device, DeviceState, Host, Replica};

use super::metadata::{Copy, Metadata};
use super::volumes::{self, Share};
use super::{BrokerId, DISK, ImportOptions, note};
use crate::common::Notes;

/// Gives a broker and its log dirs their sizes, and takes off what is in use beside its replicas. A `disk` that the host
/// has already is divided among the dirs, and without one they are as measured.
pub(super) fn fit_disk(host: &mut Host, id: BrokerId, metadata: &Metadata, options: &ImportOptions, notes: &mut Notes) {
    let (Some(dirs), given) = (metadata.log_dirs.get(&id), host.capacity.get(DISK)) else { return };
    let measured = if given.is_none() { volumes::shares(id, metadata, notes) } else { BTreeMap::new() };
    for (path, dir) in dirs {
        let Share { size, other_files } = measured.get(path.as_str()).copied().unwrap_or_default();
        let strays = total(dir.copies.iter().filter(|it| metadata.replica_size(it.0, id).is_none()).map(|it| *it.1));
        let used = total(
            dir.copies.iter().map(|(copy, &own)| metadata.replica_size(copy, id).unwrap_or(own)).chain([other_files]),
        );
        let usable = given.map_or(size as f64, |disk| disk.to_f64() / dirs.len() as f64) * options.usable_share();
        let mut others = strays.saturating_add(other_files);
        if !dir.has_failed && others > 0 {
            notes.about(note::other_bytes(), id);
        }
        if !dir.has_failed && used as f64 > usable {
            notes.about(note::overfull_broker(100 - options.headroom), id);
        }
        if dirs.len() == 1 {
            host.capacity.set(DISK, given.unwrap_or(size.into()));
            return host.overhead.extend((others > 0 && !dir.has_failed).then_some((DISK, others)));
        }
        let mut device = Device::new(path.as_str()).with_capacity(DISK, size);
        if dir.is_cordoned {
            // A device can't be cordoned, so it is left no room instead.
            others = others.saturating_add((usable as u64).saturating_sub(used));
            notes.about(note::cordoned_log_dir(), format_args!("{id}:{path}"));
        }
        device.overhead.extend((others > 0).then_some((DISK, others)));
        device.state = if dir.has_failed { DeviceState::Down } else { DeviceState::Active };
        host.devices.push(device);
    }
    given.into_iter().for_each(|disk| host.set_capacity(&DISK.into(), disk));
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
