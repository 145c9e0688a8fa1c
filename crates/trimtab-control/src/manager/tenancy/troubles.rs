//! What a plan leaves undone, for each tenant. The planner's own words may name anyone, so these give only its rules.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Plan, Unplaced, Violation};

use crate::Key;
use crate::manager::Trouble;
use crate::manager::planning::Verdict;
use crate::manager::reporting::MOST_LISTED;
use crate::manager::spec::Spec;
use crate::manager::status::counted;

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
        spec.owner(&unplaced.workload).into_iter().for_each(|tenant| tell(tenant, &|| lack(unplaced)));
    }
    for violation in &plan.violations {
        for (tenant, subject) in culprits(violation, spec) {
            tell(tenant, &|| Trouble::new("violation", format!("{}: {subject} breaks this rule", violation.rule)));
        }
    }
    all
}

fn lack(unplaced: &Unplaced) -> Trouble {
    let reasons = unplaced.reasons.iter().map(|it| format!("{} rules out {}", it.rule, counted(it.hosts, "host")));
    let reasons = Some(reasons.format("; ").to_string()).filter(|reasons| !reasons.is_empty());
    let (key, count) = (Key::new(&unplaced.workload, &unplaced.partition), counted(unplaced.count as usize, "replica"));
    Trouble::about(
        "unplaced",
        &key,
        format_args!("lacks {count} ({})", reasons.as_deref().unwrap_or("no host is open")),
    )
}

/// The tenants that a violation is of, each with a name of its own to call it by. A message starts with its subject.
fn culprits<'a>(violation: &Violation, spec: &'a Spec) -> Vec<(&'a str, &'a str)> {
    let names = |lead: &str, name: &str| {
        let rest = violation.message.strip_prefix(lead).and_then(|rest| rest.strip_prefix(name));
        rest.is_some_and(|rest| rest.starts_with([' ', '/']))
    };
    let culprit = |workload: &'a trimtab_core::Workload| {
        let tenant = workload.tenant.as_deref()?;
        let subject = match violation.rule.as_str() {
            "quota" => names("tenant ", tenant).then_some(tenant),
            "max_hosts" => names("the pool of ", tenant).then_some(tenant),
            "group" => workload.groups.iter().any(|group| names("group ", group)).then_some(workload.name.as_str()),
            _ => names("", &workload.name).then_some(workload.name.as_str()),
        };
        Some((tenant, subject?))
    };
    spec.cluster.workloads.iter().filter_map(culprit).unique().collect()
}
