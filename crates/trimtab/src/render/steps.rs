//! What a plan does, and why.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Op, Plan, Step};

use super::page::{FAINT, Page, Text};
use super::words::{counted, listed};

/// A plan with more steps is only tallied.
const MOST_STEPS: usize = 24;
const MOST_EVICTIONS: usize = 8;

/// `8 moves and 1 leader change in 2 waves`.
pub fn overview(plan: &Plan) -> String {
    match plan.waves.len() {
        0 => "no steps".into(),
        waves => format!("{} in {}", Tally::of(plan.steps()).words(), counted(waves, "wave")),
    }
}

pub fn sections(page: &mut Page, plan: &Plan) {
    let count: usize = plan.waves.iter().map(Vec::len).sum();
    if count == 0 {
        return;
    }
    page.heading("Why");
    page.table(reasons(plan));
    if count <= MOST_STEPS {
        page.heading("Steps");
        page.table(plan.waves.iter().zip(1..).flat_map(|(steps, wave)| {
            let label = move |index| if index == 0 { format!("wave {wave}") } else { String::new() };
            steps.iter().enumerate().map(move |(index, step)| row(label(index), step))
        }));
        return;
    }
    let steps = plan.waves.iter().zip(1..).flat_map(|(steps, wave)| steps.iter().map(move |step| (wave, step)));
    let evictions = steps.filter(|(_, step)| Kind::of(step) == Kind::Eviction).collect_vec();
    if !evictions.is_empty() {
        page.heading("Evictions");
        page.capped_table(&evictions, MOST_EVICTIONS, |(wave, step)| row(format!("wave {wave}"), step));
    }
}

/// A row for each `why`, the commonest first.
fn reasons(plan: &Plan) -> impl Iterator<Item = [Text; 3]> {
    let mut tallies = BTreeMap::<&str, Tally>::new();
    for run in plan.waves.iter().flat_map(|wave| wave.chunk_by(|a, b| a.why == b.why)) {
        tallies.entry(&run[0].why).or_default().add(run);
    }
    let commonest = tallies.into_iter().sorted_by_key(|(_, tally)| Reverse(tally.total()));
    commonest.map(|(why, tally)| [why.into(), tally.words().into(), Text::styled(FAINT, purpose(why))])
}

fn purpose(why: &str) -> &'static str {
    match why {
        "balance" => "to even out the load",
        "pack" => "to use fewer hosts",
        "replicas" => "to reach the wanted number of replicas",
        "state" => "to leave hosts that are draining, offline or down",
        "retiring" => "to leave retiring hosts",
        "room" => "to make room for other replicas",
        "priority" => "to give way to a stronger claim",
        "prefer" => "to reach preferred hosts",
        "capacity" => "to relieve hosts that are too full",
        "spread" => "to spread replicas over their domains",
        "selector" => "to reach hosts that `require` and `avoid` allow",
        "taint" => "to leave tainted hosts",
        "reservation" => "to clear reserved hosts",
        "group" => "to keep groups apart or together",
        "isolation" => "to give pools and isolated workloads their own hosts",
        "max_hosts" => "to bring pools within their cap",
        "quota" => "to bring tenants within their quota",
        "size" => "to give replicas their workload's resources",
        _ => "",
    }
}

fn row(wave: String, step: &Step) -> [Text; 5] {
    let place = match &step.op {
        Op::Move { from, to } => format!("{from} → {to}"),
        Op::Drop(host) => format!("from {host}"),
        op => format!("on {}", op.host()),
    };
    let address = step.address.as_ref().map(|address| format!(" at {address}")).unwrap_or_default();
    let why = match &step.makes_room_for {
        Some(partition) => format!("{}: makes room for {partition}", step.why),
        None => step.why.to_string(),
    };
    let partition = format!("{}/{}", step.workload, step.partition);
    [
        Text::styled(FAINT, wave),
        step.op.as_str().into(),
        partition.into(),
        (place + &address).into(),
        Text::styled(FAINT, why),
    ]
}

/// Steps as an operator counts them, where an eviction is no ordinary drop.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Move,
    Add,
    Activation,
    Resize,
    Drop,
    Eviction,
    Lead,
    Other,
}

impl Kind {
    /// In the order of the variants.
    const NOUNS: [&str; 8] = ["move", "add", "activation", "resize", "drop", "eviction", "leader change", "other step"];

    fn of(step: &Step) -> Self {
        match step.op {
            Op::Move { .. } => Self::Move,
            Op::Add(_) => Self::Add,
            Op::Activate(_) => Self::Activation,
            Op::Resize(_) => Self::Resize,
            Op::Drop(_) if step.why == "priority" => Self::Eviction,
            Op::Drop(_) => Self::Drop,
            Op::Lead(_) => Self::Lead,
            _ => Self::Other,
        }
    }
}

/// How many steps there are of each [`Kind`].
#[derive(Default)]
struct Tally([usize; Kind::NOUNS.len()]);

impl Tally {
    fn of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        let mut tally = Self::default();
        tally.add(steps);
        tally
    }

    fn add<'a>(&mut self, steps: impl IntoIterator<Item = &'a Step>) {
        steps.into_iter().for_each(|step| self.0[Kind::of(step) as usize] += 1);
    }

    fn total(&self) -> usize {
        self.0.iter().sum()
    }

    fn words(&self) -> String {
        let kinds = self.0.into_iter().zip(Kind::NOUNS).filter(|&(count, _)| count > 0);
        listed(&kinds.map(|(count, noun)| counted(count, noun)).collect_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_plan_is_tallied_but_still_shows_whom_an_eviction_serves() {
        let mut eviction = Step::new("batch", "0", Op::Drop("a".into()), "priority");
        eviction.makes_room_for = Some("db/3".into());
        let adds = (0..100).map(|partition| Step::new("db", partition.to_string(), Op::Add("a".into()), "replicas"));
        let mut plan = Plan::default();
        plan.waves = vec![vec![eviction], adds.collect()];

        let mut page = Page::new(overview(&plan).into());
        sections(&mut page, &plan);
        let expected = "\
100 adds and 1 eviction in 2 waves

Why
  replicas  100 adds    to reach the wanted number of replicas
  priority  1 eviction  to give way to a stronger claim

Evictions
  wave 1  drop  batch/0  from a  priority: makes room for db/3
";
        assert_eq!(page.without_colour(), expected);
    }
}
