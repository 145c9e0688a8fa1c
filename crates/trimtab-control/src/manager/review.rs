//! Reads files against a copy of the state, and says what applying them would change, or why they can't be applied.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::text::counted;
use trimtab_core::{Assignment, Cluster, HostState, Invalid, Mistake, Name, Options, Plan, Planner, ReplicaState};
use trimtab_format::{Error, Source, read_cluster};

use super::composing::{self, View, list_wanted_resources, make_plannable, unlabelled_host};
use super::guards::{guard_quotas, guard_size, guard_unsupported};
use super::host::{Host, HostName, HostRecord, Intent, Presence};
use super::partition::Partition;
use super::refusal::Refusal;
use super::snapshot::Observed;
use super::spec::Spec;
use super::state_copy::StateCopy;
use crate::{Key, Moment};

/// What files are given for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// To amend what is stored, as a later cluster file amends an earlier.
    Apply {
        /// Whether data may be deleted.
        allow_delete: bool,
        /// Whether a workload with data may gain partitions, since its service moves its own keys.
        allow_repartition: bool,
    },
    /// To fill an empty store from a snapshot.
    Restore,
}

impl Purpose {
    pub(super) fn guards_data(self) -> bool {
        matches!(self, Self::Apply { allow_delete: false, .. })
    }
}

/// Files that have been found valid, ready to be applied.
#[derive(Clone, Debug)]
pub struct Review {
    pub(super) purpose: Purpose,
    /// The spec that it amends.
    pub(super) base: Arc<Spec>,
    pub(super) spec: Arc<Spec>,
    /// The hosts that are new, or that the files give another state.
    pub(super) states: Vec<(HostName, HostState)>,
    /// The replicas that are said to exist, of partitions that have none.
    pub(super) adopted: Assignment,
    pub(super) observed: Observed,
    pub(super) changes: Vec<String>,
    /// The tenant that it is about, if it is about nothing else.
    pub(super) tenant: Option<String>,
    /// The copy of the state as it would be.
    pub(super) after: StateCopy,
}

impl Review {
    /// What it changes, a line for each entry.
    pub fn changes(&self) -> &[String] {
        &self.changes
    }

    /// The plan that would follow it.
    pub fn preview(&self) -> Result<Plan, Refusal> {
        self.after.preview()
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.changes.is_empty() && self.states.is_empty() && self.purpose != Purpose::Restore
    }
}

fn invalid(error: Error) -> Refusal {
    Refusal::Invalid(error.to_string())
}

impl StateCopy {
    /// Merges files over what is stored, and validates the result. Nothing changes until it is given as a command.
    pub fn review(&self, files: &[Source], purpose: Purpose) -> Result<Review, Refusal> {
        if let Some(tenant) = &self.tenant {
            return self.review_for(tenant, files, purpose);
        }
        let stored = &self.spec.cluster;
        if purpose == Purpose::Restore && !(stored.workloads.is_empty() && stored.tenants.is_empty()) {
            return Err(Refusal::Conflict("the store is not empty; restore into a manager with a new one".into()));
        }
        let (merged, states) = self.merge(files)?;
        self.review_merged(merged, states, files, purpose)
    }

    pub(super) fn preview(&self) -> Result<Plan, Refusal> {
        let mut options = Options::default();
        let (mut planner, _) = self.planner(&mut options, false).map_err(Refusal::Invalid)?;
        planner.plan(&options).map_err(|error| Refusal::Invalid(error.to_string()))
    }

    pub(super) fn review_merged(
        &self,
        mut merged: Cluster,
        states: Vec<(HostName, HostState)>,
        files: &[Source],
        purpose: Purpose,
    ) -> Result<Review, Refusal> {
        let observed = Observed::take_from(&mut merged);
        let listed = std::mem::take(&mut merged.assignment);
        guard_size(&merged)?;
        guard_unsupported(&merged)?;
        let spec = Arc::new(Spec::new(merged));
        let mut after = self.with_spec(&spec, &states);
        let adopted = after.adopt(&listed, files, purpose)?;
        self.validate(&after, &listed, files, purpose)?;
        if purpose.guards_data() {
            self.guard_data(&after)?;
        }
        if let Purpose::Apply { allow_repartition, .. } = purpose {
            if !allow_repartition {
                self.guard_keys(&after)?;
            }
            guard_quotas(&self.spec, &spec)?;
            after.await_agents();
        }
        let changes = changes(&self.spec.cluster, &spec.cluster, &states, &adopted);
        let tenant = sole_tenant(&self.spec, &spec, changes.len());
        Ok(Review { purpose, base: self.spec.clone(), spec, states, adopted, observed, changes, tenant, after })
    }

    /// The stored spec with the files laid over it, and the hosts' states that they set.
    pub(super) fn merge(&self, files: &[Source]) -> Result<(Cluster, Vec<(HostName, HostState)>), Refusal> {
        let over = |hosts: Vec<trimtab_core::Host>| {
            let mut base = self.spec.cluster.clone();
            base.hosts = hosts;
            let base = Source::new("what is stored", Spec::new(base).encode())?.stored();
            read_cluster(&[&[base], files].concat())
        };
        // First over the hosts as they are, so that an error doesn't also complain of what agents have supplied.
        let mut known = composing::hosts(&self.spec, &self.hosts);
        known.iter_mut().zip(self.hosts.values()).for_each(|(known, host)| known.state = host.record.intent.state());
        let whole = over(known.clone()).map_err(invalid)?;
        let is_set =
            |(index, host): &(usize, &trimtab_core::Host)| known.get(*index).is_none_or(|was| was.state != host.state);
        let states =
            whole.hosts.iter().enumerate().filter(is_set).map(|(_, host)| (host.name.as_str().into(), host.state));
        let states = states.collect();
        let mut merged = over(self.spec.cluster.hosts.clone()).map_err(invalid)?;
        merged.hosts.iter_mut().for_each(|host| host.state = HostState::Active);
        Ok((merged, states))
    }

    fn with_spec(&self, spec: &Arc<Spec>, states: &[(HostName, HostState)]) -> Self {
        let mut hosts: super::host::Hosts =
            self.hosts.iter().map(|(name, host)| (name.clone(), host.outline())).collect();
        for (name, state) in states {
            let record = HostRecord {
                presence: if state.is_away() { Presence::Expected } else { Presence::Online },
                ..HostRecord::default()
            };
            let host = hosts.entry(name.clone()).or_insert_with(|| Host::new(record, self.now, Moment::ZERO));
            host.record.intent = Intent::of(*state).unwrap_or(host.record.intent);
        }
        let desired = spec.desired_of(self.partitions.iter().map(|(key, _)| key.clone()));
        let revise = |(key, partition): &(Key, Arc<Partition>)| {
            let (desired, mut partition) = (desired[key].clone(), partition.clone());
            if partition.desired != desired {
                Arc::make_mut(&mut partition).desired = desired;
            }
            (key.clone(), partition)
        };
        let partitions = self.partitions.iter().map(revise).collect();
        Self { spec: spec.clone(), hosts: Arc::new(hosts), partitions, ..self.clone() }
    }

    /// A host that has yet to join is validated as it will be, but no plan can count on it.
    fn await_agents(&mut self) {
        let hosts = Arc::get_mut(&mut self.hosts).into_iter().flat_map(|hosts| hosts.values_mut());
        for host in hosts.filter(|host| host.is_online() && host.record.session.is_none()) {
            host.record.presence = Presence::Expected;
        }
    }

    /// Takes in the listed replicas of partitions that have none. Of any other, the manager knows better.
    fn adopt(&mut self, listed: &Assignment, files: &[Source], purpose: Purpose) -> Result<Assignment, Refusal> {
        // An assignment that is given by itself is a decision. Beside workloads, it may be left over from long ago.
        let is_by_itself = LazyCell::new(|| read_cluster(files).is_ok_and(|given| given.workloads.is_empty()));
        let known: FxHashMap<_, _> = self.partitions.iter().map(|(key, partition)| (key, partition)).collect();
        let desired = self.spec.desired_of(listed.iter().map(|(workload, name, _)| Key::new(workload, name)));
        let (mut adopted, mut partitions) = (Assignment::default(), FxHashMap::default());
        for (workload, name, replicas) in listed.iter().filter(|(.., replicas)| !replicas.is_empty()) {
            let key = Key::new(workload, name);
            let known = known.get(&key);
            if known.is_some_and(|partition| !partition.may_adopt()) {
                continue;
            }
            let is_decided = |partition: &Partition| *is_by_itself && partition.could_be_on(replicas);
            if purpose.guards_data() && known.is_some_and(|it| it.awaits_its_data() && !is_decided(it)) {
                return Err(Refusal::Invalid(format!(
                    "{key} waits for its data, and the `assignment` would go on from whatever {} has. Leave it out, \
                     and see `trimtab status`; or if that is meant, pass --allow-delete",
                    replicas.iter().map(|replica| &replica.host).join(" or ")
                )));
            }
            let idle = replicas.iter().find(|replica| replica.state != ReplicaState::Active);
            if let Some(idle) = idle.filter(|_| purpose != Purpose::Restore) {
                let (host, state) = (&idle.host, idle.state.as_str());
                return Err(Refusal::Invalid(format!(
                    "{key} is {state} on {host}, and only active replicas can be adopted"
                )));
            }
            adopted.set(workload, name, replicas.iter().cloned());
            let mut partition = Partition::default();
            partition.desired = desired[&key].clone();
            partition.adopt(replicas, purpose);
            partitions.insert(key, Arc::new(partition));
        }
        self.partitions.retain(|(key, _)| !partitions.contains_key(key));
        self.partitions.extend(partitions);
        Ok(adopted)
    }

    /// Refuses the mistakes that the files would bring. Those that hosts have brought already are not theirs to mend.
    fn validate(&self, after: &Self, listed: &Assignment, files: &[Source], purpose: Purpose) -> Result<(), Refusal> {
        let locate = |invalid: &Invalid| self::invalid(Error::locate(invalid, files));
        let mistakes = |state_copy: &Self, listed: Option<&Assignment>| {
            let mut cluster = state_copy.compose(View::Today);
            if let Some(listed) = listed {
                // A snapshot may list partitions that were being deleted.
                (cluster.assignment, cluster.allow_delete) = (listed.clone(), !purpose.guards_data());
            }
            // Workloads may be applied before any agent has said what hosts have.
            if self.hosts.values().all(|host| host.record.session.is_none()) && state_copy.spec.cluster.hosts.is_empty()
            {
                list_wanted_resources(&mut cluster);
            }
            // Hosts with a new label may join later, so only one that looks like a known label is taken for a slip.
            let known: BTreeSet<_> =
                cluster.hosts.iter().flat_map(|host| host.labels.keys()).map(Name::as_str).collect();
            let is_slip = |label: &Name| {
                !known.contains(label.as_str()) && Mistake::nearest(label, known.iter().copied()).is_some()
            };
            let awaited = cluster.absent_labels().into_iter().filter(|label| !is_slip(label)).collect_vec();
            cluster.policy.optional_labels.extend(awaited);
            // A stored rule doesn't keep its last workload from changing.
            cluster.rules.iter_mut().for_each(|rule| rule.optional |= self.spec.cluster.rules.contains(rule));
            Planner::new(cluster).err()
        };
        let listed = Some(listed).filter(|listed| listed.iter().next().is_some());
        for mut invalid in listed.into_iter().map(Some).chain([None]).filter_map(|listed| mistakes(after, listed)) {
            let known = mistakes(self, None).map_or_else(Vec::new, |known| known.mistakes);
            let is_known = |mistake: &Mistake| match unlabelled_host(mistake) {
                // Its words name whichever workload comes first, and a view can't tell whether another's came before.
                Some(_) => self.is_view || known.iter().any(|known| known.path == mistake.path),
                None => known.contains(mistake),
            };
            invalid.mistakes.retain(|mistake| !is_known(mistake));
            if !invalid.mistakes.is_empty() {
                return Err(locate(&invalid));
            }
        }
        if let Err(invalid) = make_plannable(after.compose(View::Today))
            && make_plannable(self.compose(View::Today)).is_ok()
        {
            return Err(locate(&invalid));
        }
        let workloads = after.spec.cluster.workloads.iter();
        let sizes = workloads
            .flat_map(|workload| workload.overrides.values().map(|own| &own.resources).chain([&workload.resources]));
        match sizes.flat_map(|size| size.iter()).find(|(resource, _)| resource.contains([',', '='])) {
            Some((resource, _)) => {
                Err(Refusal::Invalid(format!("the resource `{resource}` has a `,` or a `=`, which no hook could read")))
            }
            None => Ok(()),
        }
    }
}

/// The tenant whose entry, rules and workloads account for all of so many changes.
fn sole_tenant(old: &Spec, new: &Spec, changes: usize) -> Option<String> {
    let tenants =
        new.cluster.tenants.iter().enumerate().filter(|&(index, it)| old.cluster.tenants.get(index) != Some(it));
    let workloads = new.cluster.workloads.iter().filter(|&it| old.workload(&it.name) != Some(it));
    let rules = new.cluster.rules.iter().filter(|it| !old.cluster.rules.contains(it)).map(|it| it.owner.as_ref());
    let owners =
        tenants.map(|(_, it)| Some(&it.name)).chain(rules).chain(workloads.map(|it| it.tenant.as_ref())).collect_vec();
    let owner = owners.iter().all_equal_value().ok().filter(|_| owners.len() == changes)?;
    owner.map(ToString::to_string)
}

fn changes(old: &Cluster, new: &Cluster, states: &[(HostName, HostState)], adopted: &Assignment) -> Vec<String> {
    /// Merging keeps the order of entries, and adds new ones last.
    fn of_list<T: PartialEq>(kind: &str, old: &[T], new: &[T], name: fn(&T) -> &Name) -> Vec<String> {
        let changed = new.iter().enumerate().filter(|&(index, entry)| old.get(index) != Some(entry));
        let verb = |index| if index < old.len() { "changed" } else { "added" };
        changed.map(|(index, entry)| format!("{} {kind} {}", verb(index), name(entry))).collect()
    }
    let states = states.iter().filter(|(_, state)| !state.is_away());
    let states = states
        .filter(|(name, state)| *state != HostState::Active || old.hosts.iter().any(|host| host.name == name.as_str()));
    let adopted: usize = adopted.iter().map(|(.., replicas)| replicas.len()).sum();
    [
        Vec::from_iter((old.policy != new.policy).then(|| "changed the policy".to_owned())),
        of_list("host", &old.hosts, &new.hosts, |host| &host.name),
        states.map(|(name, state)| format!("made host {name} {}", state.as_str())).collect(),
        of_list("tenant", &old.tenants, &new.tenants, |tenant| &tenant.name),
        of_list("group", &old.groups, &new.groups, |group| &group.name),
        of_list("rule", &old.rules, &new.rules, |rule| &rule.name),
        of_list("workload", &old.workloads, &new.workloads, |workload| &workload.name),
        Vec::from_iter((adopted > 0).then(|| format!("adopted {}", counted(adopted, "replica")))),
    ]
    .concat()
}
