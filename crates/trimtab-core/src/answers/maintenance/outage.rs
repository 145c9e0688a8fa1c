//! What an outage must leave beside live replicas: new leaders that fit and are allowed, and `policy.survive`.

use std::cmp::Reverse;

use itertools::{Either, Itertools, izip};
use rustc_hash::FxHashMap;

use super::leader_rules::{Amounts, LeaderRules};
use crate::measures::{self, Load};
use crate::model::{Amount, HostId, Label, Layout, Model, PartitionId, Table, UNLIMITED, to_f64};
use crate::search::losses::{Domain, Losses};
use crate::{HostState, Obstacle, Quantity};

pub(super) struct Outages<'a> {
    model: &'a Model,
    layout: &'a Layout,
    load: Load,
    /// The partitions that are live on each host.
    partitions: Table<HostId, Vec<PartitionId>>,
    survived: Vec<Label>,
    leader_rules: LeaderRules<'a>,
}

/// What the new leaders of one outage have taken so far.
#[derive(Default)]
struct Taken {
    room: FxHashMap<(HostId, usize), Amount>,
    under_rules: Amounts,
}

impl<'a> Outages<'a> {
    /// Whether any outage could fail in these ways.
    pub fn matter(model: &Model) -> bool {
        let is_limited = |resource: usize| model.hosts.ids().any(|host| model.limit[host][resource] < UNLIMITED);
        let extras = model.partitions.iter().filter_map(|row| row.leader).dedup();
        let mut used = extras.flat_map(|extra| model.sizes[extra].iter().positions(|&amount| amount > 0)).unique();
        !model.policy.survive.is_empty() || used.any(is_limited) || LeaderRules::exist(model)
    }

    pub fn new(model: &'a Model, layout: &'a Layout) -> Option<Self> {
        Self::matter(model).then(|| {
            let mut partitions = Table::filled(model.hosts.len(), Vec::new());
            for (partition, _) in model.partitions.entries().filter(|(_, row)| row.wanted > 0) {
                layout
                    .of(partition)
                    .iter()
                    .filter(|held| held.is_live(model))
                    .for_each(|held| partitions[held.host].push(partition));
            }
            let survived = model.policy.survive.iter().sorted().map(|label| model.label(label)).collect();
            let (load, leader_rules) = (measures::load(model, layout), LeaderRules::new(model, layout));
            Self { model, layout, load, partitions, survived, leader_rules }
        })
    }

    /// The partitions that can't do without some hosts, each with the reason.
    pub fn objections(&self, away: &[HostId]) -> Vec<(PartitionId, Obstacle)> {
        let (model, away) = (self.model, away.iter().copied().sorted().collect_vec());
        let extra = |partition| model.partitions[partition].leader.map(|extra| &model.sizes[extra]);
        let affected = away.iter().flat_map(|&host| &self.partitions[host]).copied();
        let mut taken = Taken::default();
        let objections = affected
            .sorted_by_key(|&partition| (Reverse(extra(partition)), partition))
            .dedup()
            .filter_map(|partition| {
                let list = self.layout.of(partition);
                let live = list.iter().filter(|held| held.is_live(model)).map(|held| held.host).collect_vec();
                let (_, rest): (Vec<_>, Vec<_>) = live.iter().partition(|host| away.binary_search(host).is_ok());
                let lost = measures::leader(model, partition, list).filter(|host| away.binary_search(host).is_ok());
                let leaderless = extra(partition)
                    .zip(lost)
                    .and_then(|(extra, lost)| self.elect(partition, extra, lost, &rest, &mut taken));
                Some((partition, leaderless.or_else(|| self.exposure(partition, &live, &rest))?))
            });
        objections.collect()
    }

    /// Splits the batches that may not be away as they are.
    pub fn split(&self, batches: Vec<Vec<HostId>>) -> Vec<Vec<HostId>> {
        let split = |batch: Vec<HostId>| {
            if self.objections(&batch).is_empty() {
                return vec![batch];
            }
            let mut parts = Vec::<Vec<HostId>>::new();
            for host in batch {
                match parts.iter_mut().find(|part| self.objections(&[&part[..], &[host]].concat()).is_empty()) {
                    Some(part) => part.push(host),
                    None => parts.push(vec![host]),
                }
            }
            parts
        };
        batches.into_iter().flat_map(split).collect()
    }

    /// Gives the lead to the allowed standby that has the most room for it, or says why there is none.
    fn elect(
        &self,
        partition: PartitionId,
        extra: &[Amount],
        lost: HostId,
        standbys: &[HostId],
        taken: &mut Taken,
    ) -> Option<Obstacle> {
        let model = self.model;
        let (standbys, objectors): (Vec<_>, Vec<_>) = standbys.iter().partition_map(|&host| {
            self.leader_rules
                .objector(partition, (lost, host), &taken.under_rules)
                .map_or(Either::Left(host), Either::Right)
        });
        if let Some(&rule) = objectors.first().filter(|_| standbys.is_empty()) {
            return Some(Obstacle::MayNotLead {
                partition: model.partition_name(partition),
                rule: model.rule_name(rule).into(),
            });
        }
        let tightest = |host: HostId| {
            let needs = izip!(0.., extra, &self.load[host], &model.limit[host]).filter(|&(_, &amount, ..)| amount > 0);
            let uses = needs.map(|(resource, amount, load, &limit)| {
                (resource, load + amount + taken.room.get(&(host, resource)).unwrap_or(&0), limit)
            });
            uses.map(|(resource, used, limit)| {
                (used > limit, to_f64(used) / to_f64(limit.max(1)), host, resource, used)
            })
            .max_by(|left, right| left.0.cmp(&right.0).then(left.1.total_cmp(&right.1)))
        };
        let best = standbys
            .iter()
            .filter_map(|&host| tightest(host))
            .min_by(|left, right| left.0.cmp(&right.0).then(left.1.total_cmp(&right.1)));
        let (overflows, _, host, resource, used) = best?;
        if overflows {
            return Some(Obstacle::NoRoomToLead {
                partition: model.partition_name(partition),
                host: model.host_name(host),
                resource: model.resources[resource].clone(),
                needed: Quantity(used),
                limit: Quantity(model.limit[host][resource]),
            });
        }
        extra
            .iter()
            .enumerate()
            .for_each(|(resource, amount)| *taken.room.entry((host, resource)).or_default() += amount);
        self.leader_rules.pass_lead(partition, (lost, host), &mut taken.under_rules);
        None
    }

    /// Says so if the partition is left in one domain of a label that the policy is to survive the loss of.
    fn exposure(&self, partition: PartitionId, live: &[HostId], rest: &[HostId]) -> Option<Obstacle> {
        let is_one_domain =
            |label: &Label, hosts: &[HostId]| hosts.iter().map(|&host| label.domain[host].ok_or(host)).all_equal();
        let label = self.survived.iter().find(|label| is_one_domain(label, rest) && !is_one_domain(label, live))?;
        let obstacle =
            || Obstacle::OneDomain { partition: self.model.partition_name(partition), label: label.name.clone() };
        (!self.model.workload_of(partition).restarts()).then(obstacle)
    }
}

/// Whether every partition is served through each loss of `policy.survive`, while some hosts are away.
pub(super) fn survives_without(model: &Model, layout: &Layout, away: &[HostId]) -> bool {
    if model.policy.survive.is_empty() {
        return true;
    }
    let mut model = model.clone();
    away.iter().for_each(|&host| model.hosts[host].state = HostState::Offline);
    let domains = model.policy.survive.iter().flat_map(|label| Domain::all(&model, label)).collect_vec();
    let mut losses = Losses::new(&model, layout, &[], Losses::LEAST_BUDGET);
    let served = losses.try_each(&domains.iter().collect_vec(), |failed_rebuild| failed_rebuild.keeps_serving());
    !served.contains(&Some(false))
}
