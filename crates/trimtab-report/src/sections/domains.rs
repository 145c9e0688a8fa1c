//! A map of the hosts by zone, pool or any other label, before and after.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_core::{Cluster, Name};

use crate::fleet::{AFTER, Fleet, Member, SIDE_NAMES, SIDES, Side};
use crate::map::{self, MOST_DOMAINS, Spot};
use crate::page::Section;
use crate::parts::{IN_USAGE, Text, change, left_out};
use crate::wording::number;

const MOST_LABELS: usize = 4;
/// Beyond so many hosts in a map, a mark stands for several.
const MOST_MARKS: usize = 600;

/// The hosts with one value of a label, or with none.
type Domain<'a> = (Option<&'a Name>, Vec<&'a Member<'a>>);

pub fn section(cluster: &Cluster, fleet: &Fleet) -> Option<Section> {
    let labels = labels(cluster);
    let (first, rest) = labels[..labels.len().min(MOST_LABELS)].split_first()?;
    let body = html! {
        div.card {
            (draw(fleet, first))
            @for label in rest { details { summary { "By " (Text::name(label)) } (draw(fleet, label)) } }
            (left_out(labels.len(), MOST_LABELS, "label", "The usage command sums by any label."))
        }
    };
    let caption = "Where the trouble is. Each host is marked by its worst resource.".into();
    Some(Section { id: "zones", title: "Zones and pools", caption, body })
}

/// The labels that balance and spread go by, then any other that hosts share.
fn labels(cluster: &Cluster) -> Vec<&str> {
    let spreads = cluster.workloads.iter().filter_map(|workload| workload.spread.as_ref()).flatten();
    let spreads = spreads.chain(&cluster.policy.spread).map(|spread| &spread.by);
    let ruling = spreads.chain(&cluster.policy.balance_within).unique().collect_vec();
    let pairs = cluster.hosts.iter().flat_map(|host| &host.labels).map(|(label, value)| (&**label, &**value));
    map::labels(pairs, cluster.hosts.len(), |label| ruling.iter().any(|it| it.as_str() == label))
}

fn draw(fleet: &Fleet, label: &str) -> Markup {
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
    html! {
        (map::key(shown.iter().flat_map(|member| member.conditions), hosts_to_a_mark))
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
            th scope="row" { (map::heading(value.map(Name::as_str), members.len())) }
            @for side in SIDES {
                td data-name=(SIDE_NAMES[side]) {
                    @let spots = members.iter().map(|member| Spot::new(member.conditions[side], &member.host.name));
                    (map::marks(spots, hosts_to_a_mark))
                    @if let count @ 1.. = in_trouble(members, side) { small { (number(count)) " in trouble" } }
                }
            }
            td.levels {
                @for gauge in &fleet.gauges {
                    @if let [Some(before), Some(after)] = SIDES.map(|side| gauge.joint_level(members, side)) {
                        (map::mean(&gauge.name, change([before, after].map(|level| gauge.label(level)))))
                    }
                }
            }
        }
    }
}
