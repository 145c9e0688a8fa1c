//! The steps that are running, and those that wait.

use itertools::Itertools;
use maud::{Markup, html};
use trimtab_status::{Status, StepStatus, Trouble};

use super::NARROW_IT;
use super::filter::Filter;
use crate::page::Section;
use crate::parts::{Fold, Text, Tone, partition, step_cells};
use crate::wording::{age, number, purpose};

const ROWS: Fold = Fold { in_sight: 8, most: 60, noun: "step", hint: NARROW_IT };

pub fn section(status: &Status, filter: &Filter) -> Option<Section> {
    let is_kept = |step: &&StepStatus| {
        filter.keeps(Some(&step.host), Some(step.key.workload()), &[&step.key.to_string(), &step.op, &step.detail])
            || filter.keeps(step.from.as_deref(), None, &[])
    };
    let steps = status.steps.iter().filter(is_kept).map(|step| (step, is_failing(step, &status.troubles)));
    let failing_first = steps.sorted_by_key(|&(_, is_failing)| !is_failing).collect_vec();
    let table = |steps: &[(&StepStatus, bool)]| {
        html! { table.steps { @for &(step, is_failing) in steps { (row(step, is_failing)) } } }
    };
    let body = html! { div.card { (ROWS.draw(&failing_first, table)) } };
    let (running, waiting) = (status.progress.steps_running, status.progress.steps_waiting);
    let mut caption = format!("{} running and {} waiting.", number(running), number(waiting));
    if status.steps.len() < running + waiting {
        caption += &format!(" The manager lists the first {}.", number(status.steps.len()));
    }
    (!failing_first.is_empty()).then_some(Section { id: "steps", title: "Steps", caption, body })
}

fn is_failing(step: &StepStatus, troubles: &[Trouble]) -> bool {
    let mut failures = troubles.iter().filter(|it| it.kind == "failure" && it.host.as_ref() == Some(&step.host));
    let key = (Some(step.key.workload()), Some(step.key.partition()));
    step.running && failures.any(|it| (it.workload.as_deref(), it.partition.as_deref()) == key)
}

fn row(step: &StepStatus, is_failing: bool) -> Markup {
    let partition = partition(step.key.workload(), step.key.partition());
    let why = step.why.as_deref().unwrap_or_default();
    html! {
        tr {
            (step_cells(&step.op, partition, step.from.as_deref(), &step.host, None))
            td.was[!step.running] {
                @if is_failing { (Tone::Warning) } @else if step.running { (Tone::Busy) }
                (Text::message(&step.detail))
                @if step.running && step.age_seconds > 0 { " " small { "for " (age(step.age_seconds)) } }
            }
            td.why.aside { @match purpose(why) { "" => (Text::name(why)), purpose => (purpose) } }
        }
    }
}
