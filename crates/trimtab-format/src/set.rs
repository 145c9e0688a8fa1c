//! `--set PATH=VALUE`: one field, amended as a later file would amend it.

use std::fmt::Write;

use itertools::Itertools;
use trimtab_core::{
    Assignment, Cluster, Device, Group, Host, Mistake, Name, Override, Policy, Rule, Spread, Tenant, Workload,
};

use crate::cluster_file::amend_host;
use crate::document::Node;
use crate::error::Diagnostic;
use crate::schema::{Record, Value, suggest};
use crate::{Error, Source};

const SECTIONS: &[&str] = &["policy", "hosts", "tenants", "groups", "rules", "workloads", "assignment"];

/// `typed` is what errors call it.
pub(crate) fn apply(cluster: &mut Cluster, pieces: &[Name], value: &str, typed: &str) -> Result<(), Error> {
    let refuse = |message: &str, help: Option<&str>| Diagnostic::of_field(&[typed], message, help);
    if pieces.is_empty() || value.trim().is_empty() || value.contains(['\n', '\r']) {
        return Err(refuse("expected PATH=VALUE", Some("as in `policy.tolerance=0.1`; `null` removes a field")).into());
    }
    let pieces = pieces.iter().map(Name::to_string).collect_vec();
    let path = resolve(cluster, &pieces).map_err(|(message, help)| refuse(&message, help.as_deref()))?;

    // The value goes where a file would have it, so that a mistake in it is reported with its whole path.
    let mut text = String::new();
    for (depth, key) in path.iter().enumerate() {
        let _ = write!(text, "\n{:depth$}\"{}\":", "", key.replace('\\', "\\\\").replace('"', "\\\""));
    }
    let source = Source::new("--set", format!("{text} {value}\n"))?;
    let unreadable = |_| refuse("the value is not YAML", Some("write a list as `[a, b]`, and a map as `{key: value}`"));
    let document = source.document().map_err(unreadable)?;
    let node_at = |depth: usize| path.iter().take(depth).try_fold(document.root(), |node, key| node.get(key));
    amend(cluster, &path, node_at).ok_or_else(|| refuse("the cluster has nothing at this path", None))?;
    document.check().map_err(|error| error.of_flag("--set"))
}

type Refusal = (String, Option<String>);

/// Joins the pieces that are one name with dots in it.
fn resolve(cluster: &Cluster, pieces: &[String]) -> Result<Vec<String>, Refusal> {
    let (section, rest) = (pieces[0].as_str(), &pieces[1..]);
    let workloads = || cluster.workloads.iter().map(|workload| &workload.name).collect();
    let (names, keys): (Vec<&Name>, _) = match section {
        "policy" => return Ok([&pieces[..1], &field(rest)].concat()),
        "hosts" => (cluster.hosts.iter().map(|host| &host.name).collect(), Host::KEYS),
        "tenants" => (cluster.tenants.iter().map(|tenant| &tenant.name).collect(), Tenant::KEYS),
        "groups" => (cluster.groups.iter().map(|group| &group.name).collect(), Group::KEYS),
        "rules" => (cluster.rules.iter().map(|rule| &rule.name).collect(), Rule::KEYS),
        "workloads" | "assignment" => (workloads(), Workload::KEYS),
        _ => return Err((format!("unknown key `{section}`"), Some(suggest(section, SECTIONS)))),
    };
    let is_key = |piece: &String| keys.contains(&piece.as_str());
    let meant = |length: usize| -> Vec<&Name> {
        let typed = rest[..length].join(".");
        match section {
            "workloads" | "assignment" => cluster.workloads_called(&typed).into_iter().map(|it| &it.name).collect(),
            _ => names.iter().copied().filter(|name| **name == *typed).collect(),
        }
    };
    let fitting = (1..=rest.len()).filter(|&length| !meant(length).is_empty());
    let Some(length) = fitting.max_by_key(|&length| (rest.get(length).is_some_and(is_key), length)) else {
        let typed = rest[..rest.iter().skip(1).position(is_key).map_or(rest.len().min(1), |at| at + 1)].join(".");
        let nearest = Mistake::nearest(&typed, names.iter().map(|name| name.as_str()));
        return Err((format!("`{section}` has no `{typed}`"), nearest.map(|name| format!("did you mean `{name}`?"))));
    };
    let (meant, (typed, rest)) = (meant(length), rest.split_at(length));
    if meant.iter().any(|name| *name != meant[0]) {
        let help = format!("say {}", meant.iter().join(" or "));
        return Err((format!("several workloads are called `{}`", typed.join(".")), Some(help)));
    }
    let field = if section == "assignment" { joined(rest) } else { field(rest) };
    Ok([vec![section.into(), meant[0].to_string()], field].concat())
}

/// A key, and what is under it. A resource or a label takes all the rest of the path.
fn field(pieces: &[String]) -> Vec<String> {
    let Some((key, rest)) = pieces.split_first() else { return Vec::new() };
    let below = match key.as_str() {
        "spread" => rest.to_vec(),
        "overrides" | "devices" => {
            let keys = if key == "devices" { Device::KEYS } else { Override::KEYS };
            let key = rest.iter().skip(1).position(|piece| keys.contains(&piece.as_str()));
            let (entry, rest) = rest.split_at(key.map_or(rest.len(), |at| at + 1));
            [joined(entry), field(rest)].concat()
        }
        _ => joined(rest),
    };
    [vec![key.clone()], below].concat()
}

fn joined(pieces: &[String]) -> Vec<String> {
    if pieces.is_empty() { Vec::new() } else { vec![pieces.join(".")] }
}

/// `node_at` gives the part of the document that so many keys of the path lead to.
fn amend<'a>(cluster: &mut Cluster, path: &[String], node_at: impl Fn(usize) -> Option<Node<'a>>) -> Option<()> {
    fn named<'a, E>(list: &'a mut [E], name: &str, name_of: fn(&E) -> &Name) -> Option<&'a mut E> {
        list.iter_mut().find(|entry| name_of(entry) == name)
    }
    fn nth<'a>(spread: &'a mut [Spread], index: &str) -> Option<&'a mut Spread> {
        spread.get_mut(index.parse::<usize>().ok()?)
    }
    match *path.iter().map(String::as_str).collect::<Vec<_>>() {
        ["policy", "spread", index, ..] => nth(&mut cluster.policy.spread, index)?.amend(node_at(3)?),
        ["policy", ..] => Policy::amend(&mut cluster.policy, node_at(1)?),
        ["hosts", name, "devices", device, ..] => {
            let host = named(&mut cluster.hosts, name, |host| &host.name)?;
            named(&mut host.devices, device, |device| &device.name)?.amend(node_at(4)?);
        }
        ["hosts", name, ..] => amend_host(named(&mut cluster.hosts, name, |host| &host.name)?, node_at(2)?),
        ["tenants", name, ..] => named(&mut cluster.tenants, name, |tenant| &tenant.name)?.amend(node_at(2)?),
        ["groups", name, ..] => named(&mut cluster.groups, name, |group| &group.name)?.amend(node_at(2)?),
        ["rules", name] if node_at(2)?.is_removal() => cluster.rules.retain(|rule| rule.name != name),
        ["rules", name, ..] => named(&mut cluster.rules, name, |rule| &rule.name)?.amend(node_at(2)?),
        ["workloads", name, "spread", index, ..] => {
            let workload = named(&mut cluster.workloads, name, |workload| &workload.name)?;
            nth(workload.spread.get_or_insert_with(|| cluster.policy.spread.clone()), index)?.amend(node_at(4)?);
        }
        ["workloads", name, ..] => named(&mut cluster.workloads, name, |workload| &workload.name)?.amend(node_at(2)?),
        ["assignment", workload, partition] => {
            let listed = Assignment::read(node_at(1)?)?;
            cluster.assignment.set(workload, partition, listed.get(workload, partition).iter().cloned());
        }
        _ => cluster.assignment.amend(node_at(1)?),
    }
    Some(())
}
