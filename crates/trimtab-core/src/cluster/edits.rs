//! The changes behind the what-ifs. Each is refused, with the cluster unchanged, if it names what the cluster lacks.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Cluster, DeviceState, Host, HostState, Resources};
use crate::suggest::suggestion;
use crate::{Invalid, Name, Quantity};

/// What is wrong, and what would put it right.
type Refusal = (String, Option<String>);

impl Cluster {
    /// The hosts that a selector names: a host's name, or `label=value`. To match none is a mistake.
    pub fn select(&self, selector: &str) -> Result<Vec<Name>, Invalid> {
        let selected = select(self, selector).map_err(about(selector))?;
        Ok(selected.into_iter().map(|index| self.hosts[index].name.clone()).sorted().collect())
    }

    /// Marks the [selected](Self::select) hosts as draining. One that is down stays down, since its data is gone.
    ///
    /// `HOST:DEVICE` selects one device, here and in [`fail`](Self::fail).
    pub fn drain(&mut self, selector: &str) -> Result<(), Invalid> {
        close(self, selector, DeviceState::Draining).map_err(about(selector))
    }

    /// Marks the [selected](Self::select) hosts as down.
    pub fn fail(&mut self, selector: &str) -> Result<(), Invalid> {
        close(self, selector, DeviceState::Down).map_err(about(selector))
    }

    /// Adds empty, active copies of a host, under the first names of `new-1`, `new-2`, … that no host has.
    ///
    /// The copies have `labels` in place of its own. A resource's name sets that capacity, and `cost` sets the cost.
    pub fn add_hosts(&mut self, count: usize, like: &str, labels: &BTreeMap<Name, Name>) -> Result<(), Invalid> {
        add_hosts(self, count, like, labels).map_err(about(like))
    }

    /// Drains a host into another, wherever the rules allow. Nothing else then moves, except to repair.
    pub fn replace_host(&mut self, old: &Name, new: &Name) -> Result<(), Invalid> {
        replace(self, old, new).map_err(about(old))
    }

    /// Multiplies what every replica uses of a resource.
    pub fn scale(&mut self, resource: &str, factor: f64) -> Result<(), Invalid> {
        scale(self, resource, factor).map_err(about(resource))
    }
}

fn about(subject: &str) -> impl Fn(Refusal) -> Invalid {
    move |(message, suggestion)| Invalid::of(subject, message, suggestion)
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

/// The host and the device that `HOST:DEVICE` names. Either name may have a colon of its own.
fn device(cluster: &Cluster, selector: &str) -> Option<Result<(usize, usize), Refusal>> {
    let halves = selector.match_indices(':').map(|(at, _)| (&selector[..at], &selector[at + 1..]));
    let on_hosts = halves.filter_map(|(name, device)| Some((host(cluster, name).ok()?, device)));
    let found = on_hosts.map(|(index, device)| {
        let Host { name, devices, .. } = &cluster.hosts[index];
        let names = || devices.iter().map(|device| &device.name);
        let unknown = || (format!("the host {name} has no device {device}"), suggestion(device, names()));
        Ok((index, names().position(|known| known == device).ok_or_else(unknown)?))
    });
    found.min_by_key(Result::is_err).filter(|_| host(cluster, selector).is_err())
}

fn close(cluster: &mut Cluster, selector: &str, state: DeviceState) -> Result<(), Refusal> {
    if let Some((host, device)) = device(cluster, selector).transpose()? {
        let device = &mut cluster.hosts[host].devices[device];
        device.state = device.state.max(state);
        return Ok(());
    }
    for index in select(cluster, selector)? {
        let host = &mut cluster.hosts[index];
        if host.state != HostState::Down {
            host.state = state.into();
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
    pattern.devices.iter_mut().for_each(|device| device.state = DeviceState::Active);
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
    let amount =
        || value.parse::<Quantity>().map_err(|cause| (format!("can't use `{value}` for {key}: {cause}"), None));
    let is_label =
        labels().contains(key) || cluster.absent_labels().contains(key) || cluster.policy.optional_labels.contains(key);
    if !is_label && (cluster.listed_resources().contains(key) || matches!(key.as_str(), "replicas" | "leaders")) {
        let (amount, before) = (amount()?, pattern.capacity_of(key).unwrap_or_default());
        pattern.set_capacity(key, amount);
        if let Some(largest) = pattern.largest_replica.get(key).filter(|_| before > Quantity::ZERO) {
            pattern.largest_replica.set(key, largest.times(amount.to_f64() / before.to_f64()).min(Quantity::MAX));
        }
    } else if !is_label && key == "cost" {
        pattern.cost = amount()?;
    } else if let Some(nearest) =
        suggestion(key, labels().chain(cluster.listed_resources()).unique()).filter(|_| !is_label)
    {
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
    if let Some((_, other)) = cluster.replacements.iter().find(|(known, other)| known == old && other != new) {
        return Err((format!("{old} is already replaced by {other}"), None));
    }
    cluster.replacements.push((old.clone(), new.clone()));
    close(cluster, old, DeviceState::Draining)
}

fn scale(cluster: &mut Cluster, resource: &str, factor: f64) -> Result<(), Refusal> {
    const LARGEST_FACTOR: f64 = 1e6;
    let listed = || cluster.listed_resources();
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
        workload.overrides.values_mut().flat_map(|own| [&mut own.resources, &mut own.leader_resources]).for_each(scale);
    }
    cluster.assignment.replicas_mut().filter_map(|replica| replica.resources.as_mut()).for_each(scale);
    Ok(())
}
