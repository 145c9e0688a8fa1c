//! What is unplaced or broken.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Name, Unplaced, Violation};

use super::page::{BAD, Page, Text};
use super::words::{counted, number};

const MOST_GROUPS: usize = 6;
const MOST_PARTITIONS: usize = 4;
const MOST_VIOLATIONS_OF_A_RULE: usize = 5;

/// `2 replicas are missing, but no hard rule is broken`.
pub fn overview(unplaced: &[Unplaced], violations: &[Violation]) -> String {
    let replicas = match missing(unplaced) {
        0 => "every replica is placed".into(),
        1 => "1 replica is missing".into(),
        count => format!("{} replicas are missing", number(count)),
    };
    let rules = match violations.len() {
        0 => "no hard rule is broken".into(),
        1 => "a hard rule is broken in 1 place".into(),
        count => format!("hard rules are broken in {} places", number(count)),
    };
    let joint = if unplaced.is_empty() == violations.is_empty() { "and" } else { "but" };
    format!("{replicas}, {joint} {rules}")
}

pub fn sections(page: &mut Page, unplaced: &[Unplaced], violations: &[Violation]) {
    if !unplaced.is_empty() {
        page.heading("Unplaced");
        list_unplaced(page, unplaced);
    }
    if !violations.is_empty() {
        page.heading("Broken");
        list_violations(page, violations);
    }
}

fn missing<'a>(unplaced: impl IntoIterator<Item = &'a Unplaced>) -> usize {
    unplaced.into_iter().map(|partition| partition.count as usize).sum()
}

/// Partitions that the same rules keep out make one group, and its first speaks for it.
fn list_unplaced(page: &mut Page, unplaced: &[Unplaced]) {
    let mut groups = BTreeMap::<Vec<&Name>, Vec<&Unplaced>>::new();
    for partition in unplaced {
        let rules = partition.reasons.iter().map(|reason| &reason.rule).sorted();
        groups.entry(rules.collect()).or_default().push(partition);
    }
    let groups = groups.into_values().sorted_by_key(|group| Reverse(group.len())).collect_vec();
    for group in groups.iter().take(MOST_GROUPS) {
        let name = |it: &&Unplaced| format!("{}/{}", it.workload, it.partition);
        let names = group.iter().take(MOST_PARTITIONS).map(name).join(", ");
        let rest = match group.len().saturating_sub(MOST_PARTITIONS) {
            0 => String::new(),
            hidden => format!(" and {}", counted(hidden, "other partition")),
        };
        let replicas = counted(missing(group.iter().copied()), "replica");
        let example = if group.len() > 1 && !group[0].reasons.is_empty() { ". For the first:" } else { "" };
        page.line(Text::plain("  ") + Text::styled(BAD, replicas) + format!(" of {names}{rest}{example}"));
        page.table(group[0].reasons.iter().map(|reason| {
            let hosts =
                if reason.hosts > 0 { format!("rules out {}", counted(reason.hosts, "host")) } else { String::new() };
            [format!("  {}", reason.rule), hosts, reason.message.clone()].map(Text::from)
        }));
    }
    page.more(missing(groups.iter().skip(MOST_GROUPS).flatten().copied()));
}

fn list_violations(page: &mut Page, violations: &[Violation]) {
    let by_rule = violations.iter().into_group_map_by(|violation| &violation.rule);
    page.table(by_rule.iter().sorted_by_key(|&(&rule, _)| rule).flat_map(|(rule, violations)| {
        let shown = violations.iter().take(MOST_VIOLATIONS_OF_A_RULE).map(|violation| violation.message.clone());
        let hidden = violations.len().saturating_sub(MOST_VIOLATIONS_OF_A_RULE);
        let lines = shown.chain((hidden > 0).then(|| format!("… and {} more", number(hidden))));
        lines.map(move |line| [Text::styled(BAD, rule), line.into()])
    }));
}
