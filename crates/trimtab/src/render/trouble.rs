//! What is unplaced or broken.

use itertools::Itertools;
use trimtab_core::{Titles, Unplaced, Violation};

use super::page::{BAD, Page, Text};
pub use super::words::trouble_overview as overview;
use super::words::{by_obstacles, counted, missing, number};

const MOST_GROUPS: usize = 6;
const MOST_PARTITIONS: usize = 4;
const MOST_VIOLATIONS_OF_A_RULE: usize = 5;

pub fn sections(page: &mut Page, unplaced: &[Unplaced], violations: &[Violation], titles: &Titles) {
    if !unplaced.is_empty() {
        page.heading("Unplaced");
        list_unplaced(page, unplaced, titles);
    }
    if !violations.is_empty() {
        page.heading("Broken");
        list_violations(page, violations);
    }
}

/// The first partition of a group speaks for it.
fn list_unplaced(page: &mut Page, unplaced: &[Unplaced], titles: &Titles) {
    let groups = by_obstacles(unplaced);
    for group in groups.iter().take(MOST_GROUPS) {
        let name = |it: &&Unplaced| titles.partition(&it.workload, &it.partition);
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
            [format!("  {}", reason.rule), hosts, reason.objection.to_string()].map(Text::from)
        }));
    }
    page.more(missing(groups.iter().skip(MOST_GROUPS).flatten().copied()));
}

fn list_violations(page: &mut Page, violations: &[Violation]) {
    let by_rule = violations.iter().into_group_map_by(|violation| &violation.rule);
    page.table(by_rule.iter().sorted_by_key(|&(&rule, _)| rule).flat_map(|(rule, violations)| {
        let shown = violations.iter().take(MOST_VIOLATIONS_OF_A_RULE).map(|violation| violation.to_string());
        let hidden = violations.len().saturating_sub(MOST_VIOLATIONS_OF_A_RULE);
        let lines = shown.chain((hidden > 0).then(|| format!("… and {} more", number(hidden))));
        lines.map(move |line| [Text::styled(BAD, rule), line.into()])
    }));
}
