//! One field of a cluster, made otherwise.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use crate::{Cluster, Group, Host, Name, Policy, Quantity, Tenant, Workload};

/// Returns false if the cluster lacks the entry that it is about.
type Edit = dyn Fn(&mut Cluster) -> bool + Send + Sync;

/// A new value for one field of a cluster. It displays as the `PATH=VALUE` of `--set`.
#[derive(Clone)]
pub struct Setting {
    text: String,
    edit: Arc<Edit>,
}

/// What a cluster lists by name.
pub(crate) trait Entry {
    const LIST: &str;

    fn find<'a>(cluster: &'a mut Cluster, name: &Name) -> Option<&'a mut Self>;
}

macro_rules! entries {
    ($($type:ty: $list:ident),*) => {$(
        impl Entry for $type {
            const LIST: &str = stringify!($list);

            fn find<'a>(cluster: &'a mut Cluster, name: &Name) -> Option<&'a mut Self> {
                cluster.$list.iter_mut().find(|entry| entry.name == *name)
            }
        }
    )*};
}

entries!(Host: hosts, Tenant: tenants, Group: groups, Workload: workloads);

impl Setting {
    /// The most hosts in a tenant's pool.
    pub fn max_hosts(tenant: &str, hosts: u32) -> Self {
        Self::of(tenant, &["max_hosts"], hosts, move |tenant: &mut Tenant| tenant.max_hosts = Some(hosts))
    }

    /// A tenant's quota of a resource.
    pub fn quota(tenant: &str, resource: &str, amount: Quantity) -> Self {
        let name = Name::from(resource);
        Self::of(tenant, &["quota", resource], spelt(amount), move |tenant: &mut Tenant| {
            tenant.quota.set(&name, amount);
        })
    }

    /// The share of a resource that hosts may use.
    pub fn max_utilization(resource: &str, share: f64) -> Self {
        let name = Name::from(resource);
        Self::of_policy(&["max_utilization", resource], share, move |policy| {
            policy.max_utilization.insert(name.clone(), share);
        })
    }

    /// How many replicas a disruption budget lets leave in one wave.
    pub fn budget(name: &str, count: u32) -> Self {
        let key = Name::from(name);
        Self::of_policy(&["budgets", name], count, move |policy| _ = policy.budgets.insert(key.clone(), count))
    }

    /// How many hosts are kept for replicas that lose theirs.
    pub fn spare_hosts(count: u32) -> Self {
        Self::of_policy(&["spare_hosts"], count, move |policy| policy.spare_hosts = count)
    }

    /// How many replicas each partition of a workload wants.
    pub fn replicas(workload: &str, count: u32) -> Self {
        Self::of(workload, &["replicas"], count, move |workload: &mut Workload| workload.replicas = count)
    }

    /// How much of a resource each replica of a workload uses.
    pub fn resource(workload: &str, resource: &str, amount: Quantity) -> Self {
        let name = Name::from(resource);
        Self::of(workload, &["resources", resource], spelt(amount), move |workload: &mut Workload| {
            workload.resources.set(&name, amount);
        })
    }

    /// Any field of a host, tenant, group or workload. `edit` does what a file with `value`, in YAML, at `keys` does.
    pub(crate) fn of<E: Entry>(
        name: &str,
        keys: &[&str],
        value: impl fmt::Display,
        edit: impl Fn(&mut E) + Send + Sync + 'static,
    ) -> Self {
        let (text, name) = (text(&[&[E::LIST, name], keys].concat(), value), Name::from(name));
        Self { text, edit: Arc::new(move |cluster| E::find(cluster, &name).map(&edit).is_some()) }
    }

    /// The same for the policy.
    pub(crate) fn of_policy(
        keys: &[&str],
        value: impl fmt::Display,
        edit: impl Fn(&mut Policy) + Send + Sync + 'static,
    ) -> Self {
        let edit = move |cluster: &mut Cluster| {
            edit(&mut cluster.policy);
            true
        };
        Self { text: text(&[&["policy"], keys].concat(), value), edit: Arc::new(edit) }
    }

    pub(super) fn apply(&self, cluster: &mut Cluster) -> bool {
        (self.edit)(cluster)
    }
}

fn text(path: &[&str], value: impl fmt::Display) -> String {
    format!("{}={value}", path.iter().map(|key| quoted(key)).format("."))
}

/// A name as a key of a path, or as text in YAML.
pub(crate) fn quoted(name: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || matches!(character, '-' | '_' | '/');
    if name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain) && !name.eq_ignore_ascii_case("null") {
        name.into()
    } else {
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
    }
}

/// An exact amount, in binary units if it is a whole number of them.
pub(crate) fn spelt(amount: Quantity) -> String {
    let units = [("Ti", 40), ("Gi", 30), ("Mi", 20)].map(|(unit, power)| (unit, Quantity::from(1 << power).0));
    match units.iter().find(|&&(_, size)| amount.0 >= size && amount.0 % size == 0) {
        Some((unit, size)) => format!("{}{unit}", amount.0 / size),
        None => amount.to_string(),
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Setting").field(&self.text).finish()
    }
}

impl PartialEq for Setting {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
