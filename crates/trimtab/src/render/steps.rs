//! What a plan does, and why.

use itertools::Itertools;
use trimtab_core::{Op, Plan, Step, Titles};

use super::page::{FAINT, Page, Text, WARNING};
pub use super::words::steps_overview as overview;
use super::words::{by_reason, is_eviction, purpose};

/// A plan with more steps is only tallied.
const MOST_STEPS: usize = 24;
const MOST_EVICTIONS: usize = 8;

pub fn warn_if_unordered(page: &mut Page, plan: &Plan) {
    if !plan.unordered_steps.is_empty() {
        page.line(Text::styled(WARNING, "No order is proven") + ": on the way there, these steps may break any rule.");
    }
}

/// The moves that no scheduler would make by itself.
pub fn would_help(page: &mut Page, plan: &Plan, titles: &Titles) {
    if !plan.would_help.is_empty() {
        page.heading("Moves that would help, and that the scheduler won't make");
        page.capped_table(&plan.would_help, MOST_EVICTIONS, |step| {
            row(String::new(), step, titles).into_iter().skip(1)
        });
    }
}

pub fn sections(page: &mut Page, plan: &Plan, titles: &Titles) {
    let count: usize = plan.waves.iter().chain([&plan.unordered_steps]).map(Vec::len).sum();
    if count == 0 {
        return;
    }
    page.heading("Why");
    page.table(reasons(plan));
    if count <= MOST_STEPS {
        page.heading("Steps");
        page.table(batches(plan).flat_map(|(steps, wave)| {
            let label = move |index| if index == 0 { title(wave) } else { String::new() };
            steps.iter().enumerate().map(move |(index, step)| row(label(index), step, titles))
        }));
        return;
    }
    let steps = batches(plan).flat_map(|(steps, wave)| steps.iter().map(move |step| (wave, step)));
    let evictions = steps.filter(|(_, step)| is_eviction(step)).collect_vec();
    if !evictions.is_empty() {
        page.heading("Evictions");
        page.capped_table(&evictions, MOST_EVICTIONS, |(wave, step)| row(title(*wave), step, titles));
    }
}

/// Each wave with its number, and the steps that are in none.
fn batches(plan: &Plan) -> impl Iterator<Item = (&Vec<Step>, Option<usize>)> {
    plan.waves.iter().zip((1..).map(Some)).chain([(&plan.unordered_steps, None)])
}

fn title(wave: Option<usize>) -> String {
    wave.map_or("unordered".into(), |wave| format!("wave {wave}"))
}

/// A row for each `why`, the commonest first.
fn reasons(plan: &Plan) -> impl Iterator<Item = [Text; 3]> {
    by_reason(plan)
        .into_iter()
        .map(|(why, tally)| [why.into(), tally.words().into(), Text::styled(FAINT, purpose(why))])
}

fn row(wave: String, step: &Step, titles: &Titles) -> [Text; 5] {
    let place = match (step.source(), &step.op) {
        (Some(source), _) => format!("{source} → {}", step.place()),
        (_, Op::Drop(_)) => format!("from {}", step.place()),
        _ => format!("on {}", step.place()),
    };
    let address = step.address.as_ref().map(|address| format!(" at {address}")).unwrap_or_default();
    let why = match &step.makes_room_for {
        Some(partition) => {
            format!("{}: makes room for {}", step.why, titles.partition(&partition.workload, &partition.partition))
        }
        None => step.why.to_string(),
    };
    let partition = titles.partition(&step.workload, &step.partition);
    [
        Text::styled(FAINT, wave),
        step.op.as_str().into(),
        partition.into(),
        (place + &address).into(),
        Text::styled(FAINT, why),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_plan_is_tallied_but_still_shows_whom_an_eviction_serves() {
        let mut eviction = Step::new("batch", "0", Op::Drop("a".into()), "priority");
        eviction.makes_room_for = Some(trimtab_core::PartitionName::new("db", "3").into());
        let adds = (0..100).map(|partition| Step::new("db", partition.to_string(), Op::Add("a".into()), "replicas"));
        let mut plan = Plan::default();
        plan.waves = vec![vec![eviction], adds.collect()];

        let mut page = Page::new(overview(&plan).into());
        sections(&mut page, &plan, &Titles::default());
        let expected = "\
100 adds and 1 eviction in 2 waves

Why
  replicas  100 adds    to reach the wanted number of replicas
  priority  1 eviction  to give way to a higher priority

Evictions
  wave 1  drop  batch/0  from a  priority: makes room for db/3
";
        assert_eq!(page.without_colour(), expected);
    }
}
