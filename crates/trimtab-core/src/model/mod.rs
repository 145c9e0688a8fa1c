//! A valid cluster with dense ids in place of names. It holds facts only, and no running totals, so that the search
//! and the checker can both read it.

mod affinity_row;
mod build;
mod build_rules;
mod device_set;
mod devices;
mod ids;
mod layout;
mod names;
mod price_table;
mod rule_row;
mod selection;
mod validate;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use affinity_row::{AffinityKind, AffinityRow, Side};
use fixedbitset::FixedBitSet;
pub(crate) use rule_row::{Bound, Evenness, RuleName, RuleRow};
pub(crate) use selection::{Selection, Sets};

pub(crate) use device_set::DeviceSet;
pub(crate) use devices::{Devices, Slot};
pub(crate) use ids::*;
pub(crate) use layout::{Held, Layout};
pub(crate) use price_table::{PriceTable, StrandedRow};
use rustc_hash::FxHashMap;

use crate::cluster::partition_order;
use crate::{Group, Host, HostState, Name, Policy, Rule, Selector, Spread, Tenant};

/// Thousandths of a unit of a resource.
pub(crate) type Amount = i128;

pub(crate) const ONE: Amount = 1000;
/// The limit of a built-in resource that a host doesn't list. Sums with it don't overflow.
pub(crate) const UNLIMITED: Amount = Amount::MAX / 4;
/// The two built-in resources come first in every row of amounts.
pub(crate) const REPLICAS: usize = 0;
pub(crate) const LEADERS: usize = 1;

/// An amount as a float. Nearly all fit 64 bits, which the processor converts by itself.
#[inline]
pub(crate) fn to_f64(amount: Amount) -> f64 {
    #[cold]
    #[inline(never)]
    fn convert_large(amount: Amount) -> f64 {
        amount as f64
    }
    i64::try_from(amount).map_or_else(|_| convert_large(amount), |small| small as f64)
}

#[derive(Clone)]
pub(crate) struct Model {
    pub policy: Policy,
    /// `replicas`, `leaders`, then the rest by name.
    pub resources: Vec<Name>,
    /// The resource whose amount a move costs.
    pub move_cost: usize,
    /// The move costs that partitions state for themselves.
    pub own_move_costs: FxHashMap<PartitionId, Amount>,
    /// The resources of which a move frees no room until the plan is over, in order.
    pub transient: Vec<usize>,
    pub price_table: PriceTable,
    pub hosts: Table<HostId, Host>,
    pub devices: Devices,
    /// As listed, or the sum over the devices that are active; 0 if neither.
    pub capacity: Grid<HostId, Amount>,
    /// Capacity times `max_utilization`, less the overhead; or [`UNLIMITED`].
    pub limit: Grid<HostId, Amount>,
    /// Each resource of which one arriving replica may use only so much.
    pub largest_replica: Table<HostId, Vec<(usize, Amount)>>,
    /// Whether `policy.stay_put` is in force.
    pub stays_put: bool,
    /// The labels that a rule or `balance_within` counts by.
    pub labels: Table<LabelId, Label>,
    pub balance_within: Option<LabelId>,
    pub tenants: Table<TenantId, Tenant>,
    pub groups: Table<GroupId, GroupRow>,
    /// The cluster's `rules` that are in force. The soft ones come first, by rank.
    pub written_rules: Arc<[Rule]>,
    /// Those, the spreads and the groups, with a row for each bound.
    pub rules: Table<RuleId, Arc<RuleRow>>,
    /// The written rules that are affinities, which have no row among those, and the spreads that order moves.
    pub affinities: Vec<Arc<AffinityRow>>,
    /// The hosts that rules allow.
    pub host_sets: Table<HostSetId, FixedBitSet>,
    pub workloads: Table<WorkloadId, WorkloadRow>,
    pub partitions: Table<PartitionId, PartitionRow>,
    pub partition_names: Table<PartitionId, Name>,
    /// What replicas use. Each replica's row has one of `replicas`; each leader's extra has one of `leaders`.
    pub sizes: Grid<SizeId, Amount>,
    /// Hosts that are being replaced, each with its successor.
    pub replacements: Vec<(HostId, HostId)>,
    /// The hosts that partitions must keep off.
    pub bars: std::collections::BTreeSet<(PartitionId, HostId)>,
    host_ids: FxHashMap<Name, HostId>,
}

/// Under `stay_put` these bind only the replicas that arrive, and so do all written rules.
const RULES_FOR_ARRIVALS: [&str; 5] = ["selector", "taint", "reservation", "spread", "group"];

/// The label `host`, whose domain ids equal host ids.
pub(crate) const HOST_LABEL: LabelId = LabelId(0);

#[derive(Clone)]
pub(crate) struct Label {
    pub name: Name,
    /// In order.
    pub values: Table<DomainId, Name>,
    pub domain: Table<HostId, Option<DomainId>>,
}

#[derive(Clone)]
pub(crate) struct GroupRow {
    pub spec: Group,
    pub label: LabelId,
    pub members: Vec<WorkloadId>,
}

#[derive(Clone)]
pub(crate) struct SpreadRow {
    pub spec: Spread,
    pub label: LabelId,
}

#[derive(Clone)]
pub(crate) struct WorkloadRow {
    pub name: Name,
    /// For messages.
    pub title: Name,
    pub tenant: Option<TenantId>,
    partitions: Range<usize>,
    /// What a leader uses on top unless its partition says otherwise, if partitions have leaders.
    pub leader: Option<SizeId>,
    /// The hosts to which written rules confine all of its replicas.
    pub confined_to: Vec<HostSetId>,
    /// Those that choose any of its replicas.
    pub hard_rules: Vec<RuleId>,
    /// Those that it is on either side of, by index.
    pub hard_affinities: Vec<usize>,
    pub require: Selector,
    pub avoid: Selector,
    pub prefer: Selector,
    pub tolerate: Vec<Name>,
    /// Its own, or else the policy's; hard and soft.
    pub spreads: Vec<SpreadRow>,
    pub groups: Vec<GroupId>,
    /// Each workload that it needs under the same value of a label, in order.
    pub depends_on: Vec<(WorkloadId, LabelId)>,
    /// Over how many devices each replica is split.
    pub devices: usize,
    pub isolated_hosts: Option<u32>,
    pub owner: Owner,
    pub priority: Priority,
    pub stateless: bool,
    pub shared_storage: bool,
    pub restarts_to_move: bool,
    pub blocked: Option<String>,
    pub undrainable: Option<String>,
    /// In order.
    pub budgets: Vec<Name>,
    /// The group that it moves at once with.
    pub moves_with: Option<GroupId>,
    pub needs_address: bool,
    pub min_active: Option<u32>,
    pub min_in_sync: u32,
}

impl WorkloadRow {
    pub fn partitions(&self) -> impl DoubleEndedIterator<Item = PartitionId> + Clone + use<> {
        self.partitions.clone().map(PartitionId::new)
    }

    /// Whether a replica can start on another host with no live one to copy from.
    pub fn restarts(&self) -> bool {
        self.stateless || self.shared_storage
    }
}

/// Who may share a host: only replicas of one owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Owner {
    Shared,
    Pool(TenantId),
    Isolated(WorkloadId),
}

/// When room is short, the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Priority {
    pub declared: i64,
    pub isolated: bool,
    pub pooled: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct PartitionRow {
    pub workload: WorkloadId,
    pub size: SizeId,
    /// What its leader uses on top, if it has leaders.
    pub leader: Option<SizeId>,
    /// 0 for a partition that only the assignment still lists.
    pub wanted: u32,
    pub pinned: bool,
    /// It has had data, even if no replica is listed.
    pub lost: bool,
}

impl Model {
    pub fn host_id(&self, name: &str) -> Option<HostId> {
        self.host_ids.get(name).copied()
    }

    pub fn resource_id(&self, name: &str) -> Option<usize> {
        self.resources.iter().position(|resource| resource == name)
    }

    pub fn workload_id(&self, name: &str) -> Option<WorkloadId> {
        self.workloads.binary_search_by(|workload| workload.name.as_str().cmp(name)).ok().map(WorkloadId::new)
    }

    pub fn partition_id(&self, workload: WorkloadId, name: &str) -> Option<PartitionId> {
        let range = self.workloads[workload].partitions.clone();
        let names = &(*self.partition_names)[range.clone()];
        let offset = names.binary_search_by(|known| partition_order(known, name)).ok()?;
        Some(PartitionId::new(range.start + offset))
    }

    pub fn workload_of(&self, partition: PartitionId) -> &WorkloadRow {
        &self.workloads[self.partitions[partition].workload]
    }

    /// Whether a replica that is in place may go on breaking a rule, as under a scheduler that judges only arrivals.
    pub fn binds_only_arrivals(&self, rule: RuleName) -> bool {
        self.stays_put && (matches!(rule, RuleName::Written(_)) || RULES_FOR_ARRIVALS.iter().any(|name| rule == *name))
    }

    /// The same, for a rule as a finding names it.
    pub fn names_rule_for_arrivals(&self, name: &str) -> bool {
        self.stays_put
            && (RULES_FOR_ARRIVALS.contains(&name) || self.written_rules.iter().any(|rule| rule.name == name))
    }

    pub fn rule_name(&self, rule: RuleName) -> &str {
        match rule {
            RuleName::BuiltIn(name) => name,
            RuleName::Written(index) => &self.written_rules[index as usize].name,
        }
    }

    /// The hard rules that choose any replica of a partition's workload.
    pub fn hard_rules_of(&self, partition: PartitionId) -> impl Iterator<Item = (RuleId, &RuleRow)> {
        self.workload_of(partition).hard_rules.iter().map(|&id| (id, &*self.rules[id]))
    }

    /// Whether the written rules let any replica of a workload be on a host.
    pub fn rules_allow(&self, workload: &WorkloadRow, host: HostId) -> bool {
        workload.confined_to.iter().all(|&hosts| self.host_sets[hosts].contains(host.index()))
    }

    /// The first resource of which a replica of this size uses more than one may that arrives on a host, with that limit.
    pub fn oversize(&self, size: SizeId, host: HostId) -> Option<(usize, Amount)> {
        self.largest_replica[host].iter().copied().find(|&(resource, most)| self.sizes[size][resource] > most)
    }

    pub fn state(&self, host: HostId) -> HostState {
        self.hosts[host].state
    }

    /// Of the labels that rules count by, `host` aside, the one with the fewest domains.
    pub fn coarsest_label(&self) -> Option<&Label> {
        self.labels.iter().skip(1).filter(|label| label.values.len() > 1).min_by_key(|label| label.values.len())
    }

    pub fn domain(&self, label: LabelId, host: HostId) -> Option<DomainId> {
        self.labels[label].domain[host]
    }

    pub fn cost_of_moving(&self, partition: PartitionId) -> Amount {
        let by_size = || self.sizes[self.partitions[partition].size][self.move_cost];
        self.own_move_costs.get(&partition).copied().unwrap_or_else(by_size)
    }

    /// A move within a host takes no network, so it costs half as much as one between hosts.
    pub fn cost_within_host(cost: Amount) -> Amount {
        (cost + 1) / 2
    }

    #[inline]
    pub fn cost_of_move(&self, partition: PartitionId, from: HostId, to: HostId) -> Amount {
        let cost = self.cost_of_moving(partition);
        if from == to { Self::cost_within_host(cost) } else { cost }
    }

    /// Adds what a workload's wanted replicas use.
    pub fn add_demand(&self, workload: &WorkloadRow, demand: &mut [Amount]) {
        let mut add =
            |size, count: Amount| demand.iter_mut().zip(&self.sizes[size]).for_each(|(sum, size)| *sum += size * count);
        for row in workload.partitions().map(|partition| &self.partitions[partition]).filter(|row| row.wanted > 0) {
            add(row.size, row.wanted.into());
            row.leader.into_iter().for_each(|extra| add(extra, 1));
        }
    }
}
