use std::collections::BTreeMap;

use crate::{Name, Prices, Quantity, Resources, Spread};

/// What plans strive for, and how fast they may go.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Policy {
    /// What to aim for once the rules hold.
    pub goal: Goal,
    /// The resources to balance. By default, those in use (or else `replicas`), and `leaders`.
    pub balance: Option<Vec<Name>>,
    /// How far a host's utilisation may be from the mean, as a share of the mean.
    pub tolerance: f64,
    /// A label whose every value has a mean of its own.
    pub balance_within: Option<Name>,
    /// The resource whose amount a move costs. With `replicas`, every move costs 1.
    pub move_cost: Name,
    /// A cap on the moves made for soft rules and the goal.
    pub max_moves: Option<u64>,
    /// A cap on the cost of those moves.
    pub max_move_cost: Option<Quantity>,
    /// The share of each resource that may be used, exact to nine decimals. Above 1, an overcommit ratio.
    pub max_utilization: BTreeMap<Name, f64>,
    /// The resources of which a host that lists no capacity has no limit, as with `replicas`.
    pub unlimited: Vec<Name>,
    /// How many hosts to keep for replicas that lose theirs.
    pub spare_hosts: u32,
    /// How many copies may run at once.
    pub throttle: Throttle,
    /// The spread of workloads that state none.
    pub spread: Vec<Spread>,
    /// Labels, such as `host` or `zone`. Plans keep the cluster able to lose any one value of each, where they can.
    pub survive: Vec<Name>,
    /// The resources of which a replica that moves keeps its old room until the plan is over.
    pub transient: Vec<Name>,
    /// What the goal `cost` adds up.
    pub prices: Prices,
    /// Disruption budgets: for each, how many replicas may leave hosts that are up in one wave.
    pub budgets: BTreeMap<Name, u32>,
    /// Under the goal `fit`, a replica leaves only a host that is being emptied, and rules bind only what arrives.
    pub stay_put: bool,
    /// A partition with a replica on an offline host gets no new one until that host is back, or given up.
    pub wait_for_offline: bool,
    /// Labels that rules may name although no host has them.
    pub optional_labels: Vec<Name>,
    /// What the cluster's description lacks, so that no plan can vouch for it, each with how to supply it.
    pub unchecked: BTreeMap<Name, String>,
}

impl Policy {
    /// Whether a host that lists no capacity of a resource has no limit of it, rather than none of it.
    pub fn is_unlimited(&self, resource: &str) -> bool {
        matches!(resource, "replicas" | "leaders") || self.unlimited.iter().any(|name| name == resource)
    }

    /// How much of a capacity replicas may use, in thousandths.
    pub(crate) fn usable(&self, resource: &str, capacity: Quantity, overhead: &Resources) -> i128 {
        let ceiling = self.max_utilization.get(resource).copied().unwrap_or(1.0);
        (capacity.times(ceiling).0 - overhead.get(resource).unwrap_or_default().0).max(0)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            goal: Goal::Balance,
            balance: None,
            tolerance: 0.05,
            balance_within: None,
            move_cost: "replicas".into(),
            max_moves: None,
            max_move_cost: None,
            max_utilization: BTreeMap::new(),
            unlimited: Vec::new(),
            spare_hosts: 0,
            throttle: Throttle::default(),
            spread: Vec::new(),
            survive: Vec::new(),
            transient: Vec::new(),
            prices: Prices::default(),
            budgets: BTreeMap::new(),
            stay_put: false,
            wait_for_offline: false,
            optional_labels: Vec::new(),
            unchecked: BTreeMap::new(),
        }
    }
}

/// What to aim for once the rules hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Goal {
    /// Every host within tolerance of the mean utilisation.
    #[default]
    Balance,
    /// The lowest total cost of hosts in use.
    Pack,
    /// No move for the goal's sake; each new replica on its best-ranked host.
    Fit,
    /// The lowest sum of the policy's prices, those of moves included.
    Cost,
}

impl Goal {
    /// Every goal.
    pub const ALL: &[Self] = &[Self::Balance, Self::Pack, Self::Fit, Self::Cost];

    /// The word for it in a cluster file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Balance => "balance",
            Self::Pack => "pack",
            Self::Fit => "fit",
            Self::Cost => "cost",
        }
    }
}

/// How many copies may run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Throttle {
    /// The most that one host takes part in, in plus out.
    pub per_host: u32,
    /// The most in one wave.
    pub per_wave: Option<u32>,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { per_host: 4, per_wave: None }
    }
}
