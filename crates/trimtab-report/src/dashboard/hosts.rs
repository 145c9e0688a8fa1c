//! Hosts by zone. A few each get a row; many get a map, and rows for the worst.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};

use super::filter::Filter;
use super::load::{Load, Usage, resources};
use super::{NARROW_IT, Viewer};
use crate::charts::{level, mark};
use crate::condition::Condition;
use crate::map::{self, MOST_DOMAINS, Spot};
use crate::page::Section;
use crate::parts::{Fold, Text, left_out, name};
use crate::wording::{counted, listed, number, whole_percent};

const FEW: usize = 24;
const MOST_RESOURCES: usize = 4;
/// Beyond so many hosts, a mark stands for several.
const MOST_MARKS: usize = 1_200;
const WORST: Fold = Fold { in_sight: 6, most: 30, noun: "host", hint: NARROW_IT };

/// The hosts with one value of the label, or with none.
type Zone<'a> = (Option<&'a str>, Vec<&'a Load<'a>>);

struct Layout<'a> {
    /// What hosts are grouped by.
    label: Option<&'a str>,
    resources: Vec<&'a str>,
    has_buttons: bool,
}

pub fn section(loads: &[Load], filter: &Filter, viewer: &Viewer) -> Option<Section> {
    let pairs = loads.iter().flat_map(|load| &load.host.labels).map(|(label, value)| (&**label, &**value));
    let label = map::labels(pairs, loads.len(), |label| label.rsplit('/').next() == Some("zone")).first().copied();
    let kept = loads.iter().filter(|load| filter.keeps_host(load.host)).collect_vec();
    let layout = Layout { label, resources: resources(&kept, MOST_RESOURCES), has_buttons: viewer.is_admin };
    let states = kept.iter().map(|load| &load.host.state).sorted().dedup_with_count();
    let caption = listed(&states.map(|(count, state)| format!("{} {state}", number(count))).collect_vec()) + ".";
    let body = if kept.len() <= FEW { layout.few(&kept) } else { layout.many(&kept) };
    (!kept.is_empty()).then_some(Section { id: "hosts", title: "Hosts", caption, body })
}

impl Layout<'_> {
    fn zone_of<'a>(&self, load: &Load<'a>) -> Option<&'a str> {
        load.host.labels.get(self.label?).map(String::as_str)
    }

    fn zones<'a>(&self, loads: &[&'a Load<'a>]) -> Vec<Zone<'a>> {
        let mut zones = BTreeMap::<_, Vec<_>>::new();
        loads.iter().for_each(|&load| zones.entry(self.zone_of(load)).or_default().push(load));
        zones.into_iter().sorted_by_key(|(value, _)| value.is_none()).collect()
    }

    /// In order of name, so that no button moves under the pointer.
    fn few<'a>(&self, loads: &[&'a Load<'a>]) -> Markup {
        let zone = |value, hosts: usize| html! { th.zone rowspan=(hosts) { (map::heading(value, hosts)) } };
        html! {
            div.card {
                table.fleet {
                    (self.titles())
                    @for (value, loads) in self.zones(loads) {
                        tbody {
                            @for (place, load) in loads.iter().enumerate() {
                                (self.row(load, (place == 0).then(|| zone(value, loads.len()))))
                            }
                        }
                    }
                }
            }
        }
    }

    fn many<'a>(&self, loads: &[&'a Load<'a>]) -> Markup {
        let rank =
            |load: &Load| (load.condition == Condition::Empty || load.condition == Condition::InUse, load.condition);
        let worst_first = loads.iter().copied().sorted_by(|a, b| {
            rank(a).cmp(&rank(b)).then(b.fullness.unwrap_or(0.0).total_cmp(&a.fullness.unwrap_or(0.0)))
        });
        let zone = |load| html! { td.zone { @if let Some(value) = self.zone_of(load) { (name(value)) } } };
        let table = |loads: &[&'a Load<'a>]| {
            html! { table.fleet { (self.titles()) @for &load in loads { (self.row(load, Some(zone(load)))) } } }
        };
        html! {
            div.card { (self.map(loads)) }
            div.card {
                h3 { "Any in trouble or closed, then the fullest" }
                (WORST.draw(&worst_first.collect_vec(), table))
            }
        }
    }

    fn map<'a>(&self, loads: &[&'a Load<'a>]) -> Markup {
        let mut zones = self.zones(loads);
        let total = zones.len();
        if total > MOST_DOMAINS {
            zones.sort_by_cached_key(|(_, loads)| loads.iter().map(|load| load.condition).min());
            zones.truncate(MOST_DOMAINS);
        }
        let hosts_to_a_mark = zones.iter().map(|(_, loads)| loads.len()).sum::<usize>().div_ceil(MOST_MARKS);
        let spot = |load: &&'a Load<'a>| Spot {
            fullness: load.fullness,
            filter: Some(format!("host={}", load.host.name)),
            ..Spot::new(load.condition, &load.host.name)
        };
        html! {
            (map::key(loads.iter().map(|load| load.condition), hosts_to_a_mark))
            table.map {
                thead {
                    tr {
                        th { (Text::name(self.label.unwrap_or_default())) }
                        th { "Each is filled as far as its fullest resource. Click one to see its host." }
                        th { @if !self.resources.is_empty() { "Mean use" } }
                    }
                }
                @for (value, loads) in &zones {
                    tr {
                        th scope="row" { (map::heading(value.or(self.label.is_none().then_some("All")), loads.len())) }
                        td { (map::marks(loads.iter().map(spot), hosts_to_a_mark)) }
                        td.levels {
                            @for resource in &self.resources {
                                @if let Some(usage) = Usage::joint(loads, resource) {
                                    (map::mean(resource, html! { b { (whole_percent(usage.share())) } }))
                                }
                            }
                        }
                    }
                }
            }
            (left_out(total, MOST_DOMAINS, "value", &format!("These are the worst. {NARROW_IT}")))
        }
    }

    fn titles(&self) -> Markup {
        html! {
            thead {
                tr {
                    @if let Some(label) = self.label { th.zone { (Text::name(label)) } }
                    th.host { "Host" }
                    th.holds { "Replicas" }
                    @for resource in &self.resources { th { (Text::name(resource)) } }
                    @if self.has_buttons { th.buttons aria-label="Commands" {} }
                }
            }
        }
    }

    fn row(&self, load: &Load, zone: Option<Markup>) -> Markup {
        let host = load.host;
        // Unlike the name, this survives HTML whatever its characters, and suits an id.
        let selector = String::from_iter(form_urlencoded::byte_serialize(host.name.as_bytes()));
        let states = [&host.state, &host.intent].into_iter().dedup().filter(|state| *state != "active");
        html! {
            tr #{ "host-" (selector) } {
                @if let Some(zone) = zone.filter(|_| self.label.is_some()) { (zone) }
                th.host scope="row" {
                    (mark(load.condition)) (name(&host.name))
                    @for state in states { " " span.tag.(load.condition.class()) { (state) } }
                }
                td.holds data-name="replicas" {
                    p {
                        b { (number(host.replicas)) }
                        @if host.leaders > 0 { " " span.aside { "(" (number(host.leaders)) " leading)" } }
                    }
                }
                @for resource in &self.resources { (cell(load, resource)) }
                @if self.has_buttons { td.buttons { (buttons(load, &selector)) } }
            }
        }
    }
}

fn cell(load: &Load, resource: &str) -> Markup {
    html! {
        td data-name=(Text::name(resource)) {
            @if let Some(usage) = Usage::of(load.host, resource) {
                p.reading {
                    span { b { (whole_percent(usage.share())) } @if usage.is_over() { (mark(Condition::OverLimit)) } }
                    small { (usage.words()) }
                }
                @let class = if load.is_away() { Some("closed") } else { usage.is_over().then_some("over") };
                (level(usage.share(), class))
            } @else {
                p.aside { "has none" }
            }
        }
    }
}

fn buttons(load: &Load, selector: &str) -> Markup {
    let host = load.host;
    let (is_draining, is_closed) = (host.intent == "draining", matches!(&*host.intent, "cordoned" | "retiring"));
    let effect = format!(
        "It has {}. Each is copied to another host before it is dropped here, and no new one arrives. \
         Uncordon stops that, and opens the host again.",
        counted(host.replicas, "replica")
    );
    html! {
        @if is_draining || is_closed {
            button data-post={ "v1/uncordon?selector=" (selector) }
                aria-label={ "Uncordon " (Text::name(&host.name)) } { "Uncordon" }
        }
        @if !is_draining && load.condition != Condition::Down {
            button data-post={ "v1/drain?selector=" (selector) } data-confirm=(effect)
                aria-label={ "Drain " (Text::name(&host.name)) } { "Drain" }
        }
    }
}
