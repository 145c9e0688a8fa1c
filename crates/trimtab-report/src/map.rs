//! The pieces of a map: hosts as marks, in a row for each value of a label.

use std::cmp::Reverse;

use itertools::Itertools;
use maud::{Markup, html};

use crate::charts::mark;
use crate::condition::Condition;
use crate::parts::{Text, name};
use crate::wording::{counted, number, whole_percent};

pub const MOST_DOMAINS: usize = 16;

/// One host on a map.
pub struct Spot<'a> {
    pub condition: Condition,
    pub name: &'a str,
    /// The share in use of its fullest resource.
    pub fullness: Option<f64>,
    /// What a click on it puts in the dashboard's filter.
    pub filter: Option<String>,
}

impl<'a> Spot<'a> {
    pub fn new(condition: Condition, name: &'a str) -> Self {
        Self { condition, name, fullness: None, filter: None }
    }
}

/// The labels worth a map, from every host's labels and values: the favourites, then any other that hosts share. Of
/// each kind, the coarsest comes first.
pub fn labels<'a>(
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
    hosts: usize,
    is_favourite: impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    let ranked = pairs.into_group_map().into_iter().filter_map(|(label, values)| {
        let (is_favourite, domains) = (is_favourite(label), values.iter().unique().count());
        (is_favourite || domains < hosts).then_some((domains == 1, !is_favourite, domains, label))
    });
    ranked.sorted().map(|(.., label)| label).collect()
}

pub fn key(conditions: impl Iterator<Item = Condition>, hosts_to_a_mark: usize) -> Markup {
    html! {
        p.key {
            @for condition in conditions.unique().sorted() { span { (mark(condition)) (condition.words()) } }
            @if hosts_to_a_mark > 1 { span { "A mark is up to " (number(hosts_to_a_mark)) " hosts." } }
        }
    }
}

/// The start of a row: the label's value, and how many hosts have it.
pub fn heading(value: Option<&str>, hosts: usize) -> Markup {
    html! {
        @match value {
            Some(value) => (name(value)),
            None => span.was { "no label" },
        }
        small { (counted(hosts, "host")) }
    }
}

/// The worst come first, and then the fullest. Rounding up keeps a lone host in sight.
pub fn marks<'a>(spots: impl Iterator<Item = Spot<'a>>, hosts_to_a_mark: usize) -> Markup {
    let tenths = |spot: &Spot| spot.fullness.map(|share| (share * 10.0).ceil().min(10.0) as u8);
    let ranked = spots.sorted_by_key(|spot| (spot.condition, Reverse(tenths(spot)), spot.name)).collect_vec();
    let groups = ranked.chunk_by(|a, b| a.condition == b.condition).flat_map(|alike| alike.chunks(hosts_to_a_mark));
    html! {
        div.marks {
            @for group in groups {
                @let spot = &group[0];
                i.(spot.condition.class()) data-tenths=[tenths(spot)] data-filter=[&spot.filter] title={
                    (Text::name(spot.name)) @if group.len() > 1 { " and " (number(group.len() - 1)) " more" }
                    ": " (spot.condition.words())
                    @if let Some(share) = spot.fullness { ", " (whole_percent(share)) }
                } {}
            }
        }
    }
}

/// A line at the end of a row: how much of a resource its hosts use.
pub fn mean(resource: &str, figure: Markup) -> Markup {
    html! { p { span { (Text::name(resource)) } span { (figure) } } }
}
