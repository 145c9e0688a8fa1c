//! Typed changes to a planner's cluster.

use crate::{Assignment, Cluster, Group, Host, HostState, Invalid, Mistake, Name, Policy, Rule, Tenant, Workload};

/// A change to the cluster of a [`Planner`](crate::Planner).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Change {
    /// Puts a host in another state.
    SetHostState(Name, HostState),
    /// Adds a host, or replaces the one of its name.
    PutHost(Box<Host>),
    /// Removes a host, which must hold no replica.
    RemoveHost(Name),
    /// Adds a workload, or replaces the one of its name.
    PutWorkload(Box<Workload>),
    /// Forgets a workload and where its replicas are. To have a plan drop them, give it 0 replicas instead.
    RemoveWorkload(Name),
    /// Adds a tenant, or replaces the one of its name.
    PutTenant(Tenant),
    /// Adds a group, or replaces the one of its name.
    PutGroup(Group),
    /// Adds a rule, last in rank, or replaces the one of its name.
    PutRule(Box<Rule>),
    /// Removes a rule.
    RemoveRule(Name),
    /// Replaces the policy.
    SetPolicy(Box<Policy>),
    /// Replaces the assignment of each workload that this one lists, such as a plan's once it has run.
    Assign(Assignment),
}

impl Change {
    pub(super) fn apply_to(self, cluster: &mut Cluster) -> Result<(), Invalid> {
        match self {
            Self::SetHostState(name, state) => {
                let index = position(&cluster.hosts, "host", &name, |host| &host.name)?;
                cluster.hosts[index].state = state;
            }
            Self::PutHost(host) => put(&mut cluster.hosts, *host, |host| &host.name),
            Self::RemoveHost(name) => {
                _ = cluster.hosts.remove(position(&cluster.hosts, "host", &name, |host| &host.name)?)
            }
            Self::PutWorkload(workload) => put(&mut cluster.workloads, *workload, |workload| &workload.name),
            Self::RemoveWorkload(name) => {
                cluster.workloads.remove(position(&cluster.workloads, "workload", &name, |workload| &workload.name)?);
                cluster.assignment.remove_workload(&name);
            }
            Self::PutTenant(tenant) => put(&mut cluster.tenants, tenant, |tenant| &tenant.name),
            Self::PutGroup(group) => put(&mut cluster.groups, group, |group| &group.name),
            Self::PutRule(rule) => put(&mut cluster.rules, *rule, |rule| &rule.name),
            Self::RemoveRule(name) => {
                _ = cluster.rules.remove(position(&cluster.rules, "rule", &name, |rule| &rule.name)?)
            }
            Self::SetPolicy(policy) => cluster.policy = *policy,
            Self::Assign(assignment) => cluster.assignment.merge(assignment),
        }
        Ok(())
    }
}

fn put<T>(list: &mut Vec<T>, entry: T, name: fn(&T) -> &Name) {
    match list.iter_mut().find(|known| name(known) == name(&entry)) {
        Some(known) => *known = entry,
        None => list.push(entry),
    }
}

fn position<T>(list: &[T], kind: &str, wanted: &Name, name: fn(&T) -> &Name) -> Result<usize, Invalid> {
    list.iter().position(|entry| name(entry) == wanted).ok_or_else(|| {
        let (path, message) = (vec![format!("{kind}s").into(), wanted.clone()], format!("there is no {kind} {wanted}"));
        Invalid { mistakes: vec![Mistake { path, message, suggestion: None }] }
    })
}
