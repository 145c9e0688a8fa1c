//! What a verdict of "safe" leaves open.

use std::collections::BTreeMap;

use trimtab_core::{Goal, Name, Plan, Summary};

use super::{amount, counted};

/// For a plan that leaves nothing unplaced or broken.
pub fn safe_headline(summary: &Summary) -> &'static str {
    match (summary.unchecked.is_empty(), summary.over_caps.is_empty()) {
        (true, true) => "Safe plan",
        (true, false) => "Safe plan, but over its cap",
        (false, _) => "Plan that is not fully checked",
    }
}

/// Each with a heading, and the rest of its sentence.
pub fn reservations(plan: &Plan) -> impl Iterator<Item = (String, String)> {
    let over_caps = plan.summary.over_caps.iter().map(|(cap, excess)| {
        (
            "Over the cap".into(),
            format!("repairs are never capped, and take the plan past `{cap}` by {}.", amount(excess)),
        )
    });
    unchecked(&plan.summary.unchecked).chain(over_caps)
}

/// The same for the facts that a cluster lacks.
pub fn unchecked(facts: &BTreeMap<Name, String>) -> impl Iterator<Item = (String, String)> {
    facts.iter().map(|(fact, reason)| (format!("Not checked for {fact}"), format!("{}.", reason.trim_end_matches('.'))))
}

/// Each soft rule that a plan leaves unmet, with its replicas.
pub fn broken_soft_rules(summary: &Summary) -> String {
    let rules =
        summary.unmet_wishes.iter().map(|(rule, &replicas)| format!("{rule}, for {}", counted(replicas, "replica")));
    rules.collect::<Vec<_>>().join("; ")
}

/// Why a plan stops short of its goal, to follow "Limited by".
pub fn survival_limit(lost: &Name, goal: Goal) -> String {
    let better = match goal {
        Goal::Balance => "more even",
        Goal::Pack => "tighter",
        _ => "cheaper",
    };
    format!("policy.survive: the {better} result that was found would not survive the loss of {lost}")
}
