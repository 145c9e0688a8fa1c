use std::collections::BTreeMap;

use crate::Name;
use crate::text::quoted;

/// A change to a cluster that is only supposed, for one question.
///
/// This is data. `trimtab_format::what_if` applies it, and writes it as a flag of the command line.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum WhatIf {
    /// The hosts of a selector are [draining](crate::Cluster::drain).
    Drain(String),
    /// The hosts of a selector are [down](crate::Cluster::fail).
    Fail(String),
    /// Empty copies of a host [arrive](crate::Cluster::add_hosts).
    AddHosts {
        /// How many.
        count: usize,
        /// The host to copy.
        like: Name,
        /// The labels and capacities that the copies have in place of its own.
        #[serde(default)]
        labels: BTreeMap<Name, Name>,
    },
    /// One host is [replaced](crate::Cluster::replace_host) by another.
    Replace {
        /// The host that goes.
        old: Name,
        /// The host that takes over.
        new: Name,
    },
    /// Every replica uses [more or less](crate::Cluster::scale) of a resource.
    Scale {
        /// The resource.
        resource: Name,
        /// What each amount is multiplied by.
        factor: f64,
    },
    /// A field of the cluster file has another value.
    Set {
        /// The keys that lead to it. An entry of a list goes by its name: `["tenants", "shop", "max_hosts"]`.
        path: Vec<Name>,
        /// The value, in YAML. `null` removes the field.
        value: String,
    },
    /// A plan may make no more than so many optional moves.
    MaxMoves(u64),
}

impl WhatIf {
    /// Gives a field a value, written in YAML.
    pub fn set(path: &[&str], value: impl ToString) -> Self {
        Self::Set { path: path.iter().map(|&key| key.into()).collect(), value: value.to_string() }
    }

    /// Gives a field a list of names.
    pub(crate) fn set_list(path: &[&str], names: &[Name]) -> Self {
        Self::set(path, format!("[{}]", names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(",")))
    }
}
