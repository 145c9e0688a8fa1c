//! A plan's steps as the whole lists that Kafka takes.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use trimtab_core::{
    CheckedPlan, Cluster, DeviceState, Host, Name, Op, Plan, Quantity, Replica, ReplicaState, Step, Throttle, Workload,
};
use trimtab_format::{Diagnostic, Error};

use super::{A_TOPIC_NAME, BrokerId, DISK, LEADERS, STOPPED, UNSETTLED, is_topic_name, note, number};
use crate::common::{Notes, check_as_exported, waves_with_devices};

/// A topic and a partition.
pub(super) type Key<'a> = (&'a str, u32);

/// The log dir of each of a partition's replicas, on the brokers that have several.
pub(super) type LogDirs<'a> = BTreeMap<BrokerId, &'a str>;

pub(super) struct Schedule<'a> {
    pub start: Vec<(Key<'a>, Start)>,
    /// None is empty.
    pub waves: Vec<Wave<'a>>,
    pub stopped: BTreeSet<BrokerId>,
    /// How many partitions the waves leave short of the plan.
    pub undone: usize,
}

/// What is known of a partition's list before the first wave.
pub(super) enum Start {
    Ordered(Vec<BrokerId>),
    /// Log dirs tell which brokers, but not which is first.
    Unordered(Vec<BrokerId>),
    /// It was on the move, or not described.
    Unknown,
}

#[derive(Default)]
pub(super) struct Wave<'a> {
    pub changes: Vec<Change<'a>>,
    pub elections: Vec<Key<'a>>,
}

pub(super) struct Change<'a> {
    pub key: Key<'a>,
    pub before: Vec<BrokerId>,
    pub after: Vec<BrokerId>,
    /// The leader, from which new replicas copy.
    pub source: Option<BrokerId>,
    pub size: Option<u128>,
    /// Where its replicas lie, before and after.
    pub log_dirs: [LogDirs<'a>; 2],
    /// More than one if Kafka would have refused the lists between them.
    steps: Vec<&'a Step>,
}

impl Wave<'_> {
    /// Whether the wave stays within the throttle with one more change.
    fn has_room_for(&self, change: &Change, throttle: Throttle) -> bool {
        let steps = self.changes.iter().chain([change]).flat_map(|change| &change.steps);
        let copies = steps.filter(|step| matches!(step.op, Op::Move { .. } | Op::Add(_))).collect_vec();
        let sources = copies.iter().filter_map(|step| {
            if let Op::Move { from, to } = &step.op { Some(from).filter(|&from| from != to) } else { None }
        });
        let busiest = copies.iter().map(|step| step.op.host()).chain(sources).counts().into_values().max().unwrap_or(0);
        busiest <= throttle.per_host as usize && throttle.per_wave.is_none_or(|most| copies.len() <= most as usize)
    }
}

impl Change<'_> {
    pub fn arrivals(&self) -> impl Iterator<Item = BrokerId> {
        self.after.iter().copied().filter(|broker| !self.before.contains(broker))
    }

    /// The brokers on which a replica goes to another log dir.
    pub fn moves_within(&self) -> impl Iterator<Item = BrokerId> {
        let [before, after] = &self.log_dirs;
        self.after
            .iter()
            .copied()
            .filter(|broker| self.before.contains(broker) && before.get(broker) != after.get(broker))
    }
}

/// A partition on its way through the plan.
struct Progress<'a> {
    /// The list that Kafka has.
    actual: Vec<BrokerId>,
    /// The list that the steps so far lead to. It runs ahead while Kafka would refuse it.
    planned: Vec<BrokerId>,
    /// The log dirs that go with those two.
    log_dirs: [LogDirs<'a>; 2],
    /// The steps between the two.
    steps: Vec<&'a Step>,
    leader: Option<BrokerId>,
    lagging: Vec<BrokerId>,
    size: Option<u128>,
}

impl<'a> Schedule<'a> {
    pub fn of(checked: &CheckedPlan<'a>, notes: &mut Notes) -> Result<Self, Error> {
        let (cluster, plan) = (checked.cluster(), checked.plan());
        let stopped = cluster.hosts.iter().filter(|host| is_stopped(host)).filter_map(|host| number(&host.name));
        let mut schedule = Self { start: Vec::new(), waves: Vec::new(), stopped: stopped.collect(), undone: 0 };
        let mut partitions = BTreeMap::new();
        let failed_dirs = dirs_that_are(cluster, DeviceState::Down).collect();
        for workload in cluster.workloads.iter().sorted_by_key(|workload| &workload.name) {
            schedule.start_topic(workload, cluster, plan, &failed_dirs, &mut partitions)?;
        }

        let unsettled = schedule.start.iter().filter(|(_, start)| matches!(start, Start::Unknown));
        let (unsettled, mut skipped) = (BTreeSet::from_iter(unsettled.map(|&(key, _)| key)), BTreeSet::new());
        for steps in waves_with_devices(checked)? {
            let mut touched = BTreeSet::new();
            for step in steps {
                let key = key(&step.workload, &step.partition)?;
                if unsettled.contains(&key) {
                    notes.about(note::unknown_list(), title(key));
                    skipped.insert(key);
                    continue;
                }
                let impossible = || {
                    Diagnostic::new(format!("the plan creates or deletes {}, which no reassignment can", title(key)))
                        .help("do that with kafka-topics.sh, then import and plan again")
                };
                partitions.get_mut(&key).ok_or_else(impossible)?.take(step)?;
                touched.insert(key);
            }
            schedule.add_wave(touched, &mut partitions, cluster.policy.throttle, notes);
        }
        schedule.undone = skipped.len();
        schedule.finish(partitions, notes);
        let exported = schedule.steps();
        if exported.iter().map(Vec::len).ne(checked.waves().iter().map(Vec::len)) {
            let help =
                "start the stopped brokers or give them up with --down, let other reassignments end, and import again";
            check_as_exported(checked, &exported, help)?;
        }

        Ok(schedule)
    }

    /// The steps of each wave.
    pub fn steps(&self) -> Vec<Vec<Step>> {
        let steps =
            |wave: &Wave| wave.changes.iter().flat_map(|change| &change.steps).map(|&step| step.clone()).collect();
        self.waves.iter().map(steps).collect()
    }

    fn start_topic(
        &mut self,
        topic: &'a Workload,
        cluster: &'a Cluster,
        plan: &Plan,
        failed_dirs: &BTreeSet<(&Name, &Name)>,
        partitions: &mut BTreeMap<Key<'a>, Progress<'a>>,
    ) -> Result<(), Diagnostic> {
        let words = |key| topic.annotations.get(key).into_iter().flat_map(|text| text.split_whitespace());
        let leaders = BTreeMap::from_iter(words(LEADERS).filter_map(|pair| pair.split_once(':')));
        let unsettled = BTreeSet::from_iter(words(UNSETTLED));
        for (partition, replicas) in cluster.assignment.partitions(&topic.name) {
            let (key, own) = (key(&topic.name, partition)?, topic.overrides.get(partition));
            let (list, end) = (brokers(replicas)?, brokers(plan.assignment.get(&topic.name, partition))?);
            let Some(&first) = list.first() else { continue };
            if unsettled.contains(partition.as_str()) {
                self.start.push((key, Start::Unknown));
                continue;
            }
            self.start
                .push((key, if topic.leader { Start::Ordered(list.clone()) } else { Start::Unordered(list.clone()) }));
            if !end.is_empty() {
                let size = own.and_then(|own| own.resources.get(DISK)).or(topic.resources.get(DISK));
                let log_dirs = replicas.iter().filter_map(|it| Some((&it.host, it.devices.first()?)));
                // No rollback may ask for a dir that has failed.
                let log_dirs = log_dirs.filter(|dir| !failed_dirs.contains(dir));
                let log_dirs = log_dirs.filter_map(|(host, path)| Some((number(host)?, path.as_str())));
                let log_dirs = LogDirs::from_iter(log_dirs);
                let progress = Progress {
                    log_dirs: [log_dirs.clone(), log_dirs],
                    actual: list.clone(),
                    planned: list,
                    steps: Vec::new(),
                    leader: leaders.get(partition.as_str()).map_or(Some(first), |leader| number(leader)),
                    lagging: brokers(replicas.iter().filter(|replica| replica.lagging))?,
                    size: size.map(|size| size.thousandths() / Quantity::ONE.thousandths()),
                };
                partitions.insert(key, progress);
            }
        }
        Ok(())
    }

    fn add_wave(
        &mut self,
        touched: BTreeSet<Key<'a>>,
        partitions: &mut BTreeMap<Key<'a>, Progress<'a>>,
        throttle: Throttle,
        notes: &mut Notes,
    ) {
        // Steps that were put off join this wave, which may then be more than the throttle allows.
        let is_folded = touched.iter().any(|key| partitions.get(key).is_some_and(|it| it.steps.len() > 1));
        let mut parts = Vec::<Wave>::new();
        for key in touched {
            let Some(progress) = partitions.get_mut(&key) else { continue };
            if progress.is_caught_up() || progress.planned.is_empty() || self.is_refused(&progress.planned) {
                continue;
            }
            let change = progress.catch_up(key);
            if change.arrivals().count() > 1 && self.is_refused(&change.before) {
                notes.about(note::folded_moves(), title(key));
            }
            let place =
                parts.iter().position(|part| !is_folded || part.has_room_for(&change, throttle)).unwrap_or(parts.len());
            parts.resize_with(parts.len().max(place + 1), Wave::default);
            parts[place].changes.push(change);
            parts[place].elections.extend(progress.elect().then_some(key));
        }
        self.waves.append(&mut parts);
    }

    /// Names what stays undone, and elects the leaders that the plan took to be in place.
    fn finish(&mut self, partitions: BTreeMap<Key<'a>, Progress>, notes: &mut Notes) {
        for (key, mut progress) in partitions {
            if !progress.is_caught_up() {
                let is_reorder = progress.log_dirs[0] == progress.log_dirs[1]
                    && progress.planned.iter().sorted().eq(progress.actual.iter().sorted());
                notes.about(if is_reorder { note::blocked_reorder() } else { note::blocked_move() }, title(key));
                // Kafka has moved the lead off a stopped broker by itself.
                self.undone += usize::from(!(is_reorder && self.is_refused(&progress.actual[..1])));
            } else if !self.is_refused(&progress.actual[..1])
                && let Some(last) = self.waves.last_mut()
            {
                last.elections.extend(progress.elect().then_some(key));
            }
        }
    }

    pub fn is_refused(&self, list: &[BrokerId]) -> bool {
        list.iter().any(|broker| self.stopped.contains(broker))
    }
}

impl<'a> Progress<'a> {
    fn take(&mut self, step @ Step { op, .. }: &'a Step) -> Result<(), Diagnostic> {
        self.steps.push(step);
        let (host, list) = (broker(op.host())?, &mut self.planned);
        match op {
            Op::Add(_) | Op::Activate(_) => list.push(host),
            Op::Move { from, to } if from == to && !self.log_dirs[1].contains_key(&host) => {
                let message =
                    format!("the step `{step}` is within a broker, and Kafka can't copy from a failed log dir");
                return Err(Diagnostic::new(message).help("if the dir still works, use --drain; if not, import again"));
            }
            Op::Move { from, .. } => {
                let from = broker(from)?;
                list.iter_mut().filter(|held| **held == from).for_each(|held| *held = host);
            }
            Op::Drop(_) => list.retain(|&held| held != host),
            Op::Lead(_) => list.sort_by_key(|&held| held != host),
            Op::Resize(_) => {}
            _ => return Err(Diagnostic::new(format!("Kafka has no way to {} a replica", op.as_str()))),
        }
        self.log_dirs[1].extend(log_dir(step)?.map(|path| (host, path)));
        self.log_dirs[1].retain(|broker, _| self.planned.contains(broker));
        Ok(())
    }

    fn is_caught_up(&self) -> bool {
        self.planned == self.actual && self.log_dirs[0] == self.log_dirs[1]
    }

    fn catch_up(&mut self, key: Key<'a>) -> Change<'a> {
        let before = std::mem::replace(&mut self.actual, self.planned.clone());
        self.lagging.retain(|broker| self.planned.contains(broker));
        let (after, steps) = (self.planned.clone(), std::mem::take(&mut self.steps));
        let log_dirs = self.log_dirs.clone();
        self.log_dirs[0].clone_from(&log_dirs[1]);
        Change { key, before, after, source: self.leader, size: self.size, log_dirs, steps }
    }

    /// Makes the first replica the leader, and tells whether that takes an election. One that lags would lose it.
    fn elect(&mut self) -> bool {
        let first = self.actual.first().copied().filter(|first| !self.lagging.contains(first));
        first.is_some() && std::mem::replace(&mut self.leader, first) != first
    }
}

pub(super) fn title((topic, partition): Key) -> String {
    format!("{topic}/{partition}")
}

/// The log dirs in some state, each with its broker.
pub(super) fn dirs_that_are(cluster: &Cluster, state: DeviceState) -> impl Iterator<Item = (&Name, &Name)> {
    let dirs = cluster.hosts.iter().flat_map(|host| host.devices.iter().map(move |dir| (&host.name, dir)));
    dirs.filter(move |(_, dir)| dir.state == state).map(|(host, dir)| (host, &dir.name))
}

fn log_dir(step: &Step) -> Result<Option<&str>, Diagnostic> {
    match &step.devices[..] {
        [] => Ok(None),
        [path] if path.contains(['/', '\\']) => Ok(Some(path)),
        _ => Err(Diagnostic::new(format!("the step `{step}` must name one device, by its log dir's path"))),
    }
}

fn is_stopped(host: &Host) -> bool {
    host.state.is_away() || (host.annotations.contains_key(STOPPED) && !host.state.is_open())
}

fn key<'a>(topic: &'a str, partition: &str) -> Result<Key<'a>, Diagnostic> {
    if !is_topic_name(topic) {
        return Err(Diagnostic::new(format!("the workload `{topic}` must have {A_TOPIC_NAME}")));
    }
    let unnumbered = || Diagnostic::new(format!("the partition `{partition}` of {topic} must be named by its number"));
    Ok((topic, number(partition).ok_or_else(unnumbered)?))
}

fn brokers<'a>(replicas: impl IntoIterator<Item = &'a Replica>) -> Result<Vec<BrokerId>, Diagnostic> {
    let active = replicas.into_iter().filter(|replica| replica.state == ReplicaState::Active);
    active.map(|replica| broker(&replica.host)).collect()
}

fn broker(host: &Name) -> Result<BrokerId, Diagnostic> {
    number(host).ok_or_else(|| {
        Diagnostic::new(format!("the host `{host}` must be named by its broker's id"))
            .help("for a broker that only --add-hosts has added: start it, import again, and plan again")
    })
}
