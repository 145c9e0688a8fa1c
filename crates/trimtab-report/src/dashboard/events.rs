//! What has happened lately, and who did it.

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_status::Event;

use super::NARROW_IT;
use super::filter::Filter;
use crate::page::Section;
use crate::parts::{Fold, Text, Tone, name};
use crate::wording::timestamp;

const ROWS: Fold = Fold { in_sight: 8, most: 60, noun: "event", hint: NARROW_IT };

pub fn section(events: &[Event], filter: &Filter) -> Option<Section> {
    let is_kept = |it: &&Event| {
        let words = [&*it.kind, &it.message, it.actor.as_deref().unwrap_or_default()];
        filter.keeps(it.host.as_deref(), it.workload.as_deref(), &words)
    };
    let newest_first = events.iter().rev().filter(is_kept).collect_vec();
    let table = |events: &[&Event]| html! { table.events { @for event in events { (row(event)) } } };
    let body = html! { div.card { (ROWS.draw(&newest_first, table)) } };
    (!newest_first.is_empty()).then_some(Section {
        id: "events",
        title: "Events",
        caption: "Newest first.".into(),
        body,
    })
}

fn row(event: &Event) -> Markup {
    let time = timestamp(event);
    let tone = match event.kind.as_str() {
        "lost" | "failure" | "refused" => Some(Tone::Bad),
        "offline" => Some(Tone::Warning),
        _ => None,
    };
    html! {
        tr #{ "event-" (event.id) } {
            td.was { time datetime=(time) { (time) } }
            td { span.tag { (Text::name(&event.kind)) } }
            td {
                @if let Some(tone) = tone { (tone) }
                (Text::message(&event.message.replace('\n', " ")))
                @if let Some(actor) = &event.actor { " " span.aside { "by " (name(actor)) } }
            }
        }
    }
}
