use std::collections::BTreeMap;

use crate::{Name, Quantity, Resources};

/// Labels, each with the values that match it.
pub type Selector = BTreeMap<Name, Vec<Name>>;

/// A topic, service or virtual machine: partitions, each with replicas on distinct hosts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Workload {
    /// Unique among workloads.
    pub name: Name,
    /// Its owner.
    pub tenant: Option<Name>,
    /// What [rules](crate::Rule) choose it by. A label may have several values.
    pub labels: BTreeMap<Name, Vec<Name>>,
    /// Its partitions.
    pub partitions: Partitions,
    /// How many replicas each partition wants. 0 deletes the workload.
    pub replicas: u32,
    /// What each replica uses.
    pub resources: Resources,
    /// Over how many of a host's devices each replica splits what it takes from them.
    pub devices: u32,
    /// Whether the first active replica in a partition's list leads it.
    pub leader: bool,
    /// What a leader uses on top.
    pub leader_resources: Resources,
    /// Partitions that differ from the rest.
    pub overrides: BTreeMap<Name, Override>,
    /// Every label here must match.
    pub require: Selector,
    /// No label here may match.
    pub avoid: Selector,
    /// Labels that should match, where possible.
    pub prefer: Selector,
    /// The taints that it accepts.
    pub tolerate: Vec<Name>,
    /// How its replicas spread. `None` takes the policy's.
    pub spread: Option<Vec<Spread>>,
    /// The groups that it belongs to.
    pub groups: Vec<Name>,
    /// The workloads that each of its replicas needs nearby.
    pub depends_on: Vec<Dependency>,
    /// What moving one replica costs, in place of its amount of the policy's `move_cost` resource.
    pub move_cost: Option<Quantity>,
    /// Runs alone on exactly so many hosts.
    pub isolated_hosts: Option<u32>,
    /// When room is short, the higher wins.
    pub priority: i64,
    /// Nothing is lost when a replica is, so it may be restarted or evicted.
    pub stateless: bool,
    /// It restarts elsewhere when its host is down, but is never evicted.
    pub shared_storage: bool,
    /// Its replicas never move.
    pub pinned: bool,
    /// A move stops it for a while, so it moves only for a hard rule.
    pub restarts_to_move: bool,
    /// Why none of its replicas can start on any host.
    pub blocked: Option<String>,
    /// Why its replicas can leave only a host that is down.
    pub undrainable: Option<String>,
    /// Those of the policy's budgets that its moves count against.
    pub budgets: Vec<Name>,
    /// Each replica takes one of its host's addresses.
    pub needs_address: bool,
    /// The live replicas that an outage must leave. By default `replicas - 1`, and at least `min_in_sync`.
    pub min_active: Option<u32>,
    /// The replicas that must be in sync, the leader included, for a manager to tell the leader that it may write.
    pub min_in_sync: u32,
    /// Free text that changes no plan. `name` is what people call it.
    pub annotations: BTreeMap<Name, String>,
}

impl Workload {
    /// One partition of one replica that uses nothing.
    pub fn new(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            tenant: None,
            labels: BTreeMap::new(),
            partitions: Partitions::Count(1),
            replicas: 1,
            resources: Resources::default(),
            devices: 1,
            leader: false,
            leader_resources: Resources::default(),
            overrides: BTreeMap::new(),
            require: Selector::new(),
            avoid: Selector::new(),
            prefer: Selector::new(),
            tolerate: Vec::new(),
            spread: None,
            groups: Vec::new(),
            depends_on: Vec::new(),
            move_cost: None,
            isolated_hosts: None,
            priority: 0,
            stateless: false,
            shared_storage: false,
            pinned: false,
            restarts_to_move: false,
            blocked: None,
            undrainable: None,
            budgets: Vec::new(),
            needs_address: false,
            min_active: None,
            min_in_sync: 1,
            annotations: BTreeMap::new(),
        }
    }

    /// The workload with so many partitions, named from `0`.
    #[must_use]
    pub fn with_partitions(mut self, count: u64) -> Self {
        self.partitions = Partitions::Count(count);
        self
    }

    /// The workload with so many replicas of each partition.
    #[must_use]
    pub fn with_replicas(mut self, count: u32) -> Self {
        self.replicas = count;
        self
    }

    /// The workload with each replica using so much of a resource.
    #[must_use]
    pub fn with_resource(mut self, resource: impl Into<Name>, amount: impl Into<Quantity>) -> Self {
        self.resources.set(resource, amount);
        self
    }

    /// The workload with one more value of a label.
    #[must_use]
    pub fn with_label(mut self, label: impl Into<Name>, value: impl Into<Name>) -> Self {
        self.labels.entry(label.into()).or_default().push(value.into());
        self
    }

    /// What the leader of one partition uses on top.
    pub fn leader_resources_of<'a>(&'a self, partition: &str) -> impl Iterator<Item = (&'a Name, Quantity)> + use<'a> {
        let own = self.overrides.get(partition).map(|own| &own.leader_resources);
        let usual = self.leader_resources.iter().filter(move |(name, _)| own.is_none_or(|own| own.get(name).is_none()));
        usual.chain(own.into_iter().flat_map(Resources::iter))
    }

    /// The workload with one more spread.
    #[must_use]
    pub fn with_spread(mut self, spread: Spread) -> Self {
        self.spread.get_or_insert_default().push(spread);
        self
    }
}

/// The partitions of a workload.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Partitions {
    /// So many, named from `0`.
    Count(u64),
    /// These, by name.
    Named(Vec<Name>),
}

impl Partitions {
    /// How many there are.
    pub fn count(&self) -> u64 {
        match self {
            Self::Count(count) => *count,
            Self::Named(names) => names.len() as u64,
        }
    }

    /// Their names.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        (0..self.count()).map(move |index| match self {
            Self::Count(_) => Name::of_number(index),
            Self::Named(names) => names[index as usize].clone(),
        })
    }
}

/// How one partition differs from the rest of its workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Override {
    /// Merged over the workload's, key by key.
    pub resources: Resources,
    /// Merged over the workload's, key by key.
    pub leader_resources: Resources,
    /// Replaces the workload's.
    pub replicas: Option<u32>,
    /// Replaces the workload's.
    pub pinned: Option<bool>,
    /// Replaces the workload's.
    pub move_cost: Option<Quantity>,
    /// It has had data, and no copy with all of it is left. It is not made anew empty.
    pub lost: bool,
}

/// A hard rule: each replica has one of another workload in its domain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Dependency {
    /// The workload that is needed.
    pub workload: Name,
    /// The label whose values are the domains.
    pub by: Name,
}

impl Dependency {
    /// A need for a workload under the same value of a label.
    pub fn new(workload: impl Into<Name>, by: impl Into<Name>) -> Self {
        Self { workload: workload.into(), by: by.into() }
    }
}

/// How replicas spread over the values of a label, its domains. With neither `max` nor `min_domains`, evenly.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Spread {
    /// The label.
    pub by: Name,
    /// Which replicas are counted together.
    pub of: Scope,
    /// At most so many in one domain.
    pub max: Option<u32>,
    /// In at least so many domains.
    pub min_domains: Option<u32>,
    /// For an even spread, how many more a domain may hold than one that could take another.
    pub skew: u32,
    /// For an even spread of a workload, the domains among which the emptiest is sought.
    pub among: Domains,
    /// For an even spread of a workload: with fewer domains than this, the emptiest counts as holding none.
    pub expected_domains: Option<u32>,
    /// Whether it is a soft rule, which gives way where it must.
    pub soft: bool,
}

impl Spread {
    /// A hard, even spread of each partition over a label.
    pub fn by(label: impl Into<Name>) -> Self {
        let (of, among) = Default::default();
        Self { by: label.into(), of, max: None, min_domains: None, skew: 1, among, expected_domains: None, soft: false }
    }

    /// Whether it evens out all of a workload's replicas.
    pub(crate) fn evens_workload(&self) -> bool {
        self.of == Scope::Workload && self.max.is_none() && self.min_domains.is_none()
    }
}

/// The domains that an even [`Spread`] compares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Domains {
    /// Those with a host that could take a replica.
    #[default]
    Able,
    /// Those with a host that `require` and `avoid` allow, whatever its state and its taints.
    Selected,
    /// Every value of the label.
    All,
}

impl Domains {
    /// Every choice.
    pub const ALL: &[Self] = &[Self::Able, Self::Selected, Self::All];

    /// The word for it in a cluster file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Able => "able",
            Self::Selected => "selected",
            Self::All => "all",
        }
    }
}

/// Which replicas a [`Spread`] counts together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// Those of each partition.
    #[default]
    Partition,
    /// All of the workload's.
    Workload,
}

/// Workloads whose replicas keep apart, or together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Group {
    /// Unique among groups.
    pub name: Name,
    /// The label whose values are the domains.
    pub by: Name,
    /// At most so many replicas in one domain, unless `together`.
    pub max: u32,
    /// All replicas in one domain.
    pub together: bool,
    /// With `together` on one host: its replicas move in one wave, even if the throttle allows fewer.
    pub at_once: bool,
    /// Whether it is a soft rule, which gives way where it must.
    pub soft: bool,
}

impl Group {
    /// A hard group with at most one replica on a host.
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), by: "host".into(), max: 1, together: false, at_once: false, soft: false }
    }
}

/// An owner of workloads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Tenant {
    /// Unique among tenants.
    pub name: Name,
    /// Gives it a private pool of at most so many hosts.
    pub max_hosts: Option<u32>,
    /// The most that its active replicas may use.
    pub quota: Resources,
}

impl Tenant {
    /// A tenant with no limits.
    pub fn new(name: impl Into<Name>) -> Self {
        Self { name: name.into(), max_hosts: None, quota: Resources::default() }
    }
}
