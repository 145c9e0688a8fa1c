//! The keys of a cluster file.

use trimtab_core::{
    Dependency, Device, Group, Host, Override, Policy, Prices, Routes, Rule, Spread, Stranded, Tenant, Throttle,
    Workload,
};

use super::record::{key, record};
use super::{Key, Record, Value};
use crate::document::Node;
use crate::writer::{Layout, Writer};

record!(Policy {
    blank: Policy::default(),
    layout: Lines in Lines,
    optional: [
        goal: "What to aim for once every rule is kept.",
        balance: "The resources to balance. By default, leaders and all that are in use.",
        tolerance: "How far a host may be from the mean utilisation, as a share of the mean.",
        balance_within: "A label whose every value has a mean of its own.",
        move_cost: "The resource whose amount a move costs, such as disk. By default each move costs 1.",
        max_moves: "A cap on the moves made for soft rules and the goal. Repairs are never capped.",
        max_move_cost: "A cap on the cost of the moves made for soft rules and the goal.",
        max_utilization: "By resource, the share of capacity that may be used. Above 1, an overcommit ratio.",
        unlimited: "The resources of which a host that lists no capacity has no limit. They are balanced equally.",
        spare_hosts: "How many hosts to keep for replicas that lose theirs.",
        throttle: "The most copies at once.",
        spread: "The spreads of workloads that have no `spread` key.",
        survive: "Labels, such as [host]. Plans keep the cluster able to lose any one value of each.",
        transient: "The resources of which a move frees no room until the plan is over.",
        prices: "What the goal `cost` adds up.",
        budgets: "Disruption budgets: for each, how many replicas may leave hosts that are up in one wave.",
        stay_put: "Under the goal `fit`, a replica leaves only a host that is being emptied, and rules bind only arrivals.",
        wait_for_offline: "A partition with a replica on an offline host gets no new one.",
        optional_labels: "Labels that rules may name although no host has them.",
        unchecked: "What this file lacks, each with how to supply it. Verdicts say so, and exports wait.",
    ],
});

record!(Prices {
    blank: Prices::default(),
    layout: Lines in Lines,
    optional: [
        over_target: "By resource, the price of each unit that a host uses above its `target`.",
        stranded: "Prices on free room that nothing could use.",
        move_cost: "The price of each unit of move cost.",
        busiest_workload: "The price of each move in the workload that has the most.",
        routes: "The price of each move, by where it goes from and to.",
    ],
});

record!(Stranded {
    blank: Stranded::default(),
    layout: Inline in Lines,
    required: [
        free: "The resource whose free room is of no use alone.",
        needs: "The resource that must be free beside it.",
        ratio: "How much of `needs` each unit of `free` calls for.",
        price: "The price of each unit of `needs` that is lacking.",
    ],
});

record!(Routes {
    blank: Routes::default(),
    layout: Lines in Lines,
    required: [
        by: "The label whose values a move goes from and to. It may be `host`.",
        to: "The label's values, in the order of each row's prices.",
        from: "For each value, a row with a price for each entry of `to`.",
    ],
});

record!(Dependency {
    blank: Dependency::new("", ""),
    layout: Inline in Inline,
    required: [
        workload: "The workload that must have a replica nearby.",
        by: "The label whose value the two must share.",
    ],
});

record!(Throttle {
    blank: Throttle::default(),
    layout: Inline in Inline,
    optional: [
        per_host: "The most copies that a host takes part in at once, in plus out.",
        per_wave: "The most copies in one wave.",
    ],
});

record!(Spread {
    blank: Spread::by(""),
    layout: Inline in Inline,
    required: [
        by: "The label whose values are the domains, such as zone.",
    ],
    optional: [
        of: "Whether each partition is counted alone, or the whole workload together.",
        max: "At most so many replicas in one domain.",
        min_domains: "Replicas in at least so many domains.",
        skew: "How uneven the domains may be, with neither `max` nor `min_domains`.",
        among: "For an even spread of a workload, the domains among which the emptiest is sought.",
        expected_domains: "For an even spread of a workload: with fewer domains, the emptiest counts as holding none.",
        soft: "Whether it is a soft rule, which gives way where it must.",
    ],
});

record!(Host {
    blank: Host::new(""),
    layout: Inline in Lines,
    required: [
        name: "Also the value of the label `host`.",
    ],
    optional: [
        capacity: "A quantity for each resource, such as {cpu: 32, memory: 128Gi}.",
        devices: "Its log dirs, storage pools or GPU cards. A replica takes their resources from one of them.",
        overhead: "By resource, what it uses beside its replicas.",
        largest_replica: "By resource, the most that one replica may use if it is to arrive here.",
        target: "By resource, the use above which the goal `cost` charges a price.",
        labels: "What spreads, groups and selectors go by, such as {zone: a}.",
        state: "Whether it takes replicas, and whether those on it must leave.",
        taints: "Only a workload that tolerates them all runs here.",
        reserved_for: "The only tenant that runs here.",
        cost: "The price of keeping it in use.",
        permanent: "It has another job, such as running a control plane, so `headroom --shrink` never offers it.",
        addresses: "For replicas that need an address of their own.",
        annotations: "A map of texts, or one text. The planner ignores it.",
    ],
});

record!(Device {
    blank: Device::new(""),
    layout: Inline in Inline,
    required: [
        name: "What replicas and steps call it. A later file amends it by this name.",
    ],
    optional: [
        capacity: "A quantity for each resource, such as {disk: 2Ti}.",
        overhead: "By resource, what it uses beside its replicas.",
        state: "Whether it takes replicas, and whether those on it must leave.",
    ],
});

record!(Tenant {
    blank: Tenant::new(""),
    layout: Inline in Lines,
    required: [
        name: "What workloads and hosts call it.",
    ],
    optional: [
        max_hosts: "Gives it a private pool of at most so many hosts.",
        quota: "The most of each resource that its active replicas may use.",
    ],
});

record!(Group {
    blank: Group::new(""),
    layout: Inline in Lines,
    required: [
        name: "What workloads call it in their `groups`.",
    ],
    optional: [
        by: "The label whose values are the domains.",
        max: "At most so many replicas of its workloads in one domain.",
        together: "All of them in one domain, in place of `max`.",
        at_once: "With `together` on one host: all of them move in one wave.",
        soft: "Whether it is a soft rule, which gives way where it must.",
    ],
});

record!(Rule {
    blank: Rule::new(""),
    layout: Inline in Lines,
    required: [
        name: "What plans, reasons and fixes call it. A later file amends it by this name.",
    ],
    optional: [
        owner: "The tenant who may change it. It then binds only that tenant's workloads.",
        r#match: "The replicas that it chooses, by workload, partition, tenant, role or a workload's label. * is a wildcard.",
        except: "Those of them that it leaves out, in the same form.",
        each: "One set for each workload, partition, tenant or value of a label. By default they are one set.",
        by: "The host label whose values are the domains.",
        within: "The hosts whose replicas are measured, such as {zone: west}.",
        sum: "The resource that is measured.",
        max: "The most of a set in one domain.",
        min: "The least of a set in each domain that has an open host.",
        skew: "How much more of a set a domain may hold than the emptiest that could take some.",
        shares: "A weight for each domain, such as {a: 2, b: 1}. A set is divided so, to within one replica.",
        max_domains: "The most domains that a set may use.",
        min_domains: "The fewest domains that a set may use.",
        max_moving: "The most replicas of a set that move in one wave.",
        near: "A chosen replica arrives only in a domain with a replica of these workloads, such as {workload: db}.",
        apart_from: "A chosen replica doesn't arrive in a domain with a replica of these workloads, nor they in its.",
        even_with: "A chosen replica arrives only where these workloads then have at most `skew` more than in the emptiest domain.",
        expected_domains: "With even_with: if there are fewer domains, the emptiest is taken to hold none.",
        open_hosts_only: "With even_with: hosts that are not open don't count, nor do their replicas.",
        require: "As on a workload, for the chosen replicas.",
        avoid: "As on a workload, for the chosen replicas.",
        prefer: "As on a workload, for the chosen replicas.",
        pinned: "The chosen replicas never move.",
        soft: "Whether it gives way where it must. An earlier soft rule outranks a later one.",
        optional: "Whether it may match nothing.",
        disabled: "Switches it off, as a later file may want.",
    ],
});

record!(Workload {
    blank: Workload::new(""),
    layout: Lines in Lines,
    required: [
        name: "What the assignment and plans call it.",
    ],
    optional: [
        tenant: "Its owner.",
        labels: "What rules choose it by, such as {tags: [db, oracle]}.",
        partitions: "A count, which names them from 0, or a list of names.",
        replicas: "Of each partition. They never share a host. 0 deletes the workload.",
        resources: "What each replica uses, such as {cpu: 500m, disk: 40Gi}.",
        devices: "Over how many devices of its host a replica splits what it takes from them.",
        leader: "Whether the first active replica in a partition's list leads it.",
        leader_resources: "What a leader uses on top. Needs `leader`.",
        require: "Every label of its hosts matches one of these values, such as {zone: [a, b]}.",
        avoid: "No label of its hosts matches one of these values, such as {host: [a7]}.",
        prefer: "As `require`, but as a soft rule.",
        tolerate: "The taints that its hosts may have.",
        spread: "How its replicas are spread, in place of the policy's spreads. [] is none.",
        groups: "The groups that it belongs to.",
        isolated_hosts: "It runs alone on exactly so many hosts.",
        priority: "When room is short, the higher wins. It may be negative.",
        stateless: "Nothing is lost when a replica is, so it may be restarted or evicted.",
        shared_storage: "It restarts elsewhere when its host is down, but is never evicted.",
        pinned: "Its replicas never move.",
        restarts_to_move: "A move stops it for a while, so it moves only for a hard rule.",
        blocked: "Why none of its replicas can start on any host.",
        undrainable: "Why its replicas can leave only a host that is down.",
        budgets: "Those of the policy's budgets that its moves count against.",
        needs_address: "Each replica takes one of its host's `addresses`.",
        min_active: "The live replicas that an outage must leave. By default one fewer than all, and at least `min_in_sync`.",
        min_in_sync: "The replicas that must be in sync for a manager to tell the leader that it may take writes.",
        annotations: "A map of texts, or one text. It changes no plan. `name` is what people call the workload.",
        depends_on: "The workloads of which each replica needs one in its own domain.",
        move_cost: "What moving one of its replicas costs, in place of the policy's measure.",
        overrides: "By partition, what differs from the rest.",
    ],
});

record!(Override {
    blank: Override::default(),
    layout: Inline in Lines,
    optional: [
        resources: "Merged key by key with the workload's.",
        leader_resources: "Merged key by key with the workload's.",
        replicas: "In place of the workload's.",
        pinned: "Whether this partition's replicas never move.",
        move_cost: "What moving one of this partition's replicas costs.",
        lost: "No copy with all its data is left, so it is not made anew empty. A manager's snapshot sets this.",
    ],
});
