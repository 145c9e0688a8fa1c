//! The keys of a cluster file.

use trimtab_core::{
    Dependency, Group, Host, Override, Policy, Prices, Replica, Routes, Spread, Stranded, Tenant, Throttle, Workload,
};

use super::record::record;
use super::{Record, Value};
use crate::document::Node;
use crate::writer::{Layout, Writer};

record!(Policy {
    blank: Policy::default(),
    layout: Lines in Lines,
    optional: [
        goal, balance, tolerance, balance_within, move_cost, max_moves, max_move_cost, max_utilization, spare_hosts,
        throttle, spread, survive, transient, prices,
    ],
});

record!(Prices {
    blank: Prices::default(),
    layout: Lines in Lines,
    optional: [over_target, stranded, move_cost, busiest_workload, routes],
});

record!(Stranded {
    blank: Stranded::default(),
    layout: Inline in Lines,
    required: [free, needs, ratio, price],
});

record!(Routes {
    blank: Routes::default(),
    layout: Lines in Lines,
    required: [by, to, from],
});

record!(Dependency {
    blank: Dependency::new("", ""),
    layout: Inline in Inline,
    required: [workload, by],
});

record!(Throttle {
    blank: Throttle::default(),
    layout: Inline in Inline,
    optional: [per_host, per_wave],
});

record!(Spread {
    blank: Spread::by(""),
    layout: Inline in Inline,
    required: [by],
    optional: [of, max, min_domains, skew, soft],
});

record!(Host {
    blank: Host::new(""),
    layout: Inline in Lines,
    required: [name],
    optional: [capacity, target, labels, state, taints, reserved_for, cost, addresses, annotations],
});

record!(Tenant {
    blank: Tenant::new(""),
    layout: Inline in Lines,
    required: [name],
    optional: [max_hosts, quota],
});

record!(Group {
    blank: Group::new(""),
    layout: Inline in Lines,
    required: [name],
    optional: [by, max, together, soft],
});

record!(Workload {
    blank: Workload::new(""),
    layout: Lines in Lines,
    required: [name],
    optional: [
        tenant, partitions, replicas, resources, leader, leader_resources, require, avoid, prefer, tolerate, spread,
        groups, isolated_hosts, priority, stateless, shared_storage, pinned, needs_address, min_active, annotations,
        depends_on, move_cost, overrides,
    ],
});

record!(Override {
    blank: Override::default(),
    layout: Inline in Lines,
    optional: [resources, replicas, pinned, move_cost],
});

record!(Replica {
    blank: Replica::on(""),
    layout: Inline in Inline,
    required: [host],
    optional: [state, lagging, address, resources],
});
