//! The replicas that a rule is about, split into sets.

use fixedbitset::FixedBitSet;
use itertools::{Either, Itertools};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{HostId, Id, Model, PartitionId, SetId, Table, WorkloadId};
use crate::cluster::{Attribute, Matcher, Roles};
use crate::{Name, ReplicaSet, Rule, Workload};

pub(crate) struct Selection {
    /// Those with a chosen replica, in order.
    pub workloads: Vec<WorkloadId>,
    pub sets: Sets,
    pub roles: Roles,
    /// The partitions of which other roles are chosen.
    other_roles: FxHashMap<PartitionId, Roles>,
    /// The hosts whose replicas are measured, if not all.
    within: Option<FixedBitSet>,
}

pub(crate) enum Sets {
    One(ReplicaSet),
    /// A set's id is its workload's.
    EachWorkload,
    /// A set's id is its partition's.
    EachPartition,
    /// One for each tenant, or each value of a label. A workload may be in several.
    EachValue {
        sets: Table<SetId, (ReplicaSet, Vec<WorkloadId>)>,
        of_workload: FxHashMap<WorkloadId, SmallVec<[SetId; 2]>>,
    },
}

impl Selection {
    /// All replicas of some workloads.
    pub(super) fn whole(workloads: Vec<WorkloadId>, sets: Sets) -> Self {
        Self { workloads, sets, roles: Roles::ALL, other_roles: FxHashMap::default(), within: None }
    }

    /// `workloads` are the cluster's, in order of id.
    pub(super) fn of_rule(model: &Model, rule: &Rule, workloads: &[&Workload]) -> Self {
        let (matcher, mut members) = (Matcher::new(rule), Vec::new());
        let (roles, mut other_roles) = (matcher.roles(), FxHashMap::default());
        for ((id, row), &workload) in model.workloads.entries().zip(workloads) {
            let Some(found) = matcher.of_workload(workload) else { continue };
            let names = row.partitions().map(|partition| (partition, &model.partition_names[partition]));
            if names.clone().any(|(_, name)| found.chooses_any(name)) {
                members.push((id, workload));
                let own = names.take_while(|_| !found.chooses_all()).map(|(id, name)| (id, found.roles(name)));
                other_roles.extend(own.filter(|&(_, own)| own != roles));
            }
        }
        let sets = match matcher.each() {
            None | Some(Attribute::Role) => Sets::One(ReplicaSet::Rule(rule.name.clone())),
            Some(Attribute::Workload) => Sets::EachWorkload,
            Some(Attribute::Partition) => Sets::EachPartition,
            Some(Attribute::Tenant) => by_value(&matcher, &members, ReplicaSet::Tenant),
            Some(Attribute::Label(label)) => {
                by_value(&matcher, &members, |value| ReplicaSet::Labelled { label: label.into(), value })
            }
        };
        let within = (!rule.within.is_empty()).then(|| model.hosts_matching(&rule.within, &Default::default()));
        Self { workloads: members.into_iter().map(|(id, _)| id).collect(), sets, roles, other_roles, within }
    }

    /// Whether it has every replica of its workloads, wherever that is.
    pub fn is_whole(&self) -> bool {
        self.roles == Roles::ALL && self.other_roles.is_empty() && self.within.is_none()
    }

    /// Whether a change of leader can change which replicas are chosen.
    pub fn goes_by_role(&self) -> bool {
        self.other_roles.values().chain([&self.roles]).any(|roles| roles.leader != roles.followers)
    }

    /// For a partition of one of its workloads, as in the rest of these.
    #[inline]
    pub fn roles_in(&self, partition: PartitionId) -> Roles {
        if self.other_roles.is_empty() { self.roles } else { *self.other_roles.get(&partition).unwrap_or(&self.roles) }
    }

    #[inline]
    pub fn covers(&self, host: HostId) -> bool {
        self.within.as_ref().is_none_or(|within| within.contains(host.index()))
    }

    #[inline]
    pub fn sets_of(&self, model: &Model, partition: PartitionId) -> SmallVec<[SetId; 2]> {
        let workload = || model.partitions[partition].workload;
        match &self.sets {
            Sets::One(_) => smallvec![SetId(0)],
            Sets::EachWorkload => smallvec![SetId(workload().0)],
            Sets::EachPartition => smallvec![SetId(partition.0)],
            Sets::EachValue { of_workload, .. } => of_workload[&workload()].clone(),
        }
    }

    pub fn all_sets(&self, model: &Model) -> Vec<SetId> {
        let workloads = self.workloads.iter();
        match &self.sets {
            Sets::One(_) => workloads.take(1).map(|_| SetId(0)).collect(),
            Sets::EachWorkload => workloads.map(|workload| SetId(workload.0)).collect(),
            Sets::EachPartition => {
                workloads.flat_map(|&id| model.workloads[id].partitions()).map(|partition| SetId(partition.0)).collect()
            }
            Sets::EachValue { sets, .. } => sets.ids().collect(),
        }
    }

    pub fn workloads_in(&self, model: &Model, set: SetId) -> impl Iterator<Item = WorkloadId> + Clone {
        match &self.sets {
            Sets::One(_) => Either::Left(self.workloads.iter().copied()),
            Sets::EachValue { sets, .. } => Either::Left(sets[set].1.iter().copied()),
            Sets::EachWorkload => Either::Right([WorkloadId(set.0)].into_iter()),
            Sets::EachPartition => Either::Right([model.partitions[PartitionId(set.0)].workload].into_iter()),
        }
    }

    pub fn partitions_in(&self, model: &Model, set: SetId) -> impl Iterator<Item = PartitionId> + Clone {
        match self.sets {
            Sets::EachPartition => Either::Left([PartitionId(set.0)].into_iter()),
            _ => Either::Right(self.workloads_in(model, set).flat_map(|id| model.workloads[id].partitions())),
        }
    }

    /// The chosen replicas that a set should have: their partition, whether they lead, and how many they are.
    pub fn wanted_in(&self, model: &Model, set: SetId) -> impl Iterator<Item = (PartitionId, bool, u32)> {
        self.partitions_in(model, set).flat_map(move |partition| {
            let row = &model.partitions[partition];
            let leaders = row.wanted.min(row.leader.is_some().into());
            let roles = [(partition, true, leaders), (partition, false, row.wanted - leaders)];
            roles.into_iter().filter(move |&(_, leads, count)| count > 0 && self.roles_in(partition).includes(leads))
        })
    }

    pub fn set_name(&self, model: &Model, set: SetId) -> ReplicaSet {
        match &self.sets {
            Sets::One(name) => name.clone(),
            Sets::EachWorkload => ReplicaSet::Workload(model.workloads[WorkloadId(set.0)].called()),
            Sets::EachPartition => ReplicaSet::Partition(model.partition_name(PartitionId(set.0))),
            Sets::EachValue { sets, .. } => sets[set].0.clone(),
        }
    }
}

fn by_value(matcher: &Matcher, members: &[(WorkloadId, &Workload)], name: impl Fn(Name) -> ReplicaSet) -> Sets {
    let values = members.iter().flat_map(|&(id, workload)| matcher.sets(workload).map(move |value| (value, id)));
    let values = values.sorted().dedup().collect_vec();
    let (mut sets, mut of_workload) = (Table::default(), FxHashMap::<_, SmallVec<_>>::default());
    for alike in values.chunk_by(|left, right| left.0 == right.0) {
        let set = sets.push((name(alike[0].0.clone()), alike.iter().map(|&(_, workload)| workload).collect()));
        alike.iter().for_each(|&(_, workload)| of_workload.entry(workload).or_default().push(set));
    }
    Sets::EachValue { sets, of_workload }
}
