//! A map of the hosts by zone, pool or any other label, before and after.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_core::{Cluster, Name};

use crate::charts::mark;
use crate::fleet::{AFTER, Fleet, Member, SIDE_NAMES, SIDES, Side};
use crate::page::Section;
use crate::parts::{IN_USAGE, Text, change, left_out};
use crate::wording::{counted, number};

const MOST_LABELS: usize = 4;
const MOST_DOMAINS: usize = 16;
/// Beyond so many hosts in a map, a mark stands for several.
const MOST_MARKS: usize = 600;

/// The hosts with one value of a label, or with none.
type Domain<'a> = (Option<&'a Name>, Vec<&'a Member<'a>>);

pub fn section(cluster: &Cluster, fleet: &Fleet) -> Option<Section> {
    let labels = labels(cluster);
    let (first, rest) = labels[..labels.len().min(MOST_LABELS)].split_first()?;
    let body = html! {
        div.card {
            (map(fleet, first))
            @for label in rest { details { summary { "By " (Text::name(label)) } (map(fleet, label)) } }
            (left_out(labels.len(), MOST_LABELS, "label", "The usage command sums by any label."))
        }
    };
    let caption = "Where the trouble is. Each host is marked by its worst resource.".into();
    Some(Section { id: "zones", title: "Zones and pools", caption, body })
}

/// The labels that balance and spread go by, then any other that hosts share; of each kind, the coarsest first.
fn labels(cluster: &Cluster) -> Vec<&Name> {
    let spreads = cluster.workloads.iter().filter_map(|workload| workload.spread.as_ref()).flatten();
    let spreads = spreads.chain(&cluster.policy.spread).map(|spread| &spread.by);
    let ruling = spreads.chain(&cluster.policy.balance_within).unique().collect_vec();
    let values = cluster.hosts.iter().flat_map(|host| &host.labels).into_group_map();
    let ranked = values.into_iter().filter_map(|(label, values)| {
        let (rules, domains) = (ruling.contains(&label), values.iter().unique().count());
        (rules || domains < cluster.hosts.len()).then_some((domains == 1, !rules, domains, label))
    });
    ranked.sorted().map(|(.., label)| label).collect()
}

fn map(fleet: &Fleet, label: &Name) -> Markup {
    let mut domains = BTreeMap::<_, Vec<_>>::new();
    fleet.members.iter().for_each(|member| domains.entry(member.host.label(label)).or_default().push(member));
    let (total, mut domains) = (domains.len(), Vec::<Domain>::from_iter(domains));
    if total > MOST_DOMAINS {
        domains.sort_by_cached_key(|(_, members)| {
            (members.iter().map(|member| member.conditions[AFTER]).min(), Reverse(in_trouble(members, AFTER)))
        });
        domains.truncate(MOST_DOMAINS);
    }
    let shown = domains.iter().flat_map(|(_, members)| members).collect_vec();
    let hosts_to_a_mark = shown.len().div_ceil(MOST_MARKS);
    let conditions = shown.iter().flat_map(|member| member.conditions).unique().sorted();
    html! {
        p.key {
            @for condition in conditions { span { (mark(condition)) (condition.words()) } }
            @if hosts_to_a_mark > 1 { span { "A mark is up to " (number(hosts_to_a_mark)) " hosts." } }
        }
        table.map {
            thead { tr { th { (Text::name(label)) } @for side in SIDE_NAMES { th { (side) } } th { "Mean use" } } }
            @for domain in &domains { (row(fleet, domain, hosts_to_a_mark)) }
        }
        (left_out(total, MOST_DOMAINS, "value", &format!("These are the worst. {IN_USAGE}")))
    }
}

fn in_trouble(members: &[&Member], side: Side) -> usize {
    members.iter().filter(|member| member.conditions[side].is_trouble()).count()
}

fn row(fleet: &Fleet, (value, members): &Domain, hosts_to_a_mark: usize) -> Markup {
    html! {
        tr {
            th scope="row" {
                @match value {
                    Some(value) => bdi { (Text::name(value)) },
                    None => span.was { "no label" },
                }
                small { (counted(members.len(), "host")) }
            }
            @for side in SIDES {
                td data-name=(SIDE_NAMES[side]) {
                    div.marks { (marks(members, side, hosts_to_a_mark)) }
                    @if let count @ 1.. = in_trouble(members, side) { small { (number(count)) " in trouble" } }
                }
            }
            td.levels {
                @for gauge in &fleet.gauges {
                    @if let [Some(before), Some(after)] = SIDES.map(|side| gauge.joint_level(members, side)) {
                        p {
                            span { (Text::name(&gauge.name)) }
                            span { (change([before, after].map(|level| gauge.label(level)))) }
                        }
                    }
                }
            }
        }
    }
}

/// The worst come first. Rounding up keeps a lone host in sight.
fn marks(members: &[&Member], side: Side, hosts_to_a_mark: usize) -> Markup {
    let ranked = members.iter().map(|member| (member.conditions[side], &member.host.name)).sorted().collect_vec();
    let groups = ranked.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.chunks(hosts_to_a_mark));
    html! {
        @for group in groups {
            @let (condition, name) = group[0];
            i.(condition.class()) title={
                (Text::name(name)) @if group.len() > 1 { " and " (number(group.len() - 1)) " more" }
                ": " (condition.words())
            } {}
        }
    }
}
