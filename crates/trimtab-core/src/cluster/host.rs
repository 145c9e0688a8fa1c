use std::collections::BTreeMap;

use crate::{Device, Name, Quantity, Resources, Selector};

/// A machine, broker or node that replicas run on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Host {
    /// Unique among hosts.
    pub name: Name,
    /// What it has. It has none of an unlisted resource, unless the policy says that it is unlimited.
    pub capacity: Resources,
    /// Its log dirs, storage pools or GPU cards. A replica takes the resources that these list from one of them.
    pub devices: Vec<Device>,
    /// What it uses beside its replicas, which is no room for them.
    pub overhead: Resources,
    /// The most of a resource that one replica may use if it is to arrive here.
    pub largest_replica: Resources,
    /// Under the goal `cost`, how much of each resource it may use before that has a price.
    pub target: Resources,
    /// Its zone, rack, kind of disk and so on.
    pub labels: BTreeMap<Name, Name>,
    /// Whether it takes replicas, and what becomes of those it has.
    pub state: HostState,
    /// What a workload must tolerate to run here.
    pub taints: Vec<Name>,
    /// The only tenant that may run here.
    pub reserved_for: Option<Name>,
    /// The price of keeping it in use.
    pub cost: Quantity,
    /// It has another job, such as running a control plane, so no answer offers to remove it.
    pub permanent: bool,
    /// For replicas that need an address of their own.
    pub addresses: Vec<Name>,
    /// Free text that the planner ignores.
    pub annotations: BTreeMap<Name, String>,
}

impl Host {
    /// An active host with no capacity listed.
    pub fn new(name: impl Into<Name>) -> Self {
        Self {
            name: name.into(),
            capacity: Resources::default(),
            devices: Vec::new(),
            overhead: Resources::default(),
            largest_replica: Resources::default(),
            target: Resources::default(),
            labels: BTreeMap::new(),
            state: HostState::Active,
            taints: Vec::new(),
            reserved_for: None,
            cost: Quantity::ONE,
            permanent: false,
            addresses: Vec::new(),
            annotations: BTreeMap::new(),
        }
    }

    /// The host with so much of a resource.
    #[must_use]
    pub fn with_capacity(mut self, resource: impl Into<Name>, amount: impl Into<Quantity>) -> Self {
        self.set_capacity(&resource.into(), amount.into());
        self
    }

    /// The host with a label.
    #[must_use]
    pub fn with_label(mut self, label: impl Into<Name>, value: impl Into<Name>) -> Self {
        self.labels.insert(label.into(), value.into());
        self
    }

    /// The host in another state.
    #[must_use]
    pub fn with_state(mut self, state: HostState) -> Self {
        self.state = state;
        self
    }

    /// The value of a label. The label `host` is the host's name.
    pub fn label(&self, label: &str) -> Option<&Name> {
        if label == "host" { Some(&self.name) } else { self.labels.get(label) }
    }

    /// Whether every label of `require` matches, and none of `avoid` does.
    pub(crate) fn is_selected(&self, require: &Selector, avoid: &Selector) -> bool {
        let matches = |(label, values): (&Name, &Vec<Name>)| self.label(label).is_some_and(|it| values.contains(it));
        require.iter().all(matches) && !avoid.iter().any(matches)
    }
}

/// Where a host is in its life. The first three are the open states, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum HostState {
    /// In service.
    #[default]
    Active,
    /// Set up and waiting for work.
    Ready,
    /// Ordered, and usable by a plan.
    Provisioned,
    /// Takes no replica, and keeps those it has.
    Cordoned,
    /// Its replicas leave where there is room.
    Retiring,
    /// Its replicas must leave.
    Draining,
    /// Briefly away: its replicas stay, and leadership moves off.
    Offline,
    /// Lost, with its replicas.
    Down,
}

impl HostState {
    /// Every state.
    pub const ALL: &[Self] = &[
        Self::Active,
        Self::Ready,
        Self::Provisioned,
        Self::Cordoned,
        Self::Retiring,
        Self::Draining,
        Self::Offline,
        Self::Down,
    ];

    /// The word for it in a cluster file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Ready => "ready",
            Self::Provisioned => "provisioned",
            Self::Cordoned => "cordoned",
            Self::Retiring => "retiring",
            Self::Draining => "draining",
            Self::Offline => "offline",
            Self::Down => "down",
        }
    }

    /// Whether replicas may arrive.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Active | Self::Ready | Self::Provisioned)
    }

    /// Whether the host can't be reached.
    pub fn is_away(self) -> bool {
        matches!(self, Self::Offline | Self::Down)
    }

    pub(crate) fn is_being_emptied(self) -> bool {
        self.must_empty() || self == Self::Retiring
    }

    /// Whether its replicas must leave.
    pub fn must_empty(self) -> bool {
        matches!(self, Self::Draining | Self::Down)
    }
}
