//! What else an outage must leave, beside enough live replicas: room for new leaders, and `policy.survive`.

use std::cmp::Reverse;

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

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
}

impl<'a> Outages<'a> {
    /// Whether any outage could fail in these ways.
    pub fn matter(model: &Model) -> bool {
        let is_limited = |resource: usize| model.hosts.ids().any(|host| model.limit[host][resource] < UNLIMITED);
        let extras = model.partitions.iter().filter_map(|row| row.leader).dedup();
        let mut used = extras.flat_map(|extra| model.sizes[extra].iter().positions(|&amount| amount > 0)).unique();
        !model.policy.survive.is_empty() || used.any(is_limited)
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
            Self { model, layout, load: measures::load(model, layout), partitions, survived }
        })
    }

    /// The partitions that can't do without some hosts, each with the reason.
    pub fn objections(&self, away: &[HostId]) -> Vec<(PartitionId, Obstacle)> {
        let (model, away) = (self.model, away.iter().copied().sorted().collect_vec());
        let extra = |partition| model.partitions[partition].leader.map(|extra| &model.sizes[extra]);
        let affected = away.iter().flat_map(|&host| &self.partitions[host]).copied();
        let mut taken = FxHashMap::default();
        let objections = affected
            .sorted_by_key(|&partition| (Reverse(extra(partition)), partition))
            .dedup()
            .filter_map(|partition| {
                let list = self.layout.of(partition);
                let live = list.iter().filter(|held| held.is_live(model)).map(|held| held.host).collect_vec();
                let (_, rest): (Vec<_>, Vec<_>) = live.iter().partition(|host| away.binary_search(host).is_ok());
                let loses_leader =
                    measures::leader(model, partition, list).is_some_and(|host| away.binary_search(&host).is_ok());
                let leaderless = extra(partition)
                    .filter(|_| loses_leader)
                    .and_then(|extra| self.elect(partition, extra, &rest, &mut taken));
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

    /// Gives the lead to the standby that has the most room for it, or says that none has. `taken` is what other new leaders use.
    fn elect(
        &self,
        partition: PartitionId,
        extra: &[Amount],
        standbys: &[HostId],
        taken: &mut FxHashMap<(HostId, usize), Amount>,
    ) -> Option<Obstacle> {
        let model = self.model;
        let tightest = |host: HostId| {
            let needs = izip!(0.., extra, &self.load[host], &model.limit[host]).filter(|&(_, &amount, ..)| amount > 0);
            let uses = needs.map(|(resource, amount, load, &limit)| {
                (resource, load + amount + taken.get(&(host, resource)).unwrap_or(&0), limit)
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
        extra.iter().enumerate().for_each(|(resource, amount)| *taken.entry((host, resource)).or_default() += amount);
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
