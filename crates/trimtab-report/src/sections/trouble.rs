//! What the plan leaves unplaced or broken, and why.

use std::cmp::Reverse;

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_core::{Titles, Unplaced, Violation};

use crate::charts::meter;
use crate::page::Section;
use crate::parts::{Fold, IN_THE_PLAN, Text, Tone, left_out, messages, title, trouble_card};
use crate::wording::{by_obstacles, counted, missing};

const MOST_GROUPS: usize = 8;
const MOST_PARTITIONS: usize = 6;
const MOST_RULES: usize = 12;
const BREACHES: Fold = Fold { in_sight: 4, most: 40, noun: "place", hint: IN_THE_PLAN };

pub fn unplaced(unplaced: &[Unplaced], titles: &Titles) -> Option<Section> {
    let groups = by_obstacles(unplaced);
    let body = html! {
        @for group in groups.iter().take(MOST_GROUPS) { (obstacles(group, titles)) }
        (left_out(unplaced.len(), groups.iter().take(MOST_GROUPS).map(Vec::len).sum(), "partition", IN_THE_PLAN))
    };
    let caption = "Replicas with nowhere to go, grouped by the rules in their way.".into();
    (!groups.is_empty()).then_some(Section { id: "unplaced", title: "Unplaced", caption, body })
}

/// The first partition of a group speaks for it.
fn obstacles(group: &[&Unplaced], titles: &Titles) -> Markup {
    let name = |it: &Unplaced| title(titles, &it.workload, &it.partition);
    let reasons = &group[0].reasons;
    let most_hosts = reasons.iter().map(|reason| reason.hosts).fold(0, usize::max);
    let body = html! {
        p.names {
            @for partition in group.iter().take(MOST_PARTITIONS) { (name(partition)) " " }
            @if group.len() > MOST_PARTITIONS { "and " (counted(group.len() - MOST_PARTITIONS, "other partition")) }
        }
        table.reasons {
            tr { th { "Rule" } th colspan="2" { "Rules out" } th { "Nearest miss for " (name(group[0])) } }
            @for reason in reasons.iter().take(MOST_RULES) {
                tr {
                    td { b { (Text::name(&reason.rule)) } }
                    td.number { @if reason.hosts > 0 { (counted(reason.hosts, "host")) } }
                    td.drawn { (meter(reason.hosts, most_hosts)) }
                    td { (Text::message(&reason.objection.to_string())) }
                }
            }
        }
        (left_out(reasons.len(), MOST_RULES, "rule", IN_THE_PLAN))
    };
    trouble_card(Tone::Bad, html! { (counted(missing(group.iter().copied()), "replica")) " unplaced" }, body)
}

pub fn broken(violations: &[Violation]) -> Option<Section> {
    let by_rule = violations.iter().into_group_map_by(|violation| &violation.rule).into_iter();
    let by_rule = by_rule.sorted_by_key(|(rule, breaches)| (Reverse(breaches.len()), *rule)).collect_vec();
    let list = |breaches: &[&Violation]| {
        messages(breaches.iter().map(|it| it.to_string()).collect_vec().iter().map(String::as_str))
    };
    let body = html! {
        @for (rule, breaches) in by_rule.iter().take(MOST_RULES) {
            @let places = counted(breaches.len(), "place");
            @let heading = html! { "Rule " code { (Text::name(rule)) } " is broken in " (places) };
            (trouble_card(Tone::Bad, heading, BREACHES.draw(breaches, list)))
        }
        (left_out(by_rule.len(), MOST_RULES, "rule", IN_THE_PLAN))
    };
    let caption = "Hard rules that are broken today, and that the plan doesn't mend.".into();
    (!by_rule.is_empty()).then_some(Section { id: "broken", title: "Broken", caption, body })
}
