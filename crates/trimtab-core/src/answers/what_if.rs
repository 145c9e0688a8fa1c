//! Pretending that a cluster is otherwise.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::{Cluster, Host, HostState, Invalid, Mistake, Name, Quantity, Resources, Setting};

/// A pretence about a cluster. Each is one what-if flag of the command line.
///
/// ```
/// use trimtab_core::{Cluster, Host, WhatIf};
///
/// let mut cluster = Cluster::new([Host::new("a1").with_label("zone", "a")], []);
/// let more = WhatIf::AddHosts { count: 2, like: "a1".into(), labels: [("zone".into(), "b".into())].into() };
/// more.apply(&mut cluster)?;
/// assert_eq!(cluster.hosts[2].name, "new-2");
/// assert_eq!(more.flags(), ["--add-hosts", "2,like=a1,zone=b"]);
/// # Ok::<(), trimtab_core::Invalid>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum WhatIf {
    /// The hosts of a [selector](Cluster::select) are draining. One that is down stays down: its data is gone.
    Drain(String),
    /// The hosts of a [selector](Cluster::select) are down.
    Fail(String),
    /// Empty, active copies of a host arrive, under the first names of `new-1`, `new-2`, … that no host has.
    AddHosts {
        /// How many.
        count: usize,
        /// The host to copy.
        like: Name,
        /// Labels that the copies have in place of its own. A resource's name sets that capacity, and `cost` the cost.
        labels: BTreeMap<Name, Name>,
    },
    /// A host is draining, and its replicas go to another wherever the rules allow. Nothing else moves, but to repair.
    Replace {
        /// The host that goes.
        old: Name,
        /// The host that takes over.
        new: Name,
    },
    /// Every replica uses more of a resource, or less.
    Scale {
        /// The resource.
        resource: Name,
        /// What each amount is multiplied by.
        factor: f64,
    },
    /// A field is otherwise.
    Set(Setting),
}

/// Why a pretence can't be made, and what would put it right.
type Refusal = (String, Option<String>);

impl WhatIf {
    /// Changes the cluster, unless it names what the cluster lacks. A [`Planner`](crate::Planner) validates the result.
    pub fn apply(&self, cluster: &mut Cluster) -> Result<(), Invalid> {
        let applied = match self {
            Self::Drain(selector) => close(cluster, selector, HostState::Draining),
            Self::Fail(selector) => close(cluster, selector, HostState::Down),
            Self::AddHosts { count, like, labels } => add_hosts(cluster, *count, like, labels),
            Self::Replace { old, new } => replace(cluster, old, new),
            Self::Scale { resource, factor } => scale(cluster, resource, *factor),
            Self::Set(setting) if setting.apply(cluster) => Ok(()),
            Self::Set(_) => Err(("the cluster has no entry of that name".into(), None)),
        };
        applied.map_err(|refusal| invalid(&self.flags().join(" "), refusal))
    }

    /// The flag that says the same, and its value.
    pub fn flags(&self) -> [String; 2] {
        let (flag, value) = match self {
            Self::Drain(selector) => ("--drain", selector.clone()),
            Self::Fail(selector) => ("--fail", selector.clone()),
            Self::AddHosts { count, like, labels } => {
                let labels = labels.iter().map(|(label, value)| format!(",{label}={value}")).join("");
                ("--add-hosts", format!("{count},like={like}{labels}"))
            }
            Self::Replace { old, new } => ("--replace", format!("{old}={new}")),
            Self::Scale { resource, factor } => ("--scale", format!("{resource}={factor}")),
            Self::Set(setting) => ("--set", setting.to_string()),
        };
        [flag.into(), value]
    }
}

impl Cluster {
    /// The hosts that a selector names: a host's name, or `label=value`. To match none is a mistake.
    pub fn select(&self, selector: &str) -> Result<Vec<Name>, Invalid> {
        let selected = select(self, selector).map_err(|refusal| invalid(selector, refusal))?;
        Ok(selected.into_iter().map(|index| self.hosts[index].name.clone()).sorted().collect())
    }
}

fn invalid(subject: &str, (message, suggestion): Refusal) -> Invalid {
    Invalid { mistakes: vec![Mistake { path: vec![subject.into()], message, suggestion }] }
}

/// `did you mean …?`, if a known name is close.
pub(super) fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a Name>) -> Option<String> {
    Mistake::nearest(typed, known.into_iter().map(Name::as_str)).map(|nearest| format!("did you mean `{nearest}`?"))
}

fn host(cluster: &Cluster, name: &str) -> Result<usize, Refusal> {
    let names = || cluster.hosts.iter().map(|host| &host.name);
    names()
        .position(|known| known == name)
        .ok_or_else(|| (format!("there is no host {name}"), suggestion(name, names())))
}

fn select(cluster: &Cluster, selector: &str) -> Result<Vec<usize>, Refusal> {
    let (label, value) = match (host(cluster, selector), selector.split_once('=')) {
        (Err(_), Some(term)) => term,
        (by_name, _) => return by_name.map(|index| vec![index]),
    };
    let values = || cluster.hosts.iter().map(|host| host.label(label));
    let selected = values().positions(|known| known.is_some_and(|known| known == value)).collect_vec();
    if !selected.is_empty() {
        Ok(selected)
    } else if values().flatten().next().is_some() {
        Err((format!("no host has {label}={value}"), suggestion(value, values().flatten())))
    } else {
        let labels = cluster.hosts.iter().flat_map(|host| host.labels.keys());
        Err((format!("no host has the label {label}"), suggestion(label, labels)))
    }
}

fn close(cluster: &mut Cluster, selector: &str, state: HostState) -> Result<(), Refusal> {
    for index in select(cluster, selector)? {
        let host = &mut cluster.hosts[index];
        if host.state != HostState::Down {
            host.state = state;
        }
    }
    Ok(())
}

fn add_hosts(cluster: &mut Cluster, count: usize, like: &str, labels: &BTreeMap<Name, Name>) -> Result<(), Refusal> {
    let mut pattern = cluster.hosts[host(cluster, like)?].clone();
    if count > Cluster::MAX_HOSTS.saturating_sub(cluster.hosts.len()) {
        return Err((format!("this is past the limit of {} hosts", Cluster::MAX_HOSTS), None));
    }
    pattern.state = HostState::Active;
    labels.iter().try_for_each(|(key, value)| alter(&mut pattern, cluster, key, value))?;
    let taken: FxHashSet<Name> = cluster.hosts.iter().map(|host| host.name.clone()).collect();
    let names = (1..).map(|number: usize| Name::from(format!("new-{number}"))).filter(|name| !taken.contains(name));
    cluster.hosts.extend(names.take(count).map(|name| {
        let addresses = (1..=pattern.addresses.len()).map(|number| format!("{name}-address-{number}").into());
        Host { addresses: addresses.collect(), name, ..pattern.clone() }
    }));
    Ok(())
}

/// Gives the pattern for new hosts a capacity, a cost or a label.
fn alter(pattern: &mut Host, cluster: &Cluster, key: &Name, value: &Name) -> Result<(), Refusal> {
    let labels = || cluster.hosts.iter().flat_map(|host| host.labels.keys());
    let resources = || cluster.hosts.iter().flat_map(|host| host.capacity.iter()).map(|(name, _)| name);
    let amount =
        || value.parse::<Quantity>().map_err(|cause| (format!("can't use `{value}` for {key}: {cause}"), None));
    let is_label =
        labels().contains(key) || cluster.absent_labels().contains(key) || cluster.policy.optional_labels.contains(key);
    if !is_label && (resources().contains(key) || matches!(key.as_str(), "replicas" | "leaders")) {
        let (amount, before) = (amount()?, pattern.capacity.get(key).unwrap_or_default());
        pattern.capacity.set(key, amount);
        if let Some(largest) = pattern.largest_replica.get(key).filter(|_| before > Quantity::ZERO) {
            pattern.largest_replica.set(key, largest.times(amount.to_f64() / before.to_f64()).min(Quantity::MAX));
        }
    } else if !is_label && key == "cost" {
        pattern.cost = amount()?;
    } else if let Some(nearest) = suggestion(key, labels().chain(resources()).unique()).filter(|_| !is_label) {
        return Err((format!("no host has a label or a resource called {key}"), Some(nearest)));
    } else {
        pattern.labels.insert(key.clone(), value.clone());
    }
    Ok(())
}

fn replace(cluster: &mut Cluster, old: &Name, new: &Name) -> Result<(), Refusal> {
    host(cluster, old)?;
    let state = cluster.hosts[host(cluster, new)?].state;
    if old == new {
        return Err(("a host can't replace itself".into(), None));
    }
    if !state.is_open() {
        return Err((format!("{new} is {}, so it takes no replica", state.as_str()), None));
    }
    if let Some((_, heir)) = cluster.replacements.iter().find(|(known, heir)| known == old && heir != new) {
        return Err((format!("{old} is already replaced by {heir}"), None));
    }
    cluster.replacements.push((old.clone(), new.clone()));
    close(cluster, old, HostState::Draining)
}

fn scale(cluster: &mut Cluster, resource: &str, factor: f64) -> Result<(), Refusal> {
    const LARGEST_FACTOR: f64 = 1e6;
    let listed = || cluster.hosts.iter().flat_map(|host| host.capacity.iter()).map(|(name, _)| name);
    if matches!(resource, "replicas" | "leaders") {
        return Err((format!("{resource} is a count, which can't be scaled"), None));
    }
    if !listed().any(|name| name == resource) {
        return Err((format!("no host has the resource {resource}"), suggestion(resource, listed())));
    }
    if !(0.0..=LARGEST_FACTOR).contains(&factor) {
        return Err((format!("a factor is from 0 to {LARGEST_FACTOR}"), None));
    }
    let scale = |resources: &mut Resources| {
        if let Some(amount) = resources.get(resource) {
            resources.set(resource, amount.times(factor).min(Quantity::MAX));
        }
    };
    for workload in &mut cluster.workloads {
        scale(&mut workload.resources);
        scale(&mut workload.leader_resources);
        workload.overrides.values_mut().for_each(|own| scale(&mut own.resources));
    }
    cluster.assignment.replicas_mut().filter_map(|replica| replica.resources.as_mut()).for_each(scale);
    Ok(())
}
