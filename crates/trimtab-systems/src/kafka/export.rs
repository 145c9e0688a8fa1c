//! The files that Kafka's tools run, and the script that runs them.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::time::Duration;

use itertools::Itertools;
use trimtab_core::text::{counted, time};
use trimtab_core::{CheckedPlan, DeviceState, Quantity};
use trimtab_format::Error;
use trimtab_format::writer::Writer;

use super::waves::{Change, Key, LogDirs, Schedule, Start, Wave, dirs_that_are, title};
use super::{BrokerId, note, number};
use crate::common::{Exported, Notes};

const SCRIPT: &str = include_str!("run.sh");
/// With more, one note gives their total.
const MOST_WAVES_LISTED: usize = 10;
/// The two sides of a change.
const BEFORE: usize = 0;
const AFTER: usize = 1;
const PLACE_OF_FACTS: &str = "# The plan's facts go here.\n";

/// How the waves are to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExportOptions {
    /// The bytes a second at which a broker copies, unless the script is told otherwise. By default, 50 MiB.
    pub rate_limit: NonZeroU64,
}

impl Default for ExportOptions {
    fn default() -> Self {
        Self { rate_limit: const { NonZeroU64::new(50 << 20).unwrap() } }
    }
}

/// For each wave `wave-N.json`, `rollback-N.json` and perhaps `elect-N.json`; and `run.sh`, which runs them.
pub fn export(checked: &CheckedPlan, options: &ExportOptions) -> Result<Exported, Error> {
    let (cluster, throttle) = (checked.cluster(), options.rate_limit);
    let mut exported = Exported::of(checked);
    let schedule = Schedule::of(checked, &mut exported.notes)?;
    let (mut facts, mut all) = (Vec::new(), Load::default());
    for (wave, number) in schedule.waves.iter().zip(1..) {
        exported.add(format!("wave-{number}.json"), reassignment(wave, AFTER));
        exported.add(format!("rollback-{number}.json"), reassignment(wave, BEFORE));
        if !wave.elections.is_empty() {
            exported.add(format!("elect-{number}.json"), election(&wave.elections));
        }
        let irreversible = wave.changes.iter().filter(|change| schedule.is_refused(&change.before)).collect_vec();
        for change in &irreversible {
            let subject = format_args!("{} in rollback-{number}.json", title(change.key));
            exported.notes.about(note::blocked_rollback(), subject);
        }
        if !irreversible.is_empty() {
            exported.add(format!("throttle-{number}.txt"), throttled(wave, &schedule.stopped));
        }
        let load = Load::of(wave);
        if schedule.waves.len() <= MOST_WAVES_LISTED {
            exported.notes.add(note::wave(number, load.account(throttle)));
        }
        all.add(&load);
        let [elects, leaves_stopped] = [!wave.elections.is_empty(), !irreversible.is_empty()];
        facts.push(format!("wave {number} '{}' {} {elects} {leaves_stopped}\n", load.summary(), load.busiest));
    }
    if schedule.waves.len() > MOST_WAVES_LISTED {
        exported.notes.add(note::all_waves(schedule.waves.len(), all.account(throttle)));
    }
    if schedule.waves.is_empty() {
        exported.notes.add(note::only_elections());
    }
    warn_of_unknown_orders(&schedule, &mut exported.notes);

    let (waves, undone, is_partial) = (schedule.waves.len(), schedule.undone, exported.falls_short);
    exported.falls_short |= undone > 0;
    let emptied = cluster.hosts.iter().filter(|host| host.state.must_empty()).filter_map(|host| number(&host.name));
    let goal = format!("undone={undone}\nis_partial={is_partial}\nemptied='{}'", emptied.sorted().format(","));
    let facts = format!("throttle={throttle}\nwaves={waves}\n{goal}\n{}", facts.concat());
    let drained = dirs_that_are(cluster, DeviceState::Draining).filter_map(|(host, path)| Some((number(host)?, path)));
    let drained =
        drained.sorted().map(|(broker, path)| format!("* 0 {waves} empty {broker} {}\n", json(path))).join("");
    exported.add("lists.txt", lists(&schedule) + &dirs_on_the_way(&schedule) + &drained);
    exported.add("run.sh", SCRIPT.replacen(PLACE_OF_FACTS, &facts, 1));
    Ok(exported)
}

/// The file that leads to one side of a wave's changes.
fn reassignment(wave: &Wave, side: usize) -> String {
    let mut entries = wave.changes.iter().map(|change| {
        let ((topic, partition), list) = (change.key, [&change.before, &change.after][side]);
        let (replicas, more) =
            (list.iter().format(","), log_dirs(list, &change.log_dirs[side], &change.log_dirs[1 - side]));
        format!(r#"  {{"topic":"{topic}","partition":{partition},"replicas":[{replicas}]{more}}}"#)
    });
    format!("{{\"version\":1,\"partitions\":[\n{}\n]}}\n", entries.join(",\n"))
}

/// Names the log dir of each replica that arrives in one. Kafka's own choice has the fewest logs, however full it is.
fn log_dirs(list: &[BrokerId], wanted: &LogDirs, found: &LogDirs) -> String {
    let path = |broker| wanted.get(broker).filter(|&path| found.get(broker) != Some(path));
    if list.iter().all(|broker| path(broker).is_none()) {
        return String::new();
    }
    format!(r#","log_dirs":[{}]"#, list.iter().map(|broker| json(path(broker).unwrap_or(&"any"))).join(","))
}

fn json(text: &str) -> String {
    Writer::json_of(|out| out.text(text))
}

fn election(keys: &[Key]) -> String {
    let entry = |(topic, partition): &Key| format!(r#"  {{"topic":"{topic}","partition":{partition}}}"#);
    format!("{{\"partitions\":[\n{}\n]}}\n", keys.iter().sorted().map(entry).join(",\n"))
}

/// What `--execute --throttle` would set, but for the stopped brokers, for which it would wait in vain.
fn throttled(wave: &Wave, stopped: &BTreeSet<BrokerId>) -> String {
    let copying = wave.changes.iter().filter(|change| change.arrivals().next().is_some()).collect_vec();
    let brokers = copying.iter().flat_map(|change| change.before.iter().chain(&change.after));
    let brokers = brokers.filter(|id| !stopped.contains(id)).sorted().dedup().map(|id| format!("brokers {id}\n"));
    let topics = copying.chunk_by(|left, right| left.key.0 == right.key.0).map(|changes| {
        let pairs = |side: fn(&Change) -> Vec<BrokerId>| {
            let pairs = changes.iter().flat_map(|it| side(it).into_iter().map(|id| format!("{}:{id}", it.key.1)));
            pairs.format(",").to_string()
        };
        let (leaders, followers) = (pairs(|change| change.before.clone()), pairs(|change| change.arrivals().collect()));
        let (topic, config) = (changes[0].key.0, "replication.throttled.replicas");
        format!("topics {topic} leader.{config}=[{leaders}],follower.{config}=[{followers}]\n")
    });
    brokers.chain(topics).collect()
}

/// Every list that each partition has on the way. By these the script tells how far the cluster has come.
fn lists(schedule: &Schedule) -> String {
    let start = schedule.start.iter().map(|((topic, partition), start)| match start {
        Start::Ordered(list) => format!("{topic} {partition} 0 {}\n", list.iter().format(",")),
        Start::Unordered(list) => format!("{topic} {partition} 0 {} unordered\n", list.iter().format(",")),
        Start::Unknown => format!("{topic} {partition} 0 any\n"),
    });
    let later = schedule.waves.iter().zip(1..).flat_map(|(wave, number)| {
        wave.changes.iter().map(move |Change { key: (topic, partition), after, .. }| {
            format!("{topic} {partition} {number} {}\n", after.iter().format(","))
        })
    });
    ["# topic, partition, wave, and the replicas after that wave\n".to_owned()]
        .into_iter()
        .chain(start)
        .chain(later)
        .collect()
}

/// The same for the log dirs of the replicas that move within a broker, since their lists don't show that.
fn dirs_on_the_way(schedule: &Schedule) -> String {
    let changes = schedule
        .waves
        .iter()
        .zip(1..)
        .flat_map(|(wave, number)| wave.changes.iter().map(move |it| (it.key, (number, it))));
    let mut lines = Vec::new();
    for ((topic, partition), changes) in changes.into_group_map().into_iter().sorted_by_key(|&(key, _)| key) {
        let sides = changes.iter().map(|&(number, change)| (number, &change.log_dirs[AFTER]));
        let sides = [(0, &changes[0].1.log_dirs[BEFORE])].into_iter().chain(sides);
        let brokers = BTreeSet::from_iter(changes.iter().flat_map(|(_, change)| change.moves_within()));
        for ((number, dirs), broker) in sides.cartesian_product(&brokers) {
            lines.extend(
                dirs.get(broker).map(|path| format!("{topic} {partition} {number} dir {broker} {}\n", json(path))),
            );
        }
    }
    lines.concat()
}

fn warn_of_unknown_orders(schedule: &Schedule, notes: &mut Notes) {
    let changed = BTreeSet::from_iter(schedule.waves.iter().flat_map(|wave| &wave.changes).map(|change| change.key));
    for (key, start) in &schedule.start {
        if matches!(start, Start::Unordered(_)) && changed.contains(key) {
            notes.about(note::unknown_leaders(), key.0);
        }
    }
}

/// What a wave copies, or several in turn.
#[derive(Default)]
struct Load {
    partitions: usize,
    copies: usize,
    /// `None` if no copy's size is known.
    bytes: Option<u128>,
    /// The most bytes that one broker sends, or receives. The throttle holds for each of those apart.
    busiest: u128,
}

impl Load {
    fn of(wave: &Wave) -> Self {
        let (mut sent, mut received) = (BTreeMap::<_, u128>::new(), BTreeMap::<_, u128>::new());
        let copies = wave
            .changes
            .iter()
            .flat_map(|change| change.arrivals().chain(change.moves_within()).map(move |to| (change, to)))
            .collect_vec();
        for &(change, to) in &copies {
            let source = if change.before.contains(&to) { Some(to) } else { change.source };
            *sent.entry(source).or_default() += change.size.unwrap_or(0);
            *received.entry(to).or_default() += change.size.unwrap_or(0);
        }
        Self {
            partitions: wave.changes.len(),
            copies: copies.len(),
            bytes: copies.iter().filter_map(|(change, _)| change.size).sum1(),
            busiest: sent.into_values().chain(received.into_values()).max().unwrap_or(0),
        }
    }

    fn add(&mut self, wave: &Self) {
        self.partitions += wave.partitions;
        self.copies += wave.copies;
        self.bytes = self.bytes.into_iter().chain(wave.bytes).sum1();
        self.busiest += wave.busiest;
    }

    fn summary(&self) -> String {
        let copied = match self.bytes {
            _ if self.copies == 0 => "nothing".into(),
            None => "an unknown number of bytes".into(),
            Some(count) => bytes(count),
        };
        format!("{}, {copied} to copy", counted(self.partitions, "partition"))
    }

    fn account(&self, throttle: NonZeroU64) -> String {
        let time = match u64::try_from(self.busiest.div_ceil(throttle.get().into())).unwrap_or(u64::MAX) {
            0 => return self.summary(),
            seconds => time(Duration::from_secs(seconds)),
        };
        format!("{}, about {time} at {} a second", self.summary(), bytes(throttle.get().into()))
    }
}

fn bytes(count: u128) -> String {
    match u64::try_from(count) {
        Ok(count @ 0x10_0000..) => Quantity::from(count).rounded(),
        _ => format!("{count} bytes"),
    }
}
