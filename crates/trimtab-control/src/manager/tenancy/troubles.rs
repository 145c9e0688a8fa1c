//! What a plan leaves undone, for each tenant. The planner's own words may name anyone, so these give only its rules.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::text::counted;
use trimtab_core::{Plan, Reason, Unplaced, Violation, Workload};
use trimtab_status::Trouble;

use crate::Key;
use crate::manager::reporting::MOST_LISTED;
use crate::manager::spec::Spec;
use crate::manager::verdict::Verdict;

impl Verdict {
    pub(super) fn troubles_of(&self, tenant: &str) -> impl Iterator<Item = Trouble> {
        let has_failed = self.troubles.iter().any(|trouble| trouble.kind == "plan");
        let failure = has_failed.then(|| Trouble::new("plan", "no plan can be made; an admin can see why"));
        failure.into_iter().chain(self.by_tenant.get(tenant).cloned().unwrap_or_default())
    }
}

pub(in crate::manager) fn troubles_by_tenant(plan: &Plan, spec: &Spec) -> BTreeMap<String, Vec<Trouble>> {
    let mut all = BTreeMap::<String, Vec<Trouble>>::new();
    let mut tell = |tenant: &str, trouble: &dyn Fn() -> Trouble| {
        let troubles = all.entry(tenant.into()).or_default();
        troubles.extend((troubles.len() < MOST_LISTED).then(trouble));
    };
    for unplaced in &plan.unplaced {
        spec.owner(&unplaced.workload).into_iter().for_each(|tenant| tell(tenant, &|| lack(unplaced, tenant, spec)));
    }
    for violation in &plan.violations {
        for (tenant, subject) in responsible_tenants(violation, spec) {
            let rule = spec.rule_as_seen_by(tenant, &violation.rule);
            tell(tenant, &|| Trouble::new("violation", format!("{rule}: {subject} breaks this rule")));
        }
    }
    all
}

impl Spec {
    /// An admin's rule binds a tenant too, but its name may tell of another.
    pub(in crate::manager) fn rule_as_seen_by<'a>(&self, tenant: &str, name: &'a str) -> &'a str {
        let is_anothers =
            self.cluster.rules.iter().any(|rule| rule.name == name && rule.owner.as_deref() != Some(tenant));
        if is_anothers { "an admin's rule" } else { name }
    }
}

fn lack(unplaced: &Unplaced, tenant: &str, spec: &Spec) -> Trouble {
    let reason =
        |it: &Reason| format!("{} rules out {}", spec.rule_as_seen_by(tenant, &it.rule), counted(it.hosts, "host"));
    let reasons = unplaced.reasons.iter().map(reason);
    let reasons = Some(reasons.format("; ").to_string()).filter(|reasons| !reasons.is_empty());
    let (key, count) = (Key::new(&unplaced.workload, &unplaced.partition), counted(unplaced.count as usize, "replica"));
    Trouble::about(
        "unplaced",
        &key,
        format_args!("lacks {count} ({})", reasons.as_deref().unwrap_or("no host is open")),
    )
}

/// The tenants that a violation is about, each with the name of its own to call it by. A host alone is nobody's.
fn responsible_tenants<'a>(violation: &Violation, spec: &'a Spec) -> Vec<(&'a str, &'a str)> {
    let facts = violation.facts();
    let owned = |workload: &'a Workload| Some((workload.tenant.as_deref()?, workload.name.as_str()));
    if let Some(workload) = &facts.workload {
        return Vec::from_iter(spec.workload(workload).and_then(owned));
    }
    if let Some(group) = &facts.group {
        return spec.cluster.workloads.iter().filter(|it| it.groups.contains(group)).filter_map(owned).collect();
    }
    let rule = spec.cluster.rules.iter().find(|rule| rule.name == violation.rule);
    let owner = facts.tenant.as_ref().or(rule.and_then(|rule| rule.owner.as_ref()));
    let tenants = spec.cluster.tenants.iter().filter(|tenant| owner == Some(&tenant.name));
    tenants.map(|tenant| (tenant.name.as_str(), tenant.name.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use trimtab_core::Planner;

    use super::*;

    #[test]
    fn a_violation_goes_to_the_owner_of_its_subject_whatever_its_sentence_starts_with() {
        let file = "
hosts: [{name: h, capacity: {cpu: 1}, taints: [x]}]
tenants: [{name: a}, {name: a b, quota: {cpu: 1}}]
workloads:
  - {name: host, tenant: a, tolerate: [x]}
  - {name: vm, tenant: a b, resources: {cpu: 2}, annotations: {name: host}}
assignment: {host: {0: [h]}, vm: {0: [h]}}";
        let spec = Spec::read(file.into()).unwrap();
        let violations = Planner::new(spec.cluster.clone()).unwrap().check().violations;
        let told = violations.iter().map(|it| (it.rule.as_str(), responsible_tenants(it, &spec)));
        let expected = [("capacity", vec![]), ("quota", vec![("a b", "a b")]), ("taint", vec![("a b", "vm")])];
        assert_eq!(told.sorted().collect_vec(), expected);
    }
}
