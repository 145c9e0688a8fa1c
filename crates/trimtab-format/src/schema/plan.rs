//! The keys of a plan file.

use trimtab_core::{Cost, Name, Op, Plan, Reason, Step, Summary, Unplaced, Violation};

use super::record::record;
use super::{Record, Value, suggest};
use crate::document::Node;
use crate::writer::{Layout, Writer};

record!(Plan {
    blank: Plan::default(),
    layout: Lines in Lines,
    always: [status, summary, waves, assignment, unplaced, violations, led_workloads],
    optional: [unordered_steps, what_if],
});

record!(Summary {
    blank: Summary::default(),
    layout: Lines in Lines,
    always: [
        moves, adds, drops, leads, resizes, activates, waves, move_cost, move_cost_bound, imbalance_before,
        imbalance_after, hosts_used, divergence, fingerprint, cut_short,
    ],
    optional: [unmet_wishes, end_state_only, cost_before, cost_after],
});

record!(Cost {
    blank: Cost::default(),
    layout: Inline in Inline,
    always: [total, over_target, stranded, move_cost, routes, busiest_workload],
});

record!(Unplaced {
    blank: Unplaced::default(),
    layout: Inline in Lines,
    required: [workload, partition],
    always: [count, reasons],
});

record!(Reason {
    blank: Reason::default(),
    layout: Inline in Inline,
    required: [rule],
    always: [hosts, message],
});

record!(Violation {
    blank: Violation::default(),
    layout: Inline in Lines,
    required: [rule],
    always: [message],
});

/// A step's keys depend on its `op`.
impl Value for Step {
    const COLLECTION: Layout = Layout::Lines;

    fn read(node: Node) -> Option<Self> {
        let keys = StepKeys::read(node)?;
        let given = |key: &str, host: Option<Name>| {
            host.or_else(|| node.refuse(format!("`{key}` is missing, which a step to {} needs", keys.op), None))
        };
        let op = match keys.op.as_str() {
            "add" => Op::Add(given("host", keys.host)?),
            "move" => Op::Move { from: given("from", keys.from)?, to: given("to", keys.to)? },
            "drop" => Op::Drop(given("host", keys.host)?),
            "lead" => Op::Lead(given("host", keys.host)?),
            "resize" => Op::Resize(given("host", keys.host)?),
            "activate" => Op::Activate(given("host", keys.host)?),
            unknown => {
                let help = suggest(unknown, &["add", "move", "drop", "lead", "resize", "activate"]);
                return node.get("op")?.refuse(format!("unknown op `{unknown}`"), Some(help));
            }
        };
        let mut step = Self::new(keys.workload, keys.partition, op, keys.why);
        (step.address, step.makes_room_for) = (keys.address, keys.makes_room_for);
        Some(step)
    }

    fn write(&self, out: &mut Writer) {
        out.map(Layout::Inline, |out| {
            out.key("op").text(self.op.as_str());
            out.key("workload").text(&self.workload);
            out.key("partition").text(&self.partition);
            if let Op::Move { from, to } = &self.op {
                out.key("from").text(from);
                out.key("to").text(to);
            } else {
                out.key("host").text(self.op.host());
            }
            if let Some(address) = &self.address {
                out.key("address").text(address);
            }
            out.key("why").text(&self.why);
            if let Some(partition) = &self.makes_room_for {
                out.key("makes_room_for").text(partition);
            }
        });
    }
}

#[derive(Default)]
struct StepKeys {
    op: Name,
    workload: Name,
    partition: Name,
    host: Option<Name>,
    from: Option<Name>,
    to: Option<Name>,
    address: Option<Name>,
    why: Name,
    makes_room_for: Option<Box<str>>,
}

record!(StepKeys {
    blank: StepKeys::default(),
    layout: Inline in Lines,
    required: [op, workload, partition],
    optional: [host, from, to, address, why, makes_room_for],
});
