//! What a tenant's files may not do: change anything but its own workloads and rules, or give one a higher priority.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use trimtab_core::{Cluster, HostState, Name, Override, Partitions, Rule, Workload};
use trimtab_format::{Error, Source};

use crate::manager::guards::declared_replicas;
use crate::manager::host::HostName;
use crate::manager::refusal::Refusal;
use crate::manager::spec::Spec;
use crate::manager::state_copy::StateCopy;

const COUNT_BY_ANY_LABEL: &str = "make a rule of a label that not every host has";
const USE_ANY_NAME: &str = "use `.` or `..` as a name, or one with a `/` or a control character";
/// A tenant may declare so many replicas, or its quota of them if that is more.
const MOST_DECLARED: u64 = 100_000;

/// Each rule costs every plan some time.
const MOST_RULES: usize = 100;

/// The keys that lead to a field, and why the tenant may not set it so.
type Objection = (Vec<Name>, String);

/// Compares what a tenant's files make of its `view` with that view. To repeat what is there already is no change.
pub(super) fn check(
    tenant: &str,
    whole: &StateCopy,
    view: &Spec,
    wanted: &Cluster,
    states: &[(HostName, HostState)],
    files: &[Source],
) -> Result<(), Refusal> {
    let sections = [
        ("policy", wanted.policy != view.cluster.policy),
        ("hosts", wanted.hosts != view.cluster.hosts || !states.is_empty()),
        ("tenants", wanted.tenants != view.cluster.tenants),
        ("groups", wanted.groups != view.cluster.groups),
    ];
    let sections = sections.into_iter().filter(|&(_, is_changed)| is_changed);
    let sections = sections.map(|(section, _)| (vec![section.into()], "only an admin may change this".into()));
    let orphaned = whole.orphans.iter().map(|(_, key)| key.workload()).collect();
    let rights = Rights { tenant, whole: &whole.spec, view, orphaned };
    let changed = wanted.workloads.iter().filter(|&workload| view.workload(&workload.name) != Some(workload));
    let objections = sections.chain(changed.flat_map(|workload| rights.objections_to(workload)));
    let rules = wanted.rules.iter().filter(|rule| !view.cluster.rules.contains(rule));
    let objections = objections.chain(rules.filter_map(|rule| rights.objection_to_rule(rule)));
    let objections =
        objections.chain(rights.objection_to_rule_count(wanted)).chain(rights.objection_to_size(wanted)).collect_vec();
    if objections.is_empty() {
        Ok(())
    } else {
        Err(Refusal::Forbidden(Error::of_fields(objections, files).to_string()))
    }
}

struct Rights<'a> {
    tenant: &'a str,
    whole: &'a Spec,
    view: &'a Spec,
    /// The workloads of replicas that nobody has declared. To declare them is to adopt them.
    orphaned: FxHashSet<&'a str>,
}

/// Whether a hook can use it as the name of a file.
fn is_plain(name: &str) -> bool {
    !matches!(name, "." | "..") && !name.contains(|it: char| it == '/' || it.is_control())
}

fn partition_names(workload: &Workload) -> &[Name] {
    if let Partitions::Named(names) = &workload.partitions { names } else { &[] }
}

impl Rights<'_> {
    fn objection_to_size(&self, wanted: &Cluster) -> Option<Objection> {
        let quota = self.view.cluster.tenants.first().and_then(|own| own.quota.get("replicas"));
        let most = MOST_DECLARED.max(quota.map_or(0, |quota| quota.to_f64() as u64));
        let count = declared_replicas(wanted);
        let message =
            format!("this makes {count} replicas, and you may declare {most}; a `quota` of replicas raises that");
        (count > most.max(declared_replicas(&self.view.cluster))).then(|| (vec!["workloads".into()], message))
    }

    fn objection_to_rule_count(&self, wanted: &Cluster) -> Option<Objection> {
        let count = wanted.rules.len();
        let message = format!("this makes {count} rules, and you may have {MOST_RULES}; amend one that is disabled");
        (count > MOST_RULES.max(self.view.cluster.rules.len())).then(|| (vec!["rules".into()], message))
    }

    fn objection_to_rule(&self, new: &Rule) -> Option<Objection> {
        let (tenant, is_own) = (self.tenant, |rule: &Rule| rule.owner.as_deref() == Some(self.tenant));
        let (key, message) = match self.whole.cluster.rules.iter().find(|stored| stored.name == new.name) {
            Some(stored) if !is_own(stored) => ("name", "this name is taken; choose another".into()),
            _ if !is_own(new) => ("owner", format!("this token is for rules with `owner: {tenant}`")),
            _ if new.pinned => ("pinned", "only an admin may pin replicas".into()),
            _ if !new.soft && new.has_domains() && !self.may_count_by(&new.by) => {
                ("by", format!("only an admin may {COUNT_BY_ANY_LABEL}"))
            }
            _ => return None,
        };
        Some((vec!["rules".into(), new.name.clone(), key.into()], message))
    }

    /// Whether a change of labels would take a workload out of an admin's rule, or into one that pins it.
    fn evades_a_rule(&self, old: &Workload, new: &Workload) -> bool {
        if old.labels == new.labels {
            return false;
        }
        let mut unchanged = new.clone();
        unchanged.labels.clone_from(&old.labels);
        let mut rules = self.whole.cluster.rules.iter().filter(|rule| rule.owner.is_none() && !rule.disabled);
        rules.any(|rule| match (rule.sets_of(&unchanged), rule.sets_of(new)) {
            (Some(before), Some(after)) => !before.iter().all(|set| after.contains(set)),
            (before, after) => before.is_some() || (rule.pinned && after.is_some()),
        })
    }

    fn objections_to(&self, new: &Workload) -> Vec<Objection> {
        let at = |key: &str, message: String| (vec!["workloads".into(), new.name.clone(), key.into()], message);
        let (tenant, old) = (self.tenant, self.view.workload(&new.name));
        if old.is_none() && (self.whole.workload(&new.name).is_some() || self.orphaned.contains(new.name.as_str())) {
            return vec![at("name", "this name is taken; choose another".into())];
        }
        if new.tenant.as_deref() != Some(tenant) {
            return vec![at("tenant", format!("this token is for workloads with `tenant: {tenant}`"))];
        }
        let ordinary = Workload::new("");
        let old = old.unwrap_or(&ordinary);
        let is_granted = |taint| self.view.cluster.workloads.iter().any(|own| own.tolerate.contains(taint));
        let holds_tighter = |(partition, new): (&Name, &Override)| {
            let was = old.overrides.get(partition).cloned().unwrap_or_default();
            (new.pinned == Some(true) && !was.pinned.unwrap_or(old.pinned)) || new.move_cost > was.move_cost
        };
        let is_pinned = |workload: &Workload, partition| {
            workload.overrides.get(partition).and_then(|own| own.pinned).unwrap_or(workload.pinned)
        };
        let repins = old.overrides.keys().any(|partition| is_pinned(new, partition) && !is_pinned(old, partition));
        let mut regrouped =
            old.groups.iter().chain(&new.groups).filter(|it| old.groups.contains(it) != new.groups.contains(it));
        let mut spreads = new.spread.iter().flatten().filter(|spread| !spread.soft);
        let had: FxHashSet<_> = partition_names(old).iter().collect();
        let claims = [
            ("name", new.name != old.name && !is_plain(&new.name), USE_ANY_NAME),
            ("partitions", !partition_names(new).iter().all(|it| is_plain(it) || had.contains(it)), USE_ANY_NAME),
            ("spread", !spreads.all(|spread| self.may_count_by(&spread.by)), COUNT_BY_ANY_LABEL),
            ("depends_on", !new.depends_on.iter().all(|need| self.may_count_by(&need.by)), COUNT_BY_ANY_LABEL),
            (
                "labels",
                self.evades_a_rule(old, new),
                "set labels that exempt a workload from an admin's rule, or pin it",
            ),
            ("priority", new.priority > old.priority, "raise a priority"),
            ("isolated_hosts", new.isolated_hosts > old.isolated_hosts, "give a workload hosts of its own"),
            ("tolerate", !new.tolerate.iter().all(is_granted), "let a tenant tolerate a taint"),
            ("pinned", new.pinned && !old.pinned, "pin replicas"),
            ("move_cost", new.move_cost > old.move_cost, "make replicas dearer to move"),
            ("budgets", new.budgets != old.budgets, "change who is under a disruption budget"),
            (
                "overrides",
                repins || new.overrides.iter().any(holds_tighter),
                "pin replicas, or make them dearer to move",
            ),
            (
                "groups",
                regrouped.any(|group| !self.has_to_itself(group)),
                "change who is in a group that isn't yours alone",
            ),
        ];
        let raised = claims.into_iter().filter(|&(_, is_raised, _)| is_raised);
        raised.map(|(key, _, deed)| at(key, format!("only an admin may {deed}"))).collect()
    }

    /// A host that lacks the label of anyone's hard rule takes nobody's replicas. So it must be one that hosts have,
    /// those that are away too, or one that is in use already.
    fn may_count_by(&self, label: &Name) -> bool {
        let Cluster { hosts, workloads, policy, .. } = &self.view.cluster;
        let mut spreads = workloads.iter().flat_map(|own| own.spread.iter().flatten()).chain(&policy.spread);
        label == "host"
            || (!hosts.is_empty() && hosts.iter().all(|host| host.label(label).is_some()))
            || spreads.any(|spread| !spread.soft && spread.by == *label)
            || workloads.iter().flat_map(|own| &own.depends_on).any(|need| need.by == *label)
    }

    /// A group that doesn't exist gets the same answer as another's.
    fn has_to_itself(&self, group: &Name) -> bool {
        let members = self.whole.cluster.workloads.iter().filter(|workload| workload.groups.contains(group));
        members.map(|workload| workload.tenant.as_deref()).all_equal_value() == Ok(Some(self.tenant))
    }
}
