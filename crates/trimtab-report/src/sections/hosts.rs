//! A row of bars for each host.

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_core::HostState;

use crate::charts::{bars, mark};
use crate::fleet::{AFTER, BEFORE, Fleet, Gauge, Member, SIDES};
use crate::page::Section;
use crate::parts::{Fold, IN_USAGE, Text, change, left_out, name};
use crate::wording::{amount, percent, roughly};

const FEW: usize = 24;
const WORST_IN_SIGHT: usize = 12;
const WORST_OF_A_KIND: usize = 3;
const MOST_HOSTS: usize = 250;

/// Whether every host's row is in sight.
pub fn are_few(fleet: &Fleet) -> bool {
    fleet.members.len() <= FEW
}

pub fn section(fleet: &Fleet) -> Option<Section> {
    let (order, ranked) = if are_few(fleet) {
        ("Each host, before and after the plan.", fleet.members.iter().collect())
    } else {
        (
            if fleet.is_balanced() {
                "The worst after the plan, by kind of trouble."
            } else {
                "Any in trouble after the plan, then the fullest."
            },
            worst_first(fleet),
        )
    };
    let in_sight = if are_few(fleet) { ranked.len() } else { WORST_IN_SIGHT };
    let rows = Fold { in_sight, most: MOST_HOSTS, noun: "host", hint: IN_USAGE };
    let body = html! {
        div.card {
            (key(fleet))
            (rows.draw(&ranked, |members| table(fleet, members)))
            (left_out(fleet.telling_resources, fleet.gauges.len(), "resource", IN_USAGE))
        }
    };
    (!ranked.is_empty()).then_some(Section { id: "hosts", title: "Hosts", caption: order.into(), body })
}

/// By condition, and then the furthest from the mean or, with no mean to keep to, the fullest.
fn worst_first<'a>(fleet: &'a Fleet) -> Vec<&'a Member<'a>> {
    let fullness = |member| fleet.gauges.iter().filter_map(|gauge| gauge.level(member, AFTER)).fold(0.0, f64::max);
    let scored = fleet.members.iter().map(|member| {
        let imbalance = if fleet.is_balanced() { member.imbalance(AFTER) } else { 0.0 };
        (member, imbalance, fullness(member))
    });
    let ranked = scored.sorted_by(|a, b| {
        a.0.conditions[AFTER].cmp(&b.0.conditions[AFTER]).then(b.1.total_cmp(&a.1)).then(b.2.total_cmp(&a.2))
    });
    let mut ranked = ranked.map(|(member, ..)| member).collect_vec();

    // One kind of trouble mustn't push the others out of sight.
    let kinds = ranked.chunk_by(|a, b| a.conditions[AFTER] == b.conditions[AFTER]);
    let places = kinds.flat_map(|alike| alike.iter().copied().enumerate());
    let can_wait =
        |&(place, member): &(usize, &Member)| place >= WORST_OF_A_KIND || !member.conditions[AFTER].is_trouble();
    ranked = places.sorted_by_key(can_wait).map(|(_, member)| member).collect();
    ranked[..WORST_IN_SIGHT].sort_by_key(|member| member.conditions[AFTER]);
    ranked
}

fn key(fleet: &Fleet) -> Markup {
    html! {
        p.key {
            span { i.swatch.old {} "before" }
            span { i.swatch.new {} "after" }
            @if fleet.is_balanced() {
                span { i.swatch.band {} "within " (percent(fleet.policy.tolerance)) " of the mean" }
            }
            @if fleet.gauges.iter().any(|gauge| gauge.limit.is_some()) { span { i.swatch.limit {} "limit" } }
        }
    }
}

fn table(fleet: &Fleet, members: &[&Member]) -> Markup {
    html! {
        table.hosts {
            thead { tr { th { "Host" } @for gauge in &fleet.gauges { th { (Text::name(&gauge.name)) } } } }
            @for member in members {
                @let (host, condition) = (member.host, member.conditions[AFTER]);
                tr {
                    th scope="row" {
                        (name(&host.name))
                        @if host.state != HostState::Active { " " span.tag { (host.state.as_str()) } }
                        @if let Some(tenant) = &host.reserved_for { small { "for " (Text::name(tenant)) } }
                        @if condition.is_trouble() { small { (mark(condition)) (condition.words()) } }
                    }
                    @for gauge in &fleet.gauges { (cell(gauge, member)) }
                }
            }
        }
    }
}

fn cell(gauge: &Gauge, member: &Member) -> Markup {
    let (load, condition) = (gauge.load(member, AFTER), gauge.condition(member, AFTER));
    let levels = gauge.level(member, BEFORE).zip(gauge.level(member, AFTER)).map(<[f64; 2]>::from);
    html! {
        td data-name=(Text::name(&gauge.name)) {
            p.reading {
                span {
                    @match levels {
                        Some(levels) => (change(levels.map(|level| gauge.label(level)))),
                        None => span.was { "has none" },
                    }
                    @if condition.is_trouble() { (mark(condition)) }
                }
                @if let Some(capacity) = load.capacity.filter(|_| levels.is_some() || load.over_limit) {
                    @let used = if load.over_limit { load.used } else { roughly(load.used) };
                    small { (amount(used)) " of " (amount(capacity)) }
                }
            }
            @if let Some(levels) = levels {
                (bars(gauge, levels, SIDES.map(|side| gauge.band(member, side)), condition))
            }
        }
    }
}
