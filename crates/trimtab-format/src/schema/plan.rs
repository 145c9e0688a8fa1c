//! The keys of a plan file.

use trimtab_core::{Cost, Name, Op, PartitionName, Plan, Step, Summary, Unplaced, WhatIf};

use super::assignment::{join_devices, split_devices};
use super::record::{key, record};
use super::{Key, Record, Shape, Value, suggest};
use crate::document::Node;
use crate::what_if;
use crate::writer::{Layout, Writer};

record!(Plan {
    blank: Plan::default(),
    layout: Lines in Lines,
    always: [
        status: "`ok` if nothing is unplaced and no hard rule is broken at the end.",
        summary: "The plan's figures.",
        waves: "Lists of steps. Run them in order; the steps of one wave may run at once.",
        assignment: "Where each replica ends up: by workload, then by partition, a list of hosts.",
        unplaced: "Each partition that still lacks replicas.",
        violations: "Each hard rule that is still broken.",
        led_workloads: "The workloads that have leaders.",
    ],
    optional: [
        unordered_steps: "With --no-waves, the steps, in no order that is known to be safe.",
        would_help: "Under `policy.stay_put`, moves that are no part of the plan, and that would let it do more.",
        what_if: "The what-if flags that it was made with, one argument each.",
    ],
});

record!(Summary {
    blank: Summary::default(),
    layout: Lines in Lines,
    always: [
        moves: "The number of `move` steps.",
        adds: "The number of `add` steps.",
        drops: "The number of `drop` steps.",
        leads: "The number of `lead` steps.",
        resizes: "The number of `resize` steps.",
        activates: "The number of `activate` steps.",
        waves: "The number of waves.",
        move_cost: "The size of what is moved, in the policy's `move_cost` resource.",
        move_cost_bound: "No plan that keeps the same rules, and every host's load in the same range, costs less.",
        imbalance_before: "By resource, the furthest that a host is from the mean today, as a share of the mean.",
        imbalance_after: "The same, once the plan has run.",
        hosts_used: "The hosts that hold a replica at the end.",
        divergence: "The share of the result's replicas that differ from today's assignment.",
        fingerprint: "A hash of the input, which tells a stale plan.",
        cut_short: "Whether the search was stopped early. The plan is safe all the same.",
    ],
    optional: [
        unmet_wishes: "For each soft rule that is still not met, how many replicas are at odds with it.",
        limited_by_loss_of: "A host or a domain whose loss would not be survived if the plan came nearer to its goal.",
        device_imbalance_before: "By resource, the furthest that a device is from the mean of its host today.",
        device_imbalance_after: "The same, once the plan has run.",
        unchecked: "What the plan can't vouch for, each with the reason.",
        over_caps: "By how much repairs take the plan past `max_moves` and `max_move_cost`.",
        end_state_only: "Whether it was made with --no-waves.",
        cost_before: "Under the goal `cost`, today's cost.",
        cost_after: "Under the goal `cost`, the cost of the result and its moves.",
    ],
});

record!(Cost {
    blank: Cost::default(),
    layout: Inline in Inline,
    always: [
        total: "The sum of the terms.",
        over_target: "For use above hosts' targets.",
        stranded: "For free room that nothing could use.",
        move_cost: "For the size of the moves.",
        routes: "For where the moves go from and to.",
        busiest_workload: "For the workload with the most moves.",
    ],
});

record!(Unplaced {
    blank: Unplaced::default(),
    layout: Inline in Lines,
    required: [
        workload: "The partition's workload.",
        partition: "The partition's name.",
    ],
    always: [
        count: "How many replicas it lacks.",
        reasons: "Every rule that keeps a replica off at least one open host.",
    ],
});

/// What-ifs are recorded as their flags.
impl Value for Vec<WhatIf> {
    fn read(node: Node) -> Option<Self> {
        let flags = Vec::<String>::read(node)?;
        flags
            .chunks(2)
            .map(what_if::from_flag)
            .collect::<Result<_, _>>()
            .map_or_else(|cause| node.refuse(cause, None), Some)
    }

    fn write(&self, out: &mut Writer) {
        what_if::flags(self).write(out);
    }

    fn shape() -> Shape {
        Vec::<String>::shape()
    }
}

const OPS: [&str; 6] = ["add", "move", "drop", "lead", "resize", "activate"];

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
                let help = suggest(unknown, &OPS);
                return node.get("op")?.refuse(format!("unknown op `{unknown}`"), Some(help));
            }
        };
        let mut step = Self::new(keys.workload, keys.partition, op, keys.why);
        let other = keys.makes_room_for.as_ref().and_then(|path| path.rsplit_once('/'));
        step.makes_room_for = other.map(|(workload, partition)| PartitionName::new(workload, partition).into());
        step.address = keys.address;
        step.devices = join_devices(node, keys.device, keys.devices)?;
        step.from_devices = join_devices(node, keys.from_device, keys.from_devices)?;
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
            for (devices, [one, several]) in
                [(&self.from_devices, ["from_device", "from_devices"]), (&self.devices, ["device", "devices"])]
            {
                match split_devices(devices) {
                    (Some(device), _) => device.write(out.key(one)),
                    (None, devices) if devices.is_empty() => {}
                    (None, devices) => devices.write(out.key(several)),
                }
            }
            if let Some(address) = &self.address {
                out.key("address").text(address);
            }
            out.key("why").text(&self.why);
            if let Some(partition) = &self.makes_room_for {
                out.key("makes_room_for").text(&partition.path());
            }
        });
    }

    fn shape() -> Shape {
        let mut keys = StepKeys::described_keys();
        keys.iter_mut().filter(|key| key.name == "op").for_each(|key| key.shape = Shape::Word(OPS.into()));
        Shape::Record(keys)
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
    device: Option<Name>,
    devices: Vec<Name>,
    from_device: Option<Name>,
    from_devices: Vec<Name>,
    address: Option<Name>,
    why: Name,
    makes_room_for: Option<Box<str>>,
}

record!(StepKeys {
    blank: StepKeys::default(),
    layout: Inline in Lines,
    required: [
        op: "What is done. A move has `from` and `to`; any other step has `host`.",
        workload: "The partition's workload.",
        partition: "The partition's name.",
    ],
    optional: [
        host: "Where it is done.",
        from: "The host that a move leaves.",
        to: "The host that a move goes to.",
        device: "The replica's device on `host` or `to`.",
        devices: "The same, for a replica on several.",
        from_device: "The device that a move leaves.",
        from_devices: "The same, for a replica on several.",
        address: "The address that the new replica takes.",
        why: "The rule or goal that it serves.",
        makes_room_for: "The workload/partition that it makes room for.",
    ],
});
