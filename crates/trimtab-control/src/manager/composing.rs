//! From what is applied and what is observed to one cluster, as the planner takes it.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_core::{Cluster, HostState, Invalid, Mistake, Name, Override, Planner, Quantity, ReplicaState, Resources};
use trimtab_status::Trouble;

use super::host::{HostName, Hosts};
use super::partition::{Partition, Phase, Replica};
use super::spec::{Spec, resources_of};
use super::state_copy::StateCopy;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Today,
    /// Today, with measured use in place of the declared.
    Measured,
    /// Once the steps under way are over, with measured use in place of the declared.
    Ahead,
}

/// Each host as files have described it, and then as its agent has.
pub(super) fn hosts(spec: &Spec, hosts: &Hosts) -> Vec<trimtab_core::Host> {
    let describe = |(name, known): (&HostName, &super::host::Host)| {
        let mut host = spec.host(name).cloned().unwrap_or_else(|| trimtab_core::Host::new(name.as_str()));
        let registration = &known.record.registration;
        let capacity = registration.capacity.iter();
        host.capacity.extend(
            capacity.filter_map(|(resource, amount)| Some((resource.as_str(), amount.parse::<Quantity>().ok()?))),
        );
        host.labels
            .extend(registration.labels.iter().map(|(label, value)| (label.as_str().into(), value.as_str().into())));
        host.with_state(known.state())
    };
    hosts.iter().filter(|(_, host)| !host.is_removed()).map(describe).collect()
}

impl StateCopy {
    pub(super) fn compose(&self, view: View) -> Cluster {
        let mut cluster = self.spec.cluster.clone();
        cluster.hosts = hosts(&self.spec, &self.hosts);
        // What may be deleted was settled when it was applied.
        cluster.allow_delete = true;
        let listed: BTreeSet<Name> = cluster
            .hosts
            .iter()
            .flat_map(|host| host.capacity.iter())
            .map(|it| it.0)
            .chain(&cluster.policy.unlimited)
            .cloned()
            .collect();
        // No plan goes by it, and a partition may be held below it.
        cluster.workloads.iter_mut().filter(|_| view == View::Ahead).for_each(|workload| workload.min_in_sync = 1);
        let mut in_doubt = BTreeSet::new();
        for (key, partition) in &self.partitions {
            let Some(position) = self.spec.position(key.workload()) else { continue };
            let is_measured = view != View::Today && partition.desired.is_declared;
            let measured = if is_measured { measured_use(partition, &listed) } else { Resources::default() };
            let replicas = if view == View::Ahead { ahead(partition) } else { partition.replicas.iter().collect() };
            let replicas =
                replicas.into_iter().filter_map(|replica| self.describe(partition, replica, view, &measured));
            let mut replicas: Vec<_> = replicas.collect();

            let overrides = &mut cluster.workloads[position].overrides;
            let mut amend =
                |change: &dyn Fn(&mut Override)| change(overrides.entry(key.partition().into()).or_default());
            if !measured.is_empty() {
                amend(&|own| own.resources.extend(measured.iter()));
            }
            if view == View::Ahead && self.is_out_of_reach(partition) {
                // No copy can be judged needless, and the planner would take a partition with none for a new one.
                replicas.iter_mut().for_each(|it| (it.state, it.lagging) = (ReplicaState::Active, true));
                amend(&|own| (own.replicas, own.pinned) = (Some(replicas.len() as u32), Some(true)));
            } else if view == View::Ahead && self.stopped.contains(key.workload()) && self.is_sound(partition) {
                amend(&|own| own.pinned = Some(true));
            } else if view != View::Ahead && partition.health.is_lost {
                replicas.iter_mut().for_each(|it| it.lagging = it.state == ReplicaState::Active);
                amend(&|own| own.lost = true);
            }
            if view != View::Today && self.is_out_of_reach(partition) {
                let missing = partition.replicas.iter().filter(|it| it.phase == Phase::Missing && it.is_whole);
                in_doubt.extend(missing.map(|replica| replica.host.as_str()));
            }
            for bar in partition.bars.iter().filter(|bar| bar.until.is_some() && view == View::Ahead) {
                cluster.bar(key.workload(), key.partition(), bar.host.as_str());
            }
            if !replicas.is_empty() {
                cluster.assignment.set(key.workload(), key.partition(), replicas);
            }
        }
        // What was put on such a host would be missing in its turn, once its agent is back on the right directory.
        for host in cluster.hosts.iter_mut().filter(|it| it.state.is_open() && in_doubt.contains(it.name.as_str())) {
            host.state = HostState::Cordoned;
        }
        cluster
    }

    /// Whether it has data, and no copy in service that is known to have all of it.
    fn is_out_of_reach(&self, partition: &Partition) -> bool {
        let is_adopting = || partition.replicas.iter().any(|replica| replica.phase == Phase::Adopting);
        let lacks_source = || partition.has_data && !partition.has_live_replica(&self.hosts) && !is_adopting();
        partition.desired.keeps_data() && (partition.is_recovering() || lacks_source())
    }

    /// Whether any move of it would be voluntary: none of its replicas is on a host that is down, or keeps failing.
    fn is_sound(&self, partition: &Partition) -> bool {
        let is_up = |name: &str| self.hosts.get(name).is_some_and(|host| !host.is_down());
        let mut active = partition.replicas.iter().filter(|replica| replica.phase.is_active());
        partition.desired.wanted > 0 && active.all(|it| is_up(&it.host) && !partition.is_barred_from(&it.host))
    }

    fn describe(
        &self,
        partition: &Partition,
        replica: &Replica,
        view: View,
        measured: &Resources,
    ) -> Option<trimtab_core::Replica> {
        let host = self.hosts.get(&replica.host)?;
        let mut described = trimtab_core::Replica::on(replica.host.as_str());
        described.state = match replica.phase {
            Phase::Founding | Phase::Adding if view == View::Ahead => ReplicaState::Active,
            Phase::Founding | Phase::Adding | Phase::Abandoned => ReplicaState::Reserved,
            Phase::Missing => return None,
            Phase::Dropping if host.is_down() || (partition.desired.guards_data() && !partition.has_data) => {
                return None;
            }
            Phase::Dormant | Phase::Dropping => ReplicaState::Inactive,
            Phase::Adopting | Phase::Syncing | Phase::Live => ReplicaState::Active,
        };
        let is_behind = replica.phase == Phase::Syncing && (view != View::Ahead || replica.arrival.is_none());
        described.lagging =
            described.state == ReplicaState::Active && (is_behind || replica.seen.failed_since.is_some());
        // A host that was removed may come back with its replicas, but without its list of addresses.
        let is_listed =
            |address: &Name| self.spec.host(&replica.host).is_some_and(|host| host.addresses.contains(address));
        described.address = replica.address.as_deref().map(Name::from).filter(is_listed);
        if replica.size != partition.desired.size {
            described.resources = Some(resources_of(&replica.size).iter().chain(measured.iter()).collect());
        }
        Some(described)
    }
}

/// A partition's list once its step is over.
fn ahead(partition: &Partition) -> Vec<&Replica> {
    let successor = |old: &Replica| partition.replicas.iter().find(|new| new.replaces() == Some(&old.host));
    let staying = partition.replicas.iter().filter(|replica| !replica.phase.is_leaving());
    let mut list: Vec<&Replica> = Vec::new();
    for replica in staying.map(|replica| successor(replica).unwrap_or(replica)) {
        if !list.iter().any(|listed| listed.host == replica.host) {
            list.push(replica);
        }
    }
    list.sort_by_key(|replica| Some(&replica.host) != partition.successor.as_ref());
    list
}

/// The most that any replica uses, of each resource that hosts have. A size for each would make plans resize them.
fn measured_use(partition: &Partition, listed: &BTreeSet<Name>) -> Resources {
    let mut most = BTreeMap::<&str, Quantity>::new();
    let live = partition.replicas.iter().filter(|replica| replica.phase == Phase::Live);
    for (resource, amount) in live.flat_map(|replica| &replica.seen.usage) {
        let is_sized = listed.contains(resource.as_str()) && !matches!(resource.as_str(), "replicas" | "leaders");
        if let Some(amount) = Quantity::from_thousandths((amount * 1e3).ceil() as u128).filter(|_| is_sized) {
            most.entry(resource).and_modify(|most| *most = amount.max(*most)).or_insert(amount);
        }
    }
    // A declared amount that has changed must reach the hook first, and a plan resizes only what differs.
    for replica in partition.replicas.iter().filter(|it| it.phase.is_active() && it.size != partition.desired.size) {
        let (old, new) = (resources_of(&replica.size), resources_of(&partition.desired.size));
        most.retain(|resource, _| old.get(resource) == new.get(resource));
    }
    most.into_iter().collect()
}

/// Lists at 0 each resource that is asked for and that no host has, so that it is a lack and not a mistake.
pub(super) fn list_wanted_resources(cluster: &mut Cluster) {
    let (policy, workloads) = (&cluster.policy, cluster.workloads.iter());
    let sizes = workloads.flat_map(|it| {
        let own = it.overrides.values().flat_map(|own| [&own.resources, &own.leader_resources]);
        own.chain([&it.resources, &it.leader_resources])
    });
    let sizes = sizes.chain(cluster.tenants.iter().map(|tenant| &tenant.quota));
    let sizes = sizes
        .chain(cluster.assignment.iter().flat_map(|(.., replicas)| replicas).filter_map(|it| it.resources.as_ref()));
    let priced = policy
        .prices
        .stranded
        .iter()
        .flat_map(|term| [&term.free, &term.needs])
        .chain(policy.prices.over_target.keys());
    let named = policy.balance.iter().flatten().chain(policy.max_utilization.keys()).chain(&policy.transient);
    let mut wanted: BTreeSet<_> =
        sizes.flat_map(Resources::iter).map(|(resource, _)| resource).chain(named).chain(priced).collect();
    wanted.extend(cluster.rules.iter().map(|rule| &rule.sum).chain([&policy.move_cost]));
    cluster.hosts.iter().flat_map(|host| host.capacity.iter()).for_each(|(resource, _)| _ = wanted.remove(resource));
    let lacking = wanted.into_iter().filter(|resource| !cluster.policy.is_unlimited(resource));
    let lacking: Vec<_> = lacking.map(|resource| (resource.clone(), Quantity::ZERO)).collect();
    if cluster.hosts.is_empty() && !lacking.is_empty() {
        cluster.hosts.push(trimtab_core::Host::new("(none)").with_state(HostState::Down));
    }
    cluster.hosts.iter_mut().take(1).for_each(|host| host.capacity.extend(lacking.clone()));
}

/// The host that a mistake says lacks a label.
pub(super) fn unlabelled_host(mistake: &Mistake) -> Option<&Name> {
    match &mistake.path[..] {
        [section, name, key] if section == "hosts" && key == "labels" => Some(name),
        _ => None,
    }
}

/// Hosts come and go as they please, so they may make a valid spec invalid. A host that lacks the label of a hard rule
/// is cordoned, since a rack is never invented.
pub(super) fn make_plannable(mut cluster: Cluster) -> Result<(Planner, Vec<Trouble>), Invalid> {
    list_wanted_resources(&mut cluster);
    let absent = cluster.absent_labels();
    let trouble =
        |label| Trouble::new("label", format!("a rule goes by the label `{label}`, and no host answers to it"));
    let mut troubles = Vec::from_iter(absent.iter().map(trouble));
    cluster.policy.optional_labels.extend(absent);
    // Whether a rule matches anything was judged when it was applied. Its workloads may have gone since.
    cluster.rules.iter_mut().for_each(|rule| rule.optional = true);
    loop {
        let invalid = match Planner::new(cluster.clone()) {
            Ok(planner) => return Ok((planner, troubles)),
            Err(invalid) => invalid,
        };
        let known = troubles.len();
        for mistake in &invalid.mistakes {
            if let Some(name) = unlabelled_host(mistake)
                && let Some(host) = cluster.hosts.iter_mut().find(|host| host.name == *name && host.state.is_open())
            {
                host.state = HostState::Cordoned;
                troubles.push(Trouble::new("label", format!("{}, so it takes no replica", mistake.message)).on(name));
            }
            // With no host left that has the label, these have nothing to go by.
            let is_waived = match mistake.path.iter().map(Name::as_str).take(2).collect::<Vec<_>>()[..] {
                ["policy", "balance_within"] => cluster.policy.balance_within.take().is_some(),
                ["policy", "survive"] => !std::mem::take(&mut cluster.policy.survive).is_empty(),
                _ => false,
            };
            troubles.extend(is_waived.then(|| Trouble::new("label", format!("{mistake}; plans do without it"))));
        }
        if troubles.len() == known {
            return Err(invalid);
        }
    }
}
