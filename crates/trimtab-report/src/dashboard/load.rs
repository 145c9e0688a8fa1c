//! How full each live host is, and its condition.

use std::cmp::Reverse;

use itertools::Itertools;
use trimtab_core::Quantity;
use trimtab_status::HostStatus;

use crate::condition::Condition;
use crate::wording::{amount, roughly};

pub struct Load<'a> {
    pub host: &'a HostStatus,
    pub condition: Condition,
    /// The share in use of its fullest resource, if it has any.
    pub fullness: Option<f64>,
}

/// Of one resource, on one host or several.
#[derive(Clone, Copy)]
pub struct Usage {
    used: f64,
    capacity: f64,
}

impl<'a> Load<'a> {
    pub fn new(host: &'a HostStatus) -> Self {
        let usages = || host.capacity.keys().filter_map(|resource| Usage::of(host, resource));
        let condition = match (host.state.as_str(), host.replicas) {
            ("down", _) => Condition::Down,
            ("offline", _) => Condition::Offline,
            ("draining" | "retiring", 1..) => Condition::Stranded,
            _ if usages().any(Usage::is_over) => Condition::OverLimit,
            ("cordoned", 1..) => Condition::Cordoned,
            ("draining" | "retiring" | "cordoned", 0) => Condition::Closed,
            (_, 0) => Condition::Empty,
            _ => Condition::InUse,
        };
        Self { host, condition, fullness: usages().map(Usage::share).reduce(f64::max) }
    }

    pub fn is_away(&self) -> bool {
        self.condition <= Condition::Offline
    }
}

impl Usage {
    /// `None` if the host has none of the resource.
    pub fn of(host: &HostStatus, resource: &str) -> Option<Self> {
        let capacity = *host.capacity.get(resource).filter(|&&capacity| capacity > 0.0)?;
        Some(Self { used: host.used.get(resource).copied().unwrap_or(0.0), capacity })
    }

    /// Of several hosts taken as one. Those that are down count for nothing.
    pub fn joint(loads: &[&Load], resource: &str) -> Option<Self> {
        let standing = loads.iter().filter(|load| load.condition != Condition::Down);
        let usages = standing.filter_map(|load| Self::of(load.host, resource));
        usages.reduce(|sum, it| Self { used: sum.used + it.used, capacity: sum.capacity + it.capacity })
    }

    pub fn share(self) -> f64 {
        self.used / self.capacity
    }

    /// A sum of decimals may pass a capacity that it only fills, by a rounding error.
    pub fn is_over(self) -> bool {
        self.share() > 1.0 + 1e-9
    }

    /// `3.5 of 8`.
    pub fn words(self) -> String {
        let quantity = |units: f64| Quantity::saturating_from_thousandths((units * 1e3).round() as u128);
        let used = if self.is_over() { quantity(self.used) } else { roughly(quantity(self.used)) };
        format!("{} of {}", amount(used), amount(quantity(self.capacity)))
    }
}

/// The resources that these hosts have, by name. Of too many, those are kept that some host is fullest of.
pub fn resources<'a>(loads: &[&Load<'a>], most: usize) -> Vec<&'a str> {
    let shares = loads.iter().flat_map(|load| {
        let host = load.host;
        host.capacity.keys().filter_map(move |it| Some((it.as_str(), (Usage::of(host, it)?.share() * 100.0) as u64)))
    });
    let fullest = shares.into_grouping_map().max().into_iter().map(|(resource, percent)| (Reverse(percent), resource));
    fullest.k_smallest(most).map(|(_, resource)| resource).sorted().collect()
}
