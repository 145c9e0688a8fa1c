//! What the plan does, why, and in which order.

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_core::{Plan, Step, Titles};

use crate::charts::{meter, timeline};
use crate::page::Section;
use crate::parts::{IN_THE_PLAN, Text, Tone, left_out, name, step_cells, title};
use crate::wording::{Tally, by_reason, counted, is_eviction, number, purpose};

/// A plan of so few steps has its waves open.
const FEW_STEPS: usize = 24;
const MOST_REASONS: usize = 24;
const MOST_WAVES: usize = 12;
const MOST_STEPS: usize = 40;

pub fn section(plan: &Plan, titles: &Titles) -> Option<Section> {
    let sizes = plan.waves.iter().map(Vec::len).collect_vec();
    let total: usize = sizes.iter().sum();
    let evictions = plan.steps().filter(|step| is_eviction(step)).collect_vec();
    let body = html! {
        div.cards {
            div.card { h3 { "Why" } (reasons(plan, total)) }
            @if sizes.len() > 1 { div.card { h3 { "When" } (timeline(&sizes)) } }
        }
        div.card.waves {
            @if !evictions.is_empty() {
                details open[evictions.len() <= FEW_STEPS] {
                    summary { (Tone::Warning) b { (counted(evictions.len(), "eviction")) } "in the whole plan" }
                    (steps(evictions.into_iter(), titles))
                }
            }
            @for (wave, place) in plan.waves.iter().zip(1..).take(MOST_WAVES) {
                details open[total <= FEW_STEPS] {
                    summary { b { "Wave " (number(place)) } (Tally::of(wave).words()) }
                    (steps(wave.iter(), titles))
                }
            }
            (left_out(sizes.len(), MOST_WAVES, "wave", IN_THE_PLAN))
        }
    };
    let caption = "The steps of one wave may run at once, and the plan may stop after any wave.".into();
    (total > 0).then_some(Section { id: "waves", title: "Waves", caption, body })
}

fn reasons(plan: &Plan, total: usize) -> Markup {
    let reasons = by_reason(plan);
    html! {
        table {
            @for (why, tally) in reasons.iter().take(MOST_REASONS) {
                tr {
                    th scope="row" { (Text::name(why)) small { (purpose(why)) } }
                    td.tally { (tally.words()) }
                    td.drawn { (meter(tally.total(), total)) }
                }
            }
        }
        (left_out(reasons.len(), MOST_REASONS, "reason", IN_THE_PLAN))
    }
}

fn steps<'a>(steps: impl ExactSizeIterator<Item = &'a Step>, titles: &Titles) -> Markup {
    let total = steps.len();
    html! {
        table.steps { @for step in steps.take(MOST_STEPS) { (row(step, titles)) } }
        (left_out(total, MOST_STEPS, "step", IN_THE_PLAN))
    }
}

fn row(step: &Step, titles: &Titles) -> Markup {
    let (from, place) = (step.source(), step.place());
    let partition = title(titles, &step.workload, &step.partition);
    html! {
        tr {
            (step_cells(step.op.as_str(), partition, from.as_deref(), &place, step.address.as_deref()))
            td.was {
                (Text::name(&step.why))
                @if let Some(partition) = &step.makes_room_for { ": makes room for " (name(&titles.partition(&partition.workload, &partition.partition))) }
            }
        }
    }
}
