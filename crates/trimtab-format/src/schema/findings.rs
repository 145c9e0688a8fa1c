//! Violations and reasons in a plan file. Each has its rule, its sentence, and the facts that apply.

use trimtab_core::{Cause, Facts, Name, Objection, Reason, Violation};

use super::record::{key, record};
use super::{Key, Record, Shape, Value};
use crate::document::Node;
use crate::writer::{Layout, Writer};

record!(Facts {
    blank: Facts::default(),
    layout: Inline in Inline,
    optional: [
        host: "The host that it is about. Where there are several, the first.",
        device: "The device of that host that it is about.",
        workload: "The workload that it is about.",
        partition: "The partition that it is about.",
        tenant: "The tenant that it is about.",
        group: "The group that it is about.",
        label: "The label that the rule counts by.",
        domain: "The value of that label.",
        resource: "The resource that it is about.",
        amount: "What was measured: an amount of the resource, or else a count of replicas, hosts or domains.",
        limit: "What the rule allows, or asks for.",
    ],
});

#[derive(Default)]
struct ViolationKeys {
    rule: Name,
    message: Box<str>,
}

record!(ViolationKeys {
    blank: ViolationKeys::default(),
    layout: Inline in Lines,
    required: [
        rule: "The hard rule's name.",
    ],
    always: [
        message: "Where and how it is broken, for people.",
    ],
});

impl Value for Violation {
    const COLLECTION: Layout = Layout::Lines;

    fn read(node: Node) -> Option<Self> {
        let (ViolationKeys { rule, message }, facts) = (Value::read(node)?, Facts::read(node)?.into());
        Some(Self::new(rule, Cause::Recorded { facts, message: message.into() }))
    }

    fn write(&self, out: &mut Writer) {
        write(&ViolationKeys { rule: self.rule.clone(), message: self.to_string().into() }, &self.facts(), out);
    }

    fn shape() -> Shape {
        shape::<ViolationKeys>()
    }
}

#[derive(Default)]
struct ReasonKeys {
    rule: Name,
    hosts: usize,
    message: Box<str>,
}

record!(ReasonKeys {
    blank: ReasonKeys::default(),
    layout: Inline in Inline,
    required: [
        rule: "The hard rule's name.",
    ],
    always: [
        hosts: "How many hosts it rules out.",
        message: "What it objects to on the nearest miss, for people.",
    ],
});

impl Value for Reason {
    fn read(node: Node) -> Option<Self> {
        let (ReasonKeys { rule, hosts, message }, facts) = (Value::read(node)?, Facts::read(node)?.into());
        Some(Self::new(rule, hosts, Objection::Recorded { facts, message: message.into() }))
    }

    fn write(&self, out: &mut Writer) {
        let keys =
            ReasonKeys { rule: self.rule.clone(), hosts: self.hosts, message: self.objection.to_string().into() };
        write(&keys, &self.objection.facts(), out);
    }

    fn shape() -> Shape {
        shape::<ReasonKeys>()
    }
}

fn write(keys: &impl Record, facts: &Facts, out: &mut Writer) {
    out.map(Layout::Inline, |out| {
        keys.write_keys(out);
        facts.write_keys(out);
    });
}

fn shape<R: Record>() -> Shape {
    Shape::Record(R::described_keys().into_iter().chain(Facts::described_keys()).collect())
}
