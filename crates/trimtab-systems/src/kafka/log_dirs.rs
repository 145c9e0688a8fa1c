//! A broker's log dirs. A replica lies in one of them, so the sum of their room is not all that counts.
//!
//! Kafka doesn't print their sizes, so each is taken to have an equal share of its broker's disk.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Cluster, Host, Quantity};
use trimtab_format::Diagnostic;

use super::metadata::{Copy, LogDir, Metadata};
use super::waves::{Change, Wave, title};
use super::{BrokerId, DISK, ImportOptions, note, number};
use crate::common::Notes;

/// Annotates a broker that has several with a line for each that works: its bytes in use, and its path.
const LOG_DIRS: &str = "kafka.log_dirs";

/// Takes off a broker's disk what has failed, and what is in use beside its replicas.
pub(super) fn fit_disk(host: &mut Host, id: BrokerId, metadata: &Metadata, options: &ImportOptions, notes: &mut Notes) {
    let Some(dirs) = metadata.log_dirs.get(&id) else { return };
    let working = dirs.iter().filter(|(_, dir)| !dir.has_failed).collect_vec();
    let strays =
        working.iter().flat_map(|(_, dir)| &dir.copies).filter(|(copy, _)| metadata.replica_size(copy, id).is_none());
    let mut overhead = strays.map(|(_, &size)| size).fold(0, u64::saturating_add);
    if overhead > 0 {
        notes.about(note::other_bytes(), id);
    }
    let used = |dir: &LogDir| {
        let size = |(copy, &own): (&Copy, &u64)| metadata.replica_size(copy, id).unwrap_or(own);
        dir.copies.iter().map(size).fold(0, u64::saturating_add)
    };
    let total: u64 = working.iter().map(|(_, dir)| used(dir)).fold(0, u64::saturating_add);
    if options.hosts.capacity.get(DISK).is_some_and(|disk| total as f64 > disk.to_f64() * options.usable_share()) {
        notes.about(note::overfull_broker(100 - options.headroom), id);
    }
    if working.len() > 1 {
        host.annotations
            .insert(LOG_DIRS.into(), working.iter().map(|(path, dir)| format!("{} {path}", used(dir))).join("\n"));
    }
    if let Some(disk) = options.hosts.capacity.get(DISK).filter(|_| dirs.len() > 1) {
        let each = bytes(disk) / dirs.len() as u64;
        if working.len() < dirs.len() {
            host.capacity.set(DISK, each * working.len() as u64);
        }
        let usable = (each as f64 * options.usable_share()) as u64;
        let free = working.iter().map(|(_, dir)| usable.saturating_sub(used(dir))).collect_vec();
        if let (2.., Some(&roomiest)) = (free.len(), free.iter().max()) {
            let could_arrive =
                metadata.partitions().filter(|it| !it.copies.contains_key(&id)).filter_map(|it| it.size());
            let largest = could_arrive.filter(|&size| size <= roomiest).max().unwrap_or(0);
            // Each dir but one may be left with a gap that is just too small for the next replica.
            let gaps: u64 = free.iter().map(|&free| free.min(largest)).sum();
            overhead = overhead.saturating_add(gaps - largest);
            host.largest_replica.set(DISK, roomiest);
        }
    }
    host.overhead.extend((overhead > 0).then_some((DISK, overhead)));
}

fn bytes(amount: Quantity) -> u64 {
    u64::try_from(amount.thousandths() / Quantity::ONE.thousandths()).unwrap_or(u64::MAX)
}

/// Names the log dir of each new replica, on the brokers where Kafka's own choice might not have the room. Kafka picks
/// the dir with the fewest logs, however full it is.
pub(super) fn choose(cluster: &Cluster, waves: &mut [Wave]) -> Result<(), Diagnostic> {
    let mut arriving = BTreeMap::<BrokerId, u128>::new();
    for change in waves.iter().flat_map(|wave| &wave.changes) {
        change.arrivals().for_each(|broker| *arriving.entry(broker).or_default() += change.size.unwrap_or(0));
    }
    let brokers = cluster.hosts.iter().filter_map(|host| Some((number(&host.name)?, free_room(cluster, host)?)));
    let mut tight: BTreeMap<_, _> =
        brokers.filter(|(id, dirs)| dirs.iter().any(|(free, _)| arriving.get(id) > Some(free))).collect();
    for change in waves.iter_mut().flat_map(|wave| &mut wave.changes) {
        for broker in change.arrivals().collect_vec() {
            let Some((free, path)) = tight.get_mut(&broker).and_then(|dirs| dirs.iter_mut().max()) else { continue };
            *free = free.checked_sub(change.size.unwrap_or(0)).ok_or_else(|| no_dir(change, broker))?;
            change.log_dirs.insert(broker, (*path).to_owned());
        }
    }
    Ok(())
}

/// That of each of a broker's dirs, if it has several. Which dirs the plan frees room in is not known.
fn free_room<'a>(cluster: &Cluster, host: &'a Host) -> Option<Vec<(u128, &'a str)>> {
    let lines = host.annotations.get(LOG_DIRS)?.lines().filter_map(|line| line.split_once(' '));
    let dirs = lines.filter_map(|(used, path)| Some((used.parse::<u128>().ok()?, path))).collect_vec();
    let share = cluster.policy.max_utilization.get(DISK).copied().unwrap_or(1.0);
    let usable = (bytes(host.capacity.get(DISK)?).checked_div(dirs.len() as u64)? as f64 * share) as u128;
    Some(dirs.into_iter().map(|(used, path)| (usable.saturating_sub(used), path)).collect())
}

fn no_dir(change: &Change, broker: BrokerId) -> Diagnostic {
    Diagnostic::new(format!("no log dir of broker {broker} is sure to have room for {}", title(change.key)))
        .help("plan with `--set policy.transient=[disk]`, run that plan, and import again for the rest")
}
