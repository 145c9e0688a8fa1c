//! For each resource, how the hosts are spread from empty to full.

use itertools::Itertools;
use maud::{Markup, html};

use crate::charts::{Histogram, mark, scale};
use crate::condition::Condition;
use crate::fleet::{Fleet, Gauge, Member, SIDE_NAMES, SIDES, Side};
use crate::page::Section;
use crate::parts::{IN_USAGE, Text, left_out};
use crate::wording::{counted, number, percent};

pub fn section(fleet: &Fleet) -> Option<Section> {
    if fleet.gauges.is_empty() {
        return None;
    }
    let body = html! {
        div.cards { @for gauge in &fleet.gauges { (card(fleet, gauge)) } }
        (left_out(fleet.telling_resources, fleet.gauges.len(), "resource", IN_USAGE))
    };
    let mut caption = String::from("How many hosts are at each level. The dashed line is the limit.");
    if fleet.is_balanced() {
        caption += &format!(" The shaded band is within {} of the mean.", percent(fleet.policy.tolerance));
    }
    Some(Section { id: "utilisation", title: "Utilisation", caption, body })
}

fn card(fleet: &Fleet, gauge: &Gauge) -> Markup {
    html! {
        div.card {
            h3 { (Text::name(&gauge.name)) }
            @for side in SIDES { (distribution(fleet, gauge, side)) }
        }
    }
}

fn distribution(fleet: &Fleet, gauge: &Gauge, side: Side) -> Markup {
    let counts = |member: &&Member| member.host.state.is_open() || member.is_in_use(side);
    // Under `pack`, a column of idle hosts would dwarf the rest, so they are only counted.
    let is_idle = |member: &&Member| member.conditions[side] == Condition::Empty;
    let (idle, members): (Vec<_>, Vec<_>) = fleet.members.iter().filter(counts).partition(is_idle);
    let histogram = Histogram::new(gauge, &members, side);
    let range = members.iter().filter_map(|member| gauge.level(member, side)).minmax().into_option();
    let conditions = members.iter().map(|member| gauge.condition(member, side));
    let trouble = conditions.filter(|condition| condition.is_trouble()).sorted().dedup_with_count().collect_vec();
    html! {
        p.side {
            b { (SIDE_NAMES[side]) }
            @if let Some((least, most)) = range { span { (gauge.label(least)) " to " (gauge.label(most)) } }
            @if !idle.is_empty() { span { (counted(idle.len(), "empty host")) " not drawn" } }
            @if gauge.is_balanced && histogram.bands_differ { span { "bands differ by host" } }
        }
        (histogram.draw())
        (scale(gauge))
        p.key {
            @for &(count, condition) in &trouble {
                span { (mark(condition)) b { (number(count)) } " " (condition.words()) }
            }
            @if trouble.is_empty() { @if gauge.is_balanced { "All within tolerance" } @else { "None over the limit" } }
        }
    }
}
