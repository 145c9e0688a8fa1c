//! What a plan leaves undone, for each tenant. The planner's own words may name anyone, so these give only its rules.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Plan, Unplaced, Workload};

use super::subject_of;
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
        for (tenant, subject) in culprits(&violation.rule, &violation.message, spec) {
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
fn culprits<'a>(rule: &str, message: &'a str, spec: &'a Spec) -> Vec<(&'a str, &'a str)> {
    let cluster = &spec.cluster;
    let after = |lead: &str| message.strip_prefix(lead).unwrap_or_default();
    let tenant = |text| subject_of(text, |name| cluster.tenants.iter().any(|it| it.name == name)).map(|it| (it, it));
    let owned = |workload: &'a Workload| Some((workload.tenant.as_deref()?, workload.name.as_str()));
    match rule {
        "quota" => Vec::from_iter(tenant(after("tenant "))),
        "max_hosts" => Vec::from_iter(tenant(after("the pool of "))),
        "group" => {
            let group = subject_of(after("group "), |name| cluster.groups.iter().any(|it| it.name == name));
            let members = cluster.workloads.iter().filter(|it| it.groups.iter().any(|it| Some(it.as_str()) == group));
            members.filter_map(owned).collect()
        }
        // The subject of these is a host.
        "capacity" => Vec::new(),
        "isolation" if after("host ").contains(" runs ") => Vec::new(),
        _ => {
            let name = subject_of(message, |name| spec.workload(name).is_some());
            Vec::from_iter(name.and_then(|name| owned(spec.workload(name)?)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_violation_goes_to_the_owner_of_its_subject_alone() {
        let file = "
tenants: [{name: a}, {name: a b}]
workloads: [{name: web, tenant: a}, {name: host, tenant: a}, {name: web/api, tenant: a b}, {name: web v2}]";
        let spec = Spec::read(file.into()).unwrap();
        for (rule, message, expected) in [
            ("barred", "web/0 keeps failing on h", Some(("a", "web"))),
            ("barred", "web/api/0 keeps failing on h", Some(("a b", "web/api"))),
            ("barred", "web v2/0 keeps failing on h", None),
            ("quota", "tenant a b uses 2 of cpu", Some(("a b", "a b"))),
            ("capacity", "host h uses 2 of cpu", None),
            ("isolation", "host h runs x and y", None),
        ] {
            assert_eq!(culprits(rule, message, &spec), Vec::from_iter(expected), "{message}");
        }
    }
}
