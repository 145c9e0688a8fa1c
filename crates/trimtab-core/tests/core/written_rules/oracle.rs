//! Tiny clusters with random hard rules, judged by the manual's words alone. It shares nothing with the planner.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::*;

use crate::common::rng::Rng;
use crate::common::with;

/// The hosts of each partition, its leader first and the rest in order.
pub type Lists = Vec<Vec<usize>>;
/// How far each rule is broken, by rule, set and domain.
pub type Excesses = BTreeMap<(usize, String, usize), i64>;

const CAPACITY: i64 = 6;

pub struct Tiny {
    pub cluster: Cluster,
    pub start: Lists,
    /// Each one's workload, and its number in that.
    pub partitions: Vec<(usize, usize)>,
}

/// One replica, as a rule sees it.
struct Counted {
    host: usize,
    amount: i64,
}

impl Tiny {
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::new(seed);
        let hosts = (0..rng.roll(3..=4)).map(|index| {
            let state = if index == 2 && rng.chance(30) { HostState::Draining } else { HostState::Active };
            let host = Host::new(format!("h{index}")).with_label("zone", format!("z{}", index % 2));
            host.with_capacity("cpu", CAPACITY as u64).with_state(state)
        });
        let (mut cluster, mut partitions) = (Cluster::new(hosts.collect_vec(), []), Vec::new());
        cluster.policy.goal = rng.pick(&[Goal::Balance, Goal::Fit, Goal::Pack]);
        let mut left = rng.roll(3..=6);
        while left > 0 {
            let replicas = rng.roll(1..=left.min(2));
            let (index, count) = (cluster.workloads.len(), rng.roll(1..=(left / replicas).min(3)));
            left -= replicas * count;
            let workload = Workload::new(format!("w{index}")).with_partitions(count.into()).with_replicas(replicas);
            let workload = workload.with_resource("cpu", u64::from(rng.roll(1..=2)));
            let tags = ["red", "blue"].into_iter().filter(|_| rng.chance(60)).collect_vec();
            let workload = tags.into_iter().fold(workload, |it, tag| it.with_label("tags", tag));
            cluster.workloads.push(with(workload, |it| it.leader = replicas > 1 && rng.chance(60)));
            partitions.extend((0..count as usize).map(|number| (index, number)));
        }
        cluster.rules = (0..rng.roll(1..=3)).map(|index| draw_rule(rng, index)).collect();
        let mut tiny = Self { cluster, start: Vec::new(), partitions };
        let is_new = rng.chance(30);
        tiny.start = (0..tiny.partitions.len())
            .map(|it| if is_new { Vec::new() } else { rng.pick(&tiny.choices(it)) })
            .collect();
        tiny.cluster.assignment = tiny.assignment(&tiny.start);
        tiny
    }

    fn workload(&self, partition: usize) -> &Workload {
        &self.cluster.workloads[self.partitions[partition].0]
    }

    pub fn hosts(&self) -> std::ops::Range<usize> {
        0..self.cluster.hosts.len()
    }

    pub fn is_open(&self, host: usize) -> bool {
        self.cluster.hosts[host].state.is_open()
    }

    /// Every whole list that a partition can have.
    pub fn choices(&self, partition: usize) -> Lists {
        let Workload { replicas, leader, .. } = *self.workload(partition);
        self.hosts().permutations(replicas as usize).filter(|list| leader || list.is_sorted()).collect()
    }

    /// The lists that one step leads to, each with that step.
    pub fn steps(&self, partition: usize, list: &[usize]) -> Vec<(Vec<usize>, Op)> {
        let name = |host: usize| self.cluster.hosts[host].name.clone();
        let is_led = self.workload(partition).leader;
        let targets = self.hosts().filter(|host| self.is_open(*host) && !list.contains(host));
        let moves = targets.cartesian_product(0..list.len()).map(|(to, at)| {
            let moved = with(list.to_vec(), |list| list[at] = to);
            (
                with(moved, |list| list[usize::from(is_led)..].sort_unstable()),
                Op::Move { from: name(list[at]), to: name(to) },
            )
        });
        moves.chain(is_led.then(|| (vec![list[1], list[0]], Op::Lead(name(list[1]))))).collect()
    }

    pub fn step(&self, partition: usize, op: Op) -> Step {
        Step::new(&self.workload(partition).name, self.partitions[partition].1.to_string(), op, "balance")
    }

    pub fn assignment(&self, lists: &Lists) -> Assignment {
        let mut assignment = Assignment::default();
        for (partition, list) in lists.iter().enumerate().filter(|(_, list)| !list.is_empty()) {
            let hosts = list.iter().map(|&host| &self.cluster.hosts[host].name);
            assignment.set(&self.workload(partition).name, self.partitions[partition].1.to_string(), hosts);
        }
        assignment
    }

    pub fn read(&self, assignment: &Assignment) -> Lists {
        let number = |replica: &Replica| replica.host[1..].parse().unwrap();
        let list = |(at, (_, name)): (usize, &(usize, usize))| {
            assignment.get(&self.workload(at).name, &name.to_string()).iter().map(number).collect()
        };
        self.partitions.iter().enumerate().map(list).collect()
    }

    pub fn has_room(&self, lists: &Lists, host: usize) -> bool {
        let there = lists.iter().positions(|list| list.contains(&host));
        there.map(|partition| whole(self.workload(partition).resources.get("cpu"))).sum::<i64>() <= CAPACITY
    }

    pub fn is_sound(&self, lists: &Lists) -> bool {
        lists.iter().flatten().all(|&host| self.is_open(host) && self.has_room(lists, host))
            && self.excesses(lists, false).is_empty()
    }

    /// With `per_wave`, only of the bounds that hold after every wave.
    pub fn excesses(&self, lists: &Lists, per_wave: bool) -> Excesses {
        let mut excesses = Excesses::new();
        for (index, rule) in self.cluster.rules.iter().enumerate() {
            for (set, replicas) in self.sets(rule, lists) {
                let mut report =
                    |domain, excess: i64| excesses.extend((excess > 0).then(|| ((index, set.clone(), domain), excess)));
                let held = |domain| {
                    replicas
                        .iter()
                        .filter(|it| self.domain(rule, it.host) == Some(domain))
                        .map(|it| it.amount)
                        .sum::<i64>()
                };
                let domains = self.hosts().filter_map(|host| self.domain(rule, host)).unique().collect_vec();
                let is_open = |domain: &usize| {
                    self.hosts().any(|host| self.is_open(host) && self.domain(rule, host) == Some(*domain))
                };
                let used = domains.iter().filter(|&&domain| held(domain) > 0).count() as i64;
                for &domain in &domains {
                    rule.max.into_iter().for_each(|max| report(domain, held(domain) - whole(Some(max))));
                    rule.min
                        .into_iter()
                        .filter(|_| is_open(&domain))
                        .for_each(|min| report(domain, whole(Some(min)) - held(domain)));
                }
                for host in self.hosts().filter(|&host| self.is_avoided(rule, host)) {
                    report(host, replicas.iter().filter(|it| it.host == host).count() as i64);
                }
                if per_wave {
                    continue;
                }
                let measured = domains.iter().map(|&domain| held(domain)).sum::<i64>();
                rule.max_domains.into_iter().for_each(|most| report(0, used - i64::from(most)));
                rule.min_domains.into_iter().for_each(|least| report(0, measured.min(least.into()) - used));
                if rule.skew.is_some() {
                    let able = self.hosts().filter(|&host| self.could_take(rule, &set, lists, host));
                    let least = able.filter_map(|host| self.domain(rule, host)).map(held).min();
                    let most = domains.iter().map(|&domain| held(domain)).max();
                    most.zip(least).into_iter().for_each(|(most, least)| report(0, most - least - whole(rule.skew)));
                }
                // The weights are 2 and 1, and both zones have an open host.
                let is_off = |(domain, weight): (usize, i64)| (3 * held(domain) - weight * measured).abs() >= 3;
                report(0, (!rule.shares.is_empty() && [(0, 2), (1, 1)].into_iter().any(is_off)).into());
            }
        }
        excesses
    }

    fn is_avoided(&self, rule: &Rule, host: usize) -> bool {
        rule.avoid.get("host").is_some_and(|hosts| hosts.contains(&self.cluster.hosts[host].name))
    }

    /// Whether a host could take one more replica of a set, room aside.
    fn could_take(&self, rule: &Rule, set: &str, lists: &Lists, host: usize) -> bool {
        let is_whole = |rule: &Rule| !rule.r#match.contains_key("role");
        let is_spread = rule.each.as_deref() == Some("partition")
            && is_whole(rule)
            && rule.within.is_empty()
            && rule.sum == "replicas";
        let mut members = (0..lists.len()).filter(|&it| self.sets_of(rule, it).iter().any(|own| own == set));
        self.is_open(host)
            && members.any(|partition| {
                let keeps_off = |rule: &Rule| {
                    is_whole(rule) && self.is_avoided(rule, host) && !self.sets_of(rule, partition).is_empty()
                };
                !(self.cluster.rules.iter().any(keeps_off) || (is_spread && lists[partition].contains(&host)))
            })
    }

    fn domain(&self, rule: &Rule, host: usize) -> Option<usize> {
        (rule.within.is_empty() || host.is_multiple_of(2)).then_some(if rule.by == "zone" { host % 2 } else { host })
    }

    fn sets_of(&self, rule: &Rule, partition: usize) -> Vec<String> {
        let (workload, wanted) = (self.workload(partition), |key| rule.r#match.get(key).map(|values| &values[0]));
        let tags =
            workload.labels.get("tags").into_iter().flatten().filter(|tag| wanted("tags").is_none_or(|it| it == *tag));
        let tags = tags.map(ToString::to_string).collect_vec();
        let is_chosen = wanted("workload").is_none_or(|name| *name == workload.name)
            && (wanted("tags").is_none() || !tags.is_empty())
            && (workload.leader || wanted("role").is_none_or(|role| role == "follower"));
        match rule.each.as_deref() {
            _ if !is_chosen => Vec::new(),
            Some("tags") => tags,
            Some("workload") => vec![workload.name.to_string()],
            Some(_) => vec![partition.to_string()],
            None => vec![String::new()],
        }
    }

    fn sets(&self, rule: &Rule, lists: &Lists) -> BTreeMap<String, Vec<Counted>> {
        let mut sets = BTreeMap::<_, Vec<_>>::new();
        for (partition, list) in lists.iter().enumerate() {
            let workload = self.workload(partition);
            let role = |place: usize| if workload.leader && place == 0 { "leader" } else { "follower" };
            let chosen = list
                .iter()
                .enumerate()
                .filter(|it| rule.r#match.get("role").is_none_or(|roles| roles[0] == role(it.0)));
            let amount = if rule.sum == "cpu" { whole(workload.resources.get("cpu")) } else { 1 };
            for set in self.sets_of(rule, partition) {
                sets.entry(set).or_default().extend(chosen.clone().map(|(_, &host)| Counted { host, amount }));
            }
        }
        sets
    }
}

fn whole(amount: Option<Quantity>) -> i64 {
    amount.unwrap().to_f64() as i64
}

fn draw_rule(rng: &mut Rng, index: u32) -> Rule {
    let mut rule = with(Rule::new(format!("r{index}")), |rule| rule.optional = true);
    for (key, values) in [("workload", ["w0", "w1"]), ("tags", ["red", "blue"]), ("role", ["leader", "follower"])] {
        rule.r#match.extend(rng.chance(25).then(|| (key.into(), vec![rng.pick(&values).into()])));
    }
    rule.each = rng.pick(&[None, None, Some("workload"), Some("partition"), Some("tags")]).map(Name::from);
    let number = |rng: &mut Rng, most| Some(Quantity::from(u64::from(rng.roll(1..=most))));
    match rng.roll(0..=9) {
        0 | 1 => rule.max = number(rng, 3),
        2 => (rule.sum, rule.max) = ("cpu".into(), number(rng, 6)),
        3 => rule.min = number(rng, 1),
        4 | 5 => rule.skew = number(rng, 1),
        6 => rule.max_domains = Some(rng.roll(1..=2)),
        7 => rule.min_domains = Some(2),
        8 => {
            return with(rule, |rule| {
                (rule.by, rule.shares) = ("zone".into(), [("z0".into(), 2.into()), ("z1".into(), 1.into())].into())
            });
        }
        _ => {
            return with(rule, |rule| {
                (rule.each, rule.avoid) = (None, [("host".into(), vec![format!("h{}", rng.roll(0..=2)).into()])].into())
            });
        }
    }
    rule.by = rng.pick(&["host", "zone"]).into();
    rule.within.extend(rng.chance(20).then(|| ("zone".into(), vec!["z0".into()])));
    rule
}
