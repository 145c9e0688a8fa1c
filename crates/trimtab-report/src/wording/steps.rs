//! What a plan does, and why.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Op, Plan, Step};

use super::{counted, listed};

/// `8 moves and 1 leader change in 2 waves`.
pub fn steps_overview(plan: &Plan) -> String {
    match plan.waves.len() {
        0 if plan.unordered_steps.is_empty() => "no steps".into(),
        0 => Tally::of(&plan.unordered_steps).words(),
        waves => format!("{} in {}", Tally::of(plan.steps()).words(), counted(waves, "wave")),
    }
}

/// The steps of each `why`, the commonest first.
pub fn by_reason(plan: &Plan) -> Vec<(&str, Tally)> {
    let mut tallies = BTreeMap::<&str, Tally>::new();
    for run in plan.waves.iter().chain([&plan.unordered_steps]).flat_map(|wave| wave.chunk_by(|a, b| a.why == b.why)) {
        tallies.entry(&run[0].why).or_default().add(run);
    }
    tallies.into_iter().sorted_by_key(|(_, tally)| Reverse(tally.total())).collect()
}

/// What a step's `why` means, as in `to even out the load`.
pub fn purpose(why: &str) -> &'static str {
    match why {
        "balance" => "to even out the load",
        "pack" => "to use fewer or cheaper hosts",
        "cost" => "to lower the cost",
        "dependency" => "to be near the workloads that they depend on",
        "replicas" => "to reach the wanted number of replicas",
        "state" => "to leave hosts or devices that are draining, offline or down",
        "retiring" => "to leave retiring hosts",
        "room" => "to make room for other replicas",
        "priority" => "to give way to a higher priority",
        "survive" => "to be able to lose a host or a domain",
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

/// Whether it drops a replica to make room for one of higher priority.
pub fn is_eviction(step: &Step) -> bool {
    Kind::of(step) == Kind::Eviction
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

/// How many steps there are of each kind.
#[derive(Default)]
pub struct Tally([usize; Kind::NOUNS.len()]);

impl Tally {
    /// Counts steps.
    pub fn of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        let mut tally = Self::default();
        tally.add(steps);
        tally
    }

    fn add<'a>(&mut self, steps: impl IntoIterator<Item = &'a Step>) {
        steps.into_iter().for_each(|step| self.0[Kind::of(step) as usize] += 1);
    }

    /// How many there are in all.
    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }

    /// `8 moves and 1 leader change`.
    pub fn words(&self) -> String {
        let kinds = self.0.into_iter().zip(Kind::NOUNS).filter(|&(count, _)| count > 0);
        listed(&kinds.map(|(count, noun)| counted(count, noun)).collect_vec())
    }
}
