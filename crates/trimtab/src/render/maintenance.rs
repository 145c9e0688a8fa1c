//! The answer of `maintenance`.

use itertools::Itertools;
use trimtab_core::{Blocked, Maintenance, Op, Status, Titles};

use super::headroom::some_of;
use super::page::{BAD, FAINT, GOOD, Page, Text, WARNING};
use super::words::{counted, number};
use super::{steps, trouble};

const MOST_BATCHES: usize = 40;
const MOST_BLOCKED: usize = 12;
const MOST_MOVES: usize = 6;

pub fn maintenance(answer: &Maintenance, evacuates: bool, titles: &Titles) -> Page {
    let hosts: usize = answer.batches.iter().map(|batch| batch.hosts.len()).sum();
    let batches =
        format!("{} {}", number(answer.batches.len()), if answer.batches.len() == 1 { "batch" } else { "batches" });
    let fewest = if answer.proven { "the fewest possible" } else { "the fewest found" };
    let mut page = Page::new(match answer.blocked.len() {
        0 => {
            Text::styled(GOOD, format!("✓ {} can be restarted in {batches}", counted(hosts, "host")))
                + format!(", {fewest}.")
        }
        blocked => {
            let rest = if hosts > 0 { format!("; the rest can, in {batches}.") } else { ".".into() };
            Text::styled(
                BAD,
                format!("✗ {} of {} can't be restarted", number(blocked), counted(hosts + blocked, "host")),
            ) + rest
        }
    });
    if let Some(plan) =
        answer.batches.last().and_then(|batch| batch.plan.as_ref()).filter(|plan| plan.status != Status::Ok)
    {
        let trouble = trouble::overview(&plan.unplaced, &plan.violations);
        page.line(
            Text::styled(WARNING, "!") + format!(" This mends nothing: afterwards {trouble}. See `trimtab plan`."),
        );
    }
    if !answer.blocked.is_empty() {
        page.heading("Blocked");
        page.capped_table(&answer.blocked, MOST_BLOCKED, |it: &Blocked| [it.host.as_str().into(), Text::plain(it)]);
        let remedy = if evacuates {
            "If room is short, `trimtab plan --drain HOST` moves others to make some. `trimtab explain --drain HOST` lists fixes."
        } else {
            "--evacuate moves such replicas out of the way first."
        };
        page.line(Text::styled(FAINT, format!("  {remedy}")));
    }
    if !answer.batches.is_empty() {
        page.heading("Batches");
        page.table(batch_rows(answer, titles));
        page.more(answer.batches.len().saturating_sub(MOST_BATCHES));
    }
    if evacuates && hosts > 0 {
        page.gap();
        page.line(Text::styled(FAINT, "--format json has each batch's plan, under `plans`."));
    }
    page
}

fn batch_rows(answer: &Maintenance, titles: &Titles) -> Vec<[Text; 3]> {
    let mut rows = Vec::new();
    for (batch, place) in answer.batches.iter().take(MOST_BATCHES).zip(1..) {
        let mut lines = Vec::new();
        if let Some(plan) = batch.plan.as_ref().filter(|plan| !plan.waves.is_empty()) {
            let is_short = plan.steps().count() <= MOST_MOVES;
            let spelt = plan.steps().filter(|_| is_short).map(|step| {
                let title = titles.partition(&step.workload, &step.partition);
                match &step.op {
                    Op::Move { from, to } => ("move", format!("{title}  {from} → {to}")),
                    op => (op.as_str(), format!("{title}  {}", op.host())),
                }
            });
            lines = spelt.pad_using(1, |_| ("run", steps::overview(plan))).collect();
        }
        lines.push(("restart", some_of(&batch.hosts)));
        for (index, (verb, what)) in lines.into_iter().enumerate() {
            let place = if index == 0 { number(place) } else { String::new() };
            rows.push([Text::plain(place).right(), Text::styled(FAINT, verb), what.into()]);
        }
    }
    rows
}
