use std::cmp::Reverse;

use itertools::Itertools;

use crate::{Advantage, Criterion, Exclusion, Fate, HostSummary, Op, PlacementReason, Topic, Verdict, Violation};

says!(Verdict, |it| verdict(it));
says!(HostSummary, |it| host_summary(it));
says!(PlacementReason, |it| placement_reason(it));

says!(Advantage, |advantage| match advantage {
    Self::Rule { rule, is_soft: true, objection } => format!("the soft rule `{rule}` decided, since {objection}"),
    Self::Rule { rule, objection, .. } => format!("the rule `{rule}` decided, since {objection}"),
    Self::Rules => "it keeps the rules better".into(),
    Self::Goal(goal) => format!("the goal, `{}`, decided", goal.as_str()),
    Self::Rank(criterion) => criterion.to_string(),
    Self::FewerSteps => "it takes fewer steps".into(),
});

says!(Criterion, |criterion| match criterion {
    Self::NotSpare => "it is not a spare",
    Self::ReservedCopy => "it holds a reserved copy of the partition",
    Self::InactiveCopy => "it holds an inactive copy of the partition",
    Self::DroppedSurplus => "the plan drops a surplus replica of the workload there",
    Self::ReservedForTenant => "it is reserved for the tenant",
    Self::OwnSwitch => "no other replica of the partition uses its `switch`",
    Self::SlowDisk => "its `disk_speed` is slow, which leaves fast disks free",
    Self::RemoteStorage => "its `storage` is remote, which leaves local free",
    Self::Size => "it is at least twice the replica's size",
    Self::Skew => "the replica adds less skew between its resources",
    Self::Cost => "its `cost` is lower",
    Self::State => "its `state` is nearer to active",
    Self::OsVersion => "its `os_version` is newer",
    Self::Name => "they tie on all else, and its name comes first",
});

/// A verb for one subject, and for several.
type Verb = [&'static str; 2];

fn verdict(verdict: &Verdict) -> String {
    match verdict {
        Verdict::NoTrouble => "The plan leaves nothing unplaced or broken".into(),
        Verdict::Replicas { topic, counts } => {
            let title = match topic {
                Topic::Replicas(set) => set.to_string(),
                Topic::Host { host, state } => format!("{host} is {}", state.as_str()),
            };
            let clauses = counts.iter().enumerate().map(|(index, &(fate, count))| {
                let noun = if index == 0 { [" replica", " replicas"] } else { [""; 2] };
                let number = usize::from(count != 1);
                format!("{count}{} {}", noun[number], verb(fate, topic)[number])
            });
            if counts.is_empty() {
                format!("{title}: no replica")
            } else {
                format!("{title}: {}", clauses.format(", "))
            }
        }
        Verdict::IsOn { partition, host } => format!("{partition} is on {host}"),
        Verdict::CannotGo { partition, host, objections } => {
            format!("{partition} can't go to {host}: {}", objections.iter().format("; "))
        }
        Verdict::NeedNotGo { partition, host, own } => {
            format!("{partition} could go to {host}, but it is already on {own}, and the plan has no need to move it")
        }
        Verdict::GoesElsewhere { partition, host, own, advantage: Some(advantage) } => {
            format!("{partition} could go to {host}, but {own} is better: {advantage}")
        }
        Verdict::GoesElsewhere { partition, host, own, advantage: None } => {
            format!("{partition} could go to {host}, but the search came upon {own} first")
        }
    }
}

fn verb(fate: Fate, topic: &Topic) -> Verb {
    match (fate, topic) {
        (Fate::Added, Topic::Host { .. }) => ["arrives", "arrive"],
        (Fate::Dropped, Topic::Host { .. }) => ["leaves", "leave"],
        (Fate::Stuck, _) => ["stays in breach of a rule", "stay in breach of a rule"],
        (Fate::Stays, _) => ["stays", "stay"],
        (Fate::Unplaced, _) => ["is unplaced", "are unplaced"],
        (Fate::Moved, _) => ["moves", "move"],
        (Fate::Added, _) => ["is added", "are added"],
        (Fate::Dropped, _) => ["is dropped", "are dropped"],
    }
}

fn host_summary(summary: &HostSummary) -> String {
    match summary {
        HostSummary::Load(amounts) if amounts.is_empty() => "It has no limit on any resource".into(),
        HostSummary::Load(amounts) => {
            let amounts =
                amounts.iter().map(|(name, used, limit)| format!("{name} {} of {}", used.rounded(), limit.rounded()));
            format!("Afterwards it uses {}", amounts.format(", "))
        }
        HostSummary::Fit { hosts, excluded } => {
            let fit = hosts - excluded.iter().map(|(_, count)| count).sum::<usize>();
            let most_first = excluded.iter().map(|(why, count)| (Reverse(*count), exclusion(why))).sorted();
            let clauses = most_first
                .map(|(Reverse(count), (verb, rest))| format!("{count} {} {rest}", verb[usize::from(count > 1)]));
            let head = format!("{fit} of {hosts} hosts {}", if fit == 1 { "fits" } else { "fit" });
            if excluded.is_empty() { head } else { format!("{head}: {}", clauses.format(", ")) }
        }
    }
}

/// A verb, and the rest of the clause.
fn exclusion(exclusion: &Exclusion) -> (Verb, String) {
    const BE: Verb = ["is", "are"];
    const LACK: Verb = ["lacks", "lack"];
    const WOULD: Verb = ["would", "would"];
    let room =
        |name: &str| if matches!(name, "replicas" | "leaders") { format!("room for {name}") } else { name.into() };
    match exclusion {
        Exclusion::Lacks(resources) => (LACK, resources.iter().map(|name| room(name)).join(" and ")),
        Exclusion::State(state) => (BE, state.as_str().into()),
        Exclusion::Blocked(cause) => (BE, format!("ruled out, since {cause}")),
        Exclusion::Rule(rule) => match rule.as_str() {
            "state" => (LACK, "a live replica to copy".into()),
            "distinct_hosts" => (["holds", "hold"], "another of its replicas".into()),
            "selector" => (["fails", "fail"], "its `require` or `avoid`".into()),
            "taint" => (BE, "tainted".into()),
            "reservation" => (BE, "reserved for another tenant".into()),
            "spare" => (BE, "kept spare".into()),
            "address" => (LACK, "a free address".into()),
            "quota" => (WOULD, "exceed its tenant's quota".into()),
            "max_hosts" => (WOULD, "take its pool past `max_hosts`".into()),
            "pinned" => (WOULD, "move a pinned replica".into()),
            "stay_put" => (WOULD, "move a replica that stays put".into()),
            "largest_replica" => (["takes", "take"], "no replica so large".into()),
            _ => (WOULD, format!("break the rule `{rule}`")),
        },
    }
}

fn placement_reason(reason: &PlacementReason) -> String {
    use PlacementReason::*;
    let detail = |violation: &Option<Violation>| violation.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
    match reason {
        NoPlace { missing, wanted } => format!("no place was found for {missing} of {wanted} wanted"),
        Violates { rule, violation } => format!("it breaks `{rule}`{}", detail(violation)),
        LeftAlone(state) => format!("this {} copy is left alone", state.as_str()),
        Pinned => "it is already there, and pinned".into(),
        OnClosedHost(state) => format!("it is already there, on a host that is {}", state.as_str()),
        NeedNotMove => "it is already there, and the plan has no need to move it".into(),
        Evicted { by } => format!("it is evicted for {by}, which has a higher priority"),
        MakesRoom { op, other: Some(other) } => format!("{} to make room for {other}", action(op)),
        MakesRoom { op, other: None } => format!("{} to make room", action(op)),
        Wanted { op, replicas } => format!("{} because the partition wants {replicas}", action(op)),
        ForGoal { op, goal } => format!("{} for the goal, `{}`", action(op), goal.as_str()),
        ForRule { op, rule, violation } => format!("{} for the rule `{rule}`{}", action(op), detail(violation)),
        OnlyHost => "there was no other host to choose".into(),
        Chosen { host, runner_up, advantage: Some(advantage) } => {
            format!("{host} beat the runner-up, {runner_up}: {advantage}")
        }
        Chosen { host, runner_up, advantage: None } => {
            format!("{runner_up} would do as well; the search came upon {host} first")
        }
        Outranks { host, runner_up, criterion } => {
            format!("{host} also outranks the runner-up, {runner_up}: {criterion}")
        }
    }
}

fn action(op: &Op) -> &'static str {
    match op {
        Op::Move { .. } => "it moves",
        Op::Add(_) => "it is added",
        Op::Activate(_) => "its dormant copy is started",
        Op::Drop(_) => "it is dropped",
        Op::Lead(_) => "it becomes the leader",
        Op::Resize(_) => "it is resized",
    }
}
