//! Three managers on an etcd of three members: how soon one replaces another, and whether anything grows for ever.

use std::collections::BTreeSet;
use std::mem;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;
use tokio::time::{MissedTickBehavior, interval, sleep};
use trimtab_etcd::Etcd;

use super::fleet::{Fleet, Size};
use super::row;

const MEMBERS: usize = 3;
/// The default. Whatever a takeover has cost shows within so long.
const LEASE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);
/// History is kept by time, so etcd's size depends on the pace. A run must last many times as long as this.
const RETENTION: &str = "--auto-compaction-retention=5s";
const PACE: Duration = Duration::from_millis(10);
/// One in so many pairs of changes empties a host and opens it again.
const DRAIN_EVERY: usize = 250;
const SAMPLES: usize = 5;

pub async fn takeover(binary: &Path, size: Size, rounds: usize) -> Result<()> {
    let etcd = Etcd::start(MEMBERS);
    let mut fleet = Fleet::start_on(&etcd, binary, size).await?;
    let (replicas, before) = (fleet.count_replicas().await?, fleet.routes().await?);
    fleet.recorder.take_follows().await;
    let (mut served, mut linked) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        ensure!(fleet.manager.is_ready().await, "the leader was replaced before it was killed");
        let start = Instant::now();
        fleet.manager.kill().await?;
        let successor = await_successor(&fleet).await;
        served.push(start.elapsed());
        mem::swap(&mut fleet.manager, &mut fleet.standbys[successor]);
        while fleet.manager.metric("trimtab_agent_links").await? < size.hosts {
            sleep(10 * POLL).await;
        }
        linked.push(start.elapsed());
        fleet.standbys[successor].revive().await?;
        sleep(LEASE).await;
    }
    let mut disturbed = BTreeSet::from_iter(fleet.recorder.take_follows().await);
    let changed = before.iter().zip(fleet.routes().await?).filter(|(old, new)| *old != new);
    disturbed.extend(changed.map(|(_, route)| route.key));

    let measure = format!("The leading manager of {replicas} replicas dies → a standby serves; slowest of {rounds}");
    row(&measure, "5 s", &slowest(served))?;
    row(&format!("And all {} agents are connected to it", size.hosts), "", &slowest(linked))?;
    row("Partitions that lost their leader or changed epoch", "0", &disturbed.len().to_string())?;
    let memory = fleet.standbys.iter().map(|standby| standby.megabytes("VmRSS")).fold_ok(0.0, f64::max)?;
    row("A standby's memory", "", &format!("{memory:.0} MB"))?;
    row("etcd's database", "", &format!("{:.0} MB", megabytes(&etcd)))
}

async fn await_successor(fleet: &Fleet) -> usize {
    loop {
        for (index, standby) in fleet.standbys.iter().enumerate() {
            if standby.is_ready().await {
                return index;
            }
        }
        sleep(POLL).await;
    }
}

fn slowest(mut times: Vec<Duration>) -> String {
    times.sort();
    let seconds = |index: usize| times[index].as_secs_f64();
    format!("{:.2} s; the median is {:.2}", seconds(times.len() - 1), seconds((times.len() - 1) / 2))
}

pub async fn churn(binary: &Path, size: Size, changes: usize) -> Result<()> {
    let etcd = Etcd::start_with(MEMBERS, &[RETENTION]);
    let fleet = Fleet::start_on(&etcd, binary, size).await?;
    let (replicas, pairs) = (fleet.count_replicas().await?, changes / 2 / SAMPLES);
    let (mut pace, mut samples, start) = (interval(PACE), Vec::new(), Instant::now());
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    for sample in 0..SAMPLES {
        for pair in sample * pairs..(sample + 1) * pairs {
            let (host, is_drain) = (format!("h{}", (pair + pair / DRAIN_EVERY) % size.hosts), pair % DRAIN_EVERY == 0);
            for verb in [if is_drain { "drain" } else { "cordon" }, "uncordon"] {
                pace.tick().await;
                if verb == "drain" {
                    fleet.manager.command(&[verb, &host, "--wait"]).await?;
                } else {
                    fleet.manager.ask("POST", &format!("/v1/{verb}?selector={host}")).await?;
                }
            }
        }
        samples.push([megabytes(&etcd), fleet.manager.megabytes("VmRSS")?, fleet.standbys[0].megabytes("VmRSS")?]);
    }
    let (made, seconds) = (2 * pairs * SAMPLES, start.elapsed().as_secs());
    fleet.manager.command(&["resume", "--wait"]).await?;
    ensure!(fleet.count_replicas().await? == replicas, "replicas were lost");

    let first = format!("{made} changes in {seconds} s: etcd's database after each fifth");
    for (index, measure) in [first.as_str(), "The leader's memory", "A standby's memory"].into_iter().enumerate() {
        let figures = samples.iter().map(|sample| format!("{:.1}", sample[index])).join(", ");
        row(measure, "levels off", &format!("{figures} MB"))?;
    }
    Ok(())
}

fn megabytes(etcd: &Etcd) -> f64 {
    etcd.database_bytes() as f64 / 1e6
}
